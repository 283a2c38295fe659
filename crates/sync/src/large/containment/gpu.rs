//! Launching `walk.cu`.

use std::sync::Arc;
use std::time::Instant;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Pace;

use super::Outdone;
use super::trie::{Node, Tail, Trie};
use crate::budget::{Budget, Halt};
use crate::slices::Sliced;

/// A warp keeps its place at each depth in one lane.
pub const MOST_DEPTH: usize = 32;
const NO_HIT: u32 = u32::MAX;

fn source() -> Source {
    Source::new("walk.cu", include_str!("walk.cu"))
}

#[from_cuda("walk.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    tails: Pointer<'a, Tail>,
}

#[derive(Clone)]
pub struct Walker {
    gpu: Gpu,
    find_hit: Arc<Kernel>,
    mark_outdone: Arc<Kernel>,
}

/// A trie and some outer sets on the GPU.
pub struct Loaded {
    walker: Walker,
    roots: Buffer<u32>,
    root_count: u32,
    nodes: Buffer<Node>,
    tails: Buffer<Tail>,
    sets: Buffer<u64>,
    words: u32,
    slices: Buffer<u32>,
    blocks: u32,
}

impl Walker {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let module = gpu.load(&source())?;
        let kernel = |name| module.kernel(name).map(Arc::new);
        Ok(Self { find_hit: kernel("find_hit")?, mark_outdone: kernel("mark_outdone")?, gpu })
    }

    pub fn load(&self, trie: &Trie, outer: &Sliced) -> Result<Loaded, Halt> {
        let (gpu, slices) = (&self.gpu, bytemuck::cast_slice(&outer.slices));
        let bytes = size_of_val(slices) + size_of_val(&*trie.nodes) + trie.sets.bytes();
        gpu.require_memory("a test of sets", (bytes + 2 * size_of_val(&*trie.tails)) as u128)?;
        Ok(Loaded {
            walker: self.clone(),
            roots: Buffer::from_slice(gpu, &trie.roots)?,
            root_count: trie.roots.len() as u32,
            nodes: Buffer::from_slice(gpu, &trie.nodes)?,
            tails: Buffer::from_slice(gpu, &trie.tails)?,
            sets: Buffer::from_slice(gpu, &trie.sets.bits)?,
            words: trie.sets.words as u32,
            slices: Buffer::from_slice(gpu, slices)?,
            blocks: outer.blocks() as u32,
        })
    }
}

impl Loaded {
    /// See [`super::Tests::outdone`].
    pub fn outdone(
        &self,
        views: &[Vec<u32>],
        own: &[u32],
        outdone: Outdone,
        budget: &Budget,
    ) -> Result<Vec<bool>, Halt> {
        let gpu = &self.walker.gpu;
        let (places, marks) = (Buffer::from_slice(gpu, own)?, Buffer::zeroed(gpu, own.len())?);
        self.walk(
            &self.walker.mark_outdone,
            views,
            (places.pointer(), marks.pointer(), outdone),
            budget,
        )?;
        Ok(marks.read(own.len())?.into_iter().map(|mark: u8| mark != 0).collect())
    }

    /// The least block of outer sets that holds an inner set, and the least view in which it does.
    pub fn first_hit(
        &self,
        views: &[Vec<u32>],
        budget: &Budget,
    ) -> Result<Option<[usize; 2]>, Halt> {
        let no_marks = (Pointer::NULL, Pointer::NULL, Outdone::Inner);
        let hit = self.walk(&self.walker.find_hit, views, no_marks, budget)?;
        Ok((hit != NO_HIT).then_some([hit as usize / views.len(), hit as usize % views.len()]))
    }

    /// Runs `kernel` on each two blocks in each view, until there is a hit.
    fn walk(
        &self,
        kernel: &Kernel,
        views: &[Vec<u32>],
        (own, marks, outdone): (Pointer<u32>, Pointer<u8>, Outdone),
        budget: &Budget,
    ) -> Result<u32, Halt> {
        let table = Buffer::from_slice(&self.walker.gpu, &views.concat())?;
        let hit = Buffer::from_slice(&self.walker.gpu, &[NO_HIT])?;
        let tasks = self.blocks.div_ceil(2) * views.len() as u32;
        let resident = kernel.resident_blocks_for(u64::MAX);
        // Few tasks would leave most of the GPU idle, so then several blocks share the roots of each.
        let shares = (4 * resident / tasks.max(1)).clamp(1, self.root_count.div_ceil(16).max(1));
        let mut arguments = Arguments {
            roots: self.roots.pointer(),
            nodes: self.nodes.pointer(),
            tails: self.tails.pointer(),
            sets: self.sets.pointer(),
            slices: self.slices.pointer(),
            views: table.pointer(),
            own,
            marks,
            hit: hit.pointer(),
            root_count: self.root_count,
            words: self.words,
            states: views[0].len() as u32,
            view_count: views.len() as u32,
            blocks: self.blocks,
            shares,
            first_task: 0,
            marks_inner: (outdone == Outdone::Inner).into(),
        };
        let mut pace = Pace::new(4 * u64::from(resident));
        let mut least = NO_HIT;
        while arguments.first_task < tasks && least == NO_HIT {
            budget.check()?;
            // A launch ends with the last view of its blocks, so no later one has a lesser hit.
            let wanted = pace.batch().min(tasks.into()) as u32;
            let count =
                wanted.next_multiple_of(arguments.view_count).min(tasks - arguments.first_task);
            let start = Instant::now();
            // SAFETY: the buffers are those of one trie and its outer sets, and `marks` has room for all.
            unsafe { kernel.enqueue(count * shares, arguments) }?;
            least = hit.read(1)?[0];
            pace.record(count.into(), start.elapsed());
            arguments.first_task += count;
        }
        budget.note_gpu(&self.walker.gpu);
        Ok(least)
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_walk_of_a_trie() {
    statemill_runtime::testing::assert_compiles(&source());
}
