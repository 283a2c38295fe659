//! The numbers that change how fast a job runs, and no length that it finds.

/// Small automata on the CPU.
pub mod small {
    /// Beyond a level of this many vectors, a search that skips visited sets beats trying every word.
    pub const MOST_VECTORS: usize = 128;
}

/// Small automata on the GPU.
pub mod lanes {
    /// Starting a search stalls the rest of the warp, so lanes wait until this many can start together.
    pub const LANES_TO_RESTART: usize = 12;
    /// The sets that a lane remembers, where a bit for every set would leave room for too few warps.
    pub const REMEMBERED_SETS: usize = 256;
    /// A few milliseconds, which hide the cost of a launch.
    pub const AUTOMATA_PER_LAUNCH: u64 = 1 << 25;
    /// The same for a census, where most second letters do not pass the sieve.
    pub const MAPS_PER_LAUNCH: u64 = 1 << 26;

    /// The entries in a lane's queue, or none where too many searches would outgrow it.
    pub fn queue(states: usize) -> Option<usize> {
        match states {
            ..=9 => Some(32),
            10..=12 => Some(64),
            13..=14 => Some(128),
            _ => None,
        }
    }
}

/// Automata whose sets of states fit in a word.
pub mod medium {
    /// The sets that a side remembers. Both sides then fit in the first-level cache.
    pub const REMEMBERED_SETS: usize = 2048;
    /// Beyond this many sets on a side, the large search repays its tries.
    pub const WIDEST_LEVEL: usize = 1 << 14;
    /// A word of more letters than this for each state is left to the narrow search.
    pub const LETTERS_PER_STATE: usize = 2;
    /// The bytes of look-up tables that leave a block room in shared memory.
    pub const MOST_TABLE_BYTES: usize = 32 << 10;
    /// A fraction of a second even with 64 states.
    pub const AUTOMATA_PER_LAUNCH: u64 = 1 << 18;

    /// Enough threads for a typical level.
    pub fn block_size(states: usize) -> usize {
        if states <= 40 { 32 } else { 128 }
    }
}

/// Large automata. These may change which of the shortest words is found.
pub mod large {
    /// The plain search gives up at this many sets in a level. A random automaton is there in microseconds.
    pub const NARROW_LEVEL: usize = 1024;
    /// It is not tried if its look-up tables would take more bytes than this.
    pub const NARROW_TABLE_BYTES: usize = 64 << 20;
    /// Of the shortest words that settle two states, this many are tried for what else they settle.
    pub const GREEDY_CANDIDATES: usize = 32;
    /// The last letters are tried without storing their sets, while there are at most this many ways.
    pub const UNSTORED_WORDS: usize = 128;
    /// While a word is known, the lower bound is only raised in steps of this many letters.
    pub const LETTERS_PER_BOUND: usize = 8;
    /// The words that one thread tries between two looks at the clock.
    pub const VIEWS_AT_ONCE: usize = 16;
}

/// The censuses of a tail and of other alphabets.
pub mod census {
    /// A first letter's symmetries all prune if it has no more than this.
    pub const PRUNING_SYMMETRIES: usize = 32;
    /// The partial letters that a launch makes: a millisecond of work, and 64 MiB for each depth.
    pub const NODES_PER_LAUNCH: usize = 1 << 23;
    /// The entries in the queue of a partial letter's search. It drops the sets that do not fit.
    pub const NODE_QUEUE: usize = 32;
    /// The last letters that a block tries with the same earlier ones.
    pub const LETTERS_PER_BLOCK: u32 = 2048;
    /// The automata that a launch tries, and so the most that it can list.
    pub const TUPLES_PER_LAUNCH: usize = 1 << 24;
}
