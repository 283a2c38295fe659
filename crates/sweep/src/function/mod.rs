//! The functions that can be swept.

mod c_file;
mod call;
mod closure;
mod cuda;
pub(crate) mod lane;
mod library;
mod preset;
mod signature;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use statemill_expr::blocks::Program;
use statemill_expr::c::{self, Arguments, Meaning};
use statemill_expr::real::RealFunction;
use statemill_expr::tree::Reading;
use statemill_expr::{Expression, Format, Maths, Rounding, Type, Value};
use statemill_runtime::gpu::Source;
use statemill_runtime::{Error, Result};

pub use self::c_file::CSource;
use self::call::Symbol;
pub use self::closure::Output;
pub use self::cuda::CudaSource;
pub use self::preset::Preset;
pub use self::signature::Signature;
use crate::environment::Environment;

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
    pub(crate) body: Body,
    /// The only kind of device that may evaluate it, if there is one.
    pub(crate) home: Option<Home>,
    /// Its C type, if nobody stated one.
    pub(crate) assumed_signature: Option<String>,
    pub(crate) warning: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Cpu,
    Gpu,
}

/// Writes the bytes of the values at some inputs.
type Filler = dyn Fn(&[u32], &mut [u8]) -> Result<()> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Body {
    Expression(Arc<(Expression, Program)>),
    Native(Native),
    /// A module of its own, so that neither the user's names nor options reach our kernels.
    Cuda(Source),
}

/// Machine code for the CPU.
#[derive(Clone)]
pub(crate) enum Native {
    Symbol(Arc<Symbol>, Environment),
    Closure(Arc<Filler>),
    /// A closure whose calls are so dear that it should get long arrays.
    Arrays(Arc<Filler>),
}

impl Native {
    /// Writes the bytes of the values at `inputs`, and leaves the thread's environment as it was.
    pub fn fill(&self, inputs: &[u32], values: &mut [u8]) -> Result<()> {
        match self {
            Self::Symbol(symbol, environment) => symbol.fill(*environment, inputs, values),
            Self::Closure(fill) | Self::Arrays(fill) => {
                let _standard = Environment::STANDARD.enter();
                fill(inputs, values)?;
            }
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
    let names = |name: &str| match name {
        "x" => Some(Meaning::Input(Type::U32)),
        _ => Preset::named(name).ok().map(|preset| Meaning::Formula(preset.formula)),
    };
    c::parse_function(text, &names, arguments, reading)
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
            body,
            home,
            assumed_signature: None,
            warning: None,
        }
    }

    fn of_expression(name: &str, expression: Expression, arguments: Option<Arguments>) -> Self {
        let (ty, format) = (expression.ty(), expression.format());
        let program = Program::keeping_outputs(&expression);
        Self {
            format,
            arguments,
            ..Self::new(name, ty, Body::Expression(Arc::new((expression, program))))
        }
    }

    pub(crate) fn of_text(text: &str, arguments: Option<&Arguments>) -> Result<Self> {
        let _standard = Environment::STANDARD.enter();
        let (expression, arguments) = parse(text, arguments, Reading::Rounded)?;
        Ok(Self::of_expression(text.trim(), expression, arguments))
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
        if !matches!(self.body, Body::Expression(_)) {
            return Err(Error::input(format!(
                "{self:?} is machine code, which has no value in real numbers"
            )));
        }
        let (expression, arguments) =
            parse(&self.name, self.arguments.as_ref(), Reading::Real(rounding))?;
        let real = RealFunction::new(expression, rounding)?;
        let bounds = Self::of_expression(&self.name, real.bounds().clone(), arguments);
        Ok((real, bounds))
    }

    /// The same function called in a rounding mode, if it is a library's and the processor has that.
    pub(crate) fn rounding(&self, rounding: Rounding) -> Option<Self> {
        let Body::Native(Native::Symbol(symbol, environment)) = &self.body else { return None };
        let native = Native::Symbol(symbol.clone(), environment.rounding(rounding)?);
        Some(Self { body: Body::Native(native), ..self.clone() })
    }

    /// Adds its outputs for one input to `values`, by the plain algorithm.
    pub(crate) fn evaluate(&self, input: u32, values: &mut Vec<Value>) -> Result<()> {
        match &self.body {
            Body::Expression(parts) => values.extend(parts.0.evaluate_all(&[input.into()])),
            Body::Native(native) if self.ty.width() == 32 => {
                let mut bits = 0u32;
                native.fill(&[input], bytemuck::bytes_of_mut(&mut bits))?;
                values.push(self.ty.value(bits.into()));
            }
            Body::Native(native) => {
                let mut bits = 0u64;
                native.fill(&[input], bytemuck::bytes_of_mut(&mut bits))?;
                values.push(self.ty.value(bits));
            }
            Body::Cuda(_) => unreachable!("its home is the GPU"),
        }
        Ok(())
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
        let written = match (&self.body, self.arguments.clone()) {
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
