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
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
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
    /// [`Automaton::rystsov`]
    Rystsov,
    /// The series B of Ananichev, Gusev and Volkov (2013), for odd n. It takes n² - 3n + 2 letters.
    AgvB,
    /// Their D′, which takes n² - 3n + 4.
    AgvD1,
    /// Their D″, which takes n² - 3n + 2.
    AgvD2,
    /// Their E, which takes n² - 3n + 2.
    AgvE,
    /// Their F, for odd n, which takes n² - 3n + 3.
    AgvF,
    /// Their G, for odd n, which takes n² - 4n + 7.
    AgvG,
    /// Their H, which takes n² - 4n + 6.
    AgvH,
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
        let automaton = match self.series {
            Series::Random => {
                return Automaton::random(self.letters, self.size()?, self.seed, index);
            }
            Series::Cerny => Automaton::cerny(self.size()?),
            Series::Wielandt => Automaton::wielandt(self.size()?),
            Series::Rystsov => Automaton::rystsov(self.size()?),
            Series::Kari => self.only_size(Automaton::kari()),
            Series::Roman => self.only_size(Automaton::roman()),
            _ => self.of_agv(self.size()?),
        }?;
        if ![2, automaton.letters()].contains(&self.letters) || self.count != 1 {
            let [letters, count] = ["letters", "count"].map(field);
            return Err(Error::input(format!("{letters} and {count} are for random automata")));
        }
        Ok(automaton)
    }

    fn size(&self) -> Result<usize> {
        self.states.ok_or_else(|| Error::input(format!("this series needs {}", field("states"))))
    }

    /// The paper's letters a and b are 0 and 1.
    fn of_agv(&self, n: usize) -> Result<Automaton> {
        let series = self.series;
        let needs_odd = matches!(series, Series::AgvB | Series::AgvF | Series::AgvG);
        if n < 4 || needs_odd && n.is_multiple_of(2) {
            let sizes =
                if needs_odd { "an odd number of states from 5" } else { "at least 4 states" };
            return Err(Error::input(format!("{series} needs {sizes}, not {n}")));
        }
        let of_steps = |letters: [(usize, &[[usize; 2]]); 2]| Automaton::of_steps(n, letters);
        match series {
            Series::AgvB => of_steps([(0, &[[n - 1, 1], [n, 2]]), (1, &[])]),
            Series::AgvD1 => of_steps([(1, &[[n - 1, 1], [n, 2]]), (1, &[])]),
            Series::AgvD2 => of_steps([(1, &[[n - 1, 1]]), (1, &[[n, 2]])]),
            Series::AgvE => of_steps([(0, &[[1, 2], [2, 3]]), (1, &[[1, 3]])]),
            Series::AgvF => of_steps([(0, &[[n, 2]]), (1, &[])]),
            Series::AgvG => of_steps([(1, &[[n - 2, 1], [n, 3]]), (1, &[])]),
            _ => of_steps([(0, &[[1, n], [n, 1]]), (1, &[[n - 1, 1], [n, 3]])]),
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
