//! A model's commands as programs over blocks of states.

use hashbrown::HashMap;
use indexmap::IndexMap;
use statemill_expr::blocks::Program;
use statemill_expr::tree::{Arithmetic, Comparison, Id};
use statemill_expr::{Expression, Type};
use statemill_runtime::Result;

use super::extent::Extent;
use crate::model::Model;
use crate::model::commands::{Command, Group, Update, all_ways};
use crate::model::lower::{Faults, Lowering, Term};
use crate::model::syntax::Place;
use crate::tuning::{COMMANDS_FOR_INDEX, INDEX_SELECTIVITY};

/// Where an effect's program puts each update's outputs.
pub const WEIGHT: usize = 0;
/// 0, [`OUT_OF_RANGE`], or the code of a fault.
pub const TROUBLE: usize = 1;
/// The bits that it flips in each word.
pub const FLIPS: usize = 2;
pub const OUT_OF_RANGE: i32 = -1;

/// What a command does in the states where it fires.
pub struct Effect {
    pub place: Place,
    /// Commands that fire together share this number...
    pub group: usize,
    /// ...and alternatives this one too.
    pub module: usize,
    /// The number of the group's modules.
    pub partners: usize,
    pub updates: usize,
    /// The words that it may change.
    pub words: Vec<usize>,
    pub program: Program,
    /// For a message: each assignment's variable, and an expression for their new values.
    pub assigned: Vec<Vec<usize>>,
    pub new_values: Expression,
}

/// A program that says where each of some commands is enabled, and then perhaps gives a fault.
pub struct Guards {
    pub commands: Vec<usize>,
    pub program: Program,
}

pub struct Programs {
    /// The guards that every state is tested against.
    pub common: Guards,
    /// The guards that require one value of one variable. Only its states are tested against them.
    pub keyed: Vec<Guards>,
    /// By variable and by value, the place in `keyed`.
    pub index: IndexMap<usize, HashMap<i64, usize>>,
    /// The number of outcomes, before equal ones are merged. With an index it would cost too much.
    pub fan_out: Option<Program>,
    pub effects: Vec<Effect>,
    pub faults: Faults,
    /// Whether they use a function that a GPU does not have.
    pub calls_library: bool,
}

/// A variable's number, and a value.
type Key = (usize, i64);

impl Programs {
    pub fn new(model: &Model, extent: Extent) -> Result<Self> {
        let mut lowering = extent.lowering(model);
        let groups = extent.groups(model, &mut lowering)?;
        let mut by_key = IndexMap::<Option<Key>, Vec<(usize, Term)>>::from([(None, Vec::new())]);
        let mut effects = Vec::new();
        let mut keys = keys(&groups).into_iter();
        for (number, group) in groups.iter().enumerate() {
            let count = group.modules.iter().map(Vec::len).sum();
            let keys = Vec::from_iter(keys.by_ref().take(count));
            // This spares the updates of a command whose partners are not ready.
            let is_ready =
                (group.modules.len() > 1 && keys.iter().all(Option::is_none)).then(|| {
                    let ways = group.ways(&mut lowering, Command::one);
                    lowering.builder.compare_with_zero(Comparison::NotEqual, ways)
                });
            let commands = group.modules.iter().enumerate().flat_map(|(module, commands)| {
                commands.iter().map(move |command| (module, command))
            });
            for ((module, command), key) in commands.zip(keys) {
                let mut guard = command.guard;
                if let Some(is_ready) = is_ready {
                    guard.id = lowering.apply(guard.id, Arithmetic::And, is_ready);
                }
                by_key.entry(key).or_default().push((effects.len(), guard));
                let effect = Effect::new(model, &mut lowering, command);
                effects.push(Effect {
                    group: number,
                    module,
                    partners: group.modules.len(),
                    ..effect
                });
            }
        }
        let mut index = IndexMap::<usize, HashMap<i64, usize>>::new();
        for (place, &(variable, value)) in by_key.keys().flatten().enumerate() {
            index.entry(variable).or_default().insert(value, place);
        }
        let fan_out = index.is_empty().then(|| {
            let ways = all_ways(&groups, &mut lowering, Command::update_count);
            Program::new(&lowering.builder.finish(&[ways]))
        });
        let mut keyed =
            Vec::from_iter(by_key.values().map(|some| Guards::new(some, &mut lowering)));
        let common = keyed.remove(0);
        let Lowering { faults, calls_library, .. } = lowering;
        Ok(Self { common, keyed, index, fan_out, effects, faults, calls_library })
    }
}

/// For each command the rarest of its equalities, if a model of this size gains by it.
fn keys(groups: &[Group]) -> Vec<Option<Key>> {
    let commands = Vec::from_iter(groups.iter().flat_map(|group| group.modules.iter().flatten()));
    let mut users = HashMap::<Key, usize>::new();
    for &key in commands.iter().flat_map(|command| &command.equalities) {
        *users.entry(key).or_default() += 1;
    }
    let is_large = commands.len() >= COMMANDS_FOR_INDEX;
    let key = |command: &&Command| {
        let rarest = command.equalities.iter().copied().min_by_key(|key| users[key]);
        rarest.filter(|key| is_large && users[key] * INDEX_SELECTIVITY <= commands.len())
    };
    commands.iter().map(key).collect()
}

impl Guards {
    fn new(guards: &[(usize, Term)], lowering: &mut Lowering) -> Self {
        let fault = lowering.first_fault(guards.iter().map(|(_, guard)| guard.fault));
        let outputs = Vec::from_iter(guards.iter().map(|(_, guard)| guard.id).chain(fault));
        Self {
            commands: guards.iter().map(|&(command, _)| command).collect(),
            program: Program::new(&lowering.builder.finish(&outputs)),
        }
    }
}

impl Effect {
    pub fn outputs_per_update(&self) -> usize {
        FLIPS + self.words.len()
    }

    pub fn outputs(&self) -> usize {
        self.updates * self.outputs_per_update()
    }

    fn new(model: &Model, lowering: &mut Lowering, command: &Command) -> Self {
        let assignments = || command.updates.iter().flat_map(|update| &update.assignments);
        let words = changed_words(model, assignments());
        let outputs =
            command.updates.iter().flat_map(|update| outputs(model, lowering, update, &words));
        let outputs = Vec::from_iter(outputs);
        let new_values = Vec::from_iter(assignments().map(|(_, value)| value.id));
        let variables = |update: &Update| update.assignments.iter().map(|pair| pair.0).collect();
        Self {
            place: command.place.clone(),
            group: 0,
            module: 0,
            partners: 1,
            updates: command.updates.len(),
            words,
            program: Program::new(&lowering.builder.finish(&outputs)),
            assigned: command.updates.iter().map(variables).collect(),
            new_values: lowering.builder.finish(&new_values),
        }
    }
}

/// The words that hold the variables of some `assignments`, in order.
pub fn changed_words<'a>(
    model: &Model,
    assignments: impl Iterator<Item = &'a (usize, Term)>,
) -> Vec<usize> {
    let mut words = Vec::from_iter(assignments.map(|&(number, _)| model.variables[number].word));
    words.sort_unstable();
    words.dedup();
    words
}

/// An update's [`WEIGHT`], [`TROUBLE`] and [`FLIPS`]. One that never happens has no trouble.
pub fn outputs(
    model: &Model,
    lowering: &mut Lowering,
    update: &Update,
    words: &[usize],
) -> Vec<Id> {
    let [none, out_of_range] = [0, OUT_OF_RANGE as u32].map(|code| lowering.flag(code));
    let mut is_outside = none;
    let mut flips = vec![lowering.integer(0); words.len()];
    for &(variable, value) in &update.assignments {
        let variable = &model.variables[variable];
        let [low, span, shift] =
            [variable.low, variable.high - variable.low, variable.shift.into()]
                .map(|number| lowering.integer(number));
        let new = lowering.apply(value.id, Arithmetic::Subtract, low);
        let unsigned = lowering.builder.convert(new, Type::U64);
        let is_past = lowering.builder.compare(Comparison::Less, span, unsigned);
        is_outside = lowering.apply(is_outside, Arithmetic::Or, is_past);
        let old = lowering.field(variable);
        let difference = lowering.apply(old, Arithmetic::Xor, new);
        let placed = lowering.apply(difference, Arithmetic::ShiftLeft, shift);
        let flip = &mut flips[words.partition_point(|&word| word < variable.word)];
        *flip = lowering.apply(*flip, Arithmetic::Or, placed);
    }
    let outside = lowering.apply(is_outside, Arithmetic::Multiply, out_of_range);
    let faults = update.assignments.iter().map(|(_, value)| value.fault);
    let trouble = lowering.first_fault(faults.chain([Some(outside)])).unwrap_or(none);
    let zero = lowering.number(0.0);
    let happens = lowering.builder.compare(Comparison::Less, zero, update.weight.id);
    let trouble = lowering.builder.conditional(happens, trouble, none);
    let trouble = lowering.first_fault([update.weight.fault, Some(trouble)]).unwrap_or(none);
    [update.weight.id, trouble].into_iter().chain(flips).collect()
}
