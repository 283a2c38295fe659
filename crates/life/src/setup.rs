//! All of a job that stays fixed while it runs, with its flags and its file reconciled.

use std::sync::Arc;

use statemill_runtime::memory::Limit;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Result};

use crate::circuit::{Circuit, Gateless};
use crate::evolution::{Edges, Evolution};
use crate::recent::Recent;
use crate::rule::Rule;
use crate::rule::dynamics::Dynamics;
use crate::topology::{Surface, Topology};

pub struct Setup {
    pub context: Context,
    /// It names the topology.
    pub rule: Rule,
    pub topology: Topology,
    pub circuit: Arc<Circuit>,
    /// What the cells may take.
    pub memory: Limit,
}

/// How far the cells have come, and the work that it took.
pub struct Clock {
    pub generation: u128,
    pub cell_updates: f64,
}

impl Clock {
    pub fn is_odd(&self) -> bool {
        self.generation % 2 == 1
    }
}

impl Setup {
    pub fn new(context: &Context, job: &Evolution) -> Result<Self> {
        let (rule, topology) = rule_and_grid(job)?;
        Ok(Self {
            context: context.clone(),
            circuit: circuit(&rule.dynamics)?,
            rule,
            topology,
            memory: Limit::new(job.max_memory.or(topology.is_finite().then_some(u64::MAX))),
        })
    }

    pub fn monitor(&self) -> Monitor<'_> {
        Monitor::of(&self.context)
    }
}

fn circuit(dynamics: &Arc<Dynamics>) -> Result<Arc<Circuit>> {
    static RECENT: Recent<Arc<Dynamics>, Arc<Circuit>> = Recent::new();
    let compile = || {
        let circuit = Circuit::new(dynamics);
        match circuit.gateless {
            None => log::info!("the rule is a circuit of {} gates", circuit.gates()),
            Some(Gateless::Lookup(_)) => log::info!("the rule is looked up: gates would be slower"),
            Some(Gateless::Sums(_)) => log::info!("the rule is summed: gates would be slower"),
        }
        Ok(Arc::new(circuit))
    };
    // A table may take much memory, which should go with its rule.
    if dynamics.diagram.is_some() { compile() } else { RECENT.get(dynamics.clone(), compile) }
}

/// What `job` runs under and on. The rule names the grid too.
pub fn rule_and_grid(job: &Evolution) -> Result<(Rule, Topology)> {
    let header = job.pattern().map(|pattern| &pattern.header);
    let mut rule = match (&job.rule, header) {
        (Some(rule), _) => rule.clone(),
        (None, Some(header)) => header.rule.clone()?.unwrap_or_default(),
        (None, None) => Rule::default(),
    };
    let declared = match (rule.topology, header) {
        (None, Some(header)) => header.topology.clone()?,
        (own, _) => own,
    };
    let topology = resolve(declared.unwrap_or(Topology::UNBOUNDED), job)?;
    rule.topology = Some(topology);
    check_fit(&rule, topology)?;
    Ok((rule, topology))
}

/// The error for `what`, which cannot do without a size.
pub fn needs_size(what: &str) -> Error {
    Error::input(format!("{what} needs a size"))
        .with_help(format!("add one, as in {}", field("size").is("256x256")))
}

fn resolve(declared: Topology, job: &Evolution) -> Result<Topology> {
    if job.size.is_some_and(|size| size.contains(&0)) {
        return Err(Error::input("a size must be at least 1x1"));
    }
    let size = job.size.unwrap_or(declared.size);
    let topology = match job.edges {
        None => Topology { size, ..declared },
        Some(Edges::Unbounded) => Topology::UNBOUNDED,
        Some(_) if size == [0; 2] => return Err(needs_size("a grid with edges")),
        Some(Edges::Dead) => Topology { size, surface: Surface::Plane },
        Some(Edges::Wrap) => Topology { size, surface: Surface::TORUS },
    };
    let checked = topology
        .checked()
        .map_err(|why| Error::input(format!("cannot use a {}x{} grid: {why}", size[0], size[1])))?;
    Ok(if checked.is_limited() { checked } else { Topology::UNBOUNDED })
}

fn check_fit(rule: &Rule, topology: Topology) -> Result<()> {
    let range = u64::from(rule.dynamics.range());
    let is_narrow = topology.size.iter().any(|&side| side != 0 && side < 2 * range);
    let why = if rule.dynamics.fills_the_void() && !topology.is_finite() {
        "cells are born in empty space, so it needs a bounded grid"
    } else if range > 1 && ![Surface::Plane, Surface::TORUS].contains(&topology.surface) {
        "a range above 1 is only defined on a plane or on a torus without a shift"
    } else if range > 1 && topology.surface == Surface::TORUS && is_narrow {
        "each side of a torus must be at least twice the range"
    } else {
        return Ok(());
    };
    Err(Error::input(format!("cannot run the rule `{rule}`: {why}")))
}
