//! Launching `error.cu`.

use rayon::prelude::*;
use statemill_expr::{Value, cuda};
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::{Buffer, Kernel, Pointer, Source, WARP_SIZE, from_cuda};
use statemill_runtime::monitor::Monitor;

use super::{Functions, Launch, Launcher, Probe, Values};
use crate::environment::Environment;
use crate::reference;
use crate::tally::error::{ErrorTally, Measure, Standard};
use crate::tally::witness::{Extreme, Marked};
use crate::tuning::{ERROR_TILE_BITS, UNDECIDED_PER_LAUNCH};

/// `Totals` in `error.cu` starts with the number of undecided inputs and the faults.
const FAULT_WORDS: usize = 6;

pub(super) fn source(functions: &Functions, standard: &Standard) -> Source {
    let Standard { grid, rounding, .. } = *standard;
    let of_grid =
        [("round_to_grid", Some(rounding)), ("gap", None), ("density", None), ("reaches", None)];
    let definitions = of_grid.map(|(name, rounding)| {
        let body = cuda::definitions(&grid.function(name, rounding));
        format!("__device__ inline auto {name}(double number) {{\n    const double columns[] = {{number}};\n{body}}}\n")
    });
    let shift =
        if functions.is_decoded { u32::BITS } else { standard.binades.shift.min(u32::BITS) };
    functions
        .source("error.cu", include_str!("error.cu"))
        .header("grid.cuh", definitions.concat())
        .constant("bool IS_OF_DOUBLES", grid.is_of_doubles())
        .constant("bool SATURATES", grid.saturates(rounding))
        .constant("bool HAS_REST", standard.has_rest())
        .constant("bool IS_SAMPLED", functions.is_sampled)
        .constant("u32 BINADE_SHIFT", shift)
        .constant("u32 BINADES", standard.binades.count())
        .constant("u32 TILE", 1 << shift.min(ERROR_TILE_BITS))
        .constant("u32 MOST_UNDECIDED", UNDECIDED_PER_LAUNCH)
}

#[from_cuda("error.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    functions: Values<'a>,
    totals: Pointer<'a, u64>,
    undecided: Pointer<'a, [u64; 2]>,
}

pub struct ErrorMeter {
    kernel: Kernel,
    probe: Probe,
    /// `Totals`, and then each warp's worst errors. One copy fetches all.
    totals: Buffer<u64>,
    words: usize,
    /// Inputs, each with the bits of the function's value as a double.
    undecided: Buffer<[u64; 2]>,
    /// The worst errors of earlier launches, which had the lower inputs.
    records: [Option<u64>; 3],
}

impl ErrorMeter {
    fn total_words(standard: &Standard) -> usize {
        1 + FAULT_WORDS + standard.binades.count()
    }

    pub fn new(Launcher { gpu, functions, .. }: &Launcher, standard: &Standard) -> Result<Self> {
        let module = gpu.load(&source(functions, standard))?;
        let kernel = module.kernel("measure")?;
        let warps = kernel.resident_threads() as usize / WARP_SIZE as usize;
        let words = Self::total_words(standard) + 2 * Measure::ALL.len() * warps;
        Ok(Self {
            kernel,
            probe: Probe::new(gpu, &module)?,
            totals: Buffer::zeroed(gpu, words)?,
            words,
            undecided: Buffer::zeroed(gpu, UNDECIDED_PER_LAUNCH)?,
            records: [None; 3],
        })
    }

    pub fn measure(&mut self, launch: &Launch, standard: &Standard) -> Result<ErrorTally> {
        self.totals.clear()?;
        let arguments = Arguments {
            functions: launch.values(),
            totals: self.totals.pointer(),
            by_warp: self.totals.pointer().offset(Self::total_words(standard)),
            undecided: self.undecided.pointer(),
        };
        // SAFETY: `totals` has room for every warp.
        unsafe { super::run(&self.kernel, arguments) }?;
        let totals = self.totals.read(self.words)?;
        let undecided = totals[0] as usize;
        if undecided > UNDECIDED_PER_LAUNCH {
            let [lower, upper] = launch.halves();
            let mut tally = self.measure(&lower, standard)?;
            tally.merge(self.measure(&upper, standard)?);
            return Ok(tally);
        }
        let mut tally = self.tally_of(launch, standard, &totals[1..])?;
        if undecided > 0 {
            tally.merge(settle(launch, standard, &self.undecided.read(undecided)?)?);
        }
        Ok(tally)
    }

    fn tally_of(
        &mut self,
        launch: &Launch,
        standard: &Standard,
        totals: &[u64],
    ) -> Result<ErrorTally> {
        let mut tally = ErrorTally::default();
        let (faults, rest) = totals.split_at(FAULT_WORDS);
        let (by_binade, by_warp) = rest.split_at(standard.binades.count());
        tally.faults =
            std::array::from_fn(|fault| Marked::from_kernel(faults.as_chunks().0[fault]));
        let first_binade = standard.binades.of_page(&launch.page).unwrap_or(0);
        for (binade, &key) in (first_binade..).zip(by_binade).filter(|&(_, &key)| key > 0) {
            tally.note_binade(binade, key - 1);
        }
        for (measure, record) in Measure::ALL.into_iter().zip(&mut self.records) {
            let of_warps =
                by_warp.as_chunks().0.iter().skip(measure as usize).step_by(Measure::ALL.len());
            let errors =
                of_warps.map(|&[key, input]| Some(Extreme { key: key.checked_sub(1)?, input }));
            if let Some(error) =
                errors.fold(None, Extreme::greatest).filter(|error| Some(error.key) > *record)
            {
                tally.note_error(
                    measure,
                    error,
                    self.probe.values(launch, error.input)?.map(Value::to_f64),
                );
                *record = Some(error.key);
            }
        }
        Ok(tally)
    }
}

/// Measures the `undecided` inputs on the CPU's threads.
fn settle(launch: &Launch, standard: &Standard, undecided: &[[u64; 2]]) -> Result<ErrorTally> {
    let (context, page) = (&launch.launcher.context, &launch.page);
    let measure = |&[input, value]: &[u64; 2]| {
        let _standard = Environment::STANDARD.enter();
        let mut tally = ErrorTally::default();
        Monitor::of(context).check()?;
        reference::settle(&mut tally, standard, page, input as u32, f64::from_bits(value))
            .map(|()| tally)
    };
    Cpu::of(context)?.in_parallel(|| {
        undecided.par_iter().map(measure).try_reduce(ErrorTally::default, |mut some, more| {
            some.merge(more);
            Ok(some)
        })
    })
}
