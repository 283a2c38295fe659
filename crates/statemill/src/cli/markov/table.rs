//! The flags that say what a table does not show by itself.

use clap::Args;

use crate::markov::Layout;

/// What chains and observations have in common.
#[derive(Args)]
pub struct Table {
    /// Name a table's columns by title or number: from=A,to=B,probability=C; state=A,reward=B; or for `fit` state=A,id=B,time=C, where none means that there is no such column
    #[arg(long, value_name = "ROLE=COLUMN,...")]
    columns: Option<String>,
    /// What stands between cells: comma, semicolon, tab, bar, space or none [default: what the file shows]
    #[arg(long)]
    separator: Option<String>,
    /// The decimal mark of a table: point or comma [default: what its numbers show]
    #[arg(long, value_name = "MARK")]
    decimal: Option<String>,
    /// The sheet of a workbook, by name or number [default: the only one with contents]
    #[arg(long)]
    sheet: Option<String>,
    /// The rows and columns of a chain that hold totals and are no states, or none [default: those that plainly do]
    #[arg(long, value_name = "NAME,...")]
    totals: Option<String>,
    /// Take names that look alike, such as Good and good, for different states
    #[arg(long)]
    distinct_names: bool,
}

impl Table {
    pub fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        layout.columns = self.columns.clone();
        layout.separator = self.separator.clone();
        layout.decimal = self.decimal.clone();
        layout.sheet = self.sheet.clone();
        layout.totals = self.totals.clone();
        layout.distinct_names = self.distinct_names;
        layout
    }
}
