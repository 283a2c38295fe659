//! A model's commands as programs over blocks of states.

use indexmap::IndexMap;
use statemill_expr::blocks::Program;
use statemill_expr::tree::{Arithmetic, Comparison, Id};
use statemill_expr::{Expression, Type};
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::lower::Lowering;
use super::model::Model;
use super::syntax::{Command, Kind, Module, Place, Update};

/// A command of one module, with the node for its guard.
pub struct Guarded<'a> {
    module: usize,
    command: &'a Command,
    guard: Id,
}

/// The commands that can fire together: one from each of some modules.
pub struct Group<'a> {
    pub action: &'a str,
    modules: Vec<Vec<Guarded<'a>>>,
}

impl<'a> Group<'a> {
    /// A group for each action, and one for each module's commands that have none.
    pub fn all(model: &'a Model, lowering: &mut Lowering<'a>) -> Result<Vec<Self>> {
        let mut groups = IndexMap::<_, Vec<Vec<Guarded>>>::new();
        for (module, Module { body, renaming }) in model.syntax.modules.iter().enumerate() {
            lowering.rename(renaming);
            for command in &body.commands {
                let action = renaming.get(&command.action).unwrap_or(&command.action).as_str();
                let guarded =
                    Guarded { module, command, guard: lowering.lower(&command.guard, Kind::Bool)? };
                let modules =
                    groups.entry((action, action.is_empty().then_some(module))).or_default();
                match modules.last_mut().filter(|commands| commands[0].module == module) {
                    Some(commands) => commands.push(guarded),
                    None => modules.push(vec![guarded]),
                }
            }
        }
        Ok(groups.into_iter().map(|((action, _), modules)| Self { action, modules }).collect())
    }

    /// The number of ways to pick an enabled command from each module, each counting as its `weight`.
    pub fn ways(&self, lowering: &mut Lowering, weight: fn(&Command) -> usize) -> Id {
        self.modules.iter().fold(lowering.number(1.0), |product, commands| {
            let sum = commands.iter().fold(lowering.integer(0), |sum, guarded| {
                let weight = lowering.integer(weight(guarded.command) as i64);
                let term = lowering.apply(guarded.guard, Arithmetic::Multiply, weight);
                lowering.apply(term, Arithmetic::Add, sum)
            });
            lowering.apply(product, Arithmetic::Multiply, sum)
        })
    }
}

/// The sum of [`Group::ways`] over `groups`.
pub fn all_ways<'a>(
    groups: impl IntoIterator<Item = &'a Group<'a>>,
    lowering: &mut Lowering,
    weight: fn(&Command) -> usize,
) -> Id {
    groups.into_iter().fold(lowering.number(0.0), |sum, group| {
        let ways = group.ways(lowering, weight);
        lowering.apply(sum, Arithmetic::Add, ways)
    })
}

/// What a command does in the states where it fires.
pub struct Effect {
    pub place: Place,
    /// Commands that are alternatives share both numbers. Those that fire together share the first.
    pub slot: (usize, usize),
    pub updates: usize,
    /// The words that it may change.
    pub words: Vec<usize>,
    /// For each update: its probability, whether it leaves a range, and the bits that it flips in each word.
    pub program: Program,
    /// For a message: each assignment's variable, and an expression for their new values.
    pub assigned: Vec<Vec<usize>>,
    pub new_values: Expression,
}

pub struct Transitions {
    /// For each command whether it fires, and then the number of choices.
    pub guards: Program,
    /// The number of outcomes, before equal ones are merged.
    pub fan_out: Program,
    pub effects: Vec<Effect>,
}

impl Transitions {
    pub fn new(model: &Model) -> Result<Self> {
        let mut lowering = Lowering::new(model, &model.syntax.definitions);
        let groups = Group::all(model, &mut lowering)?;
        let (mut guards, mut effects) = (Vec::new(), Vec::new());
        for (number, group) in groups.iter().enumerate() {
            let ways = group.ways(&mut lowering, |_| 1);
            let is_enabled = lowering.builder.compare_with_zero(Comparison::NotEqual, ways);
            for commands in &group.modules {
                lowering.rename(&model.syntax.modules[commands[0].module].renaming);
                for guarded in commands {
                    let is_alone = group.modules.len() == 1;
                    guards.push(if is_alone {
                        guarded.guard
                    } else {
                        lowering.apply(guarded.guard, Arithmetic::And, is_enabled)
                    });
                    effects.push(Effect::new(model, &mut lowering, guarded, number, is_alone)?);
                }
            }
        }
        guards.push(all_ways(&groups, &mut lowering, |_| 1));
        let fan_out = all_ways(&groups, &mut lowering, |command| command.updates.len());
        let [guards, fan_out] = [&guards[..], &[fan_out]]
            .map(|outputs| Program::new(&lowering.builder.finish(outputs)));
        Ok(Self { guards, fan_out, effects })
    }
}

impl Effect {
    fn new(
        model: &Model,
        lowering: &mut Lowering,
        guarded: &Guarded,
        group: usize,
        is_alone: bool,
    ) -> Result<Self> {
        let Command { place, updates, .. } = guarded.command;
        let assigned: Vec<_> = updates
            .iter()
            .map(|update| assigned_by(update, model, guarded.module, is_alone))
            .collect::<Result<_>>()?;
        let mut words: Vec<usize> =
            assigned.iter().flatten().map(|&variable| model.variables[variable].word).collect();
        words.sort_unstable();
        words.dedup();
        let (mut outputs, mut new_values) = (Vec::new(), Vec::new());
        for (update, variables) in updates.iter().zip(&assigned) {
            let (mut is_outside, mut flips) = (
                lowering.builder.constant(Type::I32.value(0)),
                vec![lowering.integer(0); words.len()],
            );
            for ((_, value), &variable) in update.assignments.iter().zip(variables) {
                let variable = &model.variables[variable];
                let value = lowering.lower(value, variable.kind)?;
                let [low, span, shift] =
                    [variable.low, variable.high - variable.low, variable.shift.into()]
                        .map(|n| lowering.integer(n));
                let (new, old) =
                    (lowering.apply(value, Arithmetic::Subtract, low), lowering.field(variable));
                let unsigned = lowering.builder.convert(new, Type::U64);
                let is_past = lowering.builder.compare(Comparison::Less, span, unsigned);
                is_outside = lowering.apply(is_outside, Arithmetic::Or, is_past);
                let difference = lowering.apply(old, Arithmetic::Xor, new);
                let (placed, flip) = (
                    lowering.apply(difference, Arithmetic::ShiftLeft, shift),
                    words.partition_point(|&word| word < variable.word),
                );
                flips[flip] = lowering.apply(flips[flip], Arithmetic::Or, placed);
                new_values.push(value);
            }
            outputs.extend(
                [lowering.lower(&update.probability, Kind::Double)?, is_outside]
                    .into_iter()
                    .chain(flips),
            );
        }
        Ok(Self {
            place: place.clone(),
            slot: (group, guarded.module),
            updates: updates.len(),
            words,
            program: Program::new(&lowering.builder.finish(&outputs)),
            assigned,
            new_values: lowering.builder.finish(&new_values),
        })
    }
}

/// The numbers of the variables that `update` assigns to.
fn assigned_by(
    update: &Update,
    model: &Model,
    module: usize,
    is_alone: bool,
) -> Result<Vec<usize>> {
    let mut numbers = Vec::new();
    for (name, value) in &update.assignments {
        let name = model.syntax.modules[module].renaming.get(name).unwrap_or(name);
        let refuse = |why: &str| Err(value.place.error(format!("{} {why}", quote(name))));
        match model.variables.get_full(name).map(|(number, _, variable)| (number, variable.owner)) {
            None => return refuse("is not a variable"),
            Some((number, _)) if numbers.contains(&number) => {
                return refuse("is assigned to twice");
            }
            Some((_, Some(owner))) if owner != module => {
                return refuse("belongs to another module");
            }
            Some((_, None)) if !is_alone => {
                return refuse("is global, so a command that synchronizes cannot change it");
            }
            Some((number, _)) => numbers.push(number),
        }
    }
    Ok(numbers)
}
