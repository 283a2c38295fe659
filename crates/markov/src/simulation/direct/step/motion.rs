//! Which commands fire, and where that leads.
//!
//! The modules of a synchronized action each pick their own command, so the work grows with the sum
//! of their commands, and not with the product.

use statemill_expr::Type;
use statemill_expr::ranges::Range;
use statemill_expr::tree::Id;

use super::clock::Clock;
use super::code::{Code, FIRST_GIVEN};
use super::pool::{Effects, Member, Picked, are_exclusive, pick, pick_in_pairs};
use super::rows::{Found, search};
use crate::model::commands::Group;
use crate::simulation::direct::draws::{self, CHOICE};
use crate::simulation::direct::network::Network;
use crate::simulation::direct::system::System;
use crate::space::{Matrix, Time};

pub struct Motion {
    /// The sum of the rates, or the number of choices.
    pub total: Id,
    /// Whether nothing leads to another state. Then no group need fire, and `next` means nothing.
    pub is_stuck: Id,
    /// The values of the variables after the step.
    pub next: Vec<Id>,
    /// Whether the weights in this state are at fault.
    pub is_unsound: Id,
    /// Whether the step would be.
    pub goes_wrong: Id,
    pub groups: Vec<Firing>,
    pub clock: Clock,
}

#[derive(Clone, Copy)]
pub struct Firing {
    /// The group's part of the total.
    pub ways: Id,
    pub fires: Id,
}

/// A group in some state.
pub struct Survey<'a> {
    pub modules: Vec<Vec<Member<'a>>>,
    /// For each module, what it picks if the group fires.
    pub picks: Vec<Vec<Picked>>,
    pub ways: Id,
    pub is_unsound: Id,
    pub can_leave: Id,
    /// Whether it leads to another state wherever it may fire.
    pub is_restless: bool,
}

fn pick_among(code: &mut Code, members: &[&Member], draw: Id) -> (Id, Vec<Picked>) {
    let weights = Vec::from_iter(members.iter().map(|member| member.weight));
    let guards = Vec::from_iter(members.iter().map(|member| member.guard()));
    pick(code, &weights, draw, are_exclusive(members).then_some(&guards))
}

impl<'a> Survey<'a> {
    pub fn new(code: &mut Code, system: &System, group: &'a Group) -> Self {
        let time = system.time();
        let mut next_draw = draws::first_for_modules(time);
        let mut modules = Vec::new();
        let mut picks = Vec::new();
        let mut totals = Vec::new();
        let mut are_enabled = Vec::new();
        for commands in &group.modules {
            let members = Vec::from_iter(commands.iter().map(|own| Member::new(code, own, time)));
            let draw =
                if draws::takes_draw(commands) { code.draw(next_draw) } else { code.number(0.0) };
            next_draw += usize::from(draws::takes_draw(commands));
            let (total, picked) = pick_among(code, &Vec::from_iter(&members), draw);
            are_enabled.push(code.any(members.iter().map(Member::guard)));
            totals.push(total);
            picks.push(picked);
            modules.push(members);
        }
        let is_synchronized = modules.len() > 1;
        let is_ready = if is_synchronized { code.all(are_enabled) } else { code.truth(true) };
        let ways = product(code, totals);
        let zero = code.truth(false);
        let ways = if code.builder.type_of(ways).is_float() {
            code.select(is_ready, ways, zero)
        } else {
            ways
        };
        let members = || modules.iter().flatten();
        let troubles = Vec::from_iter(members().map(|member| member.is_unsound(code, time)));
        let trouble = code.any(troubles);

        let always = code.truth(true);
        let mut is_restless = false;
        let mut ways_out = Vec::new();
        for members in &modules {
            let changes =
                Vec::from_iter(members.iter().map(|member| member.can_change(code, system)));
            is_restless |= changes.iter().all(|&changes| changes == always);
            for (member, changes) in members.iter().zip(changes) {
                let may_fire = code.is_positive(member.weight);
                ways_out.push(code.and(may_fire, changes));
            }
        }
        let may_fire = if is_synchronized { code.is_positive(ways) } else { always };
        let way_out = if is_restless && is_synchronized { always } else { code.any(ways_out) };
        let can_leave = code.and(may_fire, way_out);
        Self {
            modules,
            picks,
            ways,
            is_unsound: code.and(is_ready, trouble),
            can_leave,
            is_restless,
        }
    }

    pub fn is_synchronized(&self) -> bool {
        self.modules.len() > 1
    }
}

/// A product of counts stays an integer while it is small.
fn product(code: &mut Code, factors: Vec<Id>) -> Id {
    let product = factors.into_iter().reduce(|product, factor| {
        let ty = if code.is_narrow(product) { Type::I64 } else { Type::F64 };
        let product = code.builder.convert(product, ty);
        code.multiply(product, factor)
    });
    product.expect("a group has modules")
}

/// Picks among the synchronized actions and all other commands, and gives their total too.
fn pick_entry(code: &mut Code, surveys: &[Survey], is_pairwise: bool) -> (Id, Vec<Picked>) {
    let draw = code.draw(CHOICE);
    if surveys.is_empty() {
        return (code.number(0.0), Vec::new());
    }
    if !surveys.iter().any(Survey::is_synchronized) {
        let members = Vec::from_iter(surveys.iter().flat_map(|survey| &survey.modules[0]));
        if !is_pairwise || are_exclusive(&members) {
            return pick_among(code, &members, draw);
        }
    }
    let weights = |survey: &Survey| match survey.is_synchronized() {
        true => vec![survey.ways],
        false => survey.modules[0].iter().map(|member| member.weight).collect(),
    };
    let weights = Vec::from_iter(surveys.iter().flat_map(weights));
    if is_pairwise {
        return pick_in_pairs(code, &weights, draw);
    }
    let always = [code.truth(true)];
    pick(code, &weights, draw, (weights.len() == 1).then_some(&always))
}

impl Motion {
    /// The step of a listed chain, after so many `steps`.
    pub fn of_rows(code: &mut Code, system: &System, matrix: &Matrix, steps: Id) -> Self {
        let (state, draw) = (system.variables[0].node, code.draw(CHOICE));
        let rows = matrix.states().map(|state| &matrix.weights[matrix.span(state)]);
        let Found { place, total } = search(code, rows, state, draw);
        let targets = code.builder.table(matrix.targets.iter().map(|&to| to.into()));
        let stuck = matrix.states().map(|state| u64::from(matrix.successors(state) == [state]));
        let stuck = code.builder.table(stuck);
        let never = code.truth(false);
        Self {
            total,
            is_stuck: code.builder.look_up(stuck, state, Type::I32),
            next: vec![code.builder.look_up(targets, place, Type::I32)],
            is_unsound: never,
            goes_wrong: never,
            groups: Vec::new(),
            clock: Clock::new(code, system, total, steps),
        }
    }

    /// The step that a network has picked, and will take itself. Its one next value is the entry.
    pub fn of_network(code: &mut Code, system: &System, network: &Network, steps: Id) -> Self {
        let total = code.column(FIRST_GIVEN, Type::F64, None);
        let picked = code.column(FIRST_GIVEN + 1, Type::I32, None);
        let can_move = code.column(FIRST_GIVEN + 2, Type::I32, Some(Range::new(0, 1)));
        let clock = Clock::new(code, system, total, steps);
        let first_of = |code: &mut Code, group| code.integer(network.first_of(group) as i64);
        let timed = first_of(code, system.alarm.map_or(0, |alarm| alarm.group));
        let entry = code.select(clock.rings, timed, picked);
        let firing = |(number, group)| {
            let survey = Survey::new(code, system, group);
            let [first, end] = [number, number + 1].map(|group| first_of(code, group));
            let sides = [code.at_most(first, entry), code.less(entry, end)];
            // Its ways only matter where the trial is stuck.
            let ways = if survey.is_restless { code.number(0.0) } else { survey.ways };
            Firing { ways, fires: code.all(sides) }
        };
        let groups = system.groups.iter().enumerate().map(firing).collect();
        let (can_leave, most) = (code.or(can_move, clock.is_set), code.number(f64::MAX));
        let is_finite = code.at_most(total, most);
        Self {
            total,
            is_stuck: code.not(can_leave),
            next: vec![entry],
            is_unsound: code.not(is_finite),
            goes_wrong: code.truth(false),
            groups,
            clock,
        }
    }

    pub fn of_commands(code: &mut Code, system: &System, steps: Id) -> Self {
        let surveys =
            Vec::from_iter(system.groups.iter().map(|group| Survey::new(code, system, group)));
        let (total, entries) = pick_entry(code, &surveys, system.is_pairwise);
        let clock = Clock::new(code, system, total, steps);
        let is_drawn = code.not(clock.rings);
        let mut entries = entries.into_iter();
        let mut effects = Effects::new(system);
        let mut alone = Vec::new();
        let mut groups = Vec::new();
        for (number, survey) in surveys.iter().enumerate() {
            let count = if survey.is_synchronized() { 1 } else { survey.modules[0].len() };
            let is_timed = system.alarm.is_some_and(|alarm| alarm.group == number);
            let own = Vec::from_iter(entries.by_ref().take(count).map(|picked| {
                let is_it = if is_timed { clock.rings } else { code.and(picked.is_it, is_drawn) };
                Picked { is_it, ..picked }
            }));
            let fires = code.any(own.iter().map(|entry| entry.is_it));
            groups.push(Firing { ways: survey.ways, fires });
            if !survey.is_synchronized() {
                alone.extend(survey.modules[0].iter().zip(own));
                continue;
            }
            for (members, picks) in survey.modules.iter().zip(&survey.picks) {
                let picks = picks.iter().map(|&picked| match members.len() {
                    1 => Picked { is_it: fires, ..picked },
                    _ => Picked { is_it: code.and(fires, picked.is_it), ..picked },
                });
                let pool = members.iter().zip(picks).collect();
                effects.add_pool(code, pool);
            }
        }
        effects.add_pool(code, alone);

        let can_leave = match surveys.iter().all(|survey| survey.is_restless) {
            true => code.is_positive(total),
            false => code.any(surveys.iter().map(|survey| survey.can_leave)),
        };
        let can_leave = code.or(can_leave, clock.is_set);
        let mut troubles = Vec::from_iter(surveys.iter().map(|survey| survey.is_unsound));
        let is_real = system.time() == Time::Continuous || !code.is_narrow(total);
        if is_real && surveys.iter().any(Survey::is_synchronized) {
            let most = code.number(f64::MAX);
            let is_finite = code.at_most(total, most);
            troubles.push(code.not(is_finite));
        }
        Self {
            total,
            is_stuck: code.not(can_leave),
            next: (0..system.variables.len())
                .map(|variable| effects.new_value(code, variable))
                .collect(),
            is_unsound: code.any(troubles),
            goes_wrong: code.any(effects.troubles),
            groups,
            clock,
        }
    }
}
