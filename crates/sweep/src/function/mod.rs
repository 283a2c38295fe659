//! The functions that can be swept.

mod closure;
mod cuda;
pub(crate) mod lane;
mod library;
mod native;
mod preset;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use statemill_expr::c::{self, Arguments, Meaning};
use statemill_expr::real::{self, RealFunction};
use statemill_expr::tree::Reading;
use statemill_expr::{Expression, Format, Maths, Rounding, Type, Value};
use statemill_runtime::gpu::Source;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

pub use self::closure::Output;
pub use self::cuda::CudaSource;
pub use self::library::{CSource, Signature};
pub(crate) use self::native::Caller;
use self::native::Native;
pub use self::preset::Preset;
use crate::environment::Environment;
use crate::tally::avalanche::Order;

/// A function of a 32-bit input: C text, a Rust closure, or code from a library, a C file or a CUDA file.
///
/// ```
/// use statemill_sweep::Function;
///
/// let gumbel: Function = "-logf(-logf(curand(x)))".parse()?;
/// let quotient = Function::with_arguments("f16(a / b)", &"half a, half b".parse()?)?;
/// let closure = Function::from_fn("tanh", |x| f32::from_bits(x).tanh());
/// assert!(gumbel.uses_device_maths() && !quotient.uses_device_maths() && !closure.uses_device_maths());
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Function {
    /// What reports call it, and what tells one job's parts from another's.
    name: String,
    pub(crate) ty: Type,
    /// The narrow format that its `float` values are in.
    pub(crate) format: Option<Format>,
    pub(crate) arguments: Option<Arguments>,
    /// Whether the user gave those. Otherwise they are a definition's parameters.
    pub(crate) are_arguments_stated: bool,
    /// Whether it takes the input for the bits of floating-point numbers.
    pub(crate) reads_floats: bool,
    /// Whether it makes a floating-point number of the integer `x`.
    pub(crate) converts_input: bool,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) body: Body,
    /// The only kind of device that may evaluate it, if there is one.
    pub(crate) home: Option<Home>,
    /// Its C type, if nobody stated one.
    pub(crate) assumed_signature: Option<String>,
    /// What every answer should say about it.
    pub(crate) note: Option<String>,
}

/// What tells a function from an earlier version with the same name.
#[derive(Clone)]
pub(crate) enum Fingerprint {
    /// The name is the whole text.
    Name,
    Of(String),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Cpu,
    Gpu,
}

#[derive(Clone)]
pub(crate) enum Body {
    /// With the form that a CPU computes it in, if that is another.
    Expression(Arc<(Expression, Option<Expression>)>),
    Native(Native),
    /// A module of its own, so that neither the user's names nor options reach our kernels.
    Cuda(Source),
}

/// Evaluates a function at one input after another, by the plain algorithm.
pub(crate) struct Plainly<'a> {
    function: &'a Function,
    caller: Option<Caller<'a>>,
    monitor: Monitor<'a>,
}

impl Plainly<'_> {
    /// Adds the outputs at `input` to `values`. The inputs up to `end` may be asked for next.
    pub fn evaluate(&mut self, input: u32, end: u64, values: &mut Vec<Value>) -> Result<()> {
        let index = u64::from(input);
        match (self.function.on_cpu(), &mut self.caller) {
            (Some(expression), _) => values.extend(expression.evaluate_all(&[index])),
            (_, Some(caller)) => {
                let bytes = caller.values(Order::PLAIN, index..index + 1, end, self.monitor)?;
                let narrow = bytemuck::try_pod_read_unaligned::<u32>(bytes).map(u64::from);
                let bits = narrow.unwrap_or_else(|_| bytemuck::pod_read_unaligned(bytes));
                values.push(self.function.ty.value(bits));
            }
            _ => unreachable!("its home is the GPU"),
        }
        Ok(())
    }
}

/// C text in the `uint32_t x`, which may call presets by their names with `_` for `-`.
impl FromStr for Function {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::of_text(text, None)
    }
}

fn parse(
    text: &str,
    arguments: Option<&Arguments>,
    reading: Reading,
) -> Result<(Expression, Option<Arguments>)> {
    c::parse_function(text, &meaning_of, arguments, reading)
}

fn meaning_of(name: &str) -> Option<Meaning> {
    match name {
        "x" => Some(Meaning::Input(Type::U32)),
        _ => Preset::named(name).ok().map(|preset| Meaning::Formula(preset.formula)),
    }
}

impl Body {
    fn of(expression: Expression) -> Self {
        Self::Expression(Arc::new((expression, None)))
    }
}

impl Function {
    fn new(name: impl Into<String>, ty: Type, body: Body) -> Self {
        let home = match &body {
            Body::Expression(parts) => (parts.0.maths().0 == Maths::GpuOnly).then_some(Home::Gpu),
            Body::Native(_) => Some(Home::Cpu),
            Body::Cuda(_) => Some(Home::Gpu),
        };
        Self {
            name: name.into(),
            ty,
            format: None,
            arguments: None,
            are_arguments_stated: false,
            reads_floats: false,
            converts_input: false,
            fingerprint: Fingerprint::Unknown,
            body,
            home,
            assumed_signature: None,
            note: None,
        }
    }

    pub(crate) fn of_text(text: &str, given: Option<&Arguments>) -> Result<Self> {
        let _standard = Environment::STANDARD.enter();
        let (expression, arguments) = parse(text, given, Reading::Rounded)?;
        Ok(Self {
            format: expression.format(),
            arguments,
            are_arguments_stated: given.is_some(),
            converts_input: c::converts_input(text, &meaning_of, given)?,
            fingerprint: Fingerprint::Name,
            ..Self::new(text.trim(), expression.ty(), Body::of(expression))
        })
    }

    /// The same function, computed by `expression`.
    fn computed_by(&self, expression: Expression) -> Self {
        Self { ty: expression.ty(), body: Body::of(expression), ..self.clone() }
    }

    /// Its text in another `reading`, unless it is machine code.
    fn read_as(&self, reading: Reading) -> Result<Option<Expression>> {
        let read = || Ok(parse(&self.name, self.arguments.as_ref(), reading)?.0);
        matches!(self.body, Body::Expression(_)).then(read).transpose()
    }

    /// C text in the `arguments`. It may also use the whole input `x`.
    pub fn with_arguments(text: &str, arguments: &Arguments) -> Result<Self> {
        Self::of_text(text, Some(arguments))
    }

    /// Whether the values come from a device's own maths, and so may differ on another device.
    pub fn uses_device_maths(&self) -> bool {
        self.maths() != Maths::Exact
    }

    pub(crate) fn maths(&self) -> Maths {
        match &self.body {
            Body::Expression(parts) => parts.0.maths().0,
            Body::Native(_) => Maths::Exact,
            Body::Cuda(_) => Maths::GpuOnly,
        }
    }

    /// The same expression, to be evaluated only on `home`.
    pub(crate) fn kept_on(&self, home: Home) -> Result<Self> {
        if self.home.is_some() {
            return Err(Error::input(format!("{self:?} does not run on both devices")));
        }
        let device = if home == Home::Cpu { "CPU" } else { "GPU" };
        Ok(Self {
            name: format!("{} on the {device}", self.name),
            home: Some(home),
            ..self.clone()
        })
    }

    /// The same text in real numbers, and the function whose three outputs are its bounds.
    pub(crate) fn in_real_numbers(&self, rounding: Rounding) -> Result<(RealFunction, Self)> {
        let expression = self.read_as(Reading::Real)?.ok_or_else(|| {
            Error::input(format!(
                "{self:?} is no expression, and machine code has no value in real numbers"
            ))
        })?;
        let real = RealFunction::new(expression, rounding)?;
        let body = Body::Expression(Arc::new((real.bounds().clone(), Some(real.bounds_for_cpu()))));
        let bounds = Self { ty: Type::F64, body, ..self.clone() };
        Ok((real, bounds))
    }

    /// The same text with all its arithmetic in doubles, if that is another function.
    pub(crate) fn in_doubles(&self) -> Result<Option<Self>> {
        let is_new =
            |wide: &Expression| !matches!(&self.body, Body::Expression(own) if own.0 == *wide);
        Ok(self.read_as(Reading::Wide)?.filter(is_new).map(|wide| self.computed_by(wide)))
    }

    /// Whether its own rounding errors may be far more than a few ULP. Machine code is trusted.
    pub(crate) fn may_cancel(&self) -> bool {
        matches!(&self.body, Body::Expression(parts) if !real::is_well_conditioned(&parts.0))
    }

    /// The same function called in a rounding mode, if it is a library's and the processor has that.
    pub(crate) fn rounding(&self, rounding: Rounding) -> Option<Self> {
        let Body::Native(Native::Library(pool, _)) = &self.body else { return None };
        Environment::STANDARD.rounding(rounding)?;
        Some(Self { body: Body::Native(Native::Library(pool.clone(), rounding)), ..self.clone() })
    }

    /// What a CPU computes, unless it is machine code.
    pub(crate) fn on_cpu(&self) -> Option<&Expression> {
        let Body::Expression(parts) = &self.body else { return None };
        Some(parts.1.as_ref().unwrap_or(&parts.0))
    }

    /// What calls it on one thread, if it is machine code for the CPU.
    pub(crate) fn caller(&self) -> Option<Caller<'_>> {
        let Body::Native(native) = &self.body else { return None };
        Some(Caller::new(native, self.ty.width() as usize / 8))
    }

    pub(crate) fn plainly<'a>(&'a self, monitor: Monitor<'a>) -> Plainly<'a> {
        Plainly { function: self, caller: self.caller(), monitor }
    }
}

/// The input itself.
impl Default for Function {
    fn default() -> Self {
        "x".parse().expect("it is well formed")
    }
}

/// A function as serde has it. Code is only named, since reading data must not run any.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "C text, or an object with its `text` and `arguments`")]
enum Written {
    Text(String),
    Typed { text: String, arguments: Arguments },
    Code { code: String },
}

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        let text = self.name.clone();
        let written =
            match (&self.body, self.arguments.clone().filter(|_| self.are_arguments_stated)) {
                (Body::Expression(parts), _)
                    if self.home.is_some() && parts.0.maths().0 != Maths::GpuOnly =>
                {
                    Written::Code { code: text }
                }
                (Body::Expression(_), None) => Written::Text(text),
                (Body::Expression(_), Some(arguments)) => Written::Typed { text, arguments },
                _ => Written::Code { code: text },
            };
        written.serialize(target)
    }
}

/// A function that was code fails when it is swept, until the job is given that code again.
impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let function = match Written::deserialize(source)? {
            Written::Text(text) => text.parse(),
            Written::Typed { text, arguments } => Self::with_arguments(&text, &arguments),
            Written::Code { code } => {
                let error =
                    Error::input(format!("the job only has the name of its function: {code}"));
                Ok(Self::from_arrays::<f32>(code, move |_, _| Err(error.clone())))
            }
        };
        function.map_err(|error| de::Error::custom(error.unspelled()))
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&statemill_runtime::text::quote(&self.name))
    }
}
