//! The totals of a pivot table, which are no state.

use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::builder::{ChainBuilder, Meaning};
use crate::space::{Names, State};

const NAMES: [&str; 10] = [
    "all",
    "total",
    "totals",
    "grandtotal",
    "sum",
    "rowtotal",
    "rowsum",
    "columntotal",
    "columnsum",
    "totalresult",
];
/// Shares are rounded before they are shown, and their total is not.
const ROUNDED: f64 = 2e-2;
const EXACT: f64 = 1e-9;

pub fn is_called_total(name: &str) -> bool {
    let letters = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
    // A chain may have millions of names, and most fail on their last letter.
    let last = letters.clone().next_back();
    NAMES.iter().any(|total| total.chars().next_back() == last && letters.clone().eq(total.chars()))
}

impl ChainBuilder {
    /// Removes the states that the user has `named` as totals, or else those that plainly are.
    pub fn remove_totals(&mut self, named: Option<&[&str]>) -> Result<()> {
        let Some(names) = self.listed_names().filter(|_| self.has_edges()) else { return Ok(()) };
        let find = |name: &&str| {
            let missing = || Error::input(format!("no row or column is called {}", quote(name)));
            Ok(names.get_index_of(*name).ok_or_else(missing)? as State)
        };
        let mut totals = match named {
            Some(named) => named.iter().map(find).collect::<Result<_>>()?,
            None => self.plain_totals(),
        };
        totals.sort_unstable();
        totals.dedup();
        for &total in totals.iter().rev() {
            if named.is_none() {
                let name = self.quoted(total);
                self.warnings.push(format!("{name} holds totals, and is not taken for a state"));
            }
            self.remove(total);
        }
        let Some(state) = named.is_none().then(|| self.doubtful_total()).flatten() else {
            return Ok(());
        };
        let [this, none] = [&self.name(state), "none"].map(|name| field("totals").is(name));
        Err(Error::input(format!("{} may be a state, or hold totals", self.quoted(state)))
            .with_help(format!("{this} leaves it out, and {none} takes it for a state")))
    }

    fn remove(&mut self, state: State) {
        self.rewrite(|edge| {
            let is_kept = edge.from != state && edge.to != state;
            edge.from -= State::from(edge.from > state);
            edge.to -= State::from(edge.to > state);
            is_kept
        });
        if let Names::Listed(names) = &mut self.names {
            names.shift_remove_index(state as usize);
        }
        self.states -= 1;
        self.zeros = None;
    }

    fn called_total(&self) -> impl Iterator<Item = State> {
        let names = (0..).zip(self.listed_names().into_iter().flatten());
        names.filter(|(_, name)| is_called_total(name)).map(|(state, _)| state)
    }

    fn rows(&self) -> impl Iterator<Item = (State, State, f64)> + Clone {
        self.edges.iter().map(|edge| (edge.from, edge.to, edge.weight))
    }

    fn columns(&self) -> impl Iterator<Item = (State, State, f64)> + Clone {
        self.rows().map(|(from, to, weight)| (to, from, weight))
    }

    /// The states that are called totals and add up, and a last row and column that both add up.
    fn plain_totals(&self) -> Vec<State> {
        const MOST: usize = 4;
        let last_row = self.edges[self.edges.len() - 1].from;
        let is_total = |&state: &State| {
            if !self.rows().any(|(_, to, _)| to == state) {
                // Under shares, a last row holds the shares of all rows together.
                return self.is_matrix && state == last_row
                    || adds_up(self.states, state, self.columns(), ROUNDED);
            }
            // Probabilities that sum to 1 with this state in them need it.
            let first_row = self.rows().filter(|edge| edge.0 == self.edges[0].from);
            adds_up(self.states, state, self.rows(), ROUNDED)
                && (first_row.map(|edge| edge.2).sum::<f64>() - 1.0).abs() > ROUNDED
        };
        let mut totals = Vec::from_iter(self.called_total().take(MOST).filter(is_total));
        if self.meaning == Meaning::Weights
            && self.is_matrix
            && self.states > 3
            && adds_up(self.states, last_row, self.rows(), EXACT)
            && adds_up(self.states, last_row, self.columns(), EXACT)
        {
            totals.push(last_row);
        }
        totals
    }

    /// A state that may be a margin. Probabilities need no such search, since their sums show one.
    fn doubtful_total(&self) -> Option<State> {
        if self.meaning == Meaning::Probabilities {
            return None;
        }
        let mut is_left = vec![false; self.states];
        self.rows().for_each(|(from, ..)| is_left[from as usize] = true);
        let is_last = |state: State| self.is_matrix && state as usize + 1 == self.states;
        let mut called = self.called_total().filter(|_| self.meaning == Meaning::Weights);
        let called = called.find(|&state| !is_left[state as usize] || is_last(state));
        if called.is_some() || !self.is_matrix {
            return called;
        }
        margin(self.states, self.rows()).or_else(|| margin(self.states, self.columns()))
    }
}

/// Whether in every row the `column` holds the sum of the others.
fn adds_up(
    states: usize,
    column: State,
    cells: impl Iterator<Item = (State, State, f64)>,
    tolerance: f64,
) -> bool {
    let mut sums = vec![[0.0; 2]; states];
    cells.for_each(|(row, to, weight)| sums[row as usize][usize::from(to == column)] += weight);
    sums[column as usize] = [0.0; 2];
    sums.iter().any(|[_, total]| *total > 0.0)
        && sums.iter().all(|[others, total]| (others - total).abs() <= tolerance * total)
}

/// A column that in every row holds the sum of the others, or stands beside shares that sum to 1
/// or to 100 without it, as the size of a sample does.
fn margin(
    states: usize,
    cells: impl Iterator<Item = (State, State, f64)> + Clone,
) -> Option<State> {
    let cells = cells.filter(|&(.., weight)| weight > 0.0);
    let mut rows = vec![(0.0, 0); states];
    for (row, _, weight) in cells.clone() {
        rows[row as usize].0 += weight;
        rows[row as usize].1 += 1;
    }
    let filled = rows.iter().filter(|(_, count)| *count > 0).count();
    // A lone number that equals the one beside it is no sum.
    if rows.iter().all(|(_, count)| *count < 3) {
        return None;
    }
    let mut fits = vec![[0; 3]; states];
    for (row, column, weight) in cells {
        let others = rows[row as usize].0 - weight;
        let [sums, ones, hundreds] = &mut fits[column as usize];
        *sums += usize::from((others - weight).abs() <= ROUNDED * weight);
        // A small share, such as that of defaults, leaves the others near their total too.
        let is_beside = |total: f64| (others - total).abs() <= ROUNDED * total.min(weight);
        *ones += usize::from(is_beside(1.0));
        *hundreds += usize::from(is_beside(100.0));
    }
    let is_margin = |(state, [sums, shares @ ..]): (usize, &[usize; 3])| {
        *sums == filled || rows[state].1 == 0 && filled > 1 && shares.contains(&filled)
    };
    fits.iter().enumerate().position(is_margin).map(|state| state as State)
}
