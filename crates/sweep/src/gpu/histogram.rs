//! Launching `histogram.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Pointer, Source, from_cuda};

use super::{Functions, Launch, Launcher, Values};
use crate::tally::binning::Binning;
use crate::tally::histogram::{Counts, Mark};
use crate::tally::witness::{Extreme, Marked};
use crate::tuning::{SHARED_BIN_COUNTS, UNROLLED_INSTRUCTIONS};

/// The consecutive inputs that a thread takes at once.
const RUN_LENGTH: u64 = statemill_expr::cuda::LOW_VALUES;

/// `totals` in `histogram.cu` has the marks, each block's extremes and the bins. One copy fetches all.
const MARK_WORDS: usize = 2 * Mark::ALL.len();
const EXTREME_WORDS: usize = 4;

pub(super) fn source(functions: &Functions, binning: Binning) -> Source {
    let unroll = (UNROLLED_INSTRUCTIONS / functions.cost()).clamp(1, RUN_LENGTH);
    let shared_bins = SHARED_BIN_COUNTS.into_iter().find(|&count| count >= binning.bins);
    functions
        .source("histogram.cu", include_str!("histogram.cu"))
        .constant("u32 RUN_LENGTH", RUN_LENGTH)
        .constant("u32 UNROLL", 1 << unroll.ilog2())
        .constant("u32 SHARED_BINS", shared_bins.unwrap_or(0))
        .constant("bool SCALES_FLOATS", binning.float_scale(functions.ty()).is_some())
}

#[from_cuda("histogram.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    functions: Values<'a>,
}

pub struct BinCounter {
    kernel: Kernel,
    binning: Binning,
    totals: Buffer<u64>,
    /// The host's copy of `totals`.
    words: Vec<u64>,
}

impl BinCounter {
    pub fn new(Launcher { gpu, functions, .. }: &Launcher, binning: Binning) -> Result<Self> {
        let kernel = gpu.load(&source(functions, binning))?.kernel("histogram")?;
        let words = vec![
            0;
            MARK_WORDS
                + EXTREME_WORDS * kernel.resident_blocks_for(u64::MAX) as usize
                + binning.bins as usize
        ];
        Ok(Self { kernel, binning, totals: Buffer::from_slice(gpu, &words)?, words })
    }

    pub fn count(&mut self, launch: &Launch) -> Result<Counts> {
        let Binning { bins, low, high } = self.binning;
        self.totals.clear()?;
        let arguments = Arguments {
            functions: launch.values(),
            totals: self.totals.pointer(),
            low,
            high,
            bin_count: bins,
        };
        // SAFETY: `totals` was sized for these blocks and bins.
        unsafe { super::run(&self.kernel, arguments) }?;
        self.totals.read_at(0, &mut self.words)?;

        let (marks, rest) = self.words.split_at(MARK_WORDS);
        let (extremes, bins) = rest.split_at(rest.len() - bins as usize);
        let marked = std::array::from_fn(|mark| Marked::from_kernel(marks.as_chunks().0[mark]));
        let mut counts = Counts { bins: bins.to_vec(), marked, ..Counts::default() };
        let extreme = |key, input: u64| (input != u64::MAX).then_some(Extreme { key, input });
        for &[least, least_input, greatest, greatest_input] in extremes.as_chunks().0 {
            counts.note_extremes(extreme(least, least_input), extreme(greatest, greatest_input));
        }
        Ok(counts)
    }
}
