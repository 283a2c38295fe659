//! PRISM's grammar of expressions, by precedence climbing.

use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::token::Parser;
use crate::model::syntax::{Expr, Shape};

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
    ("min", 2, usize::MAX),
    ("max", 2, usize::MAX),
    ("floor", 1, 1),
    ("ceil", 1, 1),
    ("round", 1, 1),
    ("pow", 2, 2),
    ("mod", 2, 2),
    ("log", 2, 2),
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        // A table of cases is a long row of `a ? b : c ? d : ...`, so the row stays flat.
        let place = self.place();
        let mut parts = vec![self.binary(0)?];
        while self.take_if("?") {
            parts.push(self.nested(|parser| parser.until(":", Self::expression))?);
            parts.push(self.binary(0)?);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            Expr { place, shape: Shape::Call("?", parts) }
        })
    }

    /// An expression without comparisons, such as a bound.
    pub fn arithmetic(&mut self) -> Result<Expr> {
        self.binary(SUMS)
    }

    fn binary(&mut self, loosest: usize) -> Result<Expr> {
        let mut left = self.unary()?;
        while let Some(level) =
            (loosest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].contains(&self.peek(0)))
        {
            let mut rest = Vec::new();
            while let Some(symbol) = self.take_any(PRECEDENCE[level]) {
                rest.push((symbol, self.nested(|parser| parser.binary(level + 1))?));
            }
            left = Expr { place: left.place.clone(), shape: Shape::Chain(Box::new(left), rest) };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let place = self.place();
        let shape = match self.take_any(&["!", "-", "(", "true", "false"]) {
            Some("!") => Shape::Call("!", vec![self.nested(|parser| parser.binary(COMPARISONS))?]),
            Some("-") => Shape::Call("-", vec![self.nested(Self::unary)?]),
            Some("(") => return self.nested(|parser| parser.until(")", Self::expression)),
            Some(truth) => Shape::Bool(truth == "true"),
            None => self.atom()?,
        };
        Ok(Expr { place, shape })
    }

    fn atom(&mut self) -> Result<Shape> {
        if self.in_property
            && let Some(shape) = self.nested(Self::operator)?
        {
            return Ok(shape);
        }
        // The old way to write `max(a, b)` is `func(max, a, b)`.
        let is_old = self.peek(0) == "func" && self.peek(3) == ",";
        let name = self.peek(if is_old { 2 } else { 0 });
        if let Some((name, fewest, most)) =
            FUNCTIONS.into_iter().find(|function| function.0 == name && self.peek(1) == "(")
        {
            let place = self.place();
            self.next += if is_old { 4 } else { 2 };
            let arguments = self.nested(|parser| {
                parser.until(")", |parser| parser.separated(",", Self::expression))
            })?;
            if !(fewest..=most).contains(&arguments.len()) {
                return Err(
                    place.error(format!("`{name}` does not take {} arguments", arguments.len()))
                );
            }
            return Ok(Shape::Call(name, arguments));
        }
        let token = self.token(self.next);
        let shape = match (token.string(), token.text.parse(), token.text.parse::<f64>()) {
            _ if token.is_name() => Shape::Name(token.text.into()),
            (Some(label), ..) => Shape::Label(label.into()),
            (_, Ok(whole), _) => Shape::Int(whole),
            (_, _, Ok(number)) if number.is_finite() && token.text.contains(['.', 'e', 'E']) => {
                Shape::Double(number)
            }
            (_, _, Ok(_)) => {
                return Err(self
                    .place()
                    .error(format!("{} is too large a number", quote(token.text))));
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.next += 1;
        Ok(shape)
    }
}
