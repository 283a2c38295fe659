//! Golly's macrocell files: a square on each line, made of those on earlier lines.
//!
//! With two states the smallest squares are pictures of 8x8 cells. With more they are 2x2 states.

use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexSet;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::{Contents, attached, notes, preamble};
use crate::cells::Store;
use crate::cells::quadtree::{Id, LEAF_LEVEL, Leaf, Level, MAX_LEVEL, Quadtree};
use crate::pattern::Header;

/// Such a file takes some gigabytes of memory.
const MAX_SQUARES: usize = 1 << 27;
/// Our own line with the number of squares, which Golly passes over. Nothing else marks the end.
const COUNT_LABEL: &str = "#SQUARES";

/// The squares of the lines so far. One smaller than a leaf is held in the corner of a leaf.
struct Squares {
    tree: Quadtree,
    small: Quadtree,
    lines: Vec<(Level, Id)>,
    /// For each line, whether a later one is made of it.
    is_used: Vec<bool>,
}

pub fn read(text: &mut Text, header: &mut Header) -> Result<Store> {
    let mut squares = Squares {
        tree: Quadtree::default(),
        small: Quadtree::default(),
        lines: Vec::new(),
        is_used: Vec::new(),
    };
    let mut promised = None;
    let mut ends_with_picture = false;
    while let Some(byte) = text.skip_while(|byte| byte.is_ascii_whitespace())? {
        if byte == b'#' {
            let line = text.rest_of_line()?;
            if let Some(count) = line.strip_prefix(COUNT_LABEL) {
                promised = count.trim().parse::<usize>().ok();
            } else if line.starts_with("#FRAMES") {
                return Err(text
                    .error_at(text.position(), "timelines are not supported")
                    .with_help("in Golly, delete the timeline and save again"));
            }
            preamble::comment(text, header)?;
            continue;
        }
        let line = text.rest_of_line()?;
        ends_with_picture = !byte.is_ascii_digit();
        squares
            .add(line.trim())
            .map_err(|why| text.error_at(text.position(), format!("in {}, {why}", quote(&line))))?;
        text.skip_line()?;
    }
    let count = squares.lines.len();
    if let Some(promised) = promised.filter(|&promised| promised > count) {
        let message = format!("it was cut short: it has {count} of its {promised} squares");
        return Err(Error::input(message).at(text.name()));
    }
    // Golly's root is never a picture, and is made of all the other squares.
    let has_loose_squares = squares.is_used.iter().rev().skip(1).any(|is_used| !is_used);
    if promised.is_none() && (ends_with_picture || has_loose_squares) {
        return Err(Error::input("it was cut short: its last square is not the whole pattern")
            .at(text.name())
            .with_help(format!("if it is whole, add the line `{COUNT_LABEL} {count}`")));
    }
    header.has_more |= has_loose_squares;
    header.corner = Some([0; 2]);
    Ok(Store::Tree(Arc::new(squares.finish())))
}

impl Squares {
    fn add(&mut self, line: &str) -> Result<(), String> {
        if self.lines.len() == MAX_SQUARES {
            return Err(format!("the file passes the limit of {MAX_SQUARES} squares"));
        }
        let square = if line.starts_with(['.', '*', '$']) {
            (
                LEAF_LEVEL,
                self.tree.add_leaf(
                    parse_picture(line).ok_or("a picture must be at most 8x8 of `.` and `*`")?,
                ),
            )
        } else {
            let numbers: Option<Vec<usize>> =
                line.split_whitespace().map(|field| field.parse().ok()).collect();
            let Some(&[level, nw, ne, sw, se]) = numbers.as_deref() else {
                return Err("a level and four squares were expected".into());
            };
            if !(1..=MAX_LEVEL as usize).contains(&level) {
                return Err(format!("the level must be from 1 to {MAX_LEVEL}"));
            }
            (level as Level, self.join(level as Level, [nw, ne, sw, se])?)
        };
        self.lines.push(square);
        self.is_used.push(false);
        Ok(())
    }

    fn join(&mut self, level: Level, numbers: [usize; 4]) -> Result<Id, String> {
        let mut children = [0; 4];
        for (child, number) in children.iter_mut().zip(numbers).filter(|&(_, number)| number != 0) {
            *child = match self.lines.get(number - 1) {
                _ if level == 1 => {
                    let state = u8::try_from(number)
                        .map_err(|_| format!("{number} is past the highest state, 255"))?;
                    self.small
                        .add_leaf(std::array::from_fn(|cell| if cell == 0 { state } else { 0 }))
                }
                None => return Err(format!("square {number} has not been defined yet")),
                Some(&(own, _)) if own != level - 1 => {
                    return Err(format!("square {number} is of level {own}, not {}", level - 1));
                }
                Some(&(_, id)) => {
                    self.is_used[number - 1] = true;
                    id
                }
            };
        }
        if level > LEAF_LEVEL {
            return Ok(self.tree.add_branch(level, children));
        }
        let half = 1 << (level - 1);
        let mut leaf = [0; 64];
        for (quarter, child) in children.into_iter().enumerate() {
            for row in 0..half {
                let start = 8 * (quarter / 2 * half + row) + quarter % 2 * half;
                leaf[start..][..half]
                    .copy_from_slice(&self.small.leaves[child as usize][8 * row..][..half]);
            }
        }
        Ok(if level == LEAF_LEVEL { &mut self.tree } else { &mut self.small }.add_leaf(leaf))
    }

    /// The last square is the root. Those that it does not use are dropped.
    fn finish(self) -> Quadtree {
        let Some(&(level, root)) = self.lines.last() else { return Quadtree::default() };
        if level > LEAF_LEVEL {
            return Quadtree { level, root, ..self.tree }.canonical();
        }
        let cells = if level == LEAF_LEVEL { self.tree } else { self.small }.leaves[root as usize];
        let side = 1 << level;
        let mut leaves = [[0; 64]; 4];
        let mut tree = Quadtree::default();
        for (row, column) in (0..side).flat_map(|row| (0..side).map(move |column| (row, column))) {
            let [x, y] = [column, row].map(|place| place + 8 - side / 2);
            leaves[y / 8 * 2 + x / 8][y % 8 * 8 + x % 8] = cells[8 * row + column];
        }
        let children = leaves.map(|leaf| tree.add_leaf(leaf));
        tree.root = tree.add_branch(tree.level, children);
        tree
    }
}

fn parse_picture(line: &str) -> Option<Leaf> {
    let mut leaf = [0; 64];
    for (row, cells) in line.split('$').enumerate() {
        for (column, cell) in cells.bytes().enumerate() {
            if row >= 8 || column >= 8 || !b".*".contains(&cell) {
                return None;
            }
            leaf[8 * row + column] = u8::from(cell == b'*');
        }
    }
    Some(leaf)
}

pub fn write(contents: &Contents, counts_squares: bool, target: &mut impl Write) -> Result<()> {
    let Contents { cells, rule, rule_file, generation, has_states, notes } = contents;
    let tree = cells.to_tree(|| Ok(()))?.canonical();
    writeln!(target, "[M2] (statemill)")?;
    if counts_squares {
        writeln!(target, "{COUNT_LABEL} {}", write_squares(&tree, *has_states, &mut io::sink())?)?;
    }
    writeln!(target, "#R {rule}\n#G {generation}")?;
    notes::write(notes, notes::HASH_LABELS, target)?;
    attached::write_comments(rule_file, '#', target)?;
    write_squares(&tree, *has_states, target).map(drop)
}

/// Returns the number of lines.
fn write_squares(tree: &Quadtree, has_states: bool, target: &mut impl Write) -> Result<usize> {
    let mut lines = Lines { target, count: 0, small: IndexSet::new() };
    let mut leaf_numbers = vec![0];
    for leaf in tree.leaves.iter().skip(1) {
        leaf_numbers.push(if has_states {
            lines.states(leaf, LEAF_LEVEL, 0)?
        } else {
            lines.picture(leaf)?
        });
    }
    let mut numbers = vec![0];
    for branch in tree.branches.iter().skip(1) {
        let below = if branch.level == LEAF_LEVEL + 1 { &leaf_numbers } else { &numbers };
        numbers
            .push(lines.square(branch.level, branch.children.map(|child| below[child as usize]))?);
    }
    Ok(lines.count)
}

struct Lines<'a, W> {
    target: &'a mut W,
    count: usize,
    /// The squares of states so far. They come before all others, so their places are their numbers.
    small: IndexSet<(Level, [usize; 4])>,
}

impl<W: Write> Lines<'_, W> {
    fn square(&mut self, level: Level, [nw, ne, sw, se]: [usize; 4]) -> Result<usize> {
        writeln!(self.target, "{level} {nw} {ne} {sw} {se}")?;
        self.count += 1;
        Ok(self.count)
    }

    fn picture(&mut self, leaf: &Leaf) -> Result<usize> {
        let draw = |row: &[u8]| {
            row.iter()
                .map(|&state| if state == 0 { '.' } else { '*' })
                .collect::<String>()
                .trim_end_matches('.')
                .to_owned()
                + "$"
        };
        writeln!(
            self.target,
            "{}$",
            leaf.chunks(8).map(draw).collect::<String>().trim_end_matches('$')
        )?;
        self.count += 1;
        Ok(self.count)
    }

    /// The number of the square of `level` that starts at cell `first` of `leaf`.
    fn states(&mut self, leaf: &Leaf, level: Level, first: usize) -> Result<usize> {
        if level == 0 {
            return Ok(leaf[first].into());
        }
        let mut children = [0; 4];
        for (child, offset) in children.iter_mut().zip([0, 1, 8, 9]) {
            *child = self.states(leaf, level - 1, first + (offset << (level - 1)))?;
        }
        if children == [0; 4] {
            return Ok(0);
        }
        match self.small.insert_full((level, children)) {
            (_, true) => self.square(level, children),
            (place, false) => Ok(place + 1),
        }
    }
}
