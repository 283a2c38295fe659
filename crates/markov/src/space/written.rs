//! A small chain's numbers as they were written, and the fractions that they stand for.

use std::sync::OnceLock;

use dashu_ratio::RBig;

use super::{Matrix, State, Time};
use crate::number::{Fraction, Number, parse_fraction, sum};

/// Fractions are kept for chains of up to this many transitions.
pub const MAX_EXACT_TRANSITIONS: usize = 100_000;

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: State,
    pub to: State,
    pub weight: f64,
}

#[derive(Clone, Debug)]
pub struct Written {
    edges: Vec<(Edge, Box<str>)>,
    fractions: OnceLock<Vec<RBig>>,
}

impl Written {
    pub fn new(edges: Vec<(Edge, Box<str>)>) -> Self {
        Self { edges, fractions: OnceLock::new() }
    }

    pub fn of_fractions(fractions: Vec<RBig>) -> Self {
        Self { edges: Vec::new(), fractions: fractions.into() }
    }

    /// The weights of the `matrix` that was built from these numbers, exactly.
    pub fn fractions(&self, matrix: &Matrix, time: Time) -> &[RBig] {
        self.fractions.get_or_init(|| {
            let mut fractions = vec![RBig::ZERO; matrix.targets.len()];
            for (edge, text) in self.edges.iter().filter(|(edge, _)| edge.weight > 0.0) {
                if let Some(entry) = matrix.find(edge.from, edge.to) {
                    let fraction = parse_fraction(text).or(RBig::simplest_from_f64(edge.weight));
                    fractions[entry] += fraction.unwrap_or_default();
                }
            }
            for state in matrix.states() {
                let row = &mut fractions[matrix.span(state)];
                let total = sum(0..row.len(), &|place| Fraction::of_fraction(&row[place])).value;
                if total.is_zero() {
                    row.fill(RBig::ONE);
                } else if time == Time::Discrete {
                    row.iter_mut().for_each(|fraction| *fraction /= &total);
                }
            }
            fractions
        })
    }
}
