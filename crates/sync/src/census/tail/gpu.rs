//! Launching `tail.cu`, depth first through lists of partial letters.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;

use super::Tail;
use crate::census::maps::{Map, Renaming};
use crate::small;
use crate::tuning::census::{NODE_QUEUE, NODES_PER_LAUNCH};

/// A node's first letter stands above its second.
const FIRST_SHIFT: u32 = 48;

fn source(tail: &Tail) -> Source {
    let source = small::gpu::source("tail.cu", include_str!("tail.cu"), tail.population.states);
    source
        .header("maps.cuh", include_str!("../maps.cuh"))
        .constant("u32 FIRST_LETTERS", tail.firsts.len())
        .constant("u32 GIVEN_TARGETS", tail.given())
        .constant("u64 DEADLINES", format_args!("{:#x}ull", tail.deadlines.packed()))
        .constant("bool RULES_OUT_SINKS", tail.rules_out_sinks())
        .constant("u32 NODE_QUEUE", NODE_QUEUE)
}

#[from_cuda("tail.cu")]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FirstLetter {
    map: Map,
}

#[from_cuda("tail.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a>;

pub struct Pruner {
    kernel: Kernel,
    states: usize,
    given: usize,
    firsts: Buffer<FirstLetter>,
    renamings: Buffer<Renaming>,
    /// The nodes that are left at each depth, from that of an index on.
    levels: Vec<Buffer<u64>>,
    room: usize,
    survivor_count: Buffer<u32>,
}

impl Pruner {
    pub fn new(gpu: &Gpu, tail: &Tail) -> Result<Self> {
        let states = tail.population.states;
        let mut firsts = Vec::new();
        let mut renamings = Vec::new();
        for first in &tail.firsts {
            let first_renaming = renamings.len() as u32;
            renamings.extend_from_slice(&first.pruning);
            firsts.push(FirstLetter {
                map: first.map,
                cyclic: if first.is_promising { first.cyclic } else { u32::MAX },
                first_renaming,
                end_renaming: renamings.len() as u32,
                padding: 0,
            });
        }
        let room = NODES_PER_LAUNCH.min(states.pow(states as u32));
        Ok(Self {
            kernel: gpu.load(&source(tail))?.kernel("prune")?,
            states,
            given: tail.given(),
            firsts: Buffer::from_slice(gpu, &firsts)?,
            renamings: Buffer::from_slice(gpu, &renamings)?,
            levels: (tail.given()..=states)
                .map(|_| Buffer::zeroed(gpu, room))
                .collect::<Result<_>>()?,
            room,
            survivor_count: Buffer::zeroed(gpu, 1)?,
        })
    }

    /// The automata of `indices` that may be in the tail: the first letter's place, and the second.
    pub fn survivors(
        &mut self,
        indices: Range<u64>,
        monitor: Monitor,
    ) -> Result<Vec<(usize, Map)>> {
        let mut nodes = Vec::new();
        for first in indices.clone().step_by(self.room) {
            let count =
                self.prune(0, first, (indices.end - first).min(self.room as u64) as usize)?;
            self.descend(0, count, monitor, &mut nodes)?;
        }
        let letters = |node: u64| ((node >> FIRST_SHIFT) as usize, Map(node % (1 << FIRST_SHIFT)));
        Ok(nodes.into_iter().map(letters).collect())
    }

    /// Adds to `leaves` what is left of the `count` nodes of `level`.
    fn descend(
        &mut self,
        level: usize,
        count: usize,
        monitor: Monitor,
        leaves: &mut Vec<u64>,
    ) -> Result<()> {
        if level + 1 == self.levels.len() {
            leaves.extend(if count > 0 { self.levels[level].read(count)? } else { Vec::new() });
            return Ok(());
        }
        let at_once = self.room / self.states;
        for first in (0..count).step_by(at_once) {
            monitor.check()?;
            let left =
                self.prune(level + 1, first as u64, at_once.min(count - first) * self.states)?;
            self.descend(level + 1, left, monitor, leaves)?;
        }
        Ok(())
    }

    /// Fills `level` with what is left of `count` nodes, from the index or the parent `first` on.
    fn prune(&mut self, level: usize, first: u64, count: usize) -> Result<usize> {
        self.survivor_count.clear()?;
        let parents =
            level.checked_sub(1).map(|above| self.levels[above].pointer().offset(first as usize));
        let arguments = Arguments {
            firsts: self.firsts.pointer(),
            renamings: self.renamings.pointer(),
            parents: parents.unwrap_or(Pointer::NULL),
            survivors: self.levels[level].pointer(),
            survivor_count: self.survivor_count.pointer(),
            first_index: first,
            count: count as u32,
            defined: (self.given + level) as u32,
        };
        // SAFETY: a level has room for all the nodes of a launch, whose parents are in the one above.
        unsafe { self.kernel.enqueue(self.kernel.blocks_for(count as u64), arguments) }?;
        Ok(self.survivor_count.read(1)?[0] as usize)
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_census_of_a_tail() {
    use statemill_runtime::{Context, cpu::Cpu};

    use crate::census::Population;

    let context = Context::new();
    let population = Population::demanding(2, 2);
    let mut tail =
        Tail::new(population, Cpu::of(&context).unwrap(), Monitor::of(&context)).unwrap();
    for states in [2, super::MAX_STATES] {
        tail.population.states = states;
        statemill_runtime::testing::assert_compiles(&source(&tail));
    }
}
