//! Well-known or random automata.

use std::time::Instant;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::not_one_of;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient, memory};
use strum::{Display, EnumString, VariantNames};

use crate::automaton::{Automaton, check_size};

/// A family of automata.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<Series>)]
#[non_exhaustive]
pub enum Series {
    /// [`Automaton::cerny`]
    #[strum(to_string = "cerny", serialize = "černý", serialize = "Černý")]
    Cerny,
    /// [`Automaton::wielandt`]
    Wielandt,
    /// [`Automaton::kari`]
    Kari,
    /// [`Automaton::roman`]
    Roman,
    /// [`Automaton::random`]
    #[default]
    Random,
}

/// Makes automata of one series.
///
/// ```
/// # use statemill_runtime::{Context, Job};
/// # use statemill_sync::Generation;
/// let job = Generation::default().with_states(12).with_count(100).with_seed(1);
/// assert_eq!(job.run(&Context::new(), ())?.answer.len(), 100);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Generation {
    /// The kind of automaton.
    #[serde(deserialize_with = "lenient::parsed")]
    pub series: Series,
    /// The number of states, which a series of many sizes needs.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub states: Option<usize>,
    /// The number of letters of random automata.
    #[serde(deserialize_with = "lenient::count")]
    pub letters: usize,
    /// The number of random automata.
    #[serde(deserialize_with = "lenient::count")]
    pub count: u64,
    /// What decides them.
    #[serde(deserialize_with = "lenient::count")]
    pub seed: u64,
}

impl Default for Generation {
    fn default() -> Self {
        Self { series: Series::Random, states: None, letters: 2, count: 1, seed: 0 }
    }
}

impl Generation {
    /// The automata one by one, for when they would not all fit in memory.
    pub fn automata(&self) -> impl Iterator<Item = Result<Automaton>> {
        (0..self.count).map(|index| self.automaton(index))
    }

    fn automaton(&self, index: u64) -> Result<Automaton> {
        let usual_letters = if self.series == Series::Roman { self.letters.clamp(2, 3) } else { 2 };
        if self.series != Series::Random && (self.letters != usual_letters || self.count != 1) {
            let [letters, count] = ["letters", "count"].map(field);
            return Err(Error::input(format!("{letters} and {count} are for random automata")));
        }
        let states = self
            .states
            .ok_or_else(|| Error::input(format!("this series needs {}", field("states"))));
        match self.series {
            Series::Cerny => Automaton::cerny(states?),
            Series::Wielandt => Automaton::wielandt(states?),
            Series::Kari => self.only_size(Automaton::kari()),
            Series::Roman => self.only_size(Automaton::roman()),
            Series::Random => Automaton::random(self.letters, states?, self.seed, index),
        }
    }

    fn only_size(&self, automaton: Automaton) -> Result<Automaton> {
        match self.states.filter(|&states| states != automaton.states()) {
            Some(states) => Err(Error::input(format!(
                "that automaton has {} states, not {states}",
                automaton.states()
            ))),
            None => Ok(automaton),
        }
    }
}

impl Job for Generation {
    type Input<'a> = ();
    type Answer = Vec<Automaton>;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<Vec<Automaton>>> {
        let start = Instant::now();
        let states = self.states.unwrap_or(1);
        check_size(self.letters as u128, states as u128)?;
        let bytes_each = size_of::<Automaton>() + size_of::<u32>() * self.letters * states;
        memory::require("the list of automata", u128::from(self.count) * bytes_each as u128)?;
        let checked = |automaton| Monitor::of(context).check().and(automaton);
        let automata = self.automata().map(checked).collect::<Result<_>>()?;
        let run = Backend::Cpu(Cpu::of(context)?).run(start.elapsed(), self.count as f64);
        Ok(Report::new(automata, run))
    }
}
