//! What the readers of other languages share, in order to end in the same model as PRISM's.

use std::collections::HashMap;
use std::sync::Arc;

use statemill_runtime::Result;
use statemill_runtime::tokens::Lines;

use super::prism::text_of;
use crate::model::syntax::{Definitions, Expr, MAX_NESTING, Operation, Place, Shape};

/// The most bytes in such a file. They are far wordier than PRISM's.
pub const MAX_LENGTH: usize = 256 << 20;
/// Functions that call each other, and steps that are taken together, can multiply a model's size.
const MAX_PARTS: usize = 10_000_000;

/// The definitions so far, under names that PRISM's properties can use.
pub struct Translation {
    file: Arc<str>,
    lines: Lines,
    pub definitions: Definitions,
    /// The names that are taken, each with the last number that was tried after it.
    taken: HashMap<String, usize>,
    /// The formulas of [`Self::share`], by their texts.
    shared: HashMap<String, String>,
    parts: usize,
    depth: usize,
}

impl Translation {
    pub fn new(file: &str, text: &str) -> Self {
        Self {
            file: file.into(),
            lines: Lines::of(text),
            definitions: Definitions::default(),
            taken: ["true", "false"].map(|word| (word.into(), 1)).into(),
            shared: HashMap::new(),
            parts: 0,
            depth: 0,
        }
    }

    pub fn place(&self, offset: usize) -> Place {
        Place { file: self.file.clone(), position: self.lines.position(offset) }
    }

    /// Takes the name that is nearest to `wanted` and still free.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let mut base = wanted.replace(|c: char| !c.is_alphanumeric(), "_");
        if !base.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            base.insert(0, '_');
        }
        let mut name = base.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(base.clone()).or_default();
            *number += 1;
            name = format!("{base}_{number}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }

    /// The same value as a formula's name, which can be repeated at no cost.
    pub fn share(&mut self, expr: Expr) -> Expr {
        if expr.operands().is_empty() {
            return expr;
        }
        let (text, place) = (text_of(&expr), expr.place.clone());
        if let Some(name) = self.shared.get(&text) {
            return place.name(name);
        }
        let name = self.fresh("_part");
        self.definitions.formulas.insert(name.clone(), expr);
        self.shared.insert(text, name.clone());
        place.name(&name)
    }

    /// Counts some more `parts` of the model against its limit.
    pub fn spend(&mut self, place: &Place, parts: usize) -> Result<()> {
        self.parts = self.parts.saturating_add(parts);
        if self.parts > MAX_PARTS {
            return Err(place.error(format!("written out, the model has over {MAX_PARTS} parts")));
        }
        Ok(())
    }

    /// Goes one level into an expression, until [`Self::leave`].
    pub fn enter(&mut self, place: &Place) -> Result<()> {
        if self.depth == MAX_NESTING {
            return Err(place.error(format!(
                "this is recursive, or nested more than {MAX_NESTING} deep, which is not supported"
            )));
        }
        self.spend(place, 1)?;
        self.depth += 1;
        Ok(())
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn absolute(&mut self, number: Expr) -> Expr {
        let number = self.share(number);
        let at = number.place.clone();
        at.call("max", [number.clone(), at.call("-", [number])])
    }

    /// `number` rounded towards 0.
    pub fn truncated(&mut self, number: Expr) -> Expr {
        let number = self.share(number);
        let at = number.place.clone();
        let is_negative = at.row("<", [number.clone(), at.int(0)]);
        at.call("?", [is_negative, at.call("ceil", [number.clone()]), at.call("floor", [number])])
    }
}

/// Short ways to make the expressions that stand at a place.
impl Place {
    pub fn expr(&self, shape: Shape) -> Expr {
        Expr { place: self.clone(), shape }
    }

    pub fn int(&self, value: i64) -> Expr {
        self.expr(Shape::Int(value))
    }

    pub fn double(&self, value: f64) -> Expr {
        self.expr(Shape::Double(value))
    }

    pub fn truth(&self, value: bool) -> Expr {
        self.expr(Shape::Bool(value))
    }

    pub fn name(&self, name: &str) -> Expr {
        self.expr(Shape::Name(name.into()))
    }

    pub fn call(&self, name: &'static str, operands: impl Into<Vec<Expr>>) -> Expr {
        self.expr(Shape::Apply(Operation::Call(name), operands.into()))
    }

    /// One or more `operands`, with `sign` between them.
    pub fn row(&self, sign: &'static str, operands: impl Into<Vec<Expr>>) -> Expr {
        let mut operands = operands.into();
        match operands.len() {
            1 => operands.remove(0),
            count => self.expr(Shape::Apply(Operation::Row(vec![sign; count - 1]), operands)),
        }
    }

    pub fn all(&self, mut conditions: Vec<Expr>) -> Expr {
        conditions.retain(|condition| !matches!(condition.shape, Shape::Bool(true)));
        if conditions.is_empty() { self.truth(true) } else { self.row("&", conditions) }
    }

    /// `number` as a double, even if it is an integer.
    pub fn real(&self, number: Expr) -> Expr {
        self.row("*", [number, self.double(1.0)])
    }

    /// A number that has no value, for the reason `cause`.
    pub fn undefined(&self, cause: impl Into<Arc<str>>) -> Expr {
        self.expr(Shape::Undefined(cause.into()))
    }

    /// The same as a Boolean.
    pub fn undefined_truth(&self, cause: impl Into<Arc<str>>) -> Expr {
        self.row("=", [self.undefined(cause), self.int(0)])
    }
}
