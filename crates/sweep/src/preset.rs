//! The samplers of well-known libraries, as expressions.

use statemill_expr::Expression;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

/// A library's way of turning 32 random bits into a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preset {
    /// What the preset is called.
    pub name: &'static str,
    /// The formula, in C.
    pub formula: &'static str,
}

const PRESETS: [Preset; 1] =
    // `uniform_real` in ATen/core/TransformationHelper.h, for floats from 0 to 1.
    [Preset { name: "pytorch-cpu", formula: "(float)(x & 0xffffffu) * 0x1p-24f" }];

impl Preset {
    /// The preset called `name`.
    pub fn named(name: &str) -> Result<Self> {
        PRESETS.into_iter().find(|preset| preset.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = PRESETS.map(|preset| preset.name).join(", ");
            Error::input(format!("there is no preset {}", quote(name)))
                .with_help(format!("the presets are: {known}"))
        })
    }

    /// The formula, parsed.
    pub fn expression(self) -> Expression {
        self.formula.parse().expect("presets are well formed")
    }
}
