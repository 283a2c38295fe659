//! How each kind of sweep reduces its values to a tally, on every device.

pub mod avalanche;
pub mod compare;
pub mod distinct;
pub mod error;
pub mod histogram;

use std::ops::Range;
use std::sync::OnceLock;

use statemill_expr::Value;
use statemill_runtime::counting::{Counter, CountingJob, Tally};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Result, Run};

use crate::cpu::{Blocks, Outputs};
use crate::environment::Environment;
use crate::gpu::{Launch, Launcher};
use crate::subject::Subject;
use crate::tally::avalanche::Order;
use crate::tuning;

/// What a sweep does with the values, on each device.
pub trait Reduction: Sync {
    type Tally: Tally;
    /// The programs that a CPU's threads share.
    type OnCpu: Send + Sync;
    /// The kernels and buffers that it keeps on a GPU.
    type OnGpu: Send;

    /// Adds one input, and the outputs of each function there.
    fn count_plainly(&self, tally: &mut Self::Tally, input: u32, values: &[Value]) -> Result<()>;

    fn prepare_cpu(&self, outputs: Outputs) -> Self::OnCpu;

    fn count_on_cpu(&self, prepared: &Self::OnCpu, blocks: Blocks) -> Result<Self::Tally>;

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Self::OnGpu>;

    fn count_on_gpu(&self, prepared: &mut Self::OnGpu, launch: &Launch) -> Result<Self::Tally>;
}

/// A reduction on the inputs of a subject.
pub struct Sweep<'a, T: Reduction> {
    subject: &'a Subject<'a>,
    reduction: T,
    on_cpu: OnceLock<T::OnCpu>,
}

impl<'a, T: Reduction> Sweep<'a, T> {
    pub fn new(subject: &'a Subject<'a>, reduction: T) -> Self {
        Self { subject, reduction, on_cpu: OnceLock::new() }
    }

    /// The result for all the inputs, without parts.
    pub fn count_all(&self) -> Result<(T::Tally, Run)> {
        self.count_until(|_| false)
    }

    /// The same, but it ends with the first batch after which the tally `is_enough`.
    pub fn count_until(&self, is_enough: impl Fn(&T::Tally) -> bool) -> Result<(T::Tally, Run)> {
        let identity = &self.subject.identity;
        let mut counter = Counter::new(&self.subject.context, self, Some(identity.count()))?;
        let mut tally = T::Tally::default();
        let mut indices = identity.indices();
        while !indices.is_empty() && !is_enough(&tally) {
            indices.start = counter.count_some(indices.clone(), &mut tally)?;
        }
        Ok((tally, counter.run(0.0)))
    }

    /// Merges what `count` makes of each range of inputs that `indices` stand for.
    fn over_inputs(
        &self,
        indices: Range<u64>,
        mut count: impl FnMut(Range<u64>) -> Result<T::Tally>,
    ) -> Result<T::Tally> {
        let _standard = Environment::STANDARD.enter();
        let mut tally = T::Tally::default();
        for inputs in self.subject.identity.inputs_at(indices) {
            tally.merge(count(inputs)?);
        }
        Ok(tally)
    }
}

impl<T: Reduction> CountingJob for Sweep<'_, T> {
    type Tally = T::Tally;
    type OnGpu = (Launcher, T::OnGpu);
    const UNIT: &'static str = "inputs";
    const SMALLEST_PIECE: u64 = tuning::SMALLEST_PIECE;

    fn count_plainly(&self, indices: Range<u64>, monitor: Monitor) -> Result<T::Tally> {
        let mut values = Vec::new();
        self.over_inputs(indices, |inputs| {
            let mut tally = T::Tally::default();
            let functions = self.subject.functions.iter().map(|function| function.plainly(monitor));
            let mut functions = Vec::from_iter(functions);
            for input in inputs.clone().map(|input| input as u32) {
                monitor.check()?;
                values.clear();
                for function in &mut functions {
                    function.evaluate(input, inputs.end, &mut values)?;
                }
                self.reduction.count_plainly(&mut tally, input, &values)?;
            }
            Ok(tally)
        })
    }

    fn count_on_cpu(&self, cpu: &Cpu, indices: Range<u64>, monitor: Monitor) -> Result<T::Tally> {
        self.over_inputs(indices, |inputs| {
            let functions = &self.subject.functions;
            let prepare = || self.reduction.prepare_cpu(Outputs::new(functions, Order::PLAIN));
            let blocks = Blocks::new(cpu, functions, inputs, monitor);
            self.reduction.count_on_cpu(self.on_cpu.get_or_init(prepare), blocks)
        })
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Self::OnGpu, u64)> {
        let launcher = Launcher::new(&self.subject.context, gpu, &self.subject.functions)?;
        let prepared = self.reduction.prepare_gpu(&launcher)?;
        let smallest_batch = launcher.smallest_batch();
        Ok(((launcher, prepared), smallest_batch))
    }

    fn count_on_gpu(
        &self,
        (launcher, prepared): &mut Self::OnGpu,
        indices: Range<u64>,
        monitor: Monitor,
    ) -> Result<T::Tally> {
        self.over_inputs(indices, |inputs| {
            let mut tally = T::Tally::default();
            for inputs in launcher.pieces(inputs) {
                monitor.check()?;
                tally.merge(
                    self.reduction
                        .count_on_gpu(prepared, &launcher.launch_for(inputs, Order::PLAIN)?)?,
                );
            }
            Ok(tally)
        })
    }
}
