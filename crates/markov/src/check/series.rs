//! One series of products for all the points of a study that differ only in a bound on steps or time.

use std::sync::{Mutex, PoisonError};

use statemill_runtime::Result;
use statemill_runtime::text::Position;

use super::checker::Checker;
use crate::model::syntax::{Expr, Given, Place};
use crate::quantity::Quantity;
use crate::solver::{Accuracy, Span, Until};
use crate::space::State;

/// A series gives at most this many values, for all its spans and roots.
const MOST_VALUES: usize = 1 << 20;
/// So many series are remembered, for a goal or rewards that vary too.
const MOST_SERIES: usize = 32;

/// The points of a study that have one space.
pub struct Neighbours {
    /// The constants of each.
    givens: Vec<Given>,
    known: Mutex<Vec<Known>>,
}

/// All that the values of a series depend on, besides its operator and its roots.
#[derive(PartialEq)]
pub enum Terms {
    /// It has no last moment.
    Path(Until),
    Rewards(Vec<f64>),
}

/// An operator with a bound.
pub struct Series<'a> {
    pub place: &'a Place,
    /// As it is written, with what a number of steps needs added.
    pub bound: (&'a Expr, i64),
    /// What that is at this point.
    pub span: Span,
    pub roots: &'a [State],
    pub accuracy: Accuracy,
}

struct Known {
    key: (Position, Accuracy, Vec<State>, Terms),
    /// In order.
    spans: Vec<Span>,
    values: Vec<Quantity>,
}

impl std::fmt::Debug for Neighbours {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Neighbours").finish_non_exhaustive()
    }
}

impl Neighbours {
    pub fn new(givens: Vec<Given>) -> Self {
        Self { givens, known: Mutex::default() }
    }
}

impl Checker<'_> {
    /// The values of the roots. `solve` gives those of some spans. Once a second point asks the same
    /// with another span, it gets the spans of all points.
    pub(super) fn share(
        &self,
        Series { place, bound: (bound, offset), span, roots, accuracy }: Series,
        terms: impl FnOnce() -> Terms,
        solve: impl FnOnce(&[Span]) -> Result<Vec<Quantity>>,
    ) -> Result<Vec<Quantity>> {
        let Some(Neighbours { givens, known }) = self.neighbours else { return solve(&[span]) };
        let key = (place.position, accuracy, roots.to_vec(), terms());
        let order = |a: &Span, b: &Span| a.to_f64().total_cmp(&b.to_f64());
        let values_of = |own: &Known| {
            let place = own.spans.binary_search_by(|other| order(other, &span)).ok();
            let place = place.filter(|&place| own.spans[place] == span)?;
            Some(own.values[place * roots.len()..][..roots.len()].to_vec())
        };
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        let mut spans = vec![span];
        if let Some(place) = known.iter().position(|own| own.key == key) {
            if let Some(values) = values_of(&known[place]) {
                return Ok(values);
            }
            known.remove(place);
            // A point whose bound is faulty says so when its turn comes.
            let others =
                givens.iter().filter_map(|given| self.scope.span_with(given, bound, offset).ok());
            spans.extend(others.filter(|other| {
                order(other, &span).is_gt() || givens.len() * roots.len() <= MOST_VALUES
            }));
            spans.sort_by(order);
            spans.dedup();
            let first = spans.partition_point(|other| order(other, &span).is_lt());
            spans.truncate(first + 1 + MOST_VALUES / roots.len().max(1));
            log::info!(
                "one series for {} points of the study, since only their bound differs",
                spans.len()
            );
        }
        let found = Known { key, values: solve(&spans)?, spans };
        let values = values_of(&found).expect("it has the span");
        if known.len() == MOST_SERIES {
            known.remove(0);
        }
        known.push(found);
        Ok(values)
    }
}
