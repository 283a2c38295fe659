//! Cells as checkpoints and pickles hold them: the bit planes of a dense grid as little-endian
//! words, or else a macrocell or RLE file.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use statemill_runtime::Result;
use statemill_runtime::stored::{self, Envelope};

use super::Format;
use crate::cells::{Cells, Grid, Store};
use crate::pattern::{Note, Pattern};
use crate::rule::Rule;
use crate::topology::Topology;

const KIND: &str = "life pattern";

/// Where the planes lie and their size, unless the cells are text.
pub type Planes = Option<([i128; 2], [u64; 2])>;

/// The bytes of the cells of `pattern`, in pieces.
pub fn pack(pattern: &Pattern) -> Result<(Planes, Vec<Cow<'_, [u8]>>)> {
    if let Store::Grid(grid) = &pattern.cells.store {
        let planes = grid.planes.iter().map(|plane| bytemuck::cast_slice(plane).into());
        return Ok((Some((pattern.cells.origin, [grid.width, grid.height])), planes.collect()));
    }
    let mut text = Vec::new();
    pattern.write(Format::suiting(&pattern.cells), &mut text)?;
    Ok((None, vec![text.into()]))
}

pub fn unpack(planes: Planes, bytes: &[u8]) -> Result<Cells> {
    let Some((origin, [width, height])) = planes else {
        return Ok(Pattern::read("its cells", bytes)?.cells);
    };
    let plane_bytes =
        (width.saturating_mul(height).div_ceil(64) as usize).max(1) * size_of::<u64>();
    if bytes.is_empty() || !bytes.len().is_multiple_of(plane_bytes) {
        return Err(stored::damaged());
    }
    let words =
        |plane: &[u8]| plane.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let grid = Grid { width, height, planes: bytes.chunks(plane_bytes).map(words).collect() };
    Ok(Cells { store: Store::Grid(Arc::new(grid)), origin })
}

/// The line that describes some cells, and the bytes of those.
pub fn split(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1))
}

#[derive(Serialize, Deserialize)]
struct Description {
    rule: String,
    generation: u128,
    grid: Planes,
    notes: Vec<Note>,
}

impl Pattern {
    /// A pattern with a position, in the form that is quickest to write and read.
    #[doc(hidden)]
    pub fn to_packed(&self) -> Result<Vec<u8>> {
        let (grid, pieces) = pack(self)?;
        let description = Description {
            rule: self.rule()?.to_whole_text(),
            generation: self.generation(),
            grid,
            notes: self.header.notes.clone(),
        };
        let mut bytes = Envelope::seal(KIND, &description)?.to_line().into_bytes();
        pieces.iter().for_each(|piece| bytes.extend_from_slice(piece));
        Ok(bytes)
    }

    #[doc(hidden)]
    pub fn from_packed(bytes: &[u8]) -> Result<Self> {
        let (line, cells) = split(bytes);
        let Description { rule, generation, grid, notes } = Envelope::parse(line)?.open(KIND)?;
        let mut rule: Rule = rule.parse()?;
        rule.topology.get_or_insert(Topology::UNBOUNDED);
        Ok(Self::placed(unpack(grid, cells)?, &rule, generation, notes))
    }
}
