//! Launching `solve.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;

use crate::automaton::Automaton;
use crate::lengths::MAX_LENGTH;
use crate::small::packed::MAX_STATES;
use crate::small::packed::map_of;

/// A warp's queue and origins take 384 KiB, and reading the file is the limit long before this is.
const MAX_WARPS: usize = 1024;
/// Few enough that even a launch full of the slowest automata ends in time for Ctrl-C.
const MAPS_PER_LAUNCH: usize = 1 << 16;

pub fn source() -> Source {
    super::source("solve.cu", include_str!("solve.cu"), MAX_STATES)
}

#[from_cuda("solve.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    entries: Pointer<'a, [u32; 3]>,
    answers: Pointer<'a, [u32; 2]>,
}

pub struct Solver {
    kernel: Kernel,
    warps: usize,
    pub per_launch: usize,
    /// `Entry` and `Answer` in `solve.cu`.
    entries: Buffer<[u32; 3]>,
    answers: Buffer<[u32; 2]>,
    maps: Buffer<u64>,
    far_queues: Buffer<u16>,
    origins: Buffer<u32>,
    words: Buffer<u16>,
    letters_used: Buffer<u32>,
}

impl Solver {
    /// Makes room for `automata`.
    pub fn new(gpu: &Gpu, automata: &[&Automaton]) -> Result<Self> {
        let letters = automata.iter().map(|automaton| automaton.letters()).max().unwrap_or(1);
        let per_launch = automata.len().clamp(1, MAPS_PER_LAUNCH / letters);
        let warps = per_launch.min(MAX_WARPS);
        Ok(Self {
            kernel: gpu.load(&source())?.kernel("solve")?,
            warps,
            per_launch,
            entries: Buffer::zeroed(gpu, per_launch)?,
            answers: Buffer::zeroed(gpu, per_launch)?,
            maps: Buffer::zeroed(gpu, per_launch * letters)?,
            far_queues: Buffer::zeroed(gpu, warps << MAX_STATES)?,
            origins: Buffer::zeroed(gpu, warps << MAX_STATES)?,
            words: Buffer::zeroed(gpu, per_launch * MAX_LENGTH)?,
            letters_used: Buffer::zeroed(gpu, 1)?,
        })
    }

    pub fn solve(
        &mut self,
        automata: &[&Automaton],
        monitor: Monitor,
    ) -> Result<Vec<Option<Vec<u32>>>> {
        let mut found = Vec::with_capacity(automata.len());
        for part in automata.chunks(self.per_launch) {
            monitor.check()?;
            let (mut entries, mut maps) = (Vec::new(), Vec::new());
            for automaton in part {
                entries.push(
                    [maps.len(), automaton.letters(), automaton.states()]
                        .map(|number| number as u32),
                );
                maps.extend(automaton.alphabet().map(|letter| map_of(automaton, letter)));
            }
            self.entries.write_at(0, &entries)?;
            self.maps.write_at(0, &maps)?;
            self.letters_used.clear()?;
            let arguments = Arguments {
                entries: self.entries.pointer(),
                maps: self.maps.pointer(),
                far_queues: self.far_queues.pointer(),
                origins: self.origins.pointer(),
                answers: self.answers.pointer(),
                words: self.words.pointer(),
                letters_used: self.letters_used.pointer(),
                count: part.len() as u32,
            };
            // SAFETY: each warp has its scratch, and each automaton has room for any word.
            unsafe { self.kernel.enqueue(self.warps as u32, arguments) }?;
            let letters = self.words.read(self.letters_used.read(1)?[0] as usize)?;
            let word = |[length, first]: [u32; 2]| {
                (length as usize <= MAX_LENGTH).then(|| {
                    letters[first as usize..][..length as usize]
                        .iter()
                        .map(|&letter| letter.into())
                        .collect()
                })
            };
            found.extend(self.answers.read(part.len())?.into_iter().map(word));
        }
        Ok(found)
    }
}
