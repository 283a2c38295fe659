//! Machine code for the CPU, which is called for many inputs at a time.

use std::ops::Range;
use std::sync::Arc;

use statemill_expr::Rounding;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use super::library::{Lease, Pool};
use crate::environment::Environment;
use crate::tally::avalanche::Order;
use crate::tuning::HELPER_BATCH;

/// Writes the bytes of the values at some inputs.
type Filler = dyn Fn(&[u32], &mut [u8]) -> Result<()> + Send + Sync;

#[derive(Clone)]
pub enum Native {
    /// With the mode that it is called in.
    Library(Arc<Pool>, Rounding),
    /// With the number of inputs that it gets at a time, which is a power of two.
    Closure(Arc<Filler>, u64),
}

/// One thread's calls of a function. It computes a batch ahead, and hands the values out from that.
pub struct Caller<'a> {
    callee: Callee<'a>,
    value_bytes: usize,
    batch: u64,
    computed: Range<u64>,
}

enum Callee<'a> {
    Library(Lease<'a>),
    Closure { fill: &'a Filler, inputs: Vec<u32>, values: Vec<u64> },
}

impl<'a> Caller<'a> {
    pub fn new(native: &'a Native, value_bytes: usize) -> Self {
        let (callee, batch) = match native {
            Native::Library(pool, rounding) => {
                (Callee::Library(pool.lease(*rounding)), HELPER_BATCH)
            }
            Native::Closure(fill, batch) => {
                (Callee::Closure { fill: &**fill, inputs: Vec::new(), values: Vec::new() }, *batch)
            }
        };
        Self { callee, value_bytes, batch, computed: 0..0 }
    }

    /// The bytes of the values at the `wanted` indices, which lie within one block. Those up to `end`
    /// will be wanted next, in the same `order`.
    pub fn values(
        &mut self,
        order: Order,
        wanted: Range<u64>,
        end: u64,
        monitor: Monitor,
    ) -> Result<&[u8]> {
        if wanted.start < self.computed.start || wanted.end > self.computed.end {
            let indices = wanted.start..end.min(wanted.end.next_multiple_of(self.batch));
            self.computed = 0..0;
            self.compute(order, indices.clone(), monitor)?;
            self.computed = indices;
        }
        let all = match &self.callee {
            Callee::Library(lease) => lease.values(),
            Callee::Closure { values, .. } => bytemuck::cast_slice(values),
        };
        let place = |index: u64| (index - self.computed.start) as usize * self.value_bytes;
        Ok(&all[place(wanted.start)..place(wanted.end)])
    }

    fn compute(&mut self, order: Order, indices: Range<u64>, monitor: Monitor) -> Result<()> {
        match &mut self.callee {
            Callee::Library(lease) => lease.call(order, indices, monitor),
            Callee::Closure { fill, inputs, values } => {
                let count = (indices.end - indices.start) as usize;
                inputs.resize(count, 0);
                values.resize(count, 0);
                order.write(indices.start as u32, inputs);
                let _standard = Environment::STANDARD.enter();
                fill(inputs, &mut bytemuck::cast_slice_mut(values)[..count * self.value_bytes])
            }
        }
    }
}
