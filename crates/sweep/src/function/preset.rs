//! The samplers of well-known libraries, as expressions.

use serde::Serialize;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::Function;

/// A library's way of turning 32 random bits into a `float`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Preset {
    /// What the preset is called.
    pub name: &'static str,
    /// The formula, in C.
    pub formula: &'static str,
    /// Where the library publishes it.
    pub source: &'static str,
}

const fn preset(name: &'static str, formula: &'static str, source: &'static str) -> Preset {
    Preset { name, formula, source }
}

static PRESETS: [Preset; 13] = [
    preset(
        "pytorch-cpu",
        "(float)(x & 0xffffffu) * 0x1p-24f",
        "PyTorch, uniform_real in ATen/core/TransformationHelper.h",
    ),
    preset(
        "pytorch-cuda",
        "u = curand(x); u == 1.0f ? 0.0f : u",
        "PyTorch, uniform_kernel in ATen/native/cuda/DistributionTemplates.h",
    ),
    preset(
        "numpy",
        "(float)(x >> 8) * 0x1p-24f",
        "NumPy, next_float in random/src/distributions/distributions.c",
    ),
    preset("jax", "as_float(x >> 9 | 0x3f800000u) - 1.0f", "JAX, _uniform in jax/_src/random.py"),
    preset(
        "tensorflow",
        "as_float(x & 0x7fffffu | 0x3f800000u) - 1.0f",
        "TensorFlow, Uint32ToFloat in random_distributions_utils.h",
    ),
    preset(
        "triton",
        "(float)(int)((int)x < 0 ? ~x : x) * 4.6566127342e-10f",
        "Triton, uint_to_uniform_float in triton/language/random.py",
    ),
    preset(
        "curand",
        "(float)x * 0x1p-32f + 0x1p-33f",
        "cuRAND, _curand_uniform in curand_uniform.h",
    ),
    preset(
        "rocrand",
        "0x1p-32f + (float)x * 0x1p-32f",
        "rocRAND, uniform_distribution in rocrand_uniform.h",
    ),
    preset(
        "rust-rand",
        "(float)(x >> 8) * 0x1p-24f",
        "rand, StandardUniform in src/distr/float.rs",
    ),
    preset(
        "rust-rand-open",
        "as_float(x >> 9 | 0x3f800000u) - (1.0f - 0x1p-24f)",
        "rand, Open01 in src/distr/float.rs",
    ),
    preset(
        "libstdcxx",
        "u = (float)x * 0x1p-32f; u >= 1.0f ? 0x1.fffffep-1f : u",
        "libstdc++ 12, generate_canonical in bits/random.tcc",
    ),
    preset("random123", "(float)x * 0x1p-32f + 0x1p-33f", "Random123, u01 in uniform.hpp"),
    preset(
        "random123-fixed",
        "(float)(x >> 8 | 1u) * 0x1p-24f",
        "Random123, u01fixedpt in uniform.hpp",
    ),
];

impl Preset {
    /// Every preset.
    pub fn all() -> &'static [Self] {
        &PRESETS
    }

    /// The preset called `name`.
    pub fn named(name: &str) -> Result<Self> {
        let plain = name.to_ascii_lowercase().replace('_', "-").replace('+', "x");
        PRESETS.into_iter().find(|preset| preset.name == plain).ok_or_else(|| {
            let known = PRESETS.map(|preset| preset.name).join(", ");
            Error::input(format!("there is no preset {}", quote(name)))
                .with_help(format!("the presets are: {known}"))
        })
    }

    /// The formula, ready to sweep.
    pub fn function(self) -> Function {
        self.formula.parse().expect("presets are well formed")
    }
}
