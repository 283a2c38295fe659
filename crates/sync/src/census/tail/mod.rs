//! Only the slow automata with two letters. docs/census.md proves each rule of pruning.
//!
//! An index is a shape for the first letter, and the second letter's targets but for the last five.
//! Neighbours differ in their shapes, so that any range of indices takes about its share of the time.

mod cpu;
mod first_letter;
mod gpu;

use std::ops::Range;

use rayon::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::counting::{CountingJob, Tally};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use self::first_letter::{Class, FirstLetter};
use super::bounds::{Deadlines, longest_with_sink};
use super::maps::{Map, automaton_of};
use super::population::{Population, UpTo};
use super::shapes::shapes;
use super::tally::CensusTally;
use crate::reference;

/// A partial second letter and the place of its first letter fill 64 bits.
pub const MAX_STATES: usize = 12;
/// The targets that an index leaves open.
const OPEN_TARGETS: usize = 5;

pub struct Tail {
    population: Population,
    min_length: usize,
    deadlines: Deadlines,
    firsts: Vec<FirstLetter>,
    /// It checks what a GPU could not rule out.
    cpu: Cpu,
}

impl Tail {
    pub fn new(population: Population, cpu: Cpu, monitor: Monitor) -> Result<Self> {
        let states = population.states;
        let min_length = population.min_length.unwrap_or(0);
        let deadlines = Deadlines::new(states, min_length);
        let first = |shape| monitor.check().map(|()| FirstLetter::new(shape, states, &deadlines));
        let firsts =
            cpu.in_parallel(|| shapes(states).into_par_iter().map(first).collect::<Result<_>>())?;
        Ok(Self { population, min_length, deadlines, firsts, cpu })
    }

    pub fn indices(&self) -> u64 {
        self.firsts.len() as u64 * (self.population.states as u64).pow(self.given() as u32)
    }

    /// The number of targets that an index gives.
    fn given(&self) -> usize {
        self.population.states.saturating_sub(OPEN_TARGETS)
    }

    fn rules_out_sinks(&self) -> bool {
        longest_with_sink(self.population.states) < self.min_length
    }

    /// The first letter, and the targets that are given. Those are digits, state 0's the lowest.
    fn start(&self, index: u64) -> (&FirstLetter, Map) {
        let states = self.population.states as u64;
        let shapes = self.firsts.len() as u64;
        let digits = std::iter::successors(Some(index / shapes), |rest| Some(rest / states));
        let second = Map::of(digits.take(self.given()).map(|rest| (rest % states) as usize));
        (&self.firsts[(index % shapes) as usize], second)
    }

    /// Where an automaton comes in the order of the census: by its index, and then its open targets.
    fn rank_of(&self, first: usize, second: Map) -> [u64; 3] {
        let states = self.population.states;
        let number = |number: u64, state| number * states as u64 + second.at(state) as u64;
        [(0..self.given()).rfold(0, number), first as u64, (self.given()..states).fold(0, number)]
    }

    /// Counts an automaton of the tail, if it is the one of its class.
    fn record(&self, first: &FirstLetter, second: Map, length: usize, tally: &mut CensusTally) {
        let letters = [first.map, second];
        let class = first.class_with(second, self.population.states);
        let Some(Class { orders, symmetries }) = class.filter(|_| self.population.admits(&letters))
        else {
            return;
        };
        let weight = match self.population.up_to {
            UpTo::Nothing => orders * self.population.renamings() / symmetries,
            UpTo::States => orders,
            UpTo::StatesAndLetters => 1,
        };
        tally.counts.add(Some(length), weight.into());
        tally.note(length, &letters);
        tally.list(length, &letters);
    }

    /// Finds the length by the plain search, and counts the automaton if it is in the tail.
    fn examine(&self, first: &FirstLetter, second: Map, tally: &mut CensusTally) {
        let word =
            reference::reset_word(&automaton_of(&[first.map, second], self.population.states));
        if let Some(length) =
            word.map(|word| word.len()).filter(|&length| length >= self.min_length)
        {
            self.record(first, second, length, tally);
        }
    }
}

impl CountingJob for Tail {
    type Tally = CensusTally;
    type OnGpu = gpu::Pruner;
    const UNIT: &'static str = "branches";
    const SMALLEST_PIECE: u64 = 64;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<CensusTally> {
        let states = self.population.states;
        let mut tally = CensusTally::default();
        for (first, mut second) in range.map(|index| self.start(index)) {
            for _ in 0..states.pow((states - self.given()) as u32) {
                monitor.check()?;
                self.examine(first, second, &mut tally);
                second = second.next(states);
            }
        }
        Ok(tally)
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<CensusTally> {
        cpu.vectorized(cpu::Branches { tail: self, range, monitor })
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(gpu::Pruner, u64)> {
        Ok((gpu::Pruner::new(gpu, self)?, self.indices().min(1 << 14)))
    }

    fn count_on_gpu(
        &self,
        pruner: &mut gpu::Pruner,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<CensusTally> {
        let mut survivors = pruner.survivors(range, monitor)?;
        let examine = |some: &[(usize, Map)]| {
            let mut tally = CensusTally::default();
            some.iter()
                .for_each(|&(first, second)| self.examine(&self.firsts[first], second, &mut tally));
            monitor.check().map(|()| tally)
        };
        self.cpu.in_parallel(|| {
            survivors.par_sort_by_cached_key(|&(first, second)| self.rank_of(first, second));
            survivors.par_chunks(256).map(examine).try_reduce(
                CensusTally::default,
                |mut earlier, later| {
                    earlier.merge(later);
                    Ok(earlier)
                },
            )
        })
    }
}
