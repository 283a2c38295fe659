//! Where a matrix's numbers lie among its titles, names and margins.

use std::collections::HashSet;

use statemill_runtime::message::field;
use statemill_runtime::{Error, Result};

use crate::formats::table::{Row, Table, is_number};
use crate::formats::totals::is_called_total;

pub fn advice() -> String {
    format!(
        "a chain is a square matrix, or an edge list under the header `from,to,probability`; {} names other columns",
        field("columns")
    )
}

pub struct Frame {
    /// The line of the first row of numbers.
    pub first_line: u64,
    /// The empty columns to the left.
    pub indent: usize,
    /// Whether each row starts with a name.
    pub has_labels: bool,
    /// The names of the columns of numbers, if they have any.
    pub titles: Vec<String>,
}

/// Whether some of `cells` are numbers, and the rest empty.
pub fn are_numbers(cells: &[impl AsRef<str>]) -> bool {
    let mut filled = cells.iter().map(AsRef::as_ref).filter(|cell| !cell.is_empty()).peekable();
    filled.peek().is_some() && filled.all(is_number)
}

fn indent_of(row: &Row) -> usize {
    row.cells.iter().take_while(|cell| cell.is_empty()).count()
}

/// The cells from the first one that is not empty.
fn filled(row: &Row) -> &[String] {
    &row.cells[indent_of(row)..]
}

fn holds_numbers(row: &Row) -> bool {
    are_numbers(&filled(row)[1..]) || are_numbers(filled(row))
}

/// Whether a row with a number is a title such as `Wear, 2024`, given the `next` one.
fn is_title(row: &Row, next: Option<&Row>) -> bool {
    let is_year = |cell: &String| cell.parse().is_ok_and(|year: u32| (1900..2200).contains(&year));
    let Some(next) = next.filter(|next| filled(next).len() > 1) else { return false };
    let is_under_header = !filled(next)[1..].iter().any(|cell| is_number(cell));
    let is_under_corner = indent_of(next) > indent_of(row) && !is_number(&filled(row)[0]);
    let is_narrower = filled(row).len() < filled(next).len();
    is_under_header && row.cells.len() <= next.cells.len() + 1 && !next.cells[0].starts_with('#')
        || is_under_corner
        || is_narrower && filled(row).len() <= 2 && filled(row).last().is_some_and(is_year)
}

/// The place in the head of the first row of numbers, which may be a header.
fn first_numbers(table: &Table) -> Option<usize> {
    let head = &table.head;
    (0..table.top().len()).find(|&place| {
        let row = &head[place];
        let above = place.checked_sub(1).map(|above| &head[above]);
        // A row that fits under a header is no second header, even if one of its cells is spoilt.
        let fits_under_header = above.is_some_and(|above| above.cells.len() == row.cells.len())
            && !table.is_words()
            && filled(row)[1..].iter().any(|cell| is_number(cell))
            && !row.cells.last().is_some_and(|last| is_called_total(last));
        // An absorbing state may have an empty row.
        let is_empty_row = filled(row).len() == 1
            && above.is_some_and(|above| {
                above.cells.len() > 1 && above.cells.contains(&filled(row)[0])
            });
        let is_comment = row.cells[0].starts_with("# ") || row.cells[0] == "#";
        let has_body = || head[(place + 2).min(head.len())..].iter().any(holds_numbers);
        let is_title = is_title(row, head.get(place + 1)) && has_body();
        !is_comment && (is_empty_row || (holds_numbers(row) || fits_under_header) && !is_title)
    })
}

impl Frame {
    pub fn first_number(&self) -> usize {
        self.indent + usize::from(self.has_labels)
    }

    pub fn find(table: &Table) -> Result<Self> {
        let first = first_numbers(table).ok_or_else(|| {
            Error::input("there is no header of an edge list, and no matrix").with_help(advice())
        })?;
        let later =
            table.head[first + 1..].iter().filter(|row| holds_numbers(row) && row.cells[0] != "#");
        let rows = Vec::from_iter([&table.head[first]].into_iter().chain(later));
        let above = first.checked_sub(1).map(|above| &table.head[above]);
        let above = above.filter(|row| {
            filled(row).len() > 1 && !row.cells[0].starts_with("# ") && row.cells[0] != "#"
        });
        let body = Body::new(&rows, above, table.is_short);
        let words = above.map(|row| row.cells.get(body.indent..).unwrap_or_default());
        let under_words = words.and_then(|words| body.under_words(words));
        Ok(under_words.or_else(|| body.under_numbers()).unwrap_or_else(|| {
            let has_labels = body.has_words() || (first > 0 && body.is_one_wider());
            body.frame(0, has_labels, &[])
        }))
    }
}

/// The rows of numbers in the head, without their indent.
struct Body<'a> {
    lines: Vec<u64>,
    rows: Vec<&'a [String]>,
    indent: usize,
    width: usize,
    /// Whether there are no more rows.
    is_whole: bool,
}

impl<'a> Body<'a> {
    fn new(rows: &[&'a Row], above: Option<&Row>, is_whole: bool) -> Self {
        let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let indent = rows.iter().copied().chain(above).map(indent_of).min().unwrap_or(0);
        // In a bare matrix an empty column holds zeros.
        let is_bare = above.is_none() && rows.iter().all(|row| is_number(&filled(row)[0]));
        let has_corner =
            rows.len() > 1 && rows[1..].iter().all(|row| indent_of(row) < indent_of(rows[0]));
        let is_square = !is_whole || rows.len() >= width;
        let indent = if is_bare && !has_corner && is_square { 0 } else { indent };
        Self {
            lines: rows.iter().map(|row| row.line).collect(),
            rows: rows.iter().map(|row| &row.cells[indent..]).collect(),
            indent,
            width: width - indent,
            is_whole,
        }
    }

    fn frame(&self, first: usize, has_labels: bool, titles: &[String]) -> Frame {
        Frame {
            first_line: self.lines[first],
            indent: self.indent,
            has_labels,
            titles: titles.into(),
        }
    }

    fn firsts(&self, from: usize) -> impl Iterator<Item = &'a String> {
        self.rows[from..].iter().map(|row| &row[0])
    }

    fn has_words(&self) -> bool {
        self.firsts(0).all(|cell| !cell.is_empty()) && self.firsts(0).any(|cell| !is_number(cell))
    }

    fn is_one_wider(&self) -> bool {
        self.is_whole && self.width == self.rows.len() + 1
    }

    /// Whether the rows from `first` on start with some of the `names`, or with their own numbers.
    fn is_labelled_by(&self, first: usize, names: &[String]) -> bool {
        let value =
            |name: &String| name.parse::<f64>().map_or(name.clone(), |value| value.to_string());
        let distinct: HashSet<String> = names.iter().map(value).collect();
        let labels =
            Vec::from_iter(self.firsts(first).filter(|label| !is_called_total(label)).map(value));
        let labelled: HashSet<&String> = labels.iter().collect();
        let shared = labels.iter().filter(|label| distinct.contains(*label)).count();
        distinct.len() == names.len() && labelled.len() == labels.len() && 2 * shared > labels.len()
    }

    /// The frame if `words` are the titles of the columns, and not of the table.
    fn under_words(&self, words: &[String]) -> Option<Frame> {
        let (corner, names) = words.split_first()?;
        let counts_rows = self.firsts(0).zip(0..).all(|(label, n)| *label == n.to_string())
            || self.firsts(0).zip(1..).all(|(label, n)| *label == n.to_string());
        let has_labels = self.has_words()
            || self.is_one_wider()
            || corner.is_empty()
            || self.is_labelled_by(0, words)
            || (!self.is_whole && counts_rows);
        // R leaves the corner out.
        let lacks_corner = !corner.is_empty()
            && (self.width > words.len() || self.firsts(0).any(|label| label == corner));
        let titles = if has_labels && !lacks_corner { names } else { words };
        let fits = match self.is_whole {
            true => titles.len() == self.rows.len(),
            false => titles.len() + usize::from(has_labels) >= self.width,
        };
        let is_header =
            fits || (has_labels && (corner.is_empty() || self.is_labelled_by(0, titles)));
        is_header.then(|| self.frame(0, has_labels, titles))
    }

    /// The frame if states that are called by numbers make a header that looks like a row.
    fn under_numbers(&self) -> Option<Frame> {
        let (top, rest) = self.rows.split_first().filter(|(_, rest)| !rest.is_empty())?;
        if !is_number(&top[0]) {
            return self.is_labelled_by(1, &top[1..]).then(|| self.frame(1, true, &top[1..]));
        }
        let wholes: Vec<i64> = top.iter().map(|name| name.parse().ok()).collect::<Option<_>>()?;
        if rest.iter().any(|row| row.len() > top.len()) && self.is_labelled_by(1, top) {
            return Some(self.frame(1, true, top));
        }
        let is_extra = match self.is_whole {
            true => top.len() == rest.len(),
            false => wholes.array_windows().all(|[a, b]| a.checked_add(1) == Some(*b)),
        };
        (is_extra && wholes.is_sorted()).then(|| self.frame(1, self.width > top.len(), top))
    }
}
