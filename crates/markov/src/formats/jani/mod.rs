//! JANI, the JSON in which model checkers exchange networks of automata.
//!
//! An automaton becomes a module, and its location a variable. A transient variable becomes a
//! formula for what it is in a state, and rewards for what the steps assign to it.

mod declarations;
mod edges;
mod expressions;
mod file;
mod properties;

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use statemill_runtime::stored::fingerprint;
use statemill_runtime::text::{Position, quote};
use statemill_runtime::{Error, Result};

use self::edges::Passes;
use self::expressions::{Function, Symbol};
use self::file::{Automaton, Composition, Header, Json, Network};
use super::translation::Translation;
use super::{has_extension, prism};
use crate::model::syntax::{Expr, ModelSyntax, Place};

const FEATURES: [&str; 3] = ["derived-operators", "functions", "state-exit-rewards"];

/// Whether the file `name`, which begins with `start`, is JANI. Its members may have any order.
pub fn is_model(name: &str, start: &str) -> bool {
    let members = ["\"jani-version\"", "\"automata\"", "\"actions\""];
    has_extension(name, "jani")
        || (start.trim_start().starts_with('{') && members.iter().any(|key| start.contains(key)))
}

/// An element of the system, by its number, or none for what is global.
type Owner = Option<usize>;

/// One use of an automaton in the system.
struct Instance<'a> {
    automaton: &'a Automaton<'a>,
    locations: IndexSet<String>,
    /// The variable that holds the number of its location, if it has several.
    variable: Option<String>,
}

struct Reader<'a> {
    text: &'a str,
    translation: Translation,
    model: ModelSyntax,
    instances: Vec<Instance<'a>>,
    symbols: IndexMap<(Owner, String), Symbol>,
    functions: HashMap<(Owner, String), Function<'a>>,
    /// The calls so far, by their owners and texts, each with the formula that has its value.
    calls: HashMap<(Owner, String), Expr>,
    /// The model's actions, each with what its steps assign to transient variables.
    actions: IndexMap<String, Passes>,
}

pub fn parse_model(text: &str, name: &str) -> Result<ModelSyntax> {
    let at_line = |error: serde_json::Error| {
        let position = Position { line: error.line() as u64, column: error.column() as u64 };
        Error::input(cause_of(&error)).at(format_args!("{name}:{position}"))
    };
    let digest = fingerprint(text.lines());
    let mut model = ModelSyntax { name: name.into(), digest, ..ModelSyntax::default() };
    let header: Header = serde_json::from_str(text).map_err(at_line)?;
    header.describe(&mut model).map_err(|error| error.at(name))?;
    let network: Network = serde_json::from_str(text).map_err(at_line)?;
    let mut reader = Reader {
        text,
        translation: Translation::new(name, text),
        model,
        instances: Vec::new(),
        symbols: IndexMap::new(),
        functions: HashMap::new(),
        calls: HashMap::new(),
        actions: IndexMap::new(),
    };
    let system: Composition = reader.parse(network.system)?;
    reader.declare(&network, &system)?;
    reader.compose(&system, &reader.place(network.system))?;
    reader.add_rewards_of_transients()?;
    reader.add_properties(&network.properties)?;
    Ok(ModelSyntax { definitions: reader.translation.definitions, ..reader.model })
}

/// Serde's message without its place.
fn cause_of(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into()
}

impl Header {
    fn describe(&self, model: &mut ModelSyntax) -> Result<()> {
        if self.jani_version != 1 {
            return Err(Error::input(format!("JANI {} is not supported", self.jani_version)));
        }
        (model.time, model.is_process) = prism::model_type(&self.r#type)
            .unwrap_or_else(|| Err(prism::unsupported_type(&quote(&self.r#type))))?;
        let is_unknown =
            |own: &&String| !FEATURES.contains(&own.as_str()) && !own.starts_with("x-");
        match self.features.iter().find(is_unknown) {
            Some(feature) => {
                Err(Error::input(format!("the feature {} is not supported", quote(feature)))
                    .with_help(format!("those that are: {}", FEATURES.join(", "))))
            }
            None => Ok(()),
        }
    }
}

impl<'a> Reader<'a> {
    fn place(&self, json: Json) -> Place {
        self.translation.place(json.get().as_ptr().addr() - self.text.as_ptr().addr())
    }

    fn parse<T: Deserialize<'a>>(&self, json: Json<'a>) -> Result<T> {
        T::deserialize(json).map_err(|error| self.place(json).error(cause_of(&error)))
    }
}
