//! Launching `direct.cu`.

mod gather;
mod samples;
mod source;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use statemill_expr::cuda::cost;
use statemill_runtime::counting::Tally;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, from_cuda};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::RoundKeys;
use statemill_runtime::{Error, Result};

use self::gather::{Gatherer, Records};
use self::samples::SampleTable;
use self::source::{lane_words, source};
use super::trials::DirectTrials;
use crate::simulation::tally::SimulationTally;
use crate::tuning::{COST_PER_LAUNCH, MOST_TRIALS_PER_TICKET, RECORD_WORDS, TICKETS_PER_LANE};

/// A step of more instructions would take minutes to compile.
const MAX_COST: u64 = 100_000;
/// What a block of random bits adds to that.
const BLOCK_COST: u64 = 60;
/// With no more trials than this, the sums of a trace fit their words.
const MAX_BATCH: u64 = 1 << 31;

#[from_cuda("direct.cu")]
#[derive(Clone, Copy)]
struct Batch<'a> {
    lanes: Pointer<'a, u64>,
}

#[from_cuda("direct.cu")]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Totals;

pub struct Lanes {
    kernel: Kernel,
    tables: Buffer<u64>,
    lanes: Buffer<u64>,
    totals: Buffer<Totals>,
    /// Field after field, each with a word for every trial of a batch.
    records: Buffer<u64>,
    /// The most trials in a batch.
    capacity: u64,
    samples: SampleTable,
    gatherer: Gatherer,
    block_budget: u32,
}

impl Lanes {
    pub fn new(gpu: &Gpu, job: &DirectTrials) -> Result<Self> {
        let DirectTrials { step, system, .. } = job;
        let cost = cost(&step.expression) + BLOCK_COST * system.draws_per_step.div_ceil(2) as u64;
        if cost > MAX_COST {
            return Err(Error::limit(format!(
                "a step of this model has about {cost} instructions, and a GPU takes {MAX_COST}"
            ))
            .with_help(format!("use {}", field("device").is("cpu"))));
        }
        let kernel = gpu.load(&source(step, system.draws_per_step))?.kernel("run_trials")?;
        let capacity = (RECORD_WORDS / step.field_count.max(1) as u64).min(job.count);
        Ok(Self {
            tables: Buffer::from_slice(gpu, step.expression.tables())?,
            lanes: Buffer::zeroed(gpu, kernel.resident_threads() as usize * lane_words(step))?,
            totals: Buffer::zeroed(gpu, 1)?,
            records: Buffer::zeroed(gpu, capacity as usize * step.field_count)?,
            capacity,
            samples: SampleTable::new(gpu, job)?,
            gatherer: Gatherer::new(gpu, job)?,
            block_budget: (COST_PER_LAUNCH / cost) as u32,
            kernel,
        })
    }

    /// The number of trials that run at once.
    pub fn count(&self) -> u64 {
        self.kernel.resident_threads()
    }

    pub fn run(
        &mut self,
        job: &DirectTrials,
        trials: Range<u64>,
        monitor: Monitor,
    ) -> Result<SimulationTally> {
        let mut tally = job.empty_tally();
        for traced_together in pieces(trials, MAX_BATCH) {
            self.samples.words.clear()?;
            for batch in pieces(traced_together, self.capacity) {
                tally.merge(self.run_batch(job, batch, monitor)?);
                if tally.faulty.is_some() {
                    return Ok(tally);
                }
            }
            tally.merge(SimulationTally {
                samples: self.samples.read()?,
                ..SimulationTally::default()
            });
        }
        Ok(tally)
    }

    fn run_batch(
        &mut self,
        job: &DirectTrials,
        trials: Range<u64>,
        monitor: Monitor,
    ) -> Result<SimulationTally> {
        let count = trials.end - trials.start;
        let mut totals = Totals { first_faulty: u64::MAX, ..Zeroable::zeroed() };
        self.totals.write_at(0, &[totals])?;
        self.lanes.clear()?;
        let per_ticket = (count / self.count() / TICKETS_PER_LANE).clamp(1, MOST_TRIALS_PER_TICKET);
        // Lanes keep their place between launches, so no trial is too long for Ctrl-C.
        while totals.ended < count {
            monitor.check()?;
            let batch = Batch {
                tables: self.tables.pointer(),
                lanes: self.lanes.pointer(),
                totals: self.totals.pointer(),
                records: self.records.pointer(),
                times: self.samples.times.pointer(),
                origins: self.samples.origins.pointer(),
                samples: self.samples.words.pointer(),
                words_per_point: self.samples.words_per_point as u64,
                first_trial: trials.start,
                seed: RoundKeys::new(job.seed),
                trial_count: count as u32,
                trials_per_ticket: per_ticket as u32,
                block_budget: self.block_budget,
            };
            // SAFETY: it follows `Batch`. There is a lane for each resident thread, a record for
            // each trial, and a bin for each value that can be traced.
            unsafe { self.kernel.enqueue(self.kernel.resident_blocks_for(count), batch) }?;
            totals = self.totals.read(1)?[0];
        }
        if totals.first_faulty < u64::MAX {
            return Ok(SimulationTally::of_fault(totals.first_faulty));
        }
        let measures =
            job.system.observers.iter().zip(&job.step.observers).map(|(observer, fields)| {
                let fields =
                    fields.map(|place| self.records.pointer().offset(place * count as usize));
                let records = Records { fields, first_trial: trials.start, trial_count: count };
                self.gatherer.gather(observer, records)
            });
        Ok(SimulationTally {
            ended: count,
            total_steps: totals.steps.into(),
            measures: measures.collect::<Result<_>>()?,
            ..SimulationTally::default()
        })
    }
}

/// The fewest pieces of `range` that have at most `most` trials, all of about one size.
fn pieces(range: Range<u64>, most: u64) -> impl Iterator<Item = Range<u64>> {
    let length = range.end - range.start;
    let size = length.div_ceil(length.div_ceil(most).max(1)).max(1);
    range
        .clone()
        .step_by(size as usize)
        .map(move |start| start..start + size.min(range.end - start))
}

#[cfg(test)]
mod tests {
    use statemill_runtime::Context;
    use statemill_runtime::testing::assert_compiles;

    use super::*;
    use crate::simulation::direct::step::Step;
    use crate::simulation::direct::{Request, System};
    use crate::{Question, Reading, Source, Subject, Tracing};

    fn compile(text: &str, constants: &[(&str, &str)], question: &Question, tracing: &Tracing) {
        let mut model = Source::read("in.prism", text.as_bytes(), &Reading::new()).unwrap();
        constants.iter().for_each(|(name, value)| model.set_constant(name, value));
        let request = Request { question, tracing, max_steps: 1_000_000, reward_range: None };
        let scope = question.scope(model.model().unwrap()).unwrap();
        let system = System::new(&Context::new(), &scope, None, request).unwrap();
        assert_compiles(&source(&Step::new(&system), system.draws_per_step));
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_direct_trials() {
        let model = "const double p; module m x : int; [a] x<9 -> p : (x'=x+1) + 1-p : (x'=floor(pow(x, p)));
            endmodule rewards [a] true : x; endrewards";
        let question = Question::of_property("P=? [ F x=9 ]");
        compile(&format!("dtmc {model}"), &[("p", "0.3")], &question, &Tracing::default());
        let question = Question::of_property("P=? [ F[1,2] x=9 ]; R=? [ C<=3 ]");
        compile(&format!("ctmc {model}"), &[("p", "0.3")], &question, &Tracing::new(["x"], 4.0));
        assert_compiles(&gather::source());
    }
}
