//! Cutting PRISM's text into tokens, and stepping through them.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use statemill_runtime::Result;
use statemill_runtime::tokens::{Cursor, Lines, split};

use crate::model::syntax::{MAX_NESTING, Place};

const LONG_SYMBOLS: [&str; 8] = ["||", "<=>", "=>", "<=", ">=", "!=", "->", ".."];

pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// `text` without the blanks and comments that it starts with.
fn skip_gaps(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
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
    cursor: Cursor<'a>,
    file: Arc<str>,
    lines: Lines,
    nesting: usize,
    /// Whether it is in the operand of an F, G or X, and in no brackets within that.
    pub is_in_operand: bool,
}

impl<'a> Deref for Parser<'a> {
    type Target = Cursor<'a>;

    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl DerefMut for Parser<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, file: &str) -> Self {
        let cursor = Cursor::in_file(file, text, split(text, skip_gaps, token_length));
        Self { cursor, file: file.into(), lines: Lines::of(text), nesting: 0, is_in_operand: false }
    }

    /// The text of the token `distance` places after the next one.
    pub fn text(&self, distance: usize) -> &'a str {
        self.ahead(distance).text
    }

    pub fn place(&self) -> Place {
        Place { file: self.file.clone(), position: self.lines.position(self.peek().offset) }
    }

    /// Takes the next token if it is a string, and gives what stands between its quotes.
    pub fn take_string(&mut self) -> Option<String> {
        let string = self.text(0).strip_prefix(['"', '“'])?.strip_suffix(['"', '”'])?;
        self.skip(1);
        Some(string.into())
    }

    pub fn name(&mut self) -> Result<String> {
        self.expect_such("a name", is_name).map(|token| token.text.into())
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
        while self.accept(separator) {
            items.push(rule(self)?);
        }
        Ok(items)
    }
}
