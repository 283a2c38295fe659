//! Launching compiled kernels.

use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
use cudarc::driver::sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
use cudarc::driver::sys::{
    CUlaunchAttribute, CUlaunchAttributeValue, CUlaunchConfig, cuFuncGetParamInfo, cuLaunchKernelEx,
};
use cudarc::driver::{CudaFunction, CudaModule, CudaStream};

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
    /// As [`Self::kernel`], for one that first calls `await_earlier_kernels`. From Hopper on, its
    /// launch then overlaps the end of the kernel before it, which saves a microsecond.
    pub fn early_kernel(&self, name: &str) -> Result<Kernel> {
        let (major, _) = self.stream.context().compute_capability().map_err(driver_error)?;
        Ok(Kernel { starts_early: major >= 9, ..self.kernel(name)? })
    }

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
            starts_early: false,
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
    starts_early: bool,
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
        // SAFETY: zeros are a valid value of this union.
        let mut value: CUlaunchAttributeValue = unsafe { std::mem::zeroed() };
        value.programmaticStreamSerializationAllowed = 1;
        let id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        let mut attribute = CUlaunchAttribute { id, pad: [0; _], value };
        let config = CUlaunchConfig {
            gridDimX: blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: self.block_size,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            hStream: self.stream.cu_stream(),
            attrs: &mut attribute,
            numAttrs: self.starts_early.into(),
        };
        let mut parameter = (&raw const arguments).cast_mut().cast();
        self.stream.context().bind_to_thread().map_err(driver_error)?;
        // SAFETY: the driver copies the arguments at once, and the caller vouches for them.
        unsafe {
            cuLaunchKernelEx(&config, self.function.cu_function(), &mut parameter, null_mut())
        }
        .result()
        .map_err(driver_error)
    }
}
