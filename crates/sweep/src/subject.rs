//! What all sweeps share: their functions, their inputs, and the device that those allow.

use serde::Serialize;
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
use crate::inputs::{Constant, Selection};
use crate::search::{self, Goal};
use crate::stored::Identity;
use crate::tuning::{CPU_SECONDS_PER_INPUT, SMALLEST_PIECE};

/// One or two functions, ready to be swept.
#[derive(Clone)]
pub struct Subject<'a> {
    pub context: Context,
    pub functions: Vec<&'a Function>,
    pub identity: Identity,
    pub constants: &'a [Constant],
    /// The combinations of their values.
    pub candidates: u64,
    /// Whether it is swept only for a search to score a candidate.
    pub is_trial: bool,
}

impl<'a> Subject<'a> {
    pub fn new(
        context: &Context,
        functions: &[&'a Function],
        selection: &Selection,
    ) -> Result<Self> {
        let fingerprints = functions.iter().filter_map(|function| match &function.fingerprint {
            Fingerprint::Of(code) => Some(fingerprint([code])),
            Fingerprint::Name | Fingerprint::Unknown => None,
        });
        let fingerprints = Vec::from_iter(fingerprints);
        let assumed = Vec::from_iter(
            functions.iter().filter_map(|function| function.assumed_signature.as_deref()),
        );
        let mut identity = Identity {
            functions: functions.iter().map(ToString::to_string).collect(),
            types: functions.iter().map(|function| function.ty).collect(),
            arguments: common_arguments(functions)?,
            code_fingerprint: (!fingerprints.is_empty()).then(|| fingerprint(fingerprints)),
            assumed_signature: Some(assumed.join(" and ")).filter(|text| !text.is_empty()),
            ..Identity::default()
        };
        selection.choose(&mut identity, functions, Monitor::of(context))?;
        refuse_bits_as_numbers(functions, identity.arguments.as_ref())?;
        let (constants, candidates) = search::candidates(functions)?;
        let mut subject = Self {
            context: context.clone(),
            functions: functions.to_vec(),
            identity,
            constants,
            candidates,
            is_trial: false,
        };
        subject.go_home()?;
        Monitor::of(context)
            .note_all(functions.iter().filter_map(|function| function.note.as_ref()));
        Ok(subject)
    }

    /// Counts `share` of the `plan`, whose time includes that of a search.
    pub fn count<P: Plan>(
        &self,
        plan: P,
        job: &impl CountingJob<Tally = P::Tally>,
        share: &Share,
    ) -> Result<Counted<P>> {
        let mut counted = self.count_unless_stale(plan, job, share)?;
        counted.run.seconds += self.identity.best.as_ref().map_or(0.0, |best| best.seconds);
        Ok(counted)
    }

    /// What was stored for code that may have changed is counted again.
    fn count_unless_stale<P: Plan>(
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

    /// What `count` makes of it, with the best constants if it has any. It stays on one device if it
    /// `keeps_a_table` there, searches, or needs that device's maths.
    pub fn run<P: Plan<Answer: Serialize>>(
        &self,
        keeps_a_table: bool,
        goal: &Goal<P::Tally>,
        share: &Share,
        count: impl Fn(&Subject) -> Result<Counted<P>> + Sync,
    ) -> Result<Counted<P>> {
        let uses_device_maths = self.functions.iter().any(|function| function.uses_device_maths());
        let key = goal.key(self, share)?;
        if !keeps_a_table && !uses_device_maths && key.is_none() {
            return count(self);
        }
        let threads = Cpu::of(&self.context)?.threads();
        let inputs = self.identity.count();
        // A GPU is no quicker at small sweeps, however many they are.
        let sweeps = if inputs > SMALLEST_PIECE { goal.sweeps(self) } else { 1.0 };
        let cpu_seconds = sweeps * inputs as f64 * CPU_SECONDS_PER_INPUT / threads as f64;
        Backend::on_one_device(&self.context, cpu_seconds, |context| {
            let mut pinned = Self { context: context.clone(), ..self.clone() };
            pinned.identity.device_maths =
                uses_device_maths.then(|| pinned.describe_maths()).transpose()?;
            pinned.identity.best =
                key.map(|key| search::best(&pinned, goal, key, &count)).transpose()?;
            count(&pinned)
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

/// The typed arguments of the first function that has any. A function of the plain `x` fits all
/// that have up to 32 bits.
fn common_arguments(functions: &[&Function]) -> Result<Option<Arguments>> {
    let mut typed = functions.iter().filter_map(|function| function.arguments.as_ref());
    let Some(first) = typed.next() else { return Ok(None) };
    let widths = |all: &Arguments| Vec::from_iter(all.all().iter().map(|one| one.ty.width()));
    let differs = |other: &&Arguments| {
        other.bits() != first.bits() || first.are_wide() && widths(other) != widths(first)
    };
    let plain = "uint32_t x".parse()?;
    let takes_x = first.are_wide() && functions.iter().any(|function| function.arguments.is_none());
    match typed.find(differs).or(takes_x.then_some(&plain)) {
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
    let are_floats = float.is_some() || functions.iter().any(|function| function.reads_floats);
    let Some(function) = converting.filter(|_| are_floats) else { return Ok(()) };
    let named = float.filter(|float| float.name != "as_float" && function.are_arguments_stated);
    let number = named.map_or("as_float(x)", |float| &float.name);
    Err(Error::input(format!(
        "the inputs are floating-point numbers and `x` is their bits, which {function:?} converts to floating point"
    ))
    .with_help(format!(
        "write `{number}` for the number; to convert the bits on purpose, write `as_uint(as_float(x))`"
    )))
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
