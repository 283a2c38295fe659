//! Many products of one sparse matrix with a vector: plainly, on all cores, or on a GPU.
//!
//! A row's terms are added in their order and never fused, so all three have the same bits.

use std::time::Instant;

use statemill_runtime::Result;
use statemill_runtime::backend::Backend;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::offload::Offload;

use super::gpu::OnGpu;
use super::sliced::{SLICE, Sliced};
use crate::number::Number;
use crate::solver::resources::{Effort, Resources};
use crate::space::Rows;
use crate::tuning::{ENTRIES_FOR_GPU, ENTRIES_PER_BATCH, ENTRIES_PER_THREAD};

/// A batch's weights stay small.
const MOST_WEIGHTS: u64 = 1 << 20;

pub struct Products<'a, N: Number> {
    effort: &'a Effort<'a>,
    rows: &'a Rows<N>,
    probes: &'a [u32],
    spans: usize,
    sliced: Option<Sliced>,
    offload: Offload<OnGpu>,
    start: Instant,
    taken: u64,
}

impl<'a, N: Number> Products<'a, N> {
    pub fn new(effort: &'a Effort<'a>, rows: &'a Rows<N>, probes: &'a [u32], spans: usize) -> Self {
        let is_fast = N::doubles(&[]).is_some() && !effort.is_plain();
        let sliced = is_fast.then(|| Sliced::new(rows));
        Self {
            effort,
            rows,
            probes,
            spans,
            sliced,
            offload: Offload::new(effort.resources.context, None),
            start: Instant::now(),
            taken: 0,
        }
    }

    fn per_product(&self) -> u64 {
        self.rows.size() + (self.spans * self.probes.len()) as u64
    }

    /// The most products to [`Self::take`] at once.
    pub fn batch(&self) -> u64 {
        let speed_up = if self.offload.get().is_some() { 64 } else { 1 };
        (speed_up * ENTRIES_PER_BATCH / N::COST.pow(2) / self.per_product())
            .min(MOST_WEIGHTS / self.spans as u64)
            .max(1)
    }

    /// For each row of `weights`, adds the `vector` at the probes to each span's `totals` with its
    /// weight, and then multiplies it. Up to `left` products may be wanted in all.
    pub fn take(
        &mut self,
        weights: &[f64],
        vector: &mut Vec<N>,
        totals: &mut [N],
        left: f64,
    ) -> Result<()> {
        self.effort.monitor.check()?;
        let start = Instant::now();
        if !self.take_on_gpu(weights, vector, totals, left)? {
            self.take_on_cpu(weights, vector, totals);
        }
        let count = (weights.len() / self.spans) as u64;
        self.offload.record(count as f64, start.elapsed());
        self.taken += count;
        self.effort.spend(count * self.per_product());
        Ok(())
    }

    /// Returns whether a GPU has done it.
    fn take_on_gpu(
        &mut self,
        weights: &[f64],
        vector: &mut [N],
        totals: &mut [N],
        left: f64,
    ) -> Result<bool> {
        let (Some(sliced), Some(vector), Some(totals)) =
            (&self.sliced, N::doubles_mut(vector), N::doubles_mut(totals))
        else {
            return Ok(false);
        };
        let Resources { context, backend, used_gpu, .. } = self.effort.resources;
        let prepare = |gpu: Gpu| OnGpu::new(&gpu, sliced, vector.len(), self.probes, self.spans);
        if let (Backend::Gpu(gpu), None) = (backend, self.offload.get()) {
            self.offload = Offload::new(context, Some(prepare(gpu.clone())?));
        } else if self.rows.targets.len() >= ENTRIES_FOR_GPU {
            // The series may end at any look, so only as much again as has been done is counted on.
            let share_left = (left / self.taken.max(1) as f64).min(2.0);
            self.offload.move_if_faster(
                context,
                self.start.elapsed().as_secs_f64() * share_left,
                prepare,
            );
        }
        let done = self.offload.attempt(context, |on_gpu| {
            on_gpu
                .take(weights, vector, totals)
                .map(|()| used_gpu.get_or_init(|| on_gpu.gpu.clone()))
        })?;
        Ok(done.is_some())
    }

    fn take_on_cpu(&self, weights: &[f64], vector: &mut Vec<N>, totals: &mut [N]) {
        assert!(vector.len() == self.rows.len());
        vector.resize(self.rows.len().next_multiple_of(SLICE), N::of(0.0));
        let mut next = vector.clone();
        let mut work = || {
            for weights in weights.chunks(self.spans) {
                for (&weight, totals) in weights.iter().zip(totals.chunks_mut(self.probes.len())) {
                    let sums = totals.iter_mut().zip(self.probes).take_while(|_| weight > 0.0);
                    sums.for_each(|(total, &probe)| {
                        total.add_product(&N::of(weight), &vector[probe as usize])
                    });
                }
                self.multiply(vector, &mut next);
                std::mem::swap(vector, &mut next);
            }
        };
        // From inside the pool, each product spares a thread's waking.
        if self.rows.size() > ENTRIES_PER_THREAD as u64 {
            self.effort.cpu.in_parallel(work)
        } else {
            work()
        }
        vector.truncate(self.rows.len());
    }

    fn multiply(&self, vector: &[N], products: &mut [N]) {
        let rows_per_thread =
            (self.rows.len() * ENTRIES_PER_THREAD / self.rows.size() as usize).max(1);
        self.effort.for_chunks(
            products,
            rows_per_thread.next_multiple_of(SLICE),
            |first, products| {
                if let (Some(matrix), Some(vector), Some(products)) =
                    (&self.sliced, N::doubles(vector), N::doubles_mut(products))
                {
                    return matrix.multiply(vector, first / SLICE, products.as_chunks_mut().0);
                }
                for (row, product) in (first..self.rows.len()).zip(products) {
                    *product = N::of(0.0);
                    self.rows
                        .entries(row)
                        .for_each(|(to, share)| product.add_product(share, &vector[to]));
                }
            },
        );
    }
}
