//! The neighbourhoods of rule tables, and the symmetries of each.

use statemill_runtime::text::quote;

use crate::rule::diagram::Symmetry;

pub struct Neighbourhood {
    pub name: &'static str,
    /// The neighbours in the order of a transition, which goes clockwise.
    pub ring: &'static [(i32, i32)],
    /// Each name with its rotations, and whether it has their mirror images.
    symmetries: &'static [(&'static str, usize, bool)],
}

const NEIGHBOURHOODS: [Neighbourhood; 4] = [
    Neighbourhood {
        name: "Moore",
        ring: &[(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)],
        symmetries: &[
            ("rotate4", 4, false),
            ("rotate8", 8, false),
            ("reflect_horizontal", 1, true),
            ("rotate4reflect", 4, true),
            ("rotate8reflect", 8, true),
        ],
    },
    Neighbourhood {
        name: "vonNeumann",
        ring: &[(0, -1), (1, 0), (0, 1), (-1, 0)],
        symmetries: &[
            ("rotate4", 4, false),
            ("reflect_horizontal", 1, true),
            ("rotate4reflect", 4, true),
        ],
    },
    Neighbourhood {
        name: "hexagonal",
        ring: &[(0, -1), (1, 0), (1, 1), (0, 1), (-1, 0), (-1, -1)],
        symmetries: &[
            ("rotate2", 2, false),
            ("rotate3", 3, false),
            ("rotate6", 6, false),
            ("rotate6reflect", 6, true),
        ],
    },
    Neighbourhood {
        name: "oneDimensional",
        ring: &[(-1, 0), (1, 0)],
        symmetries: &[("reflect", 2, false)],
    },
];

impl Neighbourhood {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        NEIGHBOURHOODS.iter().find(|known| known.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = NEIGHBOURHOODS.map(|known| known.name).join(", ");
            format!("the neighborhood {} is not supported, only {known}", quote(name))
        })
    }

    /// Whether some neighbourhood has this many neighbours.
    pub fn has_ring_of(len: usize) -> bool {
        NEIGHBOURHOODS.iter().any(|known| known.ring.len() == len)
    }

    /// The centre and then the ring.
    pub fn offsets(&self) -> Vec<(i32, i32)> {
        [&[(0, 0)], self.ring].concat()
    }

    pub fn symmetry(&self, name: &str) -> Result<Symmetry, String> {
        if name.eq_ignore_ascii_case("permute") {
            return Ok(Symmetry::Any);
        }
        let all = || [&("none", 1, false)].into_iter().chain(self.symmetries);
        let &(_, turns, is_mirrored) =
            all().find(|(known, ..)| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
                let known = all().map(|&(known, ..)| known).collect::<Vec<_>>().join(", ");
                let name = quote(name);
                format!("{name} is no symmetry of {}, which has {known} and permute", self.name)
            })?;
        let len = self.ring.len();
        let order = |start: usize, stride: usize| {
            let ring = (0..len).map(|place| 1 + (start + place * stride) % len);
            [0].into_iter().chain(ring).collect()
        };
        let starts = (0..len).step_by(len / turns);
        let mirrored = starts.clone().filter(|_| is_mirrored).map(|start| order(start, len - 1));
        Ok(Symmetry::Listed(starts.map(|start| order(start, 1)).chain(mirrored).collect()))
    }
}
