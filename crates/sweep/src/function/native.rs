//! Machine code for the CPU, which is called for many inputs at a time.

use std::ops::Range;
use std::sync::Arc;

use statemill_expr::Rounding;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use super::library::{Lease, Pool};
use crate::environment::Environment;
use crate::space::page::{Feed, Page};
use crate::tuning::HELPER_BATCH;

/// Writes the bytes of the values for some columns.
type Filler = dyn Fn(&[&[u64]], &mut [u8]) -> Result<()> + Send + Sync;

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
    cpu: Option<&'a Cpu>,
    columns: Vec<Vec<u64>>,
    value_bytes: usize,
    batch: u64,
    computed: Range<u64>,
}

enum Callee<'a> {
    Library(Lease<'a>),
    Closure { fill: &'a Filler, values: Vec<u64> },
}

impl<'a> Caller<'a> {
    pub fn new(native: &'a Native, cpu: Option<&'a Cpu>, value_bytes: usize) -> Self {
        let (callee, batch) = match native {
            Native::Library(pool, rounding) => {
                (Callee::Library(pool.lease(*rounding)), HELPER_BATCH)
            }
            Native::Closure(fill, batch) => {
                (Callee::Closure { fill: &**fill, values: Vec::new() }, *batch)
            }
        };
        Self { callee, cpu, columns: Vec::new(), value_bytes, batch, computed: 0..0 }
    }

    /// The bytes of the values at the `wanted` lanes, which lie within one block. Those up to `end`
    /// will be wanted next, on the same `page`.
    pub fn values(
        &mut self,
        page: &Page,
        wanted: Range<u64>,
        end: u64,
        monitor: Monitor,
    ) -> Result<&[u8]> {
        if wanted.start < self.computed.start || wanted.end > self.computed.end {
            let indices = wanted.start..end.min(wanted.end.next_multiple_of(self.batch));
            self.computed = 0..0;
            self.compute(&page.with_lanes(indices.clone()), monitor)?;
            self.computed = indices;
        }
        let all = match &self.callee {
            Callee::Library(lease) => lease.values(),
            Callee::Closure { values, .. } => bytemuck::cast_slice(values),
        };
        let place = |index: u64| (index - self.computed.start) as usize * self.value_bytes;
        Ok(&all[place(wanted.start)..place(wanted.end)])
    }

    fn compute(&mut self, page: &Page, monitor: Monitor) -> Result<()> {
        // A helper makes a range of `x` itself, which is quicker than reading it.
        let order = match (page.feed, &self.callee) {
            (&Feed::Rotated(order), Callee::Library(_)) => Some(order),
            _ => None,
        };
        if order.is_none() {
            page.fill(self.cpu, &mut self.columns);
        }
        let columns = Vec::from_iter(self.columns.iter().map(Vec::as_slice));
        match &mut self.callee {
            Callee::Library(lease) => lease.call(order, page, &columns, monitor),
            Callee::Closure { fill, values } => {
                let count = columns[0].len();
                values.resize(count, 0);
                let _standard = Environment::STANDARD.enter();
                fill(&columns, &mut bytemuck::cast_slice_mut(values)[..count * self.value_bytes])
            }
        }
    }
}
