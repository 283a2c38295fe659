//! A sparse matrix laid out for vectors and for a GPU.

use statemill_runtime::memory::pages::{self, read_ahead};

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
        let slices =
            (0..rows.len()).step_by(SLICE).map(|first| first..rows.len().min(first + SLICE));
        let (mut starts, mut end) = (vec![0], 0);
        for slice in slices.clone() {
            end += slice.map(|row| rows.span(row as State).len()).max().unwrap_or(0);
            starts.push(end as u64);
        }
        let mut sliced = Self { starts, targets: pages::zeroed(end), shares: pages::zeroed(end) };
        for (slice, &start) in slices.zip(&sliced.starts) {
            for (lane, row) in slice.enumerate() {
                for (column, (to, share)) in (start as usize..).zip(rows.entries(row)) {
                    assert!(to < rows.len());
                    sliced.targets[column][lane] = to as u32;
                    sliced.shares[column][lane] = share.to_double();
                }
            }
        }
        sliced
    }

    /// The `products` of the slices from `first` on with a `vector`, which has an entry for each row.
    ///
    /// It is left to the oldest instructions, since plain loads are quicker than a vector's gather.
    pub fn multiply(&self, vector: &[f64], first: usize, products: &mut [[f64; SLICE]]) {
        for (&[start, end], products) in self.starts[first..].array_windows().zip(products) {
            let columns = start as usize..end as usize;
            let mut sums = [0.0; SLICE];
            for (targets, shares) in self.targets[columns.clone()].iter().zip(&self.shares[columns])
            {
                read_ahead(targets);
                read_ahead(shares);
                for lane in 0..SLICE {
                    // SAFETY: every target is a row, and the vector has an entry for each.
                    sums[lane] +=
                        shares[lane] * unsafe { vector.get_unchecked(targets[lane] as usize) };
                }
            }
            *products = sums;
        }
    }
}
