//! A [`Tracing`] as nodes and times.

use statemill_expr::ranges::{Range, Ranges};
use statemill_expr::tree::Id;
use statemill_runtime::message::field;
use statemill_runtime::{Error, Result};

use super::observer::Observer;
use super::vocabulary::{Terms, Vocabulary};
use crate::model::syntax::Definitions;
use crate::simulation::trace::Tracing;

/// The most points times variables. Each may take 200 kB on a GPU.
const MAX_SAMPLES: u64 = 20_000;

#[derive(Default)]
pub struct Traced {
    pub names: Vec<String>,
    pub values: Vec<Id>,
    pub ranges: Vec<Range>,
    pub times: Vec<f64>,
}

impl Traced {
    pub fn new(
        vocabulary: &mut dyn Vocabulary,
        tracing: &Tracing,
        observers: &[Observer],
    ) -> Result<Self> {
        let scope = vocabulary.terms().scope;
        let (variables, Definitions { constants, formulas, labels }) =
            (&scope.model.variables, &scope.definitions);
        let is_declared = variables.contains_key("all")
            || constants.contains_key("all")
            || formulas.contains_key("all")
            || labels.contains_key("all");
        let means_all = !variables.is_empty() && !is_declared;
        // A reader's own variables start with an underscore.
        let all = || variables.keys().filter(|name| !name.starts_with('_')).cloned().collect();
        let pieces = |text: &String| match text.trim() {
            _ if vocabulary.is_state(text) => vec![text.clone()],
            "all" if means_all => all(),
            _ => between_commas(text),
        };
        let names = Vec::from_iter(tracing.variables.iter().flat_map(pieces));
        if names.is_empty() {
            return Ok(Self::default());
        }
        if tracing.points < 2 || tracing.points.saturating_mul(names.len() as u64) > MAX_SAMPLES {
            return Err(Error::limit(format!(
                "a trace has 2 {} or more, and at most {MAX_SAMPLES} for all its variables together",
                field("points")
            )));
        }
        if let Some(share) = tracing.quantiles.iter().find(|share| !(0.0..=1.0).contains(*share)) {
            return Err(
                Error::input(format!("{share} is no share from 0 to 1")).at(field("quantiles"))
            );
        }
        let is_continuous = vocabulary.terms().scope.model.is_continuous();
        let in_time = observers.iter().filter(|observer| observer.is_in_steps != is_continuous);
        let bounds = in_time.map(|observer| observer.last).filter(|last| last.is_finite());
        let Some(end) = tracing.within.or(bounds.reduce(f64::max)) else {
            return Err(Error::input(format!("{} needs a last time", field("trace")))
                .with_help(format!("give it, as in {}", field("within").is(100))));
        };
        if !(0.0..f64::INFINITY).contains(&end) || (!is_continuous && end.fract() != 0.0) {
            let unit = if is_continuous { "time" } else { "step" };
            return Err(Error::input(format!("a path has no {unit} {end}")).at(field("within")));
        }
        let gaps = tracing.points - 1;
        let time = |point: u64| match point as f64 * end / gaps as f64 {
            _ if point == gaps => end,
            time if is_continuous => time.min(end),
            step => step.round().min(end),
        };
        let mut times = Vec::from_iter((0..=gaps).map(time));
        times.dedup();
        let values: Vec<Id> =
            names.iter().map(|name| vocabulary.quantity(name)).collect::<Result<_>>()?;
        let Terms { lowering, variables, .. } = vocabulary.terms();
        let mut ranges = Ranges::new(variables.iter().map(|variable| variable.range));
        let ranges = values.iter().map(|&id| ranges.of(&lowering.builder, id)).collect();
        Ok(Self { names, values, ranges, times })
    }
}

/// The pieces of `text` between the commas that are outside all brackets.
fn between_commas(text: &str) -> Vec<String> {
    let mut depth = 0;
    let is_cut = |character: char| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    text.split(is_cut).map(|piece| piece.trim().into()).collect()
}
