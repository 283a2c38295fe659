//! What parts and checkpoints say about their job. These fields and the tallies' are a file format:
//! a new one needs a default that means what its absence did.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_expr::c::Arguments;
use statemill_expr::{Format, Rounding, Type};

use crate::tally::binning::Binning;

/// The functions and the inputs of a sweep.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub functions: Vec<String>,
    pub types: Vec<Type>,
    pub inputs: Range<u64>,
    /// A second, higher range. Its indices follow on from those of the first, which are its inputs.
    #[serde(default)]
    pub more_inputs: Range<u64>,
    /// How witnesses are read.
    #[serde(default)]
    pub arguments: Option<Arguments>,
    /// Whose maths the values depend on.
    pub device_maths: Option<String>,
    /// The digest of the machine code that was loaded, if there was any and it is known.
    #[serde(default)]
    pub code_fingerprint: Option<String>,
    /// Stating what was assumed makes it no other job.
    #[serde(skip)]
    pub assumed_signature: Option<String>,
}

impl Identity {
    pub fn count(&self) -> u64 {
        self.indices().end - self.inputs.start
    }

    pub fn indices(&self) -> Range<u64> {
        self.inputs.start..self.inputs.end + (self.more_inputs.end - self.more_inputs.start)
    }

    /// The inputs with these indices, in rising order.
    pub fn inputs_at(&self, indices: Range<u64>) -> impl Iterator<Item = Range<u64>> + use<> {
        let border = self.inputs.end;
        let past_border = |index: u64| self.more_inputs.start + index.saturating_sub(border);
        [
            indices.start..indices.end.min(border),
            past_border(indices.start)..past_border(indices.end),
        ]
        .into_iter()
        .filter(|inputs| !inputs.is_empty())
    }
}

/// A histogram as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct HistogramPlan {
    #[serde(flatten)]
    pub(crate) subject: Identity,
    #[serde(flatten)]
    pub(crate) binning: Binning,
    pub(crate) distinct: bool,
    pub(crate) mean: bool,
    pub(crate) cdf: Option<String>,
    /// The least and the greatest finite value, if a survey found them.
    pub(crate) ends: Option<[f64; 2]>,
}

/// A comparison as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct ComparisonPlan {
    #[serde(flatten)]
    pub(crate) subject: Identity,
    pub(crate) ignore_zero_sign: bool,
    pub(crate) examples: usize,
}

/// An error sweep as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct ErrorPlan {
    #[serde(flatten)]
    pub(crate) subject: Identity,
    /// The narrow format that errors are measured in.
    #[serde(default)]
    pub(crate) format: Option<Format>,
    #[serde(default)]
    pub(crate) exact: bool,
    #[serde(default)]
    pub(crate) rounding: Rounding,
    /// Whether a reference that is not exact was computed in doubles, and C would compute it otherwise.
    #[serde(default)]
    pub(crate) widened: bool,
    /// Whether nothing bounds the error of such a reference.
    #[serde(default)]
    pub(crate) may_cancel: bool,
}

/// An avalanche as its parts store it. Its indices are those of `tally::avalanche`.
#[derive(Serialize, Deserialize)]
pub struct AvalanchePlan {
    #[serde(flatten)]
    pub(crate) subject: Identity,
    pub(crate) bits: u32,
    pub(crate) distinct: bool,
}
