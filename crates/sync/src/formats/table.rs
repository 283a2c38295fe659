//! Transition tables: `LETTERS STATES`, then the targets from 0, state by state.

use std::io::Read;

use statemill_runtime::text::{Position, Text, quote};
use statemill_runtime::{Error, Result};

use crate::automaton::{Automaton, check_size, check_target};

/// The automata of a file of tables, one at a time. It ends after the first error.
///
/// Spaces, commas, semicolons and line ends all separate numbers. A `#` starts a comment, and
/// titles may stand above the first table.
pub struct TableReader<'a> {
    text: Text<'a>,
    automata_read: u64,
    failed: bool,
}

impl<'a> TableReader<'a> {
    /// Reads `source`, which messages call `name`.
    pub fn new(name: &str, source: impl Read + 'a) -> Self {
        Self { text: Text::new(name, source), automata_read: 0, failed: false }
    }

    fn read_automaton(&mut self) -> Result<Option<Automaton>> {
        if self.automata_read == 0 {
            self.skip_titles()?;
        }
        let Some((start, letters)) = self.number()? else { return Ok(None) };
        let Some((_, states)) = self.number()? else {
            return Err(self
                .text
                .error_at(start, format!("the header `{letters}` lacks a number of states")));
        };
        check_size(letters, states).map_err(|error| {
            self.text
                .error_at(start, error)
                .with_help("a table starts with its numbers of letters and states")
        })?;
        let expected = (letters * states) as usize;
        let mut targets = Vec::with_capacity(expected);
        while targets.len() < expected {
            let Some((position, target)) = self.number()? else {
                let message =
                    format!("the table ends after {} of its {expected} targets", targets.len());
                return Err(self.text.error_at(start, message));
            };
            check_target(target, states).map_err(|error| self.text.error_at(position, error))?;
            targets.push(target as u32);
        }
        // Otherwise a table with a number too many or too few would shift all the later ones.
        if !matches!(self.text.skip_while(is_separator)?, None | Some(b'\n' | b'#')) {
            let (position, rest) = (self.text.position(), quote(&self.text.rest_of_line()?));
            let message = format!(
                "{rest} follows the {expected} targets of the table on line {}",
                start.line
            );
            return Err(self
                .text
                .error_at(position, message)
                .with_help("that table is too long or too short"));
        }
        self.automata_read += 1;
        Automaton::new(letters as usize, targets).map(Some)
    }

    fn skip_titles(&mut self) -> Result<()> {
        loop {
            match self.text.skip_while(|byte| is_separator(byte) || byte == b'\n')? {
                Some(b'0'..=b'9' | b'-' | b'+') => return Ok(()),
                Some(_) => self.text.skip_line()?,
                None => {
                    return Err(
                        Error::input("there is no automaton table in it").at(self.text.name())
                    );
                }
            }
        }
    }

    #[inline]
    fn number(&mut self) -> Result<Option<(Position, u128)>> {
        loop {
            let next = self.text.skip_while(|byte| is_separator(byte) || byte == b'\n')?;
            let position = self.text.position();
            match next {
                None => return Ok(None),
                Some(b'0'..=b'9') => return Ok(Some((position, self.text.whole_number()?))),
                Some(b'#') => self.text.skip_line()?,
                Some(_) => {
                    let line = self.text.rest_of_line()?;
                    let word = quote(line.split([' ', '\t', ',', ';']).next().unwrap_or_default());
                    return Err(self
                        .text
                        .error_at(position, format!("expected a number from 0 up, not {word}")));
                }
            }
        }
    }
}

fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b',' | b';' | b'"')
}

impl Iterator for TableReader<'_> {
    type Item = Result<Automaton>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        self.read_automaton().inspect_err(|_| self.failed = true).transpose()
    }
}
