//! Patterns that are drawn cell by cell (plaintext, Life 1.05) or listed so (Life 1.06).

use std::io::{self, Read, Write};
use std::sync::Arc;

use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::preamble::{self, Placement};
use super::separators::Separators;
use super::{Contents, attached, notes};
use crate::cells::{RunList, Store};
use crate::pattern::Header;

/// The most live cells in such a file, and the most characters in one that is written.
const MAX_CELLS: usize = 1 << 29;

/// Reads rows of cells, the first of which starts at `corner`.
pub fn read_rows(text: &mut Text, header: &mut Header, corner: [i128; 2]) -> Result<Store> {
    let mut points = Vec::new();
    let mut left = corner[0];
    let [mut x, mut y] = corner;
    let mut separators = Separators::default();
    while let Some(byte) = text.peek()? {
        match byte {
            b'#' | b'!' if x == left => {
                if let Some(Placement::Block(corner)) = preamble::comment(text, header)? {
                    [x, y] = corner;
                    left = x;
                    header.corner.get_or_insert([0; 2]);
                }
                continue;
            }
            b'\n' => {
                [x, y] = [left, y + 1];
                separators.line_end();
            }
            b' ' => {
                x += 1;
                separators.space();
            }
            b'\t' => x += i128::from(separators.tab_ends_an_empty_cell()),
            b'.' | b'O' | b'o' | b'*' => {
                if byte != b'.' {
                    add(text, &mut points, [x, y])?;
                }
                x += 1;
                separators.cell(byte == b'.');
                header.size = [header.size[0].max((x - left) as u128), y.abs_diff(corner[1]) + 1];
            }
            _ => {
                let rest = quote(&text.rest_of_line()?);
                return Err(
                    text.error_at(text.position(), format!("expected `.`, `O` or `*`, not {rest}"))
                );
            }
        }
        text.advance();
    }
    preamble::refuse_hash_rows(text, header, !points.is_empty())?;
    let columns = separators.columns().map_err(|error| error.at(text.name()))?;
    for [x, _] in &mut points {
        *x = (corner[0] + columns.of(i128::from(*x) - corner[0])) as i64;
    }
    header.size[0] = (columns.of(header.size[0] as i128 - 1) + 1) as u128;
    finish(text, points)
}

/// Reads a pair of coordinates from each line.
pub fn read_points(text: &mut Text, header: &mut Header) -> Result<Store> {
    let mut points = Vec::new();
    header.corner.get_or_insert([0; 2]);
    while let Some(byte) = text.skip_while(|byte| byte.is_ascii_whitespace())? {
        if byte == b'#' {
            preamble::comment(text, header)?;
            continue;
        }
        let line = text.rest_of_line()?;
        let point = preamble::pair(&line).ok_or_else(|| {
            text.error_at(
                text.position(),
                format!("expected two coordinates, not {}", quote(&line)),
            )
        })?;
        add(text, &mut points, point)?;
        text.skip_line()?;
    }
    finish(text, points)
}

fn add(text: &Text, points: &mut Vec<[i64; 2]>, [x, y]: [i128; 2]) -> Result<()> {
    let (Ok(x), Ok(y)) = (x.try_into(), y.try_into()) else {
        return Err(text.error_at(text.position(), "in this format a coordinate must fit 64 bits"));
    };
    if points.len() == MAX_CELLS || points.try_reserve(1).is_err() {
        return Err(
            text.error_at(text.position(), "there are more live cells than this format may have")
        );
    }
    points.push([x, y]);
    Ok(())
}

fn finish(text: &Text, points: Vec<[i64; 2]>) -> Result<Store> {
    Ok(Store::Runs(Arc::new(RunList::from_points(points).map_err(|error| error.at(text.name()))?)))
}

pub fn check_fit(states: usize, [width, height]: [u128; 2]) -> Result<()> {
    let error = if states > 2 {
        Error::input("plaintext cannot hold states above 1")
    } else if width.saturating_mul(height) > MAX_CELLS as u128 {
        Error::limit(format!("{width}x{height} cells are too many for plaintext"))
    } else {
        return Ok(());
    };
    Err(error.with_help("write RLE (.rle) or a macrocell file (.mc)"))
}

pub fn write(contents: &Contents, target: &mut impl Write) -> Result<()> {
    let Contents { cells, rule, rule_file, generation, notes, .. } = contents;
    let ([left, top], [width, height]) =
        cells.bounds().map_or(([0; 2], [1; 2]), |bounds| (bounds.first(), bounds.size()));
    check_fit(usize::from(cells.highest_state()) + 1, [width, height])?;
    notes::write(notes, notes::PLAINTEXT_LABELS, target)?;
    attached::write_comments(rule_file, '!', target)?;
    writeln!(target, "!Rule: {rule}\n!Generation: {generation}\n!Position: {left},{top}")?;
    let mut repeat = |symbol: u8, count: i128| {
        io::copy(&mut io::repeat(symbol).take(count as u64), target).map(drop)
    };
    let [mut x, mut y] = [left, top];
    let right = left + width as i128;
    cells.for_each_run(|run| {
        while y < run.y {
            repeat(b'.', right - x).and_then(|()| repeat(b'\n', 1))?;
            [x, y] = [left, y + 1];
        }
        repeat(b'.', run.x - x).and_then(|()| repeat(b'O', run.len.into()))?;
        x = run.x + i128::from(run.len);
        Ok(())
    })?;
    Ok(repeat(b'.', right - x).and_then(|()| repeat(b'\n', 1))?)
}
