//! From a seed to a soup, as Catagolue defines it.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, lenient};

use super::shape::Cell;
use crate::cells::{RunList, Store};
use crate::pattern::{Header, Pattern};

const BITS: i32 = 256;

/// A hash, in words whose top bits come first.
pub type Bits = [u32; 8];
type Map = fn(Cell) -> Cell;

/// Where the bits of a hash go, before any image is added.
#[derive(Clone, Copy)]
enum Base {
    /// Rows of this length.
    Rows(i32),
    /// The square's cells with x ≥ y.
    Triangle,
    /// Those, and the cells with x ≤ y at (y, -x-k).
    Triangles(i32),
}

const SQUARE: Base = Base::Rows(16);
const TRANSPOSE: Map = |[x, y]| [y, x];
const FLIP_ODD: Map = |[x, y]| [x, -y];
const FLIP_EVEN: Map = |[x, y]| [x, -y - 1];
const MIRROR_ODD: Map = |[x, y]| [-x, y];
const MIRROR_EVEN: Map = |[x, y]| [-x - 1, y];
const HALF_TURN_ODD: Map = |[x, y]| [-x, -y];
const HALF_TURN_EVEN: Map = |[x, y]| [-x - 1, -y - 1];
const TURN_ODD: Map = |[x, y]| [y, -x];
const TURN_EVEN: Map = |[x, y]| [y, -x - 1];

/// Each map adds the image of all that is there so far.
const SYMMETRIES: [(&str, Base, &[Map]); 20] = [
    ("C1", SQUARE, &[]),
    ("8x32", Base::Rows(32), &[]),
    ("4x64", Base::Rows(64), &[]),
    ("2x128", Base::Rows(128), &[]),
    ("1x256", Base::Rows(256), &[]),
    ("C2_1", SQUARE, &[HALF_TURN_ODD]),
    ("C2_2", SQUARE, &[|[x, y]| [-x, -y - 1]]),
    ("C2_4", SQUARE, &[HALF_TURN_EVEN]),
    ("C4_1", SQUARE, &[HALF_TURN_ODD, TURN_ODD]),
    ("C4_4", SQUARE, &[HALF_TURN_EVEN, TURN_EVEN]),
    ("D2_+1", SQUARE, &[FLIP_ODD]),
    ("D2_+2", SQUARE, &[FLIP_EVEN]),
    ("D2_x", Base::Triangle, &[TRANSPOSE]),
    ("D4_+1", SQUARE, &[FLIP_ODD, MIRROR_ODD]),
    ("D4_+2", SQUARE, &[FLIP_ODD, MIRROR_EVEN]),
    ("D4_+4", SQUARE, &[FLIP_EVEN, MIRROR_EVEN]),
    ("D4_x1", Base::Triangles(0), &[TRANSPOSE, |[x, y]| [-y, -x]]),
    ("D4_x4", Base::Triangles(1), &[TRANSPOSE, |[x, y]| [-y - 1, -x - 1]]),
    ("D8_1", Base::Triangle, &[TRANSPOSE, HALF_TURN_ODD, TURN_ODD]),
    ("D8_4", Base::Triangle, &[TRANSPOSE, HALF_TURN_EVEN, TURN_EVEN]),
];

/// One of the 20 shapes that Catagolue gives a soup, parsed from its name. The default is `C1`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Symmetry(usize);

impl Symmetry {
    /// All of them.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..SYMMETRIES.len()).map(Self)
    }

    /// Each bit's number with each cell that it brings to life.
    fn placements(self) -> Vec<(u32, Cell)> {
        let (_, base, maps) = SYMMETRIES[self.0];
        let mut placements = Vec::new();
        for bit in 0..BITS {
            let [x, y] = [bit % 16, bit / 16];
            let cells = match base {
                Base::Rows(width) => [Some([bit % width, bit / width]), None],
                Base::Triangle => [(x >= y).then_some([x, y]), None],
                Base::Triangles(k) => [(x >= y).then_some([x, y]), (x <= y).then_some([y, -x - k])],
            };
            placements.extend(cells.into_iter().flatten().map(|cell| (bit as u32, cell)));
        }
        for map in maps {
            let images = Vec::from_iter(placements.iter().map(|&(bit, cell)| (bit, map(cell))));
            placements.extend(images);
        }
        placements.sort_unstable();
        placements.dedup();
        placements
    }
}

impl FromStr for Symmetry {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let names = SYMMETRIES.map(|(name, ..)| name);
        names.iter().position(|name| name.eq_ignore_ascii_case(text)).map(Self).ok_or_else(|| {
            Error::input(format!("the symmetry {} is none of {}", quote(text), names.join(", ")))
        })
    }
}

impl fmt::Display for Symmetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(SYMMETRIES[self.0].0)
    }
}

impl fmt::Debug for Symmetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Symmetry {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        target.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Symmetry {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        lenient::parsed(source)
    }
}

/// The soups whose seeds are a root and an index.
pub struct Seeds {
    root: Sha256,
    pub placements: Vec<(u32, Cell)>,
}

impl Seeds {
    pub fn new(root: &str, symmetry: Symmetry) -> Result<Self> {
        if root.starts_with("l_") && symmetry.to_string() == "C2_2" {
            return Err(Error::input(
                "Catagolue builds C2_2 soups in another way if their seed starts with `l_`",
            )
            .with_help("start it with `k_`"));
        }
        Ok(Self { root: Sha256::new_with_prefix(root), placements: symmetry.placements() })
    }

    pub fn bits(&self, index: u64) -> Bits {
        self.bits_after(itoa::Buffer::new().format(index))
    }

    /// The live cells of soup `index`. Some may be listed twice.
    pub fn cells(&self, index: u64) -> Vec<Cell> {
        self.cells_of(self.bits(index))
    }

    fn bits_after(&self, ending: &str) -> Bits {
        let digest: [u8; 32] = self.root.clone().chain_update(ending).finalize().into();
        bytemuck::cast::<_, Bits>(digest).map(u32::from_be)
    }

    fn cells_of(&self, bits: Bits) -> Vec<Cell> {
        let mut cells = vec![[0; 2]; self.placements.len()];
        let mut len = 0;
        // A branch on each bit could not be predicted.
        for &(bit, cell) in &self.placements {
            cells[len] = cell;
            len += (bits[bit as usize / 32] << (bit % 32) >> 31) as usize;
        }
        cells.truncate(len);
        cells
    }
}

impl Pattern {
    /// Catagolue's soup for `seed`, which is a search's root followed by an index.
    ///
    /// ```
    /// use statemill_life::{Pattern, Symmetry};
    ///
    /// let soup = Pattern::from_soup("k_statemill1", Symmetry::default())?;
    /// assert_eq!(soup.population().to_u128(), Some(148));
    /// # Ok::<(), statemill_runtime::Error>(())
    /// ```
    pub fn from_soup(seed: &str, symmetry: Symmetry) -> Result<Self> {
        let seeds = Seeds::new(seed, symmetry)?;
        let points =
            seeds.cells_of(seeds.bits_after("")).into_iter().map(|cell| cell.map(i64::from));
        let runs = RunList::from_points(points.collect())?;
        Ok(Self { cells: Store::Runs(Arc::new(runs)).into(), header: Header::new("the soup") })
    }
}
