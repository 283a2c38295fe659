//! Stepping through the tokens of a text, for parsers that descend recursively.

use std::fmt::Display;
use std::rc::Rc;

use crate::text::{Position, quote};
use crate::{Error, Result};

/// A piece of the text as it was written. The token at the end of the text is empty.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    /// Its letters, with any quotes.
    pub text: &'a str,
    /// The byte at which it starts.
    pub offset: usize,
}

/// The tokens of `text`, and an empty one. `skip` drops the blanks and comments that a text starts
/// with, and `length` measures the token that it then starts with.
pub fn split<'a>(
    text: &'a str,
    skip: impl Fn(&'a str) -> &'a str,
    length: impl Fn(&'a str) -> usize,
) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    let mut rest = skip(text);
    while !rest.is_empty() {
        let (token, after) = rest.split_at(rest.ceil_char_boundary(length(rest).max(1)));
        tokens.push(Token { text: token, offset: text.len() - rest.len() });
        rest = skip(after);
    }
    tokens.push(Token { text: "", offset: text.len() });
    tokens
}

/// Where the lines of a text start, to turn many offsets into positions quickly.
pub struct Lines(Vec<usize>);

impl Lines {
    /// The lines of `text`.
    pub fn of(text: &str) -> Self {
        Self([0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect())
    }

    /// The place of the byte at `offset`.
    pub fn position(&self, offset: usize) -> Position {
        let line = self.0.partition_point(|&start| start <= offset);
        Position { line: line as u64, column: (offset - self.0[line - 1]) as u64 + 1 }
    }
}

/// A place in some tokens. A clone is cheap, and so serves to look ahead or to go back.
#[derive(Clone)]
pub struct Cursor<'a> {
    tokens: Rc<Vec<Token<'a>>>,
    next: usize,
    error_at: Rc<dyn Fn(usize, String) -> Error + 'a>,
}

impl<'a> Cursor<'a> {
    /// `tokens` end with an empty one. `error_at` makes an error from an offset and a message.
    pub fn new(tokens: Vec<Token<'a>>, error_at: impl Fn(usize, String) -> Error + 'a) -> Self {
        debug_assert!(tokens.last().is_some_and(|last| last.text.is_empty()));
        Self { tokens: tokens.into(), next: 0, error_at: Rc::new(error_at) }
    }

    /// A cursor whose errors start with `name:line:column`.
    pub fn in_file(name: &str, text: &'a str, tokens: Vec<Token<'a>>) -> Self {
        let name = name.to_owned();
        Self::new(tokens, move |offset, message| {
            Error::input(message).at(format_args!("{name}:{}", Position::in_text(text, offset)))
        })
    }

    /// The next token, which stays unread.
    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    /// The token `distance` places after the next. The empty last token is never used up.
    pub fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    /// The token that was taken last, or the first if none was.
    pub fn previous(&self) -> Token<'a> {
        self.tokens[self.next.saturating_sub(1).min(self.tokens.len() - 1)]
    }

    /// Whether only the empty last token is left.
    pub fn is_at_end(&self) -> bool {
        self.peek().text.is_empty()
    }

    /// Moves past `count` tokens.
    pub fn skip(&mut self, count: usize) {
        self.next += count;
    }

    /// Takes the next token.
    pub fn take(&mut self) -> Token<'a> {
        self.skip(1);
        self.previous()
    }

    /// Takes the next token if `fits` holds for its text.
    pub fn take_if(&mut self, fits: impl FnOnce(&'a str) -> bool) -> Option<Token<'a>> {
        fits(self.peek().text).then(|| self.take())
    }

    /// Takes the next token if it is `text`.
    pub fn accept(&mut self, text: &str) -> bool {
        self.take_if(|next| next == text).is_some()
    }

    /// Takes the next token if it is one of `choices`.
    pub fn accept_any<'c>(&mut self, choices: &[&'c str]) -> Option<&'c str> {
        choices.iter().copied().find(|choice| self.accept(choice))
    }

    /// Takes the next token, which must be `text`.
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.accept(text) { Ok(()) } else { Err(self.unexpected(quote(text))) }
    }

    /// Takes the next token, for which `fits` must hold. `expected` describes it, as "a name" does.
    pub fn expect_such(
        &mut self,
        expected: impl Display,
        fits: impl FnOnce(&'a str) -> bool,
    ) -> Result<Token<'a>> {
        self.take_if(fits).ok_or_else(|| self.unexpected(expected))
    }

    /// The error that the next token is not what was `expected`.
    pub fn unexpected(&self, expected: impl Display) -> Error {
        let found = if self.is_at_end() { "the end".into() } else { quote(self.peek().text) };
        self.error(self.peek(), format_args!("expected {expected}, not {found}"))
    }

    /// An error that points at `token`.
    pub fn error(&self, token: Token, message: impl Display) -> Error {
        (self.error_at)(token.offset, message.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_point_at_the_token_and_the_end_is_never_used_up() {
        let text = "ab é\n  + ";
        let word = |rest: &str| rest.bytes().take_while(u8::is_ascii_alphabetic).count();
        let mut cursor = Cursor::in_file("in", text, split(text, str::trim_start, word));
        assert_eq!(cursor.accept_any(&["a", "ab"]), Some("ab"));
        assert_eq!(cursor.take().text, "é");
        assert_eq!(cursor.expect("-").unwrap_err().to_string(), "in:2:3: expected `-`, not `+`");
        cursor.skip(5);
        assert_eq!(cursor.unexpected("more").to_string(), "in:2:5: expected more, not the end");
        for offset in 0..=text.len() {
            assert_eq!(Lines::of(text).position(offset), Position::in_text(text, offset));
        }
    }
}
