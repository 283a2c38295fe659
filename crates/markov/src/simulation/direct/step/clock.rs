//! How long a trial stays in a state.

use statemill_expr::Type;
use statemill_expr::tree::{Id, Unary};

use super::code::Code;
use crate::simulation::direct::draws::{self, STAY};
use crate::simulation::direct::system::System;
use crate::space::Time;

#[derive(Clone, Copy)]
pub struct Clock {
    /// These three are doubles.
    pub entered: Id,
    pub stay: Id,
    pub leaves: Id,
    /// Whether an alarm is still to come, and whether it ends this stay.
    pub is_set: Id,
    pub rings: Id,
}

impl Clock {
    /// That of a trial that has taken so many `steps`, and whose rates have this `total`.
    pub fn new(code: &mut Code, system: &System, total: Id, steps: Id) -> Self {
        let never = code.truth(false);
        if system.time() == Time::Discrete {
            let (entered, stay) = (code.as_double(steps), code.number(1.0));
            return Self {
                entered,
                stay,
                leaves: code.add(entered, stay),
                is_set: never,
                rings: never,
            };
        }
        let (register, entered) = code.register(Type::F64.value(0), None);
        let draw = code.draw(STAY);
        // Where nothing can fire but an alarm, the total may be -0.
        let total = code.as_double(total);
        let total = system.alarm.map_or(total, |_| code.unary(Unary::Absolute, total));
        let stay = draws::stay(&mut code.builder, draw, total);
        let mut own =
            Self { entered, stay, leaves: code.add(entered, stay), is_set: never, rings: never };
        if let Some(alarm) = system.alarm {
            let (wait, infinity) = (code.subtract(alarm.time, entered), code.number(f64::INFINITY));
            own.is_set = code.less(alarm.time, infinity);
            own.rings = code.less(alarm.time, own.leaves);
            own.stay = code.select(own.rings, wait, stay);
            own.leaves = code.select(own.rings, alarm.time, own.leaves);
        }
        code.set(register, own.leaves);
        own
    }
}
