//! Launching compiled kernels.

use std::sync::Arc;

use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
use cudarc::driver::sys::cuFuncGetParamInfo;
use cudarc::driver::{
    CudaFunction, CudaModule, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg,
};

use super::{CudaVersion, driver_error, driver_version};
use crate::{Error, Result};

/// Older drivers do not tell the size of a kernel's parameter.
const TELLS_SIZES: i32 = 12_040;

/// The kernels of one [`super::Source`], loaded on a GPU.
#[derive(Clone)]
pub struct Module {
    pub(super) module: Arc<CudaModule>,
    pub(super) stream: Arc<CudaStream>,
    pub(super) multiprocessors: u32,
}

impl Module {
    /// The `extern "C"` kernel `name`. Its `__launch_bounds__` give the size of its blocks.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.stream.context().bind_to_thread().map_err(driver_error)?;
        let function = self.module.load_function(name).map_err(driver_error)?;
        let block_size = function
            .get_attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
            .map_err(driver_error)?;
        let per_multiprocessor = function
            .occupancy_max_active_blocks_per_multiprocessor(block_size as u32, 0, None)
            .map_err(driver_error)?;
        let parameter_bytes =
            (driver_version()? >= CudaVersion::from_number(TELLS_SIZES)).then(|| {
                let (mut offset, mut bytes) = (0, 0);
                // SAFETY: the driver has this function, which writes the two numbers.
                let status = unsafe {
                    cuFuncGetParamInfo(function.cu_function(), 0, &mut offset, &mut bytes)
                };
                status.result().map(|()| bytes).map_err(driver_error)
            });
        Ok(Kernel {
            name: name.into(),
            parameter_bytes: parameter_bytes.transpose()?,
            function,
            stream: self.stream.clone(),
            block_size: block_size as u32,
            resident_blocks: per_multiprocessor * self.multiprocessors,
        })
    }
}

/// One kernel, ready to launch.
pub struct Kernel {
    name: String,
    parameter_bytes: Option<usize>,
    function: CudaFunction,
    stream: Arc<CudaStream>,
    block_size: u32,
    resident_blocks: u32,
}

impl Kernel {
    /// The number of threads that the GPU runs at once.
    pub fn resident_threads(&self) -> u64 {
        u64::from(self.resident_blocks) * u64::from(self.block_size)
    }

    /// The number of blocks that hold `threads` threads.
    pub fn blocks_for(&self, threads: u64) -> u32 {
        threads.div_ceil(self.block_size.into()).clamp(1, i32::MAX as u64) as u32
    }

    /// As [`Self::blocks_for`], but no more than run at once, for a kernel that loops over its work.
    pub fn resident_blocks_for(&self, threads: u64) -> u32 {
        self.blocks_for(threads).min(self.resident_blocks)
    }

    /// Queues a kernel whose one parameter is a struct, without waiting for it.
    ///
    /// # Safety
    ///
    /// `A` must be that struct, as [`super::from_cuda`] derives it, and each buffer that it points to
    /// must be as long as the kernel takes it to be.
    pub unsafe fn enqueue<A: Copy>(&self, blocks: u32, arguments: A) -> Result<()> {
        if let Some(bytes) = self.parameter_bytes.filter(|&bytes| bytes != size_of::<A>()) {
            let (name, given) = (&self.name, size_of::<A>());
            return Err(Error::system(format!(
                "the kernel {name} takes {bytes} bytes, not {given}"
            )));
        }
        let arguments = ByValue(arguments);
        let mut launch = self.stream.launch_builder(&self.function);
        launch.arg(&arguments);
        let config = LaunchConfig {
            grid_dim: (blocks, 1, 1),
            block_dim: (self.block_size, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the caller vouches for the arguments.
        unsafe { launch.launch(config) }.map(drop).map_err(driver_error)
    }
}

/// A struct that the driver copies byte for byte.
#[repr(transparent)]
struct ByValue<A>(A);

// SAFETY: only `Kernel::enqueue` makes one, and its caller vouches for the layout.
unsafe impl<A: Copy> DeviceRepr for ByValue<A> {}
