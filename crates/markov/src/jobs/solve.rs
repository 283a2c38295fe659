//! What a simulation estimates, computed instead.

use std::time::Instant;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::number::{parse_count, serialize_real};
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient};

use super::ranges;
use super::subject::Subject;
use crate::check::{Question, Reachability, Starts};
use crate::explore::Extent;
use crate::property::Optimum;
use crate::quantity::{Quantity, worst_error, worst_margin};
use crate::solver::{Accuracy, Clock, Driver, Gathered, Limits, Query, Span, Until};
use crate::space::{Space, parse_fraction};

/// The most solutions in one table.
const MAX_ROWS: usize = 10_000_000;

/// Finds how likely a target is and how long it takes, within a relative error of 1e-6, or fails.
///
/// ```
/// use statemill_markov::{Chain, Question, Solve};
/// use statemill_runtime::{Context, Job};
///
/// let chain = Chain::from_edges([("up", "up", 0.9), ("up", "down", 0.1), ("down", "down", 1.0)])?;
/// let job = Solve::new(Question::new("up", ["down"])).with_exact(true);
/// assert_eq!(job.run(&Context::new(), &chain)?.answer.mean_steps.to_string(), "10");
///
/// let by_year = job.with_horizons(vec![1.0, 2.0]).run_each(&Context::new(), &chain)?.answer;
/// assert_eq!(by_year[1].within_probability.as_ref().unwrap().to_string(), "19/100");
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Solve {
    /// The walk to ask about.
    pub question: Question,
    /// Also find the probability of a hit within this many steps, or this much continuous time.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub within: Option<u64>,
    /// In place of that, several numbers of steps, or times that need not be whole.
    pub horizons: Vec<f64>,
    /// Give fractions.
    pub exact: bool,
    /// Where to give up.
    pub limits: Limits,
}

/// What [`Solve`] found. In continuous time, a step is a transition.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Solution {
    /// The state that walks start in, if the job has several.
    pub start: Option<String>,
    /// The probability of ever reaching a target.
    pub hit_probability: Quantity,
    /// The mean of the steps until then. It is infinite unless a hit is certain.
    pub mean_steps: Quantity,
    /// Their variance, likewise.
    pub variance_steps: Quantity,
    /// In continuous time, the mean of the time until then.
    pub mean_time: Option<Quantity>,
    /// Its variance.
    pub variance_time: Option<Quantity>,
    /// The limit on the steps for `within_probability`.
    pub within: Option<u64>,
    /// Or the limit on the time.
    pub within_time: Option<f64>,
    /// The probability of reaching a target within that limit.
    pub within_probability: Option<Quantity>,
    /// The mean of the visits to the counted state, until a walk hits or no longer can.
    pub mean_visits: Option<Quantity>,
    /// The mean of the rewards until a hit. It is infinite unless a hit is certain.
    pub mean_reward: Option<Quantity>,
    /// A bound on the relative error of all these values.
    #[serde(serialize_with = "serialize_real")]
    pub relative_error: f64,
    /// Where rewards cancel or a value is tiny, and that is above 1e-6: a bound on their absolute error.
    pub absolute_error: Option<f64>,
    /// The number of the chain's states.
    pub states: usize,
    /// The number of its transitions.
    pub transitions: usize,
}

impl Solve {
    /// The answer to `question`, in floating point.
    pub fn new(question: Question) -> Self {
        Self { question, ..Self::default() }
    }

    /// Sets `within` or `horizons` from a number, a list or a range: `30`, `1,2,5` or `0:0.5:10`.
    pub fn set_within(&mut self, text: &str) -> Result<()> {
        self.within = parse_count(text).ok();
        let horizon = |text: &String| {
            let value = parse_fraction(text).map(|value| value.to_f64().value());
            value.ok_or_else(|| {
                Error::input(format!("{} is not like 30, 1,2,5 or 0:0.5:10", quote(text)))
            })
        };
        let texts = if self.within.is_some() { Ok(Vec::new()) } else { ranges::expand(text) };
        let horizons = texts.and_then(|texts| texts.iter().map(horizon).collect());
        self.horizons = horizons.map_err(|error| error.at(field("within")))?;
        Ok(())
    }

    fn spans(&self, space: &Space, deadline: Option<Span>) -> Result<Vec<Span>> {
        let within = field("within");
        let of_horizon = |&horizon: &f64| match horizon {
            _ if !(0.0..f64::INFINITY).contains(&horizon) => {
                Err(Error::input(format!("{within} cannot be {horizon}")))
            }
            _ if space.is_continuous() => Ok(Span::Time(horizon)),
            _ if horizon.fract() == 0.0 && horizon < u64::MAX as f64 => {
                Ok(Span::Steps(horizon as u64))
            }
            _ => Err(Error::input(format!(
                "{within} counts steps in discrete time, so it cannot be {horizon}"
            ))),
        };
        match (self.within, &self.horizons[..], deadline) {
            (None, [], deadline) => Ok(Vec::from_iter(deadline)),
            (.., Some(_)) => Err(Error::input(format!(
                "the property has a last step, so {within} cannot add one"
            ))),
            (Some(time), [], _) if space.is_continuous() => Ok(vec![Span::Time(time as f64)]),
            (Some(steps), [], _) => Ok(vec![Span::Steps(steps)]),
            (None, horizons, _) => horizons.iter().map(of_horizon).collect(),
            _ => Err(Error::input("a job has `within` or `horizons`, not both")),
        }
    }

    /// A solution for each of the question's starts and each of the horizons.
    pub fn run_each(
        &self,
        context: &Context,
        subject: &dyn Subject,
    ) -> Result<Report<Vec<Solution>>> {
        context.noting(|context| self.run_up_to(context, subject, MAX_ROWS))
    }

    fn run_up_to(
        &self,
        context: &Context,
        subject: &dyn Subject,
        most: usize,
    ) -> Result<Report<Vec<Solution>>> {
        let scope = self.question.scope(subject.model()?)?;
        self.limits.validate()?;
        let backend = Backend::of(context)?;
        let start = Instant::now();
        subject.require_chain()?;
        let need = scope.need_of_walk(&self.question);
        let extent = need
            .as_ref()
            .map(|need| Extent { open: Some((&need.open, &scope.definitions)), limit: None });
        let space = &*match extent
            .map_or(Ok(None), |extent| subject.part(context, &scope.model, extent))?
        {
            Some((part, _)) => {
                Monitor::of(context).note_all(&part.warnings);
                part.into()
            }
            None => subject.space(context, &scope.model)?,
        };
        let asked = Reachability::new(context, &scope, space, &self.question)?.with_goal()?;
        let (starts, spans) = (&asked.starts, self.spans(space, asked.path.last)?);
        let rows =
            spans.len().max(1) * if starts.shares.is_some() { 1 } else { starts.states.len() };
        if rows > most {
            let error = Error::limit(format!(
                "its starts and horizons make {rows} solutions, not at most {most}"
            ));
            return Err(if most == 1 {
                error.with_help("`run_each` gives them all")
            } else {
                error
            });
        }
        if self.exact
            && asked.rewards.is_some()
            && space.rewards.values().any(|own| own.of_transitions.is_some())
        {
            return Err(Error::input("the rewards of transitions are not kept as fractions"));
        }
        let driver = Driver::new(context, space, backend, self.limits);
        let mut columns = Columns::new(&driver, &asked, &spans, Accuracy::exact_if(self.exact))?;
        if let Some(shares) = &starts.shares {
            columns.mix(shares, self.exact);
        }
        let solutions = columns.into_rows(space, &driver, starts, &spans);
        Ok(Report::new(solutions, driver.record(start.elapsed())?))
    }
}

impl Job for Solve {
    type Input<'a> = &'a dyn Subject;
    type Answer = Solution;

    fn compute(&self, context: &Context, subject: &dyn Subject) -> Result<Report<Solution>> {
        Ok(self.run_up_to(context, subject, 1)?.map(|mut solutions| solutions.remove(0)))
    }
}

/// Each kind of value for each start. One that is not wanted is empty.
struct Columns {
    hits: Vec<Quantity>,
    /// The means and the variances, of the steps and of the time.
    moments: [[Vec<Quantity>; 2]; 2],
    /// For each span.
    within: Vec<Vec<Quantity>>,
    visits: Vec<Quantity>,
    rewards: Vec<Quantity>,
}

impl Columns {
    fn new(
        driver: &Driver,
        asked: &Reachability,
        spans: &[Span],
        accuracy: Accuracy,
    ) -> Result<Self> {
        let Reachability { path, starts: Starts { states: roots, .. }, .. } = asked;
        let outlook = &path.outlook(&driver.space()?.matrix, roots);
        let compute = |query: Query| driver.run(&query, roots, accuracy);
        let within =
            if spans.is_empty() { Vec::new() } else { compute(Query::Within(path, spans))? };
        let clocks = &[Clock::Steps, Clock::Time][..1 + usize::from(driver.held.is_continuous())];
        let all_moments = compute(Query::Moments(outlook, clocks))?;
        let moments = [0, 1].map(|clock| {
            let pairs = all_moments.chunks(2 * roots.len()).nth(clock).unwrap_or_default();
            [0, 1].map(|moment| pairs.chunks(2).map(|pair| pair[moment].clone()).collect())
        });
        let visits =
            asked.counted.as_deref().map(|counted| compute(Query::Visits(outlook, counted)));
        let ever = Until { last: None, ..path.clone() };
        let earned = |rewards| {
            driver.rewards(rewards, Gathered::UntilHit(&ever), Optimum::Max, roots, accuracy)
        };
        Ok(Self {
            hits: compute(Query::Until(ever.clone()))?,
            moments,
            within: within.chunks(roots.len()).map(Vec::from).collect(),
            visits: visits.transpose()?.unwrap_or_default(),
            rewards: asked.rewards.as_deref().map(earned).transpose()?.unwrap_or_default(),
        })
    }

    /// Leaves one value of each kind, for a start that is drawn with these `shares`.
    fn mix(&mut self, shares: &[Quantity], exact: bool) {
        let mean = |values: &[Quantity]| {
            let mean = Quantity::sum(&Vec::from_iter(
                values.iter().zip(shares).map(|(value, share)| share.times(value)),
            ));
            if exact { mean } else { mean.into_double() }
        };
        for [means, variances] in self.moments.iter_mut().filter(|[means, _]| !means.is_empty()) {
            let overall = mean(means);
            for (variance, own) in
                variances.iter_mut().zip(means).filter(|_| overall.value.is_finite())
            {
                let offset = own.minus(&overall);
                *variance = variance.plus(&offset.times(&offset));
            }
        }
        let columns = self.moments.iter_mut().flatten().chain(&mut self.within);
        for column in columns.chain([&mut self.hits, &mut self.visits, &mut self.rewards]) {
            *column = Vec::from_iter((!column.is_empty()).then(|| mean(column)));
        }
    }

    fn into_rows(
        self,
        space: &Space,
        driver: &Driver,
        starts: &Starts,
        spans: &[Span],
    ) -> Vec<Solution> {
        let [[mean_steps, variance_steps], [mean_time, variance_time]] = &self.moments;
        let row = |(place, number): (usize, usize)| {
            let within = self.within.get(number).map(|values| &values[place]);
            let columns =
                self.moments.iter().flatten().chain([&self.hits, &self.visits, &self.rewards]);
            let all = columns.filter_map(|column| column.get(place)).chain(within);
            let (steps, time) = match spans.get(number) {
                Some(&Span::Steps(steps)) => (Some(steps), None),
                span => (None, span.map(|span| span.to_f64())),
            };
            Solution {
                start: (self.hits.len() > 1).then(|| space.name(starts.states[place]).into()),
                hit_probability: self.hits[place].clone(),
                mean_steps: mean_steps[place].clone(),
                variance_steps: variance_steps[place].clone(),
                mean_time: mean_time.get(place).cloned(),
                variance_time: variance_time.get(place).cloned(),
                within: steps,
                within_time: time,
                within_probability: within.cloned(),
                mean_visits: self.visits.get(place).cloned(),
                mean_reward: self.rewards.get(place).cloned(),
                relative_error: worst_error(all.clone()),
                absolute_error: worst_margin(all, driver.precision()),
                states: space.matrix.len(),
                transitions: space.transitions(),
            }
        };
        let places = (0..self.hits.len())
            .flat_map(|place| (0..spans.len().max(1)).map(move |number| (place, number)));
        places.map(row).collect()
    }
}
