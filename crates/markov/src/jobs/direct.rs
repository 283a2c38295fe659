//! Estimates from trials that need no state space.

use std::io::Read;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Share};
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob};

use super::check::Check;
use super::simulate::Simulation;
use super::source::Source;
use crate::chain::Chain;
use crate::simulation::direct::{
    DirectPlan, DirectResult, DirectTrials, Form, Request, System, Tracing, forms,
};

/// A test whose bound is the truth never ends by itself. With these it tells 0.5 from 0.5007.
const MOST_TRIALS_FOR_TESTS: u64 = 10_000_000;

/// Simulates a model from its commands, however many states it has, or any listed chain.
///
/// Its question's property may be several, as in a property file, which then share their trials.
/// Each is `P` of `X`, `F`, `G`, `U`, `W` or `R`, or else `R` or `T` of `F`, `C<=t` or `I=t`. One
/// with a bound, such as `P>=0.9`, is tested.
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
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct DirectSimulation {
    /// The question, and the trials to answer it with.
    pub simulation: Simulation,
    /// What messages call the text of the properties.
    pub name: String,
    /// The variables to follow over time. With any, there need be no property.
    pub trace: Tracing,
}

impl Default for DirectSimulation {
    fn default() -> Self {
        Self::new(Simulation::default())
    }
}

impl DirectSimulation {
    /// `simulation`, done directly. Its draws are not those of a walk through a table.
    pub fn new(simulation: Simulation) -> Self {
        Self { simulation, name: "property".into(), trace: Tracing::default() }
    }

    fn edit_properties(&mut self, edit: impl FnOnce(&mut Check) -> Result<()>) -> Result<()> {
        let property = &mut self.simulation.question.property;
        let mut check = Check::new(property.take().unwrap_or_default()).with_name(&self.name);
        edit(&mut check)?;
        *property = Some(check.properties);
        self.name = check.name;
        Ok(())
    }

    /// Puts the properties of a file before its own. Messages call it `name`.
    pub fn read_properties(&mut self, name: &str, source: impl Read) -> Result<()> {
        self.edit_properties(|check| check.read_properties(name, source))
    }

    /// Adds one more property.
    pub fn add_property(&mut self, property: &str) {
        let added = self.edit_properties(|check| {
            check.add_property(property);
            Ok(())
        });
        added.expect("nothing is read");
    }

    /// Whether only a direct simulation can do this for `source`.
    pub fn is_needed_for(&self, source: &Source) -> bool {
        let has_trace = self.is_traced() || self.trace.within.is_some();
        source.is_continuous() || !self.simulation.question.is_route() || has_trace
    }

    fn is_traced(&self) -> bool {
        !self.trace.variables.is_empty()
    }

    fn forms(&self) -> Result<Vec<Form>> {
        let property = self.simulation.question.property.as_ref();
        property.map_or(Ok(Vec::new()), |text| forms(text, &self.name))
    }

    fn only_tests(&self) -> bool {
        let are_tests =
            |forms: Vec<Form>| !forms.is_empty() && forms.iter().all(|form| form.is_test);
        !self.is_traced() && self.forms().is_ok_and(are_tests)
    }

    /// The trials that suit it, or the most if it stops by what it has seen.
    pub fn default_trials(&self) -> u64 {
        match self.simulation.precision {
            None if self.only_tests() => MOST_TRIALS_FOR_TESTS,
            precision => Simulation::default_trials(precision),
        }
    }

    /// Whether it asks one question, whose hits have a time.
    #[doc(hidden)]
    pub fn has_hitting_time(&self) -> Result<bool> {
        Ok(matches!(self.forms()?[..], [] | [Form { has_hitting_time: true, .. }]))
    }

    /// A model's `chain` need not have its states.
    pub(super) fn count_on(
        &self,
        context: &Context,
        chain: &Chain,
        share: &Share,
    ) -> Result<Counted<DirectPlan>> {
        let settings = self.simulation.settings()?;
        let Simulation { question, max_steps, .. } = &self.simulation;
        if self.trace.within.is_some() && !self.is_traced() {
            return Err(Error::input(format!("{} is for {}", field("within"), field("trace")))
                .with_help("a property has its own bound, as in F<=10"));
        }
        let request =
            Request { question, name: &self.name, tracing: &self.trace, max_steps: *max_steps };
        let system = System::new(context, chain, request)?;
        if system.measures.is_empty() && (settings.precision.is_some() || !self.is_traced()) {
            let what =
                if self.is_traced() { field("precision").to_string() } else { "this chain".into() };
            return Err(Error::input(format!(
                "{what} needs {} or {}",
                field("target"),
                field("property")
            )));
        }
        let is_stored = share.shard.is_some() || share.checkpoint.is_some();
        let plan = DirectPlan::new(settings, &system, request, is_stored);
        let trials =
            DirectTrials::new(&system, settings.seed, settings.trials, settings.distribution);
        let mut counted = Counted::count(context, plan, &trials, share)?;
        trials.require_sound(&counted.tally, Monitor::of(context))?;
        if let Some(cut) = counted.tally.cut_from_trace() {
            Monitor::of(context).warn(format!(
                "{cut} trials were cut off before the trace's end, and its later times lack them; {} allows more",
                field("max_steps")
            ));
        }
        counted.run.method = Some("direct");
        Ok(counted)
    }
}

impl Job for DirectSimulation {
    type Input<'a> = &'a Source;
    type Answer = DirectResult;

    fn compute(&self, context: &Context, source: &Source) -> Result<Report<DirectResult>> {
        self.count(context, source, &Share::default())?.conclude()
    }
}

impl SplitJob for DirectSimulation {
    type Plan = DirectPlan;

    fn count(
        &self,
        context: &Context,
        source: &Source,
        share: &Share,
    ) -> Result<Counted<DirectPlan>> {
        self.count_on(context, &source.unexplored()?, share)
    }

    fn is_adaptive(&self) -> bool {
        self.simulation.precision.is_some() || self.only_tests()
    }
}
