//! How many letters it takes to tell each two states apart or to merge them.
//!
//! A homing sequence does that for every pair at once, so it is no shorter than the worst one needs.

use super::uncertainty::{Machine, Uncertainty};
use crate::automaton::NOWHERE;
use crate::budget::{Budget, Halt};

/// The distance of two states that no word settles.
pub const NEVER: u32 = u32::MAX;
/// The table takes a few seconds for this many pairs times letters.
const MOST_STEPS: usize = 1 << 29;

pub struct Distances(Vec<u32>);

fn number_of(one: u32, other: u32) -> usize {
    let [low, high] = [one.min(other), one.max(other)].map(|state| state as usize);
    high * (high - 1) / 2 + low
}

impl Distances {
    /// By a search back from the pairs that one letter settles, unless there are too many pairs.
    pub fn of(machine: Machine, budget: &Budget) -> Result<Option<Self>, Halt> {
        let states = machine.automaton.states();
        let pairs = states * (states - 1) / 2;
        if pairs * machine.letters.len() > MOST_STEPS || budget.require(12 * pairs).is_err() {
            return Ok(None);
        }
        let mut distances = vec![NEVER; pairs];
        let mut level = Vec::new();
        // For each letter and state, the sources of the transitions into it.
        let mut sources = vec![Vec::new(); machine.letters.len() * states];
        for high in 0..states as u32 {
            budget.check()?;
            for (sources, &letter) in sources.chunks_mut(states).zip(machine.letters) {
                let (_, target) = machine.step(high, letter);
                if target != NOWHERE {
                    sources[target as usize].push(high);
                }
            }
            let is_settled = |low| {
                machine.letters.iter().any(|&by| machine.after_pair([low, high], by) == Some(None))
            };
            for low in (0..high).filter(|&low| is_settled(low)) {
                distances[number_of(low, high)] = 1;
                level.push([low, high]);
            }
        }
        for distance in 2.. {
            for (place, pair) in std::mem::take(&mut level).into_iter().enumerate() {
                if place % 1024 == 0 {
                    budget.check()?;
                }
                for sources in sources.chunks(states) {
                    let [ones, others] = pair.map(|state| &sources[state as usize]);
                    for (one, other) in
                        ones.iter().flat_map(|one| others.iter().map(move |other| (one, other)))
                    {
                        // Those whose outputs differ have been settled by this letter.
                        let known = &mut distances[number_of(*one, *other)];
                        if *known == NEVER {
                            *known = distance;
                            level.push([*one, *other]);
                        }
                    }
                }
            }
            if level.is_empty() {
                break;
            }
        }
        Ok(Some(Self(distances)))
    }

    /// No word that settles `uncertainty` is shorter than this.
    pub fn bound(&self, uncertainty: &Uncertainty) -> u32 {
        let of_state = |set: &[u32], place: usize| {
            set[..place].iter().map(|&other| self.0[number_of(set[place], other)]).max()
        };
        let of_set = |set| (1..<[u32]>::len(set)).filter_map(move |place| of_state(set, place));
        uncertainty.iter().flat_map(|set| of_set(set)).max().unwrap_or(0)
    }
}
