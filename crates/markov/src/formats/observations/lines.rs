//! Observations without a column of states: one sequence a line, or one state a line.

use std::collections::{HashMap, HashSet};

use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::columns::{Columns, is_id_title};
use super::dates;
use super::steps::{Observations, is_comment, is_missing};
use crate::formats::table::{Layout, Row, Table};

/// A name has at most this many words, and a sequence that is worth fitting has more.
const MOST_WORDS_IN_NAME: usize = 3;
/// So many first cells that are never seen again are no coincidence.
const FEWEST_IDS: usize = 3;

pub enum Shape {
    Column(Columns),
    Sequences(Lines),
}

/// Where the sequences are.
#[derive(Default)]
pub struct Lines {
    /// The line before the first.
    above: u64,
    header: Option<Vec<String>>,
    /// Whether an id stands before each.
    has_ids: bool,
}

/// With `has_no_column`, the user has said that no column alone holds the states.
pub fn shape(table: &mut Table, layout: &Layout, has_no_column: bool) -> Result<Shape> {
    table.head.retain(|row| !is_comment(&row.cells[0]));
    let Some(top) = table.head.first() else { return Ok(Shape::Sequences(Lines::default())) };
    if table.is_words() && layout.separator.is_none() {
        check_words(&table.head)?;
    }
    let is_column = table.head.iter().all(|row| row.cells.len() == 1);
    let has_ids = !is_column
        && layout.header != Some(false)
        && (is_id_title(&top.cells[0]) || top.cells[0].is_empty() && is_unique_row(&table.head));
    let has_header = layout.header.unwrap_or(has_ids);
    if layout.header != Some(false) {
        let body = &table.head[usize::from(has_header)..];
        check_states(body, has_header, has_ids)?;
        if !has_no_column && !table.is_words() {
            check_columns(body, has_ids)?;
        }
    }
    Ok(if is_column {
        Shape::Column(Columns::single(top, has_header))
    } else {
        let above = top.line - u64::from(!has_header);
        Shape::Sequences(Lines { above, header: has_header.then(|| top.cells.clone()), has_ids })
    })
}

pub fn read(table: Table, lines: &Lines, monitor: Monitor) -> Result<Observations> {
    let mut seen = Observations::default();
    let ids = lines.header.iter().filter(|_| lines.has_ids);
    seen.used_columns.extend(ids.map(|titles| ("id", titles[0].clone())));
    table.for_each_row(lines.above + 1, |line, _| {
        monitor.check()?;
        if is_comment(line.cells[0]) || lines.header.as_ref().is_some_and(|top| line.repeats(top)) {
            return Ok(());
        }
        let mut previous = None;
        for cell in &line.cells[usize::from(lines.has_ids)..] {
            let state = seen.state(cell)?;
            seen.step(&mut previous, state);
        }
        Ok(())
    })?;
    Ok(seen)
}

/// Refuses a table in which each column has values of its own, as machines and their states do.
fn check_columns(rows: &[Row], has_ids: bool) -> Result<()> {
    let mut homes = HashMap::new();
    let cells = rows.iter().flat_map(|row| row.cells.iter().enumerate().skip(has_ids.into()));
    let are_apart = cells
        .filter(|(_, cell)| !is_missing(cell))
        .all(|(column, cell)| *homes.entry(cell).or_insert(column) == column);
    let columns = HashSet::<&usize>::from_iter(homes.values()).len();
    if !are_apart || rows.len() < FEWEST_IDS || columns < 2 || homes.len() == columns {
        return Ok(());
    }
    let [one, none] = ["state=2,id=1", "state=none"].map(|roles| field("columns").is(roles));
    Err(Error::input("no value stands in two columns, so the rows may be no sequences")
        .with_help(format!("{one} names a column of states and one of ids, and {none} takes each row for a sequence")))
}

/// Refuses lines such as `light rain`, which may be one state or two.
fn check_words(rows: &[Row]) -> Result<()> {
    let distinct: HashSet<_> = rows.iter().map(|row| &row.cells).collect();
    let looks_like_names = rows.iter().all(|row| row.cells.len() <= MOST_WORDS_IN_NAME)
        && (rows.iter().any(|row| row.cells.len() == 1) || distinct.len() < rows.len());
    match rows.iter().find(|row| row.cells.len() > 1).filter(|_| looks_like_names) {
        None => Ok(()),
        Some(row) => Err(Error::input(format!(
            "{} may be one state, or a sequence of states",
            quote(&row.cells.join(" "))
        ))
        .with_help(format!(
            "{} takes each line for one state, and {} for a sequence",
            field("separator").is("none"),
            field("separator").is("space")
        ))),
    }
}

/// Whether no cell of the first row is seen again, though others are.
fn is_unique_row(rows: &[Row]) -> bool {
    let Some((top, later)) = rows.split_first() else { return false };
    let cells = || later.iter().flat_map(|row| &row.cells);
    let mut distinct: HashSet<&String> = cells().collect();
    let others_recur = distinct.len() < cells().count();
    others_recur
        && later.iter().all(|row| row.cells.len() <= top.cells.len())
        && top.cells.iter().filter(|cell| !is_missing(cell)).all(|cell| distinct.insert(cell))
}

/// Refuses cells that seem to be titles, dates or ids.
fn check_states(rows: &[Row], has_header: bool, has_ids: bool) -> Result<()> {
    let columns = format!("{} names the column of states", field("columns").is("state=2"));
    let all_states = format!("{} takes every cell for a state", field("header").is("no"));
    let refuse = |cell: &str, what: &str, help: &str| {
        let error = Error::input(format!("{} looks like {what}, not a state", quote(cell)));
        Err(error.with_help(format!("{help}, and {all_states}")))
    };
    let cells = || rows.iter().flat_map(|row| &row.cells[usize::from(has_ids)..]);
    if let Some(date) = cells().find(|cell| dates::is_date(cell)) {
        return refuse(date, "a date", &columns);
    }
    let later: HashSet<&String> = rows.iter().flat_map(|row| &row.cells[1..]).collect();
    let firsts: HashSet<&String> = rows.iter().map(|row| &row.cells[0]).collect();
    if !has_ids
        && rows.len() >= FEWEST_IDS
        && firsts.len() == rows.len()
        && rows.iter().all(|row| row.cells.len() > 1)
        && firsts.iter().filter(|first| later.contains(*first)).count() * 2 < rows.len() / 2
    {
        let help = format!("{columns}; a first column under the title `id` is passed over");
        return refuse(&rows[rows.len() - 1].cells[0], "an id or a time", &help);
    }
    if !has_header && is_unique_row(rows) {
        let help = format!("{} passes over the first row", field("header").is("yes"));
        return refuse(&rows[0].cells[0], "a title", &help);
    }
    Ok(())
}
