//! The constants that decide how fast a sweep runs, and never what it answers.

/// The fewest inputs worth handing to a thread: about a millisecond.
pub const SMALLEST_PIECE: u64 = 1 << 20;
/// Those of a sample, whose hard cases may each take a hundred microseconds.
pub const SAMPLED_PIECE: u64 = 1 << 12;
/// What a core takes for an input, for a job that must choose its device before it starts.
pub const CPU_SECONDS_PER_INPUT: f64 = 3e-9;
/// The inputs that a function of whole arrays gets at once. Its temporaries then stay in the
/// second-level cache, and Python's cost for a call is a few percent.
pub const ARRAY_LENGTH: u64 = 1 << 15;
/// The inputs that a helper process does at a time. Waking it takes some microseconds, and their
/// values still fit in the second-level or third-level cache.
pub const HELPER_BATCH: u64 = 1 << 18;
/// A program that only counts takes 2^16 inputs at a time, over which its start costs a few percent.
pub const COUNTED_SPAN_BITS: u32 = 16;
/// An error sweep takes 2^13, since it goes over some of them again.
pub const MEASURED_SPAN_BITS: u32 = 13;
/// After a span with special values, so many more are expected to have some too.
pub const SPANS_AFTER_SPECIALS: u32 = 15;
/// A page of a space has at least so many inputs where it can. Larger pages cost less to start, and
/// smaller ones need fewer divisions for each input.
pub const CPU_PAGE: u64 = 1 << 15;
pub const GPU_PAGE: u64 = 1 << 28;
/// About how many candidates a search sweeps whole, for its choice of device.
pub const SWEEPS_PER_SEARCH: f64 = 64.0;
/// The candidates that are held against an input at once. Their bounds take 16 MiB.
pub const CANDIDATES_AT_ONCE: u64 = 1 << 20;
/// The most inputs that are kept to hold candidates against.
pub const MOST_HURTS: usize = 1 << 12;
/// In a round of a search that drops no candidate, a thread takes up to so many sweeps and inputs.
pub const SWEEPS_PER_THREAD: u64 = 64;
pub const INPUTS_PER_ROUND: u64 = 1 << 24;
/// The sums that a survey keeps side by side, so that additions do not wait for each other.
pub const SURVEY_WIDTH: usize = 16;

/// 512 MiB, which is a bit for each 32-bit value, and the most for a table of wider ones.
pub const MOST_TABLE_WORDS: u64 = 1 << 26;
/// A hash table in which a search takes longer than this is full.
pub const MAX_PROBES: usize = 256;

/// The instructions in a first launch: a few milliseconds on an H100, a tenth of a second on a laptop.
pub const FIRST_LAUNCH_INSTRUCTIONS: u64 = 1 << 37;
/// What a kernel spends on an input besides evaluating it, at most.
pub const KERNEL_INSTRUCTIONS: u64 = 28;
/// The values stored for a launch: up to 32 MiB, which stay in a large GPU's second-level cache.
pub const STORED_VALUES: u64 = 1 << 22;
/// Those that one thread of the CPU computes at a time.
pub const STORED_PER_THREAD: usize = 1 << 16;
/// The instructions in the histogram's unrolled loop. More would overflow the instruction cache.
pub const UNROLLED_INSTRUCTIONS: u64 = 1024;
/// The sizes that bins in shared memory are rounded up to. More bins go straight to global memory.
pub const SHARED_BIN_COUNTS: [u32; 2] = [1024, 8192];
/// A warp measures 2^12 errors between two updates of the table by exponent.
pub const ERROR_TILE_BITS: u32 = 12;
/// The undecided inputs that a launch can hand back, in 1 MiB. A launch with more is halved.
pub const UNDECIDED_PER_LAUNCH: usize = 1 << 16;
