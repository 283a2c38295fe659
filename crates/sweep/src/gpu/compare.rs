//! Launching `compare.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Source};

use super::{Functions, Launch, Launcher, Probe};
use crate::compare::{Differences, Equality, Example};
use crate::witness::Marked;

pub(super) fn source(functions: &Functions, equality: Equality) -> Source {
    functions
        .source("compare.cu", include_str!("compare.cu"))
        .constant("u32 EQUALITY", equality as u32)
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
        let Marked { count, mut first } = self.search(launch, launch.inputs.start, false)?;
        let (wanted, mut examples) =
            (count.min((self.room - self.found) as u64) as usize, Vec::new());
        while let Some(input) = first.filter(|_| examples.len() < wanted) {
            examples.push(Example::new(input, self.probe.values(launch, input)?));
            if examples.len() < wanted {
                first = self.search(launch, u64::from(input) + 1, true)?.first;
            }
        }
        self.found += examples.len();
        Ok(Differences { count, examples, room: self.room })
    }

    fn search(&mut self, launch: &Launch, start: u64, only_first: bool) -> Result<Marked> {
        self.total.clear()?;
        // SAFETY: the arguments follow `compare.cu`, and `start` is not before the launch's inputs.
        unsafe { launch.run(&self.kernel, &[&start, &u32::from(only_first), &self.total]) }?;
        Ok(Marked::from_kernel(self.total.read(1)?[0]))
    }
}
