//! The constants that only decide how fast an answer comes.
//!
//! Those of the solver also pick its method, so they may move a value within its bound.

// Exploring a model.

/// A block is cut short once it has this many outcomes, which then stay in the cache.
pub const OUTCOMES_PER_BLOCK: f64 = 65536.0;
/// Enough to even out unequal blocks.
pub const BLOCKS_PER_THREAD: usize = 4;
/// Fewer states than this do not repay a thread's waking.
pub const SMALLEST_BLOCK: usize = 256;
/// With fewer commands, testing all guards in vectors beats looking some up.
pub const COMMANDS_FOR_INDEX: usize = 200;
/// A key is worth a look-up if no more than one command in this many has it.
pub const INDEX_SELECTIVITY: usize = 8;
/// A model with an integer that has no range is first cut off after this many states.
pub const FIRST_PART: usize = 1 << 12;

// Exploring on a GPU.

/// With fewer states in a level, a core is done with it before a GPU has waited for its memory.
pub const STATES_PER_LEVEL_FOR_GPU: usize = 200;
/// Roughly how fast NVRTC compiles a model.
pub const UPDATES_COMPILED_A_SECOND: f64 = 300.0;
/// A slice has at most this many states, and about this many words of outcomes.
pub const STATES_PER_SLICE: usize = 1 << 21;
pub const OUTCOMES_PER_SLICE: usize = 1 << 26;
/// Each block adds up the sums of all the others, so they should be few.
pub const BLOCKS_PER_SLICE: u32 = 2048;
/// One block takes a slice of up to this many states sooner than six kernels start...
pub const NARROW_SLICE: usize = 128;
/// ...and this many such slices in some tens of milliseconds.
pub const SLICES_PER_LAUNCH: usize = 2048;
/// So many entries come to the host at once.
pub const ENTRIES_PER_DOWNLOAD: usize = 1 << 22;

// Choosing between elimination and iteration.

/// Up to this many states, even a full matrix is eliminated in a few milliseconds.
pub const STATES_ALWAYS_ELIMINATED: usize = 400;
/// Up to this many, looking for an order takes longer than it saves.
pub const STATES_WITHOUT_ORDERING: usize = 24;
/// Nor does an order help once one entry in this many is filled.
pub const DENSE_RATIO: usize = 8;
/// A large component is ordered in growing parts, of which the first has at least this many states.
pub const FEWEST_STATES_ORDERED: usize = 2048;
/// A multiplication in a dense block costs about this much less than one in a sparse row.
pub const DENSE_DISCOUNT: u64 = 8;
/// The bounds take about as long as a sweep does.
pub const SWEEPS_PER_LOOK: u64 = 8;
/// Mass needs some sweeps to cross a chain before its bounds say anything.
pub const LOOKS_OF_GRACE: u64 = 5;
/// Finding an order costs about as much as this many looks.
pub const LOOKS_BEFORE_ORDERING: u64 = 40;
/// The walk that finds a common state reads a class this many times over...
pub const ANCHOR_WALK: usize = 8;
/// ...or half of a large one, and this many entries more.
pub const ANCHOR_ENTRIES: usize = 50_000;

/// Smaller components are eliminated or swept in a few milliseconds.
pub const STATES_FOR_KRYLOV: usize = 10_000;
/// So many sweeps of value iteration cost about as much as policy iteration does.
pub const SWEEPS_BEFORE_POLICIES: u64 = 400;
/// From this many transitions on, a GPU may solve a space by its own methods.
pub const TRANSITIONS_FOR_CARD: usize = 2_000_000;
/// It does so for up to this many states' values.
pub const ROOTS_FOR_CARD: usize = 16;
/// It takes a launch for each level, so it leaves a space to the host if they have fewer transitions.
pub const TRANSITIONS_PER_LEVEL_FOR_CARD: usize = 200;
/// The seconds that a core needs for a transition: until a hit, and in the long run.
pub const SECONDS_PER_TRANSITION: [f64; 2] = [1e-7, 5e-7];
/// It gives up after so many sweeps, and so many more for each level.
pub const CARD_SWEEPS: u64 = 20_000;
pub const CARD_SWEEPS_PER_LEVEL: u64 = 40;
/// So many of its operations count as one.
pub const CARD_DISCOUNT: u64 = 256;
/// It reads so many entries in the time that a launch takes.
pub const ENTRIES_PER_LAUNCH: usize = 400_000;
/// A graph without cycles needs three rounds of value iteration.
pub const ROUNDS_BEFORE_KRYLOV: usize = 24;

// Iteration.

/// A sweep of BiCGSTAB has up to this many stages, each of which uses the new values of those before it...
pub const STAGES: usize = 128;
/// ...and has at least this many rows, on a CPU and on a GPU.
pub const ROWS_PER_STAGE: [usize; 2] = [1 << 10, 1 << 17];
/// One thread takes this many rows of a stage, or entries of a vector.
pub const ROWS_PER_THREAD: usize = 1 << 11;

/// The share of a state's mass that stays put in a sweep, which damps any period.
pub const LAZINESS: f64 = 0.125;
/// One thread sweeps this many rows, each using the new values of those before it.
pub const ROWS_PER_SWEEP_BLOCK: usize = 1 << 15;
/// The roundings that one sweep may pile up in a value by using new ones.
pub const ROUNDINGS_PER_SWEEP: usize = 1024;

// Elimination.

/// So many pivots are applied to a row while it is in registers.
pub const PANEL: usize = 32;
/// Fronts merge while no more than one entry in this many is a needless zero.
pub const ZEROS_RATIO: usize = 8;
/// Fewer multiplications than this do not repay a thread's waking.
pub const MULTIPLICATIONS_PER_THREAD: usize = 1 << 20;

// Products with one matrix.

/// Rows are sorted by length within windows this long, which keeps neighbours in the cache.
pub const SORTING_WINDOW: usize = 512;
/// Fewer entries than this do not repay a thread's waking.
pub const ENTRIES_PER_THREAD: usize = 1 << 16;
/// The fewest products between two looks at what is left. Later an eighth more are taken each time.
pub const PRODUCTS_PER_LOOK: u64 = 16;
/// A batch of products stays under a second on one core, for Ctrl-C.
pub const ENTRIES_PER_BATCH: u64 = 1 << 29;
/// A matrix with fewer entries is multiplied on a core before a GPU has started a kernel.
pub const ENTRIES_FOR_GPU: usize = 50_000;

// Trials.

/// The trials that one core has in progress.
pub const WALK_LANES: usize = 32;
/// So many chains of loads go side by side, with their cursors in registers.
pub const LANES_AT_ONCE: usize = 4;
/// Enough to hide a multiplication's latency without running out of registers.
pub const VECTORS_AT_ONCE: usize = 2;
/// With more columns a state than this, a guide table would leave too many steps unsettled.
pub const MOST_GUIDED_COLUMNS: usize = 8;
/// The sizes that a table in shared memory is rounded up to, so that few kernels serve all chains.
pub const SHARED_SLOT_COUNTS: [usize; 2] = [1024, 4000];
/// The rounds of steps that a lane takes in one launch. From shared memory that is a third of a
/// second, so that a batch needs only one; shorter launches cost a tenth of the rate. It is far
/// fewer from a table whose every step may miss the cache.
pub const ROUNDS_PER_LAUNCH: [u32; 2] = [1 << 15, 1 << 9];

// Direct trials.

/// The trials that one core has in progress. Fewer would spend their time between operators.
pub const DIRECT_LANES: usize = 1024;
/// Few steps pass a point of a trace, so this many lanes are first asked at once whether any does.
pub const LANES_AT_A_GLANCE: usize = 32;
/// A thread with fewer trials than this runs at under half its speed.
pub const FEWEST_DIRECT_LANES: u64 = 256;
/// So many commands are compared in pairs, to show that no two of them are enabled together.
pub const COMMANDS_COMPARED: usize = 2000;
/// From this many constant updates on, a search in a table beats a choice for each.
pub const UPDATES_FOR_TABLE: usize = 48;
/// A longer step gains nothing by being compiled twice.
pub const COST_FOR_UNROLLING: u64 = 600;
/// The instructions that a lane of a GPU runs in one launch, which takes about a third of a second.
/// Warps end at different times, so each launch ends with a GPU that is partly idle.
pub const COST_PER_LAUNCH: u64 = 1 << 24;
/// The records of a batch of short trials take 256 MiB, and some tenths of a millisecond to write.
pub const RECORD_WORDS: u64 = 1 << 25;
/// Lanes would queue at the ticket counter, so they take several trials at once...
pub const MOST_TRIALS_PER_TICKET: u64 = 64;
/// ...but each should get this many tickets, to even out unequal trials.
pub const TICKETS_PER_LANE: u64 = 8;
/// A thread's exact sums take about as long to clear and to hand in as this many records do.
pub const RECORDS_PER_THREAD: u64 = 64;

// Networks of reactions.

/// A trial's draws are made for as many steps at once as it has taken, within these limits.
pub const STEPS_DRAWN_AHEAD: [usize; 2] = [32, 256];
/// The readers of a variable are copied to each of its writers unless there are more than this.
pub const MOST_READERS_COPIED: usize = 64;
/// What a core takes for a node of an expression in one trial, or for a rate of mass action.
pub const NANOSECONDS_PER_NODE: f64 = 4.0;
/// What it takes for a node in a block of trials, and then for each trial in the block.
pub const NANOSECONDS_PER_VECTOR_NODE: [f64; 2] = [4.0, 0.05];
/// From this many commands on, it pays to pack the constants that they add to variables.
pub const COMMANDS_FOR_PACKING: usize = 8;
/// The draws, the logarithm and the judging come to about this many nodes.
pub const NODES_OF_ANY_STEP: usize = 100;
/// A GPU waits as long for the memory of one rate as it takes for so many nodes in registers.
pub const NODES_PER_STORED_RATE: f64 = 400.0;
/// The most that the lanes of a GPU keep of a network.
pub const NETWORK_BYTES: u64 = 1 << 31;
