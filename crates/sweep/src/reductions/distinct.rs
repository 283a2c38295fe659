//! Counting different values, and finding two inputs that share one.

use std::collections::HashSet;
use std::sync::Mutex;

use statemill_expr::Value;
use statemill_expr::blocks::Program;
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;

use super::{Reduction, Sweep};
use crate::cpu::distinct::{FindValue, Seen, program};
use crate::cpu::{Blocks, Outputs};
use crate::gpu::distinct::{Finder, SeenOnGpu};
use crate::gpu::{Launch, Launcher};
use crate::reference;
use crate::space::page::Page;
use crate::subject::Subject;
use crate::tally::distinct::{Distinct, FirstTwo, NewValues, Repeat, Slice};
use crate::tuning::MOST_TABLE_WORDS;

/// The different values of `subject`, which must stay on one device, and the seconds spent.
///
/// Only the bits of a value that are in `mask` count.
pub fn count(subject: &Subject, mask: u64) -> Result<(Distinct, f64)> {
    count_within(
        subject,
        mask,
        (2 * subject.identity.count()).next_power_of_two().min(MOST_TABLE_WORDS),
    )
}

fn count_within(subject: &Subject, mask: u64, slots: u64) -> Result<(Distinct, f64)> {
    let words = match subject.identity.types[0].width() {
        32 => (mask / u64::from(u64::BITS) + 1).min(MOST_TABLE_WORDS),
        _ => slots + 1,
    } as usize;
    let mut slice = Slice { bits: 0, prefix: 0 };
    let mut all = NewValues::default();
    let mut seconds = 0.0;
    while slice.prefix < 1 << slice.bits {
        let reduction = Noting { mask, words, slice, plainly: Mutex::default() };
        let (new, run) = Sweep::new(subject, reduction).count_all()?;
        seconds += run.seconds;
        if new.overflowed {
            slice = Slice { bits: slice.bits + 1, prefix: 2 * slice.prefix };
        } else {
            all.merge(new);
            slice.prefix += 1;
        }
    }
    let mut distinct = Distinct { count: all.count, repeat: None };
    if all.count < subject.identity.count() {
        let bits = all.least_repeated;
        let (found, run) =
            Sweep::new(subject, Finding { bits, mask }).count_until(|found| found.0.len() == 2)?;
        distinct.repeat = found.0.try_into().ok().map(|inputs| Repeat { bits, inputs });
        seconds += run.seconds;
    }
    Ok((distinct, seconds))
}

struct Noting {
    mask: u64,
    words: usize,
    slice: Slice,
    plainly: Mutex<HashSet<u64>>,
}

impl Reduction for Noting {
    type Tally = NewValues;
    type OnCpu = (Program, Result<Seen>);
    type OnGpu = SeenOnGpu;

    fn count_plainly(&self, new: &mut NewValues, _: &Page, _: u32, values: &[Value]) -> Result<()> {
        let bits = reference::distinct_bits(values[0], self.mask);
        match self.plainly.lock().expect("inserting does not panic").insert(bits) {
            true => new.count += 1,
            false => new.note_repeat(bits),
        }
        Ok(())
    }

    fn prepare_cpu(&self, outputs: Outputs) -> Self::OnCpu {
        (program(outputs, self.mask), Seen::new(self.words, self.slice))
    }

    fn count_on_cpu(&self, (program, seen): &Self::OnCpu, blocks: Blocks) -> Result<NewValues> {
        seen.as_ref().map_err(Clone::clone)?.note(blocks, program)
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<SeenOnGpu> {
        SeenOnGpu::new(launcher, self.words, self.slice, self.mask)
    }

    fn count_on_gpu(&self, seen: &mut SeenOnGpu, launch: &Launch) -> Result<NewValues> {
        seen.note(launch)
    }
}

struct Finding {
    bits: u64,
    mask: u64,
}

impl Reduction for Finding {
    type Tally = FirstTwo;
    type OnCpu = Program;
    type OnGpu = Finder;

    fn count_plainly(
        &self,
        found: &mut FirstTwo,
        _: &Page,
        input: u32,
        values: &[Value],
    ) -> Result<()> {
        if reference::distinct_bits(values[0], self.mask) == self.bits {
            found.merge(FirstTwo(vec![input.into()]));
        }
        Ok(())
    }

    fn prepare_cpu(&self, outputs: Outputs) -> Program {
        program(outputs, self.mask)
    }

    fn count_on_cpu(&self, program: &Program, blocks: Blocks) -> Result<FirstTwo> {
        blocks.cpu.vectorized(FindValue { blocks, program, bits: self.bits })
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Finder> {
        Finder::new(launcher, self.mask)
    }

    fn count_on_gpu(&self, finder: &mut Finder, launch: &Launch) -> Result<FirstTwo> {
        finder.find(launch, self.bits)
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::{Context, on_every_device};

    use super::*;
    use crate::inputs::Selection;

    fn a_table_that_is_too_small_only_takes_more_passes(context: &Context) {
        let function = "(uint64_t)(x % 50021u) << 20".parse().unwrap();
        let subject =
            Subject::new(context, &[&function], &Selection::of_bits(3..=199_999)).unwrap();
        let (distinct, _) = count_within(&subject, u64::MAX, 4096).unwrap();
        assert_eq!((distinct.count, distinct.repeat.unwrap().inputs), (50_021, [50_021, 100_042]));
    }

    on_every_device!(a_table_that_is_too_small_only_takes_more_passes);
}
