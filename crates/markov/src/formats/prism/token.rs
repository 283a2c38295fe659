//! Cutting PRISM's text into tokens, and stepping through them.

use std::sync::Arc;

use statemill_runtime::text::{Position, quote};
use statemill_runtime::{Error, Result};

use crate::model::syntax::{MAX_NESTING, Place};

const LONG_SYMBOLS: [&str; 8] = ["||", "<=>", "=>", "<=", ">=", "!=", "->", ".."];

/// The token at the end of the text is empty.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub offset: usize,
    pub position: Position,
}

impl<'a> Token<'a> {
    pub fn is_name(self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    /// What stands between its quotes, if it is a string.
    pub fn string(self) -> Option<&'a str> {
        self.text.strip_prefix(['"', '“'])?.strip_suffix(['"', '”'])
    }
}

/// The length of the blanks or the comment that `text` starts with.
fn gap_length(text: &str) -> usize {
    match text.get(..2) {
        Some("//") => text.find('\n').unwrap_or(text.len()),
        Some("/*") => text[2..].find("*/").map_or(text.len(), |end| end + 4),
        _ => text.len() - text.trim_start().len(),
    }
}

fn token_length(text: &str) -> usize {
    let digits = |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let Some(first) = text.chars().next() else { return 0 };
    if digits(0) > 0 || (first == '.' && digits(1) > 1) {
        let whole = digits(0);
        let end = if text[whole..].starts_with('.') && !text[whole..].starts_with("..") {
            digits(whole + 1)
        } else {
            whole
        };
        let Some(power) = text[end..].strip_prefix(['e', 'E']) else { return end };
        let power = end + 1 + usize::from(power.starts_with(['+', '-']));
        if digits(power) > power { digits(power) } else { end }
    } else if first.is_alphabetic() || first == '_' {
        text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
    } else if matches!(first, '"' | '“') {
        let end = text.char_indices().skip(1).find(|(_, c)| matches!(c, '"' | '”' | '\n'));
        end.map_or(text.len(), |(offset, c)| offset + c.len_utf8())
    } else {
        LONG_SYMBOLS
            .iter()
            .find(|&symbol| text.starts_with(symbol))
            .map_or(first.len_utf8(), |symbol| symbol.len())
    }
}

pub struct Parser<'a> {
    pub text: &'a str,
    file: Arc<str>,
    tokens: Vec<Token<'a>>,
    pub next: usize,
    nesting: usize,
    /// Whether operators such as `P` may appear.
    pub in_property: bool,
    /// Whether it has met a bound on steps or time.
    pub has_bounds: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, file: &str, in_property: bool) -> Self {
        let mut tokens = Vec::new();
        let mut offset = 0;
        let mut position = Position { line: 1, column: 1 };
        loop {
            let rest = &text[offset..];
            let gap = gap_length(rest);
            let piece = &rest[..if gap > 0 { gap } else { token_length(rest) }];
            if gap == 0 {
                tokens.push(Token { text: piece, offset, position });
            }
            if piece.is_empty() {
                return Self {
                    text,
                    file: file.into(),
                    tokens,
                    next: 0,
                    nesting: 0,
                    in_property,
                    has_bounds: false,
                };
            }
            let Position { line, column } = Position::in_text(piece, piece.len());
            position = Position {
                line: position.line + line - 1,
                column: if line > 1 { column } else { position.column + column - 1 },
            };
            offset += piece.len();
        }
    }

    /// The token at `place`, or the empty last one.
    pub fn token(&self, place: usize) -> Token<'a> {
        self.tokens[place.min(self.tokens.len() - 1)]
    }

    /// The text of the token `ahead` places after the next one.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.token(self.next + ahead).text
    }

    pub fn take(&mut self) -> Token<'a> {
        self.next += 1;
        self.token(self.next - 1)
    }

    pub fn place(&self) -> Place {
        Place { file: self.file.clone(), position: self.token(self.next).position }
    }

    /// Takes the next token if it is one of `choices`.
    pub fn take_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        let found = choices.iter().copied().find(|&choice| choice == self.peek(0));
        found.inspect(|_| self.next += 1)
    }

    pub fn take_if(&mut self, text: &'static str) -> bool {
        self.take_any(&[text]).is_some()
    }

    pub fn take_string(&mut self) -> Option<String> {
        self.token(self.next).string().map(String::from).inspect(|_| self.next += 1)
    }

    pub fn expect(&mut self, text: &'static str) -> Result<()> {
        if self.take_if(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    pub fn name(&mut self) -> Result<String> {
        if self.token(self.next).is_name() {
            Ok(self.take().text.into())
        } else {
            Err(self.unexpected("a name"))
        }
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let found = if self.peek(0).is_empty() { "the end".into() } else { quote(self.peek(0)) };
        self.place().error(format!("expected {expected}, not {found}"))
    }

    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.place().error(format!("this is nested more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let inner = rule(self);
        self.nesting -= 1;
        inner
    }

    /// What `rule` reads, and then the token `end`.
    pub fn until<T>(
        &mut self,
        end: &'static str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let inner = rule(self)?;
        self.expect(end).map(|()| inner)
    }

    /// One or more of what `rule` reads, with `separator` between them.
    pub fn separated<T>(
        &mut self,
        separator: &'static str,
        rule: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.take_if(separator) {
            items.push(rule(self)?);
        }
        Ok(items)
    }
}
