//! Rows of cells, as spreadsheets, pandas and R save them.
//!
//! The first lines of a table are its *head*. They decide the separator, and show a reader what
//! the table is like before it reads all of it.

mod cells;
mod layout;
mod numbers;
mod separator;
mod workbook;

use std::io::{self, BufRead, BufReader, Read};

use csv::StringRecord;
use statemill_runtime::text::{Text, list, quote};
use statemill_runtime::{Error, Result};

pub use statemill_runtime::files::unescape_cell as unescape;

use self::cells::{csv_reader, tidy};
pub use self::cells::{find_title, plain};
pub use self::layout::{Layout, Roles};
pub use self::numbers::{Numbers, is_number};
use self::separator::{MAX_TITLE_LINES, Separator};

const MAX_ROW_BYTES: u64 = 64 << 20;
/// The head ends after this many bytes, once it has a few lines.
const HEAD_BYTES: usize = 128 << 10;
const FEWEST_HEAD_LINES: usize = 8;

/// A file as text. A workbook's sheet has been turned into CSV.
pub struct Contents<'a> {
    pub text: Text<'a>,
    pub is_workbook: bool,
}

impl<'a> Contents<'a> {
    pub fn open(name: &str, mut source: impl Read + 'a, layout: &Layout) -> Result<Self> {
        let in_file = |error: Error| error.at(name);
        let mut start = Vec::new();
        let read = source.by_ref().take(4).read_to_end(&mut start);
        read.map_err(|error| in_file(error.into()))?;
        let is_workbook = workbook::is_workbook(&start);
        let source = io::Cursor::new(start).chain(source);
        let text = if is_workbook {
            let csv = workbook::to_csv(source, layout.sheet.as_deref()).map_err(in_file)?;
            Text::new(name, io::Cursor::new(csv))
        } else {
            Text::new(name, source)
        };
        Ok(Self { text, is_workbook })
    }
}

/// A line of the head that is not empty.
pub struct Row {
    pub line: u64,
    /// Without the empty ones at its end.
    pub cells: Vec<String>,
}

impl Row {
    pub fn cells(&self) -> Vec<&str> {
        self.cells.iter().map(String::as_str).collect()
    }
}

pub struct Table<'a> {
    pub name: String,
    pub head: Vec<Row>,
    /// Whether the head is all that there is.
    pub is_short: bool,
    /// How its numbers are written.
    pub numbers: Numbers,
    separator: Separator,
    lines: Vec<Vec<u8>>,
    rest: BufReader<Text<'a>>,
}

impl<'a> Table<'a> {
    /// A separator under which some line `is_header` wins. Else the lines vote, and if the table
    /// `holds_numbers` only those that show some.
    pub fn open(
        contents: Contents<'a>,
        layout: &Layout,
        holds_numbers: bool,
        is_header: impl Fn(&[&str]) -> bool,
    ) -> Result<Self> {
        let name = contents.text.name().to_owned();
        let mut rest = BufReader::with_capacity(1 << 16, contents.text);
        let lines = read_head(&mut rest).map_err(|error| error.at(&name))?;
        let texts = Vec::from_iter(lines.iter().map(|line| String::from_utf8_lossy(line)));
        let separator = match &layout.separator {
            _ if contents.is_workbook => Separator::COMMA,
            Some(separator) => separator.parse()?,
            None => Separator::detect(&texts, holds_numbers, is_header),
        };
        let rows =
            texts.iter().zip(1..).map(|(text, line)| Row { line, cells: separator.split(text) });
        let head = rows.filter(|row| !row.cells.is_empty()).collect();
        let decimal = if contents.is_workbook { Some("point") } else { layout.decimal.as_deref() };
        let numbers = Numbers::new(decimal, separator == Separator::SEMICOLON)?;
        let is_short = rest.fill_buf()?.is_empty();
        Ok(Self { name, head, is_short, numbers, separator, lines, rest })
    }

    /// Whether blanks separate the cells, as they do the words of a sentence.
    pub fn is_words(&self) -> bool {
        self.separator == Separator::BLANKS
    }

    /// Takes each line for one cell.
    pub fn keep_lines_whole(&mut self) {
        self.separator = Separator::NONE;
        for row in &mut self.head {
            let line = String::from_utf8_lossy(&self.lines[row.line as usize - 1]);
            row.cells = self.separator.split(&line);
        }
    }

    /// The rows that could be a header.
    pub fn top(&self) -> &[Row] {
        &self.head[..self.head.len().min(MAX_TITLE_LINES + 1)]
    }

    /// The error that no row has all the columns that were `named`.
    pub fn lacks<const N: usize>(&self, named: &Roles<N>) -> Error {
        let error =
            Error::input(format!("no row has all the columns {}", list(named.names().iter())));
        let widest = self.top().iter().rev().max_by_key(|row| row.cells.len());
        let titles = widest.map(Row::cells).unwrap_or_default();
        error.at(&self.name).with_help(format!("the titles seem to be {}", list(titles.iter())))
    }

    /// Shows the numbers in one `column` of the head, from the line `first` on, to [`Self::numbers`].
    pub fn preview(&mut self, first: u64, column: usize) {
        let rows = self.head.iter().filter(|row| row.line >= first);
        rows.filter_map(|row| row.cells.get(column)).for_each(|cell| self.numbers.observe(cell));
    }

    /// Calls `visit` with each row that is not empty, from the line `first` on, and gives its errors
    /// their line.
    pub fn for_each_row(
        self,
        first: u64,
        mut visit: impl FnMut(Line, &mut Numbers) -> Result<()>,
    ) -> Result<()> {
        let Self { name, lines, rest, separator, mut numbers, .. } = self;
        let head = lines[first as usize - 1..].concat();
        let source = head.chain(rest).chain(&b"\n"[..]);
        let mut previous = first - 1;
        let visit = |number: u64, cells: &[&str]| {
            let follows_gap = number > std::mem::replace(&mut previous, number) + 1;
            visit(Line { number, cells, follows_gap, separator }, &mut numbers)
        };
        match separator.byte() {
            Some(byte) => delimited(&name, source, first, byte, visit),
            None => line_by_line(&name, source, first, separator, visit),
        }
    }
}

/// A row that is being read.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u64,
    /// Without the empty ones at its end. There is at least one.
    pub cells: &'a [&'a str],
    /// Whether an empty line stands above it.
    pub follows_gap: bool,
    separator: Separator,
}

impl<'a> Line<'a> {
    pub fn cell(self, column: usize) -> &'a str {
        self.cells.get(column).copied().unwrap_or_default()
    }

    /// The first cell that is not empty.
    pub fn first(self) -> &'a str {
        self.cells.iter().copied().find(|cell| !cell.is_empty()).unwrap_or_default()
    }

    /// Whether it starts as a note does: with a star, or with a word and a colon.
    pub fn is_marked_as_note(self) -> bool {
        self.first().starts_with(['*', '†'])
            || self.first().ends_with(':')
            || self.first().contains(": ")
    }

    /// Whether it is marked as a note, stands under an empty line, or is a lone cell.
    pub fn looks_like_note(self) -> bool {
        self.follows_gap
            || self.is_marked_as_note()
            || self.cells.iter().filter(|cell| !cell.is_empty()).count() == 1
    }

    /// Whether it is the `header` again, as in files that were joined.
    pub fn repeats(self, header: &[String]) -> bool {
        let cells = self.cells.iter().map(|cell| cell.trim_matches(['\u{feff}', '"']));
        self.cells.len() == header.len()
            && cells.zip(header).all(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    pub fn quoted(self) -> String {
        quote(&self.cells.join(&char::from(self.separator.byte().unwrap_or(b' ')).to_string()))
    }
}

/// The notes under a table. A row of the table after them shows that they were spoilt rows.
#[derive(Default)]
pub struct Footnotes(Option<(u64, String)>);

impl Footnotes {
    pub fn have_begun(&self) -> bool {
        self.0.is_some()
    }

    pub fn add(&mut self, line: Line) {
        self.0.get_or_insert_with(|| (line.number, line.quoted()));
    }

    /// Fails if there has been one.
    pub fn forbid(&self) -> Result<()> {
        let Some((line, text)) = &self.0 else { return Ok(()) };
        Err(Error::input(format!(
            "the table goes on after {text} in line {line}, which is no row of it"
        )))
    }

    pub fn warning(self) -> Option<String> {
        self.0.map(|(line, text)| format!("from line {line} on, {text} is taken for a footnote"))
    }
}

fn read_head(source: &mut impl BufRead) -> Result<Vec<Vec<u8>>> {
    let mut lines = Vec::new();
    let mut bytes = 0;
    while bytes < HEAD_BYTES || lines.len() < FEWEST_HEAD_LINES {
        let mut line = Vec::new();
        if read_line(source, &mut line)? == 0 {
            break;
        }
        if line.contains(&0) {
            return Err(Error::input("this is not a text file"));
        }
        bytes += line.len();
        lines.push(line);
    }
    Ok(lines)
}

fn read_line(source: &mut impl BufRead, line: &mut Vec<u8>) -> Result<usize> {
    let length = source.take(MAX_ROW_BYTES).read_until(b'\n', line)?;
    if length as u64 == MAX_ROW_BYTES { Err(too_long()) } else { Ok(length) }
}

fn too_long() -> Error {
    Error::limit(format!("a row is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20))
}

fn not_utf8() -> Error {
    Error::input("this is not UTF-8 text").with_help("save it as CSV UTF-8")
}

fn delimited(
    name: &str,
    source: impl Read,
    first: u64,
    separator: u8,
    mut visit: impl FnMut(u64, &[&str]) -> Result<()>,
) -> Result<()> {
    let mut rows = csv_reader(source.take(MAX_ROW_BYTES), separator);
    let mut record = StringRecord::new();
    loop {
        let outcome = rows.read_record(&mut record);
        // The reader stands past the row's line end, which even the last row has.
        let line = first + rows.position().line() - 2;
        let outcome = match outcome.map_err(csv::Error::into_kind) {
            _ if rows.get_ref().limit() == 0 => Err(too_long()),
            Ok(false) => return Ok(()),
            Ok(true) => match &tidy(&record)[..] {
                [] => Ok(()),
                cells => visit(line, cells),
            },
            Err(csv::ErrorKind::Io(error)) => return Err(error.into()),
            Err(_) => Err(not_utf8()),
        };
        outcome.map_err(|error| error.at(format_args!("{name}:{line}")))?;
        rows.get_mut().set_limit(MAX_ROW_BYTES);
    }
}

fn line_by_line(
    name: &str,
    mut source: impl BufRead,
    first: u64,
    separator: Separator,
    mut visit: impl FnMut(u64, &[&str]) -> Result<()>,
) -> Result<()> {
    let mut bytes = Vec::new();
    for line in first.. {
        let in_line = |error: Error| error.at(format_args!("{name}:{line}"));
        bytes.clear();
        if read_line(&mut source, &mut bytes).map_err(in_line)? == 0 {
            break;
        }
        let text = String::from_utf8_lossy(&bytes);
        // A comment may be in any encoding.
        if matches!(text, std::borrow::Cow::Owned(_)) && !text.starts_with(['%', '#']) {
            return Err(in_line(not_utf8()));
        }
        let owned;
        let cells: Vec<&str> = if separator == Separator::BLANKS && !text.contains('"') {
            text.split_whitespace().collect()
        } else {
            owned = separator.split(&text);
            owned.iter().map(String::as_str).collect()
        };
        if !cells.is_empty() {
            visit(line, &cells).map_err(in_line)?;
        }
    }
    Ok(())
}

/// Calls `visit` with the words of each line of a format that has no other separator.
pub fn for_each_line(text: Text, mut visit: impl FnMut(&[&str]) -> Result<()>) -> Result<()> {
    let name = text.name().to_owned();
    let first = text.position().line;
    line_by_line(&name, BufReader::new(text), first, Separator::BLANKS, |_, words| visit(words))
}

pub fn expected(what: &str, words: &[&str]) -> Error {
    Error::input(format!("expected {what}, not {}", quote(&words.join(" "))))
}
