//! Whether a pattern repeats, and what it is called if it does.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::{Context, Device, Job, Report, Result, lenient};

use super::census::Census;
use crate::cells::Population;
use crate::cycles::marks::without_marks;
use crate::cycles::stated::check_period;
use crate::cycles::{apgcode, find_cycle, find_start, shortest_code};
use crate::evolution::Evolution;
use crate::setup::rule_and_grid;
use crate::soups::{Cause, Limits, SoupRule};
use crate::universe::{Stop, Universe};

/// A larger pattern is not looked at for guns and puffers, which would take longer than the search.
const MAX_GROWING_POPULATION: f64 = 1e5;

/// Searches the start of an [`Evolution`] for a generation that repeats.
///
/// It finds any period of the pattern itself, and one that sets in within a third of the search.
/// In a rule that a [`Census`] takes, it also names a gun, a puffer or a replicator. In a History or a
/// Super rule only the live cells count.
///
/// ```
/// use statemill_life::{Identify, Evolution, Pattern};
/// use statemill_runtime::{Context, Job};
///
/// let glider = Evolution::new(Pattern::read("glider", "bo$2bo$3o!".as_bytes())?, 0);
/// let identity = Identify::default().run(&Context::new(), &glider)?.answer;
/// assert_eq!(identity.apgcode.as_deref(), Some("xq4_153"));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Identify {
    /// The generations to search, in place of the job's own.
    #[serde(deserialize_with = "lenient::count", serialize_with = "lenient::as_text")]
    pub generations: u128,
    /// A period to check in place of the search. Any multiple of the least one finds that.
    #[serde(
        deserialize_with = "lenient::optional_count",
        serialize_with = "lenient::as_optional_text"
    )]
    pub period: Option<u128>,
}

impl Default for Identify {
    fn default() -> Self {
        Self { generations: 4096, period: None }
    }
}

impl Job for Identify {
    type Input<'a> = &'a Evolution;
    type Answer = Identity;

    fn compute(&self, context: &Context, start: &Evolution) -> Result<Report<Identity>> {
        let job = start.clone().with_generations(self.period.unwrap_or(self.generations));
        let unmarked = without_marks(context, &job)?;
        let mut report = search(context, unmarked.as_ref().unwrap_or(&job), *self)?;
        report.answer.rule = rule_and_grid(&job)?.0.to_string();
        Ok(report)
    }
}

/// How a pattern behaves in the long run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// No cell is left.
    Empty,
    /// Nothing changes.
    StillLife,
    /// It repeats in its place.
    Oscillator,
    /// It repeats further on.
    Spaceship,
    /// It gains cells at a steady rate, as a gun or a puffer does.
    LinearGrowth,
    /// It makes copies of itself.
    Replicator,
    /// It was not seen to repeat.
    Unknown,
}

/// What [`Identify`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Identity {
    /// The rule and the grid, as Golly writes them.
    pub rule: String,
    /// What the pattern is, or what it turns into.
    pub kind: Kind,
    /// The fewest generations after which it repeats, or after which its growth does.
    pub period: Option<u128>,
    /// How far it moves to the right and down in a period.
    pub displacement: Option<[i128; 2]>,
    /// Its name in Catagolue. Only a pattern on the unbounded plane has one, and only if its period
    /// is within [`Identify::generations`].
    pub apgcode: Option<String>,
    /// The generations before it starts to repeat: 0 if the pattern itself comes back.
    pub settles_after: Option<u128>,
    /// The population at that time.
    pub population: Option<Population>,
    /// The generations that were searched.
    pub generations: u128,
    /// Why the search ended early, if it did.
    pub stopped: Option<Stop>,
}

fn search(context: &Context, job: &Evolution, asked: Identify) -> Result<Report<Identity>> {
    let mut universe = Universe::new(context, job)?;
    let cycle = match asked.period {
        Some(period) => check_period(context, job, &mut universe, period)?,
        None => find_cycle(&mut universe, job.generations)?,
    };
    let Report { answer: summary, run, .. } = universe.summary()?;
    let mut identity = Identity {
        rule: summary.rule,
        kind: Kind::Unknown,
        period: None,
        displacement: None,
        apgcode: None,
        settles_after: None,
        population: None,
        generations: summary.generations,
        stopped: summary.stopped,
    };
    if let Some((period, displacement)) = cycle {
        let (settles_after, population) = match asked.period {
            Some(_) => (0, summary.population),
            None => find_start(context, job, period)?,
        };
        identity.kind = match (period, displacement) {
            _ if summary.bounding_box.is_none()
                && !universe.setup.rule.dynamics.fills_the_void() =>
            {
                Kind::Empty
            }
            (1, [0, 0]) => Kind::StillLife,
            (_, [0, 0]) => Kind::Oscillator,
            _ => Kind::Spaceship,
        };
        let class = apgcode::class(period, displacement != [0; 2], &population);
        // The code is the shortest of all phases, which must be looked at one by one.
        if period <= asked.generations {
            let code = shortest_code(&mut universe, period)?;
            identity.apgcode = code.map(|code| format!("x{class}_{code}"));
        }
        identity.period = Some(period);
        identity.displacement = Some(displacement);
        identity.settles_after = Some(settles_after);
        identity.population = Some(population);
    } else if asked.period.is_none()
        && summary.stopped.is_none()
        && summary.population.to_f64() < MAX_GROWING_POPULATION
        && SoupRule::new(universe.rule()).is_ok()
    {
        name_growth(context, job, &mut identity)?;
    }
    Ok(Report::new(identity, run))
}

fn name_growth(context: &Context, job: &Evolution, identity: &mut Identity) -> Result<()> {
    let generations = job.generations.min(Limits::DEFAULT_GENERATIONS.into()) as u64;
    let device = if context.device().is_gpu() { Device::Cpu } else { context.device() };
    let context = context.clone().with_device(device);
    let ash = match (Census { generations }).compute(&context, job) {
        Err(error) if error.is_limit() => return Ok(()),
        report => report?.answer,
    };
    let Some(unsettled) = ash.unsettled else { return Ok(()) };
    identity.kind = match unsettled.cause {
        Cause::LinearGrowth => Kind::LinearGrowth,
        Cause::Replicator => Kind::Replicator,
        _ => return Ok(()),
    };
    identity.period = unsettled.period.map(u128::from);
    identity.apgcode = ash.census.into_keys().next().filter(|_| ash.objects == 1);
    Ok(())
}
