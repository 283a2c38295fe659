//! Cutting C text into tokens, with its plain macros and typedefs written out.

use std::collections::HashMap;
use std::fmt::Display;

use statemill_runtime::message::field;
use statemill_runtime::text::quote;
pub use statemill_runtime::tokens::Token;
use statemill_runtime::{Error, Result, tokens};

use super::limits::{MAX_LENGTH, MAX_NESTING, MAX_TOKENS};

/// The characters that an error shows on each side of its place.
const CONTEXT: usize = 40;
const LONG_SYMBOLS: [&str; 20] = [
    "<<=", ">>=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<", ">>", "<=", ">=", "==",
    "!=", "&&", "||", "++", "--",
];

pub fn is_name(token: Token) -> bool {
    token.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

pub fn tokenize(text: &str) -> Result<Vec<Token<'_>>> {
    if text.len() > MAX_LENGTH {
        return Err(Error::limit(format!(
            "an expression may be {MAX_LENGTH} bytes long and nest {MAX_NESTING} deep, and this one is longer"
        )));
    }
    let skip = |rest| {
        let rest = skip_blanks(str::trim_start_matches(rest, '\u{feff}'));
        rest.strip_prefix("std::").unwrap_or(rest)
    };
    let written = tokens::split(text, skip, token_length);
    let mut macros = Macros { text, all: HashMap::new(), written_out: 0 };
    let mut tokens = Vec::new();
    let mut rest = &written[..];
    while let Some(&first) = rest.first() {
        let length = match first.text {
            "#" => macros.directive(rest)?,
            "typedef" => macros.typedef(rest)?,
            _ => macros.write_out(first, &mut tokens).map(|()| 1)?,
        };
        rest = &rest[length..];
    }
    Ok(tokens)
}

struct Macros<'a> {
    text: &'a str,
    all: HashMap<&'a str, Vec<Token<'a>>>,
    written_out: usize,
}

impl<'a> Macros<'a> {
    /// Obeys the line that `tokens` start with, and returns the number of its tokens.
    fn directive(&mut self, tokens: &[Token<'a>]) -> Result<usize> {
        let start = tokens[0].offset;
        let end = start + self.text[start..].find('\n').unwrap_or(self.text.len() - start);
        let line = &tokens[..tokens.partition_point(|token| token.offset < end)];
        match line {
            [_, word, ..] if matches!(word.text, "include" | "pragma") => {}
            [_, word, name, body @ ..] if word.text == "define" => {
                if self.text[name.offset + name.text.len()..].starts_with('(') {
                    return Err(unsupported(self.text, *name, "a macro with parameters"));
                }
                self.define(name.text, body)?;
            }
            _ => {
                let word = line.get(1).map_or("", |word| word.text);
                return Err(unsupported(self.text, line[0], quote(&format!("#{word}"))));
            }
        }
        Ok(line.len())
    }

    /// Notes the `typedef` that `tokens` start with, and returns the number of its tokens.
    fn typedef(&mut self, tokens: &[Token<'a>]) -> Result<usize> {
        let opens =
            tokens.iter().find(|&&token| !is_name(token)).is_some_and(|token| token.text == "{");
        let closed = tokens.iter().position(|token| !opens || token.text == "}").unwrap_or(0);
        let end =
            tokens[closed..].iter().position(|token| token.text == ";").map(|end| closed + end);
        match end.map(|end| &tokens[1..end]) {
            Some([body @ .., name]) if is_name(*name) => {
                self.define(name.text, body).map(|()| body.len() + 3)
            }
            _ => Err(unsupported(self.text, tokens[0], "this `typedef`")),
        }
    }

    fn define(&mut self, name: &'a str, body: &[Token<'a>]) -> Result<()> {
        let mut tokens = Vec::new();
        body.iter().try_for_each(|&token| self.write_out(token, &mut tokens))?;
        self.all.insert(name, tokens);
        Ok(())
    }

    fn write_out(&mut self, token: Token<'a>, tokens: &mut Vec<Token<'a>>) -> Result<()> {
        let replacement =
            self.all.get(token.text).map_or(std::slice::from_ref(&token), Vec::as_slice);
        self.written_out += replacement.len();
        if self.written_out > MAX_TOKENS {
            return Err(error_at(
                self.text,
                token.offset,
                format!("the macros come to more than {MAX_TOKENS} tokens"),
            ));
        }
        tokens.extend(replacement);
        Ok(())
    }
}

/// The error for C that only a compiler takes.
pub fn unsupported(text: &str, token: Token, what: impl Display) -> Error {
    error_at(text, token.offset, format!("{what} is not supported in an expression"))
        .with_help(format!("put the code in a file, and give that to {}", field("c")))
}

/// An error at byte `offset` of `text`, with the line around it and a caret underneath.
pub fn error_at(text: &str, offset: usize, message: impl Display) -> Error {
    let (before, _) = text.split_at(offset);
    let line_start = before.rfind('\n').map_or(0, |end| end + 1);
    let column = before[line_start..].chars().count();
    let line = text[line_start..].lines().next().unwrap_or_default();
    let shown = line.chars().skip(column.saturating_sub(CONTEXT)).take(2 * CONTEXT);
    let excerpt: String = shown.map(|c| if c.is_control() { ' ' } else { c }).collect();
    let indent = " ".repeat(column.min(CONTEXT));
    let line_number = match text.trim().contains('\n') {
        true => format!("line {}, ", before.matches('\n').count() + 1),
        false => String::new(),
    };
    Error::input(format!("{message}\n    {excerpt}\n    {indent}^"))
        .at(format_args!("expression, {line_number}column {}", column + 1))
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        text = if let Some(comment) = text.strip_prefix("//") {
            comment.split_once('\n').map_or("", |(_, after)| after)
        } else if let Some((_, after)) =
            text.strip_prefix("/*").and_then(|comment| comment.split_once("*/"))
        {
            after
        } else {
            return text;
        };
    }
}

pub fn starts_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if starts_number(text) {
        let exponent = if bytes.get(1).is_some_and(|byte| byte.eq_ignore_ascii_case(&b'x')) {
            b'p'
        } else {
            b'e'
        };
        let continues = |pair: &[u8]| match pair[1] {
            b'+' | b'-' => pair[0].eq_ignore_ascii_case(&exponent),
            byte => in_name(byte) || byte == b'.' || byte == b'\'',
        };
        1 + bytes.windows(2).take_while(|pair| continues(pair)).count()
    } else if bytes.first().is_some_and(|&byte| in_name(byte)) {
        // A dot joins the keys of a path such as `max_ulp.error`.
        bytes.iter().take_while(|&&byte| in_name(byte) || byte == b'.').count()
    } else if let Some(symbol) = LONG_SYMBOLS.iter().find(|&symbol| text.starts_with(symbol)) {
        symbol.len()
    } else {
        text.chars().next().map_or(0, char::len_utf8)
    }
}
