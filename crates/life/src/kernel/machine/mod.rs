//! A circuit as machine code: one loop of loads, shifts, logic and stores across the planes.
//!
//! `lower` unrolls the circuit's schedule over a block of rows, and the vector crate does the rest.

mod lower;
#[cfg(test)]
mod tests;
mod two_input;

use statemill_runtime::Result;
use statemill_runtime::simd::InstructionSet;
use statemill_vector::Arguments;

use super::layout::Layout;
use crate::circuit::Circuit;

/// The streams of the two generations.
const SOURCE: u8 = 0;
const TARGET: u8 = 1;
/// The parameter that is all ones in odd generations.
const PARITY: usize = 0;

/// A circuit's code, for workspaces of one layout.
pub struct Code {
    code: statemill_vector::Code,
    /// Where the scratch starts in a workspace.
    scratch: usize,
}

impl Code {
    pub(super) fn new(set: InstructionSet, circuit: &Circuit, layout: Layout) -> Result<Self> {
        let code = statemill_vector::Code::new(&lower::block(set, circuit, layout), set)?;
        Ok(Self { code, scratch: layout.len() })
    }

    pub fn scratch_len(&self) -> usize {
        self.code.frame_len()
    }

    /// Steps at least `words` words of the workspace `all`, from one index to the other.
    #[inline(always)]
    pub fn run(&self, all: &mut [u64], [from, to]: [usize; 2], words: usize, is_odd: bool) {
        let (cells, scratch) = all.split_at_mut(self.scratch);
        let parameters = &[u64::from(is_odd).wrapping_neg()];
        let arguments = Arguments { places: [from, to], lanes: words, first: 0, parameters };
        self.code.run(cells, scratch, &arguments, &mut []);
    }
}
