//! What is known so far about the words that synchronize some states.

use crate::budget::Stop;

#[derive(Default)]
pub struct Findings {
    pub word: Option<Vec<u32>>,
    pub lower_bound: usize,
    pub is_impossible: bool,
    pub unmergeable: Option<[u32; 2]>,
    pub stopped: Option<Stop>,
}
