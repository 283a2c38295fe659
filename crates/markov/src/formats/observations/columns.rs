//! Which columns of observations hold the states, the ids and the times.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use super::steps::{is_comment, is_missing};
use super::{dates, times};
use crate::formats::table::{Line, Roles, Row, Table, find_title, is_number, plain};

/// The places of the roles in [`Roles`].
pub const STATE_ROLE: usize = 0;
const ID_ROLE: usize = 1;
const TIME_ROLE: usize = 2;

const STATE: [&str; 3] = ["state", "states", "status"];
const ID: [&str; 13] = [
    "sequence",
    "id",
    "seq",
    "subject",
    "patient",
    "customer",
    "user",
    "session",
    "person",
    "participant",
    "account",
    "trajectory",
    "ptnum",
];

/// `patient_id` and `PatientID` are, but `paid` is not.
pub fn is_id_title(title: &str) -> bool {
    let lowercase = title.to_lowercase();
    let stem = lowercase.strip_suffix("id");
    ID.contains(&&*plain(title))
        || stem.is_some_and(|stem| stem.ends_with(['_', ' ', '-', '.']) || ID.contains(&stem))
        || (title.ends_with("ID") || title.ends_with("Id")) && title.contains(char::is_lowercase)
}

/// The column of states: by its title, or as the only one beside ids and times.
fn state_column(cells: &[&str]) -> Option<usize> {
    let titles = Vec::from_iter(cells.iter().map(|title| plain(title)));
    let filled = || (0..cells.len()).filter(|&n| !cells[n].is_empty());
    let is_time = |n: usize| titles[n].len() > 1 && times::TITLES.contains(&&*titles[n]);
    let mut others = filled().filter(|&n| !is_id_title(cells[n]) && !is_time(n));
    let only_other = others.next().filter(|_| others.next().is_none() && filled().count() > 1);
    find_title(&titles, &STATE).or(only_other)
}

pub fn is_header(named: &Roles<3>, cells: &[&str]) -> bool {
    named.find(cells).is_some_and(|[state, ..]| state.or(state_column(cells)).is_some())
}

pub struct Columns {
    pub first_line: u64,
    /// Without a header, their numbers.
    pub titles: Vec<String>,
    pub has_header: bool,
    pub state: usize,
    pub id: Option<usize>,
    pub times: Vec<usize>,
    /// Whether no other column is suspected of being an id.
    is_settled: bool,
}

impl Columns {
    /// A table whose only column starts in the row `top`.
    pub fn single(top: &Row, has_header: bool) -> Self {
        Self {
            first_line: top.line + u64::from(has_header),
            titles: vec![if has_header { top.cells[0].clone() } else { String::new() }],
            has_header,
            state: 0,
            id: None,
            times: Vec::new(),
            is_settled: true,
        }
    }

    pub fn find(table: &Table, named: &Roles<3>, has_header: Option<bool>) -> Result<Option<Self>> {
        let is_candidate = |&(place, row): &(usize, &Row)| {
            let later = &table.head[place + 1..];
            let is_comment = is_comment(&row.cells[0]) && row.cells[0].len() > 1;
            // A sentence is no header, and a sequence such as `day night` has states that recur.
            let is_sentence = table.is_words()
                && later.first().is_some_and(|next| next.cells.len() != row.cells.len());
            let recurs = || {
                let mut others =
                    later.iter().filter(|later| table.is_words() || later.cells != row.cells);
                let is_title = |cell: &String| !cell.is_empty() && row.cells.contains(cell);
                others.any(|other| other.cells.iter().any(is_title))
            };
            let is_titled = || row.cells.iter().any(|title| plain(title) == "state");
            !is_comment
                && is_header(named, &row.cells())
                && (named.any()
                    || has_header != Some(false) && !is_sentence && (is_titled() || !recurs()))
        };
        let Some((place, row)) = table.top().iter().enumerate().find(is_candidate) else {
            return if named.any() { Err(table.lacks(named)) } else { Ok(None) };
        };
        let cells = row.cells();
        let [state, id, time] = named.find(&cells).expect("the row is a header");
        let state = state.or(state_column(&cells)).expect("the row is a header");
        let recurs = table.head[place + 1..]
            .iter()
            .any(|later| later.cells.get(state) == row.cells.get(state));
        let is_header = has_header.unwrap_or(!named.are_numbers() || !recurs);
        if named.are_numbers()
            && has_header.is_none()
            && !recurs
            && !STATE.contains(&&*plain(cells[state]))
        {
            return Err(Error::input(format!("{} may be a title or a state", quote(cells[state])))
                .at(&table.name)
                .with_help(format!(
                    "say {} or {}",
                    field("header").is("yes"),
                    field("header").is("no")
                )));
        }
        let numbers = || (1..=cells.len()).map(|number| number.to_string()).collect();
        let mut columns = Self {
            first_line: row.line + u64::from(is_header),
            titles: if is_header { row.cells.clone() } else { numbers() },
            has_header: is_header,
            state,
            id,
            times: Vec::from_iter(time),
            is_settled: id.is_some() || named.is_none(ID_ROLE),
        };
        columns.recognize(named).map_err(|error| error.at(&table.name))?;
        if columns.times.is_empty() && !named.is_none(TIME_ROLE) {
            columns.times.extend(columns.column_of_dates(&table.head[place + 1..]));
        }
        Ok(Some(columns))
    }

    /// The first ignored column that holds dates in the `rows`, whatever its title. One that stays
    /// the same for each id, as a date of birth does, is no time.
    fn column_of_dates(&self, rows: &[Row]) -> Option<usize> {
        let is_whole =
            |row: &&Row| row.cells.len() == self.titles.len() && row.cells != self.titles;
        let rows = Vec::from_iter(rows.iter().filter(is_whole).map(|row| &row.cells));
        self.ignored().find(|&column| {
            let mut first_of_id = HashMap::new();
            rows.iter().all(|cells| dates::is_date(&cells[column]))
                && rows.iter().any(|cells| {
                    let id = self.id.map(|id| &cells[id]);
                    *first_of_id.entry(id).or_insert(&cells[column]) != &cells[column]
                })
        })
    }

    /// Finds by their titles the ids and the times that the user has not `named`.
    fn recognize(&mut self, named: &Roles<3>) -> Result<()> {
        let others = Vec::from_iter(self.ignored());
        let titled = |name: &str| others.iter().copied().find(|&n| plain(&self.titles[n]) == name);
        let times = Vec::from_iter(times::TITLES.into_iter().filter_map(titled));
        if self.times.is_empty() && !named.is_none(TIME_ROLE) {
            self.times = times;
        }
        if self.is_settled {
            return Ok(());
        }
        let ids = Vec::from_iter(others.iter().copied().filter(|&n| is_id_title(&self.titles[n])));
        if ids.len() > 1 && titled("sequence").is_none() {
            let titles = list(ids.iter().map(|&column| &self.titles[column]));
            return Err(Error::input(format!("any of {titles} may tell the sequences apart"))
                .with_help(self.advice(ids[0])));
        }
        self.id = titled("sequence").or(ids.first().copied());
        self.is_settled = self.id.is_some();
        Ok(())
    }

    pub fn advice(&self, id: usize) -> String {
        let [this, none] =
            [&self.titles[id], "none"].map(|id| field("columns").is(format!("id={id}")));
        format!(
            "{this} takes {} for the id, and {none} reads one sequence",
            quote(&self.titles[id])
        )
    }

    pub fn ignored(&self) -> impl Iterator<Item = usize> {
        (0..self.titles.len()).filter(|column| {
            *column != self.state && Some(*column) != self.id && !self.times.contains(column)
        })
    }

    pub fn suspects(&self) -> Vec<Suspect> {
        let is_time = |column: &usize| times::TITLES.contains(&&*plain(&self.titles[*column]));
        self.ignored()
            .filter(|column| !self.is_settled && !is_time(column))
            .map(Suspect::new)
            .collect()
    }
}

/// What shows whether a column of unknown meaning tells sequences apart.
#[derive(Default)]
pub struct Suspect {
    column: usize,
    hasher: DefaultHashBuilder,
    hashes: HashSet<u64>,
    latest: Option<u64>,
    rows: usize,
    /// The stretches of rows that have one value.
    stretches: usize,
    has_words: bool,
    /// Whether a value is missing or has a fraction, as no id does.
    is_cleared: bool,
}

impl Suspect {
    fn new(column: usize) -> Self {
        Self { column, ..Self::default() }
    }

    pub fn see(&mut self, line: Line) {
        let cell = line.cell(self.column);
        let hash = self.hasher.hash_one(cell);
        self.rows += 1;
        if self.latest.replace(hash) != Some(hash) && !self.is_cleared {
            self.stretches += 1;
            if self.hashes.insert(hash) {
                self.has_words |= !is_number(cell);
                self.is_cleared = is_missing(cell)
                    || cell
                        .replace(',', ".")
                        .parse()
                        .is_ok_and(|number: f64| number.fract() != 0.0);
            }
        }
    }

    /// Fails if its values repeat as ids do. Times that tell all rows apart speak for one sequence,
    /// unless the values come in blocks or stand before the states, where keys do.
    pub fn check(&self, columns: &Columns) -> Result<()> {
        let values = self.hashes.len();
        let is_key = self.column == 0 || self.column < columns.state && self.has_words;
        let is_likely = columns.times.is_empty() || values == self.stretches || is_key;
        if self.is_cleared || values < 2 || 3 * values > 2 * self.rows || !is_likely {
            return Ok(());
        }
        let title = quote(&columns.titles[self.column]);
        let error =
            Error::input(format!("the column {title} looks as if it tells sequences apart"));
        Err(error.with_help(columns.advice(self.column)))
    }
}
