//! Picking one of some commands, and one of its updates.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use statemill_expr::Type;
use statemill_expr::ranges::{Facts, Range};
use statemill_expr::tree::{Id, Unary};

use super::code::Code;
use super::rows::search;
use super::shifts::{self, Change, Shift};
use crate::model::commands::{Command, TOLERANCE, Update};
use crate::model::lower::Term;
use crate::simulation::direct::system::System;
use crate::space::{MAX_WEIGHT, Time};
use crate::tuning::{COMMANDS_COMPARED, COMMANDS_FOR_PACKING, UPDATES_FOR_TABLE};

/// Whether an entry is the one that was picked.
#[derive(Clone, Copy)]
pub struct Picked {
    pub is_it: Id,
    /// In discrete time, what is left of the draw to pick an update by.
    pub fraction: Id,
}

/// Picks one of some `weights` by `draw`, and gives their sum too. If they `are_exclusive`, all
/// but one are 0, and `are_enabled` says which.
pub fn pick(
    code: &mut Code,
    weights: &[Id],
    draw: Id,
    are_enabled: Option<&[Id]>,
) -> (Id, Vec<Picked>) {
    let mut sums = code.running_sums(weights);
    let mut total = sums[sums.len() - 1];
    if let Some(are_enabled) = are_enabled {
        if weights == are_enabled {
            total = code.any(weights.iter().copied());
        }
        return (
            total,
            are_enabled.iter().map(|&is_it| Picked { is_it, fraction: draw }).collect(),
        );
    }
    if code.is_narrow(total) {
        return (total, pick_whole(code, weights, &sums, draw));
    }
    let weights = Vec::from_iter(weights.iter().map(|&weight| code.as_double(weight)));
    sums = code.running_sums(&weights);
    total = sums[sums.len() - 1];
    let target = code.multiply(draw, total);
    let mut is_reached = code.truth(true);
    let mut fraction = target;
    let mut picks = Vec::new();
    for &sum in &sums[..sums.len() - 1] {
        let is_passed = code.at_most(sum, target);
        let is_last = code.not(is_passed);
        picks.push(Picked { is_it: code.and(is_reached, is_last), fraction });
        is_reached = is_passed;
        fraction = code.subtract(target, sum);
    }
    picks.push(Picked { is_it: is_reached, fraction });
    (total, picks)
}

/// The same for rates that are added as a binary tree, as `reference.rs` does it.
pub fn pick_in_pairs(code: &mut Code, rates: &[Id], draw: Id) -> (Id, Vec<Picked>) {
    let mut levels = vec![Vec::from_iter(rates.iter().map(|&rate| code.as_double(rate)))];
    while let Some(level) = levels.last().filter(|level| level.len() > 1) {
        levels.push(level.chunks(2).map(|pair| code.running_sums(pair)[pair.len() - 1]).collect());
    }
    let total = levels.pop().expect("there is a level")[0];
    // For each node of a level: whether the draw falls into it, and how far.
    let mut nodes = vec![(code.truth(true), code.multiply(draw, total))];
    for level in levels.iter().rev() {
        let mut below = Vec::new();
        for (&(is_it, target), pair) in nodes.iter().zip(level.chunks(2)) {
            let &[left, right] = pair else {
                below.push((is_it, target));
                continue;
            };
            let conditions = [is_it, code.at_most(left, target), code.is_positive(right)];
            let is_right = code.all(conditions);
            let is_left = code.not(is_right);
            below.extend([
                (code.and(is_it, is_left), target),
                (is_right, code.subtract(target, left)),
            ]);
        }
        nodes = below;
    }
    (total, nodes.into_iter().map(|(is_it, _)| Picked { is_it, fraction: draw }).collect())
}

/// With small whole weights, the whole part of the product picks, and its fraction is left.
fn pick_whole(code: &mut Code, weights: &[Id], sums: &[Id], draw: Id) -> Vec<Picked> {
    let target = code.multiply(draw, sums[sums.len() - 1]);
    let floor = code.unary(Unary::Floor, target);
    let fraction = code.subtract(target, floor);
    let rank = code.builder.convert(floor, Type::I32);
    let mut before = code.integer(0);
    let entry = |(&weight, &sum): (&Id, &Id)| {
        let conditions = match code.builder.type_of(weight) {
            Type::I32 => [weight, code.equal(before, rank)],
            _ => [code.at_most(before, rank), code.less(rank, sum)],
        };
        before = sum;
        Picked { is_it: code.all(conditions), fraction }
    };
    weights.iter().zip(sums).map(entry).collect()
}

/// A command, with what holds wherever it is enabled.
pub struct Member<'a> {
    pub command: &'a Command,
    facts: Facts,
    /// Its rate, or in discrete time the truth of its guard.
    pub weight: Id,
}

/// Whether no two of `members` are ever enabled together, as far as is easily shown.
pub fn are_exclusive(members: &[&Member]) -> bool {
    let excludes_earlier = |(place, member): (usize, &&Member)| {
        members[..place].iter().all(|earlier| earlier.facts.excludes(&member.facts))
    };
    members.len() <= COMMANDS_COMPARED && members.iter().enumerate().all(excludes_earlier)
}

impl<'a> Member<'a> {
    pub fn new(code: &mut Code, command: &'a Command, time: Time) -> Self {
        let guard = command.guard.id;
        let weight = match time {
            Time::Discrete => guard,
            Time::Continuous => {
                let zero = code.number(0.0);
                code.select(guard, command.updates[0].weight.id, zero)
            }
        };
        Self { command, facts: code.facts(guard), weight }
    }

    pub fn guard(&self) -> Id {
        self.command.guard.id
    }

    fn update_weights(&self) -> Vec<Id> {
        self.command.updates.iter().map(|update| update.weight.id).collect()
    }

    /// Whether it is enabled with weights that cannot be.
    pub fn is_unsound(&self, code: &mut Code, time: Time) -> Id {
        let weights = self.update_weights();
        let total = code.running_sums(&weights)[weights.len() - 1];
        let [zero, one, most, tolerance, least] =
            [0.0, 1.0, MAX_WEIGHT, TOLERANCE, -f64::EPSILON].map(|number| code.number(number));
        let mut conditions = Vec::new();
        if time == Time::Continuous {
            let ends = code.ranges.ends(&code.builder, total, &self.facts);
            if !ends.is_some_and(|[low, high]| low >= 0.0 && high < MAX_WEIGHT) {
                conditions.extend([code.at_most(zero, total), code.less(total, most)]);
            }
        } else {
            let excess = code.subtract(total, one);
            let gap = code.unary(Unary::Absolute, excess);
            conditions.push(code.at_most(gap, tolerance));
            conditions.extend(weights.iter().map(|&weight| code.at_most(least, weight)));
        }
        let is_sound = code.all(conditions);
        let mut troubles = vec![code.not(is_sound)];
        troubles.extend(self.command.updates.iter().map(|update| code.fails(update.weight.fault)));
        let trouble = code.any(troubles);
        code.and(self.guard(), trouble)
    }

    fn changes(&self, code: &mut Code, system: &System, update: &Update) -> Id {
        let mut changes = Vec::new();
        for &(number, value) in &update.assignments {
            let old = system.variables[number].node;
            if code.ranges.differ(&code.builder, value.id, old, &self.facts) {
                return code.truth(true);
            }
            changes.extend([code.unequal(value.id, old), code.fails(value.fault)]);
        }
        code.any(changes)
    }

    /// Whether it may lead to another state, given that it may fire.
    pub fn can_change(&self, code: &mut Code, system: &System) -> Id {
        let always = code.truth(true);
        let updates = &self.command.updates;
        let changes =
            Vec::from_iter(updates.iter().map(|update| self.changes(code, system, update)));
        if changes.iter().all(|&changes| changes == always) || self.has_two_outcomes(code) {
            return always;
        }
        let ways = updates.iter().zip(changes).map(|(update, changes)| {
            let happens = code.is_positive(update.weight.id);
            code.and(happens, changes)
        });
        let ways = Vec::from_iter(ways);
        code.any(ways)
    }

    /// Whether two updates that may both happen give one variable different constants.
    fn has_two_outcomes(&self, code: &Code) -> bool {
        let happens = |update: &&Update| code.constant(update.weight.id).is_some_and(|p| p > 0.0);
        let possible = self.command.updates.iter().filter(happens);
        let mut constants = HashMap::new();
        possible.flat_map(|update| &update.assignments).any(|&(number, value)| {
            code.constant(value.id).is_some()
                && *constants.entry(number).or_insert(value.id) != value.id
        })
    }

    fn is_safe(&self, code: &mut Code, system: &System, &(number, value): &(usize, Term)) -> bool {
        let range = code.ranges.given(&code.builder, value.id, &self.facts);
        range.is_within(system.variables[number].range) && value.fault.is_none()
    }

    fn shifts(&self, code: &mut Code, system: &System) -> Option<Vec<Shift>> {
        let mut shifts = Shift::all(code, system, self.command)?;
        for (shift, assignment) in shifts.iter_mut().zip(&self.command.updates[0].assignments) {
            shift.is_safe = self.is_safe(code, system, assignment);
        }
        Some(shifts)
    }

    /// Whether a table can hold all its weights and new values.
    fn is_constant(&self, code: &mut Code, system: &System) -> bool {
        self.command.updates.iter().all(|update| {
            code.constant(update.weight.id).is_some()
                && update.assignments.iter().all(|assignment| {
                    code.constant(assignment.1.id).is_some()
                        && self.is_safe(code, system, assignment)
                })
        })
    }
}

/// What the commands that are picked do to the variables.
pub struct Effects<'a> {
    system: &'a System,
    /// For some variables, some conditions with the value that it gets under each.
    pub assignments: IndexMap<usize, Vec<(Id, Id)>>,
    /// For some variables, the value that it has if none of those holds.
    shifted: HashMap<usize, Id>,
    /// The conditions under which a new value is undefined or out of its range.
    pub troubles: Vec<Id>,
}

fn assigned<'a>(updates: impl IntoIterator<Item = &'a Update>) -> IndexSet<usize> {
    updates.into_iter().flat_map(|update| &update.assignments).map(|pair| pair.0).collect()
}

fn value_in(update: &Update, variable: usize) -> Option<Term> {
    update.assignments.iter().find(|pair| pair.0 == variable).map(|pair| pair.1)
}

impl<'a> Effects<'a> {
    pub fn new(system: &'a System) -> Self {
        Self { system, assignments: IndexMap::new(), shifted: HashMap::new(), troubles: Vec::new() }
    }

    pub fn new_value(&self, code: &mut Code, variable: usize) -> Id {
        let cases = self.assignments.get(&variable).into_iter().flatten().copied();
        code.one_of(cases, self.unassigned(variable))
    }

    fn unassigned(&self, variable: usize) -> Id {
        self.shifted.get(&variable).copied().unwrap_or(self.system.variables[variable].node)
    }

    /// Adds some commands, of which at most one is picked.
    pub fn add_pool(&mut self, code: &mut Code, pool: Vec<(&Member, Picked)>) {
        let (mut constant, mut others): (Vec<_>, Vec<_>) =
            pool.into_iter().partition(|(member, _)| member.is_constant(code, self.system));
        let updates: usize = constant.iter().map(|(member, _)| member.command.updates.len()).sum();
        if updates >= UPDATES_FOR_TABLE {
            self.add_table(code, &constant);
        } else {
            others.append(&mut constant);
        }
        if self.system.time() == Time::Continuous && others.len() >= COMMANDS_FOR_PACKING {
            self.take_shifts(code, &mut others);
        }
        others.into_iter().for_each(|(member, picked)| self.add_command(code, member, picked));
    }

    /// Adds those commands of `pool` that only add constants, and leaves the others in it.
    fn take_shifts(&mut self, code: &mut Code, pool: &mut Vec<(&Member, Picked)>) {
        let mut commands = Vec::new();
        pool.retain(|(member, picked)| {
            let shifts = member.shifts(code, self.system);
            shifts.map(|shifts| commands.push((picked.is_it, shifts))).is_none()
        });
        for Change { variable, amount, goes_wrong } in shifts::changes(code, self.system, &commands)
        {
            let old = code.builder.convert(self.unassigned(variable), Type::I32);
            self.shifted.insert(variable, code.add(old, amount));
            self.troubles.push(goes_wrong);
        }
    }

    pub fn add_command(&mut self, code: &mut Code, member: &Member, picked: Picked) {
        let updates = &member.command.updates;
        let sums = code.running_sums(&member.update_weights());
        let target = code.multiply(picked.fraction, sums[sums.len() - 1]);
        let are_within = Vec::from_iter(sums.iter().map(|&sum| code.less(target, sum)));
        let of_update = |code: &mut Code, values: Vec<Id>| {
            let cases = values.into_iter().zip(are_within.iter().copied()).rev();
            let first = cases.reduce(|(later, _), (value, is_within)| {
                (code.select(is_within, value, later), is_within)
            });
            first.expect("a command has updates").0
        };
        for number in assigned(updates) {
            let variable = &self.system.variables[number];
            let terms = updates.iter().map(|update| value_in(update, number));
            let terms = Vec::from_iter(terms.map(|term| term.unwrap_or(variable.node.into())));
            let value = of_update(code, terms.iter().map(|term| term.id).collect());
            self.assignments.entry(number).or_default().push((picked.is_it, value));
            if terms.iter().all(|&term| member.is_safe(code, self.system, &(number, term))) {
                continue;
            }
            let failures = Vec::from_iter(terms.iter().map(|term| code.fails(term.fault)));
            let Range { low, high } = variable.range;
            let [low, high] = [low, high].map(|end| code.integer(end as i64));
            let causes = [of_update(code, failures), code.less(value, low), code.less(high, value)];
            let trouble = code.any(causes);
            self.troubles.push(code.and(picked.is_it, trouble));
        }
    }

    fn add_table(&mut self, code: &mut Code, pool: &[(&Member, Picked)]) {
        let rows = Vec::from_iter((0..pool.len()).map(|row| code.integer(row as i64)));
        let picks = pool.iter().map(|(_, picked)| picked);
        let row = code.one_of(picks.clone().map(|pick| pick.is_it).zip(rows.clone()), rows[0]);
        let fractions = picks.clone().map(|pick| (pick.is_it, pick.fraction));
        let fraction = code.one_of(fractions, pool[0].1.fraction);
        let is_picked = code.any(picks.map(|pick| pick.is_it));
        let weights = Vec::from_iter(pool.iter().map(|(member, _)| {
            Vec::from_iter(member.update_weights().into_iter().filter_map(|id| code.constant(id)))
        }));
        let place = search(code, weights.iter().map(Vec::as_slice), row, fraction).place;
        let updates = pool.iter().flat_map(|(member, _)| &member.command.updates);
        for number in assigned(updates.clone()) {
            let unchanged = self.system.variables[number].range.low as i64 - 1;
            let values = Vec::from_iter(updates.clone().map(|update| {
                let value = value_in(update, number).and_then(|term| code.constant(term.id));
                value.map_or(unchanged, |value| value as i64) as u64
            }));
            let table = code.builder.table(values);
            let value = code.builder.look_up(table, place, Type::I64);
            let unchanged = code.integer(unchanged);
            let is_set = code.unequal(value, unchanged);
            self.assignments.entry(number).or_default().push((code.and(is_picked, is_set), value));
        }
    }
}
