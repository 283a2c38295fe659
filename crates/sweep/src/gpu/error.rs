//! Launching `error.cu`.

use statemill_expr::Value;
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Source, WARP_SIZE};

use super::{Functions, Launch, Launcher, Probe};
use crate::error::{ErrorTally, FRACTION_BITS, Measure, Spacing};
use crate::witness::{Extreme, Marked};

const FAULT_WORDS: usize = 6;
const BINADES: usize = 1 << (32 - FRACTION_BITS);

pub(super) fn source(functions: &Functions) -> Source {
    let Spacing { least_binade, greatest_binade, epsilon } = Spacing::of(functions.ty());
    functions
        .source("error.cu", include_str!("error.cu"))
        .constant("u32 FRACTION_BITS", FRACTION_BITS)
        .constant("u64 LEAST_BINADE", least_binade.to_bits())
        .constant("u64 GREATEST_BINADE", greatest_binade.to_bits())
        .constant("u64 EPSILON", epsilon.to_bits())
}

pub struct ErrorMeter {
    kernel: Kernel,
    probe: Probe,
    totals: Buffer<u64>,
    words: usize,
    /// The worst errors of earlier launches, which had the lower inputs.
    records: [Option<u64>; 3],
}

impl ErrorMeter {
    pub fn new(Launcher { gpu, functions, .. }: &Launcher) -> Result<Self> {
        let module = gpu.load(&source(functions))?;
        let kernel = module.kernel("measure")?;
        let words = FAULT_WORDS
            + BINADES
            + 2 * Measure::ALL.len() * kernel.resident_threads() as usize / WARP_SIZE as usize;
        Ok(Self {
            kernel,
            probe: Probe::new(gpu, &module)?,
            totals: Buffer::zeroed(gpu, words)?,
            words,
            records: [None; 3],
        })
    }

    pub fn measure(&mut self, launch: &Launch) -> Result<ErrorTally> {
        self.totals.clear()?;
        // SAFETY: the arguments follow `error.cu`, and `totals` has room for every warp.
        unsafe { launch.run(&self.kernel, &[&self.totals]) }?;
        let (totals, mut tally) = (self.totals.read(self.words)?, ErrorTally::default());
        let (faults, rest) = totals.split_at(FAULT_WORDS);
        let (by_binade, by_warp) = rest.split_at(BINADES);
        tally.faults =
            std::array::from_fn(|fault| Marked::from_kernel(faults.as_chunks().0[fault]));
        for (binade, &key) in (0..).zip(by_binade).filter(|&(_, &key)| key > 0) {
            tally.note_binade(binade << FRACTION_BITS, key - 1);
        }
        for (measure, record) in Measure::ALL.into_iter().zip(&mut self.records) {
            let of_warps =
                by_warp.as_chunks().0.iter().skip(measure as usize).step_by(Measure::ALL.len());
            let errors = of_warps.map(|&[key, input]| {
                Some(Extreme { key: key.checked_sub(1)?, input: input as u32 })
            });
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
