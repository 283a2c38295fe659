//! What a given word does.

use std::time::Instant;

use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Report, Result};

use crate::automaton::{Automaton, NOWHERE};

/// What [`verify`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Whether the word is defined in all the states, and sends them to one.
    pub synchronizes: bool,
    /// The number of its letters.
    pub length: usize,
    /// The states that it ends in, or those that it had reached before an undefined transition.
    pub states: Vec<String>,
    /// The place, from 1, of the first letter that is not defined in one of those states.
    pub undefined_at: Option<usize>,
}

/// Applies `word` to the states `from`, or to all if there are none. Both are lists of names.
pub fn verify(
    context: &Context,
    automaton: &Automaton,
    word: &[String],
    from: &[String],
) -> Result<Report<Verification>> {
    let (backend, start) = (Backend::without_gpu(context, "verifying a word")?, Instant::now());
    let (word, mut states, mut undefined_at) =
        (automaton.spell(word)?, automaton.subset(from)?, None);
    for (place, &letter) in (1..).zip(&word) {
        Monitor::of(context).check()?;
        let image = image(automaton, &states, &[letter]);
        if image.contains(&NOWHERE) {
            undefined_at = Some(place);
            break;
        }
        states = image;
    }
    let verification = Verification {
        synchronizes: undefined_at.is_none() && states.len() == 1,
        length: word.len(),
        states: states.into_iter().map(|state| automaton.state_name(state).into()).collect(),
        undefined_at,
    };
    Ok(Report::new(verification, backend.run(start.elapsed(), word.len() as f64)))
}

/// Where `word` sends `states`, in order and without repeats. Only its last letter may be undefined.
pub(crate) fn image(automaton: &Automaton, states: &[u32], word: &[u32]) -> Vec<u32> {
    let mut image = states.to_vec();
    for &letter in word {
        image.iter_mut().for_each(|state| *state = automaton.step(*state, letter));
    }
    image.sort_unstable();
    image.dedup();
    image
}
