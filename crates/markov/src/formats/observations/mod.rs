//! Observed states: one sequence a line, one state a line, or a table with a column of states.

mod columns;
mod dates;
mod lines;
mod order;
mod records;
mod steps;
mod times;

use std::io::Read;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use self::columns::{Columns, STATE_ROLE};
pub use self::dates::DateOrder;
use self::lines::Shape;
pub use self::order::Gaps;
pub use self::records::Settings;
use self::steps::Observations;
use super::table::{Contents, Roles, Table};

pub fn read(
    name: &str,
    source: impl Read,
    settings: Settings,
    monitor: Monitor,
) -> Result<Observations> {
    let layout = settings.layout;
    let named = Roles::new(layout, [&["state"], &["id"], &["time"]])?;
    let contents = Contents::open(name, source, layout)?;
    let is_header =
        |cells: &[&str]| layout.header != Some(false) && columns::is_header(&named, cells);
    let mut table = Table::open(contents, layout, false, is_header)?;
    let is_one_column =
        table.top().iter().any(|row| row.cells.len() == 1 && is_header(&row.cells()));
    if table.is_words() && layout.separator.is_none() && is_one_column {
        table.keep_lines_whole();
    }
    let has_no_column = named.is_none(STATE_ROLE);
    let columns = match Columns::find(&table, &named, layout.header)? {
        Some(columns) if !has_no_column => columns,
        _ => {
            match lines::shape(&mut table, layout, has_no_column).map_err(|error| error.at(name))? {
                Shape::Column(columns) => columns,
                Shape::Sequences(shape) => return lines::read(table, &shape, monitor),
            }
        }
    };
    records::read(table, &columns, settings, monitor)
}
