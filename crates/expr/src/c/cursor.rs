//! A place in the tokens of a text, and errors that point at it.

use std::fmt::Display;
use std::rc::Rc;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::ctype::CType;
use super::token::{Token, error_at, tokenize};

#[derive(Clone)]
pub struct Cursor<'a> {
    text: &'a str,
    tokens: Rc<[Token<'a>]>,
    next: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        Ok(Self { text, tokens: tokenize(text)?.into(), next: 0 })
    }

    /// The token `distance` places on. The empty last token is never used up.
    pub fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub fn is_at_end(&self) -> bool {
        self.peek().text.is_empty()
    }

    pub fn skip(&mut self, count: usize) {
        self.next += count;
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.skip(1);
        token
    }

    /// Takes the next token if it is `text`.
    pub fn accept(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.skip(is_next.into());
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        self.expect_as(text, &quote(text))
    }

    pub fn expect_as(&mut self, text: &str, description: &str) -> Result<()> {
        if self.accept(text) { Ok(()) } else { Err(self.unexpected(self.peek(), description)) }
    }

    pub fn name(&mut self) -> Result<Token<'a>> {
        let token = self.take();
        if token.is_name() { Ok(token) } else { Err(self.unexpected(token, "a name")) }
    }

    /// The names that come next.
    pub fn words(&self) -> Vec<&'a str> {
        let names = (0..).map(|distance| self.ahead(distance)).take_while(|token| token.is_name());
        names.map(|token| token.text).collect()
    }

    /// Takes the type that the next `count` words spell.
    pub fn type_of(&mut self, count: usize) -> Result<CType> {
        let words = &self.words()[..count];
        let unknown =
            || self.error(self.peek(), format!("{} is no known type", quote(&words.join(" "))));
        let ty = CType::named(words).ok_or_else(unknown)?;
        self.skip(count);
        Ok(ty)
    }

    /// Takes a type and the name that is declared with it.
    pub fn typed_name(&mut self) -> Result<(CType, Token<'a>)> {
        let count = self.words().len();
        if self.ahead(count).text == "*" {
            return Err(self.unsupported(self.ahead(count), "a pointer"));
        }
        if count < 2 {
            return Err(self.unexpected(self.peek(), "a type and a name"));
        }
        Ok((self.type_of(count - 1)?, self.take()))
    }

    /// Moves past the bracket that closes one that was just taken.
    pub fn close(&mut self, [opening, closing]: [&str; 2]) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            match self.take() {
                token if token.text.is_empty() => {
                    return Err(self.unexpected(token, &quote(closing)));
                }
                token if token.text == opening => depth += 1,
                token if token.text == closing => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    pub fn unexpected(&self, token: Token, expected: &str) -> Error {
        if token.text == "[" {
            return self.unsupported(token, "an array");
        }
        let found = if token.text.is_empty() { "the end".into() } else { quote(token.text) };
        self.error(token, format!("expected {expected}, not {found}"))
    }

    /// The error for C that only a compiler takes.
    pub fn unsupported(&self, token: Token, what: impl Display) -> Error {
        super::token::unsupported(self.text, token, what)
    }

    pub fn error(&self, token: Token, message: impl Display) -> Error {
        error_at(self.text, token.offset, message)
    }
}
