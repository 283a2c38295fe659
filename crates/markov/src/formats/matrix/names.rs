//! Which column of a matrix belongs to which row.

use std::collections::{HashMap, HashSet};

use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use crate::formats::builder::{ChainBuilder, Meaning};
use crate::formats::table::{Layout, plain};
use crate::formats::totals::is_called_total;
use crate::space::State;

/// Gives `builder` its states, those of the rows first. Returns each row's and each column's.
pub fn name_states(
    builder: &mut ChainBuilder,
    labels: &[&str],
    titles: &[&str],
    layout: &Layout,
) -> Result<[Vec<State>; 2]> {
    [labels, titles].into_iter().try_for_each(check_distinct)?;
    let titles = &spelled_as(titles, labels);
    let [rows, columns] =
        [labels, titles].map(|names| HashSet::<&str>::from_iter(names.iter().copied()));
    let is_state =
        |name: &str| !is_called_total(name) && layout.totals().all(|total| total != name);
    let [starts, ends] = [(labels, &columns), (titles, &rows)].map(|(names, others)| {
        Vec::from_iter(
            names.iter().copied().filter(|name| !others.contains(name) && is_state(name)),
        )
    });
    let mut names = [labels, titles];
    if let (Some(row), Some(column)) = (starts.first(), ends.first()) {
        let differ = |row: &str, column: &str| {
            let [row, column] = [row, column].map(quote);
            Error::input(format!("the rows and columns name other states: {row} and {column}"))
        };
        // In a table of counts one state may only be a start, and another only an end.
        let may_differ = builder.meaning == Meaning::Weights && !rows.is_disjoint(&columns);
        if let Some(one_side) = by_position(labels, titles) {
            names = [one_side; 2];
        } else if !may_differ {
            return Err(differ(row, column));
        } else if let Some((row, column)) =
            misspelling(&starts, &ends).filter(|_| !layout.distinct_names)
        {
            let distinct = field("distinct_names").on();
            return Err(differ(row, column).with_help(format!(
                "spell them alike; or if they are two states, say {distinct}"
            )));
        }
    }
    Ok(names.map(|names| names.iter().map(|name| builder.state(name)).collect()))
}

/// A name in `rows` that may be a slip for one in `columns`, or short for it.
fn misspelling<'a>(rows: &[&'a str], columns: &[&'a str]) -> Option<(&'a str, &'a str)> {
    const MOST_NAMES: usize = 100;
    const LONGEST: usize = 40;
    let is_alike = |&(row, column): &(&str, &str)| {
        let [a, b] = [row, column].map(|name| String::from_iter(plain(name).chars().take(LONGEST)));
        a.matches(char::is_numeric).eq(b.matches(char::is_numeric))
            && (a.starts_with(&b) || b.starts_with(&a) || strsim::jaro_winkler(&a, &b) > 0.8)
    };
    let columns = columns.iter().take(MOST_NAMES);
    let mut pairs =
        rows.iter().take(MOST_NAMES).flat_map(|&row| columns.clone().map(move |&to| (row, to)));
    pairs.find(is_alike)
}

fn check_distinct(names: &[&str]) -> Result<()> {
    let mut seen = HashSet::new();
    match names.iter().find(|name| name.is_empty() || !seen.insert(**name)) {
        None => Ok(()),
        Some(&"") => Err(Error::input("a row or a column has no name")),
        Some(name) => Err(Error::input(format!("two states are called {}", quote(name)))),
    }
}

/// `titles`, each spelled as the one label that it stands for: `1.0` as `1`, or R's `X1` as `1`.
fn spelled_as<'a>(titles: &[&'a str], labels: &[&'a str]) -> Vec<&'a str> {
    let key =
        |name: &str| name.parse::<f64>().map_or_else(|_| plain(name), |value| value.to_string());
    let exact: HashSet<&str> = labels.iter().chain(titles).copied().collect();
    let by_key: HashMap<String, &str> = labels.iter().map(|&label| (key(label), label)).collect();
    let taken: HashSet<&str> = titles.iter().copied().collect();
    if exact.len() == labels.len() || by_key.len() < labels.len() {
        return titles.into();
    }
    let has_whole_labels =
        labels.iter().all(|label| label.parse::<i64>().is_ok() || is_called_total(label));
    let respelled = Vec::from_iter(titles.iter().map(|&title| {
        let unmarked = title.strip_prefix('X').and_then(|rest| by_key.get(&key(rest)));
        let label = by_key.get(&key(title)).or(unmarked).filter(|label| !taken.contains(*label));
        label.copied().or(title.strip_suffix(".0").filter(|_| has_whole_labels)).unwrap_or(title)
    }));
    if check_distinct(&respelled).is_ok() { respelled } else { titles.into() }
}

/// The names of a square matrix, if pandas or R has made up those of its other side.
fn by_position<'a, 'b>(labels: &'a [&'b str], titles: &'a [&'b str]) -> Option<&'a [&'b str]> {
    let is_made_up = |names: &[&str]| {
        [("", 0), ("", 1), ("V", 1), ("X", 1)].into_iter().any(|(prefix, first)| {
            (first..).zip(names).all(|(number, name)| *name == format!("{prefix}{number}"))
        })
    };
    let is_mangled = |(title, label): (&&str, &&str)| {
        plain(title).trim_start_matches('x') == plain(label).trim_start_matches('x')
    };
    if labels.len() != titles.len() {
        None
    } else if is_made_up(titles) || titles.iter().zip(labels).all(is_mangled) {
        Some(labels)
    } else {
        is_made_up(labels).then_some(titles)
    }
}
