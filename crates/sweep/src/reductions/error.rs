//! Measuring errors.

use statemill_expr::Value;
use statemill_runtime::counting::{Counter, Tally};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::{Reduction, Sweep};
use crate::cpu::error::Meter;
use crate::cpu::{Blocks, Outputs};
use crate::gpu::error::ErrorMeter;
use crate::gpu::{Launch, Launcher};
use crate::reference;
use crate::search::Hurt;
use crate::space::page::{Page, Pager, Variation};
use crate::subject::Subject;
use crate::tally::error::{ErrorTally, Measure, Standard};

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

/// The errors that the rounds of a climb follow, in turn.
const CLIMBED: [Measure; 4] = [Measure::Ulp, Measure::Relative, Measure::Ulp, Measure::Absolute];
const CLIMB_ROUNDS: usize = 32;

/// Fails now, not after days, if bounds in doubles leave too many inputs undecided.
pub fn refuse_a_vague_reference(subject: &Subject, standard: &Standard) -> Result<()> {
    let identity = &subject.identity;
    let (Some(real), true) = (&standard.real, identity.count() * PRECISE_WORK > MUCH_WORK) else {
        return Ok(());
    };
    let monitor = Monitor::of(&subject.context);
    let samples = SAMPLES.min(identity.count() >> 10);
    let (pager, variation) = (Pager::for_cpu(identity), Variation::default());
    let (mut undecided, mut work, mut example) = (0, 0, 0);
    for sample in 0..samples {
        monitor.check()?;
        let offset = (u128::from(sample.wrapping_mul(GOLDEN_RATIO)) * u128::from(identity.count()))
            >> u64::BITS;
        let index = identity.indices().start + offset as u64;
        let page = pager.first_page(index..index + 1, &variation);
        let (lane, columns) = (page.lanes.start as u32, page.columns(page.lanes.start as u32));
        let bounds = Vec::from_iter(real.bounds().evaluate_all(&columns));
        if reference::decided(standard, &bounds).is_none() {
            work += if real.settle_quickly(&columns).is_some() { 1 } else { PRECISE_WORK };
            undecided += 1;
            example = page.input(lane);
        }
    }
    // A sweep of more than 2^32 inputs may spend as much on each.
    let work = work * identity.count().min(1 << u32::BITS) / samples;
    let undecided = undecided * (identity.count() / samples);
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

/// Adds to the `tally` of a sample some rounds of draws around its worst inputs. Returns their seconds.
pub fn climb(sweep: &Sweep<Measuring>, tally: &mut ErrorTally) -> Result<f64> {
    let Subject { context, identity, .. } = sweep.subject;
    let Some((space, sample)) = identity.space.as_ref().zip(identity.sample()) else {
        return Ok(0.0);
    };
    if sample.draws == 0 || sweep.subject.is_trial {
        return Ok(0.0);
    }
    let (context, mut variation, mut seconds) =
        (context.clone().with_progress(|_| {}), identity.variation(), 0.0);
    for measure in CLIMBED.into_iter().cycle().take(CLIMB_ROUNDS) {
        let worst = tally.worst[measure as usize]
            .map(|record| sweep.cpu_pager().input(record.error.input, &variation));
        let Some(centre) = worst.and_then(|input| sample.places(&space.arguments, input)) else {
            continue;
        };
        let first = sample.count() + variation.climbs.len() as u64 * sample.round();
        variation.climbs.push(centre);
        let round = sweep.varied(variation.clone());
        let mut counter = Counter::new(&context, &round, None)?;
        tally.merge(counter.count(first..first + sample.round())?);
        seconds += counter.run(0.0).seconds;
    }
    tally.climbs = variation.climbs;
    Ok(seconds)
}

/// The input that is most to blame for `key`. An error with a mismatch counts as infinite.
pub fn find_hurt<'a>(
    subject: &Subject,
    standard: &'a Standard,
    key: &str,
    tally: &ErrorTally,
) -> Result<Option<Hurt<'a>>> {
    let measure = Measure::ALL.into_iter().find(|measure| measure.key() == key);
    let mismatch = tally.faults[1].first.or(tally.faults[2].first);
    let worst =
        measure.and_then(|measure| tally.worst[measure as usize]).filter(|_| mismatch.is_none());
    let position = match measure {
        Some(_) => mismatch.or(worst.map(|record| record.error.input)),
        None => tally.faults[0].first.filter(|_| key == "misrounded"),
    };
    let hurt = |position| {
        Hurt::at(subject, position, |page, lane, outputs| {
            let mut reference = reference::at(standard, page, lane, &outputs[1..])?;
            // Its last digits are the device's own.
            reference.nearby = worst.map_or(reference.nearby, |record| record.values[1]);
            Ok(move |[value, _]: [Value; 2]| {
                match (measure, reference::faults(value.to_f64(), reference.rounded)) {
                    (None, [is_misrounded, ..]) => u8::from(is_misrounded).into(),
                    (Some(measure), [_, false, false]) => {
                        reference::errors(standard, value.to_f64(), reference)
                            .map_or(0.0, |errors| errors[measure as usize])
                    }
                    _ => f64::INFINITY,
                }
            })
        })
    };
    position.map(hurt).transpose()
}

pub struct Measuring<'a>(pub &'a Standard);

impl Reduction for Measuring<'_> {
    type Tally = ErrorTally;
    type OnCpu = Meter;
    type OnGpu = ErrorMeter;

    fn count_plainly(
        &self,
        tally: &mut ErrorTally,
        page: &Page,
        lane: u32,
        values: &[Value],
    ) -> Result<()> {
        reference::measure_error(tally, self.0, page, lane, values)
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
