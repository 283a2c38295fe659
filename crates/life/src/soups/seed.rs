//! From a seed to a soup, as Catagolue defines it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, lenient};

use super::shape::{ALIVE, Cell, Place, to_cells};
use crate::pattern::{Header, Pattern};

const BITS: i32 = 256;
/// Each `i` before a symmetry doubles the soup's sides.
const MAX_INFLATIONS: usize = 5;

/// A hash, in words whose top bits come first.
type Bits = [u32; 8];
type Map = fn(Place) -> Place;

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
///
/// `G` may stand for `C` and `H` for `D`. Each `i` in front turns every cell into a block of 2x2.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Symmetry {
    shape: usize,
    inflations: usize,
    /// Whether it goes by the name of Catagolue's GPU hauls, which have the same soups.
    has_gpu_name: bool,
}

impl Symmetry {
    /// The 20 shapes.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..SYMMETRIES.len()).map(|shape| Self { shape, ..Self::default() })
    }

    /// Each bit's number with each cell that it brings to life.
    fn placements(self) -> Vec<(u32, Cell)> {
        let (_, base, maps) = SYMMETRIES[self.shape];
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
        let side = 1 << self.inflations;
        let inflated = |(bit, [x, y]): (u32, Place)| {
            (0..side * side)
                .map(move |at| (bit, [side * x + at % side, side * y + at / side, ALIVE]))
        };
        placements.into_iter().flat_map(inflated).collect()
    }
}

impl FromStr for Symmetry {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bare = text.trim_start_matches(['i', 'I']);
        let inflations = text.len() - bare.len();
        if inflations > MAX_INFLATIONS {
            return Err(Error::limit(format!(
                "a soup may be inflated {MAX_INFLATIONS} times at most"
            )));
        }
        let mut all = Self::all().flat_map(|own| [own, Self { has_gpu_name: true, ..own }]);
        let found = all.find(|known| known.to_string().eq_ignore_ascii_case(bare));
        found.map(|found| Self { inflations, ..found }).ok_or_else(|| {
            let names = SYMMETRIES.map(|(name, ..)| name).join(", ");
            Error::input(format!("the symmetry {} is none of {names}", quote(text)))
        })
    }
}

impl fmt::Display for Symmetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (letter, rest) = match SYMMETRIES[self.shape].0.split_at(1) {
            ("C", rest) if self.has_gpu_name => ("G", rest),
            ("D", rest) if self.has_gpu_name => ("H", rest),
            plain => plain,
        };
        write!(f, "{}{letter}{rest}", "i".repeat(self.inflations))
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
    pub root: String,
    hasher: Sha256,
    pub placements: Vec<(u32, Cell)>,
}

impl Seeds {
    pub fn new(root: &str, symmetry: Symmetry) -> Result<Self> {
        if root.starts_with("l_") && SYMMETRIES[symmetry.shape].0 == "C2_2" {
            return Err(Error::input(
                "Catagolue builds C2_2 soups in another way if their seed starts with `l_`",
            )
            .with_help("start it with `k_`"));
        }
        Ok(Self {
            root: root.into(),
            hasher: Sha256::new_with_prefix(root),
            placements: symmetry.placements(),
        })
    }

    /// The live cells of soup `index`. Some may be listed twice.
    pub fn cells(&self, index: u64) -> Vec<Cell> {
        self.cells_of(self.bits_after(itoa::Buffer::new().format(index)))
    }

    fn bits_after(&self, ending: &str) -> Bits {
        let digest: [u8; 32] = self.hasher.clone().chain_update(ending).finalize().into();
        bytemuck::cast::<_, Bits>(digest).map(u32::from_be)
    }

    fn cells_of(&self, bits: Bits) -> Vec<Cell> {
        let mut cells = vec![[0; 3]; self.placements.len()];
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
        let cells = to_cells(seeds.cells_of(seeds.bits_after("")))?;
        Ok(Self { cells, header: Header::new("the soup") })
    }
}
