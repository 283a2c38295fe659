//! The functions that are called one value at a time.

use std::hash::{Hash, Hasher};

use crate::stand_in;

/// How far a function's results can be relied on, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Maths {
    /// They have the same bits on every device.
    Exact,
    /// They come from the device's own maths library.
    OfDevice,
    /// The function is CUDA's, and the CPU has a stand-in that serves as a reference.
    OfCuda,
    /// Only CUDA has the function.
    GpuOnly,
}

/// A function of one or two numbers. One that takes a single number ignores the second.
#[derive(Debug)]
pub struct Routine {
    /// The name in C of the version for doubles, or of the only version.
    pub(crate) name: &'static str,
    pub(crate) arity: usize,
    pub(crate) maths: Maths,
    pub(crate) on_cpu: Option<Versions>,
}

type Versions = (fn(f32, f32) -> f32, fn(f64, f64) -> f64);

impl Routine {
    /// CUDA's fast intrinsics only take floats, and have the `f` in their names.
    pub(crate) fn is_intrinsic(&self) -> bool {
        self.name.starts_with("__")
    }
}

impl PartialEq for Routine {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.maths) == (other.name, other.maths)
    }
}

impl Eq for Routine {}

impl Hash for Routine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// A table of the system's C functions, each as `double_name float_name(parameters)`.
macro_rules! from_c {
    ($maths:ident: $($double:ident $(#[$linking:meta])? $float:ident($($parameter:ident),+)),+ $(,)?) => {&[$({
        unsafe extern "C" {
            safe fn $double($($parameter: f64),+) -> f64;
            $(#[$linking])?
            safe fn $float($($parameter: f32),+) -> f32;
        }
        Routine {
            name: stringify!($double),
            arity: [$(stringify!($parameter)),+].len(),
            maths: Maths::$maths,
            on_cpu: Some((
                |a, b| { let [$($parameter,)+ ..] = [a, b]; $float($($parameter),+) },
                |a, b| { let [$($parameter,)+ ..] = [a, b]; $double($($parameter),+) },
            )),
        }
    }),+]};
}

static EXACT: &[Routine] = from_c!(Exact:
    fmod fmodf(a, b), remainder remainderf(a, b), nextafter nextafterf(a, b), fdim fdimf(a, b),
);

static OF_DEVICE: &[Routine] = from_c!(OfDevice:
    exp expf(a), exp2 exp2f(a), expm1 expm1f(a), pow powf(a, b), cbrt cbrtf(a),
    hypot #[cfg_attr(target_env = "msvc", link_name = "_hypotf")] hypotf(a, b),
    log logf(a), log2 log2f(a), log10 log10f(a), log1p log1pf(a),
    sin sinf(a), cos cosf(a), tan tanf(a),
    asin asinf(a), acos acosf(a), atan atanf(a), atan2 atan2f(a, b),
    sinh sinhf(a), cosh coshf(a), tanh tanhf(a), asinh asinhf(a), acosh acoshf(a), atanh atanhf(a),
    erf erff(a), erfc erfcf(a), tgamma tgammaf(a), lgamma lgammaf(a),
);

/// A table of functions of one double, which the version for floats rounds.
macro_rules! stand_ins {
    ($($name:ident),+) => {&[$(Routine {
        name: stringify!($name),
        arity: 1,
        maths: Maths::OfCuda,
        on_cpu: Some((|a, _| stand_in::$name(a.into()) as f32, |a, _| stand_in::$name(a))),
    }),+]};
}

static OF_CUDA: &[Routine] = stand_ins!(exp10, rsqrt, rcbrt, sinpi, cospi, tanpi, normcdf);

const fn gpu_only(name: &'static str, arity: usize) -> Routine {
    Routine { name, arity, maths: Maths::GpuOnly, on_cpu: None }
}

static GPU_ONLY: &[Routine] = &[
    gpu_only("__expf", 1),
    gpu_only("__exp10f", 1),
    gpu_only("__logf", 1),
    gpu_only("__log2f", 1),
    gpu_only("__log10f", 1),
    gpu_only("__sinf", 1),
    gpu_only("__cosf", 1),
    gpu_only("__tanf", 1),
    gpu_only("__powf", 2),
    gpu_only("__fdividef", 2),
    gpu_only("__frsqrt_rn", 1),
    gpu_only("erfinv", 1),
    gpu_only("erfcinv", 1),
    gpu_only("normcdfinv", 1),
];

/// A power with the same bits on every processor. [`crate::tree::Builder::spelled_out`] makes one
/// for a GPU.
pub static PORTABLE_POWER: Routine = Routine {
    name: "portable_pow",
    arity: 2,
    maths: Maths::Exact,
    on_cpu: Some((libm::powf, libm::pow)),
};

/// A logarithm to the base of the second number, likewise.
pub static PORTABLE_LOGARITHM: Routine = Routine {
    name: "portable_log",
    arity: 2,
    maths: Maths::Exact,
    on_cpu: Some((|a, b| libm::log2f(a) / libm::log2f(b), |a, b| libm::log2(a) / libm::log2(b))),
};

/// The routines that C text may call.
pub(crate) fn routines() -> impl Iterator<Item = &'static Routine> {
    [EXACT, OF_DEVICE, OF_CUDA, GPU_ONLY].into_iter().flatten()
}
