//! The totals of a pivot table, which are no state.

use statemill_runtime::text::quote;

use super::builder::{ChainBuilder, Meaning};
use super::{Names, State};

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
const TOLERANCE: f64 = 2e-2;

pub fn is_called_total(name: &str) -> bool {
    let letters = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
    NAMES.iter().any(|total| letters.clone().eq(total.chars()))
}

/// Removes the states that only hold the sums of the others.
pub(super) fn remove(builder: &mut ChainBuilder) {
    const MOST: usize = 4;
    let Names::Listed(names) = &builder.names else { return };
    // Totals in another language are known by their place and their numbers alone.
    let may_be_unnamed =
        builder.meaning == Meaning::Weights && builder.is_matrix && names.len() > 3;
    let candidates = (0..names.len()).rev().filter(|&state| {
        is_called_total(&names[state]) || (may_be_unnamed && state as State == last_row(builder))
    });
    let candidates = Vec::from_iter(candidates.take(MOST).map(|state| state as State));
    let totals = Vec::from_iter(candidates.into_iter().filter(|&state| is_total(builder, state)));
    for total in totals {
        let name = quote(&builder.name(total));
        builder.warnings.push(format!("{name} holds totals, and is not taken for a state"));
        builder.rewrite(|edge| {
            let is_kept = edge.from != total && edge.to != total;
            edge.from -= State::from(edge.from > total);
            edge.to -= State::from(edge.to > total);
            is_kept
        });
        if let Names::Listed(names) = &mut builder.names {
            names.shift_remove_index(total as usize);
        }
        builder.states -= 1;
        builder.zeros = None;
    }
}

fn last_row(builder: &ChainBuilder) -> State {
    builder.edges[builder.edges.len() - 1].from
}

fn is_total(builder: &ChainBuilder, state: State) -> bool {
    let edges = || builder.edges.iter().map(|edge| (edge.from, edge.to, edge.weight));
    let is_column = adds_up(builder.states, state, edges());
    let is_row =
        adds_up(builder.states, state, edges().map(|(from, to, weight)| (to, from, weight)));
    if !is_called_total(&builder.name(state)) {
        return is_column && is_row;
    }
    // Under shares, a last row holds the shares of all rows together.
    let is_last_row = builder.is_matrix && state == last_row(builder);
    if !edges().any(|(_, to, _)| to == state) {
        return is_row || is_last_row;
    }
    // Probabilities that sum to 1 with this state in them need it.
    let first = builder.edges[0].from;
    let first_sum: f64 = edges().filter(|edge| edge.0 == first).map(|edge| edge.2).sum();
    is_column && (first_sum - 1.0).abs() > TOLERANCE
}

/// Whether in every row the `column` holds the sum of the others.
fn adds_up(states: usize, column: State, cells: impl Iterator<Item = (State, State, f64)>) -> bool {
    let mut sums = vec![[0.0; 2]; states];
    cells.for_each(|(row, to, weight)| sums[row as usize][usize::from(to == column)] += weight);
    sums[column as usize] = [0.0; 2];
    sums.iter().any(|[_, total]| *total > 0.0)
        && sums.iter().all(|[others, total]| (others - total).abs() <= TOLERANCE * total)
}
