//! What a job is about.

use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Progress, Result};

use crate::check::Neighbours;
use crate::explore::Extent;
use crate::model::Model;
use crate::space::{Built, Space, State};

/// A build is slow once it has taken this long and has this many states.
const SLOW_BUILD: Duration = Duration::from_secs(2);
const MANY_STATES: u128 = 100_000;

/// A [`crate::Chain`], or a [`crate::Source`], whose states a job only builds if it needs them.
pub trait Subject: Sync {
    /// Its variables and commands. A listed chain only has the constants of its properties.
    #[doc(hidden)]
    fn model(&self) -> Result<Model>;

    /// The states and transitions of that `model`. What was assumed in making them is noted in `context`.
    #[doc(hidden)]
    fn space(&self, context: &Context, model: &Model) -> Result<Arc<Space>>;

    /// The same on whichever device suits `context`.
    #[doc(hidden)]
    fn built(&self, context: &Context, model: &Model) -> Result<Built> {
        self.space(context, model).map(Built::Host)
    }

    /// The part of a model's states that lies within `extent`, and those of them that were cut off.
    #[doc(hidden)]
    fn part(&self, _: &Context, _: &Model, _: Extent) -> Result<Option<(Space, Vec<State>)>> {
        Ok(None)
    }

    /// In a study, the other points that have its space.
    #[doc(hidden)]
    fn neighbours(&self) -> Option<&Neighbours> {
        None
    }

    /// Whether it has choices that no policy makes.
    #[doc(hidden)]
    fn is_process(&self) -> bool;

    /// Whether its transitions come from commands, and are not listed.
    #[doc(hidden)]
    fn has_commands(&self) -> bool;
}

impl dyn Subject + '_ {
    pub(super) fn require_chain(&self) -> Result<()> {
        if !self.is_process() {
            return Ok(());
        }
        Err(Error::input(format!("this is an mdp, so this job needs a {} to make its choices", field("policy")))
            .with_help(format!(
                "{} finds the best one, and {} keeps it; a model that is a chain starts with dtmc or ctmc",
                job("markov check"),
                field("save_policy")
            )))
    }

    /// The space of a job that only takes chains.
    pub(super) fn chain_space(&self, context: &Context, model: &Model) -> Result<Arc<Space>> {
        self.require_chain().and_then(|()| self.space(context, model))
    }

    /// What direct trials step by, unless there are commands.
    pub(super) fn rows(&self, context: &Context, model: &Model) -> Result<Option<Arc<Space>>> {
        self.require_chain()?;
        (!self.has_commands()).then(|| self.space(context, model)).transpose()
    }

    /// The space for a walk through a table. If building it is slow or refused, the user hears
    /// that trials need none.
    pub(super) fn space_for_trials(&self, context: &Context, model: &Model) -> Result<Arc<Space>> {
        let advice = format!("{} runs trials without building the states", field("direct").on());
        let warning = format!("this model is large; {advice}");
        let (outer, start, warned) = (context.clone(), Instant::now(), Once::new());
        let watched =
            context.clone().with_progress(move |Progress { done, total, unit, .. }| {
                Monitor::of(&outer).report(done, total, unit);
                if start.elapsed() > SLOW_BUILD && done > MANY_STATES {
                    warned.call_once(|| Monitor::of(&outer).warn(&warning));
                }
            });
        self.chain_space(&watched, model).map_err(|error| {
            if !error.is_limit() || error.help().is_none() {
                return error;
            }
            error.with_help(format!("{advice}, and {} sets the limit", field("max_memory")))
        })
    }
}
