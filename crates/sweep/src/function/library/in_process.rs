//! What stands for a helper on Windows, which cannot fork. It also cannot replace a library that is
//! loaded, so only a crash goes unexplained.

use std::sync::atomic::AtomicU64;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use super::loaded::{Code, Crash, Description, Loaded, Request};
use crate::tuning::HELPER_BATCH;

pub struct Helper {
    loaded: Loaded,
    values: Vec<u64>,
}

impl Helper {
    /// # Safety
    ///
    /// The function must have its signature, and be safe to call with any numbers from many threads.
    pub unsafe fn start(code: &Code, _: Monitor) -> Result<(Self, Description)> {
        // SAFETY: the caller vouches for the code.
        let (loaded, description) = unsafe { Loaded::new(code) }?;
        Ok((Self { loaded, values: vec![0; HELPER_BATCH as usize] }, description))
    }

    pub fn call(
        &mut self,
        request: Request,
        columns: &[&[u64]],
        _: Monitor,
    ) -> Result<Result<(), Crash>> {
        self.loaded.serve(
            &request,
            columns,
            bytemuck::cast_slice_mut(&mut self.values),
            &AtomicU64::new(0),
        );
        Ok(Ok(()))
    }

    pub fn values(&self) -> &[u8] {
        bytemuck::cast_slice(&self.values)
    }
}
