//! What this machine has to compute with, and what it lacks.

use serde::Serialize;

use crate::gpu::{self, Compiler, Gpu, GpuInfo};
use crate::simd::InstructionSet;
use crate::{Device, Error, cpu, memory};

/// The devices of this machine.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hardware {
    /// The processor.
    pub cpu: CpuStatus,
    /// The main memory that a job could take now.
    pub available_memory_bytes: u64,
    /// The GPUs that the driver sees.
    pub gpus: Vec<GpuStatus>,
    /// The latest CUDA that the driver supports.
    pub driver: Option<String>,
    /// The version of the first GPU's compiler, or else of the first that is installed.
    pub nvrtc: Option<String>,
    /// The folder that holds compiled kernels.
    pub kernel_cache: Option<String>,
    /// What keeps jobs from running on a GPU.
    pub missing: Vec<Missing>,
}

/// The processor, as jobs would use it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CpuStatus {
    /// Its name, as its maker gives it.
    pub name: Option<String>,
    /// The number of threads that jobs use by default.
    pub threads: usize,
    /// What it can run, fastest first.
    pub instruction_sets: Vec<InstructionSet>,
}

/// A GPU, and how it did on a tiny kernel.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GpuStatus {
    /// What the driver says about it.
    #[serde(flatten)]
    pub info: GpuInfo,
    /// Whether the kernel compiled, ran and gave the right result.
    pub works: bool,
    /// The version of the compiler that was chosen for it.
    pub nvrtc: Option<String>,
    /// Whether it is newer than that compiler, so that the driver compiles PTX for it.
    pub ptx: bool,
}

/// Something that is missing or broken.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Missing {
    /// What it is.
    pub problem: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl From<Error> for Missing {
    fn from(error: Error) -> Self {
        Self { problem: error.to_string(), help: error.help().map(String::from) }
    }
}

impl Hardware {
    /// Looks at the machine, and runs a tiny kernel on each GPU.
    ///
    /// ```
    /// assert!(statemill_runtime::hardware::Hardware::survey().cpu.threads > 0);
    /// ```
    pub fn survey() -> Self {
        let mut hardware = Self {
            cpu: CpuStatus {
                name: cpu::model_name(),
                threads: cpu::core_count(),
                instruction_sets: InstructionSet::available(),
            },
            available_memory_bytes: memory::available(),
            gpus: Vec::new(),
            driver: gpu::driver_version().ok().map(|version| version.to_string()),
            nvrtc: None,
            kernel_cache: gpu::cache_directory().map(|folder| folder.display().to_string()),
            missing: Vec::new(),
        };
        match gpu::list() {
            Ok(gpus) => gpus.into_iter().for_each(|info| hardware.test_gpu(info)),
            Err(error) => hardware.missing.push(error.into()),
        }
        hardware.nvrtc = hardware.gpus.iter().find_map(|gpu| gpu.nvrtc.clone());
        if hardware.nvrtc.is_none() {
            match Compiler::first_installed() {
                Ok(version) => hardware.nvrtc = Some(version.to_string()),
                Err(error) if hardware.gpus.is_empty() => hardware.missing.push(error.into()),
                // Each GPU has said which compiler it needs.
                Err(_) => {}
            }
        }
        hardware
    }

    fn test_gpu(&mut self, info: GpuInfo) {
        let gpu = Gpu::open(&info);
        let compiler = gpu.as_ref().ok().map(Gpu::compiler);
        let failure = gpu.and_then(|gpu| gpu.test()).err();
        let device = Device::Gpu(info.number);
        self.gpus.push(GpuStatus {
            info,
            works: failure.is_none(),
            nvrtc: compiler.map(|compiler| compiler.version().to_string()),
            ptx: compiler.is_some_and(Compiler::makes_ptx),
        });
        self.missing.extend(failure.map(|error| error.at(device).into()));
    }
}
