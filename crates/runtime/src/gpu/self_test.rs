//! Whether a GPU works.

use super::{Buffer, Gpu, Source};
use crate::{Error, Result};

impl Gpu {
    /// Compiles and runs a tiny kernel, and checks what it computed.
    pub(crate) fn test(&self) -> Result<()> {
        let source = Source::new("self_test.cu", include_str!("self_test.cu"));
        let kernel = self.load(&source)?.kernel("add_lanes")?;
        let sum = Buffer::<u32>::zeroed(self, 1)?;
        // SAFETY: the kernel takes a pointer to one word.
        unsafe { kernel.enqueue(1, sum.pointer()) }?;
        if sum.read(1)? != [(0..super::WARP_SIZE).sum::<u32>()] {
            return Err(Error::gpu("a test kernel gave a wrong result"));
        }
        Ok(())
    }
}
