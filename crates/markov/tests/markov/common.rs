//! Chains for tests.

use proptest::prelude::*;
use statemill_markov::{Chain, Check, Quantity, Reading, Source};
use statemill_runtime::{Context, Job, Result};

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

pub fn read(name: &str, contents: &[u8], reading: &Reading) -> Result<Chain> {
    Source::read(name, contents, reading)?.chain(&Context::new())
}

pub fn model(text: &str) -> Chain {
    read("in.prism", text.as_bytes(), &Reading::new()).unwrap()
}

pub fn checked(context: &Context, chain: &Chain, property: &str) -> Result<Quantity> {
    Ok(Check::new(property).run(context, chain)?.answer.pop().unwrap().value.unwrap())
}

/// The `truth` is itself only known to a few roundings.
#[track_caller]
pub fn assert_within_bound(quantity: &Quantity, truth: f64) {
    let value = quantity.to_f64();
    let margin = quantity.absolute_error();
    assert!(
        value == truth || (value - truth).abs() <= margin + 2e-15 * truth.abs(),
        "{value}, not {truth} within {margin}"
    );
    assert!(
        margin <= 1e-6 * truth.abs().max(if truth == 0.0 { 1e-3 } else { 0.0 }),
        "{value} ± {margin}"
    );
}

#[track_caller]
pub fn assert_properties(chain: &Chain, cases: &[(&str, f64)]) {
    for &(property, truth) in cases {
        println!("{property}");
        assert_within_bound(&checked(&Context::new(), chain, property).unwrap(), truth);
    }
}

/// The message and the advice of an error that must come.
#[track_caller]
pub fn refusal<T>(outcome: Result<T>) -> String {
    let error = outcome.err().expect("it is refused");
    format!("{error}; {}", error.help().unwrap_or_default())
}
