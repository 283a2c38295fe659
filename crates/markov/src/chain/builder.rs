//! From transitions in any order to a chain whose rows sum to 1.

use dashu::rational::RBig;
use indexmap::IndexSet;
use statemill_runtime::number::parse_probability;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use super::{Chain, Matrix, Names, State};
use crate::Reading;
use crate::solver::sum;

/// The most states, and the most transitions, in a file that lists them.
const MAX_LISTED: usize = 100_000_000;
/// Fractions are kept for chains of up to this many transitions.
pub const MAX_EXACT_TRANSITIONS: usize = 100_000;
/// A file may name a few states that it has no transitions for, but not this many.
const MAX_UNMENTIONED_STATES: usize = 1_000_000;
/// A gap between a row's sum and 1 that decimal rounding can explain...
const ROUNDING_GAP: f64 = 1e-5;
/// ...provided that it is no more than this share of the row's smallest entry.
const NEGLIGIBLE_SHARE: f64 = 1e-2;

#[derive(Clone, Copy)]
struct Edge {
    from: State,
    to: State,
    /// Its place in the order of arrival.
    number: u32,
    probability: f64,
}

pub struct ChainBuilder {
    names: Names,
    states: usize,
    edges: Vec<Edge>,
    /// Each edge's probability as written, while there are few of them.
    fractions: Vec<RBig>,
    /// Whether the numbers are weights, such as counts, to be normalized.
    pub takes_weights: bool,
}

pub fn check_size(count: u128, what: &str) -> Result<()> {
    if count > MAX_LISTED as u128 {
        return Err(Error::input(format!(
            "{count} {what} are more than the limit of {MAX_LISTED}"
        )));
    }
    Ok(())
}

impl ChainBuilder {
    pub fn named() -> Self {
        Self {
            names: Names::Listed(IndexSet::new()),
            states: 0,
            edges: Vec::new(),
            fractions: Vec::new(),
            takes_weights: false,
        }
    }

    /// At least `states` states, which are called by their numbers from `first`.
    pub fn numbered(first: State, states: u128) -> Result<Self> {
        check_size(states, "states")?;
        Ok(Self { names: Names::Numbered { first }, states: states as usize, ..Self::named() })
    }

    /// The state called `name`, which is added if it is new.
    pub fn state(&mut self, name: &str) -> State {
        let Names::Listed(names) = &mut self.names else {
            unreachable!("numbered states have no names")
        };
        let state = names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.into()).0);
        self.states = names.len();
        state as State
    }

    /// Adds a transition whose probability is written as `text`.
    pub fn add(&mut self, from: State, to: State, text: &str) -> Result<()> {
        // No probability has thousands, so a comma in one can only be a decimal comma.
        let pointed = if text.contains(',') { &text.replace(',', ".") } else { text };
        let weight = pointed
            .parse()
            .ok()
            .filter(|weight| self.takes_weights && (1.0..1e100).contains(weight));
        let probability =
            weight.map_or_else(|| parse_probability(pointed), Ok).map_err(|error| {
                error.with_help("if the numbers are counts or weights, --normalize scales each row")
            })?;
        self.push(from, to, probability, || parse_fraction(pointed))
    }

    /// Adds a transition. Its fraction is the simplest one that rounds to `probability`.
    pub fn add_number(&mut self, from: State, to: State, probability: f64) -> Result<()> {
        if !(0.0..1e100).contains(&probability) {
            let (from, to) = (quote(&self.name(from)), quote(&self.name(to)));
            return Err(Error::input(format!(
                "{probability} from {from} to {to} is no probability"
            )));
        }
        self.push(from, to, probability, || None)
    }

    fn push(
        &mut self,
        from: State,
        to: State,
        probability: f64,
        fraction: impl FnOnce() -> Option<RBig>,
    ) -> Result<()> {
        check_size(self.edges.len() as u128 + 1, "transitions")?;
        self.states = self.states.max(from.max(to) as usize + 1);
        if self.edges.len() < MAX_EXACT_TRANSITIONS {
            let written = if probability == 0.0 { Some(RBig::ZERO) } else { fraction() };
            self.fractions.extend(written.or_else(|| RBig::simplest_from_f64(probability)));
        }
        self.edges.push(Edge { from, to, number: self.edges.len() as u32, probability });
        Ok(())
    }

    fn name(&self, state: State) -> String {
        self.names.of(state).unwrap_or_default().into()
    }

    pub fn finish(mut self, reading: &Reading) -> Result<Chain> {
        if self.edges.is_empty() {
            return Err(Error::input("the chain has no transitions"));
        }
        if self.states > 2 * self.edges.len() + MAX_UNMENTIONED_STATES {
            let (states, edges) = (self.states, self.edges.len());
            return Err(Error::input(format!(
                "{states} states are far too many for {edges} transitions"
            )));
        }
        for edge in self.edges.iter_mut().filter(|_| reading.transpose) {
            (edge.from, edge.to) = (edge.to, edge.from);
        }
        self.edges.sort_unstable_by_key(|edge| (edge.from, edge.to, edge.number));
        let mut rows = self.edges.chunk_by(|a, b| a.from == b.from).peekable();
        let mut fractions = (self.edges.len() <= MAX_EXACT_TRANSITIONS).then(Vec::new);
        let (mut matrix, mut without_row, mut rescaled) =
            (Matrix::default(), Vec::new(), Vec::new());
        for state in 0..self.states as State {
            if let Some(row) = rows.next_if(|row| row[0].from == state) {
                if self.add_row(row, reading, &mut matrix, fractions.as_mut())? {
                    rescaled.push(state);
                }
            } else {
                matrix.push(state, 1.0);
                fractions.iter_mut().for_each(|fractions| fractions.push(RBig::ONE));
                without_row.push(state);
            }
            matrix.end_row();
        }
        let warnings = [
            ("states without transitions are taken to be absorbing", without_row),
            ("probabilities that only sum to 1 up to rounding were rescaled", rescaled),
        ]
        .into_iter()
        .filter(|(_, states)| !states.is_empty())
        .map(|(what, states)| {
            format!("{what}: {}", list(states.into_iter().map(|state| self.name(state))))
        })
        .collect();
        let (model, valuations, labels, rewards) = Default::default();
        Ok(Chain {
            matrix,
            fractions,
            names: self.names,
            model,
            valuations,
            labels,
            rewards,
            warnings,
        })
    }

    /// Returns whether the row's sum was further from 1 than a double's precision explains.
    fn add_row(
        &self,
        row: &[Edge],
        reading: &Reading,
        matrix: &mut Matrix,
        fractions: Option<&mut Vec<RBig>>,
    ) -> Result<bool> {
        let weight = |edges: &[Edge]| sum(0..edges.len(), &|place| edges[place].probability);
        let entries = || row.chunk_by(|a, b| a.to == b.to).filter(|same| weight(same) > 0.0);
        let (total, smallest) = (weight(row), entries().map(weight).fold(1.0, f64::min));
        // Spreadsheets write 15 digits, and each addition rounds too.
        let is_off =
            !reading.normalize && (total - 1.0).abs() > 4.0 * f64::EPSILON * row.len() as f64;
        if total == 0.0
            || is_off && (total - 1.0).abs() > ROUNDING_GAP.min(NEGLIGIBLE_SHARE * smallest)
        {
            return Err(self.wrong_sum(row[0].from, total));
        }
        entries().for_each(|same| matrix.push(same[0].to, weight(same) / total));
        if let Some(fractions) = fractions {
            let exactly = |edges: &[Edge]| {
                sum(0..edges.len(), &|place| self.fractions[edges[place].number as usize].clone())
            };
            let total = exactly(row);
            fractions.extend(entries().map(|same| exactly(same) / &total));
        }
        Ok(is_off)
    }

    fn wrong_sum(&self, state: State, total: f64) -> Error {
        let mut columns = vec![0.0; self.states];
        self.edges.iter().for_each(|edge| columns[edge.to as usize] += edge.probability);
        let help = if columns.iter().all(|column: &f64| (column - 1.0).abs() <= ROUNDING_GAP) {
            "the columns sum to 1, so --transpose reads them as the sources; or else --normalize scales each row"
        } else {
            "look for a missing or repeated transition, or let --normalize scale each row"
        };
        let (name, total) = (quote(&self.name(state)), (total * 1e15).round() / 1e15);
        Error::input(format!("the probabilities from {name} sum to {total}, not 1")).with_help(help)
    }
}

/// The exact value of a decimal, a fraction of two, or a percentage.
pub fn parse_fraction(text: &str) -> Option<RBig> {
    const MAX_LENGTH: usize = 1000;
    let decimal = |text: &str| {
        let (digits, power) = text.trim().split_once(['e', 'E']).unwrap_or((text.trim(), "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let power = i32::from(power.parse::<i16>().ok()?) - fraction.len() as i32;
        let digits: RBig = format!("{whole}{fraction}").parse().ok()?;
        let scale = RBig::from(10).pow(power.unsigned_abs() as usize);
        Some(if power < 0 { digits / scale } else { digits * scale })
    };
    match (text.split_once('/'), text.trim_end().strip_suffix('%')) {
        _ if text.len() > MAX_LENGTH => None,
        (Some((above, below)), _) => {
            Some(decimal(above)? / decimal(below).filter(|below| !below.is_zero())?)
        }
        (None, Some(percent)) => Some(decimal(percent)? / RBig::from(100)),
        (None, None) => decimal(text),
    }
}
