//! What the solver may use.

use std::sync::OnceLock;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::{Context, lenient};

/// Where the solver gives up.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes that elimination may fill. By default, half of what is free.
    #[serde(deserialize_with = "lenient::optional_bytes")]
    pub max_memory: Option<u64>,
    /// The multiplications to spend on one value, roughly.
    #[serde(deserialize_with = "lenient::count")]
    pub max_operations: u64,
}

impl Limits {
    /// The default of [`Self::max_operations`]: some minutes' worth.
    pub const DEFAULT_MAX_OPERATIONS: u64 = 100_000_000_000;
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_memory: None, max_operations: Self::DEFAULT_MAX_OPERATIONS }
    }
}

pub struct Resources<'a> {
    pub context: &'a Context,
    pub limits: Limits,
    pub backend: Backend,
    /// The GPU, once it has multiplied.
    pub used_gpu: OnceLock<Gpu>,
}
