//! The choice between stepping every generation and HashLife.
//!
//! The time of stepping can be foreseen, and HashLife's cannot. So HashLife may gamble a share of
//! the time that stepping takes, and may keep whatever it wins.

use std::time::Duration;

use crate::cells::{Cells, Measures, Store};
use crate::evolution::Engine;
use crate::tuning::{
    SHARE_FOR_ONE_STEP, SHARE_OF_THE_FUTURE, SHARE_OF_THE_PAST, SHORTEST_ATTEMPT_SECONDS,
    TREE_SECONDS_PER_CELL,
};

pub struct HashLifeBudget {
    may_step: bool,
    may_use_hashlife: bool,
    /// What stepping takes, as last measured or foreseen.
    seconds_per_generation: f64,
    /// Whether that was measured on the present cells, and how far off foresight was at that time.
    is_measured: bool,
    correction: f64,
    /// The seconds that HashLife has been granted or has won, less those that it has spent.
    credit: f64,
    /// What an attempt needs to be worth starting.
    tree_seconds: f64,
    /// The time since HashLife last gave up, and what its next attempt must therefore have.
    attempt_seconds: f64,
    next_stake: f64,
}

impl HashLifeBudget {
    pub fn new(engine: Engine) -> Self {
        Self {
            may_step: engine != Engine::HashLife,
            may_use_hashlife: engine != Engine::Dense,
            seconds_per_generation: 0.0,
            is_measured: false,
            correction: 1.0,
            credit: 0.0,
            tree_seconds: 0.0,
            attempt_seconds: 0.0,
            next_stake: SHORTEST_ATTEMPT_SECONDS,
        }
    }

    /// Learns what stepping would need now: infinite time if the memory is too small.
    pub fn learn_of(&mut self, cells: &Cells, measures: &Measures, seconds_per_generation: f64) {
        let foreseen = seconds_per_generation.clamp(f32::MIN_POSITIVE.into(), f32::MAX.into());
        if self.is_measured && seconds_per_generation.is_finite() {
            self.correction = (self.seconds_per_generation / foreseen).max(1.0);
        }
        self.seconds_per_generation = foreseen * self.correction;
        let is_tree = matches!(cells.store, Store::Tree(_));
        self.tree_seconds =
            if is_tree { 0.0 } else { measures.population.to_f64() * TREE_SECONDS_PER_CELL };
    }

    pub fn seconds_per_generation(&self) -> f64 {
        self.seconds_per_generation
    }

    pub fn stepping_took(&mut self, generations: u128, elapsed: Duration) {
        self.credit += SHARE_OF_THE_PAST * elapsed.as_secs_f64();
        self.seconds_per_generation = elapsed.as_secs_f64() / generations.max(1) as f64;
        self.is_measured = true;
    }

    pub fn hashlife_took(&mut self, generations: u128, elapsed: Duration) {
        self.credit += self.seconds_per_generation * generations as f64 - elapsed.as_secs_f64();
        self.attempt_seconds += elapsed.as_secs_f64();
        self.is_measured &= generations == 0;
    }

    /// The seconds that HashLife may still spend, with `remaining` generations to go.
    pub fn allowance(&self, remaining: u128) -> f64 {
        if !self.may_step {
            return f64::INFINITY;
        }
        self.credit + SHARE_OF_THE_FUTURE * self.seconds_per_generation * remaining as f64
    }

    /// The same for a step of `generations`, which loses nothing by taking as long as stepping would.
    pub fn allowance_for(&self, generations: u128, remaining: u128) -> f64 {
        let at_stake = (generations as f64).min(SHARE_FOR_ONE_STEP * remaining as f64);
        self.allowance(remaining) + self.seconds_per_generation * at_stake
    }

    pub fn prefers_hashlife(&self, remaining: u128) -> bool {
        self.may_use_hashlife && self.allowance(remaining) > self.next_stake + self.tree_seconds
    }

    /// Each attempt must have twice the time of the last, so that there are few of them.
    pub fn gives_up_on_hashlife(&mut self, remaining: u128) -> bool {
        let gives_up = self.allowance(remaining) < self.attempt_seconds / 4.0;
        if gives_up {
            self.next_stake = 2.0 * self.next_stake.max(std::mem::take(&mut self.attempt_seconds));
        }
        gives_up
    }

    pub fn allows_stepping(&self) -> bool {
        self.may_step
    }

    pub fn rule_out_stepping(&mut self) {
        self.may_step = false;
    }

    pub fn rule_out_hashlife(&mut self) {
        self.may_use_hashlife = false;
    }
}
