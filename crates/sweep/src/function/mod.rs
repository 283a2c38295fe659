//! The functions that can be swept.

mod cuda;
mod native;
mod preset;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use statemill_expr::blocks::{Block, Program};
use statemill_expr::c::{self, Meaning};
use statemill_expr::{Expression, Maths, Type, Value};
use statemill_runtime::gpu::Source;
use statemill_runtime::{Error, Result};

pub use self::cuda::CudaSource;
pub use self::native::{Output, Signature};
pub use self::preset::Preset;

/// A function of a 32-bit input: a C expression, a Rust closure, or code from a library or a CUDA file.
///
/// ```
/// use statemill_sweep::Function;
///
/// let gumbel: Function = "-logf(-logf(curand(x)))".parse()?;
/// let closure = Function::from_fn("tanh", |x| f32::from_bits(x).tanh());
/// assert!(gumbel.uses_device_maths() && !closure.uses_device_maths());
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Function {
    /// What reports call it, and what tells one job's parts from another's.
    name: String,
    pub(crate) ty: Type,
    pub(crate) body: Body,
    /// The only kind of device that may evaluate it, if there is one.
    pub(crate) home: Option<Home>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Cpu,
    Gpu,
}

/// Writes the values of some inputs, given the first and their number.
type Filler = dyn Fn(u32, usize, &mut Block) + Send + Sync;

#[derive(Clone)]
pub(crate) enum Body {
    Expression(Arc<(Expression, Program)>),
    Native(Arc<Filler>),
    /// A module of its own, so that neither the user's names nor options reach our kernels.
    Cuda(Source),
}

/// A C expression in the `uint32_t x`, which may call presets by their names with `_` for `-`.
impl FromStr for Function {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let names = |name: &str| match name {
            "x" => Some(Meaning::Input(Type::U32)),
            _ => Preset::named(name).ok().map(|preset| Meaning::Formula(preset.formula)),
        };
        let expression = c::parse(text, &names)?;
        let (program, ty) = (Program::new(&expression), expression.ty());
        let home = (expression.maths().0 == Maths::GpuOnly).then_some(Home::Gpu);
        Ok(Self {
            name: text.trim().into(),
            ty,
            home,
            body: Body::Expression(Arc::new((expression, program))),
        })
    }
}

impl Function {
    /// Whether the values come from a device's own maths, and so may differ on another device.
    pub fn uses_device_maths(&self) -> bool {
        match &self.body {
            Body::Expression(parts) => parts.0.maths().0 != Maths::Exact,
            Body::Native(_) => false,
            Body::Cuda(_) => true,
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

    /// The value for one input, by the plain algorithm.
    pub(crate) fn evaluate(&self, input: u32) -> Value {
        match &self.body {
            Body::Expression(parts) => parts.0.evaluate(input),
            Body::Native(fill) => {
                let mut block = bytemuck::Zeroable::zeroed();
                fill(input, 1, &mut block);
                crate::cpu::value_in(&block, self.ty, 0)
            }
            Body::Cuda(_) => unreachable!("its home is the GPU"),
        }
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
