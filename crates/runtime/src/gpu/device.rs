//! Finding and opening CUDA devices.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUdevice_attribute::*};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use cudarc::nvrtc::Ptx;
use serde::Serialize;

use super::{Compiler, Module, Source, cache, cache_directory, driver_error};
use crate::{Context, Error, Result, memory};

/// CUDA 12.0, in the driver's notation.
const OLDEST_DRIVER: i32 = 12_000;
/// The kernels use the warp instructions that came with Volta.
const OLDEST_CAPABILITY: (i32, i32) = (7, 0);

/// What the driver says about one GPU.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GpuInfo {
    /// The `N` of `gpu:N`.
    pub number: usize,
    /// The product's name.
    pub name: String,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// The number of streaming multiprocessors.
    pub multiprocessors: u32,
    /// The major and minor compute capability.
    pub compute_capability: (i32, i32),
}

/// The GPUs that the driver sees, of which there is at least one.
pub fn list() -> Result<Vec<GpuInfo>> {
    // SAFETY: this only opens the driver's library. cudarc would panic on any other call without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::system(
            "no GPU is available: the NVIDIA driver (libcuda) was not found",
        )
        .with_help("on a machine with an NVIDIA GPU, install driver 525 or later"));
    }
    let mut version = 0;
    // SAFETY: the pointer is valid for a write, and the call needs no initialization.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(driver_error)?;
    if version < OLDEST_DRIVER {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return Err(Error::system(format!("the NVIDIA driver only supports CUDA {major}.{minor}"))
            .with_help("install driver 525 or later, which supports CUDA 12"));
    }
    let count = CudaContext::device_count().map_err(driver_error)?;
    (0..count).map(describe).collect::<Result<_, _>>().map_err(driver_error)
}

fn describe(number: i32) -> Result<GpuInfo, DriverError> {
    let device = result::device::get(number)?;
    // SAFETY: the driver has just returned the handle.
    let attribute = |which| unsafe { result::device::get_attribute(device, which) };
    Ok(GpuInfo {
        number: number as usize,
        name: result::device::get_name(device)?,
        // SAFETY: as above.
        memory_bytes: unsafe { result::device::total_mem(device) }? as u64,
        multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
        compute_capability: (
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
    })
}

/// An open GPU. All work on it runs in the order in which it was asked for.
#[derive(Clone)]
pub struct Gpu(Arc<Opened>);

struct Opened {
    info: GpuInfo,
    stream: Arc<CudaStream>,
    compiler: Compiler,
    modules: Mutex<HashMap<Source, Module>>,
}

impl Gpu {
    /// The GPU that `context` names, or the first one.
    pub fn of(context: &Context) -> Result<Self> {
        context.gpu.get_or_init(|| Self::open(context.device.gpu_number())).clone()
    }

    fn open(number: usize) -> Result<Self> {
        let info = list()?.into_iter().nth(number).ok_or_else(|| {
            Error::system(format!("there is no gpu:{number}"))
                .with_help("`statemill devices` lists the GPUs")
        })?;
        if info.compute_capability < OLDEST_CAPABILITY {
            return Err(Error::system(format!("the {} is too old", info.name))
                .with_help("statemill needs compute capability 7.0 or later"));
        }
        let compiler = Compiler::find()?;
        let context = CudaContext::new(number).map_err(driver_error)?;
        // SAFETY: tracking orders work between streams, and we use only one.
        unsafe { context.disable_event_tracking() };
        let stream = context.default_stream();
        Ok(Self(Arc::new(Opened { info, stream, compiler, modules: Mutex::default() })))
    }

    /// What the driver says about this GPU.
    pub fn info(&self) -> &GpuInfo {
        &self.0.info
    }

    /// The kernels of `source`, compiled unless this process or the cache has them.
    pub fn load(&self, source: &Source) -> Result<Module> {
        let mut modules = self.0.modules.lock().expect("loading does not panic");
        if let Some(module) = modules.get(source) {
            return Ok(module.clone());
        }
        let image = Ptx::from_binary(self.cubin(source)?);
        let loaded = self.stream().context().load_module(image).map_err(driver_error)?;
        let module = Module::new(loaded, self.stream().clone(), self.info().multiprocessors);
        modules.insert(source.clone(), module.clone());
        Ok(module)
    }

    fn cubin(&self, source: &Source) -> Result<Vec<u8>> {
        let capability = self.info().compute_capability;
        let compile = || self.0.compiler.compile(source, capability);
        let Some(directory) = cache_directory().filter(|_| source.options.is_empty()) else {
            return compile();
        };
        let settings = self.0.compiler.version() + &Compiler::options(capability).concat();
        let files = source.files().flat_map(|(name, text)| [name, text]);
        cache::fetch(&directory, files.chain([settings.as_str()]), compile)
    }

    /// Fails unless the GPU has room for `what`, which takes `bytes`.
    pub fn require_memory(&self, what: &str, bytes: u128) -> Result<()> {
        let (free, _) = self.stream().context().mem_get_info().map_err(driver_error)?;
        memory::require_within(what, bytes, "GPU memory", free as u64)
    }

    /// Waits until everything that was launched has finished.
    pub fn wait(&self) -> Result<()> {
        self.stream().synchronize().map_err(driver_error)
    }

    pub(super) fn stream(&self) -> &Arc<CudaStream> {
        &self.0.stream
    }
}
