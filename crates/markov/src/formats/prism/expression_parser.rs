//! PRISM's grammar of expressions, by precedence climbing.

use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::parser::{Parser, is_name};
use crate::model::syntax::{Expr, Operation, Place, Shape};

/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 9] = [
    &["=>"],
    &["<=>"],
    &["|"],
    &["&"],
    &["=", "!="],
    &["<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/"],
    &["^"],
];
/// `!` takes in comparisons, so `!x=1` is `!(x=1)`.
const COMPARISONS: usize = 4;
const SUMS: usize = 6;
/// Each function, with its fewest and most arguments.
const FUNCTIONS: [(&str, usize, usize); 8] = [
    ("min", 1, usize::MAX),
    ("max", 1, usize::MAX),
    ("floor", 1, 1),
    ("ceil", 1, 1),
    ("round", 1, 1),
    ("pow", 2, 2),
    ("mod", 2, 2),
    ("log", 2, 2),
];

/// What an expression is read as: a model's, or a property's formula about a state or a path.
pub trait Tree: Sized {
    fn leaf(expr: Expr) -> Self;

    fn apply(place: Place, operation: Operation, operands: Vec<Self>) -> Self;

    /// Reads an operand that only this kind of tree has, if one comes next.
    fn operand(_: &mut Parser) -> Result<Option<Self>> {
        Ok(None)
    }

    /// Reads all that may stand between brackets.
    fn whole(parser: &mut Parser) -> Result<Self> {
        parser.expression()
    }
}

impl Tree for Expr {
    fn leaf(expr: Expr) -> Self {
        expr
    }

    fn apply(place: Place, operation: Operation, operands: Vec<Self>) -> Self {
        Self { place, shape: Shape::Apply(operation, operands) }
    }
}

impl Parser<'_> {
    pub fn expression<T: Tree>(&mut self) -> Result<T> {
        // A table of cases is a long row of `a ? b : c ? d : ...`, so the row stays flat.
        let place = self.place();
        let mut parts = vec![self.binary(0)?];
        while self.accept("?") {
            parts.push(self.nested(|parser| parser.until(":", Self::expression))?);
            parts.push(self.binary(0)?);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            T::apply(place, Operation::Call("?"), parts)
        })
    }

    /// An expression without comparisons, such as a bound.
    pub fn arithmetic<T: Tree>(&mut self) -> Result<T> {
        self.binary(SUMS)
    }

    fn binary<T: Tree>(&mut self, loosest: usize) -> Result<T> {
        let place = self.place();
        let mut left = self.unary()?;
        while let Some(level) =
            (loosest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].contains(&self.text(0)))
        {
            let (mut signs, mut operands) = (Vec::new(), vec![left]);
            while let Some(sign) = self.accept_any(PRECEDENCE[level]) {
                signs.push(sign);
                operands.push(self.nested(|parser| parser.binary(level + 1))?);
            }
            // PRISM's parser groups these to the left, and its manual to the right.
            if let ["^", _, ..] = signs[..] {
                return Err(place
                    .error("a row of `^` can be read in two ways")
                    .with_help("write (a^b)^c or a^(b^c)"));
            }
            left = T::apply(place.clone(), Operation::Row(signs), operands);
        }
        Ok(left)
    }

    fn unary<T: Tree>(&mut self) -> Result<T> {
        let place = self.place();
        let (name, operands) = match self.accept_any(&["!", "-", "("]) {
            Some("!") => ("!", vec![self.nested(|parser| parser.binary(COMPARISONS))?]),
            Some("-") => ("-", vec![self.nested(Self::unary)?]),
            Some(_) => return self.nested(|parser| parser.until(")", T::whole)),
            None if let Some(operand) = self.nested(T::operand)? => return Ok(operand),
            None if let Some(call) = self.call()? => call,
            None => return self.value().map(|shape| T::leaf(Expr { place, shape })),
        };
        Ok(T::apply(place, Operation::Call(name), operands))
    }

    /// Reads a function and its arguments, if one comes next.
    fn call<T: Tree>(&mut self) -> Result<Option<(&'static str, Vec<T>)>> {
        // The old way to write `max(a, b)` is `func(max, a, b)`.
        let is_old = self.text(0) == "func" && self.text(3) == ",";
        let name = self.text(if is_old { 2 } else { 0 });
        let found =
            FUNCTIONS.into_iter().find(|function| function.0 == name && self.text(1) == "(");
        let Some((name, fewest, most)) = found else { return Ok(None) };
        let place = self.place();
        self.skip(if is_old { 4 } else { 2 });
        let arguments = self
            .nested(|parser| parser.until(")", |parser| parser.separated(",", Self::expression)))?;
        if !(fewest..=most).contains(&arguments.len()) {
            return Err(
                place.error(format!("`{name}` does not take {} arguments", arguments.len()))
            );
        }
        Ok(Some((name, arguments)))
    }

    fn value(&mut self) -> Result<Shape> {
        if let Some(label) = self.take_string() {
            return Ok(Shape::Label(label));
        }
        let text = self.text(0);
        let shape = match (text.parse(), text.parse(), text.parse::<f64>()) {
            (Ok(truth), ..) => Shape::Bool(truth),
            _ if is_name(text) => Shape::Name(text.into()),
            (_, Ok(whole), _) => Shape::Int(whole),
            (.., Ok(number)) if number.is_finite() && text.contains(['.', 'e', 'E']) => {
                Shape::number(number, text)
            }
            (.., Ok(_)) => {
                return Err(self.place().error(format!("{} is too large a number", quote(text))));
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.skip(1);
        Ok(shape)
    }
}
