//! The flags that say what a table does not show by itself.

use clap::Args;

use crate::markov::Layout;

/// What chains and observations have in common.
#[derive(Args)]
pub struct Table {
    /// Name a table's columns by title or number: from=A,to=B,probability=C; state=A,reward=B; or for `fit` state=A,id=B,time=C
    #[arg(long, value_name = "ROLE=COLUMN,...")]
    columns: Option<String>,
    /// What stands between cells: comma, semicolon, tab, bar, space or none [default: what the file shows]
    #[arg(long)]
    separator: Option<String>,
    /// The sheet of a workbook, by name or number [default: the only one with contents]
    #[arg(long)]
    sheet: Option<String>,
}

impl Table {
    pub fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        layout.columns = self.columns.clone();
        layout.separator = self.separator.clone();
        layout.sheet = self.sheet.clone();
        layout
    }
}
