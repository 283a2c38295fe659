//! The words and symbols of DOT.

use std::ops::{Deref, DerefMut};

use statemill_runtime::text::{Position, quote};
use statemill_runtime::tokens::{Cursor, split};
use statemill_runtime::{Error, Result};

/// The value of an attribute.
pub enum Value {
    /// A bare word, a number, or a string without its quotes.
    Text(String),
    /// What stands between `<` and `>`.
    Html(String),
}

#[derive(Clone, Copy)]
pub struct File<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl File<'_> {
    /// Gives `error` the place of the byte at `offset`.
    pub fn locate(self, offset: usize, error: Error) -> Error {
        error.at(format_args!("{}:{}", self.name, Position::in_text(self.text, offset)))
    }
}

pub struct Tokens<'a> {
    pub file: File<'a>,
    cursor: Cursor<'a>,
}

impl<'a> Deref for Tokens<'a> {
    type Target = Cursor<'a>;

    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl DerefMut for Tokens<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

impl<'a> Tokens<'a> {
    pub fn new(file: File<'a>) -> Self {
        let tokens = split(file.text, skip_blanks, |rest| length(rest).unwrap_or(rest.len()));
        Self { file, cursor: Cursor::in_file(file.name, file.text, tokens) }
    }

    /// A keyword has no quotes, and may be in any case.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.take_if(|next| next.eq_ignore_ascii_case(keyword)).is_some()
    }

    /// A name, whose pieces `+` may join.
    pub fn name(&mut self) -> Result<String> {
        let mut name = String::new();
        loop {
            let token = self
                .expect_such("a name", |next| !next.is_empty() && symbol_length(next).is_none())?;
            let text = token.text;
            match text.as_bytes()[0] {
                b'"' | b'<' if length(text).is_none() => {
                    return Err(self.error(token, format_args!("{} is not closed", quote(text))));
                }
                b'"' => unescape(&text[1..text.len() - 1], &mut name),
                b'<' => name += &text[1..text.len() - 1],
                _ => name += text,
            }
            if !self.accept("+") {
                return Ok(name);
            }
        }
    }

    pub fn value(&mut self) -> Result<Value> {
        let is_html = self.peek().text.starts_with('<');
        self.name().map(if is_html { Value::Html } else { Value::Text })
    }
}

pub fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let (rest, end) = match text.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => (text, "\n"),
            [b'/', b'*', ..] => (&text[2..], "*/"),
            _ => return text,
        };
        text = rest.split_once(end).map_or("", |(_, after)| after);
    }
}

fn symbol_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'-', b'>' | b'-', ..] => Some(2),
        [b'{' | b'}' | b'[' | b']' | b'=' | b';' | b',' | b':' | b'+', ..] => Some(1),
        _ => None,
    }
}

/// The length of the token that `text` starts with, unless it is never closed.
fn length(text: &str) -> Option<usize> {
    if let Some(length) = symbol_length(text) {
        return Some(length);
    }
    let mut rest = text.char_indices();
    let last = match rest.next()?.1 {
        '<' => {
            let mut depth = 1;
            rest.find(|&(_, c)| {
                depth += i64::from(c == '<') - i64::from(c == '>');
                depth == 0
            })
        }
        '"' => {
            let mut is_escaped = false;
            rest.find(|&(_, c)| {
                let is_end = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                is_end
            })
        }
        _ => {
            let ends = |&(offset, c): &(usize, char)| {
                let rest = &text[offset..];
                let starts_comment = c == '/' && rest[1..].starts_with(['/', '*']);
                c.is_whitespace() || c == '"' || starts_comment || symbol_length(rest).is_some()
            };
            return Some(rest.find(ends).map_or(text.len(), |(offset, _)| offset));
        }
    };
    last.map(|(offset, _)| offset + 1)
}

fn unescape(string: &str, target: &mut String) {
    let mut rest = string.chars();
    while let Some(c) = rest.next() {
        target.extend(match if c == '\\' { (true, rest.next()) } else { (false, Some(c)) } {
            (true, Some('\n')) => None,
            (true, Some('n' | 'l' | 'r')) => Some('\n'),
            (_, c) => c,
        });
    }
}
