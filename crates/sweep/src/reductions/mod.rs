//! How each kind of sweep reduces its values to a tally, on every device.

pub mod avalanche;
pub mod compare;
pub mod distinct;
pub mod error;
pub mod histogram;
pub mod steps;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use statemill_expr::Value;
use statemill_runtime::counting::{Counter, CountingJob, Tally};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Result, Run};

use crate::cpu::{Blocks, Outputs};
use crate::environment::Environment;
use crate::gpu::{Launch, Launcher};
use crate::space::page::{Page, Pager, Variation};
use crate::subject::Subject;
use crate::tally::Located;
use crate::tuning;

/// What a sweep does with the values, on each device.
pub trait Reduction: Send + Sync {
    /// What it makes of a page names inputs by their lanes.
    type Tally: Tally + Located;
    /// The programs that a CPU's threads share.
    type OnCpu: Send + Sync;
    /// The kernels and buffers that it keeps on a GPU.
    type OnGpu: Send;

    /// Adds one input, and the outputs of each function there.
    fn count_plainly(
        &self,
        tally: &mut Self::Tally,
        page: &Page,
        lane: u32,
        values: &[Value],
    ) -> Result<()>;

    fn prepare_cpu(&self, outputs: Outputs) -> Self::OnCpu;

    fn count_on_cpu(&self, prepared: &Self::OnCpu, blocks: Blocks) -> Result<Self::Tally>;

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Self::OnGpu>;

    fn count_on_gpu(&self, prepared: &mut Self::OnGpu, launch: &Launch) -> Result<Self::Tally>;
}

/// A reduction on the inputs of a subject.
pub struct Sweep<'a, T: Reduction> {
    subject: &'a Subject<'a>,
    variation: Variation,
    shared: Arc<Shared<'a, T>>,
}

struct Shared<'a, T: Reduction> {
    reduction: T,
    cpu_pager: OnceLock<Pager<'a>>,
    gpu_pager: OnceLock<Pager<'a>>,
    /// For each feed.
    on_cpu: [OnceLock<T::OnCpu>; 2],
}

impl<'a, T: Reduction> Sweep<'a, T> {
    pub fn new(subject: &'a Subject<'a>, reduction: T) -> Self {
        let (cpu_pager, gpu_pager, on_cpu) = Default::default();
        let shared = Arc::new(Shared { reduction, cpu_pager, gpu_pager, on_cpu });
        Self { subject, variation: subject.identity.variation(), shared }
    }

    /// The same with another `variation`, which keeps the programs.
    fn varied(&self, variation: Variation) -> Self {
        Self { subject: self.subject, variation, shared: self.shared.clone() }
    }

    pub fn cpu_pager(&self) -> &Pager<'a> {
        self.shared.cpu_pager.get_or_init(|| Pager::for_cpu(&self.subject.identity))
    }

    fn gpu_pager(&self) -> &Pager<'a> {
        self.shared.gpu_pager.get_or_init(|| Pager::for_gpu(&self.subject.identity))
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

    /// Merges what `count` makes of each page that `indices` lie in.
    fn over_pages(
        &self,
        pager: &Pager,
        indices: Range<u64>,
        mut count: impl FnMut(&Page) -> Result<T::Tally>,
    ) -> Result<T::Tally> {
        let _standard = Environment::STANDARD.enter();
        let mut tally = T::Tally::default();
        for page in pager.pages(indices, &self.variation) {
            let mut own = count(&page)?;
            own.move_by(page.origin);
            tally.merge(own);
        }
        Ok(tally)
    }
}

impl<T: Reduction> CountingJob for Sweep<'_, T> {
    type Tally = T::Tally;
    type OnGpu = (Launcher, T::OnGpu);
    const UNIT: &'static str = "inputs";
    const SMALLEST_PIECE: u64 = tuning::SMALLEST_PIECE;

    fn smallest_piece(&self) -> u64 {
        self.subject.identity.sample().map_or(Self::SMALLEST_PIECE, |_| tuning::SAMPLED_PIECE)
    }

    fn count_plainly(&self, indices: Range<u64>, monitor: Monitor) -> Result<T::Tally> {
        let mut values = Vec::new();
        self.over_pages(self.cpu_pager(), indices, |page| {
            let mut tally = T::Tally::default();
            let functions = self.subject.functions.iter().map(|function| function.plainly(monitor));
            let mut functions = Vec::from_iter(functions);
            for lane in page.lanes.clone().map(|lane| lane as u32) {
                monitor.check()?;
                values.clear();
                for function in &mut functions {
                    function.evaluate(page, lane, &mut values)?;
                }
                self.shared.reduction.count_plainly(&mut tally, page, lane, &values)?;
            }
            Ok(tally)
        })
    }

    fn count_on_cpu(&self, cpu: &Cpu, indices: Range<u64>, monitor: Monitor) -> Result<T::Tally> {
        let (Shared { reduction, on_cpu, .. }, functions) =
            (&*self.shared, &self.subject.functions);
        self.over_pages(self.cpu_pager(), indices, |page| {
            let prepare = || reduction.prepare_cpu(Outputs::new(functions, page.feed));
            let blocks = Blocks::new(cpu, functions, page.clone(), monitor);
            reduction.count_on_cpu(on_cpu[page.feed_number].get_or_init(prepare), blocks)
        })
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Self::OnGpu, u64)> {
        let Subject { context, functions, .. } = self.subject;
        let launcher = Launcher::new(context, gpu, functions, &self.gpu_pager().feeds[0])?;
        let prepared = self.shared.reduction.prepare_gpu(&launcher)?;
        let smallest_batch = launcher.smallest_batch();
        Ok(((launcher, prepared), smallest_batch))
    }

    fn count_on_gpu(
        &self,
        (launcher, prepared): &mut Self::OnGpu,
        indices: Range<u64>,
        monitor: Monitor,
    ) -> Result<T::Tally> {
        self.over_pages(self.gpu_pager(), indices, |page| {
            let mut tally = T::Tally::default();
            for lanes in launcher.pieces(page.lanes.clone()) {
                monitor.check()?;
                let launch = launcher.launch_for(page.with_lanes(lanes))?;
                tally.merge(self.shared.reduction.count_on_gpu(prepared, &launch)?);
            }
            Ok(tally)
        })
    }
}
