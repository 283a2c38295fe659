//! The extended Wechsler format, in which Catagolue names objects.

use std::collections::BTreeMap;

use statemill_runtime::Result;

use crate::cells::Cells;
use crate::rule::dynamics::Orientation;

/// Larger objects get no code: it would be longer than anyone could use.
const MAX_SIDE: u128 = 1 << 12;
const MAX_POPULATION: u128 = 1 << 16;
const STRIP_ROWS: i32 = 5;
/// The most blank columns that one `y` stands for.
const LONGEST_GAP: i32 = 39;

/// The codes of `cells` in each of `orientations`. None if too large.
pub fn encodings(cells: &Cells, orientations: &[Orientation]) -> Result<Option<Vec<String>>> {
    let is_small =
        cells.population().to_u128().is_some_and(|population| population <= MAX_POPULATION);
    let Some(bounds) =
        cells.bounds().filter(|bounds| is_small && bounds.width.max(bounds.height) <= MAX_SIDE)
    else {
        return Ok(None);
    };
    let mut points = Vec::new();
    cells.for_each_run(|run| {
        points.extend(
            (0..run.len as i32)
                .map(|offset| ((run.x - bounds.x) as i32 + offset, (run.y - bounds.y) as i32)),
        );
        Ok(())
    })?;
    let code = |turned: &Orientation| encode(points.iter().map(|&(x, y)| turned.apply(x, y)));
    Ok(Some(orientations.iter().map(code).collect()))
}

fn encode(points: impl Iterator<Item = (i32, i32)> + Clone) -> String {
    let (left, top) =
        points.clone().fold((i32::MAX, i32::MAX), |(left, top), (x, y)| (left.min(x), top.min(y)));
    let mut columns = BTreeMap::<_, i32>::new();
    for (x, y) in points {
        *columns.entry(((y - top) / STRIP_ROWS, x - left)).or_default() |=
            1 << ((y - top) % STRIP_ROWS);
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
