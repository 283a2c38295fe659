//! Every constant that only decides speed, with its reason. None changes an answer.

// ---- Generated code ----

/// A block of this many rows, in both generations, fills about half of a first-level cache.
pub const BLOCK_ROWS: usize = 16;
/// A block has half the rows if it would have more gates than this, so that its instructions stay
/// in the cache of decoded ones.
pub const BLOCK_GATES: usize = 400;
/// Larger or wider circuits are interpreted: their code would outgrow the instruction cache, and
/// a block would spend more on the rows around it than on its own.
pub const MAX_GENERATED_GATES: usize = 400;
pub const MAX_GENERATED_RANGE: u32 = 12;
/// The words that go through an interpreted circuit at once, so that its temporaries stay cached.
pub const INTERPRETED_WORDS: usize = 384;

// ---- Rules without gates ----

/// A diagram that takes more gates than this is looked up. So is one whose rows take so many
/// registers that the GPU could not stream them.
pub const MAX_DECISION_GATES: usize = MAX_GENERATED_GATES;
pub const MAX_DECISION_REGISTERS: u32 = 64;
/// One look-up takes in as many cells as keep its table this small, and so in the caches.
pub const LOOKUP_ENTRIES: usize = 1 << 15;
/// Beyond these, running sums are quicker than adders.
pub const MAX_ADDER_RANGE: u32 = 32;
pub const MAX_ADDER_GATES: usize = 400;
/// The running sums of a tile this wide stay in the second-level cache at a short range.
pub const SUMMED_TILE_CELLS: u64 = 8192;
/// A running sum costs about as much as this many of the taps that read it.
pub const TAPS_PER_SUM: usize = 4;
/// What these methods cost in gates, for the choice of an engine.
pub const GATES_PER_LOOKED_UP_CELL: usize = 600;
pub const GATES_PER_SUMMED_CELL: usize = 500;
pub const GATES_PER_TAP: usize = 20;

// ---- The dense engine on the CPU ----

/// A block of rows of this many words stays in the first-level cache for all its generations.
pub const TILE_WORDS: u64 = 70;
/// The margins above and below a band of this many rows cost a few percent.
pub const BAND_ROWS: u64 = 1024;
/// A band of fewer cells does not repay waking a thread.
pub const FEWEST_BAND_CELLS: u64 = 1 << 18;
/// The generations in a pass, the first that the grid has room for. What repeats with a period
/// that divides them is skipped, so 24 also passes over pulsars.
pub const DEPTHS: [u64; 6] = [24, 12, 6, 4, 2, 1];
/// A band has at least this many rows for each row of a margin.
pub const ROWS_PER_MARGIN_ROW: u64 = 8;
/// Copying a tile in and out costs as much as a dozen generations with AVX-512. So a band this high
/// takes twice as many at once, except where patches are skipped, whose margins would double.
pub const ROWS_FOR_A_DOUBLE_PASS: u64 = 768;
/// So many patches are looked at after a pass, to see how much of the grid still changes.
pub const SAMPLED_PATCHES: u64 = 48;
/// That costs a small grid a few percent of a pass, so it is only done this often.
pub const PASSES_BETWEEN_SAMPLES: u64 = 4;
/// Skipping starts when this share of the patches changes, and ends when that one must be stepped.
/// A patch on its own costs about three times as much as one in a band.
pub const CHANGING_SHARE_TO_SKIP: f64 = 0.15;
pub const AWAKE_SHARE_TO_SWEEP: f64 = 0.35;
/// Looking at all patches costs up to a pass, so this many pass before the next attempt.
pub const PASSES_BETWEEN_ATTEMPTS: u64 = 48;
/// A margin around an unbounded pattern lasts this many generations, which repays the copying.
pub const MARGIN_GENERATIONS: u128 = 48;
/// And it is at least this share of the side, so that a growing pattern is copied ever more rarely.
pub const SIDES_PER_MARGIN: u128 = 16;

// ---- Sparse tiles ----

/// The generations in a pass, and so the cells that a tile borrows on each side.
pub const SPARSE_DEPTH: usize = 8;
/// So many tiles take long enough to repay waking a thread.
pub const TILES_PER_TASK: usize = 256;
/// The tiles come back to the budget this often.
pub const SPARSE_BATCH_SECONDS: f64 = 1e-3;
/// A tile costs about twice as much as its cells do in a band. Between these two shares of the
/// area that change, the cells stay where they are.
pub const CHANGING_SHARE_FOR_TILES: f64 = 0.35;
pub const AWAKE_SHARE_FOR_BANDS: f64 = 0.8;
/// After the cells leave their tiles they stay away this long, and twice as long each time.
pub const GENERATIONS_AWAY_FROM_TILES: u128 = 256;
/// A pattern starts in tiles if it has more cells than this for each live one.
pub const CELLS_PER_LIVE_CELL: f64 = 64.0;
/// So does one in a smaller window than this, whose margins would be most of it.
pub const SMALL_WINDOW_CELLS: u128 = 1 << 17;
/// Up to this many generations between two counts, it is quicker to count all of them in passing.
pub const MAX_COUNTED_STRIDE: u128 = 4 * SPARSE_DEPTH as u128;

// ---- The choice of an engine ----

/// HashLife may gamble this share of the time that the other engines have taken.
pub const SHARE_OF_THE_PAST: f64 = 1.0 / 8.0;
/// And this share of the time that they would still take, which shrinks if the pattern settles.
pub const SHARE_OF_THE_FUTURE: f64 = 1.0 / 64.0;
/// It may also stake that time of the generations of its next step, up to this share of it.
pub const SHARE_FOR_ONE_STEP: f64 = 1.0 / 4.0;
/// A shorter attempt would end before HashLife had learnt anything.
pub const SHORTEST_ATTEMPT_SECONDS: f64 = 2e-4;
/// Building a quadtree takes about this long for each live cell.
pub const TREE_SECONDS_PER_CELL: f64 = 1e-7;
/// A core's rate in cells times gates, between those of AVX2 and AVX-512.
pub const CORE_GATES_PER_SECOND: f64 = 8e11;
/// That of a GPU that is some years old.
pub const GPU_GATES_PER_SECOND: f64 = 5e13;
/// A GPU takes about this long for a generation of even the smallest grid.
pub const GPU_SECONDS_PER_GENERATION: f64 = 4e-6;
/// A thread is only busy with at least this many cells.
pub const CELLS_PER_THREAD: f64 = 1e6;
/// In tiles, a live cell keeps about this many cells around it stepping.
pub const STEPPED_PER_LIVE_CELL: f64 = 512.0;

// ---- HashLife ----

pub mod hashlife {
    /// The squares that go through the recursion together. With fewer, a core waits for more of its misses.
    pub const BATCH: usize = 64;
    /// The futures to work out between two looks at the clock and the cancel flag.
    pub const FUTURES_PER_CHECK: usize = 128;
    /// The first step leaves this share of the squares to be visited again, or so few that it does not
    /// matter. It takes no more than 2 to that power of generations, so that it is sure to end soon.
    pub const SQUARES_PER_REVISITED: usize = 32;
    pub const FEW_SQUARES: usize = 2048;
    pub const LONGEST_FIRST_STEP: u32 = 14;

    /// The squares of each kind that a new store has room for, which is enough for 16 threads.
    pub const FIRST_CAPACITY: usize = 4096;
    pub const CAPACITY_PER_THREAD: usize = 256;
    /// A smaller store grows fourfold, and a larger one twofold.
    pub const QUICK_GROWTH_BYTES: usize = 16 << 20;
    /// An index that is at most half full has short probes.
    pub const SLOTS_PER_ITEM: usize = 2;
    /// Nearly every item is in one of the first so many slots of its probe.
    pub const LIKELY_SLOTS: usize = 2;
    /// A thread claims up to this many groups of 64 squares at once, and sweeps that many.
    pub const GROUPS_PER_CLAIM: usize = 16;
    pub const GROUPS_PER_TASK: usize = 256;

    /// A collection keeps the futures that were used at least so often, in this order, until it has
    /// kept that share of the store.
    pub const KEPT_USES: [u64; 3] = [7, 3, 1];
    pub const KEPT_SHARE: f64 = 0.5;
    /// A step that needs more of the store than this would do little but collect.
    pub const CROWDED_SHARE: f64 = 0.875;
    /// A step that forgets much repeats its work. After so many collections the next is shorter, and
    /// after that many it is given up for a shorter one.
    pub const COLLECTIONS_TO_SHORTEN: u32 = 8;
    pub const COLLECTIONS_TO_ABANDON: u32 = 32;

    /// A step calls in the other threads after this many futures.
    pub const FUTURES_ALONE: usize = 1024;
    /// Squares are handed out from the level at which one stands for this many futures.
    pub const FUTURES_PER_SHARED: u64 = 8;
    /// A thread that finds no work spins for up to so many turns, and after so many tries it sleeps.
    pub const LONGEST_SPIN: u32 = 128;
    pub const SPINS_BEFORE_SLEEP: u32 = 64;
    pub const IDLE_MICROSECONDS: u64 = 50;
}

// ---- The GPU ----

/// The registers that a lane may spend on the rows that its stages keep.
pub const KEPT_REGISTERS: u32 = 128;
/// A wide rule may spend this many on one stage, before it takes narrower rows.
pub const LONE_STAGE_REGISTERS: u32 = 176;
/// The gates in the unrolled loop. More would not stay in the instruction cache.
pub const LOOP_GATES: u32 = 2400;
/// Beyond this depth the margins cost more than the saved memory traffic is worth.
pub const MAX_STREAM_DEPTH: u32 = 7;
/// A band that is lower than this many margins spends much on them. It pays to have half as many
/// bands then, one warp for each scheduler, if a lane has the words to keep that busy by itself.
pub const MARGINS_PER_SHORT_BAND: u64 = 10;
pub const WORDS_FOR_A_LONE_WARP: u32 = 8;
/// A row is asked for this far ahead. Registers for one row ahead do not hide the memory's latency.
pub const PREFETCH_ROWS: u32 = 4;
/// So many lanes' words are stored side by side, which fills whole sectors of the cache.
pub const GROUP_COLUMNS: u64 = 4;
/// A patch has a warp for each scheduler, whose threads have so many words in each of up to so many rows.
pub const PATCH_WARPS: u32 = 4;
pub const PATCH_WORDS: [u32; 3] = [4, 8, 16];
pub const MOST_PATCH_ROWS: u32 = 8;
/// The registers that a thread may spend on its rows and on those that pass through its stage.
pub const PATCH_REGISTERS: u32 = 192;
/// Up to so many generations of a patch are written out, which saves moving rows between registers.
pub const PATCH_GENERATIONS: u32 = 4;
/// The gates of those generations together. A lone warp has no other to hide its wait for instructions.
pub const PATCH_LOOP_GATES: u32 = 1000;
/// Streaming is quicker with more cells than this for each multiprocessor, as from 11,000² on an H100...
pub const PATCHED_CELLS: u128 = 900_000;
/// ...or with more patches, as a thin grid has.
pub const PATCH_WAVES: u64 = 8;
/// An interpreted band of this many words hides a launch, and a few arrays of it stay in the
/// second-level cache.
pub const INTERPRETED_BAND_WORDS: u64 = 1 << 20;

// ---- Soups ----

pub mod soups {
    /// The pairs of rows that are stepped at once. Both generations take a quarter of a first-level
    /// cache, and few soups need a second sheet.
    pub const SHEET_BLOCKS: usize = 512;
    /// A field keeps up to this many tiles for the next soup.
    pub const KEPT_TILES: usize = 128;
    /// A thread remembers this many clusters and as many ships, and then starts afresh.
    pub const REMEMBERED_SHAPES: usize = 1 << 16;

    /// A soup starts in the first window, and moves on when it outgrows one. Each has its side in
    /// units of 32 cells, and the live cells that it has room to list.
    pub const WINDOWS: [(u32, u32); 6] =
        [(2, 512), (3, 768), (4, 768), (6, 1024), (8, 1536), (16, 3000)];
    /// A window for larger soups lists so many more for each 32 columns or rows.
    pub const CELLS_PER_STRETCH: u32 = 128;
    /// The registers that a thread may spend on its cells, and those that it needs besides its rows.
    pub const WINDOW_REGISTERS: u32 = 72;
    pub const OTHER_REGISTERS: u32 = 36;
    /// So many steps of a window are written out, which saves moving its rows between registers.
    pub const UNROLLED_GENERATIONS: u32 = 2;
    /// The generations between two checks for a period. Those that divide it are proved soonest, so
    /// this has pulsars, and is short beside a soup's life.
    pub const CHECK_GENERATIONS: u32 = 12;
    /// Ships are sought once the population has been the same at so many checks in a row.
    pub const QUIET_CHECKS: u32 = 2;
    /// A soup with less room than this on some side would soon have to be looked at again.
    pub const ROOM_TO_GROW: u32 = 3;
    /// A launch ends with its slowest soup, so it must be long beside that one.
    pub const SOUPS_PER_MULTIPROCESSOR: u64 = 8192;
    /// The host's work on one launch overlaps the next launch, except for the last of a batch.
    pub const LAUNCHES_PER_BATCH: u64 = 8;
    /// One soup may take the host longer than a launch, so the soups of so many may be under way.
    pub const RERUNS_AT_ONCE: usize = 6;
    /// At first the host must see every object. Each launch teaches the GPU enough for one that is
    /// this many times as large.
    pub const FIRST_SOUPS_PER_MULTIPROCESSOR: u64 = 16;
    pub const LAUNCH_GROWTH: u64 = 32;
    /// The words for each soup of a launch in which some wait for a larger window. Those that find
    /// no room start again from their seed.
    pub const WAITING_WORDS: u64 = 64;
    /// The words for each soup of a launch that it may show to the host, of each kind. The soups of
    /// any more are left to the host.
    pub const SHOWN_WORDS: u64 = 32;
    /// The clusters that a GPU can know by sight.
    pub const CATALOGUE_ENTRIES: usize = 1 << 18;
}
