//! Cells with what a file says about them: their rule, generation and place.

use std::io::{Read, Write};
use std::sync::Arc;

use statemill_runtime::{Error, Result, memory};

use crate::cells::{BoundingBox, Cells, Population, Run, RunList, Store};
use crate::formats::{self, Format};
use crate::rule::Rule;
use crate::topology::Topology;
use crate::world::World;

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
    pub generation: u128,
    /// Where the file says that its own (0, 0) lies, if it says so.
    pub corner: Option<[i128; 2]>,
    /// The size that the file claims, dead margins included.
    pub size: [u128; 2],
    pub warnings: Vec<String>,
}

impl Header {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            rule: Ok(None),
            topology: Ok(None),
            generation: 0,
            corner: None,
            size: [0; 2],
            warnings: Vec::new(),
        }
    }
}

impl Pattern {
    /// Reads RLE, macrocell, plaintext, Life 1.05 or Life 1.06, gzipped or not.
    ///
    /// The contents decide the format. Messages call the file `name`.
    pub fn read(name: &str, source: impl Read) -> Result<Self> {
        formats::read(name, source)
    }

    /// The cells whose `states` are listed row by row, `width` in each. On a grid they go in the middle.
    pub fn from_states(width: usize, states: &[u8]) -> Result<Self> {
        if width == 0 || !states.len().is_multiple_of(width) {
            return Err(Error::input(format!(
                "{} cells do not make rows of {width}",
                states.len()
            )));
        }
        let mut runs = RunList::default();
        for (y, row) in (0..).zip(states.chunks(width)) {
            let mut x = 0;
            for same in row.chunk_by(u8::eq) {
                if same[0] != 0 {
                    runs.push(Run { x, y, len: same.len() as u64, state: same[0] })?;
                }
                x += same.len() as i128;
            }
        }
        let size = [width, states.len() / width].map(|side| side as u128);
        Ok(Self {
            cells: Store::Runs(Arc::new(runs)).into(),
            header: Header { size, ..Header::new("the cells") },
        })
    }

    /// `cells` where they are, in `world`.
    pub(crate) fn placed(cells: Cells, world: &World, generation: u128) -> Self {
        let (rule, topology) = (Ok(Some(world.rule.clone())), Ok(Some(world.topology)));
        Self {
            cells,
            header: Header {
                rule,
                topology,
                generation,
                corner: Some([0; 2]),
                ..Header::new("the pattern")
            },
        }
    }

    /// The state of each cell of `area`, row by row.
    pub fn states(&self, area: BoundingBox) -> Result<Vec<u8>> {
        let BoundingBox { x, y, width, height } = area;
        memory::require(
            &format!("an array of {width}x{height} cells"),
            width.saturating_mul(height),
        )?;
        let mut states = memory::zeroed((width * height) as usize)?;
        self.cells.for_each_run(|run| {
            let [start, end] = [run.x, run.x + i128::from(run.len)]
                .map(|edge| (edge - x).clamp(0, width as i128) as usize);
            if let Ok(row) = u128::try_from(run.y - y)
                && row < height
            {
                states[(row * width) as usize..][start..end].fill(run.state);
            }
            Ok(())
        })?;
        Ok(states)
    }

    /// Writes the cells with their position, generation and rule.
    pub fn write(&self, format: Format, target: impl Write) -> Result<()> {
        formats::write(self, format, target)
    }

    /// The number of cells that are not in state 0.
    pub fn population(&self) -> Population {
        self.cells.population()
    }

    /// The smallest rectangle that holds those cells, if there are any.
    pub fn bounding_box(&self) -> Option<BoundingBox> {
        self.cells.bounds()
    }

    /// The generation that the cells are at.
    pub fn generation(&self) -> u128 {
        self.header.generation
    }

    /// What was assumed in order to make a pattern of the file.
    pub fn warnings(&self) -> &[String] {
        &self.header.warnings
    }

    /// The cells in their place on `topology`, and a warning if they had to be moved to fit.
    ///
    /// `is_own_grid` says whether the file itself asked for that grid.
    pub(crate) fn place(
        &self,
        topology: Topology,
        is_own_grid: bool,
    ) -> Result<(Cells, Option<String>)> {
        let (Header { name, size, .. }, is_positioned) =
            (&self.header, self.header.corner.is_some());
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
