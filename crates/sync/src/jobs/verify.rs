//! What a given word does.

use std::time::Instant;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Job, Report, Result, lenient};

use crate::automaton::{Automaton, NOWHERE};

/// Applies a word to an automaton.
///
/// ```
/// # use statemill_runtime::{Context, Job};
/// # use statemill_sync::{Automaton, WordCheck};
/// let check = WordCheck::default().with_word(vec!["100010001".into()]);
/// assert!(check.run(&Context::new(), &Automaton::cerny(4)?)?.answer.synchronizes);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
#[non_exhaustive]
pub struct WordCheck {
    /// The letters: digits as in `1001`, or names with blanks or commas between them.
    #[serde(deserialize_with = "lenient::texts")]
    pub word: Vec<String>,
    /// The names of the states to start from. None stands for all.
    #[serde(deserialize_with = "lenient::texts")]
    pub from: Vec<String>,
}

/// What a [`WordCheck`] found.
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

impl Job for WordCheck {
    type Input<'a> = &'a Automaton;
    type Answer = Verification;

    fn compute(&self, context: &Context, automaton: &Automaton) -> Result<Report<Verification>> {
        let backend = Backend::without_gpu(context, "verifying a word")?;
        let start = Instant::now();
        let word = automaton.spell(&self.word)?;
        let mut states = automaton.subset(&self.from)?;
        let mut undefined_at = None;
        for (place, &letter) in (1..).zip(&word) {
            Monitor::of(context).check()?;
            let image = automaton.image(&states, &[letter]);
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
}
