//! Automata with any number of letters, as sorted tuples of maps.
//!
//! An index is a row: all letters but the last, of which the first is the first map of its shape.

mod catalogue;
mod cpu;
mod gpu;
mod successors;

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use self::catalogue::{Catalogue, Entry, Symmetries};
pub use self::catalogue::{MAX_LETTERS, MAX_STATES};
use self::successors::Successors;
use super::bounds::Deadlines;
use super::maps::{Map, automaton_of};
use super::population::{Population, UpTo};
use super::tally::CensusTally;
use crate::reference;

pub struct Tuples {
    population: Population,
    catalogue: Catalogue,
    deadlines: Deadlines,
    /// The first index of each shape, and the end of the last.
    starts: Vec<u64>,
}

struct Row {
    /// All letters but the last.
    letters: Vec<Entry>,
    /// The places of the last.
    lasts: Range<u32>,
}

/// The number of sorted tuples of `length` from `kinds` things.
fn sorted_tuples(kinds: u32, length: usize) -> u64 {
    (0..length as u128).fold(1, |count, taken| count * (u128::from(kinds) + taken) / (taken + 1))
        as u64
}

impl Tuples {
    pub fn new(population: Population) -> Self {
        let catalogue = Catalogue::new(population.states);
        let maps = catalogue.entries.len() as u32;
        let mut starts = vec![0];
        for shape in &catalogue.shapes {
            let rows =
                sorted_tuples(maps - shape.places.start, population.letters.saturating_sub(2));
            starts.push(starts[starts.len() - 1] + rows);
        }
        let deadlines = Deadlines::new(population.states, population.min_length.unwrap_or(0));
        Self { population, catalogue, deadlines, starts }
    }

    pub fn indices(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }

    /// The rows of a shape are in dictionary order.
    fn row(&self, index: u64) -> Row {
        let entries = &self.catalogue.entries;
        let maps = entries.len() as u32;
        let shape = self.starts.partition_point(|&start| start <= index) - 1;
        let mut place = self.catalogue.shapes[shape].places.start;
        if self.population.letters == 1 {
            return Row { letters: Vec::new(), lasts: place..place + 1 };
        }
        let mut letters = vec![entries[place as usize]];
        // This row and those after it that begin as it does so far.
        let mut rows_left = self.starts[shape + 1] - index;
        for open in (1..self.population.letters - 1).rev() {
            let mut end = maps;
            while end - place > 1 {
                let middle = place.midpoint(end);
                if sorted_tuples(maps - middle, open) >= rows_left {
                    place = middle
                } else {
                    end = middle
                }
            }
            letters.push(entries[place as usize]);
            rows_left -= sorted_tuples(maps - place - 1, open);
        }
        Row { letters, lasts: place..maps }
    }

    /// What the row's letters do to each set, unless it has no automaton that counts.
    ///
    /// The least tuple of a class starts with a least tuple, and more letters lengthen no word.
    fn prepare(&self, row: &Row) -> Option<Successors> {
        if !row.letters.is_empty() {
            self.catalogue.symmetries_if_least(&row.letters)?;
        }
        let successors = Successors::of(&row.letters, self.population.states);
        let is_ruled_out =
            self.population.min_length.is_some() && successors.shrink_early(&self.deadlines);
        (!is_ruled_out).then_some(successors)
    }

    /// What a tuple without symmetries or equal letters counts for.
    fn usual_weight(&self) -> u64 {
        let orders: u64 = (1..=self.population.letters as u64).product();
        match self.population.up_to {
            UpTo::Nothing => orders * self.population.renamings(),
            UpTo::States => orders,
            UpTo::StatesAndLetters => 1,
        }
    }

    #[inline(always)]
    fn weight(&self, letters: &[Entry], symmetries: Symmetries) -> u64 {
        let repeats = || {
            let orders = |same: &[Entry]| (1..=same.len() as u64).product::<u64>();
            letters.chunk_by(Entry::eq).map(orders).product::<u64>()
        };
        match self.population.up_to {
            UpTo::Nothing => self.usual_weight() / repeats() / symmetries.of_set,
            UpTo::States => {
                self.usual_weight() / repeats() * symmetries.of_each / symmetries.of_set
            }
            UpTo::StatesAndLetters => 1,
        }
    }

    /// Counts the automata of `row`, whose lengths `search` finds from their letters.
    #[inline(always)]
    fn count_row(
        &self,
        row: Row,
        tally: &mut CensusTally,
        mut search: impl FnMut(&[Map]) -> Option<usize>,
    ) {
        let Row { mut letters, lasts } = row;
        let last = letters.len();
        letters.push(self.catalogue.entries[lasts.start as usize]);
        let mut maps = Vec::from_iter(letters.iter().map(|letter| letter.map()));
        for &entry in &self.catalogue.entries[lasts.start as usize..lasts.end as usize] {
            letters[last] = entry;
            maps[last] = entry.map();
            let Some(symmetries) = self.catalogue.symmetries_if_least(&letters) else { continue };
            let length = search(&maps);
            if length >= self.population.min_length && self.population.admits(&maps) {
                tally.counts.add(length, self.weight(&letters, symmetries).into());
                length.into_iter().for_each(|length| self.keep(length, &maps, tally));
            }
        }
    }

    #[inline(always)]
    fn keep(&self, length: usize, maps: &[Map], tally: &mut CensusTally) {
        tally.note(length, maps);
        if self.population.min_length.is_some() {
            tally.list(length, maps);
        }
    }
}

impl CountingJob for Tuples {
    type Tally = CensusTally;
    type OnGpu = gpu::RowCounter;
    const UNIT: &'static str = "rows";
    const SMALLEST_PIECE: u64 = 1;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<CensusTally> {
        let mut tally = CensusTally::default();
        for index in range {
            self.count_row(self.row(index), &mut tally, |maps| {
                monitor.check().ok()?;
                reference::reset_word(&automaton_of(maps, self.population.states))
                    .map(|word| word.len())
            });
            monitor.check()?;
        }
        Ok(tally)
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<CensusTally> {
        cpu.vectorized(cpu::Rows { tuples: self, range, monitor })
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(gpu::RowCounter, u64)> {
        Ok((gpu::RowCounter::new(gpu, self)?, 256))
    }

    fn count_on_gpu(
        &self,
        counter: &mut gpu::RowCounter,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<CensusTally> {
        counter.count(self, range, monitor)
    }
}
