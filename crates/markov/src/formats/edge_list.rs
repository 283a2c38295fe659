//! A CSV file with one transition a row.

use statemill_runtime::number::parse_probability;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::sheet::{self, MAX_TITLE_LINES, SEPARATORS};
use super::{Reading, builder_for};
use crate::chain::ChainBuilder;

/// What the from, to and probability columns may be called, best name first.
const COLUMN_NAMES: [&[&str]; 3] = [
    &["from", "fromstate", "source", "src"],
    &["to", "tostate", "target", "destination", "dest", "dst"],
    &["probability", "transitionprobability", "prob", "p", "weight", "value", "count", "freq"],
];

/// How the rows under a header are laid out.
pub struct Header {
    /// The lines up to and with the header.
    lines: usize,
    separator: u8,
    /// The positions of the from, to and probability columns.
    columns: [usize; 3],
    width: usize,
}

pub fn read(mut text: Text, header: &Header, reading: &Reading) -> Result<ChainBuilder> {
    (0..header.lines).try_for_each(|_| text.skip_line())?;
    let mut builder = builder_for(ChainBuilder::named(), reading);
    sheet::for_each_row(text, header.separator, |cells| header.add_row(cells, &mut builder))?;
    Ok(builder)
}

impl Header {
    /// The header, if the `start` of a file has one.
    pub fn find(start: &str) -> Option<Self> {
        start.lines().zip(1..=MAX_TITLE_LINES + 1).find_map(|(line, lines)| {
            SEPARATORS.into_iter().find_map(|separator| Self::parse(line, lines, separator))
        })
    }

    fn parse(line: &str, lines: usize, separator: u8) -> Option<Self> {
        let titles: Vec<_> =
            sheet::split(line, separator).iter().map(|title| sheet::plain(title)).collect();
        // In a sentence such as "Probability to go from A to B" the spaces separate no columns.
        if separator == b' ' && titles.len() != COLUMN_NAMES.len() {
            return None;
        }
        let [from, to, probability] = COLUMN_NAMES.map(|names| {
            names.iter().find_map(|name| titles.iter().position(|title| title == name))
        });
        let (from, to) = (from?, to?);
        let only_other = (titles.len() == 3 && separator != b' ').then(|| 3 - from - to);
        Some(Self {
            lines,
            separator,
            columns: [from, to, probability.or(only_other)?],
            width: titles.len(),
        })
    }

    fn add_row(&self, cells: &[&str], builder: &mut ChainBuilder) -> Result<()> {
        let [from, to, probability] =
            self.columns.map(|column| cells.get(column).copied().unwrap_or(""));
        if cells[0].starts_with('#') && parse_probability(probability).is_err() {
            return Ok(());
        }
        let refuse = |why: &str| {
            Error::input(format!(
                "{} {why}",
                quote(&cells.join(&char::from(self.separator).to_string()))
            ))
        };
        if cells.len() > self.width {
            return Err(refuse("has more cells than the header").with_help(
                "put quotes around a name or a decimal comma that holds the separator",
            ));
        }
        if [from, to, probability].contains(&"") {
            return Err(refuse("lacks a from state, a to state or a probability"));
        }
        let [from, to] = [from, to].map(|cell| builder.state(sheet::unescape(cell)));
        builder.add(from, to, probability)
    }
}
