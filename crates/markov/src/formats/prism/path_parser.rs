//! PRISM's grammar of paths.

use statemill_runtime::Result;

use super::expression_parser::Tree;
use super::parser::Parser;
use super::property_parser::COMPARISONS;
use crate::model::syntax::{Expr, Operation, Place, Shape};
use crate::property::{Formula, Path, Until, Window};

impl Tree for Path {
    fn leaf(expr: Expr) -> Self {
        Self::State(Formula::Atom(expr))
    }

    fn apply(place: Place, operation: Operation, operands: Vec<Self>) -> Self {
        Self::apply(place, operation, operands)
    }

    fn operand(parser: &mut Parser) -> Result<Option<Self>> {
        if !parser.is_at_temporal_operator() {
            return Ok(Formula::operand(parser)?.map(Self::State));
        }
        let hold = Self::leaf(Expr { place: parser.place(), shape: Shape::Bool(true) });
        let letter = parser.take().text;
        if letter == "X" {
            return Ok(Some(Self::Next(Box::new(parser.expression()?))));
        }
        let window = parser.window()?;
        let operand: Self = parser.expression()?;
        let is_negated = letter == "G";
        let goal = if is_negated { operand.negated() } else { operand };
        Ok(Some(Self::Until(Box::new(Until { hold, goal, window, is_negated }))))
    }

    fn whole(parser: &mut Parser) -> Result<Self> {
        let place = parser.place();
        let left: Self = parser.expression()?;
        let Some(letter) = parser.accept_any(&["U", "W", "R"]) else { return Ok(left) };
        let window = parser.window()?;
        let right = parser.nested(Self::whole)?;
        let (hold, goal) = match letter {
            "U" => (left, right),
            "R" => (left.negated(), right.negated()),
            _ => {
                // `right` is about to be copied, so it must not hold copies itself.
                right.state().map_err(|error| place.error(error))?;
                let either =
                    Self::apply(place, Operation::Row(vec!["|"]), vec![left, right.clone()]);
                (right.negated(), either.negated())
            }
        };
        Ok(Self::Until(Box::new(Until { hold, goal, window, is_negated: letter != "U" })))
    }
}

impl Parser<'_> {
    /// Reads a path, which must have just one temporal operator.
    pub fn path(&mut self, expected: &str) -> Result<Path> {
        let place = self.place();
        let path = Path::whole(self)?;
        let operand = match &path {
            Path::State(_) => return Err(self.unexpected(expected)),
            Path::Apply(..) => path.state(),
            Path::Next(goal) => goal.state(),
            Path::Until(until) => until.hold.state().and(until.goal.state()),
        };
        operand.map_err(|error| place.error(error))?;
        Ok(path)
    }

    /// A variable may be called `F`, `G` or `X` too, so the neighbours decide.
    fn is_at_temporal_operator(&self) -> bool {
        let starts_operand = |text: &str| {
            text.starts_with(|c: char| c.is_alphanumeric() || "_\"“(".contains(c)) || text == "!"
        };
        match [0, 1, 2, 3].map(|distance| self.text(distance)) {
            ["F" | "G", sign, bound, after] if sign == "=" || COMPARISONS.contains(&sign) => {
                self.previous().text == "["
                    || (starts_operand(after) && !["U", "W", "R"].contains(&after))
                    || bound == "("
                    || ["+", "-", "*", "/"].contains(&after)
            }
            ["F" | "G" | "X", next, ..] => starts_operand(next) || ["[", "{", "^"].contains(&next),
            _ => false,
        }
    }

    fn window(&mut self) -> Result<Window> {
        let mut window = Window::default();
        if ["{", "^"].contains(&self.text(0)) {
            return Err(self.place().error("reward bounds on a path are not supported"));
        }
        match self.accept_any(&["<", "<=", ">", ">=", "=", "["]) {
            None => {}
            Some("[") => {
                window.first = Some((self.until(",", Self::expression)?, 0));
                window.last = Some((self.until("]", Self::expression)?, 0));
            }
            Some("=") => {
                window.first = Some((self.arithmetic()?, 0));
                window.last = window.first.clone();
            }
            Some("<") => window.last = Some((self.arithmetic()?, -1)),
            Some("<=") => window.last = Some((self.arithmetic()?, 0)),
            Some(symbol) => window.first = Some((self.arithmetic()?, (symbol == ">").into())),
        }
        Ok(window)
    }
}
