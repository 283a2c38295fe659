//! Matrix Market: `array` or `coordinate`, `general` or `symmetric`. States count from 1.

use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::table::{Numbers, expected, for_each_line};
use crate::formats::builder::{ChainBuilder, Meaning, check_size};
use crate::space::State;

pub fn is_market(start: &str) -> bool {
    start
        .trim_start()
        .trim_start_matches('%')
        .get(..12)
        .is_some_and(|word| word.eq_ignore_ascii_case("matrixmarket"))
}

struct Reader {
    builder: ChainBuilder,
    numbers: Numbers,
    is_array: bool,
    is_symmetric: bool,
    states: State,
    promised: u64,
    found: u64,
    /// The row and column of an array's next value.
    next: (State, State),
}

pub fn read(mut text: Text, meaning: Meaning) -> Result<ChainBuilder> {
    text.skip_while(|byte| byte.is_ascii_whitespace())?;
    let name = text.name().to_owned();
    let banner = text.rest_of_line()?.to_lowercase();
    let (is_array, is_symmetric) = match banner.split_whitespace().collect::<Vec<_>>()[1..] {
        [
            "matrix",
            layout @ ("array" | "coordinate"),
            "real" | "double" | "integer" | "pattern",
            symmetry @ ("general" | "symmetric"),
        ] => (layout == "array", symmetry == "symmetric"),
        _ => {
            return Err(text.error_at(
                text.position(),
                format!("{} is not a real matrix that is general or symmetric", quote(&banner)),
            ));
        }
    };
    let mut reader = None::<Reader>;
    for_each_line(text, |words| match &mut reader {
        _ if words[0].starts_with(['%', '#']) => Ok(()),
        Some(reader) => reader.add(words, banner.contains("pattern")),
        None => Reader::new(words, is_array, is_symmetric, meaning).map(|new| reader = Some(new)),
    })?;
    match reader {
        Some(reader) if reader.found == reader.promised => Ok(reader.builder),
        Some(Reader { found, promised, .. }) => {
            Err(Error::input(format!("it has {found} entries, but its header says {promised}"))
                .at(name))
        }
        None => Err(Error::input("it lacks the line with the matrix's size").at(name)),
    }
}

impl Reader {
    fn new(words: &[&str], is_array: bool, is_symmetric: bool, meaning: Meaning) -> Result<Self> {
        let numbers: Option<Vec<u64>> = words.iter().map(|word| word.parse().ok()).collect();
        let (states, entries) = match (numbers.as_deref(), is_array) {
            (Some(&[rows, columns]), true) if rows == columns => (rows, None),
            (Some(&[rows, columns, entries]), false) if rows == columns => (rows, Some(entries)),
            _ => return Err(expected("the size of a square matrix", words)),
        };
        let mut builder = ChainBuilder::numbered(meaning, 1, states.into())?;
        builder.is_matrix = true;
        check_size(entries.unwrap_or(0).into(), "transitions")?;
        let promised = entries.unwrap_or(if is_symmetric {
            states * (states + 1) / 2
        } else {
            states * states
        });
        Ok(Self {
            builder,
            numbers: Numbers::with_points(),
            is_array,
            is_symmetric,
            states: states as State,
            promised,
            found: 0,
            next: (0, 0),
        })
    }

    fn add(&mut self, words: &[&str], is_pattern: bool) -> Result<()> {
        let state = |word: &str| {
            word.parse::<State>().ok()?.checked_sub(1).filter(|&state| state < self.states)
        };
        let entry = match *words {
            [value] if self.is_array => {
                Some((self.next, value)).filter(|_| self.found < self.promised)
            }
            [row, column] if is_pattern => state(row).zip(state(column)).map(|place| (place, "1")),
            [row, column, value] if !self.is_array => {
                state(row).zip(state(column)).map(|place| (place, value))
            }
            _ => None,
        };
        let ((row, column), value) = entry.ok_or_else(|| {
            expected(&format!("an entry within rows and columns 1 to {}", self.states), words)
        })?;
        self.found += 1;
        // An array goes column by column, and a symmetric one starts each at the diagonal.
        let top = if self.is_symmetric { column + 1 } else { 0 };
        self.next = if row + 1 < self.states { (row + 1, column) } else { (top, column + 1) };
        let (weight, text) = self.numbers.weight(value, self.builder.meaning)?;
        if weight == 0.0 {
            return Ok(());
        }
        if self.is_symmetric && row != column {
            self.builder.add(column, row, weight, &text)?;
        }
        self.builder.add(row, column, weight, &text)
    }
}
