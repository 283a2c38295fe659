//! Launching `gather.cu`.

use statemill_runtime::Result;
use statemill_runtime::exact_sum::{DIGITS, ExactSum};
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};

use crate::simulation::direct::observer::Observer;
use crate::simulation::direct::step::Fields;
use crate::simulation::direct::trials::DirectTrials;
use crate::simulation::gpu_tally::{RawTally, with_tally};
use crate::simulation::tally::{BIN_BITS, Counts, TIME_BIN_SHIFT, Times, TrialTally, bin_of};
use crate::tuning::RECORDS_PER_THREAD;

#[from_cuda("gather.cu", Counts)]
#[derive(Clone, Copy)]
struct CountRecords<'a> {
    total: Pointer<'a, RawTally>,
}

#[from_cuda("gather.cu", Reals)]
#[derive(Clone, Copy)]
struct RealRecords<'a> {
    sums: Pointer<'a, [i64; DIGITS]>,
}

/// The fields of one observer in some trials.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub fields: Fields<Pointer<'a, u64>>,
    pub first_trial: u64,
    pub trial_count: u64,
}

pub struct Gatherer {
    add_counts: Kernel,
    add_reals: Kernel,
    total: Buffer<RawTally>,
    sums: Buffer<[i64; DIGITS]>,
    bins: Buffer<u64>,
    /// 0 unless hits are counted by their steps or times.
    bin_count: usize,
}

pub fn source() -> Source {
    with_tally(Source::new("gather.cu", include_str!("gather.cu")))
        .constant("u32 TIME_BIN_SHIFT", TIME_BIN_SHIFT)
}

impl Gatherer {
    pub fn new(gpu: &Gpu, job: &DirectTrials) -> Result<Self> {
        let module = gpu.load(&source())?;
        let fewest_steps = job.system.observers.iter().map(Observer::fewest_steps);
        let bin_count = match job.system.model.is_continuous() {
            _ if !job.fills_bins => 0,
            true => 1 << (63 - TIME_BIN_SHIFT),
            false => bin_of::<BIN_BITS>(fewest_steps.fold(job.system.max_steps, u64::max)) + 1,
        };
        Ok(Self {
            add_counts: module.kernel("add_counts")?,
            add_reals: module.kernel("add_reals")?,
            total: Buffer::zeroed(gpu, 1)?,
            sums: Buffer::zeroed(gpu, 2)?,
            bins: Buffer::zeroed(gpu, bin_count)?,
            bin_count,
        })
    }

    fn bins_if(&self, are_wanted: bool) -> Pointer<'_, u64> {
        if are_wanted && self.bin_count > 0 { self.bins.pointer() } else { Pointer::NULL }
    }

    pub fn gather(&mut self, observer: &Observer, records: Records) -> Result<TrialTally> {
        let Records { fields, first_trial, trial_count } = records;
        self.total.write_at(0, &[RawTally::empty()])?;
        self.bins.clear()?;
        let arguments = CountRecords {
            endings: fields.ending,
            steps: fields.steps,
            visits: fields.visits.unwrap_or(Pointer::NULL),
            total: self.total.pointer(),
            step_bins: self.bins_if(observer.is_counted()),
            first_trial,
            trial_count,
        };
        let blocks = self.add_counts.resident_blocks_for(trial_count / RECORDS_PER_THREAD);
        // SAFETY: it follows `Counts`, each field has a word for each trial, and any count has a bin.
        unsafe { self.add_counts.enqueue(blocks, arguments) }?;
        let rewards = self.add_up(records, fields.reward, false)?;
        let sums = self.add_up(records, fields.time, true)?;
        let bins = self.bins.read(self.bin_count)?;
        let (step_bins, time_bins) =
            if observer.is_counted() { (bins, Vec::new()) } else { (Vec::new(), bins) };
        let times = Times { sums, bins: Counts::trimmed(0, &time_bins) };
        Ok(TrialTally { rewards, times, ..self.total.read(1)?[0].with_bins(step_bins) })
    }

    /// The sums of the hits' `values` and of their squares.
    fn add_up(
        &mut self,
        records: Records,
        values: Option<Pointer<u64>>,
        fills_bins: bool,
    ) -> Result<[ExactSum; 2]> {
        let Some(values) = values else { return Ok(Default::default()) };
        self.sums.clear()?;
        let arguments = RealRecords {
            endings: records.fields.ending,
            values,
            sums: self.sums.pointer(),
            bins: self.bins_if(fills_bins),
            trial_count: records.trial_count,
        };
        let blocks = self.add_reals.resident_blocks_for(records.trial_count / RECORDS_PER_THREAD);
        // SAFETY: it follows `Reals`, each field has a word for each trial, and any time has a bin.
        unsafe { self.add_reals.enqueue(blocks, arguments) }?;
        let sums = self.sums.read(2)?;
        Ok([0, 1].map(|place| ExactSum::from_digits(&sums[place])))
    }
}
