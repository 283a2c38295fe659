//! A table of observations: a column of states, and perhaps one of ids and some of times.

use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::columns::{Columns, Suspect};
use super::dates::{self, DateOrder};
use super::order::{Gaps, Record, Sequences};
use super::steps::{Observations, is_comment, is_missing};
use super::times::{Axes, Column};
use crate::formats::builder::check_size;
use crate::formats::table::{Footnotes, Layout, Line, Table};
use crate::space::NameSet;

/// What the user has said about a file.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub layout: &'a Layout,
    pub gaps: Option<Gaps>,
    pub dates: Option<DateOrder>,
}

struct Reader<'a> {
    columns: &'a Columns,
    settings: Settings<'a>,
    seen: Observations,
    ids: NameSet,
    /// The cells of each distinct time, on lines of their own.
    times: NameSet,
    /// That of the current row.
    time: String,
    rows: usize,
    /// Only those that wait to be ordered by their times.
    records: Vec<Record>,
    suspects: Vec<Suspect>,
    footnotes: Footnotes,
    /// The latest empty line or repeated header, with the number of rows above it.
    pause: Option<(usize, String)>,
    /// For each id, its latest row and its latest state.
    latest: Vec<(usize, Option<usize>)>,
    /// The first pause that lies inside a sequence, and how many do.
    pauses_inside: Option<(String, usize)>,
}

pub fn read(
    table: Table,
    columns: &Columns,
    settings: Settings,
    monitor: Monitor,
) -> Result<Observations> {
    let name = table.name.clone();
    let mut reader = Reader {
        columns,
        settings,
        seen: Observations::default(),
        time: String::new(),
        rows: 0,
        ids: NameSet::default(),
        times: NameSet::default(),
        records: Vec::new(),
        suspects: columns.suspects(),
        footnotes: Footnotes::default(),
        pause: None,
        latest: Vec::new(),
        pauses_inside: None,
    };
    table.for_each_row(columns.first_line, |line, _| {
        monitor.check()?;
        reader.add_row(line)
    })?;
    reader.finish().map_err(|error| error.at(name))
}

fn number(names: &mut NameSet, name: &str) -> u32 {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.into()).0) as u32
}

impl Reader<'_> {
    fn add_row(&mut self, line: Line) -> Result<()> {
        let columns = self.columns;
        // In a single column an empty line is also how a missing value is saved.
        if line.follows_gap && columns.titles.len() == 1 {
            self.pause(format!("the empty line above line {}", line.number));
        }
        if self.is_header(line)? {
            self.pause(format!("the repeated header in line {}", line.number));
            return Ok(());
        }
        if self.is_remark(line)? {
            return Ok(());
        }
        self.footnotes.forbid()?;
        self.check_width(line)?;
        let id = columns.id.map_or("", |id| line.cell(id));
        if columns.id.is_some() && is_missing(id) {
            return Err(Error::input(format!("{} has no id", line.quoted())));
        }
        let id = if columns.id.is_some() { number(&mut self.ids, id) } else { 0 };
        self.latest.resize(self.ids.len().max(1), (self.rows, None));
        let state = self.seen.state(line.cell(columns.state))?;
        if columns.times.is_empty() {
            self.step_at_once(id, state);
        } else {
            self.time.clear();
            for &column in &columns.times {
                line.cell(column).split('\n').for_each(|piece| self.time.push_str(piece));
                self.time.push('\n');
            }
            let time = number(&mut self.times, &self.time);
            let state = state.map(|state| state as u32);
            self.records.push(Record { id, time, state, follows_gap: false });
        }
        self.suspects.iter_mut().for_each(|suspect| suspect.see(line));
        self.rows += 1;
        check_size(self.records.len() as u128, "observations")
    }

    fn step_at_once(&mut self, id: u32, state: Option<usize>) {
        let (row, previous) = &mut self.latest[id as usize];
        if let Some((_, pause)) = self.pause.as_ref().filter(|(above, _)| *row < *above) {
            self.pauses_inside.get_or_insert_with(|| (pause.clone(), 0)).1 += 1;
            previous.take_if(|_| self.settings.gaps == Some(Gaps::Break));
        }
        *row = self.rows;
        self.seen.step(previous, state);
    }

    fn pause(&mut self, what: String) {
        self.pause = Some((self.rows, what));
    }

    /// Whether this is the header again, as in files that were joined.
    fn is_header(&self, line: Line) -> Result<bool> {
        let titles = &self.columns.titles;
        let is_title = |cell: &&str| {
            titles
                .iter()
                .any(|title| title.eq_ignore_ascii_case(cell.trim_matches(['\u{feff}', '"'])))
        };
        if !self.columns.has_header
            || line.cells.len() != titles.len()
            || !line.cells.iter().all(is_title)
        {
            return Ok(false);
        }
        if !line.repeats(titles) {
            let header = line.quoted();
            return Err(Error::input(format!("the header {header} is repeated in another order")));
        }
        Ok(true)
    }

    /// Whether this is a comment or a footnote.
    fn is_remark(&mut self, line: Line) -> Result<bool> {
        let first = line.first();
        let is_short = line.cells.len() < self.columns.titles.len();
        if is_comment(line.cells[0]) {
            let is_plain = first == "#" || first.starts_with("# ");
            if !is_plain && self.columns.titles.len() == 1 && self.rows > 0 {
                return Err(Error::input(format!("{} may be a state, or a comment", quote(first)))
                    .with_help(
                        "put a blank after a comment's #, or an apostrophe before a state's",
                    ));
            }
            if is_plain || is_short || self.columns.titles.len() == 1 {
                return Ok(true);
            }
        }
        let is_note = is_short
            && line.cells.len() == 1
            && (self.footnotes.have_begun() || line.follows_gap || first.contains(':'))
            && !self.ids.contains(first)
            && !self.seen.states.contains(first)
            && !dates::is_date(first);
        if is_note {
            self.footnotes.add(line);
        }
        Ok(is_note)
    }

    /// Stray separators do no harm in a last column of remarks.
    fn check_width(&self, line: Line) -> Result<()> {
        let width = self.columns.titles.len();
        if line.cells.len() <= width || !self.columns.has_header && width > 1 {
            return Ok(());
        }
        if self.rows > 0 && self.columns.ignored().last() == Some(width - 1) {
            return Ok(());
        }
        Err(Error::input(format!("{} has more cells than the first row", line.quoted())).with_help(
            "give each column a title, and put quotes around a cell that holds the separator",
        ))
    }

    fn finish(mut self) -> Result<Observations> {
        let columns = self.columns;
        self.suspects.iter().try_for_each(|suspect| suspect.check(columns))?;
        let mut used_times = Vec::new();
        // A pause after every row is only double spacing.
        if let Some((pause, count)) = &self.pauses_inside
            && count + 1 < self.rows
            && self.settings.gaps.is_none()
        {
            return Err(Gaps::refusal(format!("{pause} may be a gap in the sequence")));
        }
        if !self.records.is_empty() {
            self.records.sort_by_key(|record| record.id);
            (self.records, used_times) = self.arrange()?;
        }
        let mut seen = self.seen;
        for Record { id, state, follows_gap, .. } in self.records {
            let (_, previous) = &mut self.latest[id as usize];
            previous.take_if(|_| follows_gap);
            seen.step(previous, state.map(|state| state as usize));
        }
        let title = |column: usize| columns.titles[column].clone();
        let used_times = Vec::from_iter(used_times.into_iter().map(|place| columns.times[place]));
        let time = Vec::from_iter(used_times.iter().map(|&time| title(time))).join(", ");
        let id = columns.id.map(|id| ("id", title(id)));
        let used = [Some(("state", title(columns.state))), id, Some(("time", time))];
        seen.used_columns.extend(used.into_iter().flatten().filter(|(_, title)| !title.is_empty()));
        let unused_times = columns.times.iter().copied().filter(|time| !used_times.contains(time));
        let ignored = columns.ignored().chain(unused_times).map(title);
        seen.ignored_columns.extend(ignored.filter(|title| !title.is_empty()));
        seen.notes.extend(self.footnotes.warning());
        Ok(seen)
    }

    fn arrange(&self) -> Result<(Vec<Record>, Vec<usize>)> {
        let Self { columns, settings, .. } = *self;
        let column = |(place, &column): (usize, &usize)| Column {
            title: &columns.titles[column],
            cells: self.times.iter().filter_map(|time| time.split('\n').nth(place)).collect(),
        };
        let times = Vec::from_iter(columns.times.iter().enumerate().map(column));
        let axes = Axes::new(&times, settings.dates, settings.layout.decimal.as_deref())?;
        let owner = |id: u32| columns.id.map(|_| format!(" of {}", quote(&self.ids[id as usize])));
        let on_ties = columns.ignored().next().map(|other| {
            let title = &columns.titles[other];
            format!(
                "{} takes {} for the id",
                field("columns").is(format!("id={title}")),
                quote(title)
            )
        });
        let sequences = Sequences {
            records: &self.records,
            columns: &times,
            owner: &|id| owner(id).unwrap_or_default(),
            on_ties,
        };
        sequences.arrange(&axes, settings.gaps)
    }
}
