//! Every automaton with two letters. An index is a shape for the first, and any map for the second.

mod gpu;
mod sieve;

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::counting::{CountingJob, Tally};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use self::gpu::PairCounter;
use self::sieve::{Sieve, Weight};
use super::maps::{Map, Renaming};
use super::population::{Population, UpTo};
use super::shapes::{shapes, square_roots};
use super::tally::CensusTally;
use crate::lengths::LengthCounts;
use crate::reference;
use crate::small::cpu::LengthsOf;
use crate::small::packed::Packed;
use crate::tuning::lanes::MAPS_PER_LAUNCH;

/// One more would take a GPU most of a year.
pub const MAX_STATES: usize = 11;

/// Takes automata with notes, and hands each back with its reset length.
trait Searcher {
    fn search<T>(
        &self,
        states: usize,
        automata: impl Iterator<Item = (Packed, T)>,
        found: impl FnMut(Packed, T, Option<usize>),
    ) -> Result<()>;
}

impl Searcher for (&Cpu, Monitor<'_>) {
    fn search<T>(
        &self,
        states: usize,
        automata: impl Iterator<Item = (Packed, T)>,
        found: impl FnMut(Packed, T, Option<usize>),
    ) -> Result<()> {
        self.0.vectorized(LengthsOf { automata, states, found, monitor: self.1 })
    }
}

/// The plain search.
impl Searcher for Monitor<'_> {
    fn search<T>(
        &self,
        _: usize,
        mut automata: impl Iterator<Item = (Packed, T)>,
        mut found: impl FnMut(Packed, T, Option<usize>),
    ) -> Result<()> {
        automata.try_for_each(|(automaton, note)| {
            found(automaton, note, reference::reset_word(&automaton.into()).map(|word| word.len()));
            self.check()
        })
    }
}

pub struct Pairs {
    job: Population,
    /// Each shape of the first letter, with its sieve once that is needed.
    shapes: Vec<(Map, OnceLock<Sieve>)>,
    /// The maps for the second letter, and the renamings of the states.
    maps: u64,
    renamings: u64,
    /// It counts the mirrors beside a GPU.
    cpu: Cpu,
}

impl Pairs {
    pub fn new(job: Population, cpu: Cpu) -> Self {
        Self {
            job,
            shapes: shapes(job.states).into_iter().map(|map| (map, OnceLock::new())).collect(),
            maps: (job.states as u64).pow(job.states as u32),
            renamings: job.renamings(),
            cpu,
        }
    }

    pub fn indices(&self) -> u64 {
        self.shapes.len() as u64 * self.maps
    }

    /// The sieves that `range` meets, each with the numbers of its second letters.
    fn segments(&self, range: Range<u64>) -> impl Iterator<Item = (&Sieve, Range<u64>)> {
        (range.start / self.maps..range.end.div_ceil(self.maps)).map(move |shape| {
            let ((first, sieve), start) = (&self.shapes[shape as usize], shape * self.maps);
            let sieve = sieve.get_or_init(|| Sieve::new(*first, self.job));
            (sieve, range.start.max(start) - start..(range.end - start).min(self.maps))
        })
    }

    fn count(&self, range: Range<u64>, searcher: &impl Searcher) -> Result<CensusTally> {
        let (mut tally, states) = (CensusTally::default(), self.job.states);
        for (sieve, numbers) in self.segments(range) {
            if numbers.start == 0 {
                tally.counts.merge(
                    self.own_mirrors(sieve, &sieve.symmetries, searcher)?
                        .divided(sieve.symmetries.len()),
                );
            }
            let seconds =
                std::iter::successors(Some(Map::numbered(numbers.start, states)), |second| {
                    Some(second.next(states))
                });
            let passing =
                seconds.take((numbers.end - numbers.start) as usize).filter_map(|second| {
                    Some((Packed::new([sieve.first.0, second.0], states), sieve.weigh(second)?))
                });
            searcher.search(
                states,
                passing,
                |automaton, Weight { orders, symmetries }, length| {
                    let tables = if self.job.up_to == UpTo::Nothing {
                        self.renamings / u64::from(symmetries)
                    } else {
                        1
                    };
                    tally.counts.add(length, (tables * u64::from(orders)).into());
                    length
                        .into_iter()
                        .for_each(|length| tally.note(length, &automaton.maps().map(Map)));
                },
            )?;
        }
        Ok(tally)
    }

    /// An automaton that is its own mirror, with its letters swapped, has to be counted once more
    /// before all are halved. By Burnside's lemma, a first letter has as many of them as its
    /// symmetries have square roots on average. This counts the roots of `squares`.
    fn own_mirrors(
        &self,
        sieve: &Sieve,
        squares: &[Renaming],
        searcher: &impl Searcher,
    ) -> Result<LengthCounts> {
        let (mut counts, states) = (LengthCounts::default(), self.job.states);
        if self.job.up_to == UpTo::StatesAndLetters {
            let mirrors = squares.iter().flat_map(|square| {
                let mut seconds = Vec::new();
                square_roots(square.forward, states, |root| {
                    let renaming = Renaming::new(root, states);
                    seconds.push(Map::of(
                        (0..states).map(|state| renaming.applied(sieve.first, state)),
                    ));
                });
                seconds
            });
            let wanted = mirrors
                .filter(|&second| self.job.admits(&[sieve.first, second]))
                .map(|second| (Packed::new([sieve.first.0, second.0], states), ()));
            searcher.search(states, wanted, |_, (), length| counts.add(length, 1))?;
        }
        Ok(counts)
    }
}

impl CountingJob for Pairs {
    type Tally = CensusTally;
    type OnGpu = PairCounter;
    const UNIT: &'static str = "tables";
    const SMALLEST_PIECE: u64 = 1 << 13;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<CensusTally> {
        self.count(range, &monitor)
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<CensusTally> {
        self.count(range, &(cpu, monitor))
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(PairCounter, u64)> {
        Ok((PairCounter::new(gpu, &self.job)?, MAPS_PER_LAUNCH.min(self.maps)))
    }

    fn count_on_gpu(
        &self,
        taker: &mut PairCounter,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<CensusTally> {
        let (mut tally, cpu) = (CensusTally::default(), &self.cpu);
        for (sieve, numbers) in self.segments(range) {
            if numbers.start == 0 {
                let parts =
                    sieve.symmetries.par_chunks(sieve.symmetries.len().div_ceil(4 * cpu.threads()));
                let parts: Vec<_> = cpu.in_parallel(|| {
                    parts
                        .map(|squares| self.own_mirrors(sieve, squares, &(cpu, monitor)))
                        .collect::<Result<_>>()
                })?;
                let mut mirrors = LengthCounts::default();
                parts.into_iter().for_each(|part| mirrors.merge(part));
                tally.counts.merge(mirrors.divided(sieve.symmetries.len()));
            }
            taker.count(sieve, numbers, monitor, &mut tally)?;
        }
        Ok(tally)
    }
}
