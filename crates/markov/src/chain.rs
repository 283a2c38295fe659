//! A chain: named states and a sparse stochastic matrix.

use std::io::Read;

use indexmap::IndexSet;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use crate::formats;

/// A state's number: its rank in the order in which the states were first named.
pub(crate) type State = u32;

/// The most transitions that a chain may have, so that a walk table's offsets fit their bits.
pub(crate) const MAX_TRANSITIONS: usize = 30_000_000;

/// A gap between a row's sum and 1 that decimal rounding can explain...
const ROUNDING_GAP: f64 = 1e-5;
/// ...provided that it is no more than this share of the row's smallest entry.
const NEGLIGIBLE_SHARE: f64 = 1e-2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Transition {
    pub to: State,
    pub probability: f64,
}

/// A discrete-time Markov chain.
#[derive(Clone, Debug)]
pub struct Chain {
    names: IndexSet<Box<str>>,
    row_starts: Vec<usize>,
    /// Row after row, each in the order of its destinations, without zeros.
    transitions: Vec<Transition>,
    warnings: Vec<String>,
}

impl Chain {
    /// A chain with the transitions `(from, to, probability)`. Repeated ones add up.
    ///
    /// Each state's probabilities must sum to 1, up to rounding. A state that has none is
    /// absorbing.
    pub fn from_edges<'a>(
        edges: impl IntoIterator<Item = (&'a str, &'a str, f64)>,
    ) -> Result<Self> {
        let mut builder = ChainBuilder::default();
        for (from, to, probability) in edges {
            builder.add(from, to, probability)?;
        }
        builder.finish()
    }

    /// Reads a CSV file with from, to and probability columns. Messages call it `name`.
    pub fn read(name: &str, source: impl Read) -> Result<Self> {
        formats::edge_list::read(Text::new(name, source))
    }

    /// The chain of syllables in the Nokotan theme song, which runs from `Shi_1` to `End`.
    ///
    /// Each syllable leads to the next one, or back to the first.
    pub fn nokotan() -> Self {
        const SONG: [(&str, f64); 12] = [
            ("Shi_1", 0.5),
            ("Ka", 1.0),
            ("No_1", 1.0),
            ("Ko_1", 0.5),
            ("No_2", 1.0),
            ("Ko_2", 0.5),
            ("No_3", 1.0),
            ("Ko_3", 0.25),
            ("Ko_4", 0.25),
            ("Shi_2", 0.5),
            ("Tan_1", 1.0),
            ("Tan_2", 0.5),
        ];
        let next_syllables = SONG[1..].iter().map(|&(name, _)| name).chain(["End"]);
        let edges = SONG.into_iter().zip(next_syllables).flat_map(|((name, onward), next)| {
            [(name, next, onward), (name, "Shi_1", 1.0 - onward)]
        });
        Self::from_edges(edges.chain([("End", "End", 1.0)])).expect("each row sums to 1")
    }

    /// The names of the states, in the order in which they first appeared.
    pub fn states(&self) -> impl ExactSizeIterator<Item = &str> {
        self.names.iter().map(AsRef::as_ref)
    }

    /// What was assumed in order to make a chain of the input.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn row(&self, state: State) -> &[Transition] {
        &self.transitions[self.row_starts[state as usize]..self.row_starts[state as usize + 1]]
    }

    /// The state called `name`.
    pub(crate) fn find(&self, name: &str) -> Result<State> {
        if let Some(state) = self.names.get_index_of(name) {
            return Ok(state as State);
        }
        let lowercase = name.to_lowercase();
        let help = match self.states().find(|known| known.to_lowercase() == lowercase) {
            Some(known) => format!("did you mean {}?", quote(known)),
            None => format!("its states are {}", list(self.states())),
        };
        Err(Error::input(format!("the chain has no state {}", quote(name))).with_help(help))
    }
}

/// The first few of `names`, for a message.
fn list<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 8;
    let hidden = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).map(quote).collect::<Vec<_>>().join(", ");
    if hidden == 0 { shown } else { format!("{shown} and {hidden} more") }
}

/// Collects transitions in any order, and checks the rows at the end.
#[derive(Default)]
pub(crate) struct ChainBuilder {
    names: IndexSet<Box<str>>,
    edges: Vec<(State, Transition)>,
}

impl ChainBuilder {
    pub fn add(&mut self, from: &str, to: &str, probability: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&probability) {
            let (from, to) = (quote(from), quote(to));
            return Err(Error::input(format!(
                "{probability} from {from} to {to} is no probability"
            )));
        }
        if self.edges.len() == MAX_TRANSITIONS {
            return Err(Error::input(format!(
                "a chain may have at most {MAX_TRANSITIONS} transitions"
            )));
        }
        let edge = (self.number(from), Transition { to: self.number(to), probability });
        self.edges.push(edge);
        Ok(())
    }

    fn number(&mut self, name: &str) -> State {
        self.names.get_index_of(name).unwrap_or_else(|| self.names.insert_full(name.into()).0)
            as State
    }

    pub fn finish(mut self) -> Result<Chain> {
        if self.edges.is_empty() {
            return Err(Error::input("the chain has no transitions"));
        }
        self.edges.sort_by_key(|&(from, transition)| (from, transition.to));
        let mut rows = self.edges.chunk_by(|a, b| a.0 == b.0).peekable();
        let (mut row_starts, mut transitions) = (vec![0], Vec::with_capacity(self.edges.len()));
        let (mut without_row, mut rescaled) = (Vec::new(), Vec::new());
        for (state, name) in (0..).zip(&self.names) {
            let start = transitions.len();
            if let Some(edges) = rows.next_if(|edges| edges[0].0 == state) {
                let merged = edges.chunk_by(|a, b| a.1.to == b.1.to).map(|same| Transition {
                    to: same[0].1.to,
                    probability: same.iter().map(|edge| edge.1.probability).sum(),
                });
                transitions.extend(merged.filter(|transition| transition.probability > 0.0));
                if normalize(name, &mut transitions[start..])? {
                    rescaled.push(&**name);
                }
            } else {
                transitions.push(Transition { to: state, probability: 1.0 });
                without_row.push(&**name);
            }
            row_starts.push(transitions.len());
        }
        let warnings = [
            ("states without transitions are taken to be absorbing", without_row),
            ("probabilities that only sum to 1 up to rounding were rescaled", rescaled),
        ]
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("{what}: {}", list(names.into_iter())))
        .collect();
        Ok(Chain { names: self.names, row_starts, transitions, warnings })
    }
}

/// Scales `row` to sum to 1. Returns whether it was further off than a double's precision explains.
fn normalize(name: &str, row: &mut [Transition]) -> Result<bool> {
    let sum = row.iter().fold(0.0, |sum, transition| sum + transition.probability);
    let smallest = row.iter().map(|transition| transition.probability).fold(1.0, f64::min);
    let gap = (sum - 1.0).abs();
    // Spreadsheets write 15 digits, and each addition rounds too.
    let noticeable = gap > 4.0 * f64::EPSILON * row.len() as f64;
    if noticeable && gap > ROUNDING_GAP.min(NEGLIGIBLE_SHARE * smallest) {
        let sum = (sum * 1e15).round() / 1e15;
        return Err(Error::input(format!(
            "the probabilities from {} sum to {sum}, not 1",
            quote(name)
        ))
        .with_help(
            "look for a missing or repeated transition; write fractions such as 1/3 in full",
        ));
    }
    row.iter_mut().for_each(|transition| transition.probability /= sum);
    Ok(noticeable)
}
