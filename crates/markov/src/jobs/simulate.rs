//! Estimates from many independent trials.

use std::io::Read;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Share};
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use super::subject::Subject;
use crate::check::{Question, Reachability, Scope};
use crate::formats::prism::{append_property, parse_properties, prepend_properties};
use crate::property::{Formula, Measure, Properties, Property};
use crate::quantity::Quantity;
use crate::simulation::Interval;
use crate::simulation::direct::{DirectTrials, Request, System, has_hitting_time};
use crate::simulation::plan::{EstimatePlan, SimulationPlan};
use crate::simulation::result::{Aim, Estimates, Headline, SimulationResult, StepBin};
use crate::simulation::table::{Setup, TableTrials};
use crate::simulation::trace::{TracePlan, Tracing};
use crate::solver::{Accuracy, Driver, Query};

/// Estimates how likely a target is and how long it takes, from many trials.
///
/// It walks through a table of the chain where it can. In continuous time, for anything but one
/// question of reachability, or if it is to be [`Self::direct`], it compiles a model's commands and
/// builds none of its states. The two methods draw differently.
///
/// ```
/// use statemill_markov::{Chain, Simulation};
/// use statemill_runtime::{Context, Job};
///
/// let job = Simulation::default().with_trials(1000).with_seed(1);
/// let steps = job.run(&Context::new(), &Chain::nokotan())?.answer.steps.unwrap();
/// assert!(steps.low.unwrap() < 1688.0 && 1688.0 < steps.high.unwrap());
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
///
/// The question's property may be several, as in a property file, which then share their trials.
/// Each is `P` of `X`, `F`, `G`, `U`, `W` or `R`, or else `R` or `T` of `F`, `C<=t` or `I=t`. One
/// with a bound, such as `P>=0.9`, is tested.
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Simulation {
    /// The walk to repeat.
    pub question: Question,
    /// What messages call the text of its properties.
    #[setters(into)]
    pub name: String,
    /// How often to repeat it, which is 100,000 times by default. With a precision or a test it is
    /// how often at most, and the default is 1e10 or 1e7.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub trials: Option<u64>,
    /// What decides the draws.
    #[serde(deserialize_with = "lenient::count")]
    pub seed: u64,
    /// Build no states, even where a walk through a table could answer.
    pub direct: bool,
    /// A trial that has not ended after this many steps is cut off.
    #[serde(deserialize_with = "lenient::count")]
    pub max_steps: u64,
    /// The confidence of the intervals, above 0 and below 1.
    #[serde(deserialize_with = "lenient::probability")]
    pub confidence: f64,
    /// Stop once the interval is no wider than this: the hit probability's, or for a property of
    /// `R` or `T` the mean's.
    #[serde(deserialize_with = "lenient::optional_real")]
    pub precision: Option<f64>,
    /// The least and the most that one trial can earn, or take for `T`. A test needs it where the
    /// model does not show it. The job fails if a trial proves it wrong.
    pub reward_range: Option<[f64; 2]>,
    /// Count the hits by their number of steps, or in continuous time by their time.
    pub distribution: bool,
    /// The variables to follow over time. With any, there need be no property.
    pub trace: Tracing,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            question: Question::default(),
            name: "property".into(),
            trials: None,
            seed: 0,
            direct: false,
            max_steps: Self::DEFAULT_MAX_STEPS,
            confidence: Self::DEFAULT_CONFIDENCE,
            precision: None,
            reward_range: None,
            distribution: false,
            trace: Tracing::default(),
        }
    }
}

/// A way to say that a [`Simulation`] is [direct](Simulation::direct).
///
/// ```
/// use statemill_markov::{DirectSimulation, Question, Reading, Simulation, Source, Tracing};
/// use statemill_runtime::{Context, Job};
///
/// let text = "ctmc module shop n : int; [] true -> 3 : (n'=n+1); [] n>0 -> n : (n'=n-1); endmodule";
/// let source = Source::read("shop.sm", text.as_bytes(), &Reading::new())?;
/// let question = Question::of_property("P=? [ F<=10 n=9 ]; P>0.5 [ G<=10 n<9 ]");
/// let job = DirectSimulation::new(Simulation::new(question, 10_000, 1));
/// let found = job.with_trace(Tracing::new(["n"], 10.0)).run(&Context::new(), &source)?.answer;
/// assert_eq!(found.estimates[1].test.unwrap().holds, Some(true));
/// assert!((found.trace.unwrap().series[0].mean[100] - 3.0).abs() < 0.1);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
pub enum DirectSimulation {}

impl DirectSimulation {
    /// The same as `simulation.with_direct(true)`.
    #[expect(clippy::new_ret_no_self, reason = "there is only one simulation job")]
    pub fn new(simulation: Simulation) -> Simulation {
        simulation.with_direct(true)
    }
}

impl Simulation {
    /// The default of [`Self::confidence`].
    pub const DEFAULT_CONFIDENCE: f64 = 0.95;
    /// The default of [`Self::max_steps`].
    pub const DEFAULT_MAX_STEPS: u64 = 1_000_000;

    /// `trials` trials of `question`.
    pub fn new(question: Question, trials: u64, seed: u64) -> Self {
        Self { question, trials: Some(trials), seed, ..Self::default() }
    }

    /// Puts the properties of a file before its own. Messages call it `name`.
    pub fn read_properties(&mut self, name: &str, source: impl Read) -> Result<()> {
        self.name = name.into();
        prepend_properties(self.question.property.get_or_insert_default(), name, source)
    }

    /// Adds one more property.
    pub fn add_property(&mut self, property: &str) {
        append_property(self.question.property.get_or_insert_default(), property);
    }

    fn properties(&self) -> Result<Properties> {
        self.question.properties(&self.name)
    }

    fn scope(&self, subject: &dyn Subject) -> Result<Scope> {
        let (mut properties, model) = (self.properties()?, subject.model()?);
        if let Some(asked) = &self.question.property
            && let Some(own) = model.own_properties(asked)?
        {
            properties = parse_properties(&own, &self.name)?;
        }
        Scope::new(model, properties, self.question.texts().chain(&self.trace.variables))
    }

    /// The estimate that the question asks for.
    #[doc(hidden)]
    pub fn headline(&self, result: &SimulationResult) -> Headline {
        let of_table = || aim(&self.properties().unwrap_or_default(), result.reward.is_some());
        result.estimate_of(result.aim.unwrap_or_else(of_table))
    }

    /// Whether it asks one question, whose hits have a time.
    #[doc(hidden)]
    pub fn has_hitting_time(&self) -> Result<bool> {
        let Properties { list, .. } = self.properties()?;
        Ok(list.len() <= 1 && list.iter().all(has_hitting_time))
    }

    /// If it walks through a table: for each of `bins`, which must follow each other from step 0,
    /// the exact probability that a trial hits after that many steps.
    pub fn exact_shares(
        &self,
        context: &Context,
        subject: &dyn Subject,
        bins: &[StepBin],
    ) -> Result<Option<Vec<f64>>> {
        let scope = self.scope(subject)?;
        if self.reason_for_direct(&scope).is_some() {
            return Ok(None);
        }
        let space = subject.chain_space(context, &scope.model)?;
        let Reachability { path, starts, .. } =
            Reachability::new(context, &scope, &space, &self.question)?;
        let query = Query::Arrivals(&path, bins.iter().map(|bin| bin.last).collect());
        let shares = Driver::on_cpu(context, &space)?.run(
            &query,
            &starts.states,
            Accuracy::exact_if(false),
        )?;
        Ok(Some(shares.iter().map(Quantity::to_f64).collect()))
    }

    fn is_traced(&self) -> bool {
        !self.trace.variables.is_empty()
    }

    fn only_tests(&self, Properties { list, .. }: &Properties) -> bool {
        let is_test = |own: &Property| matches!(&own.formula, Formula::Operator(operator) if operator.bound.is_some());
        !self.is_traced() && !list.is_empty() && list.iter().all(is_test)
    }

    fn reason_for_direct(&self, scope: &Scope) -> Option<&'static str> {
        match scope.reason_for_direct(self.direct) {
            None if self.is_traced() => Some("there is a trace"),
            None if self.reward_range.is_some() => Some("each reward is held against a range"),
            reason => reason,
        }
    }

    fn validate(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::input(message));
        let Self { trials, confidence, precision, reward_range, .. } = *self;
        if trials == Some(0) {
            return refuse("a simulation needs at least 1 trial, not 0 trials".into());
        }
        if !(confidence > 0.0 && confidence < 1.0) {
            return refuse(format!("a confidence of {confidence} is not above 0 and below 1"));
        }
        if let Some(precision) = precision.filter(|width| !(width.is_finite() && *width > 0.0)) {
            return refuse(format!("a precision of {precision} is not a width above 0"));
        }
        if reward_range.is_some_and(|[low, high]| !(low <= high && (high - low).is_finite())) {
            return refuse(format!(
                "{} takes two finite numbers, the lower one first",
                field("reward_range")
            ));
        }
        if self.trace.paths > 0 && !self.is_traced() {
            return refuse(format!("{} is for {}", field("paths"), field("trace")));
        }
        if self.trace.within.is_some() && !self.is_traced() {
            return Err(Error::input(format!("{} is for {}", field("within"), field("trace")))
                .with_help("a property has its own bound, as in F<=10"));
        }
        Ok(())
    }

    /// The plan as far as both methods share it.
    fn plan(&self, properties: &Properties, max_steps: u64) -> SimulationPlan {
        let only_tests = self.only_tests(properties);
        let default_trials = match self.precision {
            Some(_) => 10_000_000_000,
            // A test whose bound is the truth never ends by itself. These tell 0.5 from 0.5007.
            None if only_tests => 10_000_000,
            None => 100_000,
        };
        SimulationPlan {
            seed: self.seed,
            seed_version: SEED_VERSION,
            trials: self.trials.unwrap_or(default_trials),
            max_steps,
            is_sequential: self.precision.is_some() || only_tests,
            estimates: Vec::new(),
            trace: None,
            model: None,
        }
    }

    fn estimate(&self, aim: Aim, rewards: bool) -> EstimatePlan {
        EstimatePlan {
            confidence: self.confidence,
            precision: self.precision.map(|width| (aim, width)),
            visits: self.question.count_visits.is_some(),
            rewards,
            distribution: self.distribution,
            ..EstimatePlan::default()
        }
    }

    fn count_by_table(
        &self,
        context: &Context,
        subject: &dyn Subject,
        scope: &Scope,
        share: &Share,
    ) -> Result<Counted<SimulationPlan>> {
        let space = subject.space_for_trials(context, &scope.model)?;
        let asked = Reachability::new(context, scope, &space, &self.question)?.with_goal()?;
        let setup =
            Setup { bins_steps: self.distribution, ..Setup::new(&space, asked, self.max_steps)? };
        let has_rewards = setup.rewards.is_some();
        let mut plan = self.plan(&scope.properties, setup.max_steps);
        plan.model = is_stored(share).then(|| setup.fingerprint());
        plan.estimates.push(EstimatePlan {
            cut_is_miss: setup.last_step == Some(setup.max_steps),
            losses: setup.rewards.iter().flatten().any(|&reward| reward < 0.0),
            ..self.estimate(aim(&scope.properties, has_rewards), has_rewards)
        });
        Counted::count(context, plan, &TableTrials::new(setup, self.seed)?, share)
    }

    fn count_directly(
        &self,
        context: &Context,
        subject: &dyn Subject,
        scope: &Scope,
        share: &Share,
    ) -> Result<Counted<SimulationPlan>> {
        let request = Request {
            question: &self.question,
            tracing: &self.trace,
            max_steps: self.max_steps,
            reward_range: self.reward_range.map(|[low, high]| Interval::new(low, high)),
        };
        let mut system =
            System::new(context, scope, subject.rows(context, &scope.model)?, request)?;
        share
            .stored_seed_version()
            .into_iter()
            .for_each(|version| system.follow_seed_version(version));
        if system.observers.is_empty() && (self.precision.is_some() || !self.is_traced()) {
            let what =
                if self.is_traced() { field("precision").to_string() } else { "this chain".into() };
            return Err(Error::input(format!(
                "{what} needs {} or {}",
                field("target"),
                field("property")
            )));
        }
        let mut plan = self.plan(&scope.properties, system.max_steps);
        plan.seed_version = system.seed_version();
        plan.model = is_stored(share).then(|| system.fingerprint(&self.question));
        plan.estimates.extend(system.observers.iter().map(|own| EstimatePlan {
            losses: true,
            direct: Some(own.reporting.clone()),
            ..self.estimate(own.reporting.aim, own.earnings.is_some())
        }));
        plan.trace = self.is_traced().then(|| TracePlan {
            names: system.traced.names.clone(),
            times: system.traced.times.clone(),
            shares: self.trace.quantiles.clone(),
            is_continuous: scope.model.is_continuous(),
            confidence: self.confidence,
            paths: self.trace.paths.min(plan.trials),
        });
        plan.trace.iter().try_for_each(TracePlan::require_room)?;
        let trials = DirectTrials::new(&system, &plan, Cpu::of(context)?.threads());
        let mut counted = Counted::count(context, plan, &trials, share)?;
        trials.require_sound(&counted.tally, Monitor::of(context))?;
        counted.run.method = Some("direct");
        Ok(counted)
    }
}

fn is_stored(share: &Share) -> bool {
    share.shard.is_some() || share.checkpoint.is_some()
}

/// What a walk through a table is asked to estimate.
fn aim(properties: &Properties, has_rewards: bool) -> Aim {
    match properties.list.first().and_then(|property| property.formula.measure()) {
        Some(Measure::Reward(..)) if has_rewards => Aim::Reward,
        Some(Measure::Reward(..)) => Aim::Steps,
        _ => Aim::Probability,
    }
}

impl Job for Simulation {
    type Input<'a> = &'a dyn Subject;
    type Answer = Estimates;

    fn compute(&self, context: &Context, subject: &dyn Subject) -> Result<Report<Estimates>> {
        self.count(context, subject, &Share::default())?.conclude()
    }
}

impl SplitJob for Simulation {
    type Plan = SimulationPlan;

    fn count(
        &self,
        context: &Context,
        subject: &dyn Subject,
        share: &Share,
    ) -> Result<Counted<SimulationPlan>> {
        self.validate()?;
        let scope = self.scope(subject)?;
        let Some(reason) = self.reason_for_direct(&scope) else {
            log::info!("a walk through a table, since one target is wanted in discrete time");
            return self.count_by_table(context, subject, &scope, share);
        };
        log::info!("direct trials, since {reason}");
        self.count_directly(context, subject, &scope, share)
    }

    fn is_adaptive(&self) -> bool {
        self.precision.is_some()
            || self.properties().is_ok_and(|properties| self.only_tests(&properties))
    }
}
