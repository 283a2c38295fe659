//! Launching `steps.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Pointer, Source, from_cuda};

use super::{Functions, Launch, Launcher, Probe, Values};
use crate::tally::steps::{Ends, Steps};
use crate::tally::witness::Marked;

pub(super) fn source(functions: &Functions) -> Source {
    functions.source("steps.cu", include_str!("steps.cu"))
}

#[from_cuda("steps.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    functions: Values<'a>,
    totals: Pointer<'a, [u64; 2]>,
}

pub struct StepCounter {
    kernel: Kernel,
    probe: Probe,
    totals: Buffer<[u64; 2]>,
}

impl StepCounter {
    pub fn new(Launcher { gpu, functions, .. }: &Launcher) -> Result<Self> {
        let module = gpu.load(&source(functions))?;
        Ok(Self {
            kernel: module.kernel("count_steps")?,
            probe: Probe::new(gpu, &module)?,
            totals: Buffer::zeroed(gpu, 2)?,
        })
    }

    pub fn count(&mut self, launch: &Launch) -> Result<Steps> {
        self.totals.clear()?;
        let arguments = Arguments { functions: launch.values(), totals: self.totals.pointer() };
        // SAFETY: the buffers are as long as the kernel takes them to be.
        unsafe { super::run(&self.kernel, arguments) }?;
        let totals = self.totals.read(2)?;
        let [rises, falls] = [totals[0], totals[1]].map(Marked::from_kernel);
        let (first, last) = (launch.page.lanes.start, launch.page.lanes.end - 1);
        let values = [self.probe.values(launch, first)?[0], self.probe.values(launch, last)?[0]];
        Ok(Steps { rises, falls, ends: Some(Ends::new(values, last as u32)) })
    }
}
