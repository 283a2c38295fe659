//! The graph's attractors on a GPU.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Pointer, Source, from_cuda};

use super::Card;
use crate::solver::qualitative::{Attracting, Joins, not};
use crate::space::card::RowPointers;

#[from_cuda("attract.cu")]
#[derive(Clone, Copy)]
struct Attraction<'a> {
    rows: RowPointers<'a>,
}

pub fn source() -> Source {
    super::source("attract.cu", include_str!("attract.cu"))
}

/// Which rows count.
#[derive(Clone, Copy)]
enum Counted<'a> {
    All,
    /// Those that lead to another state, and if there are gains earn nothing.
    Moves(Option<&'a Buffer<f64>>),
}

impl Attracting for Card<'_> {
    fn attractor(&self, open: &[bool], targets: &[bool], joins: Joins) -> Result<Vec<bool>> {
        self.attract(open, targets, joins, Counted::All)
    }
}

impl Card<'_> {
    /// Whether a policy can move among the `open` states for ever, and earn none of the `gains`.
    pub(super) fn has_end_component(
        &self,
        open: &[bool],
        gains: Option<&Buffer<f64>>,
    ) -> Result<bool> {
        Ok(self.attract(open, &not(open), Joins::ByEvery, Counted::Moves(gains))?.contains(&false))
    }

    /// Passes go through the levels from the last to the first and back, until nothing joins.
    fn attract(
        &self,
        open: &[bool],
        targets: &[bool],
        joins: Joins,
        counted: Counted,
    ) -> Result<Vec<bool>> {
        let (rows, gpu) = (self.rows, &self.rows.gpu);
        let kernel = gpu.load(&source())?.kernel("attract")?;
        let upload = |marks: &[bool]| Buffer::<u8>::from_slice(gpu, bytemuck::cast_slice(marks));
        let (open, inside) = (upload(open)?, upload(targets)?);
        let safe = if let Joins::Within(safe) = joins { Some(upload(safe)?) } else { None };
        let gains = if let Counted::Moves(gains) = counted { gains } else { None };
        let mut has_grown = Buffer::zeroed(gpu, 1)?;
        let mut levels = Vec::from_iter(rows.levels());
        loop {
            self.spend(self.sweeps_per_pass())?;
            levels.reverse();
            has_grown.clear()?;
            for level in &levels {
                let arguments = Attraction {
                    rows: rows.pointers(),
                    open: open.pointer(),
                    safe: safe.as_ref().map_or(Pointer::NULL, Buffer::pointer),
                    gains: gains.map_or(Pointer::NULL, Buffer::pointer),
                    inside: inside.pointer(),
                    has_grown: has_grown.pointer(),
                    first: level.start as u64,
                    end: level.end as u64,
                    needs_every: matches!(joins, Joins::ByEvery).into(),
                    skips_loops: matches!(counted, Counted::Moves(_)).into(),
                };
                // SAFETY: the arguments follow `Attraction`, with a mark for each state and a gain for each row.
                unsafe { kernel.enqueue(kernel.blocks_for(level.len() as u64), arguments) }?;
            }
            if has_grown.read(1)? == [0] {
                return Ok(inside.read(rows.states)?.into_iter().map(|mark| mark != 0).collect());
            }
        }
    }
}
