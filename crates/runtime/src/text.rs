//! Users' text: reading it as a stream with its place, and quoting it in messages.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::files::Unpacked;
use crate::{Error, Result};

/// How far [`Text::lookahead`] sees.
pub const LOOKAHEAD: usize = 1 << 16;

/// A user's text for a message: in backticks, cut short, with control characters spelled out.
pub fn quote(text: &str) -> String {
    const LONGEST: usize = 80;
    let mut quoted = String::from("`");
    for c in text.chars().take(LONGEST) {
        if c.is_control() { quoted.extend(c.escape_default()) } else { quoted.push(c) }
    }
    quoted + if text.chars().nth(LONGEST).is_some() { "...`" } else { "`" }
}

/// `text` without what would steer a terminal. Lines and tabs stay, and JSON stays JSON.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        let turns_the_line = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        turns_the_line || (c.is_control() && !matches!(c, '\n' | '\t'))
    };
    if !text.contains(steers) {
        return text.into();
    }
    let shown = |c: char| if steers(c) { format!("\\u{:04x}", c as u32) } else { c.into() };
    text.chars().map(shown).collect()
}

/// The first few of `names`, quoted, for a message.
pub fn list(names: impl ExactSizeIterator<Item: AsRef<str>>) -> String {
    const SHOWN: usize = 8;
    let hidden = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).map(|name| quote(name.as_ref())).collect::<Vec<_>>().join(", ");
    if hidden == 0 { shown } else { format!("{shown} and {hidden} more") }
}

/// The error that `text` spells no variant of `E`, for strum's `parse_err_fn`.
pub fn not_one_of<E: strum::VariantNames>(text: &str) -> Error {
    let names = match E::VARIANTS {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        alone => alone.concat(),
    };
    Error::input(format!("{} is not {names}", quote(text)))
}

/// A user's text as a string in Graphviz's DOT.
pub fn quote_for_dot(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", escaped.replace('\n', "\\n"))
}

/// A line and column, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line.
    pub line: u64,
    /// The byte within the line.
    pub column: u64,
}

impl Position {
    /// The place of byte `offset` in `text`.
    pub fn in_text(text: &str, offset: usize) -> Self {
        let mut lines = text.as_bytes()[..offset].rsplit(|&byte| byte == b'\n');
        let column = lines.next().map_or(0, <[u8]>::len) as u64 + 1;
        Self { line: lines.count() as u64 + 1, column }
    }
}

impl Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

/// A named stream of text, unpacked and without a byte order mark, whose lines end in `\n` alone.
pub struct Text<'a> {
    name: String,
    source: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    next: usize,
    ended: bool,
    after_return: bool,
    position: Position,
}

impl<'a> Text<'a> {
    /// Reads `source`, which messages call `name`.
    pub fn new(name: &str, source: impl Read + 'a) -> Self {
        Self {
            name: name.to_owned(),
            source: Box::new(
                DecodeReaderBytesBuilder::new().strip_bom(true).build(Unpacked::new(source)),
            ),
            buffer: Vec::new(),
            next: 0,
            ended: false,
            after_return: false,
            position: Position { line: 1, column: 1 },
        }
    }

    /// What messages call the text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The place of the next byte.
    pub fn position(&self) -> Position {
        self.position
    }

    /// The next byte, which stays unread.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>> {
        match self.buffer.get(self.next) {
            Some(&byte) => Ok(Some(byte)),
            None => Ok(self.lookahead()?.first().copied()),
        }
    }

    /// Moves past the byte that [`Self::peek`] returned.
    #[inline]
    pub fn advance(&mut self) {
        if self.buffer[self.next] == b'\n' {
            self.position = Position { line: self.position.line + 1, column: 0 };
        }
        self.position.column += 1;
        self.next += 1;
    }

    /// Moves past the bytes for which `skipped` holds, and returns the next one, unread.
    #[inline]
    pub fn skip_while(&mut self, skipped: impl Fn(u8) -> bool) -> Result<Option<u8>> {
        loop {
            match self.peek()? {
                Some(byte) if skipped(byte) => self.advance(),
                other => return Ok(other),
            }
        }
    }

    /// Moves to the start of the next line. A NUL byte means that this is no text at all.
    pub fn skip_line(&mut self) -> Result<()> {
        match self.skip_while(|byte| byte != b'\n' && byte != 0)? {
            Some(0) => return Err(self.error_at(self.position, "this is not a text file")),
            Some(_) => self.advance(),
            None => {}
        }
        Ok(())
    }

    /// At least the next [`LOOKAHEAD`] bytes, or all that are left. They stay unread.
    pub fn lookahead(&mut self) -> Result<&[u8]> {
        while !self.ended && self.buffer.len() - self.next < LOOKAHEAD {
            self.read_more().map_err(|error| Error::from(error).at(&self.name))?;
        }
        Ok(&self.buffer[self.next..])
    }

    /// The rest of this line, as far as the lookahead goes. It stays unread.
    pub fn rest_of_line(&mut self) -> Result<String> {
        let line = self.lookahead()?.split(|&byte| byte == b'\n').next().unwrap_or_default();
        Ok(String::from_utf8_lossy(line).into_owned())
    }

    /// All the rest of the text, which is refused if it is longer than `limit` bytes.
    pub fn read_to_bytes(&mut self, limit: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > limit {
            let (count, unit) =
                if limit < 1 << 30 { (limit >> 20, "MiB") } else { (limit >> 30, "GiB") };
            let why = format!("it is longer than the limit of {count} {unit}");
            return Err(Error::limit(why).at(&self.name));
        }
        Ok(bytes)
    }

    /// The same, with U+FFFD for whatever is not UTF-8.
    pub fn read_to_string(&mut self, limit: usize) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read_to_bytes(limit)?).into_owned())
    }

    /// An input error at `position` in this text.
    pub fn error_at(&self, position: Position, message: impl Display) -> Error {
        Error::input(message).at(format_args!("{}:{position}", self.name))
    }

    fn read_more(&mut self) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.next));
        let mut chunk = Vec::with_capacity(LOOKAHEAD);
        self.ended =
            self.source.by_ref().take(LOOKAHEAD as u64).read_to_end(&mut chunk)? < LOOKAHEAD;
        if !self.after_return && !chunk.contains(&b'\r') {
            self.buffer.append(&mut chunk);
            return Ok(());
        }
        chunk.retain_mut(|byte| {
            let ends_a_pair = self.after_return && *byte == b'\n';
            self.after_return = *byte == b'\r';
            if self.after_return {
                *byte = b'\n';
            }
            !ends_a_pair
        });
        self.buffer.append(&mut chunk);
        Ok(())
    }
}

/// Hands the rest of the text to another parser, which then keeps track of the place.
impl Read for Text<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.peek().map_err(io::Error::other)?;
        let count = (&self.buffer[self.next..]).read(out)?;
        self.next += count;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(bytes: &[u8]) -> String {
        io::read_to_string(Text::new("t", bytes)).unwrap()
    }

    #[test]
    fn line_ends_and_byte_order_marks_disappear() {
        assert_eq!(read_all(b"\xef\xbb\xbfa\r\nb\rc\n\r\n"), "a\nb\nc\n\n");
        assert_eq!(read_all(b"\xff\xfea\0\r\0\n\0"), "a\n");
    }

    #[test]
    fn a_line_end_may_straddle_two_reads() {
        let line = "x".repeat(LOOKAHEAD - 1);
        assert_eq!(read_all(format!("{line}\r\ny").as_bytes()), format!("{line}\ny"));
    }

    #[test]
    fn errors_name_the_place() {
        let mut text = Text::new("t", &b"title\r  9"[..]);
        text.skip_line().unwrap();
        text.skip_while(|byte| byte == b' ').unwrap();
        assert_eq!(text.error_at(text.position(), "odd").to_string(), "t:2:3: odd");
    }

    #[test]
    fn quoted_text_cannot_steer_a_terminal() {
        assert_eq!(quote("é\x1b[2J\n"), "`é\\u{1b}[2J\\n`");
        assert_eq!(quote(&"a".repeat(500)).len(), 85);
        assert_eq!(printable("é\x1b[2J\r\u{9b}\n"), "é\\u001b[2J\\u000d\\u009b\n");
    }
}
