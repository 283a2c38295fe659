//! The PRISM language: from a model's text to its states, and from a property's to its tree.

mod evaluate;
mod expand;
mod explore;
mod expression_parser;
mod initial;
mod lower;
mod model;
mod model_parser;
mod property_parser;
pub mod syntax;
mod token;
mod transitions;

use statemill_runtime::text::Text;
use statemill_runtime::{Context, Error, Result};

pub use self::evaluate::Scope;
pub use self::model::Model;
pub use self::property_parser::{parse_formula, parse_properties};
use crate::{Chain, Reading};

/// The most bytes in a model or a property file.
pub const MAX_LENGTH: usize = 32 << 20;
const DTMC: [&str; 2] = ["dtmc", "probabilistic"];
const OTHER_TYPES: [&str; 12] = [
    "mdp",
    "nondeterministic",
    "ctmc",
    "stochastic",
    "pta",
    "pomdp",
    "popta",
    "ma",
    "smg",
    "imdp",
    "idtmc",
    "lts",
];

pub fn is_model_type(word: &str) -> bool {
    DTMC.contains(&word) || OTHER_TYPES.contains(&word)
}

/// Fails if `word` names another type of model.
pub fn require_dtmc(word: &str) -> Result<()> {
    if OTHER_TYPES.contains(&word) {
        return Err(Error::input(format!(
            "this model's type is {word}, and only dtmc is supported"
        )));
    }
    Ok(())
}

/// Whether the file `name`, which begins with `start`, is in the language.
pub fn is_model(name: &str, start: &str) -> bool {
    let has_extension = [".prism", ".pm", ".nm", ".sm"]
        .iter()
        .any(|extension| name.to_lowercase().ends_with(extension));
    let starts_with =
        |keyword: &str| start.lines().any(|line| line.split_whitespace().next() == Some(keyword));
    has_extension
        || start.contains("endmodule")
        || (start.contains(';') && ["module", "const", "formula"].into_iter().any(starts_with))
}

/// The chain of the states that the model in `text` can reach.
pub fn build(context: &Context, mut text: Text, reading: &Reading) -> Result<Chain> {
    let syntax = model_parser::parse_model(&text.read_to_string(MAX_LENGTH)?, text.name())?;
    explore::explore(context, Model::new(syntax, &reading.constants)?, reading.max_memory)
}
