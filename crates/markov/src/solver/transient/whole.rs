//! Exact steps, in whole numbers over one denominator.
//!
//! A fraction's digits grow with every step, and reducing it takes their square. So only the values
//! that are asked for are reduced.

use dashu_base::Gcd;
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use statemill_runtime::Result;

use super::{Span, Step, Sums};
use crate::number::Number;
use crate::solver::Solver;

/// Multiplying so many words counts as one operation on fractions.
const WORDS_PER_OPERATION: u64 = 64;

/// The least common denominator of some `numbers`, and their numerators over it.
fn over_one_denominator<'n, N: Number + 'n>(
    numbers: impl Iterator<Item = &'n N> + Clone,
) -> (UBig, Vec<IBig>) {
    let fractions = numbers.map(|own| own.fraction().expect("only fractions come here"));
    let multiple = |all: UBig, own: &RBig| own.denominator() / (&all).gcd(own.denominator()) * all;
    let common = fractions.clone().fold(UBig::ONE, multiple);
    let numerators = fractions.map(|own| own.numerator() * (&common / own.denominator())).collect();
    (common, numerators)
}

impl<N: Number> Solver<'_, N> {
    /// For each span, what the `probes` have `earned` in its steps, and `kept` at its end.
    pub(super) fn in_whole_numbers(
        &self,
        step: &Step<N>,
        [kept, earned]: [&[N]; 2],
        spans: &[Span],
        probes: &[u32],
    ) -> Result<Sums<N>> {
        let (rows, effort) = (&step.rows, &self.effort);
        let (scale, numerators) = over_one_denominator(rows.weights.iter().chain(earned));
        let (shares, earned) = numerators.split_at(rows.weights.len());
        let (mut denominator, mut vector) = over_one_denominator(kept.iter());
        let mut taken = 0;
        let values = Span::in_order(spans, |_, more| {
            for _ in 0..more.steps() {
                let words = (denominator.as_words().len() * scale.as_words().len()) as u64;
                let operations = rows.size() * (1 + words / WORDS_PER_OPERATION);
                if !effort.can_afford(operations) {
                    return Err(effort.out_of_effort(format!("only {taken} steps were taken")));
                }
                effort.monitor.check()?;
                effort.spend(operations);
                taken += 1;
                let of_row = |row: usize| {
                    let term =
                        |entry: usize| &shares[entry] * &vector[rows.targets[entry] as usize];
                    let first = &earned[row] * &denominator;
                    rows.span(row as u32).fold(first, |sum, entry| sum + term(entry))
                };
                vector = (0..vector.len()).map(of_row).collect();
                // Where rows have unlike denominators, most of the scale cancels again.
                let shared = |all: UBig, own: &IBig| if all.is_one() { all } else { all.gcd(own) };
                let common = vector.iter().fold(scale.clone(), shared);
                if !common.is_one() {
                    vector.iter_mut().for_each(|own| *own /= &common);
                }
                denominator *= &scale / common;
            }
            let value = |&probe: &u32| {
                let numerator = vector[probe as usize].clone();
                N::of_fraction(&RBig::from_parts(numerator, denominator.clone()))
            };
            Ok(probes.iter().map(value).collect())
        })?;
        Ok(Sums { values, error: 0.0, slack: 0.0 })
    }
}
