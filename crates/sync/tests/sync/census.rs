//! The census on every device, against a search of every table and against known counts.

use std::collections::{BTreeMap, BTreeSet};

use statemill_runtime::parts::{Shard, Share};
use statemill_runtime::testing::reference;
use statemill_runtime::{Context, Job, SplitJob, on_every_device};
use statemill_sync::{Automaton, Census, CensusResult, Search, UpTo};

const EQUIVALENCES: [UpTo; 3] = [UpTo::Nothing, UpTo::States, UpTo::StatesAndLetters];

/// The targets of each letter.
type Table = Vec<Vec<u32>>;

fn count(context: &Context, job: Census) -> CensusResult {
    job.run(context, ()).unwrap().answer
}

fn of_size(states: usize, letters: usize) -> Census {
    Census::default().with_states(states).with_letters(letters)
}

/// Every list of `length` numbers below `base`.
fn lists(base: usize, length: usize) -> impl Iterator<Item = Vec<u32>> {
    let digit = move |code: usize, place| (code / base.pow(place) % base) as u32;
    (0..base.pow(length as u32))
        .map(move |code| (0..length as u32).map(|place| digit(code, place)).collect())
}

fn least_of_its_class(table: &Table, renamings: &[Vec<u32>], up_to: UpTo) -> Table {
    let renamed = |names: &Vec<u32>| {
        let mut renamed = table.clone();
        for (letter, map) in table.iter().enumerate() {
            for (state, &target) in map.iter().enumerate() {
                renamed[letter][names[state] as usize] = names[target as usize];
            }
        }
        if up_to == UpTo::StatesAndLetters {
            renamed.sort();
        }
        renamed
    };
    if up_to == UpTo::Nothing {
        table.clone()
    } else {
        renamings.iter().map(renamed).min().unwrap()
    }
}

fn lengths(context: &Context, automata: &[Automaton]) -> Vec<Option<usize>> {
    let solutions = Search::default().run(context, automata).unwrap().answer;
    solutions.into_iter().map(|solution| solution.length).collect()
}

fn length(context: &Context, table: &[Vec<u32>], states: usize) -> Option<usize> {
    if table.is_empty() {
        return (states == 1).then_some(0);
    }
    let targets = (0..states).flat_map(|state| table.iter().map(move |map| map[state]));
    lengths(context, &[Automaton::new(table.len(), targets.collect()).unwrap()])[0]
}

/// Whether it is strongly connected, basic and irreducible.
fn traits(context: &Context, table: &Table, states: usize) -> [bool; 3] {
    let step = |set: BTreeSet<u32>, _| {
        let targets = table.iter().flat_map(|map| set.iter().map(|&state| map[state as usize]));
        targets.chain(set.iter().copied()).collect()
    };
    let identity = Vec::from_iter(0..states as u32);
    let without = |dropped: usize| [&table[..dropped], &table[dropped + 1..]].concat();
    [
        identity.iter().all(|&start| (0..states).fold([start].into(), step).len() == states),
        BTreeSet::from_iter(table.iter().chain([&identity])).len() == table.len() + 1,
        (0..table.len()).all(|dropped| length(context, &without(dropped), states).is_none()),
    ]
}

/// The length and the traits of one table of each class.
fn classes(states: usize, letters: usize, up_to: UpTo) -> Vec<(Option<usize>, [bool; 3])> {
    let is_permutation = |names: &Vec<u32>| BTreeSet::from_iter(names).len() == states;
    let renamings = Vec::from_iter(lists(states, states).filter(is_permutation));
    let tables =
        lists(states, states * letters).map(|all| all.chunks(states).map(Vec::from).collect());
    let classes: BTreeSet<_> =
        tables.map(|table| least_of_its_class(&table, &renamings, up_to)).collect();
    let context = reference().with_threads(1.try_into().unwrap());
    classes
        .iter()
        .map(|table| (length(&context, table, states), traits(&context, table, states)))
        .collect()
}

fn assert_counts(context: &Context, job: Census, classes: &[(Option<usize>, [bool; 3])]) {
    let wanted = [job.strongly_connected, job.basic, job.irreducible];
    let mut histogram = BTreeMap::new();
    let mut total = 0;
    for (length, traits) in classes {
        if *length >= job.min_length && wanted.iter().zip(traits).all(|(wanted, has)| wanted <= has)
        {
            total += 1;
            length.iter().for_each(|&length| *histogram.entry(length).or_default() += 1);
        }
    }
    let answer = count(context, job);
    assert_eq!((answer.total, answer.histogram), (total, histogram), "{job:?}");
}

fn a_census_counts_what_a_list_of_all_tables_gives(context: &Context) {
    for [states, letters] in [[1, 2], [3, 2], [3, 1], [2, 5], [3, 3]] {
        for up_to in EQUIVALENCES {
            let classes = classes(states, letters, up_to);
            let job = of_size(states, letters).with_up_to(up_to);
            for job in [job, job.with_min_length(0), job.with_min_length(states)] {
                assert_counts(context, job, &classes);
            }
        }
    }
}

fn each_option_leaves_out_what_it_says(context: &Context) {
    for [states, letters] in [[4, 2], [3, 3]] {
        let classes = classes(states, letters, UpTo::StatesAndLetters);
        let job = of_size(states, letters);
        for job in
            [job.with_strongly_connected(true), job.with_basic(true), job.with_irreducible(true)]
        {
            assert_counts(context, job, &classes);
            assert_counts(context, job.with_min_length(3), &classes);
        }
    }
}

fn every_method_matches_the_reference(context: &Context) {
    let pairs = of_size(5, 2);
    for job in [
        pairs,
        pairs.with_min_length(11),
        of_size(4, 3),
        of_size(4, 3).with_min_length(7),
        of_size(7, 1),
    ] {
        assert_eq!(count(context, job), count(&reference(), job), "{job:?}");
    }
}

/// Each rule of pruning sets in at another length.
fn assert_tails_match_the_full_census(
    context: &Context,
    job: Census,
    min_lengths: impl Iterator<Item = usize>,
) {
    let full = count(context, job);
    for min_length in min_lengths {
        let tail = count(context, job.with_min_length(min_length));
        assert_eq!(
            tail.histogram,
            full.histogram.clone().split_off(&min_length),
            "{job:?} from {min_length}"
        );
        if job.up_to == UpTo::StatesAndLetters {
            let listed = tail
                .histogram
                .iter()
                .rev()
                .flat_map(|(&length, &count)| vec![Some(length); count as usize]);
            assert_eq!(lengths(&reference(), &tail.tail.unwrap()), Vec::from_iter(listed));
        }
    }
}

fn a_tail_is_the_end_of_the_full_census(context: &Context) {
    assert_tails_match_the_full_census(context, of_size(5, 2), [5, 11, 13].into_iter());
}

fn every_tail_is_the_end_of_the_full_census(context: &Context) {
    for up_to in EQUIVALENCES {
        assert_tails_match_the_full_census(context, of_size(4, 2).with_up_to(up_to), 0..11);
        assert_tails_match_the_full_census(
            context,
            of_size(5, 2).with_up_to(up_to),
            (6..18).step_by(2),
        );
    }
    assert_tails_match_the_full_census(context, of_size(6, 2), [13, 16, 19, 24, 26].into_iter());
    assert_tails_match_the_full_census(context, of_size(4, 3), 6..11);
}

fn six_states_have_the_known_totals_and_two_slowest_automata(context: &Context) {
    let [tables, classes] =
        [UpTo::Nothing, UpTo::StatesAndLetters].map(|up_to| count(context, Census::new(6, up_to)));
    assert_eq!([tables.total, classes.total], [6u128.pow(12), 1_540_696]);
    // Černý's and Kari's.
    assert_eq!(lengths(context, &classes.slowest), [Some(25); 2]);
}

fn shards_of_large_sizes_match_the_reference(context: &Context) {
    for (job, shard) in [
        (of_size(7, 2).with_min_length(14), "9000/16807"),
        (of_size(7, 3), "999900/1000000"),
        (of_size(6, 3).with_up_to(UpTo::Nothing), "990000/1000000"),
    ] {
        let share = Share::default().with_shard(shard.parse::<Shard>().unwrap());
        let tally = |context| {
            serde_json::to_string(&job.count(context, (), &share).unwrap().tally).unwrap()
        };
        assert_eq!(tally(context), tally(&reference()), "{job:?}");
    }
}

on_every_device!(
    a_census_counts_what_a_list_of_all_tables_gives,
    each_option_leaves_out_what_it_says,
    every_method_matches_the_reference,
    a_tail_is_the_end_of_the_full_census,
);
on_every_device!(
    unemulated: every_tail_is_the_end_of_the_full_census,
    six_states_have_the_known_totals_and_two_slowest_automata,
    shards_of_large_sizes_match_the_reference,
);

#[test]
fn a_census_that_would_never_end_is_refused_with_its_cost() {
    for job in [
        of_size(12, 2),
        of_size(14, 2).with_min_length(150),
        of_size(7, 5),
        of_size(6, 5).with_min_length(24),
        of_size(usize::MAX, usize::MAX),
    ] {
        let error = job.run(&Context::new(), ()).unwrap_err();
        assert!(error.is_limit() && error.to_string().contains("would take an H100"), "{error}");
    }
    // Its two days would be allowed, so they are not given as the reason.
    let error = of_size(8, 3).with_min_length(45).run(&Context::new(), ()).unwrap_err();
    assert!(error.to_string().ends_with("1 to 7 states, not 8"), "{error}");
}
