//! Measuring errors.

use statemill_expr::Value;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::Reduction;
use crate::cpu::error::Meter;
use crate::cpu::{Blocks, Outputs};
use crate::gpu::error::ErrorMeter;
use crate::gpu::{Launch, Launcher};
use crate::reference;
use crate::subject::Subject;
use crate::tally::error::{ErrorTally, Standard};

/// The most work that an exact sweep spends on settling inputs, in microseconds of a core or so.
const MAX_WORK: u64 = 1 << 30;
/// So much takes long enough to deserve a warning.
const MUCH_WORK: u64 = 1 << 27;
/// The work for an input that needs fractions. For one that a ball settles it is 1.
const PRECISE_WORK: u64 = 64;
/// The inputs that the work is estimated from. The limit is then that of 64 of these, or more.
const SAMPLES: u64 = 1 << 14;
/// An odd multiplier, whose multiples spread evenly and have unrelated low bits.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// Fails now, not after days, if bounds in doubles leave too many inputs undecided.
pub fn refuse_a_vague_reference(subject: &Subject, standard: &Standard) -> Result<()> {
    let identity = &subject.identity;
    let (Some(real), true) = (&standard.real, identity.count() * PRECISE_WORK > MUCH_WORK) else {
        return Ok(());
    };
    let monitor = Monitor::of(&subject.context);
    let samples = SAMPLES.min(identity.count() >> 10);
    let (mut undecided, mut work, mut example) = (0, 0, 0);
    for sample in 0..samples {
        monitor.check()?;
        let offset = (u128::from(sample.wrapping_mul(GOLDEN_RATIO)) * u128::from(identity.count()))
            >> u64::BITS;
        let index = identity.indices().start + offset as u64;
        let inputs = identity.inputs_at(index..index + 1).next().expect("it is an index");
        let input = inputs.start as u32;
        let bounds = Vec::from_iter(real.bounds().evaluate_all(&[input.into()]));
        if !standard.grid.round_all([bounds[1].to_f64(), bounds[2].to_f64()], standard.rounding).1 {
            work +=
                if real.settle_quickly(input, standard.grid).is_some() { 1 } else { PRECISE_WORK };
            undecided += 1;
            example = input;
        }
    }
    let [undecided, work] = [undecided, work].map(|found| found * identity.count() / samples);
    let finding = format!(
        "doubles do not tell how the reference rounds at about {:.1e} inputs, such as x = {example:#010x}",
        undecided as f64
    );
    if work > MAX_WORK {
        return Err(Error::limit(format!("{finding}, and more digits would take hours")).with_help(format!(
            "write it so that nothing cancels or overflows, as with log1p, expm1, erfc or sinpi, or narrow {}",
            field("inputs")
        )));
    }
    if work > MUCH_WORK {
        monitor.warn(format!("{finding}, so those take longer"));
    }
    Ok(())
}

pub struct Measuring<'a>(pub &'a Standard);

impl Reduction for Measuring<'_> {
    type Tally = ErrorTally;
    type OnCpu = Meter;
    type OnGpu = ErrorMeter;

    fn count_plainly(&self, tally: &mut ErrorTally, input: u32, values: &[Value]) -> Result<()> {
        reference::measure_error(tally, self.0, input, values)
    }

    fn prepare_cpu(&self, outputs: Outputs) -> Meter {
        Meter::new(outputs, self.0)
    }

    fn count_on_cpu(&self, meter: &Meter, blocks: Blocks) -> Result<ErrorTally> {
        meter.measure(blocks, self.0)
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<ErrorMeter> {
        ErrorMeter::new(launcher, self.0)
    }

    fn count_on_gpu(&self, meter: &mut ErrorMeter, launch: &Launch) -> Result<ErrorTally> {
        meter.measure(launch, self.0)
    }
}
