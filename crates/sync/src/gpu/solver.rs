//! Launching `solve.cu`.

use bytemuck::{Pod, Zeroable};
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Source};
use statemill_runtime::monitor::Monitor;

use crate::automaton::{MAX_LENGTH, MAX_STATES, Word};
use crate::packed::Packed;

/// A warp's queue and origins take 384 KiB, and reading the file is the limit long before this is.
const MAX_WARPS: usize = 1024;

/// `Answer` in `solve.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Answer {
    length: u32,
    letters: [u32; MAX_LENGTH.div_ceil(32)],
}

impl Answer {
    fn word(self) -> Option<Word> {
        let length = self.length as usize;
        let letter = |place: usize| self.letters[place / 32] >> (place % 32) & 1;
        (length <= MAX_LENGTH).then(|| (0..length).map(letter).collect())
    }
}

fn source() -> Source {
    super::source("solve.cu", include_str!("solve.cu"), MAX_STATES)
}

pub struct Solver {
    kernel: Kernel,
    warps: usize,
    automata: Buffer<Packed>,
    far_queues: Buffer<u16>,
    origins: Buffer<u32>,
    answers: Buffer<Answer>,
}

impl Solver {
    /// Few enough that even a launch full of the slowest automata ends in time for Ctrl-C.
    pub const AUTOMATA_PER_LAUNCH: usize = 1 << 15;

    /// Makes room for a list of `count` automata.
    pub fn new(gpu: &Gpu, count: usize) -> Result<Self> {
        let (warps, per_launch) = (count.min(MAX_WARPS), count.min(Self::AUTOMATA_PER_LAUNCH));
        Ok(Self {
            kernel: gpu.load(&source())?.kernel("solve")?,
            warps,
            automata: Buffer::zeroed(gpu, per_launch)?,
            far_queues: Buffer::zeroed(gpu, warps << MAX_STATES)?,
            origins: Buffer::zeroed(gpu, warps << MAX_STATES)?,
            answers: Buffer::zeroed(gpu, per_launch)?,
        })
    }

    pub fn solve(&mut self, automata: &[Packed], monitor: Monitor) -> Result<Vec<Option<Word>>> {
        let mut words = Vec::with_capacity(automata.len());
        for part in automata.chunks(Self::AUTOMATA_PER_LAUNCH) {
            monitor.check()?;
            self.automata.write_at(0, part)?;
            let Self { kernel, automata, far_queues, origins, answers, .. } = &*self;
            let count = part.len() as u32;
            // SAFETY: the arguments follow `solve`, each warp has its scratch, and there are as
            // many answers as the automata that have just fitted.
            unsafe {
                kernel.launch(self.warps as u32, &[automata, &count, far_queues, origins, answers])
            }?;
            words.extend(answers.read(part.len())?.into_iter().map(Answer::word));
        }
        Ok(words)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_solve() {
        statemill_runtime::testing::assert_compiles(&super::source());
    }
}
