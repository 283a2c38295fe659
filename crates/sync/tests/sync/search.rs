//! Searches on every device, against the reference and against known lengths.

use std::collections::BTreeMap;

use proptest::prelude::*;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Job, on_every_device};
use statemill_sync::{Automaton, Generation, Sample, Search, Solution};

fn solutions(context: &Context, automata: &[Automaton]) -> Vec<Solution> {
    Search::default().run(context, automata).unwrap().answer
}

fn random_automata() -> impl Strategy<Value = Automaton> {
    let letters = prop_oneof![4 => Just(2), 1 => 1..=5usize];
    (letters, 1..=16usize, any::<u64>())
        .prop_map(|(letters, states, seed)| Automaton::random(letters, states, seed, 0).unwrap())
}

/// Two permutations, with or without one target changed: these have the large searches.
fn slow_automata() -> impl Strategy<Value = Automaton> {
    let permutation = |states: u32| Just((0..states).collect::<Vec<_>>()).prop_shuffle();
    (2..=14u32)
        .prop_flat_map(move |states| (permutation(states), permutation(states), 0..states))
        .prop_map(|(first, mut second, changed)| {
            second[0] = changed;
            Automaton::new(2, first.into_iter().zip(second).flat_map(<[u32; 2]>::from).collect())
                .unwrap()
        })
}

fn words_match_the_reference(context: &Context) {
    let automata = prop_oneof![8 => random_automata(), 1 => slow_automata()];
    for_all(6, prop::collection::vec(automata, 0..1500), |automata| {
        assert_eq!(solutions(context, &automata), solutions(&reference(), &automata));
    });
}

fn cerny_automata_need_the_square(context: &Context) {
    let automata: Vec<_> = (1..=16).map(|states| Automaton::cerny(states).unwrap()).collect();
    for (solution, states) in solutions(context, &automata).into_iter().zip(1..) {
        let round = std::iter::once(1).chain(std::iter::repeat_n(0, states - 1));
        let word: Vec<_> = round.cycle().take((states - 1) * (states - 1)).collect();
        assert_eq!(solution.word.unwrap().letters(), word);
    }
}

fn a_long_list_keeps_its_order(context: &Context) {
    let automata: Vec<_> =
        (0..70_001).map(|index| Automaton::random(2, 5, 3, index).unwrap()).collect();
    assert_eq!(solutions(context, &automata), solutions(&reference(), &automata));
}

fn samples_match_the_reference(context: &Context) {
    for states in 1..=16 {
        for count in [0, 1, 33, 5003] {
            let job = Sample::new(states, count, u64::MAX - states as u64);
            let answer = job.run(context, ()).unwrap().answer;
            assert_eq!(answer, job.run(&reference(), ()).unwrap().answer);
            assert_eq!(answer.total, count.into());
        }
    }
}

fn samples_of_other_sizes_match_the_reference(context: &Context) {
    for (states, letters, count) in
        [(1, 3, 9), (4, 3, 500), (9, 1, 300), (17, 2, 300), (33, 3, 12), (41, 2, 8)]
    {
        let job = Sample::new(states, count, 7).with_letters(letters);
        assert_eq!(job.run(context, ()).unwrap().answer, job.run(&reference(), ()).unwrap().answer);
    }
}

fn samples_of_large_automata_match_the_large_search(context: &Context) {
    for (states, count) in [(64, 40), (65, 20), (96, 3), (128, 1), (129, 2)] {
        let job = Generation::default().with_states(states).with_count(count).with_seed(5);
        let automata = job.run(&Context::new(), ()).unwrap().answer;
        let all_states =
            Search::default().with_from((0..states).map(|state| state.to_string()).collect());
        let mut histogram = BTreeMap::new();
        for solution in all_states.run(&Context::new(), &automata).unwrap().answer {
            solution
                .length
                .into_iter()
                .for_each(|length| *histogram.entry(length).or_default() += 1);
        }
        assert_eq!(
            Sample::new(states, count, 5).run(context, ()).unwrap().answer.histogram,
            histogram
        );
    }
}

on_every_device!(
    samples_of_other_sizes_match_the_reference,
    samples_of_large_automata_match_the_large_search,
    words_match_the_reference,
    cerny_automata_need_the_square,
    a_long_list_keeps_its_order,
    samples_match_the_reference,
);

#[test]
fn a_sample_follows_the_census_of_three_states() {
    let all = (0..729).map(|code: u32| {
        Automaton::new(2, (0..6).map(|place| code / 3u32.pow(place) % 3).collect())
    });
    let solutions = solutions(&Context::new(), &all.collect::<Result<Vec<_>, _>>().unwrap());
    let drawn = Sample::new(3, 729_000, 1).run(&Context::new(), ()).unwrap().answer;
    for (length, exact) in
        [(None, 180), (Some(1), 153), (Some(2), 324), (Some(3), 48), (Some(4), 24)]
    {
        assert_eq!(solutions.iter().filter(|solution| solution.length == length).count(), exact);
        let count = length.map_or(drawn.non_synchronizing, |length| drawn.histogram[&length]);
        let expected = 1000.0 * exact as f64;
        assert!((count as f64 - expected).abs() < 5.0 * expected.sqrt(), "{length:?}: {count}");
    }
}

#[test]
fn every_target_of_a_large_automaton_is_uniform() {
    let mut counts = [[[0; 13]; 2]; 13];
    for automaton in (0..13_000).map(|index| Automaton::random(2, 13, 1, index).unwrap()) {
        for (state, letter) in (0..26).map(|place| (place / 2, place % 2)) {
            counts[state][letter][automaton.target(state, letter).unwrap()] += 1;
        }
    }
    assert!(counts.as_flattened().as_flattened().iter().all(|count| (850..1150).contains(count)));
}
