//! One step of a trial as one expression without branches, from registers and draws to registers.

mod clock;
mod code;
mod entries;
mod judge;
mod motion;
mod pool;
mod rows;
mod shifts;

use statemill_expr::tree::Id;
use statemill_expr::{Expression, Type, Value};

use self::clock::Clock;
use self::code::Code;
pub use self::code::{FIRST_DRAW, FIRST_GIVEN};
pub use self::entries::{EntryNodes, entries};
pub use self::judge::Fields;
use self::judge::Judge;
use self::motion::Motion;
use super::network::Network;
use super::system::System;
use crate::space::Time;

/// What becomes of a trial.
pub const GOES_ON: i32 = 0;
pub const IS_OVER: i32 = 1;
pub const IS_FAULTY: i32 = 2;

pub struct Step {
    /// Its outputs are the next value of each register, what becomes of the trial, the time at
    /// which the state is left, the fields of the observers, and the traced values.
    pub expression: Expression,
    /// What the registers start with. The first are the variables, or else a network's entry.
    pub starts: Vec<Value>,
    /// The register that counts the steps.
    pub counter: usize,
    /// For each observer, the places of its fields among those of all.
    pub observers: Vec<Fields<usize>>,
    pub field_count: usize,
    pub traced_count: usize,
}

impl Step {
    /// With a `network`, the variables are in memory and the step only judges what that has picked.
    pub fn new(system: &System, network: Option<&Network>) -> Self {
        let code = &mut Code::new(system, network.is_some());
        if network.is_some() {
            code.register(Type::I32.value(0), None);
        }
        let (counter, steps) = code.counter(system.max_steps);
        let one = code.integer(1);
        let more_steps = code.add(steps, one);
        code.set(counter, more_steps);
        let motion = match (&system.rows, network) {
            (Some(space), _) => Motion::of_rows(code, system, &space.matrix, steps),
            (_, Some(network)) => Motion::of_network(code, system, network, steps),
            _ => Motion::of_commands(code, system, steps),
        };
        for (register, &next) in motion.next.iter().enumerate() {
            code.set(register, next);
        }
        let Clock { entered, stay, leaves, .. } = motion.clock;
        let judge = Judge { system, motion: &motion, steps, entered, stay, leaves };

        let mut are_open = Vec::new();
        let mut troubles = vec![code.fails(system.fault), motion.is_unsound];
        let mut fields = Vec::new();
        let mut observers = Vec::new();
        let is_alone = system.observers.len() == 1 && system.traced.times.is_empty();
        for observer in &system.observers {
            let verdict = judge.judge(code, observer, is_alone);
            are_open.push(verdict.is_open);
            troubles.push(verdict.is_unsound);
            observers.push(verdict.fields.map(|id| {
                fields.push(id);
                fields.len() - 1
            }));
        }
        let mut traced_until = code.truth(false);
        if let Some(&end) = system.traced.times.last() {
            let is_over = judge.outlasts(code, end, system.time() == Time::Discrete);
            are_open.push(code.not(is_over));
            let never = code.number(f64::INFINITY);
            traced_until = code.select(motion.is_stuck, never, leaves);
        }
        let is_open = code.any(are_open);
        let max_steps = code.integer(system.max_steps as i64);
        let may_step = code.less(steps, max_steps);
        let goes_on = code.and(is_open, may_step);
        troubles.push(code.and(goes_on, motion.goes_wrong));
        let status = status(code, goes_on, troubles);

        let registers = Vec::from_iter(code.registers.iter().map(|register| register.next));
        let traced = &system.traced.values;
        let outputs =
            [&registers[..], &[status, code.as_double(traced_until)], &fields, traced].concat();
        Self {
            traced_count: traced.len(),
            expression: code.builder.finish_within(&outputs, &mut code.ranges),
            starts: code.registers.iter().map(|register| register.start).collect(),
            counter,
            observers,
            field_count: fields.len(),
        }
    }

    /// The number of the output that says what becomes of the trial.
    pub fn status(&self) -> usize {
        self.starts.len()
    }

    /// Likewise for the time at which the state is left, if anything is traced.
    pub fn leaves(&self) -> usize {
        self.status() + 1
    }

    pub fn field(&self, place: usize) -> usize {
        self.leaves() + 1 + place
    }

    pub fn traced_value(&self, place: usize) -> usize {
        self.field(self.field_count) + place
    }
}

fn status(code: &mut Code, goes_on: Id, troubles: Vec<Id>) -> Id {
    let is_faulty = code.any(troubles);
    let [going, over, faulty] = [GOES_ON, IS_OVER, IS_FAULTY]
        .map(|status| code.builder.constant(Type::I32.value(status as u64)));
    let if_sound = code.select(goes_on, going, over);
    code.select(is_faulty, faulty, if_sound)
}
