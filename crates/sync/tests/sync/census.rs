//! The census on every device, against a search of every table and against the OEIS.

use std::collections::{BTreeMap, BTreeSet};

use statemill_runtime::testing::reference;
use statemill_runtime::{Context, on_every_device};
use statemill_sync::{Automaton, Census, Search, UpTo, census, solve};

/// Every list of `length` numbers below `base`.
fn lists(base: u32, length: u32) -> impl Iterator<Item = Vec<u32>> {
    (0..base.pow(length))
        .map(move |code| (0..length).map(|place| code / base.pow(place) % base).collect())
}

fn least_of_its_class(table: &[u32], renamings: &[Vec<u32>], up_to: UpTo) -> Vec<u32> {
    let renamed = |names: &Vec<u32>, swap: usize| {
        let mut renamed = table.to_vec();
        for (place, &target) in table.iter().enumerate() {
            renamed[2 * names[place / 2] as usize + ((place % 2) ^ swap)] = names[target as usize];
        }
        renamed
    };
    let swaps = 0..=usize::from(up_to == UpTo::StatesAndLetters);
    let class = swaps.flat_map(|swap| renamings.iter().map(move |names| renamed(names, swap)));
    if up_to == UpTo::Nothing { table.to_vec() } else { class.min().unwrap() }
}

fn is_strongly_connected(table: &[u32]) -> bool {
    let step = |set: u32, _| {
        (0..table.len()).fold(set, |set, place| set | (set >> (place / 2) & 1) << table[place])
    };
    (0..table.len() / 2)
        .all(|start| table.iter().fold(1 << start, step).count_ones() as usize == table.len() / 2)
}

fn a_census_counts_what_a_list_of_all_tables_gives(context: &Context) {
    for (states, up_to) in (1..=4).flat_map(|states| {
        [UpTo::Nothing, UpTo::States, UpTo::StatesAndLetters].map(|up_to| (states, up_to))
    }) {
        let renamings: Vec<_> = lists(states, states)
            .filter(|names| (0..states).all(|name| names.contains(&name)))
            .collect();
        let classes: BTreeSet<_> = lists(states, 2 * states)
            .map(|table| least_of_its_class(&table, &renamings, up_to))
            .collect();
        for strongly_connected in [false, true] {
            let tables =
                classes.iter().filter(|table| !strongly_connected || is_strongly_connected(table));
            let automata: Vec<_> =
                tables.map(|table| Automaton::new(2, table.clone()).unwrap()).collect();
            let mut histogram = BTreeMap::new();
            for solution in solve(&reference(), &automata, &Search::default()).unwrap().answer {
                solution
                    .length
                    .into_iter()
                    .for_each(|length| *histogram.entry(length).or_default() += 1);
            }
            let mut job = Census::new(states as usize, up_to);
            job.strongly_connected = strongly_connected;
            let answer = census(context, &job).unwrap().answer;
            assert_eq!(
                (answer.total, answer.histogram),
                (automata.len() as u128, histogram),
                "{job:?}"
            );
        }
    }
}

fn five_states_match_the_reference(context: &Context) {
    let job = Census::new(5, UpTo::StatesAndLetters);
    assert_eq!(census(context, &job).unwrap().answer, census(&reference(), &job).unwrap().answer);
}

fn six_states_have_the_known_totals_and_two_slowest_automata(context: &Context) {
    let total = |up_to| census(context, &Census::new(6, up_to)).unwrap().answer.total;
    assert_eq!([UpTo::Nothing, UpTo::StatesAndLetters].map(total), [6u128.pow(12), 1_540_696]);
    // Černý's and Kari's.
    let slowest = census(context, &Census::new(6, UpTo::StatesAndLetters)).unwrap().answer.slowest;
    let solutions = solve(context, &slowest, &Search::default()).unwrap().answer;
    assert_eq!(solutions.iter().map(|solution| solution.length).collect::<Vec<_>>(), [Some(25); 2]);
}

on_every_device!(
    a_census_counts_what_a_list_of_all_tables_gives,
    five_states_match_the_reference,
    six_states_have_the_known_totals_and_two_slowest_automata,
);
