//! HashLife (Gosper, Physica D 10, 1984): equal squares have equal futures, so work each out once.

mod convert;
mod future;
mod halt;
mod square;
mod store;

use std::sync::Arc;
use std::time::Instant;

use statemill_runtime::cpu::Cpu;

use self::future::Step;
pub use self::halt::Halt;
use self::square::SquareStepper;
use self::store::{LEAF_LEVEL, Store};
use crate::cells::quadtree::{Id, Level, Quadtree, facing_the_centre, inner_quarters};
use crate::cells::{self, Cells};
use crate::setup::Setup;

/// The root's grandchildren are always branches.
const LOWEST_ROOT: Level = LEAF_LEVEL + 2;

pub struct HashLife {
    store: Store,
    stepper: SquareStepper,
    root: Id,
    level: Level,
    /// The longest step to try. It doubles as the run goes on, so that there is always a recent
    /// generation to report, and halves when memory is short.
    longest_step: u128,
    /// The generations taken so far. Steps of 1, 1, 2, 4, ... each start at a multiple of their length.
    taken: u128,
    /// Whether nothing has been stepped since the store was last collected.
    is_fresh: bool,
    /// The cells while the store cannot hold them.
    evicted: Option<Arc<Quadtree>>,
}

impl HashLife {
    pub fn new(setup: &Setup, cpu: &Cpu, cells: &Cells) -> Result<Self, Halt> {
        let mut tree = cells.to_tree(|| setup.monitor().check())?;
        while tree.level < LOWEST_ROOT {
            Arc::make_mut(&mut tree).grow();
        }
        let (store, root) = convert::import(&tree, setup)?;
        let stepper = SquareStepper::new(cpu, &setup.circuit)?;
        Ok(Self {
            store,
            stepper,
            root,
            level: tree.level,
            longest_step: 1,
            taken: 0,
            is_fresh: true,
            evicted: None,
        })
    }

    pub fn cells(&self) -> Cells {
        let export = || Arc::new(convert::export(&self.store, self.root, self.level));
        cells::Store::Tree(self.evicted.clone().unwrap_or_else(export)).into()
    }

    /// Takes `generation` one step towards `target`, or only frees memory for that step.
    pub fn advance(
        &mut self,
        setup: &Setup,
        generation: &mut u128,
        target: u128,
        allowed_seconds: f64,
    ) -> Result<(), Halt> {
        if let Some(tree) = &self.evicted {
            (self.store, self.root) = convert::import(tree, setup)?;
            self.evicted = None;
            self.is_fresh = true;
        }
        let is_odd = *generation % 2 == 1 && setup.rule.dynamics.alternates();
        let log_step =
            if is_odd { 0 } else { (target - *generation).min(self.longest_step).ilog2() };
        let bytes_before = self.store.bytes();
        match self.step(setup, log_step, is_odd, allowed_seconds) {
            Ok(()) => {
                *generation += 1 << log_step;
                self.taken += 1 << log_step;
                self.is_fresh = false;
                let has_room = setup.memory.allows(4 * (self.store.bytes() - bytes_before));
                if has_room && self.longest_step == 1 << log_step && self.taken > self.longest_step
                {
                    self.longest_step *= 2;
                }
                Ok(())
            }
            Err(Halt::Full) if !self.is_fresh || log_step > 0 => {
                if self.is_fresh {
                    self.longest_step = 1 << (log_step - 1);
                }
                self.collect_garbage(setup);
                Ok(())
            }
            halt => halt,
        }
    }

    /// Frees every square. Those of the present cells come back before the next step.
    fn collect_garbage(&mut self, setup: &Setup) {
        self.evicted = Some(Arc::new(convert::export(&self.store, self.root, self.level)));
        self.store = Store::new(setup.circuit.planes());
    }

    fn step(
        &mut self,
        setup: &Setup,
        log_step: u32,
        is_odd: bool,
        allowed_seconds: f64,
    ) -> Result<(), Halt> {
        if allowed_seconds <= 0.0 {
            return Err(Halt::Late);
        }
        self.store.reserve(0, setup)?;
        while self.level > LOWEST_ROOT
            && let Some(inner) = inner_quarters(
                self.store.children(self.root).map(|quarter| self.store.children(quarter)),
            )
        {
            self.root = self.store.join(inner);
            self.level -= 1;
        }
        // The cells must not outrun the centre half, which is all that a future covers.
        let mut root = self.root;
        let mut level = self.level;
        while level < (self.level + 2).max(log_step + 3) {
            let quarters = self.store.children(root);
            let children = [0, 1, 2, 3]
                .map(|quarter| self.store.join(facing_the_centre(quarter, quarters[quarter])));
            root = self.store.join(children);
            level += 1;
        }
        let Self { store, stepper, .. } = self;
        let mut step = Step {
            store,
            stepper,
            setup,
            log_step,
            is_odd,
            start: Instant::now(),
            allowed_seconds,
            futures: 0,
        };
        self.root = step.future(root, level)?;
        self.level = level - 1;
        Ok(())
    }
}
