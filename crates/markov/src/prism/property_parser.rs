//! PRISM's grammar of properties.

use statemill_runtime::text::Text;
use statemill_runtime::{Error, Result};

use super::syntax::*;
use super::token::Parser;

const COMPARISONS: [&str; 4] = ["<", "<=", ">", ">="];
const FILTERS: [&str; 9] =
    ["min", "max", "avg", "sum", "count", "forall", "exists", "first", "state"];

/// The properties in `text`, which messages call `name`. What it defines is added to `definitions`.
pub fn parse_properties(
    text: &str,
    name: &str,
    definitions: &mut Definitions,
) -> Result<Vec<Property>> {
    let text = Text::new(name, text.as_bytes()).read_to_string(super::MAX_LENGTH)?;
    let (mut parser, mut properties) = (Parser::new(&text, name, true), Vec::new());
    while !parser.peek(0).is_empty() {
        if !parser.take_if(";") && !parser.definition(definitions)? {
            properties.push(parser.property()?);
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
        let (first, expr) = (self.token(self.next), self.expression()?);
        let last = self.token(self.next - 1);
        if !matches!(self.peek(0), ";" | "") && self.place().position.line == last.position.line {
            return Err(self.unexpected("`;` or the end of the line"));
        }
        Ok(Property {
            name,
            text: self.text[first.offset..last.offset + last.text.len()].into(),
            expr,
        })
    }

    /// Reads an operator or a filter, if one comes next.
    pub fn operator(&mut self) -> Result<Option<Shape>> {
        if [self.peek(0), self.peek(1)] == ["filter", "("] {
            return self.filter().map(Some);
        }
        let (start, place) = (self.next, self.place());
        // In a chain there is no choice to make, so `Pmin` is `P`.
        let letter = self.peek(0).trim_end_matches("min").trim_end_matches("max");
        if !["P", "R", "T", "S", "LRA"].contains(&letter) || !self.has_brackets_ahead() {
            return Ok(None);
        }
        self.next += 1;
        let rewards = if letter == "T" { Rewards::Steps } else { self.choice_of_rewards()? };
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
            "P" => self.path()?,
            "R" | "T" => Measure::Reward(rewards, self.horizon()?),
            _ => Measure::LongRun(self.expression()?),
        };
        let operator = Shape::Operator(Box::new(Operator { measure, bound }));
        self.until("]", |parser| parser.old_filter(Expr { place, shape: operator })).map(Some)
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
            return Ok(Rewards::Numbered(1));
        }
        self.until("}", |parser| match (parser.take_string(), parser.peek(0).parse()) {
            (Some(name), _) => Ok(Rewards::Named(name)),
            (_, Ok(number)) => Ok(Rewards::Numbered(number)).inspect(|_| parser.next += 1),
            _ => Err(parser.unexpected("the name of some rewards, in quotes")),
        })
    }

    fn path(&mut self) -> Result<Measure> {
        let truth = Expr { place: self.place(), shape: Shape::Bool(true) };
        let not =
            |expr: Expr| Expr { place: expr.place.clone(), shape: Shape::Call("!", vec![expr]) };
        let until =
            |hold, steps, goal, is_negated| Measure::Until { hold, goal, steps, is_negated };
        if let Some(letter) = self.take_any(&["X", "F", "G"]) {
            let steps = if letter == "X" { Steps::default() } else { self.steps()? };
            if ["X", "F", "G"].contains(&self.peek(0))
                && !COMPARISONS.contains(&self.peek(1))
                && self.peek(1) != "="
            {
                return Err(self
                    .place()
                    .error("one of F, G and X directly inside another is not supported"));
            }
            return self.expression().map(|operand| match letter {
                "X" => Measure::Next(operand),
                "F" => until(truth, steps, operand, false),
                _ => until(truth, steps, not(operand), true),
            });
        }
        let hold = self.expression()?;
        let letter = self
            .take_any(&["U", "W"])
            .ok_or_else(|| self.unexpected("`U`, or a path that starts with F, G or X"))?;
        let (steps, goal) = (self.steps()?, self.expression()?);
        if letter == "U" {
            return Ok(until(hold, steps, goal, false));
        }
        let either = Expr {
            place: truth.place,
            shape: Shape::Chain(Box::new(hold), vec![("|", goal.clone())]),
        };
        Ok(until(not(goal), steps, not(either), true))
    }

    fn steps(&mut self) -> Result<Steps> {
        let (first, last) = match self.take_any(&["<", "<=", ">", ">=", "=", "["]) {
            None => (None, None),
            Some("[") => (
                Some((self.until(",", Self::expression)?, 0)),
                Some((self.until("]", Self::expression)?, 0)),
            ),
            Some("=") => {
                self.arithmetic().map(|step| (Some((step.clone(), 0)), Some((step, 0))))?
            }
            Some(symbol @ ("<" | "<=")) => {
                (None, Some((self.arithmetic()?, -i64::from(symbol == "<"))))
            }
            Some(symbol) => (Some((self.arithmetic()?, i64::from(symbol == ">"))), None),
        };
        Ok(Steps { first, last })
    }

    fn horizon(&mut self) -> Result<Horizon> {
        Ok(match self.take_any(&["F", "C", "I", "S", "LRA"]) {
            Some("F") => Horizon::Until(self.expression()?),
            Some("C") if self.take_if("<=") => Horizon::Within(self.expression()?),
            Some("C") => Horizon::ForEver,
            Some("I") => Horizon::At(self.expect("=").and_then(|()| self.expression())?),
            Some(_) => Horizon::LongRun,
            None => return Err(self.unexpected("F, C, I or S")),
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
        let (property, states) =
            (self.expression()?, self.take_if(",").then(|| self.expression()).transpose()?);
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
        let operation = if self.take_if("{") { self.until("}", extreme)? } else { "state" };
        Ok(Shape::Filter(Box::new(Filter { operation, property, states })))
    }
}
