//! The population over time.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::field;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient};

use crate::cells::Population;
use crate::evolution::Evolution;
use crate::universe::{Summary, Universe};

const DEFAULT_COUNTS: u128 = 2000;
const MAX_COUNTS: u128 = 10_000_000;

/// Counts the cells of an [`Evolution`] at its start, at its end, and at even steps between them.
///
/// ```
/// use statemill_life::{History, Evolution, Pattern};
/// use statemill_runtime::{Context, Job};
///
/// let run = Evolution::new(Pattern::read("R-pentomino", "b2o$2o$bo!".as_bytes())?, 1103);
/// let history = History::default().with_every(1).run(&Context::new(), &run)?.answer;
/// let (generation, most) = history.counts.iter().max_by_key(|(_, cells)| cells).unwrap();
/// assert_eq!((*generation, most.to_u128()), (821, Some(319)));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct History {
    /// The generations between two counts. By default there are at most 2000 after the first.
    #[serde(deserialize_with = "lenient::optional_count")]
    #[serde(serialize_with = "lenient::as_optional_text")]
    pub every: Option<u128>,
}

/// What [`History`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Populations {
    /// Each generation that was counted, with its population.
    pub counts: Vec<(u128, Population)>,
    /// The last of them.
    pub end: Summary,
}

impl History {
    /// The generations between two counts, in a run of `generations`.
    pub(super) fn stride(&self, generations: u128) -> Result<u128> {
        // HashLife is quickest with a power of two.
        let stride = self.every.unwrap_or(generations.div_ceil(DEFAULT_COUNTS).next_power_of_two());
        let every = field("every").is(stride);
        match generations.checked_div(stride) {
            None => Err(Error::input(format!("{every} leaves no time between two counts"))),
            Some(0..=MAX_COUNTS) => Ok(stride),
            Some(_) => {
                Err(Error::limit(format!("{every} would take more than {MAX_COUNTS} counts")))
            }
        }
    }

    /// Runs `generations` of `universe`. If that is interrupted, `counts` has those so far.
    pub(super) fn record(
        &self,
        universe: &mut Universe,
        generations: u128,
        counts: &mut Vec<(u128, Population)>,
    ) -> Result<()> {
        universe.advance_counting(generations, self.stride(generations)?, counts)
    }
}

impl Job for History {
    type Input<'a> = &'a Evolution;
    type Answer = Populations;

    fn compute(&self, context: &Context, job: &Evolution) -> Result<Report<Populations>> {
        let mut universe = Universe::new(context, job)?;
        let mut counts = Vec::new();
        self.record(&mut universe, job.generations, &mut counts)?;
        Ok(universe.summary()?.map(|end| Populations { counts, end }))
    }
}
