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
use statemill_expr::tree::{Operator, Reading};
use statemill_expr::{Expression, Format, Grid, Maths, Rounding, Type, Value};
use statemill_runtime::cpu::Cpu;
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
use crate::inputs::Constant;
use crate::space::page::{CONSTANT_SLOT, MAX_COLUMNS, Page};

/// A function of numbers: C text, a Rust closure, or code from a library, a C file or a CUDA file.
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
    /// The names in its text whose best values are sought.
    pub(crate) constants: Vec<Constant>,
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
    /// Adds the outputs at `lane` to `values`. The later lanes of the `page` may be asked for next.
    pub fn evaluate(&mut self, page: &Page, lane: u32, values: &mut Vec<Value>) -> Result<()> {
        let index = u64::from(lane);
        match (self.function.on_cpu(), &mut self.caller) {
            (Some(expression), _) => values.extend(expression.evaluate_all(&page.columns(lane))),
            (_, Some(caller)) => {
                let bytes = caller.values(page, index..index + 1, page.lanes.end, self.monitor)?;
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
        Self::varying(text, None, &[])
    }
}

fn names_with(constants: &[Constant]) -> impl Fn(&str) -> Option<Meaning> {
    move |name| match constants.iter().position(|constant| constant.argument.name == name) {
        _ if name == "x" => Some(Meaning::Input(Type::U32)),
        Some(number) => {
            let ty = constants[number].argument.ty.promoted();
            Some(Meaning::Parameter(CONSTANT_SLOT + number, ty))
        }
        None => Preset::named(name).ok().map(|preset| Meaning::Formula(preset.formula)),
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
            constants: Vec::new(),
            reads_floats: false,
            converts_input: false,
            fingerprint: Fingerprint::Unknown,
            body,
            home,
            assumed_signature: None,
            note: None,
        }
    }

    /// C text in `x` or the `arguments`, and in some `constants`. A sweep of it reports on those of
    /// their values that make one key of its answer least.
    ///
    /// ```
    /// use statemill_runtime::{Context, Job};
    /// use statemill_sweep::{Comparison, Function};
    ///
    /// let product = Function::varying("x * M >> 16", None, &["M=1..65536".parse()?])?;
    /// let job = Comparison::new("x / 7".parse()?, product).with_inputs(0..=9999);
    /// let answer = job.run(&Context::new(), ())?.answer;
    /// assert_eq!((answer.differ, answer.coverage.best["M"].to_bits()), (0, 9363));
    /// # Ok::<(), statemill_runtime::Error>(())
    /// ```
    pub fn varying(
        text: &str,
        arguments: Option<&Arguments>,
        constants: &[Constant],
    ) -> Result<Self> {
        if constants.len() > MAX_COLUMNS {
            return Err(Error::limit(format!("up to {MAX_COLUMNS} constants can vary")));
        }
        let _standard = Environment::STANDARD.enter();
        let names = names_with(constants);
        let (expression, found) = c::parse_function(text, &names, arguments, Reading::Rounded)?;
        let mut function = Self {
            format: expression.format(),
            arguments: found,
            are_arguments_stated: arguments.is_some(),
            converts_input: c::converts_input(text, &names, arguments)?,
            fingerprint: Fingerprint::Name,
            ..Self::new(text.trim(), expression.ty(), Body::of(expression))
        };
        function.constants = constants.to_vec();
        Ok(function)
    }

    /// The same function, computed by `expression`.
    fn computed_by(&self, expression: Expression) -> Self {
        Self { ty: expression.ty(), body: Body::of(expression), ..self.clone() }
    }

    /// Its text in another `reading`, unless it is machine code.
    fn read_as(&self, reading: Reading) -> Result<Option<Expression>> {
        let names = names_with(&self.constants);
        let read =
            || Ok(c::parse_function(&self.name, &names, self.arguments.as_ref(), reading)?.0);
        matches!(self.body, Body::Expression(_)).then(read).transpose()
    }

    /// C text in the `arguments`. It may also use the whole input `x`.
    pub fn with_arguments(text: &str, arguments: &Arguments) -> Result<Self> {
        Self::varying(text, Some(arguments), &[])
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

    /// The same text in real numbers, and the function whose outputs are its bounds on `grid`.
    pub(crate) fn in_real_numbers(
        &self,
        grid: Grid,
        rounding: Rounding,
    ) -> Result<(RealFunction, Self)> {
        let expression = self.read_as(Reading::Real)?.ok_or_else(|| {
            Error::input(format!(
                "{self:?} is no expression, and machine code has no value in real numbers"
            ))
        })?;
        let real = RealFunction::new(expression, grid, rounding)?;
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

    /// Whether it is the bounds of an exact reference.
    pub(crate) fn is_bounds(&self) -> bool {
        matches!(&self.body, Body::Expression(parts) if parts.1.is_some())
    }

    pub(crate) fn takes_a_float(&self) -> bool {
        self.reads_floats || self.on_cpu().is_some_and(Expression::reads_input_as_float)
    }

    /// Whether its values depend on the constant with this `number`.
    pub(crate) fn uses_constant(&self, number: usize) -> bool {
        let constant = Operator::Parameter(CONSTANT_SLOT + number);
        self.on_cpu().is_some_and(|expression| expression.has(constant))
    }

    /// What calls it on one thread, if it is machine code for the CPU. Without a `cpu`, its
    /// arguments are found by the plain algorithm.
    pub(crate) fn caller<'a>(&'a self, cpu: Option<&'a Cpu>) -> Option<Caller<'a>> {
        let Body::Native(native) = &self.body else { return None };
        Some(Caller::new(native, cpu, self.ty.width() as usize / 8))
    }

    pub(crate) fn plainly<'a>(&'a self, monitor: Monitor<'a>) -> Plainly<'a> {
        Plainly { function: self, caller: self.caller(None), monitor }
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
    Varied { text: String, arguments: Option<Arguments>, vary: Vec<Constant> },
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
                (Body::Expression(_), arguments) if !self.constants.is_empty() => {
                    Written::Varied { text, arguments, vary: self.constants.clone() }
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
            Written::Varied { text, arguments, vary } => {
                Self::varying(&text, arguments.as_ref(), &vary)
            }
            Written::Code { code } => {
                let error =
                    Error::input(format!("the job only has the name of its function: {code}"));
                Ok(Self::failing(code, error))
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
