//! Launching `census.cu`.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Source};
use statemill_runtime::monitor::Monitor;

use crate::census::maps::{Map, Renaming};
use crate::census::sieve::Sieve;
use crate::census::tally::CensusTally;
use crate::small::gpu::schedule::{self, Schedule};
use crate::small::lengths::COUNTS;

/// A slow automaton's length stands above its map.
const LENGTH_SHIFT: u32 = 48;

pub fn source(states: usize, strongly_connected: bool, tables_each: u64) -> Source {
    schedule::source("census.cu", include_str!("census.cu"), states)
        .constant("bool STRONGLY_CONNECTED", strongly_connected)
        .constant("u64 TABLES_EACH", tables_each)
        .constant("u32 LENGTH_SHIFT", LENGTH_SHIFT)
}

pub struct CensusTaker {
    gpu: Gpu,
    sieve: Kernel,
    schedule: Schedule,
    /// The first letter whose symmetries the GPU has, and those.
    renamings: Option<(Map, Buffer<Renaming>)>,
    seconds: Buffer<u64>,
    symmetries: Buffer<u32>,
    /// `Notes` in `census.cu`.
    notes: Buffer<[u32; 3]>,
    slow: Buffer<u64>,
    symmetric_tables: Buffer<u64>,
    tables_each: u64,
    /// The greatest length so far. Automata that fall short of it are not listed.
    known_length: u32,
}

impl CensusTaker {
    pub const MAPS_PER_LAUNCH: u64 = 1 << 26;

    /// `tables_each` is what an automaton without symmetries counts for, or 0 if all count once.
    pub fn new(
        gpu: &Gpu,
        states: usize,
        strongly_connected: bool,
        tables_each: u64,
    ) -> Result<Self> {
        let module = gpu.load(&source(states, strongly_connected, tables_each))?;
        let most = Self::MAPS_PER_LAUNCH.min((states as u64).pow(states as u32));
        Ok(Self {
            gpu: gpu.clone(),
            sieve: module.kernel("sieve")?,
            schedule: Schedule::new(gpu, &module, states, most)?,
            renamings: None,
            seconds: Buffer::zeroed(gpu, most as usize)?,
            symmetries: Buffer::zeroed(gpu, most as usize)?,
            notes: Buffer::zeroed(gpu, 1)?,
            slow: Buffer::zeroed(gpu, most as usize)?,
            symmetric_tables: Buffer::zeroed(gpu, COUNTS)?,
            tables_each,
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
        let (first, renaming_count) = (sieve.first.0, sieve.symmetries.len() as u32);
        self.symmetric_tables.clear()?;
        for number in numbers.clone().step_by(Self::MAPS_PER_LAUNCH as usize) {
            monitor.check()?;
            let count = (numbers.end - number).min(Self::MAPS_PER_LAUNCH) as u32;
            self.notes.clear()?;
            let Self {
                schedule,
                seconds,
                symmetries,
                notes,
                slow,
                symmetric_tables,
                known_length,
                ..
            } = self;
            // SAFETY: the arguments follow `census.cu`, and every list has room for all the maps of a launch.
            unsafe {
                self.sieve.launch(
                    self.sieve.blocks_for(count.into()),
                    &[
                        &first,
                        &number,
                        &count,
                        &renamings,
                        &renaming_count,
                        seconds,
                        symmetries,
                        notes,
                    ],
                )?;
                schedule.launch(
                    count,
                    &[&first, seconds, symmetries, known_length, notes, slow, symmetric_tables],
                )?;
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
            (0..sieve.states).fold(0, |number, state| number << 4 | map.at(state))
        });
        slowest
            .into_iter()
            .for_each(|second| tally.note(length as usize, [sieve.first.0, second.0]));
        Ok(())
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kind_of_census() {
    for (states, strongly_connected, tables_each) in
        [(1, false, 0), (9, false, 0), (11, true, 39_916_800)]
    {
        statemill_runtime::testing::assert_compiles(&source(
            states,
            strongly_connected,
            tables_each,
        ));
    }
}
