//! Seeing through the trails and marks of a History or a Super rule.

use std::sync::Arc;

use statemill_runtime::{Context, Result};

use crate::cells::{Cells, Run, RunList, Store};
use crate::evolution::Evolution;
use crate::pattern::Pattern;
use crate::setup::rule_and_grid;
use crate::universe::Universe;

/// It kills its neighbours, so it is more than a mark.
pub const BOUNDARY: u8 = 6;

/// The same start with only its live cells, under the rule that they follow. None unless `job` has
/// such a rule, and no boundary cells.
pub fn without_marks(context: &Context, job: &Evolution) -> Result<Option<Evolution>> {
    let (rule, topology) = rule_and_grid(job)?;
    let Some(mut base) = rule.without_history() else { return Ok(None) };
    base.topology = Some(topology);
    let mut universe = Universe::new(context, job)?;
    let marked = universe.cells()?;
    let mut runs = RunList::default();
    let mut has_boundary = false;
    marked.for_each_run(|run| {
        has_boundary |= run.state == BOUNDARY;
        if run.state % 2 == 1 { runs.push(Run { state: 1, ..run }) } else { Ok(()) }
    })?;
    if has_boundary {
        return Ok(None);
    }
    let alive = Cells::from(Store::Runs(Arc::new(runs)));
    let pattern = Pattern::placed(alive, &base, universe.generation(), Vec::new());
    Ok(Some(Evolution { rule: None, size: None, edges: None, ..job.clone().with_pattern(pattern) }))
}
