//! A CSV file with one state a row. Names may stand above the columns, before the rows, or both.

use std::collections::HashMap;

use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::sheet::{self, MAX_TITLE_LINES, SEPARATORS};
use super::{Reading, builder_for};
use crate::chain::{ChainBuilder, State};

/// A row as it was read: its first cell, and the later ones that are not empty or plainly zero.
struct Row {
    first: String,
    width: usize,
    entries: Vec<(usize, Box<str>)>,
}

fn is_number(cell: &str) -> bool {
    let is_plain =
        |part: &str| part.trim().replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite);
    cell.trim_end_matches('%').splitn(2, '/').all(is_plain)
}

/// Whether all the cells after the first could be probabilities.
fn holds_numbers(cells: &[impl AsRef<str>]) -> bool {
    let later = || cells.iter().skip(1).map(AsRef::as_ref);
    later().any(is_number) && later().all(|cell| cell.is_empty() || is_number(cell))
}

/// Whether `cells` is the first row of numbers, given the last row of `words` above it.
fn starts_matrix(cells: &[&str], words: &[String]) -> bool {
    // A row that fits under a header is no second header, even if one of its cells is spoilt.
    let fits_under_header = cells.len() == words.len()
        && !cells[0].starts_with('#')
        && cells[1..].iter().any(|cell| is_number(cell));
    holds_numbers(cells) || (cells.len() == 1 && is_number(cells[0])) || fits_under_header
}

/// The first separator that cuts some line into numbers. A long line may have been cut short.
fn find_separator(start: &str) -> u8 {
    let lines = || start.lines().take(MAX_TITLE_LINES + 2).filter(|line| !line.starts_with('#'));
    let has_numbers = |separator: &u8| {
        lines().any(|line| {
            holds_numbers(&sheet::split(line, *separator).into_iter().take(20).collect::<Vec<_>>())
        })
    };
    let only_line = || {
        SEPARATORS
            .into_iter()
            .max_by_key(|&separator| start.bytes().filter(|&byte| byte == separator).count())
    };
    SEPARATORS.into_iter().find(has_numbers).or_else(only_line).unwrap_or(b',')
}

pub fn read(text: Text, start: &str, reading: &Reading) -> Result<ChainBuilder> {
    let name = text.name().to_owned();
    // The last row of words above the numbers, and the first row of numbers, which may be names too.
    let (mut words, mut numbers, mut rows) =
        (Vec::<String>::new(), Vec::<String>::new(), Vec::new());
    sheet::for_each_row(text, find_separator(start), |cells| {
        let is_comment = cells[0].starts_with('#') && !holds_numbers(cells);
        if rows.is_empty() && !starts_matrix(cells, &words) {
            words = cells.iter().map(|&cell| cell.into()).collect();
        } else if !is_comment {
            if let Some(cell) = cells[1..].iter().find(|cell| !cell.is_empty() && !is_number(cell))
            {
                return Err(Error::input(format!("{} is not a probability", quote(cell))));
            }
            if rows.is_empty() {
                numbers = cells.iter().map(|&cell| cell.into()).collect();
            }
            let entries =
                (0..).zip(cells).skip(1).filter(|(_, cell)| !matches!(**cell, "" | "0" | "0.0"));
            let entries = entries.map(|(column, &cell)| (column, cell.into())).collect();
            rows.push(Row { first: cells[0].into(), width: cells.len(), entries });
        }
        Ok(())
    })?;
    assemble(&words, &numbers, &rows, reading).map_err(|error| error.at(name))
}

/// The names of the columns, if there are any, and the rows under them.
fn split_header<'a>(
    words: &'a [String],
    numbers: &'a [String],
    rows: &'a [Row],
) -> (Option<&'a [String]>, &'a [Row]) {
    let width = rows.iter().map(|row| row.width).max().unwrap_or(0);
    let labels_match = |names: &[String]| {
        names.len() + 1 == rows.len() && rows[1..].iter().all(|row| names.contains(&row.first))
    };
    let are_whole = |names: &[String]| {
        names.iter().all(|name| name.parse::<i64>().is_ok())
            && names.is_sorted_by_key(|name| name.parse::<i64>().ok())
    };
    let has_corner = numbers.first().is_some_and(|corner| !is_number(corner));
    // States that are called by numbers make a header that looks like a row.
    if has_corner && labels_match(&numbers[1..]) && rows.len() > 1 {
        (Some(&numbers[1..]), &rows[1..])
    } else if are_whole(numbers) && numbers.len() + 1 == rows.len() && rows.len() > 1 {
        (Some(numbers), &rows[1..])
    } else if words.len() == rows.len() + 1
        && width <= words.len()
        && rows.iter().all(|row| !row.first.is_empty())
        && (width > rows.len() || has_corner)
    {
        (Some(&words[1..]), rows)
    } else {
        (Some(words).filter(|words| words.len() == rows.len() && !words[0].starts_with('#')), rows)
    }
}

fn assemble(
    words: &[String],
    numbers: &[String],
    rows: &[Row],
    reading: &Reading,
) -> Result<ChainBuilder> {
    let advice =
        "a chain is a square matrix, or an edge list under the header `from,to,probability`";
    if rows.is_empty() {
        return Err(
            Error::input("there is no header of an edge list, and no matrix").with_help(advice)
        );
    }
    let (header, rows) = split_header(words, numbers, rows);
    let (states, width) = (rows.len(), rows.iter().map(|row| row.width).max().unwrap_or(0));
    let has_words = rows.iter().all(|row| !row.first.is_empty())
        && rows.iter().any(|row| !is_number(&row.first));
    let has_labels = has_words || width == states + 1 && (header.is_some() || !words.is_empty());
    let columns = width - usize::from(has_labels);
    if columns > states
        || (columns < states && header.is_none() && rows.iter().all(|row| row.width == width))
    {
        return Err(Error::input(format!("the matrix has {states} rows and {columns} columns"))
            .with_help(advice));
    }
    let labels: Vec<&str> =
        rows.iter().filter(|_| has_labels).map(|row| sheet::unescape(&row.first)).collect();
    let header: Vec<&str> =
        header.unwrap_or_default().iter().map(|name| sheet::unescape(name)).collect();
    let (mut builder, sources, targets) = number_states(&labels, &header, states)?;
    builder = builder_for(builder, reading);
    for (row, &from) in rows.iter().zip(&sources) {
        let first = (!has_labels && !row.first.is_empty()).then_some((0, &*row.first));
        for (column, cell) in
            first.into_iter().chain(row.entries.iter().map(|(column, cell)| (*column, &**cell)))
        {
            let to = targets[column - usize::from(has_labels)];
            builder
                .add(from, to, cell)
                .map_err(|error| error.at(format_args!("the row of {}", quote(&row.first))))?;
        }
    }
    Ok(builder)
}

/// The state of each row and of each column.
fn number_states(
    labels: &[&str],
    header: &[&str],
    states: usize,
) -> Result<(ChainBuilder, Vec<State>, Vec<State>)> {
    let in_order: Vec<State> = (0..states as State).collect();
    let counts_from = |names: &[&str], prefix: &str, first: usize| {
        !names.is_empty()
            && (first..).zip(names).all(|(number, name)| *name == format!("{prefix}{number}"))
    };
    // pandas numbers the rows of a table that has no index, and R makes up names for columns.
    let is_made_up = |names: &[&str]| {
        [("", 0), ("", 1), ("V", 1), ("X", 1)]
            .iter()
            .any(|&(prefix, first)| counts_from(names, prefix, first))
    };
    let names =
        if labels.is_empty() || (is_made_up(labels) && !header.is_empty() && !is_made_up(header)) {
            header
        } else {
            labels
        };
    if names.is_empty() {
        return Ok((ChainBuilder::numbered(0, states as u128)?, in_order.clone(), in_order));
    }
    let mut builder = ChainBuilder::named();
    if let Some((_, name)) = (0..).zip(names).find(|&(place, name)| builder.state(name) != place) {
        return Err(Error::input(format!("two states are called {}", quote(name))));
    }
    let places: HashMap<_, _> = names.iter().zip(0..).collect();
    let by_name: Vec<State> = header.iter().filter_map(|name| places.get(name).copied()).collect();
    let mut sorted = by_name.clone();
    sorted.sort_unstable();
    if sorted == in_order {
        return Ok((builder, in_order, by_name));
    }
    // R's data frames put an X before a number, and dots for other signs.
    let is_mangled = |(title, name): (&&str, &&str)| {
        [sheet::plain(name), format!("x{}", sheet::plain(name))].contains(&sheet::plain(title))
    };
    match header.iter().zip(names).find(|&pair| !is_made_up(header) && !is_mangled(pair)) {
        Some((title, name)) => Err(Error::input(format!(
            "the rows and columns name other states: {} and {}",
            quote(name),
            quote(title)
        ))),
        None => Ok((builder, in_order.clone(), in_order)),
    }
}
