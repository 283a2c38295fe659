//! Raising the lower bound and shortening the word until they meet.

use super::bit_array::{self, BitArray};
use super::both_ways::BothWays;
use super::task::Task;
use crate::budget::{Budget, Halt, Stop};
use crate::findings::Findings;
use crate::tuning::large::{ARRAY_WORK_PER_OTHER, LETTERS_PER_BOUND, MOST_WORK_BESIDE_ARRAY};

pub fn close_the_gap(task: Task, budget: &Budget, findings: &mut Findings) -> Result<(), Halt> {
    let states = task.automaton.states();
    budget.require(states * states / 8)?;
    match findings.length() {
        _ if findings.is_settled() => Ok(()),
        Some(length) if length <= states / 2 && task.has_longer_words() => {
            log::info!("images and preimages meet in the middle, to rule out a shorter word");
            rule_out(task, budget, findings)
        }
        _ => step_by_step(task, budget, findings),
    }
}

/// Where any word can be made longer, one test of a length rules out all shorter words too, or
/// finds a better word.
fn rule_out(task: Task, budget: &Budget, findings: &mut Findings) -> Result<(), Halt> {
    let mut search = BothWays::new(task, budget, false)?;
    while let Some(longest) = findings.length().filter(|_| !findings.is_settled()).map(|n| n - 1) {
        if longest < search.length() {
            search = BothWays::new(task, budget, false)?;
        }
        let least = findings.lower_bound.max(search.length());
        let length = least + (longest - least) % LETTERS_PER_BOUND;
        findings.learn(length, search.word_of(length)?);
        findings.report(budget.monitor);
    }
    Ok(())
}

/// For long words, partial machines and hopeless subsets. With few states a bit array also
/// searches. Which of the two is quicker cannot be foreseen, so they take turns by counted work.
fn step_by_step(task: Task, budget: &Budget, findings: &mut Findings) -> Result<(), Halt> {
    log::info!("images and preimages grow towards each other, and each length is tried in turn");
    let mut search = BothWays::new(task, budget, true)?;
    findings.learn(0, search.meet(0, false)?);
    let mut array = None;
    if bit_array::suits(task.automaton) {
        log::info!("so does a breadth-first search, since there can be a bit for every set");
        array = unless_out_of_memory(BitArray::new(task, budget))?;
    }
    let mut can_grow = true;
    while !findings.is_settled() {
        let allowed =
            |array: &BitArray| (array.work() / ARRAY_WORK_PER_OTHER).min(MOST_WORK_BESIDE_ARRAY);
        if let Some(own) =
            array.as_mut().filter(|array| !can_grow || search.work() > allowed(array))
        {
            if unless_out_of_memory(own.step(findings))?.is_none() {
                array = None;
            }
        } else if can_grow {
            can_grow = search.grow()?;
            findings.is_impossible = search.has_run_out();
            if can_grow && !findings.is_impossible && search.length() >= findings.lower_bound {
                findings.learn(search.length(), search.meet(0, false)?);
            }
        } else if findings.word.is_some() {
            let length = findings.lower_bound;
            findings.learn(length, search.meet(length - search.length(), true)?);
        } else {
            return Err(Halt::Stopped(Stop::MaxMemory));
        }
        findings.report(budget.monitor);
    }
    Ok(())
}

fn unless_out_of_memory<T>(outcome: Result<T, Halt>) -> Result<Option<T>, Halt> {
    match outcome {
        Err(Halt::Stopped(Stop::MaxMemory)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use statemill_runtime::{Context, on_every_device};

    use super::*;
    use crate::automaton::{Automaton, NOWHERE};
    use crate::large::narrow;

    /// The quicker searches would settle such small tasks before these two had a turn.
    fn each_search_alone_matches_the_plain_one(context: &Context) {
        let budget = Budget::new(context, Duration::MAX, None).unwrap();
        let mut words = 0;
        for seed in 0..90 {
            // The last third are too large for a bit array.
            let (letters, states) = [(9, 7), (3, 12), (2, 34)][seed / 30];
            let mut targets = Automaton::random(letters, states, seed as u64, 0).unwrap().targets;
            targets.iter_mut().step_by(17).take(seed % 3).for_each(|target| *target = NOWHERE);
            let automaton = &Automaton::with_gaps(letters, targets).unwrap();
            let from = &Vec::from_iter((0..states as u32).step_by(1 + states / 20 * 10 + seed % 2));
            let task = Task { automaton, from, to: (seed % 5 < 2).then_some(1) };
            let [mut plain, mut found] =
                [1, 1].map(|lower_bound| Findings { lower_bound, ..Findings::default() });
            assert!(narrow::try_both_ways(task, usize::MAX, &budget, &mut plain).is_ok());
            if !plain.is_settled() {
                continue;
            }
            if bit_array::suits(automaton) {
                let Ok(mut array) = BitArray::new(task, &budget) else {
                    panic!("there is no array")
                };
                while !found.is_settled() {
                    assert!(array.step(&mut found).is_ok());
                }
            } else {
                assert!(step_by_step(task, &budget, &mut found).is_ok());
            }
            assert_eq!(
                (found.length(), found.is_impossible),
                (plain.length(), plain.is_impossible)
            );
            if let Some(word) = found.word {
                assert!(
                    matches!(automaton.image(from, &word)[..], [end] if task.goals().contains(&end))
                );
                words += 1;
            }
        }
        assert!(words > 60, "{words}");
    }

    on_every_device!(each_search_alone_matches_the_plain_one);
}
