//! HashLife's base case: up to eight generations of the 32x32 cells of four leaves.

use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use super::store::LeafPlane;
use crate::circuit::Circuit;
use crate::kernel::{Kernel, Rows, Workspace};

const SIDE: usize = 32;
/// The rows and columns of the centre, which is as large as a leaf.
const CENTRE: std::ops::Range<usize> = 8..24;
const ROWS_PER_WORD: usize = 2;

pub struct SquareStepper(Workspace);

impl SquareStepper {
    pub fn new(cpu: &Cpu, circuit: &Circuit) -> Result<Self> {
        Kernel::new(cpu, circuit, Rows::Narrow(SIDE), SIDE / ROWS_PER_WORD)?.workspace().map(Self)
    }

    /// Fills `centre` with the planes of the middle of `leaves`, `generations` later.
    #[inline(always)]
    pub fn step(
        &mut self,
        leaves: [&[LeafPlane]; 4],
        generations: usize,
        is_odd: bool,
        centre: &mut [LeafPlane],
        monitor: Monitor,
    ) -> Result<()> {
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
