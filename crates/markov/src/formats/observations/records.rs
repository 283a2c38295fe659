//! A table of observations: a column of states, and perhaps one of ids and some of times.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashSet};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use super::times::{self, Moment};
use super::{Observations, is_comment, is_missing};
use crate::chain::{NameSet, check_size};
use crate::formats::table::{Footnotes, Line, Roles, Row, Table, find_title, plain};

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
/// From the coarsest to the finest.
const TIME: [&str; 18] = [
    "year",
    "years",
    "quarter",
    "month",
    "week",
    "date",
    "day",
    "datetime",
    "timestamp",
    "hour",
    "time",
    "t",
    "period",
    "wave",
    "cycle",
    "visit",
    "step",
    "tick",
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
    let is_time = |n: usize| titles[n].len() > 1 && TIME.contains(&&*titles[n]);
    let mut others = filled().filter(|&n| !is_id_title(cells[n]) && !is_time(n));
    let only_other = others.next().filter(|_| others.next().is_none() && filled().count() > 1);
    find_title(&titles, &STATE).or(only_other)
}

pub fn is_header(named: &Roles<3>, cells: &[&str]) -> bool {
    named.find(cells).is_some_and(|[state, ..]| state.or(state_column(cells)).is_some())
}

pub struct Columns {
    first_line: u64,
    titles: Vec<String>,
    state: usize,
    id: Option<usize>,
    times: Vec<usize>,
    /// Whether the user has named them, so that no other column is suspected of being an id.
    are_named: bool,
}

impl Columns {
    pub fn find(table: &Table, named: &Roles<3>, has_header: Option<bool>) -> Result<Option<Self>> {
        let is_candidate = |&(place, row): &(usize, &Row)| {
            let later = &table.head[place + 1..];
            let is_comment = is_comment(&row.cells[0]) && row.cells[0].len() > 1;
            // A sentence is no header, and a sequence such as `day night` has states that recur.
            let is_sentence = table.is_words()
                && later.first().is_some_and(|next| next.cells.len() != row.cells.len());
            let recurs = || {
                row.cells.iter().any(|title| {
                    !title.is_empty() && later.iter().any(|later| later.cells.contains(title))
                })
            };
            let is_titled = || row.cells.iter().any(|title| plain(title) == "state");
            !is_comment
                && is_header(named, &row.cells())
                && (named.any()
                    || has_header != Some(false) && !is_sentence && (is_titled() || !recurs()))
        };
        let Some((place, row)) = table.top().iter().enumerate().find(is_candidate) else {
            return if named.any() { Err(named.not_found(table)) } else { Ok(None) };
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
        let titles = match is_header {
            true => row.cells.clone(),
            false => (1..=cells.len()).map(|number| number.to_string()).collect(),
        };
        let mut columns = Self {
            first_line: row.line + u64::from(is_header),
            titles,
            state,
            id,
            times: Vec::from_iter(time),
            are_named: named.any(),
        };
        if !named.any() {
            columns.recognize().map_err(|error| error.at(&table.name))?;
        }
        Ok(Some(columns))
    }

    /// Finds the ids and the times by their titles.
    fn recognize(&mut self) -> Result<()> {
        let others = || (0..self.titles.len()).filter(|&column| column != self.state);
        let titled = |name: &str| others().find(|&column| plain(&self.titles[column]) == name);
        let times = TIME.into_iter().filter_map(titled).collect();
        let ids = Vec::from_iter(others().filter(|&column| is_id_title(&self.titles[column])));
        let id = titled("sequence").or(ids.first().copied());
        if ids.len() > 1 && titled("sequence").is_none() {
            let titles = list(ids.iter().map(|&column| &self.titles[column]));
            return Err(Error::input(format!("any of {titles} may tell the sequences apart"))
                .with_help(self.advice(ids[0])));
        }
        self.id = id;
        self.times = times;
        Ok(())
    }

    fn advice(&self, id: usize) -> String {
        let state = format!("state={}", self.titles[self.state]);
        let time = self.times.last().map(|&time| format!(",time={}", self.titles[time]));
        let all = format!("{state},id={}{}", self.titles[id], time.unwrap_or_default());
        let [all, state] = [all, state].map(|columns| field("columns").is(columns));
        format!(
            "{all} takes it for the id, and {state} reads one sequence in the order of the rows"
        )
    }

    fn ignored(&self) -> impl Iterator<Item = usize> {
        (0..self.titles.len()).filter(|column| {
            *column != self.state && Some(*column) != self.id && !self.times.contains(column)
        })
    }
}

/// What shows whether a column of unknown meaning tells sequences apart.
struct Suspect {
    column: usize,
    hashes: HashSet<u64>,
    latest: Option<u64>,
    /// The stretches of rows that have one value.
    stretches: usize,
    /// Whether every value is like `17` or `m17`.
    is_numbered: bool,
    has_gaps: bool,
}

impl Suspect {
    fn new(column: usize) -> Self {
        Self {
            column,
            hashes: HashSet::new(),
            latest: None,
            stretches: 0,
            is_numbered: true,
            has_gaps: false,
        }
    }

    fn see(&mut self, line: Line, hasher: &DefaultHashBuilder) {
        let cell = line.cell(self.column);
        let hash = hasher.hash_one(cell);
        if self.latest.replace(hash) != Some(hash) && !self.has_gaps {
            self.hashes.insert(hash);
            self.stretches += 1;
            self.has_gaps |= is_missing(cell);
            self.is_numbered &= cell.ends_with(char::is_numeric) && !cell.contains('.');
        }
    }

    /// Its values come in blocks, or they take turns in the first column.
    fn looks_like_id(&self, rows: usize) -> bool {
        let values = self.hashes.len();
        let is_shaped = values == self.stretches || (self.column == 0 && self.is_numbered);
        !self.has_gaps && values > 1 && 3 * values <= 2 * rows && is_shaped
    }
}

#[derive(Clone, Copy)]
struct Record {
    id: u32,
    time: u32,
    state: Option<u32>,
}

pub fn read(table: Table, columns: &Columns, monitor: Monitor) -> Result<Observations> {
    let name = table.name.clone();
    let mut seen = Observations::default();
    let [mut ids, mut times] = [NameSet::default(), NameSet::default()];
    let mut records = Vec::new();
    let suspects = columns.ignored().filter(|_| columns.id.is_none() && !columns.are_named);
    let mut suspects = Vec::from_iter(suspects.map(Suspect::new));
    let hasher = DefaultHashBuilder::default();
    let mut footnotes = Footnotes::default();
    let number = |names: &mut NameSet, name: &str| {
        names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.into()).0) as u32
    };
    table.for_each_row(columns.first_line, |line, _| {
        monitor.check()?;
        let is_short = line.cells.len() < columns.titles.len();
        if is_comment(line.cells[0])
            && (is_short || line.cells[0].starts_with("# ") || columns.titles.len() == 1)
        {
            return Ok(());
        }
        let id = columns.id.map_or("", |id| line.cell(id));
        let is_note = footnotes.have_begun() || line.follows_gap || line.first().contains(':');
        if is_short
            && is_note
            && line.cells.len() == 1
            && !ids.contains(line.first())
            && !seen.states.contains(line.first())
            && !times::is_date(line.first())
        {
            footnotes.add(line);
            return Ok(());
        }
        footnotes.forbid()?;
        if columns.id.is_some() && is_missing(id) {
            return Err(Error::input(format!("{} has no id", line.quoted())));
        }
        let time = Vec::from_iter(columns.times.iter().map(|&time| line.cell(time))).join("\n");
        let state = seen.state(line.cell(columns.state))?.map(|state| state as u32);
        records.push(Record { id: number(&mut ids, id), time: number(&mut times, &time), state });
        suspects.iter_mut().for_each(|suspect| suspect.see(line, &hasher));
        check_size(records.len() as u128, "observations")
    })?;
    footnotes.warning().into_iter().for_each(|warning| monitor.warn(warning));
    if let Some(suspect) = suspects.iter().find(|suspect| suspect.looks_like_id(records.len())) {
        let title = quote(&columns.titles[suspect.column]);
        let error =
            Error::input(format!("the column {title} looks as if it tells sequences apart"));
        return Err(error.at(name).with_help(columns.advice(suspect.column)));
    }
    let is_timed = !columns.times.is_empty()
        && sort(&mut records, &ids, &times, columns, monitor).map_err(|error| error.at(name))?;
    let mut latest = vec![None; ids.len()];
    for Record { id, state, .. } in records {
        seen.step(&mut latest[id as usize], state.map(|state| state as usize));
    }
    let title = |column: usize| columns.titles[column].clone();
    seen.used_columns.push(("state", title(columns.state)));
    seen.used_columns.extend(columns.id.map(|id| ("id", title(id))));
    let times = columns.times.iter().map(|&time| title(time));
    seen.ignored_columns.extend(columns.ignored().map(title).filter(|title| !title.is_empty()));
    match is_timed {
        true => seen.used_columns.push(("time", Vec::from_iter(times).join(", "))),
        false => seen.ignored_columns.extend(times),
    }
    Ok(seen)
}

/// Puts each sequence in the order of its times. Returns whether they have one.
fn sort(
    records: &mut [Record],
    ids: &NameSet,
    times: &NameSet,
    columns: &Columns,
    monitor: Monitor,
) -> Result<bool> {
    let shown = |time: usize| quote(&times[time].replace('\n', " "));
    let moments = match times::moments(times) {
        Ok(moments) => moments,
        Err(time) if columns.are_named || times[time].split('\n').any(is_missing) => {
            return Err(Error::input(format!("the time {} cannot be put in order", shown(time)))
                .with_help(format!(
                    "write numbers, or dates as in 2024-01-31; or name the other columns with {}",
                    field("columns")
                )));
        }
        Err(time) => {
            let time = shown(time);
            monitor
                .warn(format!("times such as {time} have no clear order, so the rows keep theirs"));
            return Ok(false);
        }
    };
    let moment = |record: &Record| &moments[record.time as usize];
    records.sort_by(|a, b| a.id.cmp(&b.id).then_with(|| moment(a).compare(moment(b))));
    let steps = || records.array_windows().filter(|[a, b]| a.id == b.id);
    if let Some([record, _]) = steps().find(|[a, b]| moment(a) == moment(b)) {
        let owner = columns.id.map(|_| format!(" of {}", quote(&ids[record.id as usize])));
        return Err(Error::input(format!(
            "two observations{} have the time {}, so their order is unknown",
            owner.unwrap_or_default(),
            shown(record.time as usize)
        ))
        .with_help(match columns.ignored().next() {
            Some(other) => format!(
                "for the column {}, {}",
                quote(&columns.titles[other]),
                columns.advice(other)
            ),
            None => format!("without a time, {} keeps the order of the rows", field("columns")),
        }));
    }
    let gaps = Vec::from_iter(steps().filter_map(|[a, b]| Moment::gap(moment(a), moment(b))));
    if gaps.iter().any(|gap| (gap - gaps[0]).abs() > 1e-6 * gaps[0]) {
        monitor.warn("the times are unevenly spaced, and yet each gap counts as one step");
    }
    Ok(true)
}
