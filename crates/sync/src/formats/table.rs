//! Transition tables: `LETTERS STATES`, then the targets from 0, state by state.
//!
//! A `-` stands for a transition that is not defined.
//!
//! Spaces, commas, semicolons and line ends all separate numbers. A `#` starts a comment, and
//! titles may stand above the first table. All cores turn text into numbers, and numbers into
//! automata. Only the hop from one header to the next is left to one.

use std::io::{Read, Write};

use rayon::prelude::*;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::text::{Position, Text, quote};
use statemill_runtime::{Error, Result};

use crate::automaton::{Automaton, NOWHERE, check_size, check_target};

const BYTES_PER_PIECE: usize = 1 << 18;
const PIECES_PER_THREAD: usize = 4;
/// The largest table takes less than half of this.
const MAX_TABLE_BYTES: usize = 1 << 28;
/// Marks the last number of a line.
const ENDS_LINE: u32 = 1 << 31;
/// Stands in for a word that is no number, or too large a one.
const NO_NUMBER: u32 = ENDS_LINE - 2;
/// Stands in for `-`.
const DASH: u32 = ENDS_LINE - 1;

fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b',' | b';' | b'"' | b'\n')
}

/// Calls `visit` with the offset and value of each word of `lines`, and `end_line` after each line.
#[inline]
fn scan<T>(
    lines: &[u8],
    state: &mut T,
    visit: impl Fn(&mut T, usize, u32),
    end_line: impl Fn(&mut T),
) {
    let mut next = 0;
    while let Some(&byte) = lines.get(next) {
        let start = next;
        next += 1;
        match byte {
            b'\n' => end_line(state),
            b'#' => next += lines[next..].iter().take_while(|&&byte| byte != b'\n').count(),
            _ if is_separator(byte) => {}
            _ => {
                let digit = |byte: u8| {
                    if byte.is_ascii_digit() { u64::from(byte - b'0') } else { NO_NUMBER.into() }
                };
                let mut value = digit(byte);
                while let Some(&byte) =
                    lines.get(next).filter(|&&byte| !is_separator(byte) && byte != b'#')
                {
                    value = (10 * value + digit(byte)).min(NO_NUMBER.into());
                    next += 1;
                }
                let is_dash = byte == b'-' && next == start + 1;
                visit(state, start, if is_dash { DASH } else { value as u32 });
                next += usize::from(lines.get(next) == Some(&b' '));
            }
        }
    }
}

fn numbers_of(lines: &[u8]) -> Vec<u32> {
    let mut numbers = Vec::with_capacity(lines.len() / 2);
    scan(
        lines,
        &mut numbers,
        |numbers, _, value| numbers.push(value),
        |numbers| numbers.last_mut().into_iter().for_each(|last| *last |= ENDS_LINE),
    );
    numbers
}

pub struct Tables<'a> {
    text: Text<'a>,
    /// What has been read and not yet made into automata. It starts a line, and a table.
    bytes: Vec<u8>,
    lines_before: u64,
    has_ended: bool,
}

impl<'a> Tables<'a> {
    pub fn new(mut text: Text<'a>) -> Result<Self> {
        loop {
            let line = text.rest_of_line()?;
            match line
                .trim_start_matches(|c: char| c.is_ascii() && is_separator(c as u8))
                .bytes()
                .next()
            {
                Some(b'0'..=b'9' | b'-' | b'+') => break,
                _ if text.peek()?.is_none() => {
                    return Err(Error::input("there is no automaton table in it").at(text.name()));
                }
                _ => text.skip_line()?,
            }
        }
        Ok(Self {
            lines_before: text.position().line - 1,
            text,
            bytes: Vec::new(),
            has_ended: false,
        })
    }

    pub fn next_batch(&mut self, cpu: &Cpu) -> Result<Option<Vec<Automaton>>> {
        while !self.has_ended {
            let wanted =
                (cpu.threads() * PIECES_PER_THREAD * BYTES_PER_PIECE).max(self.bytes.len());
            self.has_ended =
                self.text.by_ref().take(wanted as u64).read_to_end(&mut self.bytes)? < wanted;
            self.bytes.extend(self.has_ended.then_some(b'\n'));
            let automata = self.take_whole_tables(cpu)?;
            if !automata.is_empty() {
                return Ok(Some(automata));
            }
            if self.bytes.len() > MAX_TABLE_BYTES {
                return Err(self
                    .error(0, format!("a table may take at most {} MiB", MAX_TABLE_BYTES >> 20)));
            }
        }
        Ok(None)
    }

    fn take_whole_tables(&mut self, cpu: &Cpu) -> Result<Vec<Automaton>> {
        let mut pieces = Vec::new();
        let mut rest = &self.bytes[..whole_lines(&self.bytes)];
        while !rest.is_empty() {
            let least = BYTES_PER_PIECE.min(rest.len() - 1);
            let (piece, later) = rest.split_at(
                least + 1 + rest[least..].iter().take_while(|&&byte| byte != b'\n').count(),
            );
            pieces.push(piece);
            rest = later;
        }
        let scanned: Vec<_> =
            cpu.in_parallel(|| pieces.par_iter().map(|piece| numbers_of(piece)).collect());
        let numbers = scanned.concat();
        let (starts, fault) = self.find_tables(&numbers);
        let automaton = |bounds: &[usize]| {
            let targets = numbers[bounds[0] + 2..bounds[1]]
                .iter()
                .map(
                    |number| {
                        if number & !ENDS_LINE == DASH { NOWHERE } else { number & !ENDS_LINE }
                    },
                )
                .collect();
            Automaton::with_gaps((numbers[bounds[0]] & !ENDS_LINE) as usize, targets).ok()
        };
        let automata: Vec<_> =
            cpu.in_parallel(|| starts.par_windows(2).with_min_len(1024).map(automaton).collect());
        if let Some(wrong) =
            automata.iter().position(Option::is_none).or(fault.then_some(automata.len()))
        {
            return Err(self.explain(&numbers, starts[wrong]));
        }
        // What is left starts on the line of the first number that no whole table has.
        let mut used = 0;
        let mut left = starts[starts.len() - 1];
        for (piece, numbers) in pieces.iter().zip(&scanned) {
            if left < numbers.len() {
                used += whole_lines(&piece[..offset_of(piece, left)]);
                break;
            }
            used += piece.len();
            left -= numbers.len();
        }
        self.lines_before +=
            self.bytes[..used].iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.bytes.drain(..used);
        Ok(automata.into_iter().flatten().collect())
    }

    /// Where each whole table starts and where the last one ends, and whether a faulty one follows.
    fn find_tables(&self, numbers: &[u32]) -> (Vec<usize>, bool) {
        let mut starts = vec![0];
        let mut start = 0;
        while let Some(&[letters, states]) = numbers[start..].first_chunk() {
            let [letters, states] = [letters, states].map(|number| number & !ENDS_LINE);
            if check_size(letters.into(), states.into()).is_err() {
                return (starts, true);
            }
            match numbers.get(start + 1 + (letters * states) as usize) {
                // Otherwise a table with a number too many or too few would shift all the later ones.
                Some(last) if last & ENDS_LINE == 0 => return (starts, true),
                Some(_) => start += 2 + (letters * states) as usize,
                None => break,
            }
            starts.push(start);
        }
        (starts, self.has_ended && start < numbers.len())
    }

    /// What is wrong with the table at `start`.
    #[cold]
    fn explain(&self, numbers: &[u32], start: usize) -> Error {
        let value = |place: usize| numbers.get(start + place).map(|number| number & !ENDS_LINE);
        let word = |place: usize| {
            let rest = &self.bytes[offset_of(&self.bytes, start + place)..];
            String::from_utf8_lossy(rest.split(|&byte| is_separator(byte)).next().unwrap_or(rest))
                .into_owned()
        };
        let no_number = |place| {
            self.error(
                start + place,
                format!("expected a number from 0 to below 2^31, not {}", quote(&word(place))),
            )
        };
        let (letters, states) = match (value(0), value(1)) {
            (Some(NO_NUMBER | DASH), _) => return no_number(0),
            (_, Some(NO_NUMBER | DASH)) => return no_number(1),
            (Some(letters), Some(states)) => (letters as usize, states as usize),
            _ => {
                return self
                    .error(start, format!("the header `{}` lacks a number of states", word(0)));
            }
        };
        if let Err(error) = check_size(letters as u128, states as u128) {
            return error
                .at(format_args!("{}:{}", self.text.name(), self.position(start)))
                .with_help("a table starts with its numbers of letters and states");
        }
        let expected = letters * states;
        for place in 2..2 + expected {
            match value(place).map(|target| (target, check_target(target, states))) {
                None => {
                    return self.error(
                        start,
                        format!("the table ends after {} of its {expected} targets", place - 2),
                    );
                }
                Some((DASH, _)) => {}
                Some((NO_NUMBER, _)) => return no_number(place),
                Some((_, Err(error))) => return self.error(start + place, error),
                Some(_) => {}
            }
        }
        let message = format!(
            "{} follows the {expected} targets of the table on line {}",
            quote(&word(2 + expected)),
            self.position(start).line
        );
        self.error(start + 2 + expected, message).with_help("that table is too long or too short")
    }

    fn position(&self, number: usize) -> Position {
        let before = String::from_utf8_lossy(&self.bytes[..offset_of(&self.bytes, number)]);
        let position = Position::in_text(&before, before.len());
        Position { line: self.lines_before + position.line, ..position }
    }

    fn error(&self, number: usize, message: impl std::fmt::Display) -> Error {
        self.text.error_at(self.position(number), message)
    }
}

/// The length of `bytes` up to their last line end.
fn whole_lines(bytes: &[u8]) -> usize {
    bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
}

/// Where the word numbered `wanted` starts.
fn offset_of(lines: &[u8], wanted: usize) -> usize {
    let mut found = (0, 0);
    scan(
        lines,
        &mut found,
        |(seen, found), offset, _| {
            (*seen, *found) = (*seen + 1, if *seen == wanted { offset } else { *found })
        },
        |_| {},
    );
    found.1
}

impl Automaton {
    /// Writes the table on two lines, with `-` where it has a gap. Names and outputs are left out.
    pub fn write_table(&self, mut target: impl Write) -> Result<()> {
        write!(target, "{} {}", self.letters(), self.states())?;
        for (place, &number) in self.targets.iter().enumerate() {
            let gap = if place == 0 { '\n' } else { ' ' };
            match number {
                NOWHERE => write!(target, "{gap}-")?,
                _ => write!(target, "{gap}{number}")?,
            }
        }
        Ok(writeln!(target)?)
    }
}
