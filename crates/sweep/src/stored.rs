//! What parts and checkpoints say about their job. These fields and the tallies' are a file format:
//! a new one needs a default that means what its absence did.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_expr::c::Arguments;
use statemill_expr::{Format, Rounding, Type};

use crate::function::Function;
use crate::space::Space;
use crate::space::page::{Pager, Variation};
use crate::space::sample::Sample;
use crate::tally::binning::Binning;

/// The functions and the inputs of a sweep.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Identity {
    pub functions: Vec<String>,
    pub types: Vec<Type>,
    pub inputs: Range<u64>,
    /// A second, higher range. Its indices follow on from those of the first, which are its inputs.
    #[serde(default)]
    pub more_inputs: Range<u64>,
    /// With one, `inputs` are its indices, and so are the positions in tallies.
    #[serde(default)]
    pub space: Option<Space>,
    /// That of the space's sample.
    #[serde(default)]
    pub seed: Option<u64>,
    /// What a search found for the constants that vary.
    #[serde(default)]
    pub best: Option<Best>,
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

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Best {
    /// The name, the type and the bits of each constant.
    pub constants: Vec<(String, Type, u64)>,
    pub key: String,
    pub candidates: u64,
    /// Those that were swept.
    #[serde(skip)]
    pub sweeps: u64,
    #[serde(skip)]
    pub seconds: f64,
}

impl Identity {
    /// The same with `space` for its inputs.
    pub fn entering(&self, space: Space) -> Self {
        Self {
            inputs: 0..space.count() as u64,
            more_inputs: 0..0,
            space: Some(space),
            ..self.clone()
        }
    }

    /// The arguments, or else `x` in the type that the `functions` take it for.
    pub fn arguments_or_input(&self, functions: &[&Function]) -> Arguments {
        let is_float = functions.iter().any(|function| function.takes_a_float());
        let input =
            || if is_float { "float x" } else { "uint32_t x" }.parse().expect("it is well formed");
        self.arguments.clone().unwrap_or_else(input)
    }

    pub fn sample(&self) -> Option<&Sample> {
        self.space.as_ref()?.sample.as_ref()
    }

    /// The best constants, if there are any, before any climb.
    pub fn variation(&self) -> Variation {
        let constants = self.best.iter().flat_map(|best| &best.constants).map(|&(.., bits)| bits);
        Variation { constants: constants.collect(), climbs: Vec::new() }
    }

    /// What tells the input at each position of a tally that has these `climbs`.
    pub fn locator(&self, climbs: &[Vec<u64>]) -> impl Fn(u64) -> u128 + use<'_> {
        let variation = Variation { climbs: climbs.to_vec(), ..self.variation() };
        let pager = Pager::for_cpu(self);
        move |position| pager.input(position, &variation)
    }

    /// The inputs that were evaluated, in a search too.
    pub fn work(&self) -> f64 {
        self.count() as f64 * (1 + self.best.as_ref().map_or(0, |best| best.sweeps)) as f64
    }

    pub fn count(&self) -> u64 {
        self.indices().end - self.inputs.start
    }

    pub fn indices(&self) -> Range<u64> {
        self.inputs.start..self.inputs.end + (self.more_inputs.end - self.more_inputs.start)
    }

    /// Without a space, the inputs with these indices, in rising order.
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
    /// The inputs in order of value, if rises and falls are counted.
    #[serde(default)]
    pub(crate) in_order: Option<Space>,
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
