//! `statemill devices`.

use statemill_runtime::hardware::{CpuStatus, GpuStatus, Hardware};
use statemill_runtime::memory;

use super::session::Session;
use super::words::{Facts, counted};
use crate::{Device, Result};

pub fn run(session: &Session) -> Result<()> {
    let hardware = Hardware::survey();
    session.emit(&hardware, || describe(&hardware).to_string())
}

fn describe(hardware: &Hardware) -> Facts {
    let memory = memory::describe(hardware.available_memory_bytes.into());
    let mut facts = Facts::default()
        .with("cpu", describe_cpu(&hardware.cpu))
        .with("memory", format!("{memory} available"));
    for gpu in &hardware.gpus {
        facts = facts.with(Device::Gpu(gpu.info.number).to_string(), describe_gpu(gpu));
    }
    facts = facts
        .maybe("driver", hardware.driver.as_ref().map(|version| format!("for CUDA {version}")))
        .maybe("compiler", hardware.nvrtc.as_ref().map(|version| format!("NVRTC {version}")))
        .maybe("kernel cache", hardware.kernel_cache.as_ref());
    for missing in &hardware.missing {
        facts = facts.with("problem", &missing.problem).maybe("", missing.help.as_ref());
    }
    facts
}

fn describe_cpu(cpu: &CpuStatus) -> String {
    let name = cpu.name.as_deref().unwrap_or("unnamed");
    let sets: Vec<_> = cpu.instruction_sets.iter().map(ToString::to_string).collect();
    format!("{name}, {}: {}", counted(cpu.threads, "thread"), sets.join(", "))
}

fn describe_gpu(gpu: &GpuStatus) -> String {
    let size = memory::describe(gpu.info.memory_bytes.into());
    let (major, minor) = gpu.info.compute_capability;
    let verdict = match &gpu.nvrtc {
        Some(version) if gpu.works && gpu.ptx => format!("works with PTX from NVRTC {version}"),
        Some(version) if gpu.works => format!("works with NVRTC {version}"),
        _ => "does not work".into(),
    };
    format!("{}, {size}, compute capability {major}.{minor}: {verdict}", gpu.info.name)
}
