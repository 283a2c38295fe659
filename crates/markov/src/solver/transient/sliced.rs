//! A sparse matrix laid out for vectors and for a GPU.

use fearless_simd::Simd;
use statemill_runtime::simd::SimdTask;

use crate::number::Number;
use crate::space::{Rows, State};

/// The rows that go side by side.
pub const SLICE: usize = 8;

/// A matrix in slices of rows, each stored column by column and padded with zeros.
pub struct Sliced {
    /// Where each slice's columns start.
    pub starts: Vec<u64>,
    /// Each is below the number of rows.
    pub targets: Vec<[u32; SLICE]>,
    pub shares: Vec<[f64; SLICE]>,
}

impl Sliced {
    pub fn new<N: Number>(rows: &Rows<N>) -> Self {
        let mut sliced = Self { starts: vec![0], targets: Vec::new(), shares: Vec::new() };
        for first in (0..rows.len()).step_by(SLICE) {
            let slice = first..rows.len().min(first + SLICE);
            let start = sliced.targets.len();
            let end =
                start + slice.clone().map(|row| rows.span(row as State).len()).max().unwrap_or(0);
            sliced.targets.resize(end, [first as u32; SLICE]);
            sliced.shares.resize(end, [0.0; SLICE]);
            for (lane, row) in slice.enumerate() {
                for (column, (to, share)) in (start..).zip(rows.entries(row)) {
                    assert!(to < rows.len());
                    sliced.targets[column][lane] = to as u32;
                    sliced.shares[column][lane] = share.to_double();
                }
            }
            sliced.starts.push(end as u64);
        }
        sliced
    }
}

pub struct Multiply<'a> {
    pub matrix: &'a Sliced,
    /// It has an entry for each row.
    pub vector: &'a [f64],
    pub first_slice: usize,
    pub products: &'a mut [[f64; SLICE]],
}

impl SimdTask for Multiply<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let Sliced { starts, targets, shares } = self.matrix;
        for (&[start, end], products) in
            starts[self.first_slice..].array_windows().zip(self.products)
        {
            let columns = start as usize..end as usize;
            let mut sums = [0.0; SLICE];
            for (targets, shares) in targets[columns.clone()].iter().zip(&shares[columns]) {
                for lane in 0..SLICE {
                    // SAFETY: every target is a row, and the vector has an entry for each.
                    sums[lane] +=
                        shares[lane] * unsafe { self.vector.get_unchecked(targets[lane] as usize) };
                }
            }
            *products = sums;
        }
    }
}
