//! A CSV file with one transition a row, as people and their spreadsheets save it.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord, Trim};
use statemill_runtime::number::parse_probability;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use crate::chain::{Chain, ChainBuilder};

const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];
/// What the from, to and probability columns may be called, best name first.
const COLUMN_NAMES: [&[&str]; 3] = [
    &["from", "fromstate", "source", "src"],
    &["to", "tostate", "target", "destination", "dest", "dst"],
    &["probability", "transitionprobability", "prob", "p", "weight", "value"],
];
/// How many lines of titles and blanks may stand above the header.
const MAX_TITLE_LINES: u64 = 100;

/// How the rows under a header are laid out.
struct Header {
    separator: u8,
    /// The positions of the from, to and probability columns.
    columns: [usize; 3],
    width: usize,
}

pub fn read(mut text: Text) -> Result<Chain> {
    let name = text.name().to_owned();
    let header = find_header(&mut text)?;
    let lines_above = text.position().line - 1;
    let mut rows = reader(header.separator).from_reader(text.chain(&b"\n"[..]));
    let mut row = StringRecord::new();
    let mut builder = ChainBuilder::default();
    loop {
        let outcome = match rows.read_record(&mut row) {
            Ok(false) => return builder.finish().map_err(|error| error.at(name)),
            Ok(true) => header.add_row(&row, &mut builder),
            Err(error) => match error.into_kind() {
                csv::ErrorKind::Io(error) => return Err(error.into()),
                _ => Err(Error::input("this is not UTF-8 text").with_help("save it as CSV UTF-8")),
            },
        };
        // The reader stands past the row's line end, which even the last row has.
        let line = lines_above + rows.position().line() - 1;
        outcome.map_err(|error| error.at(format_args!("{name}:{line}")))?;
    }
}

fn reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    builder
}

/// Moves past the header and whatever stands above it.
fn find_header(text: &mut Text) -> Result<Header> {
    while text.peek()?.is_some() && text.position().line <= MAX_TITLE_LINES {
        let line = text.rest_of_line()?;
        text.skip_line()?;
        if let Some(header) =
            SEPARATORS.into_iter().find_map(|separator| Header::parse(&line, separator))
        {
            return Ok(header);
        }
    }
    Err(Error::input("no header names the from, to and probability columns")
        .at(text.name())
        .with_help(
            "start the file with the line `from,to,probability`, then one transition a line",
        ))
}

impl Header {
    fn parse(line: &str, separator: u8) -> Option<Self> {
        let row = reader(separator).from_reader(line.as_bytes()).into_records().next()?.ok()?;
        let titles: Vec<String> = fields(&row, separator)
            .map(|title| {
                title.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
            })
            .collect();
        // In a sentence such as "Probability to go from A to B" the spaces separate no columns.
        if separator == b' ' && titles.len() != COLUMN_NAMES.len() {
            return None;
        }
        let [from, to, probability] = COLUMN_NAMES.map(|names| {
            names.iter().find_map(|name| titles.iter().position(|title| title == name))
        });
        Some(Self { separator, columns: [from?, to?, probability?], width: titles.len() })
    }

    fn add_row(&self, row: &StringRecord, builder: &mut ChainBuilder) -> Result<()> {
        let cells = || fields(row, self.separator);
        let [from, to, probability] = self.columns.map(|column| cells().nth(column).unwrap_or(""));
        let is_comment = row[0].starts_with('#') && parse_probability(probability).is_err();
        if is_comment || cells().all(str::is_empty) {
            return Ok(());
        }
        let refuse = |why: &str| {
            let separator = char::from(self.separator).to_string();
            Error::input(format!("{} {why}", quote(&cells().collect::<Vec<_>>().join(&separator))))
        };
        if cells().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(refuse("has more cells than the header").with_help(
                "put quotes around a name or a decimal comma that holds the separator",
            ));
        }
        if [from, to, probability].contains(&"") {
            return Err(refuse("lacks a from state, a to state or a probability"));
        }
        // No probability has thousands, so a comma in one can only be a decimal comma.
        let probability = parse_probability(probability).or_else(|error| {
            parse_probability(&probability.replace(',', ".")).map_err(|_| error)
        })?;
        builder.add(from, to, probability)
    }
}

/// The cells of `row`. A run of spaces is one separator, and quotes may follow a space.
fn fields(row: &StringRecord, separator: u8) -> impl Iterator<Item = &str> {
    row.iter()
        .filter(move |cell| separator != b' ' || !cell.is_empty())
        .map(|cell| cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell))
}
