//! SBML's reaction networks, of levels 2 and 3, as chains in continuous time.
//!
//! A species is a variable that counts molecules, and a reaction is a command whose rate is its
//! kinetic law. Events take no time, so each command also does what the events that it triggers do.

mod events;
mod math;
mod reactions;
mod symbols;
mod xml;

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use statemill_runtime::stored::fingerprint;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use self::events::{Clock, Event, Values};
use self::symbols::Symbol;
use self::xml::Element;
use super::has_extension;
use super::translation::Translation;
use crate::model::syntax::*;

/// Whether the file `name`, which begins with `start`, is SBML.
pub fn is_model(name: &str, start: &str) -> bool {
    has_extension(name, "sbml")
        || (start.trim_start().starts_with('<') && start.contains("sbml.org/sbml"))
}

struct Reader<'a> {
    translation: Translation,
    model: &'a Element,
    symbols: IndexMap<&'a str, Symbol<'a>>,
    /// The `lambda` of each function.
    functions: HashMap<&'a str, &'a Element>,
    /// The model's variables, with what they start as before any event.
    starts: Values,
    events: Vec<Event>,
    clock: Option<Clock>,
}

pub fn parse_model(text: &str, name: &str) -> Result<ModelSyntax> {
    let mut translation = Translation::new(name, text);
    let document = xml::parse(text, &mut translation)?;
    let model = supported_model(&document)?;
    let mut reader = Reader {
        translation,
        model,
        symbols: IndexMap::new(),
        functions: HashMap::new(),
        starts: Values::new(),
        events: Vec::new(),
        clock: None,
    };
    reader.name_symbols()?;
    reader.define_symbols()?;
    reader.read_events()?;
    let mut commands = reader.reactions()?;
    let mut timed = None;
    if let Some((time, command)) = reader.timed_command()? {
        timed = Some(Timed { time, vector: usize::from(!commands.is_empty()) });
        commands.push(command);
    }
    reader.fix_constants()?;
    for command in &mut commands {
        let assignments = &mut command.updates[0].assignments;
        *assignments =
            reader.with_events(assignments.drain(..).collect(), false)?.into_iter().collect();
    }
    let declare = |(name, initial): (String, Expr)| {
        let place = initial.place.clone();
        let range = Some([i32::MIN, i32::MAX].map(|end| place.int(end.into())));
        Declaration { place, name, range, initial: Some(initial) }
    };
    let globals =
        reader.with_events(reader.starts.clone(), true)?.into_iter().map(declare).collect();
    let vector = |commands: &[Command]| Synchronization {
        action: commands[0].action.clone(),
        parts: vec![(0, commands[0].action.clone())],
    };
    let synchronizations = commands.chunk_by(|a, b| a.action == b.action).map(vector).collect();
    let body = Arc::new(Body { variables: Vec::new(), commands });
    Ok(ModelSyntax {
        name: name.into(),
        digest: fingerprint(text.lines()),
        time: Time::Continuous,
        definitions: reader.translation.definitions,
        globals,
        modules: vec![Module { name: "reactions".into(), body, renaming: Renaming::new() }],
        synchronizations,
        timed,
        ..ModelSyntax::default()
    })
}

/// The document's model, unless something in it has no meaning for single molecules, or none here.
fn supported_model(document: &Element) -> Result<&Element> {
    let refuse = |element: &Element, what: &str| -> Error {
        element.place.error(format!("{what} not supported"))
    };
    let model = document.child("model").filter(|_| document.name == "sbml");
    let model =
        model.ok_or_else(|| document.place.error("this is no `sbml` with a `model` in it"))?;
    let level = document.required("level")?;
    if !["2", "3"].contains(&level) {
        return Err(refuse(document, &format!("SBML of level {} is", quote(level))));
    }
    for (key, _) in &document.attributes {
        if let Some(package) = key.strip_suffix(":required")
            && document.flag(key, false)?
        {
            return Err(refuse(document, &format!("the package {} is", quote(package))));
        }
    }
    if let Some(rule) = model.items("listOfRules").find(|rule| rule.name != "assignmentRule") {
        let kind = if rule.name == "rateRule" { "rate" } else { "algebraic" };
        return Err(refuse(rule, &format!("{kind} rules have no stochastic meaning, and are")));
    }
    if let Some(constraint) = model.items("listOfConstraints").next() {
        return Err(refuse(constraint, "constraints are"));
    }
    for reaction in model.items("listOfReactions") {
        if reaction.flag("fast", false)? {
            return Err(refuse(reaction, "fast reactions have no stochastic meaning, and are"));
        }
    }
    let events = model.items("listOfEvents");
    let is_zero = |math: &Element| math.name == "cn" && math.text.parse() == Ok(0.0);
    let mut delays = events.clone().filter_map(|event| event.child("delay")?.math());
    if let Some(delay) = delays.find(|math| !is_zero(math)) {
        return Err(refuse(delay, "events with a delay are"));
    }
    match events.filter_map(|event| event.child("priority")?.math()).nth(1) {
        Some(priority) => Err(refuse(priority, "priorities among events are")),
        None => Ok(model),
    }
}
