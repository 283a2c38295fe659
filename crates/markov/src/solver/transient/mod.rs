//! Walks of a given number of steps, or of a given time.
//!
//! Continuous time is uniformised: the chain steps at the ticks of one Poisson clock that is faster
//! than any state, and most states often stay put.

mod gpu;
mod products;
mod series;
mod sliced;
mod squaring;
mod ticks;
mod whole;

use statemill_runtime::message::field;
use statemill_runtime::{Error, Result};

use self::ticks::{Gathering, Ticks};
use super::{Components, Solver, Values};
use crate::number::{Number, careful_sum, row_error, sum};
use crate::space::Rows;
use crate::space::{State, Time};
use crate::tuning::SORTING_WINDOW;

/// A fraction's digits grow with every step.
pub const MAX_EXACT_STEPS: u64 = 10_000;
/// More ticks than this would leave nothing of 128 bits.
const MAX_TICKS: f64 = 1e28;
/// The clock is this much faster than the fastest state, so that staying put is known to many digits.
const CLOCK_HEADROOM: f64 = 1.0625;
/// What rounding the clock's rate, and its product with a time, can do to a value in a double's range.
const CLOCK_ERROR: f64 = 1000.0 * f64::EPSILON;
const OUTSIDE: u32 = u32::MAX;

/// How long a walk lasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    Steps(u64),
    Time(f64),
}

impl Span {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Steps(steps) => steps as f64,
            Self::Time(time) => time,
        }
    }

    /// Its length, where time is known to be discrete.
    pub fn steps(self) -> u64 {
        let Self::Steps(steps) = self else { unreachable!("continuous time has no steps") };
        steps
    }

    pub fn is_zero(self) -> bool {
        self.to_f64() == 0.0
    }

    /// What is left of it after an `earlier` one.
    pub fn after(self, earlier: Self) -> Self {
        match (self, earlier) {
            (Self::Steps(steps), Self::Steps(earlier)) => {
                Self::Steps(steps.saturating_sub(earlier))
            }
            _ => Self::Time(self.to_f64() - earlier.to_f64()),
        }
    }

    /// Calls `visit` with the place of each of `spans` from the shortest on, and with what it has
    /// more than the one before. The results are joined in the order of the spans.
    pub fn in_order<T>(
        spans: &[Self],
        mut visit: impl FnMut(usize, Self) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut order = Vec::from_iter(0..spans.len());
        order.sort_by(|&a, &b| spans[a].to_f64().total_cmp(&spans[b].to_f64()));
        let mut results = Vec::from_iter(spans.iter().map(|_| Vec::new()));
        let mut reached = None;
        for place in order {
            let span = spans[place];
            results[place] =
                visit(place, reached.replace(span).map_or(span, |own| span.after(own)))?;
        }
        Ok(results.into_iter().flatten().collect())
    }
}

/// One tick, among the open states that walks from some roots meet.
struct Step<N> {
    members: Vec<State>,
    /// Each state's place among them.
    places: Vec<u32>,
    rows: Rows<N>,
    /// The ticks in a unit of time, or 1.
    rate: f64,
    /// Whether no walk leaves them.
    is_closed: bool,
    /// A bound on the relative error that one product adds.
    error: f64,
}

/// For each span, a value for each of some places; and bounds on their relative and absolute error.
struct Sums<N> {
    values: Vec<N>,
    error: f64,
    slack: f64,
}

impl<N: Number> Sums<N> {
    fn plus(&self, other: &Self) -> Self {
        Self {
            values: self.values.iter().zip(&other.values).map(|(a, b)| a.plus(b)).collect(),
            error: self.error.max(other.error),
            slack: self.slack + other.slack,
        }
    }
}

impl<N: Number> Step<N> {
    fn new(solver: &Solver<N>, open: &[bool], roots: &[State]) -> Self {
        let matrix = solver.matrix;
        let mut members =
            Components::find(matrix, |state| open[state as usize], roots).states().to_vec();
        members.sort_unstable();
        let length = |&state: &State| {
            matrix.successors(state).iter().filter(|&&to| to != state && open[to as usize]).count()
        };
        members.chunks_mut(SORTING_WINDOW).for_each(|window| window.sort_by_cached_key(length));
        let mut places = vec![OUTSIDE; matrix.len()];
        (0..).zip(&members).for_each(|(place, &member)| places[member as usize] = place);
        let leaving = |&state: &State| {
            let onward = matrix.span(state).filter(|&entry| matrix.targets[entry] != state);
            careful_sum(&Vec::from_iter(onward.map(|entry| solver.weights[entry].clone())))
        };
        let is_continuous = solver.time == Time::Continuous;
        let leaving = Vec::from_iter(members.iter().filter(|_| is_continuous).map(leaving));
        let fastest = leaving.iter().map(N::to_double).fold(0.0, f64::max);
        let rate = if fastest > 0.0 { CLOCK_HEADROOM * fastest } else { 1.0 };
        let mut rows = Rows::with_capacity(
            members.len(),
            members.iter().map(|member| length(member) + 1).sum(),
        );
        let clock = N::of(rate);
        for (place, &member) in members.iter().enumerate() {
            if is_continuous {
                rows.push(place as u32, clock.minus(&leaving[place]).over(&clock));
            }
            for entry in matrix.span(member) {
                let to = matrix.targets[entry];
                if open[to as usize] && !(is_continuous && to == member) {
                    rows.push(places[to as usize], solver.weights[entry].over(&clock));
                }
            }
            rows.end_row();
        }
        let is_closed = members
            .iter()
            .flat_map(|&member| matrix.successors(member))
            .all(|&to| open[to as usize]);
        let widest = members.iter().map(|&member| matrix.span(member).len()).max().unwrap_or(0);
        // Staying put is a difference, which magnifies the three roundings of the leaving rate.
        let share_error = match is_continuous {
            true => (3.0 / (CLOCK_HEADROOM - 1.0) + 2.0) * N::ROUNDING,
            false => row_error::<N>(widest),
        };
        let error = share_error + (widest + 4) as f64 * N::ROUNDING;
        Self { members, places, rows, rate, is_closed, error }
    }

    fn ticks(&self, span: Span) -> Result<Ticks> {
        match span {
            Span::Steps(steps) if N::TOLERANCE.is_none() && steps > MAX_EXACT_STEPS => {
                Err(Error::limit(format!("fractions are for at most {MAX_EXACT_STEPS} steps")))
            }
            Span::Steps(steps) => Ok(Ticks::exactly(steps)),
            Span::Time(_) if N::TOLERANCE.is_none() => Err(Error::input(format!(
                "a probability within a time is no fraction, so it cannot go with {}",
                field("exact").on()
            ))),
            Span::Time(time) if time * self.rate > MAX_TICKS => Err(Error::limit(format!(
                "the time {time:e} is more than {MAX_TICKS:e} stays in the fastest state"
            ))),
            Span::Time(time) => Ok(Ticks::poisson(time * self.rate)),
        }
    }
}

impl<N: Number> Solver<'_, N> {
    /// Takes the `values` of `roots` a `span` back in time, in which open states earn their `gains`.
    pub(super) fn look_back(
        &self,
        open: &[bool],
        gains: Option<&[f64]>,
        span: Span,
        values: &mut Values<N>,
        roots: &[State],
    ) -> Result<()> {
        let earlier = self.look_back_by_each(open, gains, &[span], values, roots)?.remove(0);
        for ((&root, value), error) in roots.iter().zip(earlier.values).zip(earlier.errors) {
            values.values[root as usize] = value;
            values.errors[root as usize] = error;
        }
        values.slack = earlier.slack;
        Ok(())
    }

    /// The same for each of `spans`, in the order of the roots.
    pub(super) fn look_back_by_each(
        &self,
        open: &[bool],
        gains: Option<&[f64]>,
        spans: &[Span],
        later: &Values<N>,
        roots: &[State],
    ) -> Result<Vec<Values<N>>> {
        let step = Step::new(self, open, roots);
        let ticks: Vec<Ticks> =
            spans.iter().map(|&span| step.ticks(span)).collect::<Result<_>>()?;
        let probes = Vec::from_iter(
            roots.iter().map(|&root| step.places[root as usize]).filter(|&place| place != OUTSIDE),
        );
        let kept = step.members.iter().map(|&member| later.values[member as usize].clone());
        let earned = step.members.iter().map(|&member| {
            let on_leaving =
                sum(self.matrix.span(member), &|entry| match self.matrix.targets[entry] as usize {
                    to if open[to] => N::of(0.0),
                    to => self.weights[entry].times(&later.values[to]),
                });
            on_leaving
                .plus(&N::of(gains.map_or(0.0, |gains| gains[member as usize])))
                .over(&N::of(step.rate))
        });
        let (kept, earned) = (Vec::from_iter(kept), Vec::from_iter(earned));
        let Sums { values, error, slack } = if N::TOLERANCE.is_none() {
            self.in_whole_numbers(&step, [&kept, &earned], spans, &probes)?
        } else {
            let at_end = self.series(&step, kept, Gathering::AtEnd, &ticks, &probes)?;
            at_end.plus(&self.series(&step, earned, Gathering::OnTheWay, &ticks, &probes)?)
        };
        let clock_error = if self.time == Time::Continuous { CLOCK_ERROR } else { 0.0 };
        let error = later.errors.iter().copied().fold(0.0, f64::max)
            + error
            + 2.0 * step.error
            + clock_error;
        let (mut sums, slack) = (values.into_iter(), later.slack + slack);
        let of_span = |_| {
            let value = |&root: &State| match open[root as usize] {
                true => sums.next().expect("an open root is a probe"),
                false => later.values[root as usize].clone(),
            };
            Values {
                values: roots.iter().map(value).collect(),
                errors: vec![error; roots.len()],
                slack,
            }
        };
        Ok(spans.iter().map(of_span).collect())
    }

    /// What [`Self::look_back`] does to values, done to the flags that say how a walk may end.
    pub(super) fn flags_back(&self, open: &[bool], span: Span, flags: &mut Vec<u8>) -> Result<()> {
        let mut left = match span {
            Span::Steps(steps) => steps,
            Span::Time(0.0) => 0,
            // In any time at all a walk may stay where it is, or go anywhere.
            Span::Time(_) => {
                let all = Vec::from_iter(self.matrix.states());
                Components::find(self.matrix, |state| open[state as usize], &all).spread(
                    self.matrix,
                    flags,
                    0,
                );
                0
            }
        };
        // Brent's method finds the period with which the flags come to repeat.
        let mut marker = flags.clone();
        let mut since_marker = 0;
        let mut patience = 1;
        while left > 0 {
            self.effort.monitor.check()?;
            let next = |state: State| match open[state as usize] {
                true => self
                    .matrix
                    .successors(state)
                    .iter()
                    .fold(0, |all, &to| all | flags[to as usize]),
                false => flags[state as usize],
            };
            let earlier = Vec::from_iter(self.matrix.states().map(next));
            if std::mem::replace(flags, earlier) == *flags {
                break;
            }
            left -= 1;
            since_marker += 1;
            if *flags == marker {
                left %= since_marker;
            } else if since_marker == patience {
                marker.clone_from(flags);
                since_marker = 0;
                patience *= 2;
            }
        }
        Ok(())
    }
}
