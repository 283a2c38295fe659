//! Alan Hensel's letters for the arrangements of a cell's neighbours.

use super::dynamics::{MOORE, Orientation, map_block, weight};

/// One arrangement for each letter of the counts 1 to 4, as points of the compass from 0 for north,
/// clockwise. The letters of 5 to 7 are those of the neighbours that are missing.
const ARRANGEMENTS: [&str; 5] = [
    "",
    "c1 e0",
    "a01 c13 e02 i04 k03 n15",
    "a012 c135 e024 i701 j016 k025 n013 q015 r014 y035",
    "a0123 c1357 e0246 i0134 j0146 k0136 n0137 q0125 r0124 t7014 w0156 y0135 z0145",
];
const COMPASS: [(i32, i32); 8] =
    [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)];

/// The blocks of neighbours that `letter` stands for after `count`, if it is one of that count's.
pub fn blocks(count: u32, letter: char) -> Option<Vec<usize>> {
    let entry = ARRANGEMENTS[count.min(8 - count) as usize]
        .split(' ')
        .find_map(|entry| entry.strip_prefix(letter))?;
    let points = entry.bytes().map(|point| COMPASS[usize::from(point - b'0')]);
    let block: usize = points.map(|(dx, dy)| weight(dx, dy)).sum();
    let block = if count > 4 { MOORE - block } else { block };
    Some(Orientation::square().map(|turned| map_block(block, |x, y| turned.apply(x, y))).collect())
}

/// The letters of `count`, in alphabetical order.
pub fn letters(count: u32) -> impl Iterator<Item = char> {
    ARRANGEMENTS[count.min(8 - count) as usize].chars().filter(char::is_ascii_lowercase)
}
