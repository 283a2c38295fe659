//! The exact number of different values.
//!
//! Values of 32 bits each have a bit in one table. Wider ones go into a hash table, and when they
//! are too many for it, the inputs are swept once for each slice of the hashes.

use std::collections::HashSet;
use std::sync::{Mutex, OnceLock};

use statemill_expr::{Type, Value};
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;

use crate::cpu::Blocks;
use crate::cpu::distinct::Seen;
use crate::gpu::distinct::SeenOnGpu;
use crate::gpu::{Launch, Launcher};
use crate::reference;
use crate::subject::{Subject, Task};

/// 512 MiB, which is a bit for each 32-bit value.
const MOST_WORDS: u64 = 1 << 26;
/// A table in which a search takes longer than this is full.
pub const MAX_PROBES: usize = 256;
/// Odd, so that multiplying by it loses nothing.
pub const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A hash that no two values share.
#[inline]
pub fn mix(bits: u64) -> u64 {
    let round = |bits: u64| (bits ^ bits >> 32).wrapping_mul(MIXER);
    let mixed = round(round(bits));
    mixed ^ mixed >> 32
}

/// The hashes that start with the `bits` bits of `prefix`.
#[derive(Clone, Copy)]
pub struct Slice {
    pub bits: u32,
    pub prefix: u64,
}

impl Slice {
    #[inline]
    pub fn contains(self, hash: u64) -> bool {
        hash.unbounded_shr(64 - self.bits) == self.prefix
    }
}

#[derive(Default)]
pub struct NewValues {
    pub count: u64,
    pub overflowed: bool,
}

impl Tally for NewValues {
    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.overflowed |= later.overflowed;
    }
}

/// The number of different values of `subject`, whose device must be settled, and the seconds spent.
pub fn count(subject: &Subject) -> Result<(u64, f64)> {
    count_within(subject, (2 * subject.identity.count()).next_power_of_two().min(MOST_WORDS))
}

fn count_within(subject: &Subject, slots: u64) -> Result<(u64, f64)> {
    let ty = subject.identity.types[0];
    let words = if ty.width() == 32 { MOST_WORDS } else { slots + 1 } as usize;
    let (mut slice, mut total, mut seconds) = (Slice { bits: 0, prefix: 0 }, 0, 0.0);
    while slice.prefix < 1 << slice.bits {
        let (new, run) = subject.count_all(&Noting {
            ty,
            words,
            slice,
            on_cpu: OnceLock::new(),
            plainly: Mutex::default(),
        })?;
        seconds += run.seconds;
        if new.overflowed {
            slice = Slice { bits: slice.bits + 1, prefix: 2 * slice.prefix };
        } else {
            (total, slice.prefix) = (total + new.count, slice.prefix + 1);
        }
    }
    Ok((total, seconds))
}

struct Noting {
    ty: Type,
    words: usize,
    slice: Slice,
    on_cpu: OnceLock<Result<Seen>>,
    plainly: Mutex<HashSet<u64>>,
}

impl Task for Noting {
    type Tally = NewValues;
    type OnGpu = SeenOnGpu;

    fn count_plainly(&self, new: &mut NewValues, _: u32, values: &[Value]) {
        let mut seen = self.plainly.lock().expect("inserting does not panic");
        new.count += u64::from(seen.insert(reference::distinct_bits(self.ty, values[0])));
    }

    fn count_on_cpu(&self, blocks: Blocks) -> Result<NewValues> {
        self.on_cpu
            .get_or_init(|| Seen::new(self.words, self.slice))
            .as_ref()
            .map_err(Clone::clone)?
            .note(blocks)
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<SeenOnGpu> {
        SeenOnGpu::new(launcher, self.words, self.slice)
    }

    fn count_on_gpu(&self, seen: &mut SeenOnGpu, launch: &Launch) -> Result<NewValues> {
        seen.note(launch)
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::{Context, on_every_device};

    use super::*;

    fn a_table_that_is_too_small_only_takes_more_passes(context: &Context) {
        let function = "(uint64_t)(x % 50021u) << 20".parse().unwrap();
        let subject = Subject::new(context, &[&function], &(0..=199_999)).unwrap();
        assert_eq!(count_within(&subject, 4096).unwrap().0, 50_021);
    }

    on_every_device!(a_table_that_is_too_small_only_takes_more_passes);
}
