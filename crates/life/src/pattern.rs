//! Cells with what a file says about them: their rule, generation and place.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use statemill_runtime::{Error, Result, memory};

use crate::cells::{BoundingBox, Cells, Grid, MAX_COORDINATE, Population, Store};
use crate::rule::Rule;
use crate::topology::Topology;

/// The contents of a pattern file, or a universe at one moment.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub(crate) cells: Cells,
    pub(crate) header: Header,
}

/// All that is known about a pattern besides its cells.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// What messages call the pattern.
    pub name: String,
    /// These two only fail a job that does not replace them.
    pub rule: Result<Option<Rule>>,
    pub topology: Result<Option<Topology>>,
    pub declared: Declared,
    pub generation: u128,
    /// Where the file says that its own (0, 0) lies, if it says so.
    pub corner: Option<[i128; 2]>,
    /// The size that the file claims, dead margins included.
    pub size: [u128; 2],
    pub notes: Vec<Note>,
    pub warnings: Vec<String>,
    /// Whether the file holds text that would not be saved with the pattern.
    pub has_more: bool,
}

/// What a file that is still being read has said of its rule. Each text comes with its line.
#[derive(Clone, Debug, Default)]
pub(crate) struct Declared {
    pub rule: Option<(u64, String)>,
    pub file: Option<(u64, String)>,
    /// The name and the text of each rule file in its archive.
    pub beside: Vec<(String, String)>,
    /// One that was declared before that.
    pub overruled: Option<(u64, String)>,
    /// One that a title or a comment names.
    pub mentioned: Option<(u64, String)>,
    /// The first comment that may be a row of cells drawn with `#`, and the first with a dot too.
    pub hash_row: Option<u64>,
    pub dotted_hash_row: Option<u64>,
}

/// A line that a file says about its pattern, which is kept when the pattern is saved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Note {
    Name(String),
    Author(String),
    Comment(String),
}

impl Header {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            rule: Ok(None),
            topology: Ok(None),
            declared: Declared::default(),
            generation: 0,
            corner: None,
            size: [0; 2],
            notes: Vec::new(),
            warnings: Vec::new(),
            has_more: false,
        }
    }
}

impl Pattern {
    /// The cells whose `states` are listed row by row, `width` in each. On a grid they go in the middle.
    pub fn from_states(width: usize, states: &[u8]) -> Result<Self> {
        if width == 0 || !states.len().is_multiple_of(width) {
            return Err(Error::input(format!(
                "{} cells do not make rows of {width}",
                states.len()
            )));
        }
        let size = [width, states.len() / width].map(|side| side as u64);
        Ok(Self {
            cells: Store::Grid(Arc::new(Grid::from_states(size, states)?)).into(),
            header: Header { size: size.map(u128::from), ..Header::new("the cells") },
        })
    }

    /// `cells` where they are, under a `rule` that names their grid.
    pub(crate) fn placed(cells: Cells, rule: &Rule, generation: u128, notes: Vec<Note>) -> Self {
        let header = Header {
            rule: Ok(Some(rule.clone())),
            topology: Ok(rule.topology),
            generation,
            corner: Some([0; 2]),
            notes,
            ..Header::new("the pattern")
        };
        Self { cells, header }
    }

    /// The state of each cell of `area`, row by row.
    pub fn states(&self, area: BoundingBox) -> Result<Vec<u8>> {
        let mut states = memory::zeroed(Self::states_len(area)?)?;
        self.read_states(area, &mut states).map(|()| states)
    }

    /// The number of cells in `area`, if the memory holds a byte for each.
    #[doc(hidden)]
    pub fn states_len(area: BoundingBox) -> Result<usize> {
        let BoundingBox { width, height, .. } = area;
        let cells = width.saturating_mul(height);
        memory::require(&format!("an array of {width}x{height} cells"), cells)?;
        Ok(cells as usize)
    }

    /// As [`Self::states`], into zeros that the caller has.
    #[doc(hidden)]
    pub fn read_states(&self, area: BoundingBox, states: &mut [u8]) -> Result<()> {
        self.cells.read_states(area, states)
    }

    /// Whether both have the same cells in the same states and places.
    pub fn has_same_cells(&self, other: &Self) -> Result<bool> {
        self.cells.same_as(&other.cells)
    }

    /// The number of cells that are not in state 0.
    pub fn population(&self) -> Population {
        self.cells.population()
    }

    /// The smallest rectangle that holds those cells, if there are any.
    pub fn bounding_box(&self) -> Option<BoundingBox> {
        self.cells.bounds()
    }

    /// The rule and the grid that its file names, or else Conway's Life.
    pub fn rule(&self) -> Result<Rule> {
        let mut rule = self.header.rule.clone()?.unwrap_or_default();
        rule.topology = self.header.topology.clone()?;
        Ok(rule)
    }

    /// The same cells under `rule`, and on its grid if it names one.
    #[must_use]
    pub fn with_rule(mut self, rule: Rule) -> Self {
        if rule.topology.is_some() {
            self.header.topology = Ok(rule.topology);
        }
        self.header.rule = Ok(Some(rule));
        self
    }

    /// The generation that the cells are at.
    pub fn generation(&self) -> u128 {
        self.header.generation
    }

    /// What the reader has to say about the file. A job's report has this too.
    pub fn warnings(&self) -> &[String] {
        &self.header.warnings
    }

    /// A file without a position means the one that its grid gives it.
    pub(crate) fn cells_on_own_grid(&self) -> Result<Cells> {
        let grid = self.header.topology.clone()?.unwrap_or(Topology::UNBOUNDED);
        Ok(self.place(grid, true)?.0)
    }

    /// The cells in their place on `topology`, and a warning if they had to be moved to fit.
    ///
    /// `is_own_grid` says whether the file itself asked for that grid.
    pub(crate) fn place(
        &self,
        topology: Topology,
        is_own_grid: bool,
    ) -> Result<(Cells, Option<String>)> {
        let Header { name, size, .. } = &self.header;
        let is_positioned = self.header.corner.is_some();
        let Some(bounds) = self.cells.bounds().filter(|_| topology.is_limited()) else {
            return Ok((self.cells.clone(), None));
        };
        let has_room = |size: [u128; 2]| {
            (0..2).all(|axis| topology.size[axis] == 0 || size[axis] <= topology.size[axis].into())
        };
        if !has_room(bounds.size()) {
            let [width, height] = bounds.size();
            return Err(Error::input(format!(
                "the pattern is {width}x{height}, larger than its grid {topology}"
            ))
            .at(name));
        }
        let centring =
            [0, 1].map(|axis| -((bounds.size()[axis] / 2) as i128) - bounds.first()[axis]);
        // The second and third are Golly's placements.
        let usual = if is_positioned {
            [0; 2]
        } else if !size.contains(&0) && has_room(*size) {
            size.map(|side| -((side / 2) as i128))
        } else if is_own_grid {
            [0, 1].map(|axis| topology.start(axis))
        } else {
            centring
        };
        if topology.holds(bounds.moved(usual)) {
            Ok((self.cells.moved(usual), None))
        } else if is_positioned && is_own_grid {
            let BoundingBox { x, y, .. } = bounds;
            Err(Error::input(format!(
                "the pattern at {x},{y} does not lie within its grid {topology}"
            ))
            .at(name))
        } else {
            Ok((
                self.cells.moved(centring),
                Some(format!("{name}: the pattern was moved to the middle of the grid to fit")),
            ))
        }
    }
}

pub(crate) fn too_far() -> String {
    format!("no cell may lie further than 2^{} from the origin", MAX_COORDINATE.ilog2())
}
