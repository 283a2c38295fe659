//! How sweeps' reports speak of functions and inputs.

use crate::cli::words::{Facts, count, counted};
use crate::sweep::{Collision, Coverage, Witnesses};

/// Names inputs in the types of a sweep's arguments.
#[derive(Clone, Copy)]
pub struct Naming<'a>(pub &'a Witnesses);

impl Naming<'_> {
    pub fn input(self, x: u128) -> String {
        let Some(arguments) = &self.0.arguments else { return format!("x = {x:#010x}") };
        let values =
            Vec::from_iter(arguments.values(x).map(|(name, value)| format!("{name} = {value}")));
        format!(
            "{} ({x:#0width$x})",
            values.join(", "),
            width = 2 + arguments.bits().div_ceil(4) as usize
        )
    }

    /// A number of inputs, and the first of them.
    pub fn marked(self, inputs: u64, first: Option<u128>) -> String {
        count(inputs) + &first.map(|x| format!(", first at {}", self.input(x))).unwrap_or_default()
    }

    pub fn collision(self, Collision { inputs: [first, second], value, .. }: Collision) -> String {
        format!(
            "{} and {} both give {value} ({})",
            self.input(first),
            self.input(second),
            value.to_hex()
        )
    }
}

/// The `functions` of an answer, and what it rests on.
pub fn provenance(
    functions: &[(&str, &String)],
    assumed_signature: &Option<String>,
    device_maths: &Option<String>,
) -> Facts {
    let assumed =
        assumed_signature.as_ref().map(|it| format!("{it}, since no signature was given"));
    let maths =
        device_maths.as_ref().map(|it| format!("{it}; another device may give another answer"));
    let one_line = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    Facts::default()
        .with_all(functions.iter().map(|(label, text)| (label, one_line(text))))
        .maybe("assumed", assumed)
        .maybe("maths of", maths)
}

/// How the constants and the `inputs` of an answer were chosen. `more` follows the number of those.
pub fn with_coverage(facts: Facts, coverage: &Coverage, inputs: u64, more: &str) -> Facts {
    let constants =
        coverage.best.iter().map(|(name, value)| format!("{name} = {value} ({})", value.to_hex()));
    let best = coverage.minimized.as_ref().zip(coverage.candidates).map(|(key, candidates)| {
        format!(
            "{}, with the least {key} of {}",
            Vec::from_iter(constants).join(", "),
            counted(candidates, "candidate")
        )
    });
    let seed = coverage.seed.map(|seed| format!(" with seed {seed}")).unwrap_or_default();
    let sample = if coverage.exhaustive { String::new() } else { format!(" in a sample{seed}") };
    facts.maybe("best", best).with("inputs", format!("{}{sample}{more}", count(inputs)))
}
