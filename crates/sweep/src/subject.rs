//! What all sweeps share: their functions, their inputs, and the device that those allow.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};
use statemill_expr::{Type, Value};
use statemill_runtime::backend::Backend;
use statemill_runtime::counting::{Counter, CountingJob, Tally};
use statemill_runtime::cpu::{self, Cpu};
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Device, Error, Result, Run};

use crate::cpu::Blocks;
use crate::function::{Function, Home};
use crate::gpu::{Launch, Launcher};

/// What a core takes for an input of a job that cannot change its device on the way.
const CPU_SECONDS_PER_INPUT: f64 = 3e-9;

/// One or two functions, ready to be swept.
pub struct Subject<'a> {
    pub context: Context,
    pub functions: Vec<&'a Function>,
    pub identity: Identity,
}

/// What a sweep's parts store of its subject.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub functions: Vec<String>,
    pub types: Vec<Type>,
    pub inputs: Range<u64>,
    /// Whose maths the values depend on.
    pub device_maths: Option<String>,
}

impl Identity {
    pub fn count(&self) -> u64 {
        self.inputs.end - self.inputs.start
    }
}

impl<'a> Subject<'a> {
    pub fn new(
        context: &Context,
        functions: &[&'a Function],
        inputs: &RangeInclusive<u32>,
    ) -> Result<Self> {
        let (first, last) = inputs.clone().into_inner();
        if first > last {
            return Err(Error::input(format!(
                "there are no inputs from {first:#x} up to {last:#x}"
            )));
        }
        let identity = Identity {
            functions: functions.iter().map(ToString::to_string).collect(),
            types: functions.iter().map(|function| function.ty).collect(),
            inputs: first.into()..u64::from(last) + 1,
            device_maths: None,
        };
        let mut subject =
            Self { context: context.clone(), functions: functions.to_vec(), identity };
        let living_on = |home| {
            functions
                .iter()
                .find(|function| function.home == Some(home))
                .map(|function| format!("{function:?}"))
        };
        if let Some(name) = living_on(Home::Gpu) {
            subject.move_to(Device::Gpu(Backend::only_gpu(context, &name)?.info().number));
        } else if let Some(name) = living_on(Home::Cpu) {
            Backend::without_gpu(context, &name)?;
            subject.move_to(Device::Cpu);
        }
        if functions.iter().any(|function| function.uses_device_maths()) {
            subject.settle()?;
            subject.identity.device_maths = Some(subject.describe_maths()?);
        }
        Ok(subject)
    }

    /// Chooses the device now, for a job that cannot change it on the way.
    pub fn settle(&mut self) -> Result<()> {
        if let Backend::Gpu(first) = Backend::of(&self.context)? {
            self.context = self.context.clone().with_device(Device::Gpu(first.info().number));
        }
        let cpu_seconds = self.identity.count() as f64 * CPU_SECONDS_PER_INPUT
            / Cpu::of(&self.context)?.threads() as f64;
        self.move_to(
            Backend::faster_gpu(&self.context, cpu_seconds)
                .map_or(Device::Cpu, |gpu| Device::Gpu(gpu.info().number)),
        );
        Ok(())
    }

    fn move_to(&mut self, device: Device) {
        if self.context.device() == Device::Auto {
            self.context = self.context.clone().with_device(device);
        }
    }

    fn describe_maths(&self) -> Result<String> {
        let of_cpu = || {
            format!(
                "{} on {}",
                c_library(),
                cpu::model_name().unwrap_or_else(|| std::env::consts::ARCH.into())
            )
        };
        let Backend::Gpu(gpu) = Backend::of(&self.context)? else { return Ok(of_cpu()) };
        let of_gpu = format!("CUDA {} on {}", gpu.compiler().version(), gpu.info().name);
        let uses_both = self.functions.iter().any(|function| function.home == Some(Home::Cpu));
        Ok(if uses_both { format!("{} and {of_gpu}", of_cpu()) } else { of_gpu })
    }

    /// `task` on this subject, as a counting job.
    pub fn sweep<'b, T: Task>(&'b self, task: &'b T) -> Sweep<'b, T> {
        Sweep { subject: self, task }
    }

    /// The result of `task` for all the inputs, without parts.
    pub fn count_all<T: Task>(&self, task: &T) -> Result<(T::Tally, Run)> {
        let sweep = self.sweep(task);
        let mut counter = Counter::new(&self.context, &sweep, Some(self.identity.count()))?;
        Ok((counter.count(self.identity.inputs.clone())?, counter.run(0.0)))
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn c_library() -> String {
    unsafe extern "C" {
        safe fn gnu_get_libc_version() -> *const std::ffi::c_char;
    }
    // SAFETY: glibc returns a static C string.
    let version = unsafe { std::ffi::CStr::from_ptr(gnu_get_libc_version()) };
    format!("glibc {}", version.to_string_lossy())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn c_library() -> String {
    format!("the C library of {}", std::env::consts::OS)
}

/// What a sweep does with the values, on each device.
pub trait Task: Sync {
    type Tally: Tally;
    /// The kernels and buffers that it keeps on a GPU.
    type OnGpu: Send;

    /// Adds one input, and the value of each function there.
    fn count_plainly(&self, tally: &mut Self::Tally, input: u32, values: &[Value]);

    fn count_on_cpu(&self, blocks: Blocks) -> Result<Self::Tally>;

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Self::OnGpu>;

    fn count_on_gpu(&self, prepared: &mut Self::OnGpu, launch: &Launch) -> Result<Self::Tally>;
}

pub struct Sweep<'a, T> {
    subject: &'a Subject<'a>,
    task: &'a T,
}

impl<T: Task> CountingJob for Sweep<'_, T> {
    type Tally = T::Tally;
    type OnGpu = (Launcher, T::OnGpu);
    const UNIT: &'static str = "inputs";
    const SMALLEST_PIECE: u64 = 1 << 20;

    fn count_plainly(&self, inputs: Range<u64>, monitor: Monitor) -> Result<T::Tally> {
        let mut tally = T::Tally::default();
        for input in inputs.map(|input| input as u32) {
            monitor.check()?;
            let values: Vec<_> =
                self.subject.functions.iter().map(|function| function.evaluate(input)).collect();
            self.task.count_plainly(&mut tally, input, &values);
        }
        Ok(tally)
    }

    fn count_on_cpu(&self, cpu: &Cpu, inputs: Range<u64>, monitor: Monitor) -> Result<T::Tally> {
        self.task.count_on_cpu(Blocks::new(cpu, &self.subject.functions, inputs, monitor))
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Self::OnGpu, u64)> {
        let launcher = Launcher::new(gpu, &self.subject.functions)?;
        let (prepared, smallest_batch) =
            (self.task.prepare_gpu(&launcher)?, launcher.smallest_batch());
        Ok(((launcher, prepared), smallest_batch))
    }

    fn count_on_gpu(
        &self,
        (launcher, prepared): &mut Self::OnGpu,
        inputs: Range<u64>,
        monitor: Monitor,
    ) -> Result<T::Tally> {
        let (mut tally, most) = (T::Tally::default(), launcher.most_per_launch());
        for first in inputs.clone().step_by(most as usize) {
            monitor.check()?;
            let launch =
                launcher.launch_for(&self.subject.context, first..inputs.end.min(first + most))?;
            tally.merge(self.task.count_on_gpu(prepared, &launch)?);
        }
        Ok(tally)
    }
}
