//! Launching `distinct.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Pointer, Source, from_cuda};

use super::{Functions, Launch, Launcher, Values};
use crate::tally::distinct::{FirstTwo, MIXER, NewValues, Slice};
use crate::tally::witness::Marked;
use crate::tuning::MAX_PROBES;

pub(super) fn source(functions: &Functions, mask: u64) -> Source {
    functions
        .source("distinct.cu", include_str!("distinct.cu"))
        .constant("u32 MAX_PROBES", MAX_PROBES)
        .constant("u64 MIXER", format_args!("{MIXER:#x}"))
        .constant("u64 MASK", format_args!("{mask:#x}"))
}

#[from_cuda("distinct.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    functions: Values<'a>,
    totals: Pointer<'a, [u64; 3]>,
}

pub struct SeenOnGpu {
    kernel: Kernel,
    words: Buffer<u64>,
    slots: u64,
    slice: Slice,
    totals: Buffer<[u64; 3]>,
}

impl SeenOnGpu {
    pub fn new(
        Launcher { gpu, functions, .. }: &Launcher,
        words: usize,
        slice: Slice,
        mask: u64,
    ) -> Result<Self> {
        Ok(Self {
            kernel: gpu.load(&source(functions, mask))?.kernel("distinct")?,
            words: Buffer::zeroed(gpu, words)?,
            slots: words as u64 - 1,
            slice,
            totals: Buffer::zeroed(gpu, 1)?,
        })
    }

    pub fn note(&mut self, launch: &Launch) -> Result<NewValues> {
        self.totals.clear()?;
        let arguments = Arguments {
            functions: launch.values(),
            words: self.words.pointer(),
            slots: self.slots,
            slice_bits: self.slice.bits,
            slice_prefix: self.slice.prefix,
            totals: self.totals.pointer(),
        };
        // SAFETY: the table has the size for this type of value.
        unsafe { super::run(&self.kernel, arguments) }?;
        let [count, inverted_repeat, overflowed] = self.totals.read(1)?[0];
        Ok(NewValues { count, least_repeated: !inverted_repeat, overflowed: overflowed != 0 })
    }
}

#[from_cuda("distinct.cu")]
#[derive(Clone, Copy)]
struct Search<'a> {
    functions: Values<'a>,
    total: Pointer<'a, [u64; 2]>,
}

pub struct Finder {
    kernel: Kernel,
    total: Buffer<[u64; 2]>,
}

impl Finder {
    pub fn new(Launcher { gpu, functions, .. }: &Launcher, mask: u64) -> Result<Self> {
        Ok(Self {
            kernel: gpu.load(&source(functions, mask))?.kernel("find")?,
            total: Buffer::zeroed(gpu, 1)?,
        })
    }

    pub fn find(&mut self, launch: &Launch, bits: u64) -> Result<FirstTwo> {
        let mut found = Vec::new();
        let mut rest = launch.clone();
        while found.len() < 2 {
            self.total.clear()?;
            // SAFETY: the buffers are as long as the kernel takes them to be.
            unsafe {
                super::run(
                    &self.kernel,
                    Search { functions: rest.values(), bits, total: self.total.pointer() },
                )
            }?;
            let Some(input) = Marked::from_kernel(self.total.read(1)?[0]).first else { break };
            found.push(input);
            rest = rest.after(input);
        }
        Ok(FirstTwo(found))
    }
}
