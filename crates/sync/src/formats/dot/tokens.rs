//! The words and symbols of DOT.

use statemill_runtime::Error;
use statemill_runtime::text::quote;

/// A byte offset, and what is wrong there.
pub type Fault = (usize, Error);

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A bare word, a number, or a string without its quotes.
    Id(String),
    /// What stands between `<` and `>`.
    Html(String),
    Symbol(&'static str),
    End,
}

const SYMBOLS: [&str; 11] = ["->", "--", "{", "}", "[", "]", "=", ";", ",", ":", "+"];

pub struct Tokens<'a> {
    text: &'a str,
    /// Where `next` starts.
    pub offset: usize,
    end: usize,
    pub next: Token,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self, Fault> {
        let mut tokens = Self { text, offset: 0, end: 0, next: Token::End };
        tokens.take().map(|_| tokens)
    }

    /// Returns the next token, and reads the one after it.
    pub fn take(&mut self) -> Result<Token, Fault> {
        let rest = skip_blanks(&self.text[self.end..]);
        self.offset = self.text.len() - rest.len();
        let unclosed = || (self.offset, Error::input(format!("{} is not closed", quote(rest))));
        let (token, length) = first_token(rest).ok_or_else(unclosed)?;
        self.end = self.offset + length;
        Ok(std::mem::replace(&mut self.next, token))
    }

    /// A keyword has no quotes, and may be in any case.
    pub fn take_keyword(&mut self, keyword: &str) -> Result<bool, Fault> {
        let is_next = self.text[self.offset..self.end].eq_ignore_ascii_case(keyword);
        if is_next { self.take().map(|_| true) } else { Ok(false) }
    }

    pub fn take_symbol(&mut self, symbol: &'static str) -> Result<bool, Fault> {
        if self.next == Token::Symbol(symbol) { self.take().map(|_| true) } else { Ok(false) }
    }

    pub fn expect(&mut self, symbol: &'static str) -> Result<(), Fault> {
        match self.take_symbol(symbol)? {
            true => Ok(()),
            false => Err(self.unexpected(&format!("`{symbol}`"))),
        }
    }

    /// A name, whose pieces `+` may join.
    pub fn name(&mut self) -> Result<String, Fault> {
        let mut name = String::new();
        loop {
            let (Token::Id(piece) | Token::Html(piece)) = &self.next else {
                return Err(self.unexpected("a name"));
            };
            name += piece;
            self.take()?;
            if !self.take_symbol("+")? {
                return Ok(name);
            }
        }
    }

    /// The value of an attribute.
    pub fn value(&mut self) -> Result<Token, Fault> {
        if let Token::Html(_) = self.next { self.take() } else { self.name().map(Token::Id) }
    }

    pub fn unexpected(&self, expected: &str) -> Fault {
        let found = match self.next {
            Token::End => "the end".into(),
            _ => quote(&self.text[self.offset..self.end]),
        };
        (self.offset, Error::input(format!("expected {expected}, not {found}")))
    }
}

pub fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let comments = [("//", "\n"), ("#", "\n"), ("/*", "*/")];
        let comment = comments.into_iter().find(|(start, _)| text.starts_with(start));
        let Some((start, end)) = comment else { return text };
        text = text[start.len()..].split_once(end).map_or("", |(_, after)| after);
    }
}

/// The token that `text` starts with and its length, unless it is never closed.
fn first_token(text: &str) -> Option<(Token, usize)> {
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        return Some((Token::Symbol(symbol), symbol.len()));
    }
    let mut rest = text.char_indices();
    match rest.next() {
        None => Some((Token::End, 0)),
        Some((_, '<')) => {
            let mut depth = 1;
            rest.find_map(|(offset, c)| {
                depth += i64::from(c == '<') - i64::from(c == '>');
                (depth == 0).then(|| (Token::Html(text[1..offset].into()), offset + 1))
            })
        }
        Some((_, '"')) => {
            let mut string = String::new();
            loop {
                match rest.next()? {
                    (offset, '"') => return Some((Token::Id(string), offset + 1)),
                    (_, '\\') => match rest.next()?.1 {
                        '\n' => {}
                        'n' | 'l' | 'r' => string.push('\n'),
                        escaped => string.push(escaped),
                    },
                    (_, c) => string.push(c),
                }
            }
        }
        Some(_) => {
            let ends = |&(offset, c): &(usize, char)| {
                let mut stops = SYMBOLS.iter().chain(&["\"", "//", "/*"]);
                c.is_whitespace() || stops.any(|stop| text[offset..].starts_with(stop))
            };
            let end = rest.find(ends).map_or(text.len(), |(offset, _)| offset);
            Some((Token::Id(text[..end].into()), end))
        }
    }
}
