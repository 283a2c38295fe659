//! The host's work on what a launch has counted and shown.

use hashbrown::HashMap;
use rayon::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::monitor::Monitor;

use super::catalogue::{Catalogue, Envelope, envelope_of};
use super::launch::LaunchResult;
use super::packing::{Packing, Shape};
use crate::soups::searcher::Searcher;
use crate::soups::separate::{Cycle, Name};
use crate::soups::tally::Findings;

pub struct Digest<'a> {
    pub searcher: &'a Searcher,
    pub packing: Packing,
    pub result: &'a LaunchResult,
    pub monitor: Monitor<'a>,
}

/// What some soups have left, and what else is to be learnt from them.
#[derive(Default)]
struct Part<'a> {
    findings: Findings,
    /// Each with its envelope, its objects, and the times that it was met.
    shapes: Vec<(&'a Shape, Envelope, Vec<Name>, usize)>,
    /// The entries that were shown.
    rare_entries: Vec<usize>,
}

enum Task<'a> {
    /// Adding up the entries of the catalogue.
    Entries,
    /// A cluster that the GPU did not know, with the soup of each time that it was met.
    Shape(&'a Shape, Vec<u64>),
    /// The part of a soup's ash that the GPU could not cut up.
    Ash(u64, Vec<u32>),
}

impl<'a> Digest<'a> {
    /// The findings of the soups that the GPU has counted, from which `catalogue` then learns.
    pub fn run(&self, catalogue: &mut Catalogue) -> Result<Findings> {
        let new = || Part { findings: Findings::new(&self.searcher.sought), ..Part::default() };
        let add = |mut part: Part<'a>, task| self.add(&mut part, task, catalogue).map(|()| part);
        let parts = self.tasks().into_par_iter().with_max_len(128).try_fold(new, add);
        let parts = parts.map(|part| part.map(Part::trimmed));
        let whole = parts.try_reduce(Part::default, |earlier, later| Ok(earlier.with(later)))?;

        catalogue.add_samples(&whole.findings);
        whole.rare_entries.into_iter().for_each(|entry| catalogue.review(entry));
        for (shape, envelope, objects, times) in whole.shapes {
            catalogue.add_cluster(shape, envelope, objects, times);
        }
        Ok(whole.findings)
    }

    fn tasks(&self) -> Vec<Task<'a>> {
        let result = self.result;
        let mut tasks = vec![Task::Entries];
        let mut shapes = HashMap::<&Shape, Vec<u64>>::new();
        for (index, shape) in result.counted(&result.new_shapes) {
            shapes.entry(shape).or_default().push(index);
        }
        tasks.extend(shapes.into_iter().map(|(shape, soups)| Task::Shape(shape, soups)));
        for (index, cell) in result.counted(&result.left_cells) {
            match tasks.last_mut() {
                Some(Task::Ash(soup, cells)) if *soup == index => cells.extend(cell),
                _ => tasks.push(Task::Ash(index, cell.into())),
            }
        }
        tasks
    }

    fn add(&self, part: &mut Part<'a>, task: Task<'a>, catalogue: &Catalogue) -> Result<()> {
        let Self { searcher, packing, monitor, .. } = *self;
        let findings = &mut part.findings;
        match task {
            Task::Entries => self.add_entries(part, catalogue),
            Task::Shape(shape, soups) => {
                let mut cells = packing.cells_of(shape);
                let objects =
                    searcher.with_settler(|settler| settler.objects(&mut cells, monitor))?;
                objects
                    .iter()
                    .for_each(|name| findings.add(name, soups.len() as u64, soups.iter().copied()));
                let mut envelope = [0; 32];
                if objects.len() == 1
                    && let Ok(cycle) = Cycle::of(&searcher.rule, &cells, monitor)?
                    && cycle.is_island(&searcher.rule, monitor)?
                {
                    envelope = envelope_of(&cycle);
                }
                part.shapes.push((shape, envelope, objects, soups.len()));
            }
            Task::Ash(index, cells) => {
                let cells =
                    Vec::from_iter(cells.into_iter().filter_map(|cell| packing.unpack(cell)));
                let found = |name: &Name| findings.add(name, 1, [index]);
                searcher.with_settler(|settler| settler.count_ash(&cells, monitor, found))?;
            }
        }
        Ok(())
    }

    fn add_entries(&self, part: &mut Part, catalogue: &Catalogue) {
        let result = self.result;
        part.findings.soups += result.ends.iter().filter(|&&end| end != 0).count() as u64;
        let mut rare = HashMap::<usize, Vec<u64>>::new();
        for (index, entry) in result.counted(&result.rare_entries) {
            rare.entry(entry[0] as usize).or_default().push(index);
        }
        for (entry, soups) in rare {
            for name in &catalogue.objects()[entry] {
                part.findings.add(name, soups.len() as u64, soups.iter().copied());
            }
            part.rare_entries.push(entry);
        }
        let counted = catalogue.objects().iter().zip(&result.counts);
        for (objects, &count) in counted.filter(|&(_, &count)| count > 0) {
            objects.iter().for_each(|name| part.findings.add(name, count.into(), None));
        }
    }
}

impl Part<'_> {
    fn trimmed(mut self) -> Self {
        self.findings.trim();
        self
    }

    fn with(mut self, other: Self) -> Self {
        self.findings.merge(other.findings);
        self.shapes.extend(other.shapes);
        self.rare_entries.extend(other.rare_entries);
        self
    }
}
