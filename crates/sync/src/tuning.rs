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

/// Automata whose sets of states fit in one or two words.
pub mod medium {
    /// A word of more letters than this for each state is left to the narrow search.
    pub const LETTERS_PER_STATE: usize = 2;
    /// The bytes of look-up tables that leave a block room in shared memory...
    pub const MOST_TABLE_BYTES: usize = 32 << 10;
    /// ...and that also leave it room for slices.
    pub const MOST_TABLE_BYTES_WITH_SLICES: usize = 24 << 10;

    /// With fewer sets than this on a side, a core tries all pairs sooner than it slices them.
    pub const FEWEST_TO_SLICE: usize = 128;

    /// The sets that a side remembers, if each has so many `words`. With one, both sides fit in the
    /// first-level cache.
    pub const fn remembered_sets(words: usize) -> usize {
        2048 * words * words
    }

    /// Beyond this many sets on a side, the large search repays its tries.
    pub fn widest_level(states: usize) -> usize {
        (8 * states * states).next_power_of_two().max(1 << 14)
    }

    /// Under a second's work.
    pub fn automata_per_launch(states: usize) -> u64 {
        1 << 18 >> (states.saturating_sub(70) / 12)
    }

    /// Enough threads for a typical level.
    pub fn block_size(states: usize) -> usize {
        match states {
            ..=40 => 32,
            41..=64 => 128,
            65..=96 => 256,
            _ => 512,
        }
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
    /// The middle letters are tried without storing their sets, while there are at most this many
    /// ways: on a CPU, and on a GPU.
    pub const UNSTORED_WORDS: [usize; 2] = [128, 1024];
    /// A preimage costs a test as much as this many images do.
    pub const IMAGES_PER_PREIMAGE: usize = 4;
    /// With two letters, outdone images and preimages are dropped after every so many steps.
    pub const STEPS_PER_PRUNING: [usize; 2] = [4, 2];
    /// Before an exact search, a beam's width is the cube of the states over this.
    pub const CUBE_PER_BEAM_SET: usize = 8000;
    /// A node of a trie with no more sets than this is a leaf.
    pub const SETS_PER_LEAF: usize = 4;
    /// While a word is known, the lower bound is only raised in steps of this many letters.
    pub const LETTERS_PER_BOUND: usize = 8;
    /// The words between images and preimages that are tried together.
    pub const VIEWS_AT_ONCE: usize = 256;
    /// The sets under one root of a trie stay in the cache while all views walk them...
    pub const FEWEST_SETS_PER_ROOT: usize = 1024;
    /// ...but every walk visits every root.
    pub const MOST_ROOTS: usize = 256;
    /// The leaves that a walk collects before it tests their sets.
    pub const LEAVES_AT_ONCE: usize = 16;
    /// A test that the CPU does in fewer seconds than this is not worth the copies to a GPU.
    pub const SHORTEST_GPU_TEST: f64 = 5e-4;
    /// The images that a thread makes in a bit array between two looks at the clock.
    pub const IMAGES_PER_PIECE: usize = 1 << 15;
    /// The same for a GPU, with four bytes of room for each.
    pub const IMAGES_PER_LAUNCH: usize = 1 << 26;
    /// A step of images and preimages takes as long as this many images in a bit array...
    pub const WORK_PER_STEP: usize = 30_000;
    /// ...and this many for each of its sets.
    pub const WORK_PER_SET: usize = 300;
    /// Beside a bit array, they get one part in this many...
    pub const ARRAY_WORK_PER_OTHER: usize = 8;
    /// ...and no more than about half a second, since they gain little from threads or a GPU.
    pub const MOST_WORK_BESIDE_ARRAY: usize = 1 << 28;

    /// The sets that the plain search may visit before any other: what the slow series need, and
    /// beyond that a small share of a bit array's time, up to a tenth of a second.
    pub fn first_narrow_sets(states: usize) -> usize {
        2 * states * states + (1 << states.min(29) >> 9)
    }

    /// From this size on, the tests of sets are most of the search of a random automaton.
    pub const FEWEST_STATES_FOR_GPU: usize = 256;

    /// About what one core takes for a random automaton with two letters.
    pub fn search_seconds(states: usize) -> f64 {
        1e-3 * 10f64.powf(0.42 * ((states as f64).sqrt() - 10.0))
    }

    /// About what one core takes to test `inner` sets against `outer` ones in so many `views`.
    pub fn test_seconds(inner: usize, outer: usize, views: f64) -> f64 {
        1e-11 * (inner as f64).powf(0.75) * outer as f64 * (views + 10.0)
    }
}

/// Homing sequences.
pub mod homing {
    /// A breadth-first search gives way to a guided one at this size, after a tenth of a second.
    pub const BREADTH_FIRST_BYTES: usize = 16 << 20;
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
