//! Images of the starting states and preimages of single states, grown towards each other
//! (Kisielewicz, Kowalski and Szykuła, 2015; Szykuła and Zyzik, 2022).
//!
//! A word synchronizes when an image under its first part lies inside a preimage under the rest.
//! So only the least images and the greatest preimages are kept.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::containment::{Scratch, Test, Trie};
use super::level::{Direction, Level};
use super::sets::{Sets, members};
use super::slices::{self, BLOCK, Slice};
use crate::automaton::{Automaton, NOWHERE};
use crate::budget::{Budget, Halt, Stop};
use crate::findings::Findings;
use crate::tuning::large::{LETTERS_PER_BOUND, UNSTORED_WORDS, VIEWS_AT_ONCE};

/// Raises the lower bound and shortens the word of `findings` until they meet.
pub fn close_the_gap(
    automaton: &Automaton,
    from: &[u32],
    budget: &Budget,
    findings: &mut Findings,
) -> Result<(), Halt> {
    budget.require(automaton.states() * automaton.states() / 8)?;
    while !findings.is_impossible
        && findings.word.as_ref().is_none_or(|word| word.len() > findings.lower_bound)
    {
        let levels = [Level::forward(automaton, from), Level::backward(automaton)];
        let mut search = BidirectionalSearch { automaton, budget, levels, history: None };
        match findings
            .word
            .as_ref()
            .map(Vec::len)
            .filter(|&length| length <= automaton.states() / 2)
        {
            Some(length) => search.rule_out(length - 1, findings)?,
            None => search.step_by_step(findings)?,
        }
    }
    Ok(())
}

struct BidirectionalSearch<'a> {
    automaton: &'a Automaton,
    budget: &'a Budget<'a>,
    levels: [Level; 2],
    /// The sets of earlier levels that no other set has outdone.
    history: Option<[Sets; 2]>,
}

impl BidirectionalSearch<'_> {
    fn length(&self) -> usize {
        self.levels[0].depth() + self.levels[1].depth()
    }

    /// For long words, partial machines and hopeless subsets. Dropping what an earlier level has
    /// outdone keeps the levels small, and makes them run out if there is no word.
    fn step_by_step(&mut self, findings: &mut Findings) -> Result<(), Halt> {
        self.history = Some([0, 1].map(|side| self.levels[side].sets.clone()));
        loop {
            if self.levels.iter().any(|level| level.sets.len() == 0) {
                findings.is_impossible = true;
                return Ok(());
            }
            if self.try_length(self.length(), findings)? {
                return Ok(());
            }
            if !self.grow()? {
                return self.go_on_without_memory(findings);
            }
        }
    }

    fn go_on_without_memory(&self, findings: &mut Findings) -> Result<(), Halt> {
        if findings.word.is_none() {
            return Err(Halt::Stopped(Stop::MaxMemory));
        }
        while !self.try_length(findings.lower_bound, findings)? {}
        Ok(())
    }

    /// For a complete automaton, in which any word that synchronizes can be made longer: one test
    /// of `length` then rules out all shorter words too, or finds a better word.
    fn rule_out(&mut self, length: usize, findings: &mut Findings) -> Result<(), Halt> {
        let unstored = UNSTORED_WORDS.ilog(self.automaton.letters().max(2)) as usize;
        let earlier = (findings.lower_bound..=length)
            .filter(|earlier| (length - earlier).is_multiple_of(LETTERS_PER_BOUND));
        for target in earlier {
            while self.length() + unstored < target && self.grow()? {}
            if self.try_length(target, findings)? {
                break;
            }
        }
        Ok(())
    }

    /// Tests for a word of `length`. Returns whether it found one, or proved the known one shortest.
    fn try_length(&self, length: usize, findings: &mut Findings) -> Result<bool, Halt> {
        let found = self.meet(length - self.length())?;
        self.budget.monitor.report(
            length as u128,
            findings.word.as_ref().map(|word| word.len() as u128),
            "letters ruled out",
        );
        if found.is_some() {
            findings.word = found;
            return Ok(true);
        }
        findings.lower_bound = findings.lower_bound.max(length + 1);
        Ok(findings.word.as_ref().is_some_and(|word| word.len() == findings.lower_bound))
    }

    /// Takes a step on the side that has fewer sets, unless there is no memory for it.
    fn grow(&mut self) -> Result<bool, Halt> {
        let side = usize::from(self.levels[1].sets.len() < self.levels[0].sets.len());
        let stored = self.history.iter().flatten().map(|sets| 4 * sets.bytes()).sum::<usize>();
        let level = &self.levels[side];
        let is_numberable = level.sets.len() * self.automaton.letters() < 1 << 31;
        if !is_numberable
            || self
                .budget
                .require(level.bytes(true) + 4 * self.levels[1 - side].bytes(false) + stored)
                .is_err()
        {
            return Ok(false);
        }
        let mut candidates = level.successors(&self.budget.cpu);
        let is_usable = |&place: &u32| {
            level.is_defined(place as usize)
                && candidates.get(place as usize).iter().any(|&word| word != 0)
        };
        let usable: Vec<u32> = (0..candidates.len() as u32)
            .into_par_iter()
            .with_min_len(4096)
            .filter(is_usable)
            .collect();
        let (new, old) =
            (candidates.len() as u32, self.history.as_ref().map(|history| &history[side]));
        candidates.bits.extend(old.iter().flat_map(|old| &old.bits));
        // Of equal sets the first stays, which must be the old one.
        let places: Vec<u32> = (new..candidates.len() as u32).chain(usable).collect();
        let kept = self.undominated(&candidates.select(&places), level.direction)?;
        let mut kept: Vec<u32> = kept.into_iter().map(|place| places[place as usize]).collect();
        if let Some(history) = &mut self.history {
            history[side] = candidates.select(&kept);
            kept.retain(|&place| place < new);
        }
        self.levels[side].advance(&candidates, kept);
        Ok(true)
    }

    /// The states, those first that rule out the most: common in inner sets, and rare in outer ones.
    fn order(&self, inner: &Sets, outer: &Sets) -> Vec<u32> {
        let states = self.automaton.states();
        let scores: Vec<f64> = inner
            .frequencies(states)
            .iter()
            .zip(outer.frequencies(states))
            .map(|(inner, outer)| inner * (1.0 - outer))
            .collect();
        let mut order: Vec<u32> = (0..states as u32).collect();
        order.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
        order
    }

    /// The distinct `sets`, sorted, with each state called by its place in `order`; and where each was.
    fn arranged(&self, sets: &Sets, order: &[u32]) -> (Sets, Vec<u32>) {
        let renamed = slices::map(
            &self.budget.cpu,
            sets,
            &[(0..).zip(order).map(|(place, &state)| [state, place]).collect()],
        );
        let places = renamed.sorted_places();
        (renamed.select(&places), places)
    }

    /// The places of the least of some images, or of the greatest of some preimages.
    fn undominated(&self, sets: &Sets, direction: Direction) -> Result<Vec<u32>, Halt> {
        let (sets, places) = self.arranged(sets, &self.order(sets, sets));
        let (trie, views) = (
            Trie::new(&sets),
            [(0..self.automaton.states()).map(|state| Some(state as u16)).collect()],
        );
        let is_outdone: Vec<AtomicBool> = (0..sets.len()).map(|_| false.into()).collect();
        (0..sets.len().div_ceil(BLOCK)).into_par_iter().try_for_each_init(
            Scratch::default,
            |scratch, block| {
                let mut larger = Slice::default();
                let found = |_, inner: usize, mut outer: Slice| {
                    if inner / BLOCK == block {
                        outer.0[inner % BLOCK / 64] &= !(1 << (inner % 64));
                    }
                    larger = larger.zip(&outer, |a, b| a | b);
                    if direction == Direction::Backward && !outer.is_empty() {
                        is_outdone[inner].store(true, Ordering::Relaxed);
                    }
                    ControlFlow::<()>::Continue(())
                };
                let _ = self.budget.cpu.vectorized(Test {
                    trie: &trie,
                    outer: &sets,
                    block,
                    views: &views,
                    scratch,
                    found,
                });
                for set in members(&larger.0).filter(|_| direction == Direction::Forward) {
                    is_outdone[block * BLOCK + set].store(true, Ordering::Relaxed);
                }
                self.budget.check()
            },
        )?;
        Ok(places
            .into_iter()
            .zip(is_outdone)
            .filter(|(_, is_outdone)| !is_outdone.load(Ordering::Relaxed))
            .map(|(place, _)| place)
            .collect())
    }

    /// A word that takes an image into a preimage by `gap` letters between them, with their own words.
    fn meet(&self, gap: usize) -> Result<Option<Vec<u32>>, Halt> {
        let ([forward, backward], letters) = (&self.levels, self.automaton.letters() as u32);
        let order = self.order(&forward.sets, &backward.sets);
        let (images, places) = self.arranged(&forward.sets, &order);
        let trie = Trie::new(&images);
        let next_word = |word: &Vec<u32>| {
            let place = word.iter().rposition(|&letter| letter + 1 < letters)?;
            Some([&word[..place], &[word[place] + 1], &vec![0; gap - place - 1]].concat())
        };
        let mut words = std::iter::successors(Some(vec![0; gap]), next_word).peekable();
        while words.peek().is_some() {
            let words: Vec<_> = words.by_ref().take(VIEWS_AT_ONCE).collect();
            let views: Vec<_> = words
                .iter()
                .map(|word| order.iter().map(|&state| self.destination(state, word)).collect())
                .collect();
            let test = |scratch: &mut Scratch, block: usize| {
                if let Err(halt) = self.budget.check() {
                    return Some(Err(halt));
                }
                let found = |view: usize, inner: usize, outer: Slice| {
                    ControlFlow::Break((view, inner, (0..BLOCK).position(|set| outer.has(set))))
                };
                let task = Test {
                    trie: &trie,
                    outer: &backward.sets,
                    block,
                    views: &views,
                    scratch,
                    found,
                };
                let (view, inner, outer) = self.budget.cpu.vectorized(task).break_value()?;
                Some(Ok([
                    forward.word(places[inner] as usize),
                    words[view].clone(),
                    backward.word(block * BLOCK + outer?),
                ]
                .concat()))
            };
            let blocks =
                (0..backward.sets.len().div_ceil(BLOCK)).into_par_iter().by_exponential_blocks();
            if let Some(outcome) =
                blocks.map_init(Scratch::default, test).find_map_first(|outcome| outcome)
            {
                return outcome.map(Some);
            }
        }
        Ok(None)
    }

    fn destination(&self, state: u32, word: &[u32]) -> Option<u16> {
        let step = |state, &letter| {
            Some(self.automaton.step(state, letter)).filter(|&target| target != NOWHERE)
        };
        word.iter().try_fold(state, step).map(|state| state as u16)
    }
}
