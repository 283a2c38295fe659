//! Run-length encoded patterns, with Golly's letters for higher states.

use std::io::Write;
use std::sync::Arc;

use statemill_runtime::text::{LOOKAHEAD, Text, quote};
use statemill_runtime::{Error, Result};

use super::preamble::{self, Placement};
use super::titles::is_rle_header;
use super::{Contents, attached, notes};
use crate::cells::{MAX_COORDINATE, Run, RunList, Store};
use crate::pattern::{Header, too_far};

/// A longer run of live cells is taken for damage. Runs of dead cells may be of any length.
pub const MAX_LIVE_RUN: u64 = 1 << 28;
/// A quadtree with more cells than this would take minutes and gigabytes to spell out.
const MAX_TREE_POPULATION: u128 = 1 << 32;
const LINE_LENGTH: usize = 70;
/// The states from 1 up take the letters from `A` to `X`, again and again behind `p` to `y`.
pub const LETTERS: u8 = 24;

pub fn read(text: &mut Text, header: &mut Header) -> Result<Store> {
    let store = read_cells(text, header)?;
    if text.peek()?.is_some() {
        read_last_notes(text, header)?;
        attached::read_after_cells(text, header)?;
    }
    Ok(store)
}

/// Reads up to the `!`, or to the end of a file that lacks it.
pub fn read_cells(text: &mut Text, header: &mut Header) -> Result<Store> {
    if is_rle_header(&text.rest_of_line()?) {
        read_header(text, header)?;
    }
    let is_upper_case = is_upper_case(text, header)?;
    let mut runs = RunList::default();
    let [mut x, mut y] = [0; 2];
    let mut size = [0; 2];
    loop {
        let next = text.skip_while(|byte| byte.is_ascii_whitespace())?;
        let position = text.position();
        if next == Some(b'#') {
            if let Some(Placement::Whole(corner)) = preamble::comment(text, header)? {
                header.corner = Some(corner);
            }
            continue;
        }
        let count = read_count(text)?;
        let state = match text.peek()? {
            None => {
                end_without_mark(text, header, next.is_some(), size)?;
                break;
            }
            Some(b'!') => break,
            Some(b'$') => {
                text.advance();
                [x, y] = [0, y + count];
                0
            }
            Some(_) => {
                x += count;
                size = [size[0].max(x), y + 1];
                read_state(text, is_upper_case, header)?
            }
        };
        if x.max(y) > MAX_COORDINATE {
            return Err(text.error_at(position, too_far()));
        }
        if state != 0 {
            if count > MAX_LIVE_RUN.into() {
                return Err(text.error_at(
                    position,
                    format!("a run of {count} live cells is past the limit of {MAX_LIVE_RUN}"),
                ));
            }
            runs.push(Run { x: x - count, y, len: count as u64, state })
                .map_err(|error| text.error_at(position, error))?;
        }
    }
    Ok(Store::Runs(Arc::new(runs)))
}

/// Fails if a file without its `!`, whose cells have this `size`, shows that more is missing.
fn end_without_mark(
    text: &Text,
    header: &mut Header,
    is_in_run: bool,
    size: [i128; 2],
) -> Result<()> {
    let [width, height] = header.size;
    if is_in_run {
        return Err(cut_short(text, "it ends with a count"));
    }
    if (0..2).any(|axis| (size[axis] as u128) < header.size[axis]) {
        let why =
            format!("it has {}x{} of its {width}x{height} cells and no `!`", size[0], size[1]);
        return Err(cut_short(text, &why).with_help("if it is whole, end it with `!`"));
    }
    header.warnings.push(format!("{}: there is no `!` at its end", text.name()));
    Ok(())
}

fn cut_short(text: &Text, why: &str) -> Error {
    Error::input(format!("it was cut short: {why}")).at(text.name())
}

/// Keeps the comment lines that follow the line of the `!`. Anything else may stand there.
fn read_last_notes(text: &mut Text, header: &mut Header) -> Result<()> {
    text.advance();
    if text.skip_while(|byte| b" \t".contains(&byte))?.is_some_and(|byte| byte != b'\n') {
        attached::note_left_out(text, header)?;
    }
    text.skip_line()?;
    while text.skip_while(|byte| byte.is_ascii_whitespace())? == Some(b'#') {
        let line = text.rest_of_line()?;
        if line.to_ascii_uppercase().starts_with("#CXRLE") {
            break;
        }
        notes::keep(text, header, line.trim());
        text.skip_line()?;
    }
    Ok(())
}

/// `x = 3, y = 3, rule = B3/S23`.
fn read_header(text: &mut Text, header: &mut Header) -> Result<()> {
    let line = text.rest_of_line()?;
    let lowercase = line.to_ascii_lowercase();
    let (sizes, rule) = line.split_at(lowercase.find("rule").unwrap_or(line.len()));
    let size = preamble::pair(&sizes.replace(['x', 'X', 'y', 'Y', '='], " ")).ok_or_else(|| {
        text.error_at(
            text.position(),
            format!("{} is not a header like `x = 3, y = 3, rule = B3/S23`", quote(&line)),
        )
    })?;
    header.size = size.map(|side| side.clamp(0, MAX_COORDINATE) as u128);
    let rule = rule.get("rule".len()..).unwrap_or("").trim_matches([' ', '\t', '=', ',', ';']);
    if !rule.is_empty() {
        preamble::declare_rule(text, text.position().line, header, rule);
    }
    text.skip_line()
}

/// Whether `B` and `O` can only be `b` and `o`, and not the states 2 and 15.
fn is_upper_case(text: &mut Text, header: &Header) -> Result<bool> {
    let has_two_states = matches!(&header.rule, Ok(Some(rule)) if rule.states() == 2);
    let cells = text.lookahead()?.iter().take(LOOKAHEAD).take_while(|&&byte| byte != b'!');
    Ok(has_two_states
        && cells.clone().any(|&byte| byte == b'O')
        && !cells.clone().any(|byte| b"A.bo".contains(byte)))
}

/// Mail programs break lines anywhere, even within a count. As in Golly, none or 0 means 1.
#[inline]
fn read_count(text: &mut Text) -> Result<i128> {
    let position = text.position();
    let mut count = 0;
    while let Some(digit @ b'0'..=b'9') = text.skip_while(|byte| byte.is_ascii_whitespace())? {
        count = 10 * count + i128::from(digit - b'0');
        if count > MAX_COORDINATE {
            return Err(
                text.error_at(position, format!("the run `{count}...` is too long: {}", too_far()))
            );
        }
        text.advance();
    }
    Ok(count.max(1))
}

#[inline]
fn read_state(text: &mut Text, is_upper_case: bool, header: &Header) -> Result<u8> {
    let position = text.position();
    let state = match text
        .peek()?
        .map(|byte| if is_upper_case { byte.to_ascii_lowercase() } else { byte })
    {
        Some(b'b' | b'.') => 0,
        Some(b'o') => 1,
        Some(letter @ b'A'..=b'X') => letter - b'A' + 1,
        Some(prefix @ b'p'..=b'y') => {
            text.advance();
            // Old files use these letters alone for live cells.
            let Some(letter @ b'A'..=b'X') = text.skip_while(|byte| byte.is_ascii_whitespace())?
            else {
                let has_two_states = matches!(&header.rule, Ok(Some(rule)) if rule.states() == 2);
                if text.peek()?.is_none() && !has_two_states && !matches!(header.rule, Ok(None)) {
                    return Err(cut_short(text, "it ends within the two letters of a state"));
                }
                return Ok(1);
            };
            let state = (LETTERS * (prefix - b'o')).checked_add(letter - b'A' + 1);
            state.ok_or_else(|| {
                text.error_at(
                    position,
                    format!(
                        "`{}{}` is past the highest state, 255",
                        prefix as char, letter as char
                    ),
                )
            })?
        }
        _ => {
            let rest = quote(&text.rest_of_line()?);
            return Err(text.error_at(position, format!("expected a cell, `$` or `!`, not {rest}")));
        }
    };
    text.advance();
    Ok(state)
}

pub fn write(contents: &Contents, target: &mut impl Write) -> Result<()> {
    let Contents { cells, rule, rule_file, generation, has_states, notes } = contents;
    if matches!(cells.store, Store::Tree(_))
        && cells.population().to_u128().is_none_or(|cells| cells > MAX_TREE_POPULATION)
    {
        return Err(Error::limit(format!("{} cells are too many for RLE", cells.population()))
            .with_help("write a macrocell file, .mc"));
    }
    let ([left, mut y], [width, height]) =
        cells.bounds().map_or(([0; 2], [0; 2]), |bounds| (bounds.first(), bounds.size()));
    // Golly looks for this line only at the top.
    writeln!(target, "#CXRLE Pos={left},{y} Gen={generation}")?;
    notes::write(notes, notes::HASH_LABELS, target)?;
    writeln!(target, "x = {width}, y = {height}, rule = {rule}")?;
    let mut lines = Lines { target, line: Vec::new() };
    let mut x = left;
    cells.for_each_run(|run| {
        if run.y > y {
            lines.push((run.y - y) as u128, b"$")?;
            x = left;
        }
        lines.push((run.x - x) as u128, if *has_states { b"." } else { b"b" })?;
        let letters = [b'o' + (run.state - 1) / LETTERS, b'A' + (run.state - 1) % LETTERS];
        let symbol = if *has_states { &letters[usize::from(run.state <= LETTERS)..] } else { b"o" };
        for done in (0..run.len).step_by(MAX_LIVE_RUN as usize) {
            lines.push((run.len - done).min(MAX_LIVE_RUN).into(), symbol)?;
        }
        [x, y] = [run.x + i128::from(run.len), run.y];
        Ok(())
    })?;
    lines.push(1, b"!")?;
    lines.end_line()?;
    if !rule_file.is_empty() {
        write!(target, "\n{rule_file}")?;
    }
    Ok(())
}

struct Lines<'a, W> {
    target: &'a mut W,
    line: Vec<u8>,
}

impl<W: Write> Lines<'_, W> {
    #[inline]
    fn push(&mut self, count: u128, symbol: &[u8]) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let mut buffer = itoa::Buffer::new();
        let digits = if count > 1 { buffer.format(count) } else { "" };
        if self.line.len() + digits.len() + symbol.len() > LINE_LENGTH {
            self.end_line()?;
        }
        self.line.extend(digits.bytes().chain(symbol.iter().copied()));
        Ok(())
    }

    fn end_line(&mut self) -> Result<()> {
        self.line.push(b'\n');
        self.target.write_all(&self.line)?;
        self.line.clear();
        Ok(())
    }
}
