//! Memory for generated code. It is written, and only then made executable.

use std::io;
use std::ops::Range;

use memmap2::{Mmap, MmapMut};

use super::instruction::{Base, Call};

/// Gives a function the calling convention of generated code. Windows' own would pass arguments in
/// other registers, and have more of them saved.
macro_rules! with_convention {
    ($macro:ident) => {
        #[cfg(target_arch = "x86_64")]
        $macro!("sysv64");
        #[cfg(not(target_arch = "x86_64"))]
        $macro!("C");
    };
}

macro_rules! functions {
    ($convention:literal) => {
        /// It takes the first value of each general register.
        pub type Entry = unsafe extern $convention fn(&[usize; Base::COUNT]);

        /// What generated code calls to make `call`.
        ///
        /// # Safety
        ///
        /// The call's lanes must lie within the `frame`, and nothing else may use them.
        pub unsafe extern $convention fn make_call(call: &Call, frame: *mut u8) {
            // SAFETY: the caller vouches for the frame.
            let lanes = unsafe { std::slice::from_raw_parts_mut(frame.add(call.start), 2 * call.bytes) };
            let (first, second) = lanes.split_at_mut(call.bytes);
            call.function.apply(first, second);
        }
    };
}

with_convention!(functions);

pub fn map(bytes: &[u8]) -> io::Result<Mmap> {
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
