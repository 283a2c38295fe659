//! The signed errors at a few inputs, for a plot.

use statemill_runtime::backend::Backend;
use statemill_runtime::counting::{Counter, CountingJob};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Device, DeviceKind, Report, Result};

use super::error::ErrorSweep;
use super::error_result::ErrorResult;
use crate::environment::Environment;
use crate::inputs::Selection;
use crate::reductions::Sweep;
use crate::reductions::error::Measuring;
use crate::stored::Best;
use crate::subject::Subject;
use crate::tally::error::{Measure, Record};

const SAMPLES: u64 = 4096;
/// Each value that only a GPU gives takes a sweep of its own.
const SAMPLES_ON_GPU: u64 = 512;
/// Evenly spaced inputs would share their low bits, and so would round alike.
const JITTER: u64 = 0x9e37_79b9_7f4a_7c15;

impl ErrorSweep {
    /// Fills [`ErrorResult::sample`] in the `report` of this job, by a second look at some inputs.
    pub fn add_sample(&self, context: &Context, report: &mut Report<ErrorResult>) -> Result<()> {
        let result = &mut report.answer;
        let is_of_gpu = report.run.device == DeviceKind::Gpu && result.device_maths.is_some();
        let gpu = is_of_gpu.then(|| Backend::only_gpu(context, "the sample")).transpose()?;
        let on_gpu = gpu.map(|gpu| context.clone().with_device(Device::Gpu(gpu.info().number)));
        let _standard = Environment::STANDARD.enter();
        let (real, reference) = if result.exact {
            self.real_reference().map(|(real, bounds)| (Some(real), bounds))?
        } else {
            (None, self.reference.in_doubles()?.unwrap_or_else(|| self.reference.clone()))
        };
        let function = self.function_in_mode(context);
        let selection = Selection { seed: result.coverage.seed, ..self.selection() };
        let context =
            on_gpu.as_ref().unwrap_or(context).clone().with_progress(|_| {}).with_warnings(|_| {});
        let mut subject = Subject::new(&context, &[&function, &reference], &selection)?;
        let constants = subject.constants.iter().map(|constant| {
            let (name, value) = result.coverage.best.get_key_value(&constant.argument.name)?;
            Some((name.clone(), value.ty(), value.to_bits()))
        });
        subject.identity.best =
            Some(Best { constants: constants.flatten().collect(), ..Best::default() });
        let (identity, standard) = (&subject.identity, self.standard(&subject, real));
        let (sweep, locate) = (Sweep::new(&subject, Measuring(&standard)), identity.locator(&[]));
        let arguments = identity.arguments_or_input(&[&function]);
        let samples = if is_of_gpu { SAMPLES_ON_GPU } else { SAMPLES }.min(identity.count());
        result.sample.clear();
        for sample in 0..samples {
            let [first, end] = [sample, sample + 1].map(|n| n * identity.count() / samples);
            let index = identity.indices().start
                + first
                + (sample.wrapping_mul(JITTER) >> 32) % (end - first);
            let tally = match is_of_gpu {
                true => Counter::new(&context, &sweep, None)?.count(index..index + 1)?,
                false => sweep.count_plainly(index..index + 1, Monitor::of(&context))?,
            };
            if let Some(Record { error, values }) = tally.worst[Measure::Ulp as usize] {
                let (_, across) =
                    arguments.values(locate(error.input)).next().expect("there is one");
                result.sample.push([
                    across.to_f64(),
                    f64::from_bits(error.key).copysign(values[0] - values[1]),
                ]);
            }
        }
        Ok(())
    }
}
