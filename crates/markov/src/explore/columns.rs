//! States as the input of a program.

use statemill_expr::blocks::{Block, Exchange, Program};
use statemill_runtime::cpu::Cpu;

/// The column of a row's action. No state has that many words.
pub const ACTION_COLUMN: usize = 1 << 20;

/// Some of the states in `valuations`, as a program's columns.
pub struct Columns<'a, L, E> {
    pub valuations: &'a [u64],
    pub words: usize,
    /// The columns after the words.
    pub truths: &'a [Vec<bool>],
    /// For each of the `states`, if the program asks for it.
    pub actions: &'a [u32],
    pub states: L,
    pub emit: E,
}

impl<L: ExactSizeIterator<Item = usize> + Clone, E: FnMut(usize, &Block)> Columns<'_, L, E> {
    pub fn run(mut self, program: &Program, cpu: &Cpu, scratch: &mut Vec<Block>) {
        program.run(cpu, scratch, self.states.len(), &mut self);
    }
}

impl<L: Iterator<Item = usize> + Clone, E: FnMut(usize, &Block)> Exchange for Columns<'_, L, E> {
    fn load(&mut self, column: usize, block: &mut Block) {
        let states = self.states.clone();
        match column.checked_sub(self.words) {
            _ if column == ACTION_COLUMN => {
                block.lanes_mut()[..self.actions.len()].copy_from_slice(self.actions)
            }
            None => block
                .lanes_mut()
                .iter_mut()
                .zip(states)
                .for_each(|(lane, state)| *lane = self.valuations[state * self.words + column]),
            Some(truth) => block
                .lanes_mut()
                .iter_mut()
                .zip(states)
                .for_each(|(lane, state)| *lane = i32::from(self.truths[truth][state])),
        }
    }

    fn emit(&mut self, output: usize, block: &Block) {
        (self.emit)(output, block);
    }
}
