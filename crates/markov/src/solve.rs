//! What a simulation estimates, computed instead.

use std::time::Instant;

use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::{Context, Error, Report, Result};

use crate::quantity::{Quantity, worst_error};
use crate::question::Route;
use crate::solver::{MAY_HIT, Number, Outlook, Solver, Task, Workshop};
use crate::{Chain, Limits, Question};

/// A job for [`solve`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solve {
    /// The walk to ask about.
    pub question: Question,
    /// Also find the probability of a hit within this many steps.
    pub within: Option<u64>,
    /// Give fractions.
    pub exact: bool,
    /// Where to give up.
    pub limits: Limits,
}

impl Solve {
    /// The answer to `question`, in floating point.
    pub fn new(question: Question) -> Self {
        Self { question, within: None, exact: false, limits: Limits::default() }
    }
}

/// What [`solve`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Solution {
    /// The probability of ever reaching a target.
    pub hit_probability: Quantity,
    /// The mean of the steps until then. It is infinite unless a hit is certain.
    pub mean_steps: Quantity,
    /// Their variance, likewise.
    pub variance_steps: Quantity,
    /// The limit on the steps for `within_probability`.
    pub within: Option<u64>,
    /// The probability of reaching a target within that many steps.
    pub within_probability: Option<Quantity>,
    /// The mean of the visits to the counted state, until a walk hits or no longer can.
    pub mean_visits: Option<Quantity>,
    /// The mean of the rewards until a hit. It is infinite unless a hit is certain.
    pub mean_reward: Option<Quantity>,
    /// A bound on the relative error of all these values.
    pub relative_error: f64,
    /// The number of the chain's states.
    pub states: usize,
    /// The number of its transitions.
    pub transitions: usize,
}

/// Answers the question of `job` about `chain`, within a relative error of 1e-6, or fails.
pub fn solve(context: &Context, chain: &Chain, job: &Solve) -> Result<Report<Solution>> {
    let (backend, start) = (Backend::without_gpu(context, "solving a chain")?, Instant::now());
    let route = Route::new(context, chain, &job.question, false)?;
    if route.deadline.is_some() && job.within.is_some() {
        return Err(Error::input("the property has a last step, so --within cannot add one"));
    }
    let outlook = Outlook::new(&chain.matrix, &route.open, &route.goal, &[route.start]);
    let workshop = Workshop { context, chain, limits: job.limits };
    let compute = |wanted: Wanted| {
        let task = Part { route: &route, outlook: &outlook, wanted };
        if job.exact { workshop.exact(&task) } else { workshop.bounded(&task) }
    };
    let one = |wanted: Option<Wanted>| {
        wanted.map(|wanted| compute(wanted).map(|mut values| values.remove(0))).transpose()
    };
    let (within, moments) = (job.within.or(route.deadline), compute(Wanted::Moments)?);
    let hit_probability = compute(Wanted::Hit(None))?.remove(0);
    let within_probability = one(within.map(|steps| Wanted::Hit(Some(steps))))?;
    let mean_visits = one(route.counted.as_deref().map(Wanted::Visits))?;
    let mean_reward = one(route.rewards.as_deref().map(Wanted::Reward))?;
    let optional = [&within_probability, &mean_visits, &mean_reward].into_iter().flatten();
    let solution = Solution {
        relative_error: worst_error(optional.chain(&moments).chain([&hit_probability])),
        hit_probability,
        mean_steps: moments[0].clone(),
        variance_steps: moments[1].clone(),
        within,
        within_probability,
        mean_visits,
        mean_reward,
        states: chain.matrix.len(),
        transitions: chain.transitions(),
    };
    Ok(Report::new(solution, backend.run(start.elapsed(), chain.matrix.len() as f64)))
}

#[derive(Clone, Copy)]
enum Wanted<'a> {
    Hit(Option<u64>),
    Moments,
    Visits(&'a [bool]),
    Reward(&'a [f64]),
}

struct Part<'a> {
    route: &'a Route,
    outlook: &'a Outlook,
    wanted: Wanted<'a>,
}

impl Task for Part<'_> {
    fn run<N: Number>(&self, solver: &Solver<N>) -> Result<Vec<Quantity>> {
        let (Route { start, open, goal, .. }, outlook) = (self.route, self.outlook);
        match self.wanted {
            Wanted::Hit(last) => solver.until(open, goal, (0, last), false, &[*start]),
            Wanted::Moments => solver.moments(outlook, *start),
            Wanted::Reward(rewards) => {
                solver.reward_to_hit(outlook, |state| rewards[state as usize], &[*start])
            }
            Wanted::Visits(counted) => {
                let hopeful = outlook
                    .components
                    .iter()
                    .filter(|members| outlook.flags[members[0] as usize] & MAY_HIT != 0);
                solver.total(
                    hopeful,
                    counted.iter().map(|&is_counted| is_counted.into()),
                    &[*start],
                )
            }
        }
    }
}
