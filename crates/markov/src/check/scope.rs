//! The names that formulas may use, and all that can be worked out without any state.

use dashu_ratio::RBig;
use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use crate::formats::prism::parse_formula;
use crate::model::Model;
use crate::model::exact::Exact;
use crate::model::lower::Lowering;
use crate::model::syntax::{Constant, Definitions, Expr, Given, Kind, Shape};
use crate::property::{Formula, Measure, Properties, Property, Rewards, Window};
use crate::solver::Span;

pub struct Scope {
    pub model: Model,
    /// Those of the model and of the properties together.
    pub definitions: Definitions,
    pub properties: Properties,
}

impl Scope {
    /// A constant that was given but not declared must be mentioned in one of the job's `texts`.
    pub fn new<'a>(
        model: Model,
        properties: Properties,
        texts: impl Iterator<Item = &'a String> + Clone,
    ) -> Result<Self> {
        let mut definitions = model.syntax.definitions.clone();
        definitions.extend(&properties.definitions)?;
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let declared = definitions.constants.len();
        for (name, value) in &model.given {
            if definitions.constants.contains_key(name) {
                continue;
            }
            let is_taken =
                model.variables.contains_key(name) || definitions.formulas.contains_key(name);
            if is_taken || !words.clone().any(|word| word == name) {
                let error = Error::input(format!(
                    "there is no constant {} for {} to set",
                    quote(name),
                    field("const")
                ));
                let known = list(definitions.constants.keys().take(declared));
                return Err(if declared == 0 {
                    error
                } else {
                    error.with_help(format!("there are {known}"))
                });
            }
            let kind = match value.operands() {
                [_, _, ..] => Kind::Double,
                operands => match operands.first().unwrap_or(value).shape {
                    Shape::Bool(_) => Kind::Bool,
                    Shape::Int(_) => Kind::Int,
                    _ => Kind::Double,
                },
            };
            let constant =
                Constant { place: value.place.clone(), kind, value: None, is_default: false };
            definitions.constants.insert(name.clone(), constant);
        }
        Ok(Self { model, definitions, properties })
    }

    pub fn lowering(&self) -> Lowering<'_> {
        self.model.lowering(&self.definitions)
    }

    /// Why trials cannot walk through a table, if they cannot or if the user `asks` them not to.
    pub fn reason_for_direct(&self, asks: bool) -> Option<&'static str> {
        let Properties { list, named, formulas, labels, definitions, .. } = &self.properties;
        let is_reachability =
            |own: &Property| own.formula.measure().is_some_and(Measure::is_reachability);
        let defines = named.len() + formulas.len() + labels.len() + definitions.constants.len() > 0;
        let reasons = [
            (asks, "that was asked for"),
            (self.model.is_continuous(), "time is continuous"),
            (list.len() > 1 || defines, "the properties are several or have names"),
            (!list.iter().all(is_reachability), "the property is more than reaching a target"),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    pub fn number(&self, expr: &Expr) -> Result<f64> {
        self.lowering().constant(expr, Kind::Double).map(|value| value.to_f64())
    }

    /// The value of `expr` without any rounding, if it is a constant that a fraction holds.
    pub fn fraction(&self, expr: &Expr) -> Option<RBig> {
        Exact::new(&self.model, &self.definitions, &[]).value(expr).ok()
    }

    /// What `expr` says that each step is worth of the one before.
    pub fn discount(&self, expr: &Expr) -> Result<RBig> {
        let factor = self.number(expr)?;
        if self.model.is_continuous() {
            return Err(expr.place.error("discounting in continuous time is not supported"));
        }
        let fraction = self.fraction(expr).or(RBig::simplest_from_f64(factor));
        fraction.filter(|_| (0.0..1.0).contains(&factor)).ok_or_else(|| {
            let error =
                expr.place.error(format!("a discount factor is from 0 to below 1, not {factor}"));
            error.with_help("C alone adds up all rewards, and S gives their mean")
        })
    }

    /// The time `expr`, or so many steps plus `offset`.
    pub fn span(&self, expr: &Expr, offset: i64) -> Result<Span> {
        self.span_with(&self.model.given, expr, offset)
    }

    /// The same if these constants were `given`.
    pub fn span_with(&self, given: &Given, expr: &Expr, offset: i64) -> Result<Span> {
        let mut lowering = Lowering::new(&self.model.variables, given, &self.definitions);
        if self.model.is_continuous() {
            let time = lowering.constant(expr, Kind::Double)?.to_f64();
            if !(0.0..f64::INFINITY).contains(&time) {
                return Err(expr.place.error(format!("a path has no time {time}")));
            }
            return Ok(Span::Time(time));
        }
        let step = lowering.whole(expr, Kind::Int)?.saturating_add(offset);
        step.try_into()
            .map(Span::Steps)
            .map_err(|_| expr.place.error(format!("a path has no step {step}")))
    }

    /// The first moment that counts, and the last if there is one.
    pub fn window(&self, Window { first, last }: &Window) -> Result<(Span, Option<Span>)> {
        let [from, to] = [first, last]
            .map(|end| end.as_ref().map(|(expr, offset)| self.span(expr, *offset)).transpose());
        let from = from?.unwrap_or(if self.model.is_continuous() {
            Span::Time(0.0)
        } else {
            Span::Steps(0)
        });
        match (to?, last) {
            (Some(to), Some((expr, _))) if to.to_f64() < from.to_f64() => Err(expr
                .place
                .error(format!("nothing lies from {} to {}", from.to_f64(), to.to_f64()))),
            (to, _) => Ok((from, to)),
        }
    }

    /// The place of some rewards among the model's, which the `listed` ones follow.
    pub fn rewards_number<'a>(
        &'a self,
        which: &Rewards,
        listed: impl IntoIterator<Item = &'a String>,
    ) -> Result<usize> {
        let names =
            Vec::from_iter(self.model.syntax.rewards.iter().map(|(name, _)| name).chain(listed));
        let by_number = |number: i64| {
            let place = usize::try_from(number - 1).ok().filter(|&place| place < names.len());
            (place, format!("number {number}"))
        };
        let (place, wanted) = match which {
            Rewards::Named(name) => (names.iter().position(|known| *known == name), quote(name)),
            Rewards::First
                if let Some(chosen) = &self.model.chosen_rewards
                    && names[0] != chosen =>
            {
                let message = format!(
                    "R alone means a model's first rewards, but {} names others",
                    field("rewards")
                );
                return Err(Error::input(message).with_help(format!("write R{{\"{chosen}\"}}")));
            }
            Rewards::First | Rewards::Time => by_number(1),
            Rewards::Numbered(number) => {
                by_number(self.lowering().whole(number, Kind::Int)?.max(0))
            }
        };
        let error = Error::input(format!("the chain has no rewards {wanted}"));
        match place {
            Some(place) => Ok(place),
            None if names.is_empty() => {
                Err(error.with_help(format!("{} adds some", field("rewards"))))
            }
            None => Err(error.with_help(format!("it has {}", list(names.iter())))),
        }
    }

    /// The formula for some states of a model, which may be a label without its quotes.
    pub fn states_formula(&self, text: &str) -> Result<Formula> {
        let text = text.trim();
        let is_label =
            self.definitions.labels.contains_key(text) || ["init", "deadlock"].contains(&text);
        let formula = if is_label { &format!("\"{text}\"") } else { text };
        parse_formula(formula, &quote(text))
    }

    /// The error for the unknown label `name`, where there are the `listed` ones too.
    pub fn no_such_label<'a>(
        &'a self,
        name: &str,
        listed: impl IntoIterator<Item = &'a String>,
    ) -> Error {
        let known = Vec::from_iter(self.definitions.labels.keys().chain(listed));
        let error = Error::input(format!("there is no label {}", quote(name)));
        if known.is_empty() {
            error
        } else {
            error.with_help(format!("the labels are {}", list(known.iter())))
        }
    }
}
