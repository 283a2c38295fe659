//! Measuring errors.

use statemill_expr::Value;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::Task;
use crate::cpu::Blocks;
use crate::cpu::error::MeasureErrors;
use crate::gpu::error::ErrorMeter;
use crate::gpu::{Launch, Launcher};
use crate::reference;
use crate::subject::Subject;
use crate::tally::error::{ErrorTally, Standard};

/// The most inputs that an exact sweep settles in high precision: some minutes on a core.
const MAX_SETTLED: u64 = 1 << 24;
/// So many take long enough to deserve a warning.
const MANY_SETTLED: u64 = 1 << 21;
/// The inputs that their number is estimated from. The limit is then 64 of these, or more.
const SAMPLES: u64 = 1 << 14;
/// An odd multiplier, whose multiples spread evenly and have unrelated low bits.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// Fails now, not after days, if bounds in doubles leave too many inputs undecided.
pub fn refuse_a_vague_reference(subject: &Subject, standard: &Standard) -> Result<()> {
    let identity = &subject.identity;
    if identity.count() <= MANY_SETTLED {
        return Ok(());
    }
    let mut undecided = Vec::new();
    for sample in 0..SAMPLES {
        Monitor::of(&subject.context).check()?;
        let offset = (u128::from(sample.wrapping_mul(GOLDEN_RATIO)) * u128::from(identity.count()))
            >> u64::BITS;
        let index = identity.indices().start + offset as u64;
        let input =
            identity.inputs_at(index..index + 1).next().expect("it is an index").start as u32;
        let mut bounds = Vec::new();
        subject.functions[1].evaluate(input, &mut bounds)?;
        let (_, is_decided) =
            standard.grid.round_all([bounds[1].to_f64(), bounds[2].to_f64()], standard.rounding);
        undecided.extend((!is_decided).then_some(input));
    }
    let estimate = undecided.len() as u64 * identity.count() / SAMPLES;
    let Some(example) = undecided.last().filter(|_| estimate > MANY_SETTLED) else { return Ok(()) };
    let finding = format!(
        "doubles do not tell how the reference rounds at about {:.1e} inputs, such as x = {example:#010x}",
        estimate as f64
    );
    if estimate <= MAX_SETTLED {
        Monitor::of(&subject.context).warn(format!("{finding}, so those take longer"));
        return Ok(());
    }
    Err(Error::limit(format!("{finding}, and the limit is {MAX_SETTLED}")).with_help(format!(
        "write it so that nothing cancels or overflows, as with log1p, expm1, erfc or sinpi, or narrow {}",
        field("inputs")
    )))
}

pub struct Measuring<'a>(pub &'a Standard);

impl Task for Measuring<'_> {
    type Tally = ErrorTally;
    type OnGpu = ErrorMeter;

    fn count_plainly(&self, tally: &mut ErrorTally, input: u32, values: &[Value]) -> Result<()> {
        reference::measure_error(tally, self.0, input, values)
    }

    fn count_on_cpu(&self, blocks: Blocks) -> Result<ErrorTally> {
        blocks.cpu.vectorized(MeasureErrors { blocks, standard: self.0 })
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<ErrorMeter> {
        ErrorMeter::new(launcher, self.0)
    }

    fn count_on_gpu(&self, meter: &mut ErrorMeter, launch: &Launch) -> Result<ErrorTally> {
        meter.measure(launch, self.0)
    }
}
