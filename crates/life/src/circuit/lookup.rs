//! A decision diagram as a few look-ups, each of which takes in several cells.

use crate::rule::diagram::Diagram;
use crate::tuning::LOOKUP_ENTRIES;

/// A walk starts at 0. Each stage adds the states of its cells, the first in the lowest bits, and
/// goes on with the entry there. The last entry is the next state.
#[derive(Debug)]
pub struct Lookup {
    /// The bits of a state.
    pub planes: usize,
    pub stages: Vec<Vec<(i32, i32)>>,
    pub entries: Vec<u32>,
}

impl Lookup {
    pub fn new(diagram: &Diagram, planes: usize) -> Self {
        let levels = diagram.offsets.len();
        let size = |level: usize, cells: usize| diagram.nodes(level) << (planes * cells);
        let cells_from = |level: usize| {
            let fitting = (2..=levels - level).take_while(|&n| size(level, n) <= LOOKUP_ENTRIES);
            fitting.last().unwrap_or(1)
        };
        let mut lookup = Self { planes, stages: Vec::new(), entries: Vec::new() };
        let mut level = 0;
        while level < levels {
            let end = level + cells_from(level);
            let next_start = lookup.entries.len() + size(level, end - level);
            let entry = |reached: u32| match end == levels {
                true => reached,
                false => (next_start + ((reached as usize) << (planes * cells_from(end)))) as u32,
            };
            for node in 0..diagram.nodes(level) as u32 {
                let mut reached = vec![node];
                for level in level..end {
                    // No cell is in a state beyond the last.
                    let states = (0..1 << planes).map(|state| state % diagram.states);
                    let follow = |state: usize| {
                        reached.iter().map(move |&node| diagram.children(level, node)[state])
                    };
                    reached = states.flat_map(follow).collect();
                }
                lookup.entries.extend(reached.into_iter().map(entry));
            }
            lookup.stages.push(diagram.offsets[level..end].to_vec());
            level = end;
        }
        lookup
    }
}
