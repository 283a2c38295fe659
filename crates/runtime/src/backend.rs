//! The choice of device for one job.

use std::time::Duration;

use crate::cpu::Cpu;
use crate::gpu::Gpu;
use crate::message::field;
use crate::monitor::Monitor;
use crate::{Context, Device, DeviceKind, Error, Result, Run};

/// Starting CUDA and compiling a kernel take about this long, so shorter jobs stay on the CPU.
pub const GPU_START_SECONDS: f64 = 0.6;

/// A device that is ready for work.
#[derive(Clone)]
pub enum Backend {
    /// The plain algorithm.
    Reference,
    /// Threads and vector units.
    Cpu(Cpu),
    /// A CUDA device.
    Gpu(Gpu),
}

impl Backend {
    /// The device that `context` asks for. [`Device::Auto`] starts on the CPU, and of
    /// several GPUs this is the first.
    pub fn of(context: &Context) -> Result<Self> {
        Ok(match context.device {
            Device::Reference => Self::Reference,
            Device::Auto | Device::Cpu => Self::Cpu(Cpu::of(context)?),
            Device::Gpu(_) | Device::Gpus(_) | Device::AllGpus => Self::Gpu(Gpu::of(context)?),
        })
    }

    /// The CPU, for `what` no other device can do. It is an error if `context` asks for a GPU.
    pub fn without_gpu(context: &Context, what: &str) -> Result<Self> {
        if context.device.is_gpu() {
            return Err(Error::input(format!("{what} only runs on the CPU"))
                .with_help(format!("use {}", field("device").is("auto"))));
        }
        Cpu::of(context).map(Self::Cpu)
    }

    /// The GPU, for `what` no other device can do. It is an error if `context` asks for the CPU.
    pub fn only_gpu(context: &Context, what: &str) -> Result<Gpu> {
        if matches!(context.device, Device::Cpu | Device::Reference) {
            return Err(Error::input(format!("{what} only runs on a GPU"))
                .with_help(format!("use {}", field("device").is("gpu"))));
        }
        Gpu::of(context).map_err(|error| error.at(format_args!("{what} only runs on a GPU")))
    }

    /// The GPU that [`Device::Auto`] should move to, given what the CPU would still need.
    pub fn faster_gpu(context: &Context, cpu_seconds: f64) -> Option<Gpu> {
        let worthwhile = context.device == Device::Auto && cpu_seconds > GPU_START_SECONDS;
        let warn = |warning| Monitor::of(context).warn(warning);
        let gpu = worthwhile.then(|| context.cards.any(warn)).flatten()?;
        let name = &gpu.info().name;
        log::info!("moving to the {name}: the CPU would need over {GPU_START_SECONDS} s more");
        Some(gpu)
    }

    /// The record of doing `work` units here in the time `elapsed`.
    pub fn run(&self, elapsed: Duration, work: f64) -> Run {
        let (device, hardware) = match self {
            Self::Reference => (DeviceKind::Reference, "plain reference".into()),
            Self::Cpu(cpu) => (DeviceKind::Cpu, cpu.to_string()),
            Self::Gpu(gpu) => (DeviceKind::Gpu, gpu.info().name.clone()),
        };
        let seconds = elapsed.as_secs_f64();
        Run {
            device,
            hardware,
            method: None,
            seconds,
            rate: if seconds > 0.0 { work / seconds } else { 0.0 },
        }
    }
}
