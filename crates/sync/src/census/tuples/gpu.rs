//! Launching `tuples.cu`.

use std::ops::Range;

use bytemuck::Zeroable;
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;

use super::Tuples;
use super::catalogue::Entry;
use crate::census::population::UpTo;
use crate::census::tally::CensusTally;
use crate::lengths::COUNTS;
use crate::small;
use crate::tuning::census::{LETTERS_PER_BLOCK, TUPLES_PER_LAUNCH};

const SEGMENTS_PER_LAUNCH: usize = 1 << 15;
/// The words of a `Segment` before its letters.
const SEGMENT_HEAD: usize = 4;

fn source(tuples: &Tuples) -> Source {
    let population = &tuples.population;
    population
        .add_to(small::gpu::source("tuples.cu", include_str!("tuples.cu"), population.states))
        .constant("u32 BLOCK_SIZE", if population.states < 5 { 32 } else { 128 })
        .constant("u64 USUAL_WEIGHT", tuples.usual_weight())
        .constant("bool COUNTS_TABLES", population.up_to == UpTo::Nothing)
        .constant("bool COUNTS_CLASSES", population.up_to == UpTo::StatesAndLetters)
}

/// The entries of `listed`, and the greatest length.
type Notes = [u32; 2];

#[from_cuda("tuples.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    segments: Pointer<'a, u32>,
}

pub struct RowCounter {
    kernel: Kernel,
    entries: Buffer<Entry>,
    symmetries: Buffer<u32>,
    /// Where each shape's symmetries start, and where the last end.
    symmetry_starts: Vec<u32>,
    segments: Buffer<u32>,
    segment_words: usize,
    /// The usual counts, and then the other weights.
    counts: Buffer<u64>,
    notes: Buffer<Notes>,
    listed: Buffer<u64>,
    /// The automata that a launch may try.
    room: usize,
    /// The greatest length so far. Automata that fall short of it are not among the slowest.
    known_length: u32,
    is_tail_too_long: bool,
}

impl RowCounter {
    pub fn new(gpu: &Gpu, tuples: &Tuples) -> Result<Self> {
        let catalogue = &tuples.catalogue;
        let mut symmetries = Vec::new();
        let mut symmetry_starts = vec![0];
        for shape in &catalogue.shapes {
            symmetries.extend(shape.symmetries.iter().map(|map| map.0 as u32));
            symmetry_starts.push(symmetries.len() as u32);
        }
        let segment_words = SEGMENT_HEAD + 3 * tuples.population.letters;
        let room = TUPLES_PER_LAUNCH.min(SEGMENTS_PER_LAUNCH * catalogue.entries.len());
        Ok(Self {
            kernel: gpu.load(&source(tuples))?.kernel("count_tuples")?,
            entries: Buffer::from_slice(gpu, &catalogue.entries)?,
            symmetries: Buffer::from_slice(gpu, &symmetries)?,
            symmetry_starts,
            segments: Buffer::zeroed(gpu, SEGMENTS_PER_LAUNCH * segment_words)?,
            segment_words,
            counts: Buffer::zeroed(gpu, 2 * COUNTS)?,
            notes: Buffer::zeroed(gpu, 1)?,
            listed: Buffer::zeroed(gpu, room)?,
            room,
            known_length: 0,
            is_tail_too_long: false,
        })
    }

    pub fn count(
        &mut self,
        tuples: &Tuples,
        indices: Range<u64>,
        monitor: Monitor,
    ) -> Result<CensusTally> {
        let mut tally =
            CensusTally { is_tail_too_long: self.is_tail_too_long, ..CensusTally::default() };
        let mut segments = Vec::new();
        let mut automata = 0;
        for row in indices.map(|index| tuples.row(index)) {
            monitor.check()?;
            if tuples.prepare(&row).is_none() {
                continue;
            }
            let first =
                row.letters.first().unwrap_or(&tuples.catalogue.entries[row.lasts.start as usize]);
            let symmetries = [0, 1].map(|end| self.symmetry_starts[first.shape as usize + end]);
            for start in row.lasts.clone().step_by(LETTERS_PER_BLOCK as usize) {
                let end = row.lasts.end.min(start + LETTERS_PER_BLOCK);
                let is_full = segments.len() == SEGMENTS_PER_LAUNCH * self.segment_words;
                if is_full || automata + (end - start) as usize > self.room {
                    self.launch(tuples, &std::mem::take(&mut segments), &mut tally)?;
                    automata = 0;
                }
                automata += (end - start) as usize;
                segments.extend([start, end].into_iter().chain(symmetries));
                segments.extend_from_slice(bytemuck::cast_slice(&row.letters));
                segments.extend_from_slice(bytemuck::cast_slice(&[Entry::zeroed()]));
            }
        }
        if !segments.is_empty() {
            self.launch(tuples, &segments, &mut tally)?;
        }
        self.is_tail_too_long = tally.is_tail_too_long;
        Ok(tally)
    }

    fn launch(&mut self, tuples: &Tuples, segments: &[u32], tally: &mut CensusTally) -> Result<()> {
        self.segments.write_at(0, segments)?;
        self.counts.clear()?;
        self.notes.clear()?;
        let min_length = tuples.population.min_length.map(|length| length.min(COUNTS) as u32);
        let arguments = Arguments {
            entries: self.entries.pointer(),
            symmetries: self.symmetries.pointer(),
            segments: self.segments.pointer(),
            usual_counts: self.counts.pointer(),
            other_weights: self.counts.pointer().offset(COUNTS),
            notes: self.notes.pointer(),
            listed: self.listed.pointer(),
            shortest_counted: min_length.map_or(0, |length| length + 1),
            shortest_listed: min_length.filter(|_| !tally.is_tail_too_long).unwrap_or(u32::MAX),
            known_length: self.known_length,
        };
        // SAFETY: each block has a segment, and `listed` has room for all their automata.
        unsafe { self.kernel.enqueue((segments.len() / self.segment_words) as u32, arguments) }?;
        let counts = self.counts.read(2 * COUNTS)?;
        tally.counts.add_from_kernel(&counts[..COUNTS], tuples.usual_weight());
        tally.counts.add_from_kernel(&counts[COUNTS..], 1);
        let [listed, greatest_length] = self.notes.read(1)?[0];
        self.known_length = self.known_length.max(greatest_length);
        let mut listed = if listed > 0 { self.listed.read(listed as usize)? } else { Vec::new() };
        listed.sort_unstable();
        for entry in listed {
            let segment =
                &segments[(entry >> 32) as usize * self.segment_words..][..self.segment_words];
            let mut letters = bytemuck::cast_slice::<_, Entry>(&segment[SEGMENT_HEAD..]).to_vec();
            letters.pop();
            letters.push(tuples.catalogue.entries[entry as u32 as usize >> 8]);
            tuples.keep(
                entry as usize % 256,
                &Vec::from_iter(letters.into_iter().map(Entry::map)),
                tally,
            );
        }
        Ok(())
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_census_of_tuples() {
    use crate::census::Population;

    let mut tuples = Tuples::new(Population::demanding(1, 1));
    for [states, letters] in [[1, 1], [super::MAX_STATES, 3], [3, super::MAX_LETTERS]] {
        tuples.population = Population::demanding(states, letters);
        statemill_runtime::testing::assert_compiles(&source(&tuples));
    }
}
