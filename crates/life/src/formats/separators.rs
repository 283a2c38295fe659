//! What tabs and spaces mean in a pattern that is drawn cell by cell.
//!
//! A spreadsheet puts a tab after each cell, and leaves dead ones empty. A matrix may be printed
//! with a space between its cells. Otherwise a space is a dead cell, and a tab may only indent.

use statemill_runtime::{Error, Result};

/// What has been seen of a file, which is read as if it came from a spreadsheet.
#[derive(Default)]
pub struct Separators {
    /// In this line: whether a cell has come, and the spaces and tabs since the last one.
    has_cell: bool,
    spaces: usize,
    tabs: usize,
    /// The characters since the last tab or line end.
    field_len: usize,
    /// The tabs before the first row.
    indentation: Option<usize>,
    /// Whether some tab does more than indent all rows alike.
    has_telling_tab: bool,
    has_long_field: bool,
    has_dot: bool,
    /// Whether two cells had a single space between them, and whether two had anything else.
    has_single_space: bool,
    has_other_gap: bool,
}

/// How to correct the columns, once the whole file has been seen.
pub struct Columns {
    indentation: i128,
    spacing: i128,
}

impl Columns {
    pub fn of(&self, as_read: i128) -> i128 {
        (as_read - self.indentation).div_euclid(self.spacing)
    }
}

impl Separators {
    pub fn line_end(&mut self) {
        self.has_cell = false;
        self.spaces = 0;
        self.tabs = 0;
        self.field_len = 0;
    }

    pub fn space(&mut self) {
        self.spaces += 1;
        self.field_len += 1;
    }

    pub fn tab_ends_an_empty_cell(&mut self) -> bool {
        self.tabs += 1;
        self.has_long_field |= self.field_len > 1;
        std::mem::take(&mut self.field_len) == 0
    }

    pub fn cell(&mut self, is_dot: bool) {
        if self.has_cell {
            self.has_telling_tab |= self.tabs > 0;
            self.has_single_space |= self.spaces == 1;
            self.has_other_gap |= self.spaces != 1;
        } else {
            self.has_telling_tab |= *self.indentation.get_or_insert(self.tabs) != self.tabs;
        }
        self.has_long_field |= self.field_len > 0;
        self.has_dot |= is_dot;
        self.has_cell = true;
        self.spaces = 0;
        self.tabs = 0;
        self.field_len += 1;
    }

    pub fn columns(&self) -> Result<Columns> {
        if self.has_telling_tab && self.has_long_field {
            return Err(Error::input(
                "it has tabs as well as cells side by side, so its columns are unclear",
            )
            .with_help("put a tab between all cells, or write `.` for each dead one and no tabs"));
        }
        let is_spaced = self.has_dot && self.has_single_space && !self.has_other_gap;
        Ok(Columns {
            indentation: if self.has_telling_tab {
                0
            } else {
                self.indentation.unwrap_or(0) as i128
            },
            spacing: if is_spaced { 2 } else { 1 },
        })
    }
}
