//! The smallest squares, and HashLife's base case: the future of four of them.

use std::ops::Range;
use std::sync::Arc;

use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use crate::cells::quadtree::Level;
use crate::circuit::lookup::Lookup;
use crate::circuit::{Circuit, Gateless};
use crate::kernel::{Kernel, Rows, Workspace};

/// The words of one plane of a leaf, which has a row in each `u16`.
pub const PLANE_WORDS: usize = 4;
/// A state has up to eight bits.
pub const MAX_LEAF_WORDS: usize = 8 * PLANE_WORDS;
/// The words of a leaf of bytes, which has a row in each `u32`.
pub const BYTE_WORDS: usize = 2;

#[derive(Clone, Copy)]
pub enum Leaves {
    /// 16x16 cells in this many planes of bits, so that the smallest step is worth a vector.
    Planes(usize),
    /// 4x4 cells of a byte each. Where every cell is looked up, it pays to remember smaller squares.
    Bytes,
}

impl Leaves {
    pub fn of(circuit: &Circuit) -> Self {
        if circuit.gateless.is_some() { Self::Bytes } else { Self::Planes(circuit.planes()) }
    }

    pub fn level(self) -> Level {
        if let Self::Planes(_) = self { 4 } else { 2 }
    }

    pub fn words(self) -> usize {
        if let Self::Planes(planes) = self { planes * PLANE_WORDS } else { BYTE_WORDS }
    }
}

pub enum LeafStepper {
    Planes(PlaneStepper),
    Bytes(ByteStepper),
}

impl LeafStepper {
    pub fn new(cpu: &Cpu, circuit: &Circuit) -> Result<Self> {
        if let Some(Gateless::Lookup(lookup)) = &circuit.gateless {
            return Ok(Self::Bytes(ByteStepper::new(lookup.clone())));
        }
        let kernel = Kernel::new(cpu, circuit, Rows::Narrow(SIDE), SIDE / ROWS_PER_WORD)?;
        Ok(Self::Planes(PlaneStepper(kernel.workspace()?)))
    }
}

const SIDE: usize = 32;
/// The rows and columns of the centre, which is as large as a leaf.
const CENTRE: Range<usize> = 8..24;
const ROWS_PER_WORD: usize = 2;

pub struct PlaneStepper(Workspace);

impl PlaneStepper {
    /// Fills `centre` with the middle of `leaves`, up to eight `generations` later.
    #[inline(always)]
    pub fn step(
        &mut self,
        leaves: [&[u64]; 4],
        generations: usize,
        is_odd: bool,
        centre: &mut [u64],
        monitor: Monitor,
    ) -> Result<()> {
        let leaves = leaves.map(bytemuck::cast_slice::<_, [u16; 16]>);
        let centre: &mut [[u16; 16]] = bytemuck::cast_slice_mut(centre);
        for plane in 0..centre.len() {
            let rows: &mut [u32] = bytemuck::cast_slice_mut(self.0.plane(0, plane));
            for (rows, pair) in rows.as_chunks_mut::<16>().0.iter_mut().zip(leaves.chunks(2)) {
                let [west, east] = [pair[0][plane], pair[1][plane]];
                *rows =
                    std::array::from_fn(|row| u32::from(west[row]) | u32::from(east[row]) << 16);
            }
        }
        for generation in 0..generations {
            let margin = generations - 1 - generation;
            let rows = CENTRE.start - margin..CENTRE.end + margin;
            let words = rows.start / ROWS_PER_WORD..rows.end.div_ceil(ROWS_PER_WORD);
            self.0.step(generation % 2, words, is_odd != (generation % 2 == 1), monitor)?;
        }
        for (plane, leaf) in centre.iter_mut().enumerate() {
            let rows: &[u32] = bytemuck::cast_slice(self.0.plane(generations % 2, plane));
            let rows = &rows[CENTRE];
            *leaf = std::array::from_fn(|row| (rows[row] >> CENTRE.start) as u16);
        }
        Ok(())
    }
}

/// 8x8 cells, and a row that whole vectors may run into.
type Bytes = [[u8; 8]; 9];

pub struct ByteStepper {
    lookup: Arc<Lookup>,
    /// For each stage, where each of its cells lies in the 3x3 block of the first cell of [`Bytes`].
    places: Vec<Vec<usize>>,
}

impl ByteStepper {
    fn new(lookup: Arc<Lookup>) -> Self {
        let place = |&(dx, dy): &(i32, i32)| (8 * (dy + 1) + dx + 1) as usize;
        let places = lookup.stages.iter().map(|cells| cells.iter().rev().map(place).collect());
        Self { places: places.collect(), lookup }
    }

    /// The middle of `leaves`, up to two `generations` later.
    #[inline(always)]
    pub fn step(&self, leaves: [&[u64]; 4], generations: usize) -> [u64; BYTE_WORDS] {
        let leaves = leaves.map(bytemuck::cast_slice::<_, u32>);
        let mut rows = [0u64; 9];
        for (y, row) in rows[..8].iter_mut().enumerate() {
            let [west, east] = [0, 1].map(|side| u64::from(leaves[y / 4 * 2 + side][y % 4]));
            *row = west | east << 32;
        }
        // Each generation moves the cells a step up and to the left.
        let mut cells: Bytes = bytemuck::cast(rows);
        if generations > 0 {
            cells = self.inner::<6, 48>(&cells);
        }
        if generations > 1 {
            cells = self.inner::<4, 32>(&cells);
        }
        let rows = &bytemuck::cast::<_, [u64; 9]>(cells)[2 - generations..][..4];
        bytemuck::cast([0, 1, 2, 3].map(|y| (rows[y] >> (8 * (2 - generations))) as u32))
    }

    /// The next generation of the cells within the rim of a square. They are `SIDE` rows of 8, or `LEN`.
    #[inline(always)]
    fn inner<const SIDE: usize, const LEN: usize>(&self, cells: &Bytes) -> Bytes {
        let Lookup { planes, entries, .. } = &*self.lookup;
        let mut walks = [[0u32; SIDE]; SIDE];
        for stage in &self.places {
            let mut keys = [0u16; LEN];
            for &place in stage {
                for (key, &state) in keys.iter_mut().zip(&cells.as_flattened()[place..][..LEN]) {
                    *key = *key << planes | u16::from(state);
                }
            }
            for (walks, keys) in walks.iter_mut().zip(keys.as_chunks::<8>().0) {
                for (walk, &key) in walks.iter_mut().zip(keys) {
                    *walk = entries[*walk as usize + usize::from(key)];
                }
            }
        }
        let mut next = Bytes::default();
        for (row, states) in next.iter_mut().zip(walks) {
            row[..SIDE].copy_from_slice(&states.map(|state| state as u8));
        }
        next
    }
}
