//! `statemill sync homing` and `statemill sync verify`.

use clap::Args;
use statemill_runtime::text::list;

use super::{Budget, Source, advice};
use crate::cli::Verdict;
use crate::cli::session::{Describe, Session};
use crate::cli::signals::shutdown;
use crate::cli::words::{Facts, count, counted};
use crate::sync::{Homing, HomingSearch, Response, Stop, Verification, WordCheck};
use crate::{Error, Job, Result};

#[derive(Args)]
pub struct FindHoming {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    budget: Budget,
}

impl FindHoming {
    pub fn run(self, session: &Session) -> Result<()> {
        let mut job = HomingSearch::default().with_from(self.source.from.clone());
        (job.time_limit, job.max_memory) = (self.budget.time_limit, self.budget.max_memory);
        shutdown().is_saving = true;
        self.source.for_each(session, |machine| {
            let report = job.run_until_cancelled(&session.context, machine)?;
            session.report(&report)?;
            let was_cancelled = report.answer.stopped == Some(Stop::Interrupted);
            if was_cancelled { Err(Error::interrupted()) } else { Ok(()) }
        })
    }
}

impl Describe for Homing {
    const WORK: &'static str = "machines";

    fn describe(&self) -> Facts {
        let facts = Facts::default().with("states", count(self.states));
        let doubt = format!("none is shorter than {}{}", self.lower_bound, advice(self.stopped));
        let Some(word) = &self.word else {
            let answer =
                self.exists.map_or(format!("unknown, but {doubt}"), |_| "there is none".into());
            return facts.with("homing sequence", answer);
        };
        let caveat =
            if self.shortest { String::new() } else { format!(" (not proven shortest: {doubt})") };
        facts
            .with("length", count(word.letters().len()) + &caveat)
            .with("homing sequence", word)
            .with_all(self.responses.iter().map(row))
    }
}

/// An output that is empty or has blanks gets quotes, so that it can be told from its neighbours.
fn row(response: &Response) -> (&'static str, String) {
    let shown = |name: &String| {
        let is_plain =
            !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control());
        if is_plain { name.clone() } else { format!("{name:?}") }
    };
    let cells =
        response.outputs.iter().map(shown).chain(["->".into(), shown(&response.final_state)]);
    ("outputs -> state", Vec::from_iter(cells).join(" "))
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    source: Source,
    /// The word's letters: digits as in 1001, or names with blanks or commas between them
    #[arg(required_unless_present = "word")]
    letters: Vec<String>,
    /// The same, by a flag
    #[arg(long, conflicts_with = "letters", allow_hyphen_values = true)]
    word: Vec<String>,
}

impl Verify {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        let word = [self.letters, self.word].concat();
        let job = WordCheck::default().with_word(word).with_from(self.source.from.clone());
        let mut all_reset = true;
        self.source.for_each(session, |automaton| {
            let report = job.run(&session.context, automaton)?;
            all_reset &= report.answer.synchronizes;
            session.report(&report)
        })?;
        Ok(Verdict::passed_if(all_reset))
    }
}

impl Describe for Verification {
    const WORK: &'static str = "letters";

    fn describe(&self) -> Facts {
        let states = list(self.states.iter());
        let letters = counted(self.length, "letter");
        Facts::under(match self.undefined_at {
            Some(place) => {
                format!("No: letter {place} of the word is not defined in all of {states}.")
            }
            None if self.synchronizes => {
                format!("Yes: the word, of {letters}, always ends in {states}.")
            }
            None => format!(
                "No: the word, of {letters}, may end in {}: {states}.",
                counted(self.states.len(), "state")
            ),
        })
    }
}
