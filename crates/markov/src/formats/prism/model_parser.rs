//! PRISM's grammar of models.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use statemill_runtime::Result;
use statemill_runtime::stored::fingerprint;
use statemill_runtime::text::quote;

use super::expression_parser::Tree;
use super::parser::Parser;
use super::system_parser::compose;
use crate::model::syntax::*;

/// A module's own body, or the module that it renames.
enum Origin {
    Own(Arc<Body>),
    Renamed(Place, String, Renaming),
}

pub fn parse_model(text: &str, name: &str) -> Result<ModelSyntax> {
    let mut parser = Parser::new(text, name);
    let digest = fingerprint(text.lines());
    let mut model = ModelSyntax { name: name.into(), digest, ..ModelSyntax::default() };
    let mut systems = (IndexMap::new(), parser.place());
    let mut origins = IndexMap::new();
    // As in PRISM, a model without a type is a decision process.
    model.is_process = true;
    while !parser.is_at_end() {
        let place = parser.place();
        if let Some(kind) = super::model_type(parser.text(0)) {
            (model.time, model.is_process) = kind.map_err(|error| place.error(error))?;
            parser.skip(1);
        } else if !parser.definition(
            &mut model.definitions.constants,
            &mut model.definitions.formulas,
            &mut model.definitions.labels,
        )? {
            match parser.accept_any(&["module", "global", "init", "rewards", "system"]) {
                Some("module") => define(&mut origins, &place, &parser.name()?, parser.module()?)?,
                Some("global") => model.globals.push(parser.declaration()?),
                Some("init") if model.initial.is_some() => {
                    return Err(place.error("this is a second `init` block"));
                }
                Some("init") => model.initial = Some(parser.until("endinit", Parser::expression)?),
                Some("rewards") => model
                    .rewards
                    .push((parser.take_string().unwrap_or_default(), parser.rewards()?)),
                Some(_) => parser.system(&mut systems.0).map(|()| systems.1 = place)?,
                None => {
                    return Err(parser.unexpected(
                        "`module`, `const`, `formula`, `label`, `global`, `init` or `rewards`",
                    ));
                }
            }
        }
    }
    model.modules = origins
        .iter()
        .map(|(name, origin)| resolve(name.clone(), origin, &origins, &model.definitions))
        .collect::<Result<_>>()?;
    model.synchronizations = match systems {
        (systems, _) if systems.is_empty() => synchronizations(&model.modules),
        (systems, place) => compose(&place, &systems, origins.keys().zip(&model.modules))?,
    };
    check_globals(&model).map(|()| model)
}

/// PRISM lets no command that synchronizes change a global variable.
fn check_globals(model: &ModelSyntax) -> Result<()> {
    let globals = HashSet::<&str>::from_iter(model.globals.iter().map(|global| &*global.name));
    let shared = model.synchronizations.iter().filter(|vector| vector.parts.len() > 1);
    let parts =
        shared.flat_map(|vector| &vector.parts).map(|(module, action)| (*module, &**action));
    let parts = HashSet::<_>::from_iter(parts);
    for (number, module) in model.modules.iter().enumerate() {
        let is_shared = |own: &&Command| parts.contains(&(number, module.renamed(&own.action)));
        for command in module.body.commands.iter().filter(is_shared) {
            let assigned = command.updates.iter().flat_map(|update| &update.assignments);
            let mut names = assigned.map(|(name, _)| module.renamed(name));
            if let Some(name) = names.find(|name| globals.contains(name)) {
                return Err(command.place.error(format!(
                    "{} is global, so a command that synchronizes cannot change it",
                    quote(name)
                )));
            }
        }
    }
    Ok(())
}

fn resolve(
    name: String,
    origin: &Origin,
    all: &IndexMap<String, Origin>,
    definitions: &Definitions,
) -> Result<Module> {
    let (place, base, renaming) = match origin {
        Origin::Own(body) => {
            return Ok(Module { name, body: body.clone(), renaming: Renaming::new() });
        }
        Origin::Renamed(place, base, renaming) => (place, base, renaming),
    };
    let mut names = renaming.keys().chain(renaming.values());
    if let Some(formula) = names.find(|name| definitions.formulas.contains_key(*name)) {
        return Err(place
            .error(format!("the formula {} cannot take part in a renaming", quote(formula)))
            .with_help("a formula is written out first, so rename its variables and constants"));
    }
    match all.get(base) {
        Some(Origin::Own(body)) => {
            Ok(Module { name, body: body.clone(), renaming: renaming.clone() })
        }
        _ => Err(place.error(format!("{} is no module with a body of its own", quote(base)))),
    }
}

/// All the modules that know an action take it together, and a command without one fires alone.
fn synchronizations(modules: &[Module]) -> Vec<Synchronization> {
    let mut takers = IndexMap::<_, IndexSet<usize>>::new();
    for (number, module) in modules.iter().enumerate() {
        for action in module.body.commands.iter().map(|command| module.renamed(&command.action)) {
            takers.entry((action, action.is_empty().then_some(number))).or_default().insert(number);
        }
    }
    let together = |((action, _), modules): ((&str, _), IndexSet<usize>)| Synchronization {
        action: action.into(),
        parts: modules.into_iter().map(|module| (module, action.into())).collect(),
    };
    takers.into_iter().map(together).collect()
}

impl Parser<'_> {
    /// Reads a constant, a formula or a label, if one comes next.
    pub fn definition<T: Tree>(
        &mut self,
        constants: &mut IndexMap<String, Constant>,
        formulas: &mut IndexMap<String, T>,
        labels: &mut IndexMap<String, T>,
    ) -> Result<bool> {
        let place = self.place();
        match self.accept_any(&["const", "formula", "label"]) {
            None => return Ok(false),
            Some("const") => {
                let kind = match self.accept_any(&["int", "double", "bool", "rate", "prob"]) {
                    None | Some("int") => Kind::Int,
                    Some("bool") => Kind::Bool,
                    Some(_) => Kind::Double,
                };
                let name = self.name()?;
                let value = self.accept("=").then(|| self.expression()).transpose()?;
                let constant = Constant { place: place.clone(), kind, value, is_default: false };
                define(constants, &place, &name, constant)?;
            }
            Some("formula") => {
                define(formulas, &place, &self.until("=", Self::name)?, self.expression()?)?
            }
            Some(_) => {
                let name = self.until("=", |parser| {
                    parser.take_string().ok_or_else(|| parser.unexpected("a name in quotes"))
                })?;
                define(labels, &place, &name, self.expression()?)?;
            }
        }
        self.expect(";").map(|()| true)
    }

    fn module(&mut self) -> Result<Origin> {
        if self.accept("=") {
            let place = self.place();
            let base = self.until("[", Self::name)?;
            let pairs = self.until("]", |parser| {
                parser.separated(",", |parser| Ok((parser.until("=", Self::name)?, parser.name()?)))
            })?;
            let mut renaming = Renaming::new();
            pairs
                .into_iter()
                .try_for_each(|(old, new)| define(&mut renaming, &place, &old, new))?;
            return self.expect("endmodule").map(|()| Origin::Renamed(place, base, renaming));
        }
        let mut body = Body::default();
        while !self.accept("endmodule") {
            match (self.text(0), self.text(1)) {
                ("[", _) => body.commands.push(self.command()?),
                (_, ":") => body.variables.push(self.declaration()?),
                _ => return Err(self.unexpected("a variable, a command or `endmodule`")),
            }
        }
        Ok(Origin::Own(Arc::new(body)))
    }

    fn declaration(&mut self) -> Result<Declaration> {
        let place = self.place();
        let name = self.until(":", Self::name)?;
        let range = match self.accept_any(&["bool", "int", "["]) {
            Some("bool") => None,
            Some("int") => Some(
                [i32::MIN, i32::MAX]
                    .map(|end| Expr { place: place.clone(), shape: Shape::Int(end.into()) }),
            ),
            Some(_) => {
                Some([self.until("..", Self::expression)?, self.until("]", Self::expression)?])
            }
            None => return Err(self.unexpected("`bool`, `int` or a range such as `[0..9]`")),
        };
        let initial = self.accept("init").then(|| self.expression()).transpose()?;
        self.expect(";").map(|()| Declaration { place, name, range, initial })
    }

    fn action(&mut self) -> Result<String> {
        self.expect("[")?;
        if self.accept("]") { Ok(String::new()) } else { self.until("]", Self::name) }
    }

    fn command(&mut self) -> Result<Command> {
        let place = self.place();
        let action = self.action()?;
        let guard = self.until("->", Self::expression)?;
        let updates = self.until(";", |parser| parser.separated("+", Self::update))?;
        Ok(Command { place, action, guard, updates })
    }

    fn update(&mut self) -> Result<Update> {
        let is_certain = matches!(
            [0, 1, 2].map(|ahead| self.text(ahead)),
            ["(", _, "'" | "’"] | ["true", ";", _]
        );
        let weight = if is_certain {
            Expr { place: self.place(), shape: Shape::Int(1) }
        } else {
            self.until(":", Self::expression)?
        };
        let assignments =
            if self.accept("true") { Vec::new() } else { self.separated("&", Self::assignment)? };
        Ok(Update { weight, assignments })
    }

    fn assignment(&mut self) -> Result<(String, Expr)> {
        self.expect("(")?;
        let name = self.name()?;
        self.accept_any(&["'", "’"]).ok_or_else(|| self.unexpected("`'`"))?;
        self.expect("=")?;
        Ok((name, self.until(")", Self::expression)?))
    }

    fn rewards(&mut self) -> Result<Vec<RewardItem>> {
        let mut items = Vec::new();
        while !self.accept("endrewards") {
            let action = (self.text(0) == "[").then(|| self.action()).transpose()?;
            items.push(RewardItem {
                action,
                guard: self.until(":", Self::expression)?,
                value: self.until(";", Self::expression)?,
                is_mean: false,
            });
        }
        Ok(items)
    }
}
