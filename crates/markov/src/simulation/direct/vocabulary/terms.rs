//! What a model and a listed chain both provide.

use statemill_expr::ranges::Range;
use statemill_expr::tree::Id;
use statemill_runtime::Result;

use crate::check::Scope;
use crate::model::commands::Group;
use crate::model::lower::Lowering;
use crate::property::{Formula, Rewards};
use crate::simulation::interval::Interval;

/// The column with its number holds it, as an `int32_t`.
pub struct Variable {
    pub node: Id,
    pub range: Range,
    pub start: i64,
}

/// What is earned. Whatever has no value is NaN.
pub struct Earnings {
    /// In a step, or in a unit of time.
    pub rate: Id,
    /// Groups by their numbers, each with what its firing earns.
    pub actions: Vec<(usize, Id)>,
    /// What the rate lies in, and what any firing earns.
    pub ranges: [Interval; 2],
}

/// The nodes so far.
pub struct Terms<'a> {
    pub scope: &'a Scope,
    pub lowering: Lowering<'a>,
    pub variables: Vec<Variable>,
    /// In continuous time each update is a command of its own.
    pub groups: Vec<Group>,
    /// The code of the first fault in a guard or a formula.
    pub fault: Option<Id>,
}

pub trait Vocabulary<'a> {
    fn terms(&mut self) -> &mut Terms<'a>;

    fn formula(&mut self, formula: &Formula) -> Result<Id>;

    /// Some states, given as for a [`crate::Question`].
    fn states(&mut self, text: &str) -> Result<Id>;

    /// The sides of `hold U goal`. Without `hold`, any state will do.
    fn until(&mut self, hold: Option<&Formula>, goal: &Formula) -> Result<[Id; 2]>;

    /// The sides of the way to any of `targets`, or without any to the chain's own, if it has one.
    fn way_to(&mut self, targets: &[String]) -> Result<Option<[Id; 2]>>;

    /// Whether `text` is one state's name, whatever commas it has.
    fn is_state(&self, text: &str) -> bool;

    /// An `int32_t` to trace: an integer's formula, or 1 in some states and else 0.
    fn quantity(&mut self, text: &str) -> Result<Id>;

    /// Without `actions`, only the state itself counts.
    fn earnings(&mut self, which: &Rewards, actions: bool) -> Result<Earnings>;
}
