//! What all sweeps share: their functions, their inputs, and the device that those allow.

use std::ops::{Range, RangeInclusive};

use serde_json::json;
use statemill_expr::Maths;
use statemill_expr::c::Arguments;
use statemill_runtime::backend::Backend;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::{self, Cpu};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::stored::{fingerprint, require_same_job};
use statemill_runtime::{Context, Device, Error, Result};

use crate::function::{Fingerprint, Function, Home};
use crate::inputs::Between;
use crate::stored::Identity;
use crate::tuning::CPU_SECONDS_PER_INPUT;

/// One or two functions, ready to be swept.
#[derive(Clone)]
pub struct Subject<'a> {
    pub context: Context,
    pub functions: Vec<&'a Function>,
    pub identity: Identity,
}

impl<'a> Subject<'a> {
    pub fn new(
        context: &Context,
        functions: &[&'a Function],
        inputs: &RangeInclusive<u32>,
        between: Option<Between>,
    ) -> Result<Self> {
        let mut arguments = common_arguments(functions)?;
        let are_stated = functions.iter().any(|function| function.are_arguments_stated);
        let [inputs, more_inputs] = match between {
            Some(between) if !between.is_whole() || are_stated => {
                numbers(between, arguments.get_or_insert("float as_float".parse()?))?
            }
            Some(whole) => {
                note_tiny_floats(context, functions, whole);
                [bits(&whole.as_bits(), arguments.as_ref())?, 0..0]
            }
            None => [bits(inputs, arguments.as_ref())?, 0..0],
        };
        refuse_bits_as_numbers(functions, arguments.as_ref())?;
        let fingerprints = functions.iter().filter_map(|function| match &function.fingerprint {
            Fingerprint::Of(code) => Some(fingerprint([code])),
            Fingerprint::Name | Fingerprint::Unknown => None,
        });
        let fingerprints = Vec::from_iter(fingerprints);
        let assumed = Vec::from_iter(
            functions.iter().filter_map(|function| function.assumed_signature.as_deref()),
        );
        let identity = Identity {
            functions: functions.iter().map(ToString::to_string).collect(),
            types: functions.iter().map(|function| function.ty).collect(),
            inputs,
            more_inputs,
            arguments,
            device_maths: None,
            code_fingerprint: (!fingerprints.is_empty()).then(|| fingerprint(fingerprints)),
            assumed_signature: Some(assumed.join(" and ")).filter(|text| !text.is_empty()),
        };
        let mut subject =
            Self { context: context.clone(), functions: functions.to_vec(), identity };
        subject.go_home()?;
        Monitor::of(context)
            .note_all(functions.iter().filter_map(|function| function.note.as_ref()));
        Ok(subject)
    }

    /// Counts `share` of the `plan`. What was stored for code that may have changed is counted again.
    pub fn count<P: Plan>(
        &self,
        plan: P,
        job: &impl CountingJob<Tally = P::Tally>,
        share: &Share,
    ) -> Result<Counted<P>> {
        const KEY: &str = "code_fingerprint";
        let monitor = Monitor::of(&self.context);
        let is_unknown =
            |function: &&&Function| matches!(function.fingerprint, Fingerprint::Unknown);
        let unknown = self.functions.iter().find(is_unknown);
        let mut stored = json!(share.stored_job::<P>()?);
        if let Some(function) = unknown.filter(|_| share.checkpoint.is_some() || !stored.is_null())
        {
            monitor.warn(format!(
                "nothing shows whether {function:?} has changed, so a checkpoint is only resumed if it has a {}",
                field("fingerprint")
            ));
        }
        let may_be_stale =
            unknown.is_some() || self.identity.code_fingerprint.is_some() && stored[KEY].is_null();
        if !stored.is_null() && may_be_stale {
            stored[KEY] = json!(self.identity.code_fingerprint);
            if require_same_job(&stored, &json!(plan)).is_ok() {
                monitor.warn(
                    "the checkpoint has no fingerprint of its code, so the sweep starts again",
                );
                return Counted::count(&self.context, plan, job, &share.clone().afresh());
            }
        }
        Counted::count(&self.context, plan, job, share)
    }

    /// Moves to the device that a function needs or is meant for, if there is one.
    fn go_home(&mut self) -> Result<()> {
        let living_on = |home| {
            let function = self.functions.iter().find(|function| function.home == Some(home));
            function.map(|function| format!("{function:?}"))
        };
        let is_of_cuda = self.functions.iter().any(|function| function.maths() == Maths::OfCuda);
        if let Some(name) = living_on(Home::Gpu) {
            self.move_to(Device::Gpu(Backend::only_gpu(&self.context, &name)?.info().number));
        } else if let Some(gpu) =
            is_of_cuda.then(|| Backend::faster_gpu(&self.context, f64::MAX)).flatten()
        {
            self.move_to(Device::Gpu(gpu.info().number));
        } else if let Some(name) = living_on(Home::Cpu) {
            // The plain algorithm can call such a function too, one input at a time.
            if self.context.device() != Device::Reference {
                Backend::without_gpu(&self.context, &name)?;
            }
            self.move_to(Device::Cpu);
        }
        Ok(())
    }

    /// Does `work`. It stays on one device if it `keeps_a_table` there, or needs that device's maths.
    pub fn run<T>(&self, keeps_a_table: bool, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let uses_device_maths = self.functions.iter().any(|function| function.uses_device_maths());
        if !keeps_a_table && !uses_device_maths {
            return work(self);
        }
        let threads = Cpu::of(&self.context)?.threads();
        let cpu_seconds = self.identity.count() as f64 * CPU_SECONDS_PER_INPUT / threads as f64;
        Backend::on_one_device(&self.context, cpu_seconds, |context| {
            let mut pinned = Self { context: context.clone(), ..self.clone() };
            pinned.identity.device_maths =
                uses_device_maths.then(|| pinned.describe_maths()).transpose()?;
            work(&pinned)
        })
    }

    fn move_to(&mut self, device: Device) {
        if self.context.device() == Device::Auto {
            log::info!("the sweep stays on the {device}, since one of its functions belongs there");
            self.context = self.context.clone().with_device(device);
        }
    }

    fn describe_maths(&self) -> Result<String> {
        let of_cpu = || {
            format!(
                "{} on {}",
                c_library(),
                cpu::model_name().unwrap_or_else(|| std::env::consts::ARCH.into())
            )
        };
        let Backend::Gpu(gpu) = Backend::of(&self.context)? else { return Ok(of_cpu()) };
        let of_gpu = format!("CUDA {} on {}", gpu.compiler().version(), gpu.info().name);
        let uses_both = self.functions.iter().any(|function| function.home == Some(Home::Cpu));
        Ok(if uses_both { format!("{} and {of_gpu}", of_cpu()) } else { of_gpu })
    }
}

/// The typed arguments of the first function that has any. A function of the plain `x` fits all.
fn common_arguments(functions: &[&Function]) -> Result<Option<Arguments>> {
    let mut typed = functions.iter().filter_map(|function| function.arguments.as_ref());
    let Some(first) = typed.next() else { return Ok(None) };
    match typed.find(|other| other.bits() != first.bits()) {
        Some(other) => {
            Err(Error::input(format!("one function takes `{first}`, and the other `{other}`"))
                .with_help(format!("name the {} for both", field("arguments"))))
        }
        None => Ok(Some(first.clone())),
    }
}

/// Where the inputs are floating-point numbers, `x` has their bits, and `expf(x)` is a mistake.
fn refuse_bits_as_numbers(functions: &[&Function], arguments: Option<&Arguments>) -> Result<()> {
    let float = arguments.and_then(|all| all.all().iter().find(|argument| argument.ty.is_float()));
    let converting = functions.iter().find(|function| function.converts_input);
    let Some((function, float)) = converting.zip(float) else { return Ok(()) };
    let number = if float.name == "as_float" || !function.are_arguments_stated {
        "as_float(x)"
    } else {
        &float.name
    };
    Err(Error::input(format!(
        "the inputs are floating-point numbers and `x` is their bits, which {function:?} converts to floating point"
    ))
    .with_help(format!(
        "write `{number}` for the number; to convert the bits on purpose, write `as_uint(as_float(x))`"
    )))
}

fn note_tiny_floats(context: &Context, functions: &[&Function], whole: Between) {
    let [first, last] = [*whole.as_bits().start(), *whole.as_bits().end()].map(f32::from_bits);
    if last.is_subnormal() && functions.iter().any(|function| function.reads_floats) {
        Monitor::of(context).note(format!(
            "the inputs {whole} are the bits of the floats from {first:e} to {last:e}; a range of floats is written as 1.0..2.0"
        ));
    }
}

fn bits(inputs: &RangeInclusive<u32>, arguments: Option<&Arguments>) -> Result<Range<u64>> {
    let width = arguments.map_or(u32::BITS, Arguments::bits);
    let greatest = u32::MAX >> (u32::BITS - width);
    let first = *inputs.start();
    let last = if *inputs.end() == u32::MAX { greatest } else { *inputs.end() };
    if first.max(last) > greatest {
        return Err(Error::input(format!(
            "the arguments have {width} bits, so the inputs end at {greatest:#x}"
        )));
    }
    if first > last {
        return Err(Error::input(format!("there are no inputs from {first:#x} up to {last:#x}")));
    }
    Ok(first.into()..u64::from(last) + 1)
}

fn numbers(between: Between, arguments: &Arguments) -> Result<[Range<u64>; 2]> {
    let [argument] = arguments.all() else {
        return Err(Error::input(format!(
            "the numbers {between} could be those of any of `{arguments}`"
        ))
        .with_help(format!(
            "give {} as bit patterns in hexadecimal, the first argument's highest",
            field("inputs")
        )));
    };
    between.require_within(argument)?;
    let mut ranges = between.bits_of(argument).into_iter();
    let none = || Error::input(format!("there is no {} in {between}", argument.ty.name()));
    Ok([ranges.next().ok_or_else(none)?, ranges.next().unwrap_or_default()])
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn c_library() -> String {
    unsafe extern "C" {
        safe fn gnu_get_libc_version() -> *const std::ffi::c_char;
    }
    // SAFETY: glibc returns a static C string.
    let version = unsafe { std::ffi::CStr::from_ptr(gnu_get_libc_version()) };
    format!("glibc {}", version.to_string_lossy())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn c_library() -> String {
    format!("the C library of {}", std::env::consts::OS)
}
