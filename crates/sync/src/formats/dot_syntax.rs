//! The nodes and edges of Graphviz's DOT, with the places that messages need.

use std::collections::HashMap;

use statemill_runtime::text::quote;

/// A byte offset, and what is wrong there.
pub type Fault = (usize, String);

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A bare word, a number, or a string without its quotes.
    Id(String),
    /// What stands between `<` and `>`.
    Html(String),
    Symbol(&'static str),
    End,
}

pub type Attributes = HashMap<String, Token>;

/// A node if it has one name, and otherwise the edges along its names.
pub struct Statement {
    pub offset: usize,
    pub names: Vec<String>,
    pub attributes: Attributes,
}

const SYMBOLS: [&str; 11] = ["->", "--", "{", "}", "[", "]", "=", ";", ",", ":", "+"];

pub struct Parser<'a> {
    text: &'a str,
    /// Where `token` starts and ends.
    offset: usize,
    end: usize,
    token: Token,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self, Fault> {
        let mut parser = Self { text, offset: 0, end: 0, token: Token::End };
        parser.take().map(|_| parser)
    }

    /// The statements of the next graph, if there is one. Subgraphs only group them.
    pub fn graph(&mut self) -> Result<Option<Vec<Statement>>, Fault> {
        if self.token == Token::End {
            return Ok(None);
        }
        self.take_keyword("strict")?;
        if !self.take_keyword("digraph")? {
            return Err(self.unexpected("`digraph`"));
        }
        if !self.take_symbol("{")? {
            self.id()?;
            self.expect("{")?;
        }
        let (mut statements, mut depth) = (Vec::new(), 1usize);
        while depth > 0 {
            if self.take_keyword("subgraph")? && self.token != Token::Symbol("{") {
                self.id()?;
            }
            match self.token {
                Token::Symbol("{") => depth += 1,
                Token::Symbol("}") => depth -= 1,
                Token::Symbol(";" | ",") => {}
                _ => {
                    statements.extend(self.statement()?);
                    continue;
                }
            }
            self.take()?;
        }
        self.take_symbol(";").map(|_| Some(statements))
    }

    fn statement(&mut self) -> Result<Option<Statement>, Fault> {
        if self.take_keyword("graph")? || self.take_keyword("node")? || self.take_keyword("edge")? {
            return self.attributes().map(|_| None);
        }
        let (offset, mut names) = (self.offset, vec![self.node()?]);
        if self.take_symbol("=")? {
            return self.value().map(|_| None);
        }
        while self.take_symbol("->")? {
            names.push(self.node()?);
        }
        Ok(Some(Statement { offset, names, attributes: self.attributes()? }))
    }

    /// A name, without the port that may follow it.
    fn node(&mut self) -> Result<String, Fault> {
        let name = self.id()?;
        while self.take_symbol(":")? {
            self.id()?;
        }
        Ok(name)
    }

    fn attributes(&mut self) -> Result<Attributes, Fault> {
        let mut attributes = Attributes::new();
        while self.take_symbol("[")? {
            while !self.take_symbol("]")? {
                let name = self.id()?.to_lowercase();
                self.expect("=")?;
                attributes.insert(name, self.value()?);
                while self.take_symbol(",")? || self.take_symbol(";")? {}
            }
        }
        Ok(attributes)
    }

    fn value(&mut self) -> Result<Token, Fault> {
        if let Token::Html(_) = self.token { self.take() } else { self.id().map(Token::Id) }
    }

    fn id(&mut self) -> Result<String, Fault> {
        let mut id = String::new();
        loop {
            let Token::Id(part) = &self.token else { return Err(self.unexpected("a name")) };
            id += part;
            self.take()?;
            if !self.take_symbol("+")? {
                return Ok(id);
            }
        }
    }

    fn take_keyword(&mut self, keyword: &str) -> Result<bool, Fault> {
        let is_next = self.text[self.offset..self.end].eq_ignore_ascii_case(keyword);
        if is_next { self.take().map(|_| true) } else { Ok(false) }
    }

    fn take_symbol(&mut self, symbol: &'static str) -> Result<bool, Fault> {
        if self.token == Token::Symbol(symbol) { self.take().map(|_| true) } else { Ok(false) }
    }

    fn expect(&mut self, symbol: &'static str) -> Result<(), Fault> {
        if self.take_symbol(symbol)? {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{symbol}`")))
        }
    }

    fn unexpected(&self, expected: &str) -> Fault {
        let found = if self.token == Token::End {
            "the end".into()
        } else {
            quote(&self.text[self.offset..self.end])
        };
        (self.offset, format!("expected {expected}, not {found}"))
    }

    /// Returns the token, and reads the next.
    fn take(&mut self) -> Result<Token, Fault> {
        let rest = skip_blanks(&self.text[self.end..]);
        self.offset = self.text.len() - rest.len();
        let (token, length) = next_token(rest)
            .ok_or_else(|| (self.offset, format!("{} is not closed", quote(rest))))?;
        self.end = self.offset + length;
        Ok(std::mem::replace(&mut self.token, token))
    }
}

pub fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = [("//", "\n"), ("#", "\n"), ("/*", "*/")]
            .into_iter()
            .find(|(start, _)| text.starts_with(start));
        let Some((_, end)) = end else { return text };
        text = text.split_once(end).map_or("", |(_, after)| after);
    }
}

fn next_token(text: &str) -> Option<(Token, usize)> {
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        return Some((Token::Symbol(symbol), symbol.len()));
    }
    let (mut characters, mut depth, mut string) = (text.char_indices().skip(1), 1, String::new());
    match text.chars().next() {
        None => Some((Token::End, 0)),
        Some('<') => characters.find_map(|(offset, c)| {
            depth += i64::from(c == '<') - i64::from(c == '>');
            (depth == 0).then(|| (Token::Html(text[1..offset].into()), offset + 1))
        }),
        Some('"') => loop {
            match characters.next()? {
                (offset, '"') => return Some((Token::Id(string), offset + 1)),
                (_, '\\') => match characters.next()?.1 {
                    '\n' => {}
                    'n' | 'l' | 'r' => string.push('\n'),
                    escaped => string.push(escaped),
                },
                (_, c) => string.push(c),
            }
        },
        Some(_) => {
            let ends = |&(offset, c): &(usize, char)| {
                c.is_whitespace()
                    || c == '"'
                    || text[offset..].starts_with("//")
                    || SYMBOLS.iter().any(|symbol| text[offset..].starts_with(symbol))
            };
            let end = characters.find(ends).map_or(text.len(), |(offset, _)| offset);
            Some((Token::Id(text[..end].into()), end))
        }
    }
}
