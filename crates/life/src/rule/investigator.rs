//! Golly's Investigator rules: a rule on states 0 and 1, among fixed cells that kill, feed or count.

use super::diagram::Diagram;

const STATES: usize = 21;
/// The neighbours that count for a dead cell, and for a live one.
const COUNTED: [&[u8]; 2] =
    [&[1, 2, 4, 6, 8, 10, 12, 15, 16, 17, 19], &[1, 2, 4, 6, 8, 10, 12, 15, 16, 18, 20]];
/// Those that flip it, whatever else is there: eggs and killers.
const FLIPPING: [&[u8]; 2] = [&[8, 9, 12, 13, 14], &[2, 3, 6, 7, 14, 16]];
/// Next to one of these, a birth needs a neighbour in state 1.
const CATALYSTS: [u8; 2] = [15, 16];
/// The states that turn into each other.
const ALTERNATING: [[u8; 2]; 4] = [[6, 7], [10, 11], [12, 13], [19, 20]];

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Seen {
    state: u8,
    /// The node of the two-state rule.
    node: u32,
    is_flipped: bool,
    has_catalyst: bool,
    has_parent: bool,
}

/// `base` has two states, and looks at the cell itself first.
pub fn of(base: &Diagram) -> Diagram {
    let see = |seen: Seen, level: usize, state: u8| match usize::from(seen.state) {
        _ if level == 0 => {
            Seen { state, node: base.children(0, 0)[usize::from(state == 1)], ..seen }
        }
        own @ (0 | 1) => Seen {
            node: base.children(level, seen.node)[usize::from(COUNTED[own].contains(&state))],
            is_flipped: seen.is_flipped || FLIPPING[own].contains(&state),
            has_catalyst: seen.has_catalyst || CATALYSTS.contains(&state),
            has_parent: seen.has_parent || state == 1,
            ..seen
        },
        _ => seen,
    };
    let next = |seen: Seen| match seen.state {
        0 | 1 if seen.is_flipped => 1 - seen.state,
        0 if seen.has_catalyst && !seen.has_parent => 0,
        0 | 1 => seen.node as u8,
        state => {
            let pair = ALTERNATING.iter().find(|pair| pair.contains(&state));
            pair.map_or(state, |[first, second]| first + second - state)
        }
    };
    Diagram::of_summaries(STATES, base.offsets.clone(), Seen::default(), see, next)
}
