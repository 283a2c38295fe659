//! Maps of a few states into themselves: one of each shape, and their symmetries.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};

/// Four bits a state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Map(pub u64);

impl Map {
    pub fn of(targets: impl IntoIterator<Item = usize>) -> Self {
        Self(
            targets
                .into_iter()
                .enumerate()
                .map(|(state, target)| (target as u64) << (4 * state))
                .sum(),
        )
    }

    #[inline(always)]
    pub fn at(self, state: usize) -> usize {
        (self.0 >> (4 * state)) as usize & 15
    }

    #[inline(always)]
    pub fn with(self, state: usize, target: usize) -> Self {
        Self(self.0 & !(15 << (4 * state)) | (target as u64) << (4 * state))
    }

    /// The number of different targets.
    #[inline(always)]
    pub fn rank(self, states: usize) -> u32 {
        (0..states).fold(0u32, |image, state| image | 1 << self.at(state)).count_ones()
    }

    /// The map whose targets are the digits of `number` in base `states`, state 0's the highest.
    pub fn numbered(number: u64, states: usize) -> Self {
        Self::of(
            (0..states as u32)
                .rev()
                .map(|power| (number / (states as u64).pow(power)) as usize % states),
        )
    }

    /// The map with the next number.
    #[inline(always)]
    pub fn next(mut self, states: usize) -> Self {
        for state in (0..states).rev() {
            if self.at(state) + 1 < states {
                return Self(self.0 + (1 << (4 * state)));
            }
            self = self.with(state, 0);
        }
        self
    }
}

/// A renaming of the states. `Renaming` in `census.cu`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Renaming {
    pub forward: Map,
    pub backward: Map,
}

impl Renaming {
    pub fn new(forward: Map, states: usize) -> Self {
        Self {
            forward,
            backward: (0..states)
                .fold(Map(0), |backward, state| backward.with(forward.at(state), state)),
        }
    }

    /// Where `map`, with its states renamed, sends `state`.
    #[inline(always)]
    pub fn applied(self, map: Map, state: usize) -> usize {
        self.forward.at(map.at(self.backward.at(state)))
    }
}

/// One map for each shape that renaming cannot change, those of the highest rank first.
///
/// A map is a permutation, or else a smaller map with one more state that nothing leads to.
pub fn shapes(states: usize) -> Vec<Map> {
    let mut maps = Vec::new();
    for size in 1..=states {
        let grown = maps
            .iter()
            .flat_map(|&map: &Map| (0..size - 1).map(move |target| map.with(size - 1, target)));
        let by_shape: BTreeMap<_, _> =
            grown.chain(permutations(0, size, size)).map(|map| (shape(map, size), map)).collect();
        maps = by_shape.into_values().collect();
    }
    maps.sort_by_key(|map| std::cmp::Reverse(map.rank(states)));
    maps
}

/// One permutation of `first..end` for each choice of cycles that are at most `longest` long.
fn permutations(first: usize, end: usize, longest: usize) -> Vec<Map> {
    if first == end {
        return vec![Map(0)];
    }
    let with_cycle = |length: usize| {
        let add_cycle = move |rest: Map| {
            (0..length)
                .fold(rest, |map, place| map.with(first + place, first + (place + 1) % length))
        };
        permutations(first + length, end, length).into_iter().map(add_cycle)
    };
    (1..=longest.min(end - first)).flat_map(with_cycle).collect()
}

/// The sorted cycles, each as the least rotation of the trees that hang from it.
fn shape(map: Map, states: usize) -> Vec<Vec<String>> {
    fn tree(root: usize, children: &impl Fn(usize) -> Vec<usize>) -> String {
        let mut branches: Vec<_> =
            children(root).into_iter().map(|child| tree(child, children)).collect();
        branches.sort();
        format!("({})", branches.concat())
    }
    let orbit = |state| {
        std::iter::successors(Some(map.at(state)), move |&state| Some(map.at(state))).take(states)
    };
    let periods: Vec<_> =
        (0..states).map(|state| orbit(state).position(|later| later == state)).collect();
    let children = |parent| {
        (0..states).filter(|&child| periods[child].is_none() && map.at(child) == parent).collect()
    };
    let mut cycles = BTreeMap::<_, Vec<Vec<String>>>::new();
    for (state, period) in
        periods.iter().enumerate().filter_map(|(state, period)| Some((state, (*period)? + 1)))
    {
        cycles
            .entry(orbit(state).min())
            .or_default()
            .push(orbit(state).take(period).map(|root| tree(root, &children)).collect());
    }
    let mut shape: Vec<_> =
        cycles.into_values().filter_map(|rotations| rotations.into_iter().min()).collect();
    shape.sort();
    shape
}

/// Calls `visit` with every permutation that `allows` for each of its beginnings, which it is given
/// with its last state.
fn search(
    states: usize,
    allows: &impl Fn(Map, usize) -> bool,
    visit: &mut impl FnMut(Map),
    (map, state, used): (Map, usize, u32),
) {
    if state == states {
        return visit(map);
    }
    for target in (0..states)
        .filter(|&target| used >> target & 1 == 0 && allows(map.with(state, target), state))
    {
        search(states, allows, visit, (map.with(state, target), state + 1, used | 1 << target));
    }
}

/// The renamings that leave `map` as it is. Those that move the fewest states come first, the identity before all.
pub fn symmetries(map: Map, states: usize) -> Vec<Renaming> {
    let commutes = |so_far: Map, last: usize| {
        (0..=last).all(|state| {
            map.at(state) > last || so_far.at(map.at(state)) == map.at(so_far.at(state))
        })
    };
    let mut found = Vec::new();
    search(
        states,
        &commutes,
        &mut |forward| found.push(Renaming::new(forward, states)),
        Default::default(),
    );
    found.sort_by_cached_key(|renaming| {
        (0..states).filter(|&state| renaming.forward.at(state) != state).count()
    });
    found
}

/// Calls `visit` with each permutation that gives `square` when it is applied twice.
pub fn square_roots(square: Map, states: usize, mut visit: impl FnMut(Map)) {
    let fits = |so_far: Map, last: usize| {
        let holds = |from: usize, to: usize| from > last || so_far.at(from) == to;
        (0..=last).all(|state| {
            holds(so_far.at(state), square.at(state))
                && holds(square.at(state), square.at(so_far.at(state)))
        })
    };
    search(states, &fits, &mut visit, Default::default());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shapes_are_those_of_oeis_a001372_and_cover_all_maps() {
        assert_eq!(
            [1, 2, 3, 4, 5, 6, 7, 8, 9].map(|states| shapes(states).len()),
            [1, 3, 7, 19, 47, 130, 343, 951, 2615]
        );
        assert_eq!(
            shapes(7).into_iter().map(|map| 5040 / symmetries(map, 7).len()).sum::<usize>(),
            7usize.pow(7)
        );
    }
}
