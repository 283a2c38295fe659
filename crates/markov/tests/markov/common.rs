//! Chains for tests.

use proptest::prelude::*;
use statemill_markov::Chain;

/// A chain on the states "0", "1", ... whose rows are lists of destinations and weights.
pub fn weighted(rows: &[Vec<(usize, u32)>]) -> Chain {
    let names: Vec<String> = (0..rows.len()).map(|state| state.to_string()).collect();
    let edges = rows.iter().zip(&names).flat_map(|(row, from)| {
        let (names, total) =
            (&names, row.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>());
        row.iter().map(move |&(to, weight)| {
            (&**from, &*names[to % names.len()], f64::from(weight) / total)
        })
    });
    Chain::from_edges(edges).unwrap()
}

pub fn chains() -> impl Strategy<Value = Chain> {
    let row = prop::collection::vec((0..100usize, 1..20u32), 1..7);
    prop::collection::vec(row, 1..12).prop_map(|rows| weighted(&rows))
}
