//! Each thing that can fire in continuous time, by itself: a command, or a synchronized action.

use statemill_expr::Expression;
use statemill_expr::tree::{Id, Operator};

use super::code::Code;
use super::motion::Survey;
use super::pool::{Effects, Picked};
use crate::model::commands::Group;
use crate::simulation::direct::system::System;

/// The nodes of one, in the expression of all.
pub struct EntryNodes {
    pub group: usize,
    /// Its rate, which is negated if it leads back to the same state, and NaN if it is at fault.
    pub rate: Id,
    /// Just the rate, if this is one command that always changes the state, and has no fault but
    /// a rate that is out of range.
    pub plain_rate: Option<Id>,
    /// The variables that it assigns.
    pub targets: Vec<usize>,
    /// Whether its step goes wrong, and then their new values.
    pub effect: Vec<Id>,
    /// Whether that may go wrong in any way but by leaving a range.
    pub has_faults: bool,
}

/// The entries of `system` in the order in which a draw picks among them.
pub fn entries(system: &System) -> (Expression, Vec<EntryNodes>) {
    let code = &mut Code::new(system, true);
    let mut entries = Vec::new();
    for (number, group) in system.groups.iter().enumerate() {
        let [commands] = &group.modules[..] else {
            entries.push(EntryNodes::new(code, system, number, group));
            continue;
        };
        for command in commands {
            let alone = Group { action: String::new(), modules: vec![vec![command.clone()]] };
            entries.push(EntryNodes::new(code, system, number, &alone));
        }
    }
    let outputs = Vec::from_iter(entries.iter_mut().flat_map(EntryNodes::ids).map(|id| *id));
    let expression = code.builder.finish_within(&outputs, &mut code.ranges);
    let ids = entries.iter_mut().flat_map(EntryNodes::ids);
    ids.zip(expression.output_ids()).for_each(|(id, &new)| *id = new);
    (expression, entries)
}

impl EntryNodes {
    fn new(code: &mut Code, system: &System, number: usize, group: &Group) -> Self {
        let survey = Survey::new(code, system, group);
        let ways = code.as_double(survey.ways);
        let negated = code.builder.add(Operator::Negate, &[ways], code.builder.type_of(ways));
        let signed =
            if survey.is_restless { ways } else { code.select(survey.can_leave, ways, negated) };
        let undefined = code.number(f64::NAN);
        let is_plain = !survey.is_synchronized()
            && survey.is_restless
            && group.modules[0][0].updates[0].weight.fault.is_none();

        let mut effects = Effects::new(system);
        let always = code.truth(true);
        for (members, picks) in survey.modules.iter().zip(&survey.picks) {
            for (member, &picked) in members.iter().zip(picks) {
                let is_it = if members.len() == 1 { always } else { picked.is_it };
                effects.add_command(code, member, Picked { is_it, ..picked });
            }
        }
        let targets = Vec::from_iter(effects.assignments.keys().copied());
        let mut effect = vec![code.any(std::mem::take(&mut effects.troubles))];
        effect.extend(targets.iter().map(|&target| effects.new_value(code, target)));
        let updates = group.modules.iter().flatten().flat_map(|command| &command.updates);
        let mut assignments = updates.flat_map(|update| &update.assignments);
        Self {
            group: number,
            rate: code.select(survey.is_unsound, undefined, signed),
            plain_rate: is_plain.then_some(ways),
            has_faults: assignments.any(|(_, value)| value.fault.is_some()),
            targets,
            effect,
        }
    }

    fn ids(&mut self) -> impl Iterator<Item = &mut Id> {
        [&mut self.rate].into_iter().chain(&mut self.plain_rate).chain(&mut self.effect)
    }
}
