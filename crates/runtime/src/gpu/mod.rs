//! The GPU as a device: CUDA's driver and compiler, loaded when first needed.

mod buffer;
mod cache;
mod compiler;
mod device;
mod kernel;
mod source;

pub use buffer::{Buffer, Pointer};
pub use cache::cache_directory;
pub use compiler::{Compiler, bundle_toolkit, toolkits};
pub use device::{Gpu, GpuInfo, list};
pub use kernel::{Argument, Kernel, Module};
pub use source::Source;

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

use crate::Error;

/// The number of lanes that execute together.
pub const WARP_SIZE: u32 = 32;

fn driver_error(error: DriverError) -> Error {
    let description = error.error_string().map(|text| text.to_string_lossy()).unwrap_or_default();
    let failure = Error::system(format!("CUDA failed: {description} ({:?})", error.0));
    match error.0 {
        CUresult::CUDA_ERROR_NO_DEVICE => {
            failure.with_help("check that nvidia-smi lists a GPU, and CUDA_VISIBLE_DEVICES")
        }
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
            failure.with_help("free some of the GPU's memory, or use --device cpu")
        }
        CUresult::CUDA_ERROR_INVALID_IMAGE | CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU => {
            failure.with_help("update the NVIDIA driver, or install the NVRTC of its CUDA version")
        }
        _ => failure,
    }
}
