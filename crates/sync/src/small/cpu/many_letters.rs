//! The search for any number of letters. A vector holds one set's images under several of them.

use crate::automaton::Automaton;
use crate::small::packed::MAX_STATES;

const LETTERS_AT_ONCE: usize = 16;

pub struct ManyLetterSearch {
    /// Each visited set, with its parent's place and the letter that leads from there.
    queue: Vec<(u16, u16, u16)>,
    is_visited: Box<[bool; 1 << MAX_STATES]>,
    /// For some letters at a time, and for each state, its images as sets.
    rows: Vec<[[u16; LETTERS_AT_ONCE]; MAX_STATES]>,
}

impl ManyLetterSearch {
    pub fn new() -> Self {
        Self { queue: Vec::new(), is_visited: bytemuck::zeroed_box(), rows: Vec::new() }
    }

    #[inline(always)]
    pub fn run(&mut self, automaton: &Automaton) -> Option<Vec<u32>> {
        let letters = automaton.letters();
        self.rows.resize(letters.div_ceil(LETTERS_AT_ONCE), Default::default());
        for (state, targets) in automaton.targets.chunks(letters).enumerate() {
            for (letter, target) in targets.iter().enumerate() {
                self.rows[letter / LETTERS_AT_ONCE][state][letter % LETTERS_AT_ONCE] = 1 << target;
            }
        }
        self.queue.drain(..).for_each(|(set, ..)| self.is_visited[usize::from(set)] = false);
        let (mut head, all) = (0, u16::MAX >> (MAX_STATES - automaton.states()));
        let mut is_found = self.visit(all, 0, 0);
        while !is_found {
            is_found = self.expand(head, self.queue.get(head)?.0, letters);
            head += 1;
        }
        let places = std::iter::successors(Some(self.queue.len() - 1), |&place| {
            Some(self.queue[place].1.into())
        });
        let mut word: Vec<u32> =
            places.take_while(|&place| place > 0).map(|place| self.queue[place].2.into()).collect();
        word.reverse();
        Some(word)
    }

    /// Returns whether an image is a single state, which is then the last in the queue.
    #[inline(always)]
    fn expand(&mut self, place: usize, set: u16, letters: usize) -> bool {
        for first in (0..letters).step_by(LETTERS_AT_ONCE) {
            let mut images = [0; LETTERS_AT_ONCE];
            for (state, row) in self.rows[first / LETTERS_AT_ONCE].iter().enumerate() {
                let is_member = (set >> state & 1).wrapping_neg();
                images.iter_mut().zip(row).for_each(|(image, target)| *image |= target & is_member);
            }
            if (first..letters)
                .zip(images)
                .any(|(letter, image)| self.visit(image, place as u16, letter as u16))
            {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn visit(&mut self, set: u16, parent: u16, letter: u16) -> bool {
        if !std::mem::replace(&mut self.is_visited[usize::from(set)], true) {
            self.queue.push((set, parent, letter));
        }
        set.is_power_of_two()
    }
}
