//! How far a model is explored.

use statemill_expr::blocks::{Block, LANES, Program};
use statemill_expr::tree::Arithmetic;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;

use super::columns::Columns;
use crate::model::Model;
use crate::model::commands::Group;
use crate::model::lower::Lowering;
use crate::model::syntax::{Definitions, Expr, Kind};
use crate::space::{Space, State};

/// The states that it leaves unexplored are absorbing. By default there are none.
#[derive(Clone, Copy, Default)]
pub struct Extent<'a> {
    /// The states whose successors matter, and the names that this formula may use.
    pub open: Option<(&'a Expr, &'a Definitions)>,
    /// The states from this number on are cut off.
    pub limit: Option<usize>,
}

impl<'a> Extent<'a> {
    pub(super) fn most_states(self) -> usize {
        self.limit.unwrap_or(usize::MAX)
    }

    pub(super) fn lowering(self, model: &'a Model) -> Lowering<'a> {
        model.lowering(self.open.map_or(&model.syntax.definitions, |(_, definitions)| definitions))
    }

    /// The model's commands, which are only enabled in the open states.
    pub(super) fn groups(
        self,
        model: &'a Model,
        lowering: &mut Lowering<'a>,
    ) -> Result<Vec<Group>> {
        let mut groups = Group::all(model, lowering)?;
        if let Some((open, _)) = self.open {
            let is_open = lowering.lower(open, Kind::Bool)?.id;
            for command in groups.iter_mut().flat_map(|group| &mut group.modules).flatten() {
                command.guard.id = lowering.apply(is_open, Arithmetic::And, command.guard.id);
            }
        }
        Ok(groups)
    }

    /// Sorts the states that got no choice into true deadlocks and those that were cut off.
    pub fn sort_out(self, cpu: &Cpu, model: &'a Model, space: &mut Space) -> Result<Vec<State>> {
        let mut stuck = std::mem::take(&mut space.labels["deadlock"]);
        if let Some((open, _)) = self.open {
            let mut lowering = self.lowering(model);
            let is_open = lowering.lower(open, Kind::Bool)?.id;
            let program = Program::new(&lowering.builder.finish(&[is_open]));
            let (valuations, words) = (space.names.valuations(), model.variables.words);
            let (mut kept, mut scratch) = (Vec::new(), Vec::new());
            for block in stuck.chunks(LANES) {
                let emit = |_, truths: &Block| {
                    let pairs = block.iter().zip(truths.lanes::<i32>());
                    kept.extend(pairs.filter(|(_, truth)| **truth != 0).map(|(state, _)| *state));
                };
                let states = block.iter().map(|&state| state as usize);
                let columns =
                    Columns { valuations, words, truths: &[], actions: &[], states, emit };
                columns.run(&program, cpu, &mut scratch);
            }
            stuck = kept;
        }
        let explored = stuck.partition_point(|&state| (state as usize) < self.most_states());
        let cut = stuck.split_off(explored);
        space.warnings =
            Vec::from_iter(super::deadlock_warning(&stuck, |state| Ok(space.name(state).into()))?);
        space.labels["deadlock"] = stuck;
        Ok(cut)
    }
}
