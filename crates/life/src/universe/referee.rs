//! The choice between the dense engine and HashLife.
//!
//! The dense engine's time can be foreseen, and HashLife's cannot. So HashLife may gamble a share
//! of the time that the dense engine takes, and may keep whatever it wins.

use std::time::Duration;

use statemill_runtime::backend::Backend;

use crate::cells::{Cells, Store};
use crate::dense::Frame;
use crate::job::Engine;
use crate::world::World;

const SHARE_TO_GAMBLE: f64 = 0.125;
/// A shorter attempt would end before HashLife had learnt anything.
const SHORTEST_ATTEMPT_SECONDS: f64 = 2e-4;
/// Building a quadtree takes about this long for each live cell.
const TREE_SECONDS_PER_CELL: f64 = 2e-8;
/// A core's rate in cells times gates, between those of AVX2 and AVX-512.
const GATES_PER_SECOND: f64 = 4e11;
/// A thread is only busy with at least this many cells.
const CELLS_PER_THREAD: f64 = 1e6;

/// What the dense engine would take on the CPU, before it has been measured.
pub fn cpu_seconds_per_generation(world: &World, frame: Frame, backend: &Backend) -> f64 {
    let threads = if let Backend::Cpu(cpu) = backend { cpu.threads() } else { 1 };
    // Rows are stepped in whole vectors.
    let cells = (frame.window.size[0] + 256) as f64 * frame.window.size[1] as f64;
    // An interpreted gate takes about twice as long as a compiled one.
    let gates = world.circuit.gates() as f64 * if world.circuit.is_conway { 1.0 } else { 2.0 };
    cells * gates.max(1.0)
        / GATES_PER_SECOND
        / (cells / CELLS_PER_THREAD).clamp(1.0, threads as f64)
}

pub struct Referee {
    may_use_dense: bool,
    may_use_hashlife: bool,
    dense_seconds_per_generation: f64,
    /// The seconds that HashLife has been granted or has won, less those that it has spent.
    credit: f64,
    /// What an attempt needs to be worth starting.
    tree_seconds: f64,
    /// The time since HashLife last gave up, and what its next attempt must therefore have.
    attempt_seconds: f64,
    next_stake: f64,
}

impl Referee {
    pub fn new(engine: Engine) -> Self {
        Self {
            may_use_dense: engine != Engine::HashLife,
            may_use_hashlife: engine != Engine::Dense,
            dense_seconds_per_generation: 0.0,
            credit: 0.0,
            tree_seconds: 0.0,
            attempt_seconds: 0.0,
            next_stake: SHORTEST_ATTEMPT_SECONDS,
        }
    }

    /// Learns what the dense engine would need now: infinite time if the window is too large.
    pub fn learn_of(&mut self, cells: &Cells, seconds_per_generation: f64) {
        self.dense_seconds_per_generation = seconds_per_generation.min(f32::MAX.into());
        let is_tree = matches!(cells.store, Store::Tree(_));
        self.tree_seconds =
            if is_tree { 0.0 } else { cells.population().to_f64() * TREE_SECONDS_PER_CELL };
    }

    pub fn dense_took(&mut self, generations: u128, elapsed: Duration) {
        self.credit += SHARE_TO_GAMBLE * elapsed.as_secs_f64();
        self.dense_seconds_per_generation = elapsed.as_secs_f64() / generations.max(1) as f64;
    }

    pub fn hashlife_took(&mut self, generations: u128, elapsed: Duration) {
        self.credit +=
            self.dense_seconds_per_generation * generations as f64 - elapsed.as_secs_f64();
        self.attempt_seconds += elapsed.as_secs_f64();
    }

    /// The seconds that HashLife may still spend, with `remaining` generations to go.
    pub fn allowance(&self, remaining: u128) -> f64 {
        if !self.may_use_dense {
            return f64::INFINITY;
        }
        self.credit + SHARE_TO_GAMBLE * self.dense_seconds_per_generation * remaining as f64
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

    pub fn allows_dense(&self) -> bool {
        self.may_use_dense
    }

    pub fn rule_out_dense(&mut self) {
        self.may_use_dense = false;
    }

    pub fn rule_out_hashlife(&mut self) {
        self.may_use_hashlife = false;
    }
}
