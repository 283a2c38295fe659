//! Writing CSV.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Write;

use crate::Result;

/// A CSV table that is being written. No cell of it runs as a formula in a spreadsheet.
pub struct Table<W: Write>(csv::Writer<W>);

impl<W: Write> Table<W> {
    /// Starts a table with the row of `titles`.
    pub fn new(target: W, titles: impl IntoIterator<Item: Display>) -> Result<Self> {
        let mut table = Self(csv::Writer::from_writer(target));
        table.row_of(titles)?;
        Ok(table)
    }

    /// Adds a row of cells of any types, as in `row(&[&name, &count])`.
    pub fn row(&mut self, cells: &[&dyn Display]) -> Result<()> {
        self.row_of(cells)
    }

    /// Adds a row of cells of one type.
    pub fn row_of(&mut self, cells: impl IntoIterator<Item: Display>) -> Result<()> {
        for cell in cells {
            self.0.write_field(escape_cell(&cell.to_string()).as_bytes())?;
        }
        Ok(self.0.write_record(None::<&[u8]>)?)
    }

    /// Writes what is still buffered.
    pub fn finish(mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

/// `text` as a cell that a spreadsheet will not run as a formula.
pub fn escape_cell(text: &str) -> Cow<'_, str> {
    if is_risky(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`escape_cell`].
pub fn unescape_cell(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_risky(text)).unwrap_or(cell)
}

fn is_risky(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '#'])
        && text.parse::<f64>().is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_numbers_stay_numbers() {
        let mut written = Vec::new();
        let mut table = Table::new(&mut written, ["a,b", "c"]).unwrap();
        table.row(&[&"=1+\"1\"", &-2.5]).unwrap();
        table.finish().unwrap();
        assert_eq!(str::from_utf8(&written), Ok("\"a,b\",c\n\"'=1+\"\"1\"\"\",-2.5\n"));
        assert_eq!(unescape_cell(&escape_cell("'-a")), "'-a");
    }
}
