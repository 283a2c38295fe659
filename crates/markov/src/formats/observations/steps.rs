//! The steps that were seen, and the cells that hold no state.

use std::collections::BTreeMap;

use statemill_runtime::Result;

use crate::formats::builder::check_size;
use crate::formats::table::unescape;
use crate::space::NameSet;

/// The last ones are a spreadsheet's errors.
const MISSING: [&str; 12] = [
    "", "na", "nan", "n/a", "null", "<na>", "#n/a", "#div/0!", "#name?", "#num!", "#ref!",
    "#value!",
];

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

pub fn is_missing(cell: &str) -> bool {
    cell == "NaT" || MISSING.iter().any(|missing| cell.eq_ignore_ascii_case(missing))
}

/// `#2` is a state.
pub fn is_comment(cell: &str) -> bool {
    !is_missing(cell)
        && cell.strip_prefix('#').is_some_and(|rest| !rest.starts_with(char::is_numeric))
}

impl Observations {
    /// The state in `cell`, unless its value is missing.
    pub fn state(&mut self, cell: &str) -> Result<Option<usize>> {
        if is_missing(cell) {
            return Ok(None);
        }
        let name = unescape(cell);
        let known = self.states.get_index_of(name);
        let state = known.unwrap_or_else(|| self.states.insert_full(name.into()).0);
        check_size(self.states.len() as u128, "states").map(|()| Some(state))
    }

    /// Notes a step, or the start of a sequence. A gap in the record is no step.
    pub fn step(&mut self, previous: &mut Option<usize>, next: Option<usize>) {
        match (*previous, next) {
            (Some(from), Some(to)) => *self.counts.entry((from, to)).or_default() += 1,
            (None, Some(_)) => self.sequences += 1,
            (_, None) => {}
        }
        *previous = next;
    }
}
