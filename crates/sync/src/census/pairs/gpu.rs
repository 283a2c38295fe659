//! Launching `pairs.cu`.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;

use super::sieve::Sieve;
use crate::census::maps::{Map, Renaming};
use crate::census::population::{Population, UpTo};
use crate::census::tally::CensusTally;
use crate::lengths::COUNTS;
use crate::small::gpu::schedule::{self, Schedule};
use crate::tuning::lanes::MAPS_PER_LAUNCH;

/// A slow automaton's length stands above its map.
const LENGTH_SHIFT: u32 = 48;

/// What an automaton without symmetries counts for, or 0 if all count once.
fn tables_each(population: &Population) -> u64 {
    if population.up_to == UpTo::Nothing { population.renamings() } else { 0 }
}

fn source(population: &Population) -> Source {
    population
        .add_to(schedule::source("pairs.cu", include_str!("pairs.cu"), population.states))
        .constant("u64 TABLES_EACH", tables_each(population))
        .constant("u32 LENGTH_SHIFT", LENGTH_SHIFT)
}

/// The maps that passed, the greatest length, and the entries of `slow`.
type Notes = [u32; 3];

#[from_cuda("pairs.cu")]
#[derive(Clone, Copy)]
struct SieveArguments<'a> {
    first: Map,
}

#[from_cuda("pairs.cu")]
#[derive(Clone, Copy)]
struct PassingAutomata<'a> {
    first: Map,
}

pub struct PairCounter {
    gpu: Gpu,
    sieve: Kernel,
    schedule: Schedule,
    /// The first letter whose symmetries the GPU has, and those.
    renamings: Option<(Map, Buffer<Renaming>)>,
    seconds: Buffer<u64>,
    symmetries: Buffer<u32>,
    notes: Buffer<Notes>,
    slow: Buffer<u64>,
    symmetric_tables: Buffer<u64>,
    tables_each: u64,
    /// The greatest length so far. Automata that fall short of it are not listed.
    known_length: u32,
}

impl PairCounter {
    pub fn new(gpu: &Gpu, population: &Population) -> Result<Self> {
        let states = population.states;
        let module = gpu.load(&source(population))?;
        let most = MAPS_PER_LAUNCH.min((states as u64).pow(states as u32));
        Ok(Self {
            gpu: gpu.clone(),
            sieve: module.kernel("sieve")?,
            schedule: Schedule::new(gpu, &module, "census", states, most)?,
            renamings: None,
            seconds: Buffer::zeroed(gpu, most as usize)?,
            symmetries: Buffer::zeroed(gpu, most as usize)?,
            notes: Buffer::zeroed(gpu, 1)?,
            slow: Buffer::zeroed(gpu, most as usize)?,
            symmetric_tables: Buffer::zeroed(gpu, COUNTS)?,
            tables_each: tables_each(population),
            known_length: 0,
        })
    }

    /// Adds the automata with the second letters `numbers` to `tally`.
    pub fn count(
        &mut self,
        sieve: &Sieve,
        numbers: Range<u64>,
        monitor: Monitor,
        tally: &mut CensusTally,
    ) -> Result<()> {
        let renamings = match self.renamings.take().filter(|(first, _)| *first == sieve.first) {
            Some((_, renamings)) => renamings,
            None => Buffer::from_slice(&self.gpu, &sieve.symmetries)?,
        };
        self.symmetric_tables.clear()?;
        for number in numbers.clone().step_by(MAPS_PER_LAUNCH as usize) {
            monitor.check()?;
            let count = (numbers.end - number).min(MAPS_PER_LAUNCH) as u32;
            self.notes.clear()?;
            let supply = PassingAutomata {
                first: sieve.first,
                seconds: self.seconds.pointer(),
                symmetries: self.symmetries.pointer(),
                notes: self.notes.pointer(),
                slow: self.slow.pointer(),
                symmetric_tables: self.symmetric_tables.pointer(),
                known_length: self.known_length,
            };
            let arguments = SieveArguments {
                first: sieve.first,
                first_number: number,
                renamings: renamings.pointer(),
                seconds: supply.seconds,
                symmetries: supply.symmetries,
                notes: supply.notes,
                count,
                renaming_count: sieve.symmetries.len() as u32,
            };
            // SAFETY: every list has room for all the maps of a launch.
            unsafe {
                self.sieve.enqueue(self.sieve.blocks_for(count.into()), arguments)?;
                self.schedule.enqueue(count, supply)?;
            }
            self.note_slowest(sieve, tally)?;
        }
        tally.counts.add_from_kernel(&self.schedule.take_counts()?, self.tables_each.max(1));
        tally.counts.add_from_kernel(&self.symmetric_tables.read(COUNTS)?, 1);
        self.renamings = Some((sieve.first, renamings));
        Ok(())
    }

    fn note_slowest(&mut self, sieve: &Sieve, tally: &mut CensusTally) -> Result<()> {
        let [_, length, listed] = self.notes.read(1)?[0];
        self.known_length = self.known_length.max(length);
        let slow = self
            .slow
            .read(listed as usize)?
            .into_iter()
            .filter(|entry| entry >> LENGTH_SHIFT == u64::from(length));
        let mut slowest: Vec<_> = slow.map(|entry| Map(entry % (1 << LENGTH_SHIFT))).collect();
        slowest.sort_by_cached_key(|map| {
            (0..sieve.population.states).fold(0, |number, state| number << 4 | map.at(state))
        });
        slowest.into_iter().for_each(|second| tally.note(length as usize, &[sieve.first, second]));
        Ok(())
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_census_of_pairs() {
    for states in [1, 11] {
        statemill_runtime::testing::assert_compiles(&source(&Population::demanding(states, 2)));
    }
}
