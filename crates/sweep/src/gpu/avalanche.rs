//! Launching `avalanche.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Pointer, Source, from_cuda};

use super::{Functions, Launch, Launcher, Values};
use crate::tally::avalanche::{Flips, LANE_BITS, Order, Pass, WORD_BITS};

const COUNTS: usize = WORD_BITS * WORD_BITS;

pub(super) fn source(functions: &Functions) -> Source {
    functions
        .source("avalanche.cu", include_str!("avalanche.cu"))
        .header("order.cuh", include_str!("order.cuh"))
        .constant("u32 LANE_BITS", LANE_BITS)
        .constant("bool IS_STORED", functions.are_any_stored())
}

#[from_cuda("avalanche.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    functions: Values<'a>,
}

pub struct FlipCounter {
    kernel: Kernel,
    pairs: Buffer<u64>,
}

impl FlipCounter {
    pub fn new(Launcher { gpu, functions, .. }: &Launcher) -> Result<Self> {
        Ok(Self {
            kernel: gpu.load(&source(functions))?.kernel("avalanche")?,
            pairs: Buffer::zeroed(gpu, COUNTS)?,
        })
    }

    /// Counts the pairs of `pass` in the whole tiles of `launch`.
    pub fn add(&mut self, launch: &Launch, pass: &Pass) -> Result<()> {
        for (place, bit) in (LANE_BITS..).zip(pass.input_bits.clone()) {
            let row = self.pairs.pointer().offset(bit as usize * WORD_BITS);
            let arguments = Arguments {
                functions: launch.values(),
                row,
                order: pass.order,
                flipped: 1 << place,
            };
            // SAFETY: both indices of a pair are in one tile.
            unsafe { super::run(&self.kernel, arguments) }?;
        }
        Ok(())
    }

    /// What was counted since the last call.
    pub fn take(&mut self) -> Result<Flips> {
        let pairs = self.pairs.read(COUNTS)?;
        self.pairs.clear()?;
        Ok(Flips { pairs, distinct: None })
    }
}
