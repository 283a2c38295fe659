//! Launching `distinct.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Source};

use super::{Functions, Launch, Launcher};
use crate::histogram::distinct::{MAX_PROBES, MIXER, NewValues, Slice};

pub(super) fn source(functions: &Functions) -> Source {
    functions
        .source("distinct.cu", include_str!("distinct.cu"))
        .constant("u32 MAX_PROBES", MAX_PROBES)
        .constant("u64 MIXER", format_args!("{MIXER:#x}"))
}

pub struct SeenOnGpu {
    kernel: Kernel,
    words: Buffer<u64>,
    slots: u64,
    slice: Slice,
    totals: Buffer<[u64; 2]>,
}

impl SeenOnGpu {
    pub fn new(
        Launcher { gpu, functions, .. }: &Launcher,
        words: usize,
        slice: Slice,
    ) -> Result<Self> {
        let kernel = gpu.load(&source(functions))?.kernel("distinct")?;
        Ok(Self {
            kernel,
            words: Buffer::zeroed(gpu, words)?,
            slots: words as u64 - 1,
            slice,
            totals: Buffer::zeroed(gpu, 1)?,
        })
    }

    pub fn note(&mut self, launch: &Launch) -> Result<NewValues> {
        self.totals.clear()?;
        // SAFETY: the arguments follow `distinct.cu`, and the table has the size for this type of value.
        unsafe {
            launch.run(
                &self.kernel,
                &[&self.words, &self.slots, &self.slice.bits, &self.slice.prefix, &self.totals],
            )
        }?;
        let [count, overflowed] = self.totals.read(1)?[0];
        Ok(NewValues { count, overflowed: overflowed != 0 })
    }
}
