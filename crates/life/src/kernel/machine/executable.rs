//! Mapping generated code and calling it. Its memory is written, and only then made executable.

use std::io;
use std::ops::Range;

use memmap2::{Mmap, MmapMut};
use statemill_runtime::simd::InstructionSet;
use statemill_runtime::{Error, Result};

/// Windows would pass the arguments in other registers, and have more of them saved.
#[cfg(target_arch = "x86_64")]
type Function = unsafe extern "sysv64" fn(*const u64, *mut u64, usize, *mut u64);
#[cfg(not(target_arch = "x86_64"))]
type Function = unsafe extern "C" fn(*const u64, *mut u64, usize, *mut u64);

/// The bytes of a function `(source, target, vectors, scratch)`, and the memory that it touches.
pub struct Assembly {
    pub bytes: Vec<u8>,
    pub vector_words: usize,
    /// For each base register, the words around it that the first round touches.
    pub spans: [Range<isize>; 3],
}

/// Whether the system lets this process run code that it wrote.
pub fn is_allowed() -> bool {
    map(&[0]).is_ok()
}

fn map(bytes: &[u8]) -> io::Result<Mmap> {
    let mut writable = MmapMut::map_anon(bytes.len())?;
    writable.copy_from_slice(bytes);
    let memory = writable.make_exec()?;
    let Range { start, end } = memory.as_ptr_range();
    // SAFETY: the range is mapped.
    if unsafe { clear_cache::clear_cache(start, end) } {
        Ok(memory)
    } else {
        Err(io::Error::other("the instruction cache cannot be cleared"))
    }
}

pub struct Executable {
    memory: Mmap,
    /// The base-2 logarithm of a vector's words.
    vector_shift: u32,
    spans: [Range<isize>; 3],
}

impl Executable {
    /// Maps `assembly`, which was made for `set`.
    pub(super) fn new(set: InstructionSet, assembly: Assembly) -> Result<Self> {
        assert!(InstructionSet::available().contains(&set));
        let memory = map(&assembly.bytes).map_err(|error| {
            Error::system(format!("cannot map the code for this rule: {error}"))
        })?;
        Ok(Self { memory, vector_shift: assembly.vector_words.ilog2(), spans: assembly.spans })
    }

    pub fn scratch_len(&self) -> usize {
        self.spans[2].end as usize
    }

    /// Runs over at least `words` words, with the source, target and scratch at `places` of `all`.
    #[inline(always)]
    pub fn call(&self, all: &mut [u64], places: [usize; 3], words: usize) {
        let Some(last_word) = words.checked_sub(1) else { return };
        let later_rounds = last_word >> self.vector_shift;
        let travel = later_rounds << self.vector_shift;
        assert!(travel < all.len());
        for ((place, span), travel) in places.into_iter().zip(&self.spans).zip([travel, travel, 0])
        {
            assert!(place < all.len() && place as isize + span.start >= 0);
            assert!(place + travel + span.end as usize <= all.len());
        }
        let [source, target, scratch] = places;
        let all = all.as_mut_ptr();
        // SAFETY: the memory holds a function of this type, for an instruction set that the
        // processor has. Its spans were taken from its own instructions, and lie within `all`.
        unsafe {
            let function = std::mem::transmute::<*const u8, Function>(self.memory.as_ptr());
            function(all.add(source), all.add(target), later_rounds + 1, all.add(scratch));
        }
    }
}
