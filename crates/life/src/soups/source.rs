//! Where the soups of a search come from.

use statemill_runtime::message::field;
use statemill_runtime::{Error, Result};

use super::patterns::PatternList;
use super::seed::Seeds;
use super::shape::{Cell, Rect, to_cells};
use crate::cycles::marks::BOUNDARY;
use crate::pattern::Pattern;
use crate::rule::Rule;

pub enum Source {
    Seeds(Box<Seeds>),
    /// A soup has one pattern of each list. The number in the first list changes slowest.
    Unions {
        lists: Vec<PatternList>,
        has_states: bool,
    },
}

impl Source {
    /// The unions of `lists`, whose cells are those of `rule`.
    pub fn unions(lists: &[PatternList], rule: &Rule) -> Result<Self> {
        let has_marks = rule.without_history().is_some();
        let states = rule.states();
        let checked = |list: &PatternList| {
            let refusal = |why: String| Err(Error::input(why).at(list.name()));
            if let Some([.., state]) = list.cells().iter().find(|it| it[2] as usize >= states) {
                let last = states - 1;
                let why =
                    format!("a cell is in state {state}, but those of `{rule}` are 0 to {last}");
                let help = format!("name the patterns' rule with {}", field("rule"));
                return refusal(why).map_err(|error| error.with_help(help));
            }
            if has_marks && list.cells().iter().any(|it| it[2] == i32::from(BOUNDARY)) {
                return refusal(format!("a search takes no boundary cells, of state {BOUNDARY}"));
            }
            Ok(if has_marks { list.without_marks() } else { list.clone() })
        };
        let lists = lists.iter().map(checked).collect::<Result<_>>()?;
        Ok(Self::Unions { lists, has_states: !has_marks && states > 2 })
    }

    /// The cells of soup `index`. Some may be listed twice.
    pub fn cells(&self, mut index: u64) -> Vec<Cell> {
        let (lists, has_states) = match self {
            Self::Seeds(seeds) => return seeds.cells(index),
            Self::Unions { lists, has_states } => (lists, *has_states),
        };
        let mut cells = Vec::<Cell>::new();
        for list in lists.iter().rev() {
            cells.extend(list.get((index % list.len()) as usize));
            index /= list.len();
        }
        if has_states {
            // Where patterns overlap, the lowest state wins.
            cells.sort_unstable();
            cells.dedup_by_key(|&mut [x, y, _]| [x, y]);
        }
        cells
    }

    /// Soup `index` at its place, under `rule`.
    pub fn pattern(&self, index: u64, rule: &Rule) -> Result<Pattern> {
        Ok(Pattern::placed(to_cells(self.cells(index))?, rule, 0, Vec::new()))
    }

    /// A rectangle that holds every soup.
    pub fn bounds(&self) -> Rect {
        let bounds = match self {
            Self::Seeds(seeds) => {
                Rect::around(&Vec::from_iter(seeds.placements.iter().map(|&(_, cell)| cell)))
            }
            Self::Unions { lists, .. } => {
                lists.iter().filter_map(|list| Rect::around(list.cells())).reduce(Rect::union)
            }
        };
        bounds.unwrap_or(Rect::at([0; 2]))
    }
}
