//! The move of a job to a GPU that [`Device::Auto`] chose, and the way back if that GPU fails
//! or turns out slower than the CPU.

use std::time::Duration;

use crate::backend::Backend;
use crate::contest::Contest;
use crate::gpu::Gpu;
use crate::monitor::Monitor;
use crate::{Context, Device, Error, Result};

/// What a job keeps on a GPU, for as long as it may run there. That is made at most once.
pub struct Offload<S> {
    on_gpu: Option<S>,
    may_move: bool,
    contest: Contest,
}

impl<S> Offload<S> {
    /// Starts on the CPU, or with `on_gpu` on the GPU that the user asked for.
    pub fn new(context: &Context, on_gpu: Option<S>) -> Self {
        Self { on_gpu, may_move: context.device == Device::Auto, contest: Contest::default() }
    }

    /// What is on the GPU, if the next batch runs there.
    pub fn get(&self) -> Option<&S> {
        self.on_gpu.as_ref().filter(|_| !self.contest.is_turn_of_cpu())
    }

    /// What is on the GPU, unless that has proved slower than the CPU.
    pub fn if_leading(&self) -> Option<&S> {
        self.on_gpu.as_ref().filter(|_| !self.contest.is_gpu_behind())
    }

    /// Learns that the last batch did `work` in the time `elapsed`, wherever it ran. A job that
    /// says so after each batch leaves a GPU that nobody asked for, for as long as the CPU is faster.
    pub fn record(&mut self, work: f64, elapsed: Duration) {
        let was_on_gpu = self.get().is_some();
        self.contest.record(work, elapsed);
        match (was_on_gpu, self.get().is_some()) {
            (true, false) => log::info!("going back to the CPU, which was faster than the GPU"),
            (false, true) => log::info!("trying the GPU again"),
            _ => {}
        }
    }

    /// Moves to a GPU if the `cpu_seconds` that are left repay its start. Returns whether it did.
    pub fn move_if_faster(
        &mut self,
        context: &Context,
        cpu_seconds: f64,
        prepare: impl FnOnce(Gpu) -> Result<S>,
    ) -> bool {
        let gpu = self.may_move.then(|| Backend::faster_gpu(context, cpu_seconds)).flatten();
        let Some(gpu) = gpu else { return false };
        self.may_move = false;
        self.contest.enter_gpu();
        self.on_gpu = prepare(gpu).map_err(|error| self.decline(context, &error)).ok();
        self.on_gpu.is_some()
    }

    /// Does `work` on the GPU. With no result, the caller must do it on the CPU.
    pub fn attempt<T>(
        &mut self,
        context: &Context,
        work: impl FnOnce(&mut S) -> Result<T>,
    ) -> Result<Option<T>> {
        let on_gpu = self.on_gpu.as_mut().filter(|_| !self.contest.is_turn_of_cpu());
        let outcome = on_gpu.map(work).transpose();
        outcome.or_else(|error| self.recover(context, error).map(|()| None))
    }

    /// Goes back to the CPU if `error` is the failure of a GPU that nobody asked for.
    /// Any other error is returned.
    pub fn recover(&mut self, context: &Context, error: Error) -> Result<()> {
        if self.on_gpu.is_none() || !gives_way(context, &error) {
            return Err(error);
        }
        self.on_gpu = None;
        Ok(())
    }

    /// Goes back to the CPU, since the job could not be set up on a GPU that nobody asked for.
    /// A job that merely does not suit the GPU gets no warning.
    pub fn decline(&mut self, context: &Context, error: &Error) {
        if !gives_way(context, error) {
            log::info!("staying on the CPU: {}", error.unspelled());
        }
        self.on_gpu = None;
    }
}

/// Whether a job should go on on the CPU after `error`, in which case this warns.
///
/// It should if the GPU failed, and [`Device::Auto`] had chosen that GPU.
fn gives_way(context: &Context, error: &Error) -> bool {
    let gives_way = context.device == Device::Auto && error.is_gpu_failure();
    if gives_way {
        Monitor::of(context).warn(format!("the job goes on on the CPU: {}", error.with_advice()));
    }
    gives_way
}

impl Backend {
    /// Does `work` on one device from its start to its end, given what the CPU would need for it.
    ///
    /// If [`Device::Auto`] chooses a GPU that then fails, `work` starts again on the CPU.
    pub fn on_one_device<T>(
        context: &Context,
        cpu_seconds: f64,
        mut work: impl FnMut(&Context) -> Result<T>,
    ) -> Result<T> {
        let mut work_on = |device| work(&context.clone().with_device(device));
        match context.device {
            Device::Auto => {
                let mut gpu = Offload::new(context, None);
                gpu.move_if_faster(context, cpu_seconds, |gpu| Ok(Device::Gpu(gpu.info().number)));
                let done = gpu.attempt(context, |gpu| work_on(*gpu))?;
                done.map_or_else(|| work_on(Device::Cpu), Ok)
            }
            Device::Gpus(_) | Device::AllGpus => {
                work_on(Device::Gpu(Gpu::of(context)?.info().number))
            }
            device => work_on(device),
        }
    }
}
