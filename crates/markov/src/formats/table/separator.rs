//! What stands between a table's cells.

use std::borrow::Cow;
use std::str::FromStr;

use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::cells::{csv_reader, tidy};
use super::numbers::is_number;

/// How many lines of titles may stand above a table.
pub const MAX_TITLE_LINES: usize = 100;
/// The start of a long line shows its separator as well as all of it.
const VOTING_BYTES: usize = 2048;
/// Blanks make columns of any sentence, so they only make a header of a few words.
const MOST_WORDS_IN_HEADER: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Separator(u8);

impl Separator {
    pub const SEMICOLON: Self = Self(b';');
    pub const COMMA: Self = Self(b',');
    pub const BLANKS: Self = Self(b' ');
    pub const NONE: Self = Self(b'\n');
    /// Each is more likely to stand inside a cell than those before it.
    const ALL: [Self; 5] = [Self::SEMICOLON, Self(b'\t'), Self::COMMA, Self(b'|'), Self::BLANKS];

    /// The byte, if this is CSV.
    pub fn byte(self) -> Option<u8> {
        (self != Self::BLANKS && self != Self::NONE).then_some(self.0)
    }

    /// The cells of one line.
    pub fn split(self, line: &str) -> Vec<String> {
        let line = line.trim_end_matches('\n');
        if !line.contains('"') {
            let mut cells: Vec<String> = match self {
                Self::BLANKS => line.split_whitespace().map(String::from).collect(),
                _ => line.split(char::from(self.0)).map(|cell| cell.trim().into()).collect(),
            };
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            return cells;
        }
        let line = match self {
            Self::BLANKS => &line.replace(char::is_whitespace, " "),
            _ => line,
        };
        // No line has this byte.
        let byte = if self == Self::NONE { 0 } else { self.0 };
        let record = csv_reader(line.as_bytes(), byte).into_records().next().and_then(Result::ok);
        let record = record.unwrap_or_default();
        let cells =
            tidy(&record).into_iter().filter(|cell| self != Self::BLANKS || !cell.is_empty());
        cells.map(String::from).collect()
    }

    pub fn detect(
        lines: &[Cow<str>],
        holds_numbers: bool,
        is_header: impl Fn(&[&str]) -> bool,
    ) -> Self {
        let lines = lines.iter().filter(|line| !line.trim().is_empty()).take(2 * MAX_TITLE_LINES);
        let mut votes = [[0; Self::ALL.len()]; 2];
        for line in lines {
            let line = &line[..line.floor_char_boundary(VOTING_BYTES)];
            let splits = Self::ALL.map(|separator| separator.split(line));
            let heads = |(separator, cells): &(Self, &Vec<String>)| {
                cells.len() > 1
                    && (*separator != Self::BLANKS || cells.len() <= MOST_WORDS_IN_HEADER)
                    && is_header(&Vec::from_iter(cells.iter().map(String::as_str)))
            };
            match Self::ALL.into_iter().zip(&splits).find(heads) {
                Some((Self::BLANKS, _)) | None => {}
                Some((separator, _)) => return separator,
            }
            if line.starts_with("# ") {
                continue;
            }
            let by_cells = splits.iter().position(|cells| cells.len() > 1);
            let by_numbers = Self::by_numbers(&splits).filter(|_| holds_numbers);
            for (votes, choice) in votes.iter_mut().zip([by_numbers, by_cells]) {
                // Names have blanks more often than titles have signs.
                choice.into_iter().for_each(|n| {
                    votes[n] +=
                        1 + usize::from(Self::ALL[n] != Self::BLANKS && by_numbers.is_none())
                });
            }
        }
        let winner = |votes: [usize; 5]| {
            (0..votes.len()).rev().filter(|&n| votes[n] > 0).max_by_key(|&n| votes[n])
        };
        votes.into_iter().find_map(winner).map_or(Self::COMMA, |n| Self::ALL[n])
    }

    /// The first separator that shows a number after a line's first cell.
    fn by_numbers(splits: &[Vec<String>; 5]) -> Option<usize> {
        let words = &splits[4];
        // In `0,5 0,5` the commas are decimal.
        let are_numbers = words.len() > 1
            && words[1..].iter().all(|word| is_number(word))
            && (words.len() > 2 || is_number(&words[0]));
        (0..splits.len()).find(|&n| {
            splits[n].iter().skip(1).any(|cell| is_number(cell))
                && !(are_numbers && Self::ALL[n] == Self::COMMA)
        })
    }
}

impl FromStr for Separator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "," | "comma" => Ok(Self::COMMA),
            ";" | "semicolon" => Ok(Self::SEMICOLON),
            "\t" | "\\t" | "tab" => Ok(Self(b'\t')),
            "|" | "bar" => Ok(Self(b'|')),
            " " | "space" | "blank" => Ok(Self::BLANKS),
            "none" => Ok(Self::NONE),
            _ => Err(Error::input(format!(
                "{} takes comma, semicolon, tab, bar, space or none, not {}",
                field("separator"),
                quote(text)
            ))),
        }
    }
}
