//! The GPU as a device: CUDA's driver and compiler, loaded when first needed.

mod buffer;
mod cache;
mod compiler;
mod device;
mod driver;
mod kernel;
mod named;
mod nvrtc;
mod self_test;
mod source;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod stub;
mod toolkits;

pub use buffer::{Buffer, Pointer};
pub use cache::cache_directory;
pub use compiler::Compiler;
pub use device::Gpu;
pub use driver::{CudaVersion, GpuInfo, driver_version, list};
pub use kernel::{Kernel, Module};
pub use source::Source;
pub use statemill_macros::from_cuda;
pub use toolkits::{bundle_toolkit, toolkits};

use driver::driver_error;
pub(crate) use named::Cards;
#[cfg(feature = "testing")]
pub(crate) use {
    device::OLDEST_ARCHITECTURE,
    nvrtc::{Nvrtc, Target},
};

/// The number of lanes that execute together.
pub const WARP_SIZE: u32 = 32;
