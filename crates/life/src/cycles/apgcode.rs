//! The extended Wechsler format, in which Catagolue names objects.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use crate::cells::{Cells, Run, RunList, Store};
use crate::pattern::{Header, Pattern};
use crate::rule::Rule;
use crate::rule::dynamics::Orientation;

/// Larger objects get no code: it would be longer than anyone could use.
pub const MAX_SIDE: u128 = 1 << 12;
pub const MAX_POPULATION: u128 = 1 << 16;
const STRIP_ROWS: i32 = 5;
/// The most blank columns that one `y` stands for.
const LONGEST_GAP: i32 = 39;

/// Enough for the layers of 256 states.
const MAX_PICTURES: u32 = 10;

/// A cell's place and its layers.
pub type Point = ([i32; 2], u16);

/// For each state, a bit for each picture that its cells are in. In a Generations rule Catagolue's
/// second picture has the dying cells, and the later ones count how long they have left.
pub fn layers_by_state(rule: &Rule) -> Vec<u16> {
    let states = rule.states() as u16;
    let is_generations = rule.dynamics.is_generations();
    let layers = |state| if is_generations && state > 1 { 4 * (states - state) - 2 } else { state };
    (0..states).map(layers).collect()
}

/// The letter of an object's kind and its number: `s4` for a block, `p2` or `q4`.
pub fn class(period: u128, moves: bool, population: impl Display) -> String {
    match (moves, period) {
        (true, _) => format!("q{period}"),
        (false, 1) => format!("s{population}"),
        (false, _) => format!("p{period}"),
    }
}

/// The cells that are not in state 0, unless there are none or too many for a code.
pub fn points(cells: &Cells, rule: &Rule) -> Result<Option<Vec<Point>>> {
    let is_small =
        cells.population().to_u128().is_some_and(|population| population <= MAX_POPULATION);
    let Some(bounds) =
        cells.bounds().filter(|bounds| is_small && bounds.width.max(bounds.height) <= MAX_SIDE)
    else {
        return Ok(None);
    };
    let layers = layers_by_state(rule);
    let mut points = Vec::new();
    cells.for_each_run(|run| {
        let [x, y] = [run.x - bounds.x, run.y - bounds.y].map(|place| place as i32);
        points.extend(
            (0..run.len as i32).map(|offset| ([x + offset, y], layers[usize::from(run.state)])),
        );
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
    if code.is_empty() { "0".into() } else { code }
}

impl Pattern {
    /// The object that Catagolue calls `code`, in a rule with two states.
    ///
    /// ```
    /// let glider = statemill_life::Pattern::from_apgcode("xq4_153")?;
    /// assert_eq!(glider.population().to_u128(), Some(5));
    /// # Ok::<(), statemill_runtime::Error>(())
    /// ```
    pub fn from_apgcode(code: &str) -> Result<Self> {
        let cells = Self::from_apgcode_in(code, &Rule::default())?.cells;
        Ok(Self { cells, header: Header::new(code.trim()) })
    }

    /// The object that Catagolue calls `code` in `rule`, which decides what its states are.
    pub fn from_apgcode_in(code: &str, rule: &Rule) -> Result<Self> {
        let code = code.trim();
        let refusal = |why| Error::input(format!("cannot read the apgcode {}: {why}", quote(code)));
        let cells = decode(code)
            .map_err(|why| refusal(why).with_help("apgcodes look like xs4_33, xp2_7 or xq4_153"))?;
        let by_state = layers_by_state(rule);
        let mut runs = RunList::default();
        for ((y, x), layers) in cells {
            let state = by_state.iter().position(|&known| known == layers).ok_or_else(|| {
                refusal(format!("it has a state that `{rule}` lacks"))
                    .with_help(format!("name its rule with {}", field("rule")))
            })?;
            runs.push(Run { x, y, len: 1, state: state as u8 })?;
        }
        let cells = Store::Runs(Arc::new(runs)).into();
        Ok(Self { cells, header: Header { rule: Ok(Some(rule.clone())), ..Header::new(code) } })
    }
}

/// The layers by row and column.
fn decode(code: &str) -> Result<BTreeMap<(i128, i128), u16>, String> {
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
        if plane == MAX_PICTURES {
            return Err(format!("it has more than {MAX_PICTURES} pictures"));
        }
        for place in decode_plane(picture)? {
            *states.entry(place).or_default() |= 1 << plane;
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
