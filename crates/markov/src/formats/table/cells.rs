//! The text of cells and titles.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

pub fn csv_reader<R: Read>(source: R, separator: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source)
}

/// The cells of `record`, without the empty ones at its end. Quotes may follow a space.
pub fn tidy(record: &StringRecord) -> Vec<&str> {
    let mut cells = Vec::from_iter(record.iter().map(unquoted));
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}

#[inline]
fn unquoted(cell: &str) -> &str {
    let is_bare = |byte: Option<&u8>| byte.is_some_and(|byte| (b'#'..0x7f).contains(byte));
    if is_bare(cell.as_bytes().first()) && is_bare(cell.as_bytes().last()) {
        return cell;
    }
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// A column's title without its case, spaces and punctuation.
pub fn plain(title: &str) -> String {
    title.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

/// The first of `names` that is among `titles`, as a column's number.
pub fn find_title(titles: &[String], names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| titles.iter().position(|title| title == name))
}
