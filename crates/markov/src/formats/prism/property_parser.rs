//! PRISM's grammar of properties.

use indexmap::IndexMap;
use statemill_runtime::text::Text;
use statemill_runtime::tokens::Cursor;
use statemill_runtime::{Error, Result};
use strum::VariantNames;

use super::expression_parser::Tree;
use super::parser::Parser;
use crate::model::syntax::{Expr, Operation, Place, Shape, define};
use crate::property::*;

pub const COMPARISONS: [&str; 4] = ["<", "<=", ">", ">="];

/// The properties in `text`, which messages call `name`.
pub fn parse_properties(text: &str, name: &str) -> Result<Properties> {
    let text = Text::new(name, text.as_bytes()).read_to_string(super::MAX_LENGTH)?;
    let mut parser = Parser::new(&text, name);
    let mut all = Properties::default();
    while !parser.is_at_end() {
        let constants = &mut all.definitions.constants;
        if !parser.accept(";")
            && !parser.definition(constants, &mut all.formulas, &mut all.labels)?
        {
            let property = parser.property(&text)?;
            if let Some(name) = &property.name {
                define(&mut all.named, property.formula.place(), name, all.list.len())?;
            }
            all.list.push(property);
        }
    }
    if all.list.is_empty() {
        return Err(Error::input("there is no property in it").at(name));
    }
    let atoms = |all: &IndexMap<String, Formula>| {
        all.iter()
            .filter_map(|(name, body)| Some((name.clone(), body.atom().ok()?.clone())))
            .collect()
    };
    all.definitions.formulas = atoms(&all.formulas);
    all.definitions.labels = atoms(&all.labels);
    Ok(all)
}

/// The one expression that is all of `text`.
pub fn parse_formula<T: Tree>(text: &str, name: &str) -> Result<T> {
    let mut parser = Parser::new(text, name);
    let formula = parser.expression()?;
    parser.accept(";");
    if parser.is_at_end() { Ok(formula) } else { Err(parser.unexpected("the end")) }
}

impl Tree for Formula {
    fn leaf(expr: Expr) -> Self {
        Self::Atom(expr)
    }

    fn apply(place: Place, operation: Operation, operands: Vec<Self>) -> Self {
        Self::apply(place, operation, operands)
    }

    fn operand(parser: &mut Parser) -> Result<Option<Self>> {
        parser.operator()
    }
}

impl Parser<'_> {
    /// Reads the next property of `text`.
    fn property(&mut self, text: &str) -> Result<Property> {
        let has_name = self.text(1) == ":";
        let name =
            if has_name { self.until(":", |parser| Ok(parser.take_string()))? } else { None };
        let start = self.peek().offset;
        let formula = self.expression()?;
        let end = self.previous().offset + self.previous().text.len();
        if !matches!(self.text(0), ";" | "") && !text[end..self.peek().offset].contains('\n') {
            return Err(self.unexpected("`;` or the end of the line"));
        }
        Ok(Property { name, text: text[start..end].into(), formula })
    }

    /// Reads an operator or a filter, if one comes next.
    fn operator(&mut self) -> Result<Option<Formula>> {
        if [self.text(0), self.text(1)] == ["filter", "("] {
            return self.filter().map(Some);
        }
        let start = Cursor::clone(self);
        let place = self.place();
        match [self.text(0), self.text(1)] {
            ["multi", "("] => {
                return Err(place.error("multi-objective properties are not supported"));
            }
            ["E" | "A", "["] => return self.quantifier(place).map(Some),
            _ => {}
        }
        let letter = self.text(0).trim_end_matches("min").trim_end_matches("max");
        if !["P", "R", "T", "S", "LRA"].contains(&letter) || !self.has_brackets_ahead() {
            return Ok(None);
        }
        let suffix = &self.take().text[letter.len()..];
        let rewards = if letter == "T" { Rewards::Time } else { self.choice_of_rewards()? };
        let optimum = self.accept_any(&["min", "max"]).unwrap_or(suffix).parse().ok();
        let bound = match self.accept_any(&COMPARISONS) {
            Some(symbol) => Some((symbol, self.arithmetic()?)),
            None => self.expect("=").and_then(|()| self.expect("?")).map(|()| None)?,
        };
        // `T` is also a common name for a constant.
        if letter == "T" && bound.is_some() && self.text(0) != "[" {
            **self = start;
            return Ok(None);
        }
        self.expect("[")?;
        let measure = match letter {
            "P" => self.probability()?,
            "R" | "T" => Measure::Reward(rewards, self.horizon()?),
            _ => Measure::LongRun(self.expression()?),
        };
        let operator = Formula::Operator(Box::new(Operator { place, measure, optimum, bound }));
        self.until("]", |parser| parser.old_filter(operator)).map(Some)
    }

    /// `A [ path ]` is `!E [ !path ]`.
    fn quantifier(&mut self, place: Place) -> Result<Formula> {
        let is_negated = self.take().text == "A";
        self.skip(1);
        let path = self.until("]", Self::path)?;
        let path = if is_negated { path.negated() } else { path };
        let measure = Measure::Exists { path, is_negated };
        Ok(Formula::Operator(Box::new(Operator { place, measure, optimum: None, bound: None })))
    }

    fn probability(&mut self) -> Result<Measure> {
        let path = self.path()?;
        Ok(match self.accept("||") {
            true => Measure::Conditional(path, self.path()?),
            false => Measure::Probability(path),
        })
    }

    /// Whether a `[` comes before anything that would end a bound.
    fn has_brackets_ahead(&self) -> bool {
        const LONGEST_BOUND: usize = 64;
        let is_head = matches!([self.text(1), self.text(2)], ["=", "?"] | ["{", _])
            || COMPARISONS.contains(&self.text(1));
        let mut later = (2..LONGEST_BOUND).map(|ahead| self.text(ahead));
        is_head
            && later.find(|token| {
                ["[", "]", "&", "|", ";", "U", "P", "R", "S", "T", ""].contains(token)
            }) == Some("[")
            || is_head && self.text(0) != "T" && self.text(2) == "?"
    }

    pub(super) fn choice_of_rewards(&mut self) -> Result<Rewards> {
        if !self.accept("{") {
            return Ok(Rewards::First);
        }
        let rewards = self.until("}", |parser| match parser.take_string() {
            Some(name) => Ok(Rewards::Named(name)),
            None => parser.expression().map(Rewards::Numbered),
        })?;
        if self.text(0) == "/" {
            return Err(self.place().error("ratios of rewards are not supported"));
        }
        Ok(rewards)
    }

    fn horizon(&mut self) -> Result<Horizon> {
        Ok(match self.accept_any(&["C", "Cdiscount", "I", "S", "LRA"]) {
            Some("Cdiscount") => {
                Horizon::Discounted(self.expect("=").and_then(|()| self.expression())?)
            }
            Some("C") if self.accept("<=") => Horizon::Within(self.expression()?),
            Some("C") => Horizon::ForEver,
            Some("I") => Horizon::At(self.expect("=").and_then(|()| self.expression())?),
            Some(_) => Horizon::LongRun,
            None => match self.path()? {
                Path::Until(until) if is_plain_eventually(&until) => {
                    Horizon::Until(until.goal.state()?.clone())
                }
                path => Horizon::Path(path),
            },
        })
    }

    fn filter(&mut self) -> Result<Formula> {
        let place = self.place();
        self.skip(2);
        let known = || format!("one of {}", Reduction::VARIANTS.join(", "));
        let reduction = self.text(0).parse().map_err(|_| self.unexpected(known()))?;
        self.skip(1);
        self.expect(",")?;
        let property = self.expression()?;
        let states = self.accept(",").then(|| self.expression()).transpose()?;
        self.expect(")")
            .map(|()| Formula::Filter(Box::new(Filter { place, reduction, property, states })))
    }

    /// The old way to write a filter is `{STATES}{max}` inside the operator's brackets.
    fn old_filter(&mut self, property: Formula) -> Result<Formula> {
        if !self.accept("{") {
            return Ok(property);
        }
        let place = property.place().clone();
        let states = Some(self.until("}", Self::expression)?);
        let extreme = |parser: &mut Self| {
            parser.accept_any(&["min", "max"]).ok_or_else(|| parser.unexpected("`min` or `max`"))
        };
        let mut reduction = Reduction::State;
        while self.accept("{") {
            let next = self.until("}", extreme)?;
            reduction = match next {
                _ if reduction != Reduction::State => Reduction::Range,
                "min" => Reduction::Min,
                _ => Reduction::Max,
            };
        }
        Ok(Formula::Filter(Box::new(Filter { place, reduction, property, states })))
    }
}

/// Whether it is just `F goal`.
fn is_plain_eventually(Until { hold, goal, window, is_negated }: &Until) -> bool {
    matches!(hold, Path::State(Formula::Atom(Expr { shape: Shape::Bool(true), .. })))
        && matches!(goal, Path::State(_))
        && matches!(window, Window { first: None, last: None })
        && !is_negated
}
