//! The PRISM language: from the text of a model or a property to its tree.

mod expression_parser;
mod model_parser;
mod parser;
mod path_parser;
mod printer;
mod property_parser;
mod system_parser;

use std::io::Read;

use statemill_runtime::message::field;
use statemill_runtime::text::Text;
use statemill_runtime::{Error, Result};

pub use self::model_parser::parse_model;
pub use self::printer::text_of;
pub use self::property_parser::{parse_formula, parse_properties};
use crate::model::syntax::{Given, Time};

/// The most bytes in a model or a property file.
pub const MAX_LENGTH: usize = 32 << 20;
const OTHER_TYPES: [&str; 9] =
    ["ctmdp", "pta", "pomdp", "popta", "ma", "smg", "imdp", "idtmc", "lts"];

/// If `word` is a type of model: its time and whether it has decisions, or its refusal.
pub fn model_type(word: &str) -> Option<Result<(Time, bool)>> {
    match word.to_lowercase().as_str() {
        "dtmc" | "probabilistic" => Some(Ok((Time::Discrete, false))),
        "mdp" | "nondeterministic" => Some(Ok((Time::Discrete, true))),
        "ctmc" | "stochastic" => Some(Ok((Time::Continuous, false))),
        other if OTHER_TYPES.contains(&other) => Some(Err(Error::input(format!(
            "this model's type is {other}, and only dtmc, ctmc and mdp are supported"
        )))),
        _ => None,
    }
}

/// The refusal of a model of the type `word`.
pub fn unsupported_type(word: &str) -> Error {
    Error::input(format!("this model's type is {word}, and only dtmc, ctmc and mdp are supported"))
}

/// The values of constants, from their texts.
pub fn parse_constants(constants: &[(String, String)]) -> Result<Given> {
    let parse = |(name, text): &(String, String)| {
        Ok((name.clone(), parse_formula(text, &format!("{} {name}", field("const")))?))
    };
    constants.iter().map(parse).collect()
}

/// Adds `property` to the text of some `properties`.
pub fn append_property(properties: &mut String, property: &str) {
    if !properties.is_empty() && !property.is_empty() {
        *properties += "\n;";
    }
    *properties += property;
}

/// Puts those of the file `name` before the text of some `properties`.
pub fn prepend_properties(properties: &mut String, name: &str, source: impl Read) -> Result<()> {
    let own = std::mem::replace(properties, Text::new(name, source).read_to_string(MAX_LENGTH)?);
    append_property(properties, &own);
    Ok(())
}

/// Whether the file `name`, which begins with `start`, is in the language.
pub fn is_model(name: &str, start: &str) -> bool {
    let has_extension = [".prism", ".pm", ".nm", ".sm"]
        .iter()
        .any(|extension| name.to_lowercase().trim_end_matches(".gz").ends_with(extension));
    let starts_with =
        |keyword: &str| start.lines().any(|line| line.split_whitespace().next() == Some(keyword));
    has_extension
        || start.contains("endmodule")
        || (start.contains(';') && ["module", "const", "formula"].into_iter().any(starts_with))
}
