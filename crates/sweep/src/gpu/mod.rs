//! Launching `histogram.cu`.

use std::ops::Range;

use statemill_expr::{Expression, Type, cuda};
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Source};

use crate::binning::Binning;
use crate::census::{Census, Extreme, Mark, Marked};

/// The consecutive inputs that a thread takes at once.
const RUN_LENGTH: u64 = 128;
/// The instructions in the unrolled loop. More would overflow the instruction cache.
const UNROLLED_INSTRUCTIONS: u64 = 1024;
/// The instructions in a first launch: a few milliseconds on an H100, a tenth of a second on a laptop.
const FIRST_LAUNCH_INSTRUCTIONS: u64 = 1 << 37;
/// The sizes that bins in shared memory are rounded up to. More bins go straight to global memory.
const SHARED_BIN_COUNTS: [u32; 2] = [1024, 8192];

/// `totals` in `histogram.cu`: for each mark its count and its first input, inverted so that the
/// buffer can start as zeros; for each block its extremes; and the bins. One copy fetches all.
const MARK_WORDS: usize = 2 * Mark::ALL.len();
const EXTREME_WORDS: usize = 4;

pub struct Sweeper {
    kernel: Kernel,
    binning: Binning,
    totals: Buffer<u64>,
    /// The host's copy of `totals`.
    words: Vec<u64>,
    blocks: u32,
}

fn source(function: &Expression, binning: Binning) -> Source {
    let unroll = (UNROLLED_INSTRUCTIONS / cuda::cost(function).max(1)).clamp(1, RUN_LENGTH);
    let shared_bins = SHARED_BIN_COUNTS.into_iter().find(|&count| count >= binning.bins);
    cuda::add_function(Source::new("histogram.cu", include_str!("histogram.cu")), function)
        .constant("u32 RUN_LENGTH", RUN_LENGTH)
        .constant("u32 UNROLL", 1 << unroll.ilog2())
        .constant("u32 SHARED_BINS", shared_bins.unwrap_or(0))
        .constant("bool SCALES_FLOATS", binning.float_scale(Type::of(function)).is_some())
}

impl Sweeper {
    pub fn new(gpu: &Gpu, function: &Expression, binning: Binning) -> Result<Self> {
        let kernel = gpu.load(&source(function, binning))?.kernel("histogram")?;
        let blocks = kernel.resident_blocks_for(u64::MAX);
        let words = vec![0; MARK_WORDS + EXTREME_WORDS * blocks as usize + binning.bins as usize];
        let totals = Buffer::from_slice(gpu, &words)?;
        Ok(Self { kernel, binning, totals, words, blocks })
    }

    pub fn smallest_batch(function: &Expression) -> u64 {
        (FIRST_LAUNCH_INSTRUCTIONS / cuda::cost(function).max(1)).next_power_of_two()
    }

    pub fn sweep(&mut self, inputs: Range<u64>) -> Result<Census> {
        let Binning { bins, low, high } = self.binning;
        self.totals.clear()?;
        // SAFETY: the arguments follow `histogram`, and `totals` was sized for these blocks and bins.
        unsafe {
            self.kernel.launch(
                self.blocks,
                &[&inputs.start, &inputs.end, &bins, &low, &high, &self.totals],
            )
        }?;
        self.totals.read_at(0, &mut self.words)?;

        let (marks, rest) = self.words.split_at(MARK_WORDS);
        let (extremes, bins) = rest.split_at(EXTREME_WORDS * self.blocks as usize);
        let mut census = Census { bins: bins.to_vec(), ..Census::default() };
        for (marked, &[count, first]) in census.marked.iter_mut().zip(marks.as_chunks().0) {
            *marked = Marked { count, first: (count > 0).then_some(!first as u32) };
        }
        let extreme = |key, input: u64| Some(Extreme { key, input: input.try_into().ok()? });
        for &[least, least_input, greatest, greatest_input] in extremes.as_chunks().0 {
            census.note_extremes(extreme(least, least_input), extreme(greatest, greatest_input));
        }
        Ok(census)
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::assert_compiles;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_every_kind_of_histogram() {
        for (text, bins) in [
            ("(float)(x & 0xffffffu) * 0x1p-24f", 1024),
            ("as_float(x)", 1000),
            ("x / 3.0", 5000),
            ("x % 7", 100_000),
            ("(int)x", 1),
            ("(int64_t)x", 1),
            ("(uint64_t)x", 1),
        ] {
            assert_compiles(&source(
                &text.parse().unwrap(),
                Binning::new(bins, &(0.0..1.0)).unwrap(),
            ));
        }
    }
}
