//! How a step uses random bits. `docs/seeds.md` says the same in words.

use fearless_simd::prelude::*;
use statemill_expr::Type;
use statemill_expr::tree::{Arithmetic, Builder, Id, Operator};
use statemill_runtime::random::Stream;
use statemill_runtime::simd::SimdTask;

use crate::model::commands::{Command, Group};
use crate::space::Time;
use crate::tuning::VECTORS_AT_ONCE;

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

/// Makes both draws of one block for each of `count` steps. The slices have room for whole vectors.
pub struct DrawBlocks<'a> {
    pub seed: u64,
    pub count: usize,
    pub trials: &'a [u64],
    /// The number of each step's first draw.
    pub first_draws: &'a [u64],
    /// How far the block lies into its step.
    pub block: u64,
    /// For the bits of the draws.
    pub draws: [&'a mut [u64]; 2],
}

impl SimdTask for DrawBlocks<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { seed, count, trials, first_draws, block, draws: [earlier, later] } = self;
        let width = S::u64s::LEN;
        for first in (0..count).step_by(VECTORS_AT_ONCE * width) {
            let zero = S::u64s::splat(simd, 0);
            let mut indices = [zero; VECTORS_AT_ONCE];
            let mut positions = [zero; VECTORS_AT_ONCE];
            for vector in 0..VECTORS_AT_ONCE {
                let lanes = first + vector * width..first + (vector + 1) * width;
                indices[vector] = S::u64s::from_slice(simd, &trials[lanes.clone()]);
                positions[vector] = (S::u64s::from_slice(simd, &first_draws[lanes]) >> 1) + block;
            }
            let blocks = Stream::Direct.blocks::<S, VECTORS_AT_ONCE>(seed, indices, positions);
            for (vector, [a, b, c, d]) in blocks.into_iter().enumerate() {
                let lanes = first + vector * width..first + (vector + 1) * width;
                let second = c << 32 | (d & u64::from(u32::MAX));
                // Only a step with one draw may start in the middle of a block.
                let is_odd = zero - (S::u64s::from_slice(simd, &first_draws[lanes.clone()]) & 1);
                let own = (second & is_odd) | ((a << 32 | (b & u64::from(u32::MAX))) & !is_odd);
                own.store_slice(&mut earlier[lanes.clone()]);
                second.store_slice(&mut later[lanes]);
            }
        }
        for draws in [earlier, later] {
            draws[..count].iter_mut().for_each(|bits| *bits = uniform(*bits).to_bits());
        }
    }
}
