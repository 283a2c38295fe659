//! A model's commands as expression trees, with its modules renamed and its constants folded.
//!
//! Each way to pick an enabled command from every module of a group is one choice. A chain mixes
//! the choices evenly or lets them race, but nothing here does.

use std::collections::{HashMap, HashSet};

use statemill_expr::tree::{Arithmetic, Id};
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::Model;
use super::lower::{Lowering, Term};
use super::syntax::{self, Kind, MAX_WEIGHT, Place, RewardItem, Synchronization, Time};

/// How far a command's probabilities may be from summing to 1. They are then scaled.
pub const TOLERANCE: f64 = 1e-5;

/// What the `weights` of one command are to be divided by, or else what is wrong with them.
#[inline]
pub fn total_weight(
    time: Time,
    mut weights: impl Iterator<Item = f64> + Clone,
) -> Result<f64, String> {
    if time == Time::Continuous {
        let Some(rate) = weights.find(|rate| !(0.0..MAX_WEIGHT).contains(rate)) else {
            return Ok(1.0);
        };
        let cause = if rate < 0.0 { "is negative" } else { "is undefined or too large" };
        return Err(format!("the rate {rate:?} {cause}"));
    }
    let total: f64 = weights.clone().sum();
    if (total - 1.0).abs() <= TOLERANCE && weights.clone().all(|share| share >= -f64::EPSILON) {
        return Ok(total);
    }
    let shown = Vec::from_iter(weights.take(20));
    Err(format!("the probabilities {shown:?} must not be negative, and must sum to 1, not {total}"))
}

#[derive(Clone)]
pub struct Update {
    /// A probability or a rate.
    pub weight: Term,
    /// Variables by their numbers, each with its new value.
    pub assignments: Vec<(usize, Term)>,
}

#[derive(Clone)]
pub struct Command {
    pub place: Place,
    pub guard: Term,
    /// Variables by their numbers, each with a value that the guard requires of it.
    pub equalities: Vec<(usize, i64)>,
    pub updates: Vec<Update>,
}

/// The commands that can fire together: one from each of some modules.
pub struct Group {
    pub action: String,
    pub modules: Vec<Vec<Command>>,
}

impl Model {
    /// The constants that the states and transitions depend on.
    pub fn structural_constants(&self) -> Result<HashSet<String>> {
        Ok(&self.lowered()?.used_constants | &self.shaping_constants)
    }

    /// Whether they depend on a function that a GPU does not have.
    pub fn calls_library(&self) -> Result<bool> {
        Ok(self.lowered()?.calls_library)
    }

    fn lowered(&self) -> Result<Lowering<'_>> {
        let mut lowering = self.lowering(&self.syntax.definitions);
        if let Some(condition) = &self.syntax.initial {
            lowering.lower(condition, Kind::Bool)?;
        }
        Group::all(self, &mut lowering).map(|_| lowering)
    }

    /// Fails if `item` rewards an action that no step has.
    pub fn check_action(&self, item: &RewardItem) -> Result<()> {
        let is_taken = |action: &String| {
            self.syntax.synchronizations.iter().any(|step| step.action == *action)
        };
        match &item.action {
            Some(action) if !action.is_empty() && !is_taken(action) => {
                Err(item.guard.place.error(format!("no command has the action {}", quote(action))))
            }
            _ => Ok(()),
        }
    }
}

impl Group {
    /// A group for each of the model's vectors of synchronisation.
    pub fn all<'a>(model: &'a Model, lowering: &mut Lowering<'a>) -> Result<Vec<Self>> {
        let mut commands = HashMap::<(usize, &str), Vec<Command>>::new();
        for (number, module) in model.syntax.modules.iter().enumerate() {
            lowering.rename(&module.renaming);
            for written in &module.body.commands {
                let command = Command::new(written, model, number, lowering)?;
                commands
                    .entry((number, module.renamed(&written.action)))
                    .or_default()
                    .push(command);
            }
        }
        lowering.restart();
        let group = |Synchronization { action, parts }: &'a Synchronization| {
            let modules = parts.iter().map(|(module, own)| commands[&(*module, &**own)].clone());
            Self { action: action.clone(), modules: modules.collect() }
        };
        Ok(model.syntax.synchronizations.iter().map(group).collect())
    }

    /// The sum over the group's choices of the product of their commands' `weight`.
    pub fn ways(&self, lowering: &mut Lowering, weight: Weight) -> Id {
        let zero = lowering.integer(0);
        self.modules.iter().fold(lowering.number(1.0), |product, commands| {
            let sum = commands.iter().fold(zero, |sum, command| {
                let weight = weight(command, lowering);
                let term = lowering.builder.conditional(command.guard.id, weight, zero);
                lowering.apply(term, Arithmetic::Add, sum)
            });
            lowering.apply(product, Arithmetic::Multiply, sum)
        })
    }
}

/// What an enabled command counts as.
pub type Weight = fn(&Command, &mut Lowering) -> Id;

/// The sum of [`Group::ways`] over `groups`.
pub fn all_ways<'a>(
    groups: impl IntoIterator<Item = &'a Group>,
    lowering: &mut Lowering,
    weight: Weight,
) -> Id {
    groups.into_iter().fold(lowering.number(0.0), |sum, group| {
        let ways = group.ways(lowering, weight);
        lowering.apply(sum, Arithmetic::Add, ways)
    })
}

impl Command {
    fn new(
        written: &syntax::Command,
        model: &Model,
        module: usize,
        lowering: &mut Lowering,
    ) -> Result<Self> {
        let guard = lowering.lower(&written.guard, Kind::Bool)?;
        let conjuncts = written.guard.conjuncts();
        let equalities = conjuncts.iter().filter_map(|part| lowering.equality(part)).collect();
        let updates =
            written.updates.iter().map(|update| Update::new(update, model, module, lowering));
        let updates = updates.collect::<Result<_>>()?;
        Ok(Self { place: written.place.clone(), guard, equalities, updates })
    }

    pub fn one(&self, lowering: &mut Lowering) -> Id {
        lowering.integer(1)
    }

    pub fn update_count(&self, lowering: &mut Lowering) -> Id {
        lowering.integer(self.updates.len() as i64)
    }

    pub fn total_rate(&self, lowering: &mut Lowering) -> Id {
        let rates = self.updates.iter().map(|update| update.weight.id);
        rates
            .reduce(|sum, rate| lowering.apply(sum, Arithmetic::Add, rate))
            .expect("it has updates")
    }
}

impl Update {
    fn new(
        written: &syntax::Update,
        model: &Model,
        module: usize,
        lowering: &mut Lowering,
    ) -> Result<Self> {
        let mut assignments = Vec::<(usize, Term)>::new();
        for (name, value) in &written.assignments {
            let name = model.syntax.modules[module].renamed(name);
            let refuse = |why: &str| Err(value.place.error(format!("{} {why}", quote(name))));
            let Some((number, _, variable)) = model.variables.get_full(name) else {
                return refuse("is not a variable");
            };
            if assignments.iter().any(|&(earlier, _)| earlier == number) {
                return refuse("is assigned to twice");
            }
            if variable.owner.is_some_and(|owner| owner != module) {
                return refuse("belongs to another module");
            }
            assignments.push((number, lowering.lower(value, variable.kind)?));
        }
        Ok(Self { weight: lowering.lower(&written.weight, Kind::Double)?, assignments })
    }
}
