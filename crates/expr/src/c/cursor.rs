//! A place in the tokens of C text.

use std::fmt::Display;
use std::ops::{Deref, DerefMut};

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, tokens};

use super::ctype::CType;
use super::token::{Token, error_at, is_name, tokenize};

/// A cursor that also knows C's names, types and brackets.
#[derive(Clone)]
pub struct Cursor<'a> {
    text: &'a str,
    tokens: tokens::Cursor<'a>,
}

impl<'a> Deref for Cursor<'a> {
    type Target = tokens::Cursor<'a>;

    fn deref(&self) -> &Self::Target {
        &self.tokens
    }
}

impl DerefMut for Cursor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.tokens
    }
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let error_at = move |offset, message| error_at(text, offset, message);
        Ok(Self { text, tokens: tokens::Cursor::new(tokenize(text)?, error_at) })
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        self.expect_as(text, &quote(text))
    }

    pub fn expect_as(&mut self, text: &str, description: &str) -> Result<()> {
        if self.accept(text) { Ok(()) } else { Err(self.unexpected(self.peek(), description)) }
    }

    pub fn name(&mut self) -> Result<Token<'a>> {
        let token = self.take();
        if is_name(token) { Ok(token) } else { Err(self.unexpected(token, "a name")) }
    }

    /// The names that come next.
    pub fn words(&self) -> Vec<&'a str> {
        let names = (0..).map(|distance| self.ahead(distance)).take_while(|&token| is_name(token));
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
            return self.unsupported(token, "an array that is no list of constants");
        }
        let found = if token.text.is_empty() { "the end".into() } else { quote(token.text) };
        self.error(token, format!("expected {expected}, not {found}"))
    }

    /// The error for C that only a compiler takes.
    pub fn unsupported(&self, token: Token, what: impl Display) -> Error {
        super::token::unsupported(self.text, token, what)
    }
}
