//! C's grammar of expressions, by precedence climbing.

use std::fmt::Display;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::token::{Token, tokenize};
use super::typing::{CastType, FUNCTIONS};
use super::{MAX_NESTING, MAX_NODES, error_at, literal};
use crate::tree::{Builder, Expression, Id, Operator};
use crate::value::Type;

/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub fn parse(text: &str) -> Result<Expression> {
    let mut parser =
        Parser { text, tokens: tokenize(text), next: 0, nesting: 0, builder: Builder::default() };
    let result = parser.conditional()?;
    parser.expect("", "an operator")?;
    Ok(parser.builder.finish(result))
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
    nesting: usize,
    builder: Builder,
}

impl<'a> Parser<'a> {
    fn conditional(&mut self) -> Result<Id> {
        let condition = self.binary(0)?;
        if self.peek().text != "?" {
            return Ok(condition);
        }
        self.take();
        let then = self.nested(Self::conditional)?;
        self.expect(":", "`:`")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(self.builder.conditional(condition, then, otherwise))
    }

    fn binary(&mut self, loosest: usize) -> Result<Id> {
        let mut left = self.unary()?;
        while let Some(level) =
            (loosest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].contains(&self.peek().text))
        {
            let symbol = self.take();
            let right = self.binary(level + 1)?;
            left = self
                .builder
                .binary(symbol.text, left, right)
                .map_err(|error| self.error(symbol, error))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Id> {
        let token = self.take();
        if self.builder.len() > MAX_NODES {
            return Err(
                self.error(token, format!("the expression has more than {MAX_NODES} operations"))
            );
        }
        match token.text {
            "+" | "-" | "~" | "!" => {
                let operand = self.nested(Self::unary)?;
                self.builder.unary(token.text, operand).map_err(|error| self.error(token, error))
            }
            "(" => match self.cast_type() {
                Some(ty) => self.nested(Self::unary).map(|operand| self.builder.cast(operand, ty)),
                None => self.up_to_parenthesis(),
            },
            _ if token.is_number() => match literal::number(token.text) {
                Some(value) => Ok(self.builder.constant(value)),
                None => Err(self.error(
                    token,
                    format!("{} is not a number that a C type holds", quote(token.text)),
                )),
            },
            _ if token.is_name() && self.peek().text == "(" => self.call(token),
            _ if token.is_name() => self.name(token),
            _ => Err(self.unexpected(token, "a value")),
        }
    }

    /// Reads a type and its closing parenthesis, if those come next.
    fn cast_type(&mut self) -> Option<CastType> {
        let names = self.tokens[self.next..].iter().take_while(|token| token.is_name());
        let words: Vec<_> = names.map(|token| token.text).collect();
        let ty =
            CastType::named(&words).filter(|_| self.tokens[self.next + words.len()].text == ")")?;
        self.next += words.len() + 1;
        Some(ty)
    }

    fn up_to_parenthesis(&mut self) -> Result<Id> {
        let inner = self.nested(Self::conditional)?;
        self.expect(")", "`)`").map(|()| inner)
    }

    fn call(&mut self, name: Token) -> Result<Id> {
        self.take();
        if let Some(ty) = CastType::named(&[name.text]) {
            return self.up_to_parenthesis().map(|operand| self.builder.cast(operand, ty));
        }
        let Some((_, function)) = FUNCTIONS.into_iter().find(|(known, _)| *known == name.text)
        else {
            let known = FUNCTIONS.map(|(name, _)| name).join(", ");
            let error = self.error(name, format!("there is no function {}", quote(name.text)));
            return Err(error.with_help(format!("the functions are {known}")));
        };
        self.up_to_parenthesis().map(|argument| function(&mut self.builder, argument))
    }

    fn name(&mut self, name: Token) -> Result<Id> {
        match literal::named(name.text) {
            Some(value) => Ok(self.builder.constant(value)),
            None if name.text == "x" => Ok(self.builder.add(Operator::Input, &[], Type::U32)),
            None => {
                let error =
                    self.error(name, format!("{} is no known value or type", quote(name.text)));
                Err(error.with_help("the input is the uint32_t `x`"))
            }
        }
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Result<Id>) -> Result<Id> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(
                self.peek(),
                format!("the expression is nested more than {MAX_NESTING} deep"),
            ));
        }
        self.nesting += 1;
        let inner = rule(self);
        self.nesting -= 1;
        inner
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    /// The empty last token is never used up.
    fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += usize::from(!token.text.is_empty());
        token
    }

    fn expect(&mut self, text: &str, description: &str) -> Result<()> {
        let token = self.take();
        if token.text == text { Ok(()) } else { Err(self.unexpected(token, description)) }
    }

    fn unexpected(&self, token: Token, expected: &str) -> Error {
        let found = if token.text.is_empty() { "the end".into() } else { quote(token.text) };
        self.error(token, format!("expected {expected}, not {found}"))
    }

    fn error(&self, token: Token, message: impl Display) -> Error {
        error_at(self.text, token.offset, message)
    }
}
