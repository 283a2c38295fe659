//! Launching `compare.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Pointer, Source, from_cuda};

use super::{Functions, Launch, Launcher, Probe, Values};
use crate::tally::compare::{Differences, Equality, Example};
use crate::tally::witness::Marked;

pub(super) fn source(functions: &Functions, equality: Equality) -> Source {
    functions
        .source("compare.cu", include_str!("compare.cu"))
        .constant("u32 EQUALITY", equality as u32)
}

#[from_cuda("compare.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    functions: Values<'a>,
    total: Pointer<'a, [u64; 2]>,
}

pub struct Comparer {
    kernel: Kernel,
    probe: Probe,
    total: Buffer<[u64; 2]>,
    room: usize,
    /// The examples that earlier launches found. They had the lower inputs.
    found: usize,
}

impl Comparer {
    pub fn new(
        Launcher { gpu, functions, .. }: &Launcher,
        equality: Equality,
        room: usize,
    ) -> Result<Self> {
        let module = gpu.load(&source(functions, equality))?;
        Ok(Self {
            kernel: module.kernel("compare")?,
            probe: Probe::new(gpu, &module)?,
            total: Buffer::zeroed(gpu, 1)?,
            room,
            found: 0,
        })
    }

    pub fn compare(&mut self, launch: &Launch) -> Result<Differences> {
        let Marked { count, mut first } = self.search(launch, false)?;
        let wanted = count.min((self.room - self.found) as u64) as usize;
        let mut examples = Vec::new();
        while let Some(input) = first.filter(|_| examples.len() < wanted) {
            examples.push(Example::new(input as u32, self.probe.values(launch, input)?));
            if examples.len() < wanted {
                first = self.search(&launch.after(input), true)?.first;
            }
        }
        self.found += examples.len();
        Ok(Differences { count, examples, room: self.room })
    }

    fn search(&mut self, launch: &Launch, only_first: bool) -> Result<Marked> {
        self.total.clear()?;
        let arguments = Arguments {
            functions: launch.values(),
            total: self.total.pointer(),
            only_first: only_first.into(),
        };
        // SAFETY: the buffers are as long as the kernel takes them to be.
        unsafe { super::run(&self.kernel, arguments) }?;
        Ok(Marked::from_kernel(self.total.read(1)?[0]))
    }
}
