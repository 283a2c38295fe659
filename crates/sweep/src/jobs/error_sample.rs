//! The signed errors at a few inputs, for a plot.

use statemill_expr::Value;
use statemill_runtime::backend::Backend;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::Share;
use statemill_runtime::{Context, Device, DeviceKind, Report, Result, SplitJob};

use super::error::{ErrorResult, ErrorSweep};
use crate::environment::Environment;
use crate::reference::measure_error;
use crate::subject::Subject;
use crate::tally::error::{ErrorTally, Measure, Record};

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
        let subject = Subject::new(context, &[&function, &reference], &self.inputs, self.between)?;
        let (identity, standard) = (&subject.identity, self.standard(&subject, real));
        let samples = if is_of_gpu { SAMPLES_ON_GPU } else { SAMPLES }.min(identity.count());
        let spread = (0..samples).map(|sample| {
            let [first, end] = [sample, sample + 1].map(|n| n * identity.count() / samples);
            let index = identity.indices().start
                + first
                + (sample.wrapping_mul(JITTER) >> 32) % (end - first);
            identity.inputs_at(index..index + 1).next().expect("it is an index").start as u32
        });
        let monitor = Monitor::of(context);
        let mut functions = [&function, &reference].map(|function| function.plainly(monitor));
        let mut values = Vec::<Value>::new();
        result.sample.clear();
        for input in spread {
            monitor.check()?;
            let mut tally = ErrorTally::default();
            if let Some(on_gpu) = &on_gpu {
                let alone = self.clone().with_inputs(input..=input).with_exact(result.exact);
                tally = alone.count(on_gpu, (), &Share::default())?.tally;
            } else {
                values.clear();
                for function in &mut functions {
                    function.evaluate(input, u64::from(input) + 1, &mut values)?;
                }
                measure_error(&mut tally, &standard, input, &values)?;
            }
            let Some(Record { error, values }) = tally.worst[Measure::Ulp as usize] else {
                continue;
            };
            let across = match identity.arguments.as_ref().and_then(|all| all.values(input).next())
            {
                Some((_, first)) => first.to_f64(),
                None if function.reads_floats => f32::from_bits(input).into(),
                None => input.into(),
            };
            result.sample.push([across, f64::from_bits(error.key).copysign(values[0] - values[1])]);
        }
        Ok(())
    }
}
