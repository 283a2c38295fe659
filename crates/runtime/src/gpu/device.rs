//! An open GPU.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cudarc::driver::{CudaContext, CudaStream};
use cudarc::nvrtc::Ptx;

use super::{Compiler, GpuInfo, Module, Source, driver_error, driver_version};
use crate::{Error, Result, memory, stored};

/// The kernels use the warp instructions that came with Volta.
pub(crate) const OLDEST_ARCHITECTURE: i32 = 70;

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
    pub(crate) fn open(info: &GpuInfo) -> Result<Self> {
        let (major, minor) = info.compute_capability;
        let architecture = 10 * major + minor;
        if architecture < OLDEST_ARCHITECTURE {
            return Err(Error::gpu(format!("the {} is too old", info.name))
                .with_help("statemill needs compute capability 7.0 or later"));
        }
        Self::with_compiler(info, Compiler::choose(architecture, driver_version()?)?)
    }

    fn with_compiler(info: &GpuInfo, compiler: Compiler) -> Result<Self> {
        let context = CudaContext::new(info.number).map_err(driver_error)?;
        // SAFETY: tracking orders work between streams, and we use only one.
        unsafe { context.disable_event_tracking() };
        let stream = context.default_stream();
        Ok(Self(Arc::new(Opened {
            info: info.clone(),
            stream,
            compiler,
            modules: Mutex::default(),
        })))
    }

    /// What the driver says about this GPU.
    pub fn info(&self) -> &GpuInfo {
        &self.0.info
    }

    /// The compiler that was chosen for it.
    pub fn compiler(&self) -> Compiler {
        self.0.compiler
    }

    /// The kernels of `source`, compiled unless this process or the cache has them.
    pub fn load(&self, source: &Source) -> Result<Module> {
        let mut modules = self.0.modules.lock().expect("loading does not panic");
        if let Some(module) = modules.get(source) {
            return Ok(module.clone());
        }
        let module = self.load_image(self.compiler().compile(source)?)?;
        modules.insert(source.clone(), module.clone());
        Ok(module)
    }

    /// Compiles a `source` that includes files which may have changed. Returns what stands for just
    /// that code in [`Self::load`], and the code's fingerprint.
    pub fn load_afresh(&self, source: Source) -> Result<(Source, String)> {
        let image = self.compiler().compile(&source)?;
        let fingerprint = stored::fingerprint([&image]);
        let source = source.header("fingerprint", &fingerprint);
        let module = self.load_image(image)?;
        self.0.modules.lock().expect("loading does not panic").insert(source.clone(), module);
        Ok((source, fingerprint))
    }

    fn load_image(&self, image: Vec<u8>) -> Result<Module> {
        let (stream, multiprocessors) = (self.stream().clone(), self.info().multiprocessors);
        let module = stream.context().load_module(Ptx::from_binary(image)).map_err(driver_error)?;
        Ok(Module { module, stream, multiprocessors })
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

#[cfg(test)]
mod tests {
    mod the_driver_compiles_ptx_for_a_newer_card {
        use crate::gpu::nvrtc::Target;
        use crate::gpu::{Compiler, Gpu, list};

        #[test]
        #[ignore = "needs a GPU"]
        fn gpu() {
            let info = &list().unwrap()[0];
            let usual = Gpu::open(info).unwrap().compiler();
            let target = Target::Ptx(usual.nvrtc.architectures[0]);
            Gpu::with_compiler(info, Compiler { target, ..usual }).unwrap().test().unwrap();
        }
    }
}
