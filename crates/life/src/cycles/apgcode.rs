//! The extended Wechsler format, in which Catagolue names objects.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use crate::cells::{Cells, Run, RunList, Store};
use crate::pattern::{Header, Pattern};
use crate::rule::dynamics::Orientation;

/// Larger objects get no code: it would be longer than anyone could use.
pub const MAX_SIDE: u128 = 1 << 12;
pub const MAX_POPULATION: u128 = 1 << 16;
const STRIP_ROWS: i32 = 5;
/// The most blank columns that one `y` stands for.
const LONGEST_GAP: i32 = 39;

/// A cell's place and its state.
pub type Point = ([i32; 2], u8);

/// The letter of an object's kind and its number: `s4` for a block, `p2` or `q4`.
pub fn class(period: u128, moves: bool, population: impl Display) -> String {
    match (moves, period) {
        (true, _) => format!("q{period}"),
        (false, 1) => format!("s{population}"),
        (false, _) => format!("p{period}"),
    }
}

/// The cells that are not in state 0, unless there are none or too many for a code.
pub fn points(cells: &Cells) -> Result<Option<Vec<Point>>> {
    let is_small =
        cells.population().to_u128().is_some_and(|population| population <= MAX_POPULATION);
    let Some(bounds) =
        cells.bounds().filter(|bounds| is_small && bounds.width.max(bounds.height) <= MAX_SIDE)
    else {
        return Ok(None);
    };
    let mut points = Vec::new();
    cells.for_each_run(|run| {
        let [x, y] = [run.x - bounds.x, run.y - bounds.y].map(|place| place as i32);
        points.extend((0..run.len as i32).map(|offset| ([x + offset, y], run.state)));
        Ok(())
    })?;
    Ok(Some(points))
}

/// The shortest code of `points` in any of `orientations`, or `best` if none beats that. Of equally
/// long codes the first in ASCII order wins.
pub fn shortest(
    points: &[Point],
    orientations: &[Orientation],
    best: Option<String>,
) -> Option<String> {
    let code = |turned: &Orientation| {
        let image = |&([x, y], state): &Point| (turned.apply(x, y).into(), state);
        encode(&Vec::from_iter(points.iter().map(image)))
    };
    orientations.iter().map(code).chain(best).min_by(|a, b| (a.len(), a).cmp(&(b.len(), b)))
}

/// One picture for each bit of the states, all from the same corner.
fn encode(points: &[Point]) -> String {
    let [left, top] =
        [0, 1].map(|axis| points.iter().map(|(place, _)| place[axis]).min().unwrap_or(0));
    let highest = points.iter().map(|&(_, state)| state).max().unwrap_or(1);
    let picture = |plane: u32| {
        let members = points.iter().filter(|(_, state)| state >> plane & 1 == 1);
        encode_plane(members.map(|([x, y], _)| [x - left, y - top]))
    };
    Vec::from_iter((0..=highest.ilog2()).map(picture)).join("_")
}

fn encode_plane(places: impl Iterator<Item = [i32; 2]>) -> String {
    let mut columns = BTreeMap::<_, i32>::new();
    for [x, y] in places {
        *columns.entry((y / STRIP_ROWS, x)).or_default() |= 1 << (y % STRIP_ROWS);
    }
    let digit = |value: i32| char::from_digit(value as u32, 36).expect("it is below 36");
    let mut code = String::new();
    let mut last_strip = 0;
    let mut next_column = 0;
    for ((strip, column), cells) in columns {
        if strip > last_strip {
            code.extend((last_strip..strip).map(|_| 'z'));
            last_strip = strip;
            next_column = 0;
        }
        while next_column < column {
            let gap = (column - next_column).min(LONGEST_GAP);
            match gap {
                1 => code.push('0'),
                2 => code.push('w'),
                3 => code.push('x'),
                _ => code.extend(['y', digit(gap - 4)]),
            }
            next_column += gap;
        }
        code.push(digit(cells));
        next_column += 1;
    }
    code
}

impl Pattern {
    /// The object that Catagolue calls `code`. A code does not say which rule it is for.
    ///
    /// ```
    /// let glider = statemill_life::Pattern::from_apgcode("xq4_153")?;
    /// assert_eq!(glider.population().to_u128(), Some(5));
    /// # Ok::<(), statemill_runtime::Error>(())
    /// ```
    pub fn from_apgcode(code: &str) -> Result<Self> {
        let code = code.trim();
        let states = decode(code).map_err(|why| {
            Error::input(format!("cannot read the apgcode {}: {why}", quote(code)))
                .with_help("apgcodes look like xs4_33, xp2_7 or xq4_153")
        })?;
        let mut runs = RunList::default();
        for ((y, x), state) in states {
            runs.push(Run { x, y, len: 1, state })?;
        }
        Ok(Self { cells: Store::Runs(Arc::new(runs)).into(), header: Header::new(code) })
    }
}

/// The states by row and column.
fn decode(code: &str) -> Result<BTreeMap<(i128, i128), u8>, String> {
    if ["ov_", "yl", "zz_"].iter().any(|start| code.starts_with(start)) {
        return Err("it names a class of objects, and holds no picture".into());
    }
    let split = || {
        let (prefix, pictures) = code.strip_prefix('x')?.split_once('_')?;
        let number: usize = prefix.strip_prefix(['s', 'p', 'q'])?.parse().ok()?;
        Some((prefix.starts_with('s').then_some(number), pictures))
    };
    let (population, pictures) =
        split().ok_or("it must start with xs, xp or xq, a number and `_`")?;
    let mut states = BTreeMap::new();
    for (plane, picture) in (0..).zip(pictures.split('_')) {
        let bit = 1u8.checked_shl(plane).ok_or("it has more than 8 pictures")?;
        for place in decode_plane(picture)? {
            *states.entry(place).or_default() |= bit;
        }
    }
    match population {
        Some(claimed) if claimed != states.len() => {
            Err(format!("it claims {claimed} cells, but pictures {}", states.len()))
        }
        _ => Ok(states),
    }
}

fn decode_plane(picture: &str) -> Result<Vec<(i128, i128)>, String> {
    let value = |letter: char| {
        let digit = letter.to_digit(36).filter(|_| !letter.is_ascii_uppercase());
        let refusal = || format!("{} is no digit or small letter", quote(&letter.to_string()));
        digit.map(i128::from).ok_or_else(refusal)
    };
    let mut places = Vec::new();
    let mut top = 0;
    let mut x = 0;
    let mut letters = picture.chars();
    while let Some(letter) = letters.next() {
        match letter {
            'w' => x += 2,
            'x' => x += 3,
            'y' => x += 4 + value(letters.next().ok_or("it ends in the middle of a gap")?)?,
            'z' => {
                top += i128::from(STRIP_ROWS);
                x = 0;
            }
            _ => {
                let column = value(letter)?;
                let rows = (0..STRIP_ROWS.into()).filter(|row| column >> row & 1 == 1);
                places.extend(rows.map(|row: i128| (top + row, x)));
                x += 1;
            }
        }
    }
    Ok(places)
}
