//! How a step uses random bits. `docs/seeds.md` says the same in words.

use statemill_expr::Type;
use statemill_expr::tree::{Arithmetic, Builder, Id, Operator};
use statemill_runtime::random::Stream;

use crate::model::commands::{Command, Group};
use crate::space::Time;

/// The draw that picks what fires.
pub const CHOICE: usize = 0;
/// In continuous time, the draw for how long a state is kept.
pub const STAY: usize = 1;

/// The first of the draws for the modules of a synchronized action.
pub fn first_for_modules(time: Time) -> usize {
    if time == Time::Continuous { STAY + 1 } else { CHOICE + 1 }
}

/// Whether a module with these commands for an action takes a draw when that fires.
pub fn takes_draw(commands: &[Command]) -> bool {
    commands.len() > 1 || commands[0].updates.len() > 1
}

/// The draws of each step. A block holds two, and only steps with one draw share a block.
pub fn per_step(time: Time, groups: &[Group]) -> usize {
    let synchronized = groups.iter().filter(|group| group.modules.len() > 1);
    let takers = |group: &Group| group.modules.iter().filter(|module| takes_draw(module)).count();
    match first_for_modules(time) + synchronized.map(takers).max().unwrap_or(0) {
        1 => 1,
        several => several.next_multiple_of(2),
    }
}

/// The middle of one of 2^52 equal parts of the numbers from 0 to 1, by the low bits of `bits`.
#[inline(always)]
pub fn uniform(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | (bits << 12 >> 12)) - (1.0 - f64::EPSILON / 2.0)
}

/// The draw numbered `number` of `trial`, counted through all its steps.
pub fn draw(seed: u64, trial: u64, number: u64) -> f64 {
    let block = Stream::Direct.block(seed, trial, number / 2);
    let [high, low] = block.as_chunks().0[(number % 2) as usize];
    uniform(u64::from(high) << 32 | u64::from(low))
}

/// The node for a stay at the rate 1, given that for its draw.
pub fn unit_stay(builder: &mut Builder, draw: Id) -> Id {
    let logarithm = builder.logarithm_of_normal(draw);
    builder.add(Operator::Negate, &[logarithm], Type::F64)
}

/// The node for a stay at `rate`.
pub fn stay(builder: &mut Builder, draw: Id, rate: Id) -> Id {
    let unit = unit_stay(builder, draw);
    builder.arithmetic(Arithmetic::Divide, Type::F64, unit, rate)
}
