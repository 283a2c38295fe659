//! Launching `direct.cu`.

mod gather;
mod network;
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
use self::network::{NetworkBuffers, NetworkTables, bytes_per_lane};
use self::samples::SampleTable;
use self::source::{lane_words, source};
use super::network::Network;
use super::network::scalar::Scalar;
use super::step::{Fields, Step};
use super::trials::DirectTrials;
use crate::simulation::tally::SimulationTally;
use crate::tuning::{
    COST_PER_LAUNCH, MOST_TRIALS_PER_TICKET, NETWORK_BYTES, NODES_PER_STORED_RATE, RECORD_WORDS,
    TICKETS_PER_LANE,
};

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
    network: NetworkTables<'a>,
}

#[from_cuda("direct.cu")]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Totals;

pub struct Lanes {
    kernel: Kernel,
    count: u64,
    tables: Buffer<u64>,
    lanes: Buffer<u64>,
    network: Option<NetworkBuffers>,
    totals: Buffer<Totals>,
    /// Field after field, each with a word for every trial of a batch.
    records: Buffer<u64>,
    /// For each observer, the places of its fields.
    fields: Vec<Fields<usize>>,
    /// The most trials in a batch.
    capacity: u64,
    samples: SampleTable,
    gatherer: Gatherer,
    block_budget: u32,
}

/// The network of `job`, if its steps are quicker with their variables in memory.
fn network_of<'a>(job: &'a DirectTrials) -> Option<&'a Scalar> {
    let scalar = job.system.is_pairwise.then(|| job.scalar())?;
    let (size, network) = (scalar.network.size, &scalar.network);
    (network_cost(network) < size as f64 || size as u64 > MAX_COST / 4).then_some(scalar)
}

/// What a step through `network` takes, in instructions.
fn network_cost(network: &Network) -> f64 {
    NODES_PER_STORED_RATE * (network.mean_dependents() + 1.0)
}

impl Lanes {
    pub fn new(gpu: &Gpu, job: &DirectTrials) -> Result<Self> {
        let (system, scalar) = (job.system, network_of(job));
        let network = scalar.map(|scalar| &scalar.network);
        let own_step = network.map(|network| Step::new(system, Some(network)));
        let step = own_step.as_ref().unwrap_or_else(|| job.step());
        let shapes = network.iter().flat_map(|own| own.rates.list.iter().chain(&own.effects.list));
        let cost = shapes.map(|shape| cost(&shape.expression)).sum::<u64>()
            + cost(&step.expression)
            + BLOCK_COST * system.draws_per_step.div_ceil(2) as u64;
        if cost > MAX_COST {
            return Err(Error::limit(format!(
                "a step of this model has about {cost} instructions, and a GPU takes {MAX_COST}"
            ))
            .with_help(format!("use {}", field("device").is("cpu"))));
        }
        let kernel = gpu.load(&source(system, step, network))?.kernel("run_trials")?;
        let capacity = (RECORD_WORDS / step.field_count.max(1) as u64).min(job.count);
        let room = scalar
            .map_or(u64::MAX, |scalar| (NETWORK_BYTES / bytes_per_lane(scalar)).min(capacity));
        let count = kernel.resident_threads()
            / u64::from(kernel.resident_blocks_for(u64::MAX >> 32))
            * u64::from(kernel.resident_blocks_for(room.min(kernel.resident_threads())));
        Ok(Self {
            count,
            tables: Buffer::from_slice(gpu, step.expression.tables())?,
            lanes: Buffer::zeroed(gpu, count as usize * lane_words(step))?,
            network: scalar.map(|own| NetworkBuffers::new(gpu, own, count as usize)).transpose()?,
            totals: Buffer::zeroed(gpu, 1)?,
            records: Buffer::zeroed(gpu, capacity as usize * step.field_count)?,
            fields: step.observers.clone(),
            capacity,
            samples: SampleTable::new(gpu, job, capacity)?,
            gatherer: Gatherer::new(gpu, job)?,
            block_budget: (COST_PER_LAUNCH / (cost + network.map_or(0.0, network_cost) as u64))
                .max(1) as u32,
            kernel,
        })
    }

    /// The number of trials that run at once.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn run(
        &mut self,
        job: &DirectTrials,
        trials: Range<u64>,
        monitor: Monitor,
    ) -> Result<SimulationTally> {
        let mut tally = job.tally_for(&(0..0));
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
        self.samples.paths.clear()?;
        let path_count = trials.end.min(job.kept).saturating_sub(trials.start);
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
                paths: self.samples.paths.pointer(),
                words_per_path: self.samples.words_per_path as u64,
                path_count,
                network: self.network.as_ref().map_or(NetworkTables::NONE, NetworkBuffers::tables),
                first_trial: trials.start,
                seed: RoundKeys::new(job.seed),
                trial_count: count as u32,
                trials_per_ticket: per_ticket as u32,
                block_budget: self.block_budget,
            };
            // SAFETY: it follows `Batch`. Each thread has a lane and its part of a network, each
            // trial a record and perhaps a path, and each value that can be traced a bin.
            unsafe {
                self.kernel.enqueue(self.kernel.resident_blocks_for(count.min(self.count)), batch)
            }?;
            totals = self.totals.read(1)?[0];
        }
        if totals.first_faulty < u64::MAX {
            return Ok(SimulationTally::of_fault(totals.first_faulty));
        }
        let measures = job.system.observers.iter().zip(&self.fields).map(|(observer, fields)| {
            let fields = fields.map(|place| self.records.pointer().offset(place * count as usize));
            let records = Records { fields, first_trial: trials.start, trial_count: count };
            self.gatherer.gather(observer, records)
        });
        Ok(SimulationTally {
            ended: count,
            total_steps: totals.steps.into(),
            measures: measures.collect::<Result<_>>()?,
            paths: self.samples.read_paths(path_count as usize)?,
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
    use crate::simulation::direct::{Request, System};
    use crate::{Question, Reading, Source, Subject, Tracing};

    fn compile(text: &str, constants: &[(&str, &str)], question: &Question, tracing: &Tracing) {
        let mut model = Source::read("in.prism", text.as_bytes(), &Reading::new()).unwrap();
        constants.iter().for_each(|(name, value)| model.set_constant(name, value));
        let request = Request { question, tracing, max_steps: 1_000_000, reward_range: None };
        let scope = question.scope(model.model().unwrap()).unwrap();
        let system = System::new(&Context::new(), &scope, None, request).unwrap();
        let network = system.model.is_continuous().then(|| Network::new(&system));
        for network in [None].into_iter().chain(network.as_ref().map(Some)) {
            assert_compiles(&source(&system, &Step::new(&system, network), network));
        }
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
