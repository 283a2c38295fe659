//! A model in continuous time as a network of reactions, of which a step changes only a few.
//!
//! After an entry fires, only the rates that read what it has assigned are found again (Gibson and
//! Bruck, 2000). `scalar.rs` walks such a network on a core, and `network.cuh` on a GPU.

mod mass_action;
mod mixture;
pub mod scalar;
mod shapes;
mod sums;

use std::collections::HashMap;
use std::ops::Range;

use statemill_expr::Expression;

use self::mass_action::{MassAction, Shift};
pub use self::mixture::Mixture;
pub use self::shapes::{Instance, Shape, Shapes, Slot};
pub use self::sums::FAN;
use super::step::entries;
use super::system::System;
use crate::tuning::{MOST_READERS_COPIED, NANOSECONDS_PER_NODE};

/// A command, or a synchronized action.
pub struct Entry {
    pub group: usize,
    /// The rate, which is negated if the state stays the same, and NaN if it is at fault.
    pub rate: Instance,
    /// Whether the step goes wrong, and then the new value of each target.
    pub effect: Instance,
    /// The entries whose rates it may change, as places in [`Network::spans`].
    pub spans: Range<usize>,
    targets: Vec<usize>,
    /// The same effect, if it only adds constants.
    shifts: Option<Box<[Shift]>>,
}

pub struct Network {
    pub entries: Vec<Entry>,
    /// Each entry's rate again, if it has this form.
    laws: Vec<Option<MassAction>>,
    pub rates: Shapes,
    pub effects: Shapes,
    /// Places in `dependents`.
    pub spans: Vec<[u32; 2]>,
    /// The numbers of entries, in rising order within each span.
    pub dependents: Vec<u32>,
    /// The number of the nodes of all the entries.
    pub size: usize,
}

impl Network {
    pub fn new(system: &System) -> Self {
        let (whole, nodes) = entries(system);
        let (rates, rate_instances) =
            Shapes::new(&whole, nodes.iter().map(|own| (std::slice::from_ref(&own.rate), &[][..])));
        let (effects, effect_instances) =
            Shapes::new(&whole, nodes.iter().map(|own| (&own.effect[..], &own.targets[..])));
        let one = system.variables.len();
        let laws = nodes.iter().map(|own| MassAction::new(&whole, own.plain_rate?, one)).collect();
        let instances = rate_instances.into_iter().zip(effect_instances);
        let entries = nodes.into_iter().zip(instances).map(|(own, (rate, effect))| Entry {
            group: own.group,
            rate,
            effect,
            spans: 0..0,
            shifts: Shift::all(system, &whole, &own),
            targets: own.targets,
        });
        let mut network = Self {
            entries: entries.collect(),
            laws,
            rates,
            effects,
            spans: Vec::new(),
            dependents: Vec::new(),
            size: whole.size(),
        };
        network.find_dependents(one);
        network
    }

    /// An entry has one span for the readers of its targets. But a variable that very many read has
    /// a span of its own, which all its writers share, or memory would grow with their product.
    fn find_dependents(&mut self, variables: usize) {
        let mut readers = vec![Vec::new(); variables];
        for (number, entry) in (0..).zip(&self.entries) {
            self.rates.variables(entry.rate).for_each(|variable| readers[variable].push(number));
        }
        let mut shared = HashMap::new();
        let mut span_of = |list: &[u32]| {
            self.dependents.extend(list);
            [self.dependents.len() - list.len(), self.dependents.len()].map(|end| end as u32)
        };
        for entry in &mut self.entries {
            let first = self.spans.len();
            let mut own = Vec::new();
            for &target in &entry.targets {
                if readers[target].len() <= MOST_READERS_COPIED {
                    own.extend(&readers[target]);
                } else {
                    self.spans
                        .push(*shared.entry(target).or_insert_with(|| span_of(&readers[target])));
                }
            }
            own.sort_unstable();
            own.dedup();
            self.spans.push(span_of(&own));
            entry.spans = first..self.spans.len();
        }
    }

    /// The number of the first entry of `group`, or of a later one.
    pub fn first_of(&self, group: usize) -> usize {
        self.entries.partition_point(|entry| entry.group < group)
    }

    /// How many rates a step finds again, on average over the entries.
    pub fn mean_dependents(&self) -> f64 {
        let spans = self.spans.iter().map(|[start, end]| f64::from(end - start));
        spans.sum::<f64>() / self.entries.len() as f64
    }

    /// Roughly how long a core takes for a step.
    pub fn nanoseconds_per_step(&self) -> f64 {
        let by_nodes = |expression: &Expression| expression.size() as f64 * NANOSECONDS_PER_NODE;
        let (mut of_rates, mut of_effects) = (0.0, 0.0);
        for (entry, law) in self.entries.iter().zip(&self.laws) {
            let [rate, effect] = [self.rates.of(entry.rate), self.effects.of(entry.effect)];
            of_rates +=
                NANOSECONDS_PER_NODE + law.map_or_else(|| by_nodes(&rate.expression), |_| 0.0);
            of_effects += if entry.shifts.is_some() { 0.0 } else { by_nodes(&effect.expression) };
        }
        let count = self.entries.len() as f64;
        let of_pick = NANOSECONDS_PER_NODE * 2.0 * count.log2();
        of_pick + (of_rates * self.mean_dependents() + of_effects) / count
    }
}
