//! Sparse rows in a GPU's memory.

use std::ops::Range;

use rayon::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::{Buffer, Gpu, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;

use super::{Matrix, Row, Space, State};
use crate::tuning::{ENTRIES_PER_DOWNLOAD, ROWS_PER_THREAD};

#[from_cuda("card.cuh")]
#[derive(Clone, Copy)]
pub struct RowPointers<'a> {}

/// Unlike a [`Matrix`], a row may list a target several times, and in any order.
pub struct CardRows {
    pub gpu: Gpu,
    pub choices: Option<Buffer<Row>>,
    pub starts: Buffer<u64>,
    pub targets: Buffer<State>,
    pub weights: Buffer<f64>,
    pub states: usize,
    pub rows: usize,
    pub entries: usize,
    /// The length of the longest row.
    pub widest: usize,
    /// Where each level of a breadth-first search ends.
    pub level_ends: Vec<usize>,
}

/// Gives `source` the header `"card.cuh"`.
pub fn with_rows(source: Source) -> Source {
    source.header("card.cuh", include_str!("card.cuh"))
}

impl CardRows {
    pub fn upload(gpu: &Gpu, space: &Space) -> Result<Self> {
        let matrix = &space.matrix;
        gpu.require_memory("the matrix", 12 * u128::from(matrix.size()))?;
        let starts = Vec::from_iter(matrix.starts.iter().map(|&start| start as u64));
        let choices = space.choices.as_ref().map(|choices| Buffer::from_slice(gpu, choices));
        Ok(Self {
            gpu: gpu.clone(),
            choices: choices.transpose()?,
            starts: Buffer::from_slice(gpu, &starts)?,
            targets: Buffer::from_slice(gpu, &matrix.targets)?,
            weights: Buffer::from_slice(gpu, &matrix.weights)?,
            states: space.len(),
            rows: matrix.len(),
            entries: matrix.targets.len(),
            widest: matrix.widest(),
            level_ends: space.graph().level_ends(1),
        })
    }

    /// The same rows, sorted and merged.
    pub fn download(&self, cpu: &Cpu, monitor: Monitor, transitions: usize) -> Result<Matrix> {
        let starts = self.starts.read(self.rows + 1)?;
        let mut matrix = Matrix::with_capacity(self.rows, transitions);
        let (mut targets, mut weights) = (Vec::new(), Vec::new());
        while matrix.len() < self.rows {
            monitor.check()?;
            let (first, offset) = (matrix.len(), starts[matrix.len()] as usize);
            let end = starts.partition_point(|&own| own as usize <= offset + ENTRIES_PER_DOWNLOAD);
            let end = (end - 1).max(first + 1);
            targets.resize(starts[end] as usize - offset, 0);
            weights.resize(targets.len(), 0.0);
            self.targets.read_at(offset, &mut targets)?;
            self.weights.read_at(offset, &mut weights)?;
            let merge = |first: usize| {
                let starts = &starts[first..=end.min(first + ROWS_PER_THREAD)];
                let entries = (starts[starts.len() - 1] - starts[0]) as usize;
                let (mut part, mut order) = (Matrix::with_capacity(starts.len(), entries), vec![]);
                for &[start, end] in starts.array_windows() {
                    let span = start as usize - offset..end as usize - offset;
                    part.push_merged(&targets[span.clone()], &weights[span], &mut order);
                }
                part
            };
            cpu.in_parallel(|| {
                let firsts = (first..end).into_par_iter().step_by(ROWS_PER_THREAD);
                matrix.append(&firsts.map(merge).collect::<Vec<_>>());
            });
        }
        Ok(matrix)
    }

    pub fn pointers(&self) -> RowPointers<'_> {
        RowPointers {
            choices: self.choices.as_ref().map_or(Pointer::NULL, Buffer::pointer),
            starts: self.starts.pointer(),
            targets: self.targets.pointer(),
            weights: self.weights.pointer(),
        }
    }

    pub fn levels(&self) -> impl DoubleEndedIterator<Item = Range<usize>> {
        let ends = &self.level_ends;
        (0..ends.len()).map(|level| level.checked_sub(1).map_or(0, |own| ends[own])..ends[level])
    }
}
