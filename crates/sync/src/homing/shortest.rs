//! The search through the uncertainties: breadth first, or guided by the distances of pairs (A*).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::pairs::{Distances, NEVER};
use super::uncertainty::{Machine, Uncertainty, is_settled};
use crate::budget::{Budget, Halt, Stop};
use crate::findings::Findings;
use crate::tuning::homing::BREADTH_FIRST_BYTES;

/// How an uncertainty came about.
#[derive(Clone, Copy, Default)]
struct Origin {
    parent: usize,
    letter: u32,
    length: usize,
}

/// Settles `findings`. A small search gives the first of the shortest words in dictionary order.
pub fn settle(
    machine: Machine,
    start: &Uncertainty,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<(), Halt> {
    match search(machine, start, None, BREADTH_FIRST_BYTES, budget, findings) {
        Err(Halt::Stopped(Stop::MaxMemory)) => {}
        outcome => return outcome,
    }
    log::info!("the distances of pairs guide the search, since the uncertainties are many");
    let distances = Distances::of(machine, budget)?;
    search(machine, start, distances.as_ref(), usize::MAX, budget, findings)
}

fn search(
    machine: Machine,
    start: &Uncertainty,
    distances: Option<&Distances>,
    most_bytes: usize,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<(), Halt> {
    // A guided search only looks for a better word, and a plain one also for an earlier one.
    let too_long = findings.length().map(|known| known + usize::from(distances.is_none()));
    // Its place in the queue: by the least length of a word through it, and then the furthest first.
    let rank = |uncertainty: &Uncertainty, length: usize| {
        let rest = distances.map_or(1, |distances| distances.bound(uncertainty));
        let least = length + rest as usize;
        (rest != NEVER && too_long.is_none_or(|too_long| least < too_long)).then_some((least, rest))
    };
    let mut seen = IndexMap::from([(start.clone(), Origin::default())]);
    let mut queue = BinaryHeap::from_iter(rank(start, 0).map(|rank| Reverse((rank, 0))));
    let mut bytes = 0;
    while let Some(Reverse(((least, rest), parent))) = queue.pop() {
        let length = seen[parent].length + 1;
        if length + rest as usize <= least {
            // It has been reached by a shorter word since, and tried then.
            continue;
        }
        if least > findings.lower_bound {
            findings.lower_bound = least;
            findings.report(budget.monitor);
        }
        budget.check().and(budget.require(bytes))?;
        if bytes > most_bytes {
            return Err(Halt::Stopped(Stop::MaxMemory));
        }
        for &letter in machine.letters {
            let (before, _) = seen.get_index(parent).expect("it was queued");
            let Some(after) = machine.after(before, letter) else { continue };
            let origin = Origin { parent, letter, length };
            if is_settled(&after) {
                findings.learn(length, Some(word_to(origin, &seen)));
                return Ok(());
            }
            let entry = seen.entry(after);
            if matches!(&entry, Entry::Occupied(known) if known.get().length <= length) {
                continue;
            }
            let Some(rank) = rank(entry.key(), length) else { continue };
            bytes += 160 + entry.key().iter().map(|set| 48 + 4 * set.len()).sum::<usize>();
            queue.push(Reverse((rank, entry.index())));
            entry.insert_entry(origin);
        }
    }
    findings.is_impossible = findings.word.is_none();
    findings.lower_bound = findings.length().unwrap_or(findings.lower_bound);
    Ok(())
}

fn word_to(last: Origin, origins: &IndexMap<Uncertainty, Origin>) -> Vec<u32> {
    let path = std::iter::successors(Some(last), |origin| Some(origins[origin.parent]));
    let mut word = Vec::from_iter(path.take(last.length).map(|origin| origin.letter));
    word.reverse();
    word
}

#[test]
fn the_guided_search_matches_the_plain_one() {
    use statemill_runtime::random::philox;

    let context = statemill_runtime::Context::new();
    let budget = Budget::new(&context, std::time::Duration::MAX, None).unwrap();
    let mut letters = 0;
    for seed in 0..300 {
        let mut builder = crate::Builder::default();
        for (state, letter) in (0..9).flat_map(|state| (0..3).map(move |letter| (state, letter))) {
            let [target, output, gap, _] = philox([seed, state, letter, 0], 1);
            let [state, target, letter, output] =
                [state, target % 9, letter, output % 8 / 7].map(|number| number.to_string());
            if gap % 30 != 0 {
                builder.transition([&state, &target], &letter, Some(&output)).unwrap();
            }
        }
        let automaton = &builder.finish().unwrap();
        let machine =
            Machine { automaton, outputs: automaton.outputs().unwrap(), letters: &[0, 1, 2] };
        let start = machine.at_start(&automaton.subset(&[]).unwrap());
        let [plain, guided] =
            [None, Distances::of(machine, &budget).ok().unwrap()].map(|distances| {
                let mut findings = Findings::default();
                assert!(
                    search(machine, &start, distances.as_ref(), usize::MAX, &budget, &mut findings)
                        .is_ok()
                );
                assert!(findings.is_settled());
                findings.length()
            });
        assert_eq!(plain, guided);
        letters += plain.unwrap_or(0);
    }
    assert!(letters > 1000, "{letters}");
}
