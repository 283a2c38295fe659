//! What a pattern leaves when it has settled.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::memory::Limit;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient};

use crate::cells::Cells;
use crate::cycles::marks::without_marks;
use crate::evolution::Evolution;
use crate::setup::rule_and_grid;
use crate::soups::{Cell, Fate, Limits, Settler, SoupRule, Unsettled, append, common_name};
use crate::universe::Universe;

const MAX_SIDE: u128 = 1 << 29;
const MAX_POPULATION: u128 = 1 << 24;

/// Runs the start of an [`Evolution`] until it is proved to have settled, and counts its objects.
///
/// ```
/// use statemill_life::{Census, Evolution, Pattern};
/// use statemill_runtime::{Context, Job};
///
/// let r_pentomino = Evolution::new(Pattern::read("r", "b2o$2o$bo!".as_bytes())?, 0);
/// let ash = Census::default().run(&Context::new(), &r_pentomino)?.answer;
/// assert_eq!((ash.lifespan, ash.census["xq4_153"]), (Some(1103), 6));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
#[non_exhaustive]
pub struct Census {
    /// The longest lifespan to wait for, in place of the job's own generations.
    #[serde(deserialize_with = "lenient::count")]
    pub generations: u64,
}

impl Default for Census {
    fn default() -> Self {
        Self { generations: Limits::DEFAULT_GENERATIONS }
    }
}

/// What a [`Census`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ash {
    /// The rule, as Golly writes it.
    pub rule: String,
    /// The generations after which the population repeats, if the pattern settles.
    pub lifespan: Option<u64>,
    /// The population at that time.
    pub population: Option<u64>,
    /// The number of objects, escaping spaceships included.
    pub objects: u64,
    /// The number with each apgcode. If it does not settle, only what grows is counted.
    pub census: BTreeMap<String, u64>,
    /// The common names of those that have one.
    pub names: BTreeMap<String, String>,
    /// What is known if it does not settle.
    pub unsettled: Option<Unsettled>,
}

impl Job for Census {
    type Input<'a> = &'a Evolution;
    type Answer = Ash;

    fn compute(&self, context: &Context, start: &Evolution) -> Result<Report<Ash>> {
        let limits = Limits::new(self.generations, [1; 2])?;
        let backend = match Backend::without_gpu(context, "the census of one pattern")? {
            _ if matches!(Backend::of(context)?, Backend::Reference) => Backend::Reference,
            cpu => cpu,
        };
        let start = start.clone().with_generations(0);
        let (rule, _) = rule_and_grid(&start)?;
        let job = without_marks(context, &start)?.unwrap_or(start);
        let soup_rule = SoupRule::new(&rule_and_grid(&job)?.0)?;
        let cells = list(&Universe::new(context, &job)?.cells()?)?;
        // One pattern may take more time and memory than each soup of a search.
        let limits = Limits {
            population: 8 * (limits.population + cells.len() as u64),
            bytes: Limit::new(job.max_memory).bytes() / 2,
            is_hasty: false,
            ..limits
        };

        let clock = Instant::now();
        let monitor = Monitor::of(context);
        let cpu = if let Backend::Cpu(cpu) = &backend { Some(cpu) } else { None };
        let mut settler = Settler::new(Arc::new(soup_rule), limits, cpu)?;
        let mut census = BTreeMap::new();
        let found = |name: &Arc<str>| *census.entry(name.to_string()).or_default() += 1;
        let (end, unsettled) = match settler.settle(&cells, monitor, found)? {
            Fate::Settled(_) => (Some(settler.lifespan(&cells, monitor)?), None),
            Fate::Unsettled(state) => (None, Some(state)),
        };
        let ash = Ash {
            rule: rule.to_string(),
            lifespan: end.map(|(lifespan, _)| lifespan),
            population: end.map(|(_, population)| population),
            objects: census.values().sum(),
            names: names_of(&census),
            census,
            unsettled,
        };
        Ok(Report::new(ash, backend.run(clock.elapsed(), settler.generation() as f64)))
    }
}

/// The common names of the objects of `census` that have one.
pub(super) fn names_of(census: &BTreeMap<String, u64>) -> BTreeMap<String, String> {
    census.keys().filter_map(|code| Some((code.clone(), common_name(code)?.into()))).collect()
}

/// The live cells, from the corner of their bounds.
fn list(cells: &Cells) -> Result<Vec<Cell>> {
    let bounds = cells.bounds().unwrap_or_default();
    let is_few = cells.population().to_u128().is_some_and(|count| count <= MAX_POPULATION);
    if !is_few || bounds.width.max(bounds.height) > MAX_SIDE {
        return Err(Error::limit(format!(
            "a census takes at most 2^{} live cells, within sides of 2^{}",
            MAX_POPULATION.ilog2(),
            MAX_SIDE.ilog2()
        )));
    }
    let mut list = Vec::new();
    append(&cells.moved([-bounds.x, -bounds.y]), &mut list).map(|()| list)
}
