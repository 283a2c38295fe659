//! PRISM's grammar of properties.

use statemill_runtime::text::Text;
use statemill_runtime::{Error, Result};

use super::model_parser::define;
use super::token::Parser;
use crate::model::syntax::*;

pub const COMPARISONS: [&str; 4] = ["<", "<=", ">", ">="];
const FILTERS: [&str; 14] = [
    "min", "max", "avg", "sum", "count", "forall", "exists", "first", "state", "range", "argmin",
    "argmax", "print", "printall",
];

/// The properties in `text`, which messages call `name`. What it defines is added to `definitions`.
pub fn parse_properties(
    text: &str,
    name: &str,
    definitions: &mut Definitions,
) -> Result<Vec<Property>> {
    let text = Text::new(name, text.as_bytes()).read_to_string(super::MAX_LENGTH)?;
    let mut parser = Parser::new(&text, name, true);
    let mut properties = Vec::new();
    while !parser.peek(0).is_empty() {
        if !parser.take_if(";") && !parser.definition(definitions)? {
            let property = parser.property()?;
            if let Some(name) = property.name.clone() {
                let expr = property.expr.clone();
                define(&mut definitions.properties, &property.expr.place, name, expr)?;
            }
            properties.push(property);
        }
    }
    if properties.is_empty() {
        Err(Error::input("there is no property in it").at(name))
    } else {
        Ok(properties)
    }
}

/// The one expression that is all of `text`.
pub fn parse_formula(text: &str, name: &str) -> Result<Expr> {
    let mut parser = Parser::new(text, name, true);
    let expr = parser.expression()?;
    parser.take_if(";");
    if parser.peek(0).is_empty() { Ok(expr) } else { Err(parser.unexpected("the end")) }
}

impl Parser<'_> {
    fn property(&mut self) -> Result<Property> {
        let name = if self.peek(1) == ":" {
            self.until(":", |parser| Ok(parser.take_string()))?
        } else {
            None
        };
        let first = self.token(self.next);
        let expr = self.expression()?;
        let last = self.token(self.next - 1);
        if !matches!(self.peek(0), ";" | "") && self.place().position.line == last.position.line {
            return Err(self.unexpected("`;` or the end of the line"));
        }
        Ok(Property {
            name,
            has_bounds: self.has_bounds,
            text: self.text[first.offset..last.offset + last.text.len()].into(),
            expr,
        })
    }

    /// Reads an operator or a filter, if one comes next.
    pub fn operator(&mut self) -> Result<Option<Shape>> {
        if [self.peek(0), self.peek(1)] == ["filter", "("] {
            return self.filter().map(Some);
        }
        let start = self.next;
        let place = self.place();
        match [self.peek(0), self.peek(1)] {
            ["multi", "("] => {
                return Err(place.error("multi-objective properties are not supported"));
            }
            ["E" | "A", "["] => return self.quantifier().map(Some),
            _ => {}
        }
        // In a chain there is no choice to make, so `Pmin` is `P`.
        let letter = self.peek(0).trim_end_matches("min").trim_end_matches("max");
        if !["P", "R", "T", "S", "LRA"].contains(&letter) || !self.has_brackets_ahead() {
            return Ok(None);
        }
        self.next += 1;
        let rewards = if letter == "T" { Rewards::Time } else { self.choice_of_rewards()? };
        self.take_any(&["min", "max"]);
        let bound = match self.take_any(&COMPARISONS) {
            Some(symbol) => Some((symbol, self.arithmetic()?)),
            None => self.expect("=").and_then(|()| self.expect("?")).map(|()| None)?,
        };
        // `T` is also a common name for a constant.
        if letter == "T" && bound.is_some() && self.peek(0) != "[" {
            self.next = start;
            return Ok(None);
        }
        self.expect("[")?;
        let measure = match letter {
            "P" => self.probability()?,
            "R" | "T" => Measure::Reward(rewards, self.horizon()?),
            _ => Measure::LongRun(self.expression()?),
        };
        let operator = Shape::Operator(Box::new(Operator { measure, bound }));
        self.until("]", |parser| parser.old_filter(Expr { place, shape: operator })).map(Some)
    }

    /// `A [ path ]` is `!E [ !path ]`.
    fn quantifier(&mut self) -> Result<Shape> {
        let is_negated = self.take().text == "A";
        self.next += 1;
        let path = self.until("]", Self::path)?;
        let path = if is_negated { path.negated() } else { path };
        let measure = Measure::Exists { path, is_negated };
        Ok(Shape::Operator(Box::new(Operator { measure, bound: None })))
    }

    fn probability(&mut self) -> Result<Measure> {
        let path = self.path()?;
        Ok(match self.take_if("||") {
            true => Measure::Conditional(path, self.path()?),
            false => Measure::Probability(path),
        })
    }

    /// Whether a `[` comes before anything that would end a bound.
    fn has_brackets_ahead(&self) -> bool {
        const LONGEST_BOUND: usize = 64;
        let is_head = matches!([self.peek(1), self.peek(2)], ["=", "?"] | ["{", _])
            || COMPARISONS.contains(&self.peek(1));
        let mut later = (2..LONGEST_BOUND).map(|ahead| self.peek(ahead));
        is_head
            && later.find(|token| {
                ["[", "]", "&", "|", ";", "U", "P", "R", "S", "T", ""].contains(token)
            }) == Some("[")
            || is_head && self.peek(0) != "T" && self.peek(2) == "?"
    }

    fn choice_of_rewards(&mut self) -> Result<Rewards> {
        if !self.take_if("{") {
            return Ok(Rewards::First);
        }
        let rewards = self.until("}", |parser| match parser.take_string() {
            Some(name) => Ok(Rewards::Named(name)),
            None => parser.expression().map(Rewards::Numbered),
        })?;
        if self.peek(0) == "/" {
            return Err(self.place().error("ratios of rewards are not supported"));
        }
        Ok(rewards)
    }

    fn horizon(&mut self) -> Result<Horizon> {
        let place = self.place();
        self.has_bounds |= matches!([self.peek(0), self.peek(1)], ["C", "<="] | ["I", _]);
        Ok(match self.take_any(&["C", "I", "S", "LRA"]) {
            Some("C") if self.take_if("<=") => Horizon::Within(self.expression()?),
            Some("C") => Horizon::ForEver,
            Some("I") => Horizon::At(self.expect("=").and_then(|()| self.expression())?),
            Some(_) => Horizon::LongRun,
            None if self.temporal_operators() == 0 => return Err(self.unexpected("F, C, I or S")),
            None => match self.path()? {
                Path::Until(until) if until.is_plain_eventually() => Horizon::Until(until.goal),
                _ => {
                    return Err(place.error(
                        "rewards over an LTL path, or over F with a bound, are not supported",
                    ));
                }
            },
        })
    }

    fn filter(&mut self) -> Result<Shape> {
        self.next += 2;
        let operation = match self.take_any(&["+", "&", "|"]) {
            Some("+") => "sum",
            Some("&") => "forall",
            Some(_) => "exists",
            None => self
                .take_any(&FILTERS)
                .ok_or_else(|| self.unexpected(&format!("one of {}", FILTERS.join(", "))))?,
        };
        self.expect(",")?;
        let property = self.expression()?;
        let states = self.take_if(",").then(|| self.expression()).transpose()?;
        self.expect(")").map(|()| Shape::Filter(Box::new(Filter { operation, property, states })))
    }

    /// The old way to write a filter is `{STATES}{max}` inside the operator's brackets.
    fn old_filter(&mut self, property: Expr) -> Result<Shape> {
        if !self.take_if("{") {
            return Ok(property.shape);
        }
        let states = Some(self.until("}", Self::expression)?);
        let extreme = |parser: &mut Self| {
            parser.take_any(&["min", "max"]).ok_or_else(|| parser.unexpected("`min` or `max`"))
        };
        let mut operation = "state";
        while self.take_if("{") {
            let next = self.until("}", extreme)?;
            operation = if operation == "state" { next } else { "range" };
        }
        Ok(Shape::Filter(Box::new(Filter { operation, property, states })))
    }
}
