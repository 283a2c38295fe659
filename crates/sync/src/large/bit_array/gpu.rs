//! Launching `expand.cu`.

use std::sync::atomic::{AtomicU32, Ordering};

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};

use super::{GROUP, Letters};
use crate::budget::{Budget, Halt};
use crate::tuning::large::IMAGES_PER_LAUNCH;

fn source() -> Source {
    Source::new("expand.cu", include_str!("expand.cu")).constant("u32 GROUP", GROUP)
}

#[from_cuda("expand.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a>;

pub struct Expander {
    gpu: Gpu,
    kernel: Kernel,
    letters: usize,
    images: Buffer<u32>,
    gaps: Buffer<u32>,
    seen: Buffer<u32>,
    sets: Buffer<u32>,
    sets_per_launch: usize,
    new_sets: Buffer<u32>,
    new_count: Buffer<u32>,
}

impl Expander {
    pub(super) fn new(gpu: Gpu, letters: &Letters, seen: &[AtomicU32]) -> Result<Self> {
        const WORDS_PER_COPY: usize = 1 << 16;
        let room = IMAGES_PER_LAUNCH.min(32 * seen.len() * letters.count);
        let mut copy = Buffer::zeroed(&gpu, seen.len())?;
        for (place, words) in seen.chunks(WORDS_PER_COPY).enumerate() {
            let words = Vec::from_iter(words.iter().map(|word| word.load(Ordering::Relaxed)));
            if words.iter().any(|&word| word != 0) {
                copy.write_at(place * WORDS_PER_COPY, &words)?;
            }
        }
        Ok(Self {
            kernel: gpu.load(&source())?.kernel("expand")?,
            letters: letters.count,
            images: Buffer::from_slice(&gpu, bytemuck::cast_slice(&letters.images))?,
            gaps: Buffer::from_slice(&gpu, &letters.gaps)?,
            seen: copy,
            sets: Buffer::zeroed(&gpu, room / letters.count)?,
            sets_per_launch: room / letters.count,
            new_sets: Buffer::zeroed(&gpu, room)?,
            new_count: Buffer::zeroed(&gpu, 1)?,
            gpu,
        })
    }

    /// The images of `level` that have not been seen.
    pub fn expand(&mut self, level: &[u32], budget: &Budget) -> Result<Vec<u32>, Halt> {
        let mut pieces = Vec::new();
        for sets in level.chunks(self.sets_per_launch) {
            budget.check()?;
            self.sets.write_at(0, sets)?;
            self.new_count.clear()?;
            let arguments = Arguments {
                images: self.images.pointer(),
                gaps: self.gaps.pointer(),
                sets: self.sets.pointer(),
                seen: self.seen.pointer(),
                new_sets: self.new_sets.pointer(),
                new_count: self.new_count.pointer(),
                letters: self.letters as u32,
                tasks: (sets.len() * self.letters) as u32,
            };
            // SAFETY: `seen` has a bit for every set, and `new_sets` has room for every image.
            unsafe {
                self.kernel.enqueue(self.kernel.blocks_for(arguments.tasks.into()), arguments)
            }?;
            pieces.push(self.new_sets.read(self.new_count.read(1)?[0] as usize)?);
        }
        budget.note_gpu(&self.gpu);
        Ok(if pieces.len() == 1 { pieces.remove(0) } else { pieces.concat() })
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_search_of_a_bit_array() {
    statemill_runtime::testing::assert_compiles(&source());
}
