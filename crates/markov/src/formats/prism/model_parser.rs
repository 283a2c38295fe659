//! PRISM's grammar of models.

use std::sync::Arc;

use indexmap::IndexMap;
use statemill_runtime::stored::fingerprint;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::token::Parser;
use crate::model::syntax::*;

/// A module's own body, or the module that it renames.
enum Origin {
    Own(Arc<Body>),
    Renamed(Place, String, Renaming),
}

pub fn parse_model(text: &str, name: &str) -> Result<ModelSyntax> {
    let mut parser = Parser::new(text, name, false);
    let digest = fingerprint(text.lines());
    let mut model = ModelSyntax { name: name.into(), digest, ..ModelSyntax::default() };
    let mut origins = IndexMap::new();
    let mut has_type = false;
    while !parser.peek(0).is_empty() {
        let place = parser.place();
        if let Some(time) = super::model_type(parser.peek(0)) {
            model.time = time.map_err(|error| place.error(error))?;
            has_type = true;
            parser.next += 1;
        } else if !parser.definition(&mut model.definitions)? {
            match parser.take_any(&["module", "global", "init", "rewards", "system"]) {
                Some("module") => define(&mut origins, &place, parser.name()?, parser.module()?)?,
                Some("global") => model.globals.push(parser.declaration()?),
                Some("init") if model.initial.is_some() => {
                    return Err(place.error("this is a second `init` block"));
                }
                Some("init") => model.initial = Some(parser.until("endinit", Parser::expression)?),
                Some("rewards") => model
                    .rewards
                    .push((parser.take_string().unwrap_or_default(), parser.rewards()?)),
                Some(_) => return Err(place.error("`system` blocks are not supported")),
                None => {
                    return Err(parser.unexpected(
                        "`module`, `const`, `formula`, `label`, `global`, `init` or `rewards`",
                    ));
                }
            }
        }
    }
    if !has_type {
        return Err(Error::input(
            "a model without a type is an mdp, and only dtmc and ctmc are supported",
        )
        .at(name)
        .with_help("start the file with `dtmc` or `ctmc`"));
    }
    model.modules =
        origins.values().map(|origin| resolve(origin, &origins)).collect::<Result<_>>()?;
    Ok(model)
}

fn resolve(origin: &Origin, all: &IndexMap<String, Origin>) -> Result<Module> {
    match origin {
        Origin::Own(body) => Ok(Module { body: body.clone(), renaming: Renaming::new() }),
        Origin::Renamed(place, base, renaming) => match all.get(base) {
            Some(Origin::Own(body)) => {
                Ok(Module { body: body.clone(), renaming: renaming.clone() })
            }
            _ => Err(place.error(format!("{} is no module with a body of its own", quote(base)))),
        },
    }
}

pub fn define<T>(
    defined: &mut IndexMap<String, T>,
    place: &Place,
    name: String,
    value: T,
) -> Result<()> {
    let message = format!("{} is defined twice", quote(&name));
    defined.insert(name, value).map_or(Ok(()), |_| Err(place.error(message)))
}

impl Parser<'_> {
    /// Reads a constant, a formula or a label, if one comes next.
    pub fn definition(&mut self, definitions: &mut Definitions) -> Result<bool> {
        let place = self.place();
        match self.take_any(&["const", "formula", "label"]) {
            None => return Ok(false),
            Some("const") => {
                let kind = match self.take_any(&["int", "double", "bool", "rate", "prob"]) {
                    None | Some("int") => Kind::Int,
                    Some("bool") => Kind::Bool,
                    Some(_) => Kind::Double,
                };
                let name = self.name()?;
                let value = self.take_if("=").then(|| self.expression()).transpose()?;
                define(
                    &mut definitions.constants,
                    &place,
                    name,
                    Constant { place: place.clone(), kind, value },
                )?;
            }
            Some("formula") => define(
                &mut definitions.formulas,
                &place,
                self.until("=", Self::name)?,
                self.expression()?,
            )?,
            Some(_) => {
                let name = self.until("=", |parser| {
                    parser.take_string().ok_or_else(|| parser.unexpected("a name in quotes"))
                })?;
                define(&mut definitions.labels, &place, name, self.expression()?)?;
            }
        }
        self.expect(";").map(|()| true)
    }

    fn module(&mut self) -> Result<Origin> {
        if self.take_if("=") {
            let place = self.place();
            let base = self.until("[", Self::name)?;
            let pairs = self.until("]", |parser| {
                parser.separated(",", |parser| Ok((parser.until("=", Self::name)?, parser.name()?)))
            })?;
            return self
                .expect("endmodule")
                .map(|()| Origin::Renamed(place, base, pairs.into_iter().collect()));
        }
        let mut body = Body::default();
        while !self.take_if("endmodule") {
            match (self.peek(0), self.peek(1)) {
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
        let range = match self.take_any(&["bool", "int", "["]) {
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
        let initial = self.take_if("init").then(|| self.expression()).transpose()?;
        self.expect(";").map(|()| Declaration { place, name, range, initial })
    }

    fn action(&mut self) -> Result<String> {
        self.expect("[")?;
        if self.take_if("]") { Ok(String::new()) } else { self.until("]", Self::name) }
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
            [0, 1, 2].map(|ahead| self.peek(ahead)),
            ["(", _, "'" | "’"] | ["true", ";", _]
        );
        let weight = if is_certain {
            Expr { place: self.place(), shape: Shape::Int(1) }
        } else {
            self.until(":", Self::expression)?
        };
        let assignments =
            if self.take_if("true") { Vec::new() } else { self.separated("&", Self::assignment)? };
        Ok(Update { weight, assignments })
    }

    fn assignment(&mut self) -> Result<(String, Expr)> {
        self.expect("(")?;
        let name = self.name()?;
        self.take_any(&["'", "’"]).ok_or_else(|| self.unexpected("`'`"))?;
        self.expect("=")?;
        Ok((name, self.until(")", Self::expression)?))
    }

    fn rewards(&mut self) -> Result<Vec<RewardItem>> {
        let mut items = Vec::new();
        while !self.take_if("endrewards") {
            let action = (self.peek(0) == "[").then(|| self.action()).transpose()?;
            items.push(RewardItem {
                action,
                guard: self.until(":", Self::expression)?,
                value: self.until(";", Self::expression)?,
            });
        }
        Ok(items)
    }
}
