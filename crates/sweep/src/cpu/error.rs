//! Measuring a function against its reference on one core.
//!
//! One program keeps only counts and greatest errors, and a shorter one does so where nothing is
//! special. The few blocks that hold a witness or an undecided input go through a third, which
//! stores what it finds for each lane. So do all those of a sample, whose exponents are mixed.

use statemill_expr::Type;
use statemill_expr::blocks::{Fold, Program};
use statemill_expr::c::Library;
use statemill_expr::tree::{Arithmetic, Comparison, Operator};
use statemill_runtime::Result;

use super::{Blocks, Outputs, Span};
use crate::reference;
use crate::tally::error::{ErrorTally, Measure, Standard};
use crate::tally::witness::Extreme;
use crate::tuning::{MEASURED_SPAN_BITS, SPANS_AFTER_SPECIALS};

const IN_FLOATS: &str =
    concat!("#define real float\n#define as_bits as_uint\n", include_str!("error.c"));
const IN_DOUBLES: &str =
    concat!("#define real double\n#define as_bits as_uint64\n", include_str!("error.c"));

/// Where the summary and the details have each [`Measure`], each fault, and the undecided.
const ERRORS: usize = 0;
const FAULTS: usize = 3;
const UNDECIDED: usize = 6;
/// Only the details have these, as doubles.
const VALUE: usize = 7;
const REFERENCE: usize = 8;
/// Only those of a sample have this.
const BINADE: usize = 9;

type Totals = [u64; UNDECIDED + 1];

pub struct Meter {
    /// The errors, the greatest reference, the misrounded and the undecided, for floats.
    screen: Option<Program>,
    summary: Program,
    details: Program,
}

impl Meter {
    pub fn new(mut outputs: Outputs, standard: &Standard) -> Self {
        use Fold::{Count, Greatest};
        let Outputs { builder, ids, .. } = &mut outputs;
        let is_single = builder.type_of(ids[0]) == Type::F32;
        let mut library = Library::with_expansions(if is_single { IN_FLOATS } else { IN_DOUBLES });
        library.use_grid(standard.grid);
        library.define("ROUNDING", Type::I32.value(standard.rounding as u64));
        library.define(
            "SATURATES",
            Type::I32.value(standard.grid.saturates(standard.rounding).into()),
        );
        let [value, reference] = [ids[0], ids[1]].map(|id| builder.convert(id, Type::F64));
        let (low, is_decided) = match ids[2..] {
            [low, high, ..] => (low, library.call(builder, "is_decided", &[low, high])),
            _ => (reference, builder.constant(Type::I32.value(1))),
        };
        let is_undecided = builder.compare_with_zero(Comparison::Equal, is_decided);
        let rounded = library.call(builder, "rounded", &[low]);
        let screen = standard.grid.is_of_floats().then(|| {
            let absolute = library.call(builder, "distance", &[value, reference]);
            [
                (Greatest, library.call(builder, "in_ulps_of_floats", &[absolute, reference])),
                (Greatest, library.call(builder, "relative", &[absolute, reference])),
                // As bits, a NaN is the greatest.
                (Greatest, builder.add(Operator::RawBits, &[absolute], Type::I64)),
                (Greatest, library.call(builder, "size", &[reference])),
                (Count, library.call(builder, "differ", &[ids[0], rounded])),
                (Count, is_undecided),
            ]
        });
        let absolute = library.call(builder, "absolute", &[ids[0], rounded, is_decided, reference]);
        let errors = if standard.has_rest() {
            let [ulps, absolute] = ["fine_ulps", "fine_absolute"]
                .map(|name| library.call(builder, name, &[absolute, value, reference, ids[4]]));
            [ulps, library.call(builder, "fine_relative", &[ulps, reference, ids[4]]), absolute]
        } else {
            let [ulps, relative] = ["in_ulps", "relative"]
                .map(|name| library.call(builder, name, &[absolute, reference]));
            [ulps, relative, absolute]
        };
        let faults = ["is_misrounded", "has_one_nan", "has_one_infinity"].map(|name| {
            let applies = library.call(builder, name, &[ids[0], rounded]);
            builder.arithmetic(Arithmetic::And, Type::I32, applies, is_decided)
        });
        let found = [&errors, &faults[..], &[is_undecided]].concat();
        let folds = [Greatest; FAULTS].into_iter().chain(std::iter::repeat(Count));
        Self {
            screen: screen.map(|totals| outputs.program(&[], &totals)),
            summary: outputs.program(&[], &Vec::from_iter(folds.zip(found.iter().copied()))),
            details: outputs.program(
                &[&found[..], &[value, reference], outputs.binade.as_slice()].concat(),
                &[],
            ),
        }
    }

    /// The totals of `span`. The screen is not tried while it `waits`.
    fn summarize(&self, blocks: &mut Blocks, span: Span, waits: &mut u32) -> Result<Totals> {
        if let Some(screen) = self.screen.as_ref().filter(|_| *waits == 0) {
            let [ulps, relative, absolute, size, misrounded, undecided] =
                blocks.run(screen, span)?;
            let is_ordinary =
                f64::from_bits(absolute).is_finite() && f64::from_bits(size) <= f32::MAX.into();
            if is_ordinary && undecided == 0 {
                return Ok([ulps, relative, absolute, misrounded, 0, 0, 0]);
            }
            *waits = SPANS_AFTER_SPECIALS + 1;
        }
        *waits = waits.saturating_sub(1);
        blocks.run(&self.summary, span)
    }

    pub fn measure(&self, blocks: Blocks, standard: &Standard) -> Result<ErrorTally> {
        if blocks.page.feed.is_sampled() {
            return self.measure_sample(blocks, standard);
        }
        let binade = standard.binades.of_page(&blocks.page);
        let shift = if binade.is_some() { u32::BITS } else { standard.binades.shift };
        let mut blocks = blocks.aligned(shift.min(MEASURED_SPAN_BITS));
        let mut tally = ErrorTally::default();
        // A rising error has a new worst in every span, so only the last is searched.
        let mut worst: [Option<(f64, Span)>; 3] = [None; _];
        let mut waits = 0;
        while let Some(span) = blocks.advance()? {
            let totals = self.summarize(&mut blocks, span, &mut waits)?;
            let ulps = totals[ERRORS + Measure::Ulp as usize];
            if f64::from_bits(ulps) >= 0.0 {
                tally.note_binade(binade.unwrap_or(span.first.unbounded_shr(shift)), ulps);
                for (worst, &bits) in worst.iter_mut().zip(&totals[ERRORS..]) {
                    let error = f64::from_bits(bits).max(0.0);
                    if worst.is_none_or(|(so_far, _)| error > so_far) {
                        *worst = Some((error, span));
                    }
                }
            }
            let mut needs_details = totals[UNDECIDED] > 0;
            for (marked, &count) in tally.faults.iter_mut().zip(&totals[FAULTS..]) {
                marked.count += count;
                needs_details |= count > 0 && marked.first.is_none();
            }
            for block in span.blocks().take_while(|_| needs_details) {
                self.find_inputs(&mut blocks, block, standard, &mut tally)?;
            }
        }
        for (measure, worst) in Measure::ALL.into_iter().zip(worst) {
            if let Some(worst) = worst {
                self.find_worst(&mut blocks, worst, measure, &mut tally)?;
            }
        }
        Ok(tally)
    }

    fn measure_sample(&self, mut blocks: Blocks, standard: &Standard) -> Result<ErrorTally> {
        let mut tally = ErrorTally::default();
        let mut by_binade = vec![-1.0; standard.binades.count()];
        let mut worst = [-1.0; 3];
        while let Some(block) = blocks.advance()? {
            self.find_inputs(&mut blocks, block, standard, &mut tally)?;
            for (output, marked) in (FAULTS..).zip(&mut tally.faults) {
                let flags = &blocks.output(output).lanes::<i32>()[..block.len];
                marked.count += flags.iter().filter(|&&flag| flag != 0).count() as u64;
            }
            let numbers = |output: usize| &blocks.output(output).lanes::<f64>()[..block.len];
            let ulps = numbers(ERRORS + Measure::Ulp as usize);
            for (&error, &binade) in ulps.iter().zip(blocks.output(BINADE).lanes::<u32>()) {
                let worst = &mut by_binade[binade as usize];
                *worst = if error > *worst { error } else { *worst };
            }
            for (measure, worst) in Measure::ALL.into_iter().zip(&mut worst) {
                let errors = numbers(ERRORS + measure as usize);
                if *worst >= 0.0 && !errors.iter().fold(false, |any, error| any | (*error > *worst))
                {
                    continue;
                }
                for lane in (0..block.len).filter(|&lane| !ulps[lane].is_nan()) {
                    if errors[lane].max(0.0) > *worst {
                        *worst = errors[lane].max(0.0);
                        let error = Extreme {
                            key: worst.to_bits(),
                            input: u64::from(block.first) + lane as u64,
                        };
                        tally.note_error(
                            measure,
                            error,
                            [VALUE, REFERENCE].map(|output| numbers(output)[lane]),
                        );
                    }
                }
            }
        }
        for (binade, error) in (0..).zip(by_binade).filter(|&(_, error)| error >= 0.0) {
            tally.note_binade(binade, error.to_bits());
        }
        Ok(tally)
    }

    /// Notes the first input of each fault in `block`, and settles those that are undecided.
    fn find_inputs(
        &self,
        blocks: &mut Blocks,
        block: Span,
        standard: &Standard,
        tally: &mut ErrorTally,
    ) -> Result<()> {
        let [] = blocks.run(&self.details, block)?;
        let lanes_with = |output: usize| {
            let flags = &blocks.output(output).lanes::<i32>()[..block.len];
            (0..).zip(flags).filter_map(|(lane, &flag)| (flag != 0).then_some(lane))
        };
        for (output, marked) in (FAULTS..).zip(&mut tally.faults) {
            marked.first =
                marked.first.or_else(|| Some(u64::from(block.first + lanes_with(output).next()?)));
        }
        for lane in lanes_with(UNDECIDED) {
            blocks.monitor.check()?;
            let value = blocks.output(VALUE).lanes()[lane as usize];
            reference::settle(tally, standard, &blocks.page, block.first + lane, value)?;
        }
        Ok(())
    }

    /// Notes the first input of `span` that has the `error`.
    fn find_worst(
        &self,
        blocks: &mut Blocks,
        (error, span): (f64, Span),
        measure: Measure,
        tally: &mut ErrorTally,
    ) -> Result<()> {
        for block in span.blocks() {
            let [] = blocks.run(&self.details, block)?;
            let number = |output: usize, lane: usize| blocks.output(output).lanes::<f64>()[lane];
            let has_it = |&lane: &usize| {
                number(ERRORS + measure as usize, lane).max(0.0) == error
                    && !number(ERRORS + Measure::Absolute as usize, lane).is_nan()
            };
            if let Some(lane) = (0..block.len).find(has_it) {
                let error =
                    Extreme { key: error.to_bits(), input: u64::from(block.first) + lane as u64 };
                tally.note_error(
                    measure,
                    error,
                    [VALUE, REFERENCE].map(|output| number(output, lane)),
                );
                break;
            }
        }
        Ok(())
    }
}
