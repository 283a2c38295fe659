//! The move of a job to a GPU that [`Device::Auto`] chose, and the way back if that GPU fails.

use crate::backend::Backend;
use crate::gpu::Gpu;
use crate::{Context, Device, Error, Result};

/// What a job keeps on a GPU, for as long as it runs there. A job moves at most once.
pub struct Offload<S> {
    on_gpu: Option<S>,
    may_move: bool,
}

impl<S> Offload<S> {
    /// Starts on the CPU, or with `on_gpu` on the GPU that the user asked for.
    pub fn new(context: &Context, on_gpu: Option<S>) -> Self {
        Self { on_gpu, may_move: context.device == Device::Auto }
    }

    /// What is on the GPU, if the job is there.
    pub fn get(&self) -> Option<&S> {
        self.on_gpu.as_ref()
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
        self.on_gpu = prepare(gpu).map_err(|error| self.decline(context, &error)).ok();
        self.on_gpu.is_some()
    }

    /// Does `work` on the GPU. With no result, the caller must do it on the CPU.
    pub fn attempt<T>(
        &mut self,
        context: &Context,
        work: impl FnOnce(&mut S) -> Result<T>,
    ) -> Result<Option<T>> {
        let outcome = self.on_gpu.as_mut().map(work).transpose();
        outcome.or_else(|error| self.recover(context, error).map(|()| None))
    }

    /// Goes back to the CPU if `error` is the failure of a GPU that nobody asked for.
    /// Any other error is returned.
    pub fn recover(&mut self, context: &Context, error: Error) -> Result<()> {
        if self.on_gpu.is_none() || !Backend::gives_way(context, &error) {
            return Err(error);
        }
        self.on_gpu = None;
        Ok(())
    }

    /// Goes back to the CPU, since the job could not be set up on a GPU that nobody asked for.
    /// A job that merely does not suit the GPU gets no warning.
    pub fn decline(&mut self, context: &Context, error: &Error) {
        if !Backend::gives_way(context, error) {
            log::info!("staying on the CPU: {}", error.unspelled());
        }
        self.on_gpu = None;
    }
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
