//! Moving, turning and combining patterns, against sets of cells.

use std::collections::BTreeMap;

use crate::common::pattern;
use proptest::prelude::*;
use statemill_life::Pattern;
use statemill_runtime::testing::for_all;

type Plain = BTreeMap<(i128, i128), u8>;

fn plain(pattern: &Pattern) -> Plain {
    let area = pattern.bounding_box().unwrap_or_default();
    let width = area.width as i128;
    let states = (0..).zip(pattern.states(area).unwrap()).filter(|&(_, state)| state != 0);
    states.map(|(place, state)| ((area.x + place % width, area.y + place / width), state)).collect()
}

fn patterns(states: u8) -> impl Strategy<Value = Pattern> {
    (prop::collection::vec(0..states, 35), -4..4i128, -4..4i128)
        .prop_map(|(cells, x, y)| Pattern::from_states(7, &cells).unwrap().shift(x, y).unwrap())
}

#[test]
fn each_cell_goes_where_it_should() {
    for_all(40, patterns(3), |start| {
        let moved = |to: fn(i128, i128) -> (i128, i128)| {
            Plain::from_iter(plain(&start).into_iter().map(|((x, y), state)| (to(x, y), state)))
        };
        assert_eq!(plain(&start.shift(2, -5).unwrap()), moved(|x, y| (x + 2, y - 5)));
        assert_eq!(plain(&start.flip_x().unwrap()), moved(|x, y| (-x, y)));
        assert_eq!(plain(&start.rotate(1).unwrap()), moved(|x, y| (-y, x)));
        assert_eq!(plain(&start.rotate(2).unwrap()), moved(|x, y| (-x, -y)));
        assert_eq!(plain(&start.rotate(-1).unwrap()), moved(|x, y| (y, -x)));
    });
}

#[test]
fn patterns_combine_as_sets_do() {
    for_all(40, (patterns(2), patterns(2)), |(one, other)| {
        let [own, others] = [&one, &other].map(plain);
        let those = |kept: fn(bool, bool) -> bool| {
            let mut all = Plain::from_iter(own.clone().into_iter().chain(others.clone()));
            all.retain(|cell, _| kept(own.contains_key(cell), others.contains_key(cell)));
            all
        };
        assert_eq!(plain(&one.union(&other).unwrap()), those(|a, b| a | b));
        assert_eq!(plain(&one.intersection(&other).unwrap()), those(|a, b| a & b));
        assert_eq!(plain(&one.difference(&other).unwrap()), those(|a, b| a & !b));
        assert_eq!(plain(&one.symmetric_difference(&other).unwrap()), those(|a, b| a ^ b));
    });
}

#[test]
fn what_has_no_one_meaning_is_refused() {
    let clash = pattern("2A!").union(&pattern(".B!")).unwrap_err();
    assert_eq!(clash.to_string(), "the cell at 1,0 is in both state 1 and 2");
    assert!(pattern("#r 23/3\no!").union(&pattern("#r 23/36\no!")).is_err());
    assert!(pattern("o!").shift(i128::MAX, 0).unwrap_err().is_limit());
}
