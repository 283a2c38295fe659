//! PRISM's grammar of paths.

use statemill_runtime::Result;

use super::expression_parser::Tree;
use super::parser::Parser;
use super::property_parser::COMPARISONS;
use crate::model::syntax::{Expr, Operation, Place};
use crate::property::{Bound, Formula, Path, Until, Window};

/// A `W` has its right side twice, so each inside another doubles the path.
const MOST_COPIED: usize = 10_000;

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
        let place = parser.place();
        // Tools differ on whether the F in `F a & G b` reaches over the `&`.
        if parser.is_in_operand && ["&", "|", "=>", "<=>"].contains(&parser.previous().text) {
            return Err(place.error("this path can be read in two ways").with_help(
                "put each temporal operator in brackets, as in (F a) & (G b) or F (a & (G b))",
            ));
        }
        let letter = parser.take().text;
        let (window, bounds) = if letter == "X" { Default::default() } else { parser.bounds()? };
        let operand: Self = parser.in_operand(true, Parser::expression)?;
        if letter == "X" {
            return Ok(Some(Self::Next(operand.into())));
        }
        let is_negated = letter == "G";
        let hold = Self::leaf(place.truth(true));
        let goal = if is_negated { operand.negated() } else { operand };
        Ok(Some(Self::until(Until { hold, goal, window, is_negated }, bounds)))
    }

    fn whole(parser: &mut Parser) -> Result<Self> {
        let place = parser.place();
        let left: Self = parser.in_operand(false, Parser::expression)?;
        let Some(letter) = parser.accept_any(&["U", "W", "R"]) else { return Ok(left) };
        let (window, bounds) = parser.bounds()?;
        let right = parser.nested(Self::whole)?;
        let (hold, goal) = match letter {
            "U" => (left, right),
            "R" => (left.negated(), right.negated()),
            _ if right.size() > MOST_COPIED => {
                return Err(place.error("this has too many W inside one another"));
            }
            _ => {
                let either =
                    Self::apply(place, Operation::Row(vec!["|"]), vec![left, right.clone()]);
                (right.negated(), either.negated())
            }
        };
        Ok(Self::until(Until { hold, goal, window, is_negated: letter != "U" }, bounds))
    }
}

impl Parser<'_> {
    pub fn path(&mut self) -> Result<Path> {
        Path::whole(self)
    }

    fn in_operand<T>(&mut self, is_in: bool, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let was_in = std::mem::replace(&mut self.is_in_operand, is_in);
        let inner = rule(self);
        self.is_in_operand = was_in;
        inner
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

    /// Reads a window on steps or time, and Storm's bounds, as in `^{rew{"cost"}<=20, steps<=5}`.
    fn bounds(&mut self) -> Result<(Window, Vec<Bound>)> {
        let is_grouped = self.accept("^");
        if is_grouped {
            self.expect("{")?;
        }
        let (mut time, mut bounds) = (Window::default(), Vec::new());
        loop {
            let place = self.place();
            // Outside the braces, these words may be variables.
            let word = match self.text(0) {
                "rew" if self.text(1) == "{" => self.accept_any(&["rew"]),
                _ if is_grouped => self.accept_any(&["rew", "steps", "time"]),
                _ => None,
            };
            let is_reward = word == Some("rew") || self.text(0) == "{";
            let rewards = is_reward.then(|| self.choice_of_rewards()).transpose()?;
            let window = self.window()?;
            if (is_grouped || is_reward) && window.first.is_none() && window.last.is_none() {
                return Err(self.unexpected("a bound, as in rew{\"cost\"}<=20 or steps<=5"));
            }
            if is_reward || word == Some("steps") {
                bounds.push(Bound { rewards, window });
            } else {
                for (own, new) in [(&mut time.first, window.first), (&mut time.last, window.last)] {
                    if new.is_some() && std::mem::replace(own, new).is_some() {
                        return Err(place.error("this end of the time is bounded already"));
                    }
                }
            }
            if !self.accept(",") {
                break;
            }
        }
        if is_grouped {
            self.expect("}")?;
        }
        Ok((time, bounds))
    }

    fn window(&mut self) -> Result<Window> {
        let mut window = Window::default();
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
