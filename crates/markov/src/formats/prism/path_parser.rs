//! PRISM's grammar of paths that have one temporal operator.

use statemill_runtime::{Error, Result};

use super::property_parser::COMPARISONS;
use super::token::Parser;
use crate::model::syntax::{Expr, Path, Shape, Until, Window};

impl Parser<'_> {
    pub fn path(&mut self) -> Result<Path> {
        if self.temporal_operators() > 1 {
            return Err(self.ltl());
        }
        let path = self.negated_path()?;
        if ["&", "|", "=>", "<=>"].contains(&self.peek(0)) { Err(self.ltl()) } else { Ok(path) }
    }

    fn ltl(&self) -> Error {
        self.place()
            .error("LTL is not supported: a path is one of F, G, X, U, W and R, or its negation")
    }

    /// The number of temporal operators from here to the end of the path or of its brackets.
    pub fn temporal_operators(&self) -> usize {
        let mut count = 0;
        let mut round = 0;
        let mut square = 0;
        for place in self.next.. {
            match self.token(place).text {
                "" => break,
                "]" | "||" if square == 0 => break,
                ")" if round == 0 => break,
                "[" => square += 1,
                "]" => square -= 1,
                "(" => round += 1,
                ")" => round -= 1,
                _ => count += usize::from(square == 0 && self.is_temporal(place)),
            }
        }
        count
    }

    /// A variable may have a temporal operator's name, so the neighbours decide.
    fn is_temporal(&self, place: usize) -> bool {
        let starts_operand = |place: usize| {
            let text = self.token(place).text;
            text.starts_with(|c: char| c.is_alphanumeric() || "_\"“(".contains(c)) || text == "!"
        };
        let before = self.token(place - 1).text;
        let after = self.token(place + 1).text;
        match self.token(place).text {
            "F" | "G" if after == "=" || COMPARISONS.contains(&after) => {
                let is_binary = ["U", "W", "R"].contains(&self.token(place + 3).text);
                before == "[" || (starts_operand(place + 3) && !is_binary) || self.is_sum(place + 2)
            }
            "F" | "G" | "X" => starts_operand(place + 1) || ["[", "{", "^"].contains(&after),
            "U" | "W" | "R" => {
                before.ends_with(|c: char| c.is_alphanumeric() || "_\"”)]".contains(c))
                    && !["F", "G", "X", "U", "W"].contains(&before)
                    && self.token(place + 2).text != "?"
                    && !(self.token(place).text == "R" && after == "{")
            }
            _ => false,
        }
    }

    /// Whether more than one token of arithmetic starts at `place`.
    fn is_sum(&self, place: usize) -> bool {
        self.token(place).text == "(" || ["+", "-", "*", "/"].contains(&self.token(place + 1).text)
    }

    fn negated_path(&mut self) -> Result<Path> {
        let start = self.next;
        while self.take_if("!") {}
        let is_negated = (self.next - start) % 2 == 1;
        let path = if let Some(letter) = self.take_unary() {
            self.unary_path(letter)?
        } else if self.take_if("(") && self.temporal_operators() > 0 {
            self.nested(|parser| parser.until(")", Self::path))?
        } else {
            self.next = start;
            return self.binary_path();
        };
        Ok(if is_negated { path.negated() } else { path })
    }

    fn take_unary(&mut self) -> Option<&'static str> {
        self.is_temporal(self.next).then(|| self.take_any(&["F", "G", "X"])).flatten()
    }

    fn unary_path(&mut self, letter: &str) -> Result<Path> {
        if letter == "X" {
            return self.expression().map(Path::Next);
        }
        let hold = Expr { place: self.place(), shape: Shape::Bool(true) };
        let window = self.window()?;
        let operand = self.expression()?;
        let is_negated = letter == "G";
        let goal = if is_negated { operand.inside("!") } else { operand };
        Ok(Path::Until(Box::new(Until { hold, goal, window, is_negated })))
    }

    fn binary_path(&mut self) -> Result<Path> {
        let has_operator = self.temporal_operators() > 0;
        let left = self.expression();
        let letter = self.take_any(&["U", "W", "R"]);
        let (left, letter) = match (left, letter) {
            (Ok(left), Some(letter)) => (left, letter),
            (Err(error), _) => return Err(error),
            _ if has_operator => return Err(self.ltl()),
            _ => return Err(self.unexpected("`U`, or a path that starts with F, G or X")),
        };
        let window = self.window()?;
        let right = self.expression()?;
        let (hold, goal) = match letter {
            "U" => (left, right),
            "R" => (left.inside("!"), right.inside("!")),
            _ => {
                let place = left.place.clone();
                let shape = Shape::Chain(Box::new(left), vec![("|", right.clone())]);
                (right.inside("!"), Expr { place, shape }.inside("!"))
            }
        };
        Ok(Path::Until(Box::new(Until { hold, goal, window, is_negated: letter != "U" })))
    }

    fn window(&mut self) -> Result<Window> {
        let mut window = Window::default();
        if ["{", "^"].contains(&self.peek(0)) {
            return Err(self.place().error("reward bounds on a path are not supported"));
        }
        match self.take_any(&["<", "<=", ">", ">=", "=", "["]) {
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
        self.has_bounds |= window.first.is_some() || window.last.is_some();
        Ok(window)
    }
}
