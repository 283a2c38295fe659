//! Observed states: one sequence a line, one state a line, or a table with a column of states.

mod columns;
mod dates;
mod lines;
mod order;
mod records;
mod times;

use std::collections::BTreeMap;
use std::io::Read;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use self::columns::{Columns, STATE_ROLE};
pub use self::dates::DateOrder;
use self::lines::Shape;
pub use self::order::Gaps;
use super::table::{Contents, Layout, Roles, Table, unescape};
use crate::chain::{NameSet, check_size};

/// The last ones are a spreadsheet's errors.
const MISSING: [&str; 12] = [
    "", "na", "nan", "n/a", "null", "<na>", "#n/a", "#div/0!", "#name?", "#num!", "#ref!",
    "#value!",
];

/// What the user has said about a file.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub layout: &'a Layout,
    pub gaps: Option<Gaps>,
    pub dates: Option<DateOrder>,
}

/// The steps between some states.
#[derive(Default)]
pub struct Observations {
    pub states: NameSet,
    pub counts: BTreeMap<(usize, usize), u64>,
    pub sequences: u64,
    /// Each role that a column had, with its title.
    pub used_columns: Vec<(&'static str, String)>,
    pub ignored_columns: Vec<String>,
    pub notes: Vec<String>,
}

fn is_missing(cell: &str) -> bool {
    cell == "NaT" || MISSING.iter().any(|missing| cell.eq_ignore_ascii_case(missing))
}

/// `#2` is a state.
fn is_comment(cell: &str) -> bool {
    !is_missing(cell)
        && cell.strip_prefix('#').is_some_and(|rest| !rest.starts_with(char::is_numeric))
}

impl Observations {
    /// The state in `cell`, unless its value is missing.
    fn state(&mut self, cell: &str) -> Result<Option<usize>> {
        if is_missing(cell) {
            return Ok(None);
        }
        let name = unescape(cell);
        let known = self.states.get_index_of(name);
        let state = known.unwrap_or_else(|| self.states.insert_full(name.into()).0);
        check_size(self.states.len() as u128, "states").map(|()| Some(state))
    }

    /// Notes a step, or the start of a sequence. A gap in the record is no step.
    fn step(&mut self, previous: &mut Option<usize>, next: Option<usize>) {
        match (*previous, next) {
            (Some(from), Some(to)) => *self.counts.entry((from, to)).or_default() += 1,
            (None, Some(_)) => self.sequences += 1,
            (_, None) => {}
        }
        *previous = next;
    }
}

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
