//! NVIDIA's driver: its version, its GPUs and its errors.

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult::*};
use cudarc::driver::{CudaContext, DriverError, result};
use serde::Serialize;

use crate::{Error, Result};

/// A release of CUDA, such as 12.6.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CudaVersion {
    pub(super) major: i32,
    pub(super) minor: i32,
}

impl CudaVersion {
    /// The oldest driver and compiler that statemill works with.
    pub(super) const OLDEST: Self = Self { major: 12, minor: 0 };

    /// Reads the driver's notation, in which 12.6 is 12060.
    pub(super) fn from_number(number: i32) -> Self {
        Self { major: number / 1000, minor: number % 1000 / 10 }
    }
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// What the driver says about a GPU.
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

/// Loads the driver's library. Without it, cudarc would panic on any call.
fn has_driver() -> bool {
    static IS_FOUND: LazyLock<bool> = LazyLock::new(|| {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        super::stub::bypass();
        // SAFETY: this only opens the library.
        unsafe { sys::is_culib_present() }
    });
    *IS_FOUND
}

/// Whether the machine simply has no GPU for us, as opposed to a driver that is out of order.
pub(super) fn has_no_gpu() -> bool {
    !has_driver()
        || match CudaContext::device_count().map_err(|error| error.0) {
            Ok(count) => count == 0,
            Err(CUDA_ERROR_NO_DEVICE) => true,
            // Machines that only build have the stub and no driver. This file is the kernel module's.
            Err(CUDA_ERROR_STUB_LIBRARY) => !Path::new("/proc/driver/nvidia").exists(),
            Err(_) => false,
        }
}

/// The latest CUDA that the driver supports. Fails if there is no driver that we can use.
pub fn driver_version() -> Result<CudaVersion> {
    if !has_driver() {
        let error = Error::gpu("no GPU is available: the NVIDIA driver (libcuda) was not found");
        return Err(error.with_help("on a machine with an NVIDIA GPU, install driver 525 or later"));
    }
    let mut number = 0;
    // SAFETY: the pointer is valid for a write, and the call needs no initialization.
    unsafe { sys::cuDriverGetVersion(&mut number) }.result().map_err(driver_error)?;
    let version = CudaVersion::from_number(number);
    if version < CudaVersion::OLDEST {
        return Err(Error::gpu(format!("the NVIDIA driver only supports CUDA {version}"))
            .with_help("install driver 525 or later, which supports CUDA 12"));
    }
    Ok(version)
}

/// The GPUs that the driver sees, of which there is at least one.
pub fn list() -> Result<Vec<GpuInfo>> {
    driver_version()?;
    match CudaContext::device_count().map_err(driver_error)? {
        0 => Err(DriverError(CUDA_ERROR_NO_DEVICE)),
        count => (0..count).map(describe).collect(),
    }
    .map_err(driver_error)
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

pub(super) fn driver_error(error: DriverError) -> Error {
    let failure = Error::gpu(match error.error_string() {
        Ok(description) => {
            format!("CUDA failed: {} ({:?})", description.to_string_lossy(), error.0)
        }
        Err(_) => format!("CUDA failed: {:?}", error.0),
    });
    match error.0 {
        CUDA_ERROR_NO_DEVICE => {
            failure.with_help("check that nvidia-smi lists a GPU, and CUDA_VISIBLE_DEVICES")
        }
        CUDA_ERROR_OUT_OF_MEMORY => {
            failure.with_help("free some of the GPU's memory, or use the CPU")
        }
        CUDA_ERROR_INVALID_IMAGE
        | CUDA_ERROR_NO_BINARY_FOR_GPU
        | CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
            failure.with_help("update the NVIDIA driver, or install the NVRTC of its CUDA version")
        }
        CUDA_ERROR_JIT_COMPILER_NOT_FOUND => {
            failure.with_help("install an NVRTC that knows this GPU, or the driver's PTX compiler")
        }
        CUDA_ERROR_STUB_LIBRARY => failure.with_help(
            "the libcuda that was found is the toolkit's stub: take its `stubs` folder off \
             LD_LIBRARY_PATH, or install the NVIDIA driver",
        ),
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => {
            failure.with_help("the driver's library and kernel module differ; a reboot mends that")
        }
        _ => failure,
    }
}
