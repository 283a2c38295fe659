//! Rows of cells, as spreadsheets, pandas and R save them.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};
use statemill_runtime::text::Text;
use statemill_runtime::{Error, Result};

/// The space comes last, since it also stands inside cells. It then stands for any blanks.
pub const SEPARATORS: [u8; 5] = [b';', b'\t', b',', b'|', b' '];
/// How many lines of titles and blanks may stand above a table.
pub const MAX_TITLE_LINES: usize = 100;

fn reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

/// The cells of `row`, without the empty ones at its end. Quotes may follow a space.
fn cells(row: &StringRecord, separator: u8) -> Vec<&str> {
    let pieces = row
        .iter()
        .flat_map(|cell| {
            cell.split(move |c: char| separator == b' ' && c != ' ' && c.is_whitespace())
        })
        .map(str::trim);
    let mut cells: Vec<_> = pieces
        .filter(|cell| separator != b' ' || !cell.is_empty())
        .map(|cell| cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell))
        .collect();
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}

/// The cells of one line.
pub fn split(line: &str, separator: u8) -> Vec<String> {
    let row =
        reader(separator).from_reader(line.as_bytes()).into_records().next().and_then(Result::ok);
    cells(&row.unwrap_or_default(), separator).into_iter().map(String::from).collect()
}

/// A column's title without its case, spaces and punctuation.
pub fn plain(title: &str) -> String {
    title.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

/// Calls `visit` with each row that is not empty, and gives its errors their line.
pub fn for_each_row(
    text: Text,
    separator: u8,
    mut visit: impl FnMut(&[&str]) -> Result<()>,
) -> Result<()> {
    let (name, lines_above) = (text.name().to_owned(), text.position().line - 1);
    let (mut rows, mut row) =
        (reader(separator).from_reader(text.chain(&b"\n"[..])), StringRecord::new());
    loop {
        let outcome = match rows.read_record(&mut row) {
            Ok(false) => return Ok(()),
            Ok(true) => Some(cells(&row, separator))
                .filter(|cells| !cells.is_empty())
                .map_or(Ok(()), |cells| visit(&cells)),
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

/// `name` as a cell that a spreadsheet will not run as a formula.
pub fn escape(name: &str) -> String {
    if is_risky(name) { format!("'{name}") } else { name.into() }
}

/// Undoes [`escape`].
pub fn unescape(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|name| is_risky(name)).unwrap_or(cell)
}

fn is_risky(name: &str) -> bool {
    name.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '#'])
        && name.parse::<f64>().is_err()
}
