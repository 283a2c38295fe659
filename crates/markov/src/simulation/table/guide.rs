//! A guide table for small chains: the first byte of a draw nearly always settles the step.

use crate::simulation::table::walk_table::{self, OFFSET_SHIFT, WalkTable};
use crate::tuning::MOST_GUIDED_COLUMNS;

/// Where a step leads if its byte does not settle it. No step leads out again.
pub const UNSETTLED: u8 = u8::MAX;
const ROWS: usize = 256;

/// Each cursor of a [`WalkTable`] has a row, which a byte numbers.
pub struct Guide {
    next_rows: Box<[[u8; 256]; ROWS]>,
    cursors: [u32; ROWS],
    /// By the position of a cursor's first slot.
    rows: Vec<u8>,
}

impl Guide {
    /// There is none if the chain is too large, or if steps have to be looked at one by one.
    pub fn new(table: &WalkTable) -> Option<Self> {
        if table.gathers() || table.slots.len() > MOST_GUIDED_COLUMNS * ROWS {
            return None;
        }
        let successors = table.slots.iter().flat_map(|slot| slot.successors);
        let mut cursors: Vec<u32> = successors.chain([table.start]).collect();
        cursors.sort_unstable();
        cursors.dedup();
        if cursors.len() > usize::from(UNSETTLED)
            || table.slots.len() > MOST_GUIDED_COLUMNS * cursors.len()
        {
            return None;
        }
        let mut guide = Self {
            next_rows: bytemuck::zeroed_box(),
            cursors: [0; ROWS],
            rows: vec![0; table.slots.len()],
        };
        guide.cursors[..cursors.len()].copy_from_slice(&cursors);
        for (row, cursor) in cursors.iter().enumerate() {
            guide.rows[(cursor >> OFFSET_SHIFT) as usize] = row as u8;
        }
        for (row, &cursor) in cursors.iter().enumerate() {
            guide.next_rows[row] = std::array::from_fn(|byte| {
                settled_step(table, cursor, byte as u8).map_or(UNSETTLED, |next| guide.row(next))
            });
        }
        guide.next_rows[usize::from(UNSETTLED)].fill(UNSETTLED);
        Some(guide)
    }

    #[inline(always)]
    pub fn row(&self, cursor: u32) -> u8 {
        self.rows[(cursor >> OFFSET_SHIFT) as usize]
    }

    #[inline(always)]
    pub fn cursor(&self, row: u8) -> u32 {
        self.cursors[usize::from(row)]
    }

    #[inline(always)]
    pub fn step(&self, row: u8, byte: u8) -> u8 {
        self.next_rows[usize::from(row)][usize::from(byte)]
    }
}

/// The successor of `cursor`, if it is the same for all draws that start with `byte`.
fn settled_step(table: &WalkTable, cursor: u32, byte: u8) -> Option<u32> {
    let [least, greatest] = [0, 0xff].map(|rest| u32::from_be_bytes([byte, rest, rest, rest]));
    let index = walk_table::slot_index(cursor, least);
    if index != walk_table::slot_index(cursor, greatest) {
        return None;
    }
    let slot = table.slots[index];
    let tail = table.threshold_tails[index];
    let [first, second] = slot.successors;
    if greatest < slot.threshold || first == second {
        Some(first)
    } else {
        ((least, 0) >= (slot.threshold, tail)).then_some(second)
    }
}
