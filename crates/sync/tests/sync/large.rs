//! Large automata, subsets and partial machines, against a plain search of the sets of states.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use proptest::prelude::*;
use statemill_runtime::simd::InstructionSet;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Device, DeviceKind, Job, on_every_device};
use statemill_sync::{
    Automaton, Generation, HomingSearch, Method, Reader, Search, Solution, Stop, WordCheck,
};

fn shortest_length(
    automaton: &Automaton,
    from: BTreeSet<usize>,
    to: Option<usize>,
) -> Option<usize> {
    let (mut level, mut seen) = (vec![from], HashSet::new());
    for length in 0.. {
        if level.is_empty()
            || level.iter().any(|set| set.len() == 1 && to.is_none_or(|to| set.contains(&to)))
        {
            return (!level.is_empty()).then_some(length);
        }
        let steps =
            level.iter().flat_map(|set| (0..automaton.letters()).map(move |letter| (set, letter)));
        let images = steps.filter_map(|(set, letter)| {
            set.iter().map(|&state| automaton.target(state, letter)).collect()
        });
        level = images.filter(|image: &BTreeSet<_>| seen.insert(image.clone())).collect();
    }
    unreachable!()
}

/// Also checks that the word works.
fn solution(context: &Context, automaton: &Automaton, search: &Search) -> Solution {
    let solution = search.run(context, std::slice::from_ref(automaton)).unwrap().answer.remove(0);
    if let Some(word) = &solution.word {
        let check =
            WordCheck::default().with_word(vec![word.to_string()]).with_from(search.from.clone());
        let check = check.run(&Context::new(), automaton).unwrap().answer;
        assert!(check.synchronizes && solution.final_state.as_ref() == check.states.first());
        assert!(search.to.is_none() || search.to == solution.final_state);
    }
    solution
}

fn search(change: impl FnOnce(&mut Search)) -> Search {
    let mut search = Search::default();
    change(&mut search);
    search
}

/// For each of three inputs of each state, perhaps a target and an output.
type Transitions = Vec<[Option<(usize, bool)>; 3]>;

fn transitions(states: std::ops::Range<usize>) -> impl Strategy<Value = Transitions> {
    (states, prop::sample::select(vec![0.9, 0.999_999])).prop_flat_map(|(states, defined)| {
        let transition = || prop::option::weighted(defined, (0..states, prop::bool::weighted(0.2)));
        prop::collection::vec([transition(), transition(), transition()], states)
    })
}

fn machine(transitions: &Transitions) -> Option<Automaton> {
    let mut dot: String = (0..transitions.len()).map(|state| format!("{state};")).collect();
    for (state, row) in transitions.iter().enumerate() {
        for (input, (target, output)) in (0..3).filter_map(|input| Some((input, row[input]?))) {
            dot += &format!("{state} -> {target} [label=\"{input}/{output}\"];");
        }
    }
    Reader::new(&Context::new(), "in.dot", format!("digraph {{{dot}}}").as_bytes())
        .ok()?
        .read_all()
        .ok()?
        .pop()
}

#[test]
fn exact_lengths_match_the_plain_search() {
    for_all(60, (1..=3usize, 17..36usize, any::<u64>()), |(letters, states, seed)| {
        let automaton = Automaton::random(letters, states, seed, 0).unwrap();
        let length = shortest_length(&automaton, (0..states).collect(), None);
        // A narrow beam leaves the exact search something to find.
        let listed =
            Search::default().with_from((0..states).map(|state| state.to_string()).collect());
        for search in [Search::default(), listed.with_beam_width(1)] {
            let found = solution(&Context::new(), &automaton, &search);
            assert_eq!((found.length, found.shortest), (length, length.is_some()));
            assert_eq!(found.unmergeable.is_some(), length.is_none());
        }
    });
}

#[test]
fn subsets_and_partial_machines_match_the_plain_search() {
    for_all(400, (transitions(2..20), any::<u32>()), |(transitions, mask)| {
        let automaton = machine(&transitions).unwrap();
        let from: BTreeSet<_> =
            (0..transitions.len()).filter(|state| (mask | 1) >> state & 1 == 1).collect();
        let to = Some((mask >> 27) as usize).filter(|&to| to < transitions.len());
        let mut search = Search::default().with_from(from.iter().map(usize::to_string).collect());
        search.to = to.map(|to| to.to_string());
        let found = solution(&Context::new(), &automaton, &search);
        let length = shortest_length(&automaton, from, to);
        assert_eq!((found.length, found.synchronizing), (length, Some(length.is_some())));
        for method in [Method::Greedy, Method::Beam] {
            let found = solution(&Context::new(), &automaton, &search.clone().with_method(method));
            assert!(found.length >= length && found.synchronizing == Some(length.is_some()));
        }
    });
}

#[test]
fn the_word_is_the_same_on_any_threads_and_instruction_set() {
    let automaton = Automaton::random(2, 130, 1, 0).unwrap();
    let search = search(|search| search.beam_width = Some(2));
    let words = InstructionSet::available().into_iter().zip(1..).map(|(set, threads)| {
        let context = Context::new().with_device(Device::Cpu).with_instruction_set(set);
        solution(&context.with_threads(threads.try_into().unwrap()), &automaton, &search)
    });
    let words: Vec<_> = words.collect();
    assert!(words.iter().all(|found| found.shortest && *found == words[0]));
}

fn the_word_is_the_same_on_every_device(context: &Context) {
    let narrow_beam = Search::default().with_beam_width(2);
    for (automaton, search) in [
        (Automaton::random(2, 130, 3, 0), narrow_beam.clone()),
        (Automaton::random(3, 70, 4, 0), narrow_beam.with_to("5".into())),
        (Automaton::rystsov(13), Search::default().with_to("0".into())),
    ] {
        let automata = [automaton.unwrap()];
        let report = search.run(context, &automata).unwrap();
        assert_eq!(report.run.device == DeviceKind::Gpu, context.device().is_gpu());
        assert!(report.answer[0].shortest);
        assert_eq!(
            report.answer,
            [solution(&Context::new().with_device(Device::Cpu), &automata[0], &search)]
        );
    }
}

on_every_device!(the_word_is_the_same_on_every_device);

#[test]
fn the_series_of_papers_have_their_published_lengths() {
    for n in [4, 5, 9, 18, 19] {
        for (series, length, needs_odd) in [
            ("rystsov", n * (n - 1) / 2, false),
            ("agv-b", n * n - 3 * n + 2, true),
            ("agv-d1", n * n - 3 * n + 4, false),
            ("agv-d2", n * n - 3 * n + 2, false),
            ("agv-e", n * n - 3 * n + 2, false),
            ("agv-f", n * n - 3 * n + 3, true),
            ("agv-g", n * n - 4 * n + 7, true),
            ("agv-h", n * n - 4 * n + 6, false),
        ] {
            let job = Generation::default().with_series(series.parse().unwrap()).with_states(n);
            let automaton = job.automata().next().unwrap().ok();
            let found =
                automaton.map(|one| solution(&Context::new(), &one, &Search::default()).length);
            assert_eq!(found, (!needs_odd || n % 2 == 1).then_some(Some(length)), "{series} {n}");
        }
    }
}

#[test]
fn slow_series_have_their_known_lengths() {
    let length = |automaton: statemill_runtime::Result<_>| {
        solution(&Context::new(), &automaton.unwrap(), &Search::default()).length
    };
    for states in [17, 64, 65, 257] {
        assert_eq!(length(Automaton::cerny(states)), Some((states - 1) * (states - 1)));
        assert_eq!(length(Automaton::wielandt(states)), Some(states * states - 3 * states + 3));
    }
    assert_eq!([Automaton::kari(), Automaton::roman()].map(Ok).map(length), [Some(25), Some(16)]);
}

#[test]
fn heuristics_and_limits_give_words_that_work_and_claim_no_more() {
    let automaton = Automaton::random(2, 500, 1, 0).unwrap();
    let [greedy, beam] = [Method::Greedy, Method::Beam].map(|method| {
        solution(
            &Context::new(),
            &automaton,
            &search(|search| (search.method, search.beam_width) = (method, Some(256))),
        )
    });
    assert!(beam.length < greedy.length && !beam.shortest);
    let late =
        solution(&Context::new(), &automaton, &search(|search| search.time_limit = Duration::ZERO));
    assert_eq!((late.stopped, late.shortest), (Some(Stop::TimeLimit), false));
}

#[test]
fn little_memory_gives_the_same_length() {
    let automaton = Automaton::random(2, 130, 2, 0).unwrap();
    let lengths = [None, Some(200_000)].map(|bytes| {
        let found = solution(
            &Context::new(),
            &automaton,
            &search(|search| (search.max_memory, search.beam_width) = (bytes, Some(8))),
        );
        found.length.filter(|_| found.shortest).unwrap()
    });
    assert_eq!(lengths[0], lengths[1]);
}

#[test]
fn a_homing_sequence_is_the_first_word_whose_outputs_tell_the_state() {
    const LONGEST: u32 = 6;
    for_all(200, transitions(3..8), |transitions| {
        let homes = |word: &Vec<u32>| {
            let run = |start| {
                word.iter().try_fold(
                    (Vec::new(), start),
                    |(outputs, state): (Vec<bool>, usize), &input| {
                        transitions[state][input as usize]
                            .map(|(target, output)| ([outputs, vec![output]].concat(), target))
                    },
                )
            };
            let ends: Option<Vec<_>> = (0..transitions.len()).map(run).collect();
            ends.is_some_and(|ends| {
                ends.iter().all(|a| ends.iter().all(|b| a.0 != b.0 || a.1 == b.1))
            })
        };
        let of_length = |length| {
            (0..3u32.pow(length)).map(move |code| {
                (0..length).rev().map(|place| code / 3u32.pow(place) % 3).collect()
            })
        };
        let found = HomingSearch::default()
            .run(&Context::new(), &machine(&transitions).unwrap())
            .unwrap()
            .answer;
        let word = found
            .word
            .map(|word| word.letters().to_vec())
            .filter(|word| word.len() <= LONGEST as usize);
        assert_eq!(word, (0..=LONGEST).flat_map(of_length).find(homes));
    });
}

#[test]
fn at_a_limit_a_homing_sequence_is_greedy_and_still_homes() {
    let context = Context::new();
    for_all(200, transitions(3..12), |transitions| {
        let machine = machine(&transitions).unwrap();
        let best = HomingSearch::default().run(&context, &machine).unwrap().answer;
        let hasty = HomingSearch::default().with_time_limit(Duration::ZERO);
        let hasty = hasty.run(&context, &machine).unwrap().answer;
        if transitions.as_flattened().iter().all(Option::is_some) {
            assert_eq!(hasty.exists, best.exists);
        }
        let Some(word) = hasty.word else { return };
        assert!(hasty.length >= best.length && (!hasty.shortest || hasty.length == best.length));
        let mut ends = HashMap::new();
        for start in 0..machine.states() {
            let mut state = start;
            let mut outputs = Vec::new();
            for &input in word.letters() {
                let (target, output) = transitions[state][input as usize].unwrap();
                state = target;
                outputs.push(output);
            }
            assert_eq!(*ends.entry(outputs).or_insert(state), state);
        }
        let table = hasty.responses.iter().map(|response| {
            let outputs = response.outputs.iter().map(|output| output == "true").collect();
            (outputs, response.final_state.parse().unwrap())
        });
        assert_eq!((table.len(), &table.collect()), (ends.len(), &ends));
    });
}

#[test]
fn the_reference_is_not_named_for_a_search_that_has_none() {
    let device = |states| {
        let automata = [Automaton::cerny(4).unwrap(), Automaton::cerny(states).unwrap()];
        Search::default().run(&reference(), &automata).unwrap().run.device
    };
    assert_eq!([16, 70].map(device), [DeviceKind::Reference, DeviceKind::Cpu]);
}

#[test]
fn a_partial_machine_that_counts_has_its_long_word_found_by_every_method() {
    // Letter 0 turns cycles of 2, 3, 5 and 7 states, letter 2 starts them, and letter 1 leaves
    // them, but only once each has come to its last state.
    let mut targets = vec![Some(0); 3];
    for length in [2, 3, 5, 7] {
        let first = targets.len() as u32 / 3;
        for place in 1..=length {
            targets.extend([
                Some(first + place % length),
                (place == length).then_some(0),
                Some(first),
            ]);
        }
    }
    let automaton = Automaton::partial(3, targets).unwrap();
    for method in [Method::Exact, Method::Greedy, Method::Beam] {
        let found = solution(&Context::new(), &automaton, &Search::default().with_method(method));
        assert_eq!((found.length, found.shortest), (Some(211), method == Method::Exact));
    }
}
