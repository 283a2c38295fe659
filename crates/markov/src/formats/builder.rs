//! From transitions in any order to a chain whose rows are sound.

use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use crate::number::sum;
use crate::space::{
    Edge, MAX_EXACT_TRANSITIONS, MAX_WEIGHT, Matrix, NameSet, Names, Space, State, Time, Written,
};

/// The most states, and the most transitions, in a file that lists them.
const MAX_LISTED: usize = 100_000_000;
/// A file may name a few states that it has no transitions for, but not this many.
const MAX_UNMENTIONED_STATES: usize = 1_000_000;
/// A gap between a row's sum and 1 that decimal rounding can explain...
const ROUNDING_GAP: f64 = 1e-5;
/// ...provided that it is no more than this share of the row's smallest entry.
const NEGLIGIBLE_SHARE: f64 = 1e-2;
const FLOAT32_GAP: f64 = f32::EPSILON as f64;
/// Programs that add probabilities up write 1.0000000000000002 for 1.
const DOUBLE_GAP: f64 = 1e-12;

/// What the numbers of a listed chain are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Probabilities,
    /// Counts and the like, which are scaled to sum to 1.
    Weights,
    Rates,
}

/// Whether a matrix has a zero for this transition that takes part in its row's sum.
pub type Zeros = Box<dyn Fn(State, State) -> bool>;

pub struct ChainBuilder {
    pub(super) names: Names,
    pub(super) states: usize,
    pub(super) edges: Vec<Edge>,
    /// The same with their text, while there are few of them.
    written: Vec<(Edge, Box<str>)>,
    pub meaning: Meaning,
    /// Whether the numbers stood in a square, where a diagonal is always there.
    pub is_matrix: bool,
    /// Whether their column's title says that they are rates.
    pub is_called_rate: bool,
    /// The order of a sum decides its last bit, and stored parts hold a digest of those bits.
    pub zeros: Option<Zeros>,
    pub warnings: Vec<String>,
}

pub fn check_size(count: u128, what: &str) -> Result<()> {
    if count > MAX_LISTED as u128 {
        return Err(Error::limit(format!(
            "{count} {what} are more than the limit of {MAX_LISTED}"
        )));
    }
    Ok(())
}

impl Meaning {
    /// `weight`, if a transition can have it. The signs of rates wait for the whole row.
    #[inline]
    pub fn admit(self, weight: f64, text: impl FnOnce() -> String) -> Result<f64> {
        match self {
            Self::Rates if weight.abs() < MAX_WEIGHT => Ok(weight),
            Self::Weights if (0.0..MAX_WEIGHT).contains(&weight) => Ok(weight.abs()),
            Self::Probabilities if (0.0..=1.0 + DOUBLE_GAP).contains(&weight) => {
                Ok(weight.abs().min(1.0))
            }
            Self::Probabilities if (0.0..=1.0 + 2.0 * FLOAT32_GAP).contains(&weight) => Ok(weight),
            _ => Err(self.refusal(weight, &text())),
        }
    }

    #[cold]
    fn refusal(self, weight: f64, text: &str) -> Error {
        let rates = field("rates").on();
        match self {
            Self::Probabilities | Self::Weights if weight < 0.0 => {
                Error::input(format!("{text} is not a probability from 0 to 1"))
                    .with_help(format!("if this is a generator matrix, {rates} reads it"))
            }
            Self::Probabilities => Error::input(format!("{text} is not a probability from 0 to 1"))
                .with_help(format!(
                    "if the numbers are rates, {rates} reads them; if they are counts, {} scales each row",
                    field("normalize").on()
                )),
            _ => Error::input(format!("{text} is not a number below {MAX_WEIGHT:e}")),
        }
    }
}

/// The advice for a column that is called a rate, where scaling the rows would give another chain.
pub fn rate_advice() -> String {
    format!("the column holds rates, so {} reads it in continuous time", field("rates").on())
}

impl ChainBuilder {
    pub fn named(meaning: Meaning) -> Self {
        Self {
            names: Names::Listed(NameSet::default()),
            states: 0,
            edges: Vec::new(),
            written: Vec::new(),
            meaning,
            is_matrix: false,
            is_called_rate: false,
            zeros: None,
            warnings: Vec::new(),
        }
    }

    /// At least `states` states, which are called by their numbers from `first`.
    pub fn numbered(meaning: Meaning, first: State, states: u128) -> Result<Self> {
        let mut builder = Self::named(meaning);
        builder.number(first, states)?;
        Ok(builder)
    }

    /// Calls the states by their numbers from `first`.
    pub fn number(&mut self, first: State, states: u128) -> Result<()> {
        check_size(states, "states")?;
        self.names = Names::Numbered { first };
        self.states = states as usize;
        Ok(())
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

    pub fn has_edges(&self) -> bool {
        !self.edges.is_empty()
    }

    pub fn listed_names(&self) -> Option<&NameSet> {
        if let Names::Listed(names) = &self.names { Some(names) } else { None }
    }

    pub fn knows(&self, name: &str) -> bool {
        self.listed_names().is_some_and(|names| names.contains(name))
    }

    /// Adds a transition. Without a `text`, its fraction is the simplest one that rounds to `weight`.
    #[inline]
    pub fn add(&mut self, from: State, to: State, weight: f64, text: &str) -> Result<()> {
        let edge = Edge { from, to, weight };
        if self.edges.len() < MAX_EXACT_TRANSITIONS {
            self.written.push((edge, text.into()));
        }
        self.edges.push(edge);
        check_size(self.edges.len() as u128, "transitions")
    }

    /// [`Self::add`] for a number that came from no file.
    pub fn add_number(&mut self, from: State, to: State, weight: f64, text: &str) -> Result<()> {
        let described = || format!("{weight} from {} to {}", self.quoted(from), self.quoted(to));
        // One above 1 shows in its row's sum.
        let meaning = if self.meaning == Meaning::Rates { self.meaning } else { Meaning::Weights };
        let weight = meaning.admit(weight, described)?;
        self.add(from, to, weight, text)
    }

    /// Changes each transition, and keeps those for which `change` says so.
    pub fn rewrite(&mut self, change: impl Fn(&mut Edge) -> bool) {
        self.edges.retain_mut(&change);
        self.written.retain_mut(|(edge, _)| change(edge));
    }

    pub(super) fn name(&self, state: State) -> String {
        self.names.of(state).into()
    }

    pub(super) fn quoted(&self, state: State) -> String {
        quote(&self.name(state))
    }

    /// The chain. If it `is_transposed`, each transition goes the other way.
    pub fn finish(mut self, is_transposed: bool) -> Result<Space> {
        self.check_states()?;
        let is_small = self.edges.len() == self.written.len();
        if is_transposed {
            self.rewrite(|edge| {
                std::mem::swap(&mut edge.from, &mut edge.to);
                true
            });
            self.zeros = self.zeros.map(|zeros| Box::new(move |from, to| zeros(to, from)) as Zeros);
        }
        self.edges.sort_by_key(|edge| (edge.from, edge.to));
        let is_generator = self.is_matrix && self.edges.iter().any(|edge| edge.from == edge.to);
        let mut rows = self.edges.chunk_by(|a, b| a.from == b.from).peekable();
        let mut matrix = Matrix::with_capacity(self.states, self.edges.len());
        let mut without_row = Vec::new();
        let mut rescaled = Vec::new();
        for state in 0..self.states as State {
            match rows.next_if(|row| row[0].from == state) {
                None => {}
                Some(row) if self.meaning == Meaning::Rates => {
                    self.add_rates(row, is_generator, &mut matrix)?
                }
                Some(row) => rescaled.extend(self.add_shares(row, &mut matrix)?.then_some(state)),
            }
            if matrix.is_row_empty() {
                matrix.push(state, 1.0);
                without_row.push(state);
            }
            matrix.end_row();
        }
        // A generator has no other way to say that a state is absorbing.
        without_row.retain(|_| self.meaning != Meaning::Rates || !self.is_matrix);
        self.warn("states without transitions are taken to be absorbing", without_row);
        self.warn("probabilities that only sum to 1 up to rounding were rescaled", rescaled);
        let time = if self.meaning == Meaning::Rates { Time::Continuous } else { Time::Discrete };
        let is_numbered = matches!(self.names, Names::Numbered { .. });
        let pairs = self
            .edges
            .chunk_by(|a, b| (a.from, a.to) == (b.from, b.to))
            .take_while(|_| is_numbered);
        Ok(Space {
            parallel: pairs
                .filter(|same| same.len() > 1)
                .map(|same| [same[0].from, same[0].to])
                .collect(),
            written: is_small.then(|| Written::new(self.written).into()),
            warnings: self.warnings,
            ..Space::new(matrix, time, self.names)
        })
    }

    fn check_states(&mut self) -> Result<()> {
        let Some(last) = self.edges.iter().map(|edge| edge.from.max(edge.to)).max() else {
            return Err(Error::input("the chain has no transitions"));
        };
        self.states = self.states.max(last as usize + 1);
        self.check_mentioned()
    }

    pub(super) fn check_mentioned(&self) -> Result<()> {
        if self.states > 2 * self.edges.len() + MAX_UNMENTIONED_STATES {
            return Err(Error::limit(format!(
                "{} states are far too many for {} transitions",
                self.states,
                self.edges.len()
            )));
        }
        Ok(())
    }

    pub(super) fn warn(&mut self, what: &str, states: Vec<State>) {
        if !states.is_empty() {
            let names = list(states.into_iter().map(|state| self.name(state)));
            self.warnings.push(format!("{what}: {names}"));
        }
    }

    /// Returns whether the row's sum was further from 1 than a double's precision explains.
    fn add_shares(&self, row: &[Edge], matrix: &mut Matrix) -> Result<bool> {
        let entries = || merged(row).filter(|&(_, weight)| weight > 0.0);
        let total = self.total(row);
        let gap = (total - 1.0).abs();
        // Spreadsheets write 15 digits, and each addition rounds too.
        let is_off =
            self.meaning != Meaning::Weights && gap > 4.0 * f64::EPSILON * row.len() as f64;
        let allowed = || {
            let smallest = entries().map(|(_, weight)| weight).fold(1.0, f64::min);
            let of_float32 = FLOAT32_GAP * f64::from(row.len().ilog2() + 1);
            ROUNDING_GAP.min(NEGLIGIBLE_SHARE * smallest).max(of_float32)
        };
        if total == 0.0 || is_off && gap > allowed() {
            return Err(self.wrong_sum(row[0].from, total));
        }
        entries().for_each(|(to, weight)| matrix.push(to, weight / total));
        Ok(is_off)
    }

    fn total(&self, row: &[Edge]) -> f64 {
        let Some(zeros) = &self.zeros else { return weight_of(row) };
        let from = row[0].from;
        let mut edges = row.iter().peekable();
        let cells =
            (0..self.states as State).filter_map(|to| match edges.next_if(|edge| edge.to == to) {
                Some(edge) => Some(edge.weight),
                None => zeros(from, to).then_some(0.0),
            });
        let cells = Vec::from_iter(cells);
        sum(0..cells.len(), &|place| cells[place])
    }

    /// A generator's diagonal is only checked.
    fn add_rates(&self, row: &[Edge], is_generator: bool, matrix: &mut Matrix) -> Result<()> {
        let from = row[0].from;
        if let Some(edge) = row.iter().find(|edge| edge.weight < 0.0 && edge.to != from) {
            return Err(Error::input(format!(
                "the rate {} from {} to {} is negative",
                edge.weight,
                self.quoted(from),
                self.quoted(edge.to)
            )));
        }
        let has_diagonal = is_generator || row.iter().any(|edge| edge.weight < 0.0);
        let size: f64 = row.iter().map(|edge| edge.weight.abs()).sum();
        let total = weight_of(row);
        if has_diagonal && total.abs() > ROUNDING_GAP * size / 2.0 {
            let total: f64 = format!("{total:.6e}").parse().unwrap_or(total);
            let error = Error::input(format!(
                "the generator's row of {} sums to {total}, not 0",
                self.quoted(from)
            ));
            return Err(error.with_help(match self.columns_sum_to(0.0, ROUNDING_GAP * size) {
                true => format!("the columns sum to 0, so {} reads them", field("transpose").on()),
                false => {
                    "its diagonal must be minus the sum of the row's rates, or be left out".into()
                }
            }));
        }
        let rates = merged(row).filter(|&(to, rate)| rate > 0.0 && !(has_diagonal && to == from));
        rates.for_each(|(to, rate)| matrix.push(to, rate));
        Ok(())
    }

    fn columns_sum_to(&self, total: f64, tolerance: f64) -> bool {
        let mut columns = vec![0.0; self.states];
        self.edges.iter().for_each(|edge| columns[edge.to as usize] += edge.weight);
        columns.iter().all(|column: &f64| (column - total).abs() <= tolerance)
    }

    fn wrong_sum(&self, state: State, total: f64) -> Error {
        let [normalize, transpose, rates] =
            ["normalize", "transpose", "rates"].map(|name| field(name).on());
        let help = if self.is_called_rate {
            rate_advice()
        } else if self.columns_sum_to(1.0, ROUNDING_GAP) {
            format!(
                "the columns sum to 1, so {transpose} reads them as the sources; or else {normalize} scales each row"
            )
        } else {
            format!(
                "look for a missing or repeated transition; {rates} reads rates, and {normalize} scales each row of counts"
            )
        };
        let total = (total * 1e15).round() / 1e15;
        Error::input(format!("the probabilities from {} sum to {total}, not 1", self.quoted(state)))
            .with_help(help)
    }
}

fn weight_of(edges: &[Edge]) -> f64 {
    sum(0..edges.len(), &|place| edges[place].weight)
}

/// Each destination of a sorted `row`, with the sum of its weights.
fn merged(row: &[Edge]) -> impl Iterator<Item = (State, f64)> {
    row.chunk_by(|a, b| a.to == b.to).map(|same| (same[0].to, weight_of(same)))
}
