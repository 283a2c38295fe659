//! One map of each shape, and its symmetries.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::maps::{Map, Renaming};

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

/// How many of `symmetries` leave `map` as it is, unless one of them makes it less.
#[inline(always)]
pub fn count_if_least(map: Map, symmetries: &[Renaming], states: usize) -> Option<u32> {
    let mut count = 1;
    for renaming in &symmetries[1..] {
        let mut orders = (0..states).map(|state| renaming.applied(map, state).cmp(&map.at(state)));
        match orders.find(|order| order.is_ne()) {
            Some(Ordering::Less) => return None,
            Some(_) => {}
            None => count += 1,
        }
    }
    Some(count)
}

/// Calls `visit` with each permutation of the states.
pub fn for_each_renaming(states: usize, mut visit: impl FnMut(Map)) {
    search(states, &|_, _| true, &mut visit, Default::default());
}

/// The table that all renamings of an automaton have in common, and no other automaton has.
///
/// States are named as a breadth-first search meets them. When it runs out, it goes on from each
/// state that gives the least table.
pub fn common_table(letters: &[Map], states: usize) -> Vec<usize> {
    let mut orders = vec![Vec::new()];
    let mut table = Vec::new();
    while orders[0].len() < states {
        let mut longer = BTreeMap::<_, Vec<_>>::new();
        for order in &orders {
            for root in (0..states).filter(|state| !order.contains(state)) {
                let mut order = [&order[..], &[root]].concat();
                let rows = explore(letters, &mut order);
                // The longest first, since fewer states are then left to choose from.
                longer.entry((states - order.len(), rows)).or_default().push(order);
            }
        }
        let ((_, rows), best) = longer.pop_first().expect("a state was left");
        table.extend(rows);
        orders = best;
    }
    table
}

/// Adds to `order` what its last state leads to. Returns those states' rows, by places in `order`.
fn explore(letters: &[Map], order: &mut Vec<usize>) -> Vec<usize> {
    let mut rows = Vec::new();
    let mut next = order.len() - 1;
    while let Some(&state) = order.get(next) {
        for target in letters.iter().map(|letter| letter.at(state)) {
            if !order.contains(&target) {
                order.push(target);
            }
            rows.extend(order.iter().position(|&known| known == target));
        }
        next += 1;
    }
    rows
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
