//! The state of one trial in a network, with the rates that go with it.

use statemill_expr::Value;

use super::shapes::{Instance, Shapes, Slot};
use super::sums::Sums;
use super::{Entry, Network};
use crate::simulation::direct::system::System;

#[derive(Clone)]
pub struct Mixture {
    /// The values of the variables, and then a 1.
    pub counts: Vec<i64>,
    pub sums: Sums,
    /// The number of entries that can lead to another state.
    pub movers: u32,
    scratch: Scratch,
}

/// Room to evaluate a shape.
#[derive(Clone, Default)]
struct Scratch {
    columns: Vec<u64>,
    values: Vec<Value>,
}

impl Scratch {
    fn evaluate<'a>(
        &'a mut self,
        shapes: &'a Shapes,
        instance: Instance,
        counts: &[i64],
        draw: &dyn Fn(usize) -> f64,
    ) -> impl Iterator<Item = Value> + use<'a> {
        let shape = shapes.of(instance);
        self.columns.clear();
        self.columns.extend(shape.slots.iter().map(|&slot| match slot {
            Slot::Variable(place) => counts[shapes.parameter(instance, place) as usize] as u64,
            Slot::Constant(place, _) => shapes.parameter(instance, place),
            Slot::Draw(number) => draw(number).to_bits(),
        }));
        shape.expression.evaluate_in(&mut self.values, &self.columns)
    }
}

impl Mixture {
    /// What every trial starts with.
    pub fn new(system: &System, network: &Network) -> Self {
        let mut own = Self {
            counts: system.variables.iter().map(|variable| variable.start).chain([1]).collect(),
            sums: Sums::new(network.entries.len(), system.is_pairwise),
            movers: 0,
            scratch: Scratch::default(),
        };
        own.find_rates(network, &Vec::from_iter(0..network.entries.len() as u32));
        own
    }

    /// Becomes `other` in the memory that it has.
    pub fn reset(&mut self, other: &Self) {
        self.counts.copy_from_slice(&other.counts);
        self.sums.blocks.copy_from_slice(&other.sums.blocks);
        self.movers = other.movers;
    }

    #[inline(always)]
    fn find_rates(&mut self, network: &Network, entries: &[u32]) {
        for &entry in entries {
            let rate = match &network.laws[entry as usize] {
                Some(law) => law.rate(&self.counts),
                None => self.rate_by_shape(network, entry as usize),
            };
            let old = std::mem::replace(self.sums.rate(entry as usize), rate);
            self.movers = self.movers + u32::from(rate > 0.0) - u32::from(old > 0.0);
        }
        self.sums.refresh(entries);
    }

    #[inline(never)]
    fn rate_by_shape(&mut self, network: &Network, entry: usize) -> f64 {
        let instance = network.entries[entry].rate;
        let mut outputs = self.scratch.evaluate(&network.rates, instance, &self.counts, &|_| 0.0);
        outputs.next().map_or(f64::NAN, Value::to_f64)
    }

    /// Takes the step of `entry`, and says whether it was sound. Its modules may need a `draw`.
    #[inline(always)]
    pub fn fire(&mut self, network: &Network, entry: &Entry, draw: &dyn Fn(usize) -> f64) -> bool {
        let mut is_sound = true;
        match &entry.shifts {
            Some(shifts) => {
                for shift in shifts {
                    let count = &mut self.counts[shift.variable as usize];
                    *count += i64::from(shift.change);
                    is_sound &=
                        (i64::from(shift.low) <= *count) & (*count <= i64::from(shift.high));
                }
            }
            None => is_sound = self.assign_by_shape(network, entry, draw),
        }
        for &[start, end] in &network.spans[entry.spans.start..entry.spans.end] {
            self.find_rates(network, &network.dependents[start as usize..end as usize]);
        }
        is_sound
    }

    #[inline(never)]
    fn assign_by_shape(
        &mut self,
        network: &Network,
        entry: &Entry,
        draw: &dyn Fn(usize) -> f64,
    ) -> bool {
        let mut outputs = self.scratch.evaluate(&network.effects, entry.effect, &self.counts, draw);
        let is_sound = outputs.next().is_some_and(|goes_wrong| goes_wrong.to_bits() == 0);
        for (&target, value) in entry.targets.iter().zip(outputs) {
            self.counts[target] = (value.to_bits() as i32).into();
        }
        is_sound
    }
}
