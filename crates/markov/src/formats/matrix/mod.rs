//! A table with one state a row. Names may stand above the columns, before the rows, or both.

mod frame;
mod names;

use std::collections::HashSet;

use statemill_runtime::{Error, Result};

use self::frame::{Frame, advice};
pub use self::names::name_states;
use super::table::{Footnotes, Layout, Line, Numbers, Table, is_number, unescape};
use crate::formats::builder::{ChainBuilder, Meaning, check_size};
use crate::formats::totals::is_called_total;
use crate::space::State;

/// The rows so far. Their transitions go from a row's number to a column's.
struct Reader<'a> {
    frame: &'a Frame,
    titles: HashSet<&'a str>,
    layout: &'a Layout,
    builder: ChainBuilder,
    labels: Vec<String>,
    rows: usize,
    /// The fewest and the most numbers in a row.
    widths: [usize; 2],
    /// For each row, a bit for each zero that takes part in its sum.
    zeros: Vec<Vec<u64>>,
    footnotes: Footnotes,
}

pub fn read(mut table: Table, meaning: Meaning, layout: &Layout) -> Result<ChainBuilder> {
    let name = table.name.clone();
    let frame = Frame::find(&table).map_err(|error| error.at(&name))?;
    for row in table.head.iter().filter(|row| row.line >= frame.first_line) {
        row.cells.iter().skip(frame.first_number()).for_each(|cell| table.numbers.observe(cell));
    }
    let mut reader = Reader {
        frame: &frame,
        layout,
        titles: frame.titles.iter().map(|title| unescape(title)).collect(),
        builder: ChainBuilder::named(meaning),
        labels: Vec::new(),
        rows: 0,
        widths: [usize::MAX, 0],
        zeros: Vec::new(),
        footnotes: Footnotes::default(),
    };
    table.for_each_row(frame.first_line, |line, numbers| reader.add_row(line, numbers))?;
    reader.finish().map_err(|error| error.at(name))
}

impl Reader<'_> {
    fn add_row(&mut self, line: Line, numbers: &mut Numbers) -> Result<()> {
        let cells = line.cells.get(self.frame.first_number()..).unwrap_or_default();
        let is_state = self.frame.has_labels && self.titles.contains(unescape(line.first()));
        let are_numbers = || frame::are_numbers(cells);
        if !is_state && line.first().starts_with('#') && !(self.frame.has_labels && are_numbers()) {
            return Ok(());
        }
        let is_set_off = self.footnotes.have_begun() || line.looks_like_note();
        let is_short = cells.len() < self.widths[1] && !self.titles.is_empty();
        if is_set_off
            && self.rows > 0
            && !is_state
            && !is_number(line.first())
            && (is_short || !are_numbers())
        {
            self.footnotes.add(line);
            return Ok(());
        }
        self.footnotes.forbid()?;
        if line.cells.iter().take(self.frame.indent).any(|cell| !cell.is_empty()) {
            return Err(Error::input(format!("{} starts left of the matrix", line.quoted())));
        }
        let is_margin =
            self.frame.has_labels && self.layout.totals().any(|name| name == line.first());
        // The sum of a column of probabilities may be over 1.
        let meaning = match self.builder.meaning {
            Meaning::Probabilities if !is_state && is_called_total(line.first()) || is_margin => {
                Meaning::Weights
            }
            meaning => meaning,
        };
        let mut zeros = vec![0; cells.len().div_ceil(64)];
        for (column, &cell) in cells.iter().enumerate() {
            let is_first = column == 0 && !self.frame.has_labels;
            let is_margin = || {
                let title = self.frame.titles.get(column);
                self.layout.totals().any(|name| title.is_some_and(|title| title == name))
            };
            if cell.is_empty() || (!is_first && matches!(cell, "0" | "0.0")) || is_margin() {
                continue;
            }
            match numbers.weight(cell, meaning)? {
                (0.0, _) => zeros[column / 64] |= 1 << (column % 64),
                (weight, text) => {
                    self.builder.add(self.rows as State, column as State, weight, &text)?
                }
            }
        }
        zeros.truncate(zeros.iter().rposition(|&bits| bits != 0).map_or(0, |last| last + 1));
        zeros.shrink_to_fit();
        self.zeros.push(zeros);
        self.labels
            .extend(self.frame.has_labels.then(|| unescape(line.cell(self.frame.indent)).into()));
        self.widths = [self.widths[0].min(cells.len()), self.widths[1].max(cells.len())];
        self.rows += 1;
        check_size(self.rows as u128, "states")
    }

    fn finish(self) -> Result<ChainBuilder> {
        let Self {
            frame,
            layout,
            mut builder,
            labels,
            rows,
            widths: [narrowest, widest],
            zeros,
            ..
        } = self;
        let titles = Vec::from_iter(frame.titles.iter().map(|title| unescape(title)));
        let labels = Vec::from_iter(labels.iter().map(String::as_str));
        // Empty cells at the end of a row are zeros.
        let columns = match titles.len() {
            0 if narrowest < widest => widest.max(rows),
            titled => titled.max(widest),
        };
        let is_named_twice = !titles.is_empty() && !labels.is_empty();
        if (columns != rows && !is_named_twice) || (widest > titles.len() && !titles.is_empty()) {
            let titled = if titles.is_empty() {
                String::new()
            } else {
                format!(", under {} titles", titles.len())
            };
            return Err(Error::input(format!(
                "the matrix has {rows} rows and {columns} columns{titled}"
            ))
            .with_help(advice()));
        }
        let [sources, targets] = match (&labels[..], &titles[..]) {
            ([], []) => {
                builder.number(0, rows as u128)?;
                [rows; 2].map(|count| Vec::from_iter(0..count as State))
            }
            (names, []) | ([], names) => name_states(&mut builder, names, names, layout)?,
            _ => name_states(&mut builder, &labels, &titles, layout)?,
        };
        builder.rewrite(|edge| {
            edge.from = sources[edge.from as usize];
            edge.to = targets[edge.to as usize];
            true
        });
        builder.is_matrix = true;
        builder.warnings.extend(self.footnotes.warning());
        if zeros.iter().any(|row| !row.is_empty()) {
            let mut columns = vec![usize::MAX; sources.len() + targets.len()];
            targets.iter().enumerate().for_each(|(column, &to)| columns[to as usize] = column);
            // Rows are numbered first, so a state's row has its number.
            builder.zeros = Some(Box::new(move |from, to| {
                let column = columns[to as usize];
                let bits = zeros.get(from as usize).and_then(|row| row.get(column / 64));
                bits.is_some_and(|bits| bits >> (column % 64) & 1 == 1)
            }));
        }
        Ok(builder)
    }
}
