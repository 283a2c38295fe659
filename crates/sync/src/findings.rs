//! What is known so far about the words that synchronize some states.

use statemill_runtime::monitor::Monitor;

use crate::budget::Stop;

#[derive(Default)]
pub struct Findings {
    pub word: Option<Vec<u32>>,
    pub lower_bound: usize,
    pub is_impossible: bool,
    pub unmergeable: Option<[u32; 2]>,
    pub stopped: Option<Stop>,
}

impl Findings {
    pub fn length(&self) -> Option<usize> {
        self.word.as_ref().map(Vec::len)
    }

    /// Whether a word is proven shortest, or there is proof that there is none.
    pub fn is_settled(&self) -> bool {
        self.is_impossible || self.length().is_some_and(|length| length <= self.lower_bound)
    }

    /// Takes a `word` of this `length`, or else that none has so few letters.
    pub fn learn(&mut self, length: usize, word: Option<Vec<u32>>) {
        match word {
            Some(word) => self.word = Some(word),
            None => self.lower_bound = self.lower_bound.max(length + 1),
        }
    }

    pub fn report(&self, monitor: Monitor) {
        let total = self.length().map(|length| length as u128);
        monitor.report(self.lower_bound.saturating_sub(1) as u128, total, "letters ruled out");
    }
}
