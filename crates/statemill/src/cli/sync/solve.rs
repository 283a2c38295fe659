//! `statemill sync solve`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;
use serde::Serialize;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::quote;

use super::lengths::Lengths;
use super::{Budget, Source, advice};
use crate::cli::session::{Describe, Session};
use crate::cli::values::parse_count;
use crate::cli::words::{Facts, count};
use crate::sync::{Automaton, Method, Search, Solution, solve};
use crate::{Error, Report, Result, Run};

const LINES_PER_PIECE: usize = 2048;
/// An automaton with more states than this may take long, so its answer is shown at once.
const MOST_STATES_IN_BULK: usize = 16;

#[derive(Args)]
pub struct Solve {
    #[command(flatten)]
    source: Source,
    /// exact for a shortest word; greedy or beam for a short one in thousands of states
    #[arg(long, default_value = "exact")]
    method: Method,
    /// The sets that the beam keeps [default: by the number of states]
    #[arg(long, value_name = "N", value_parser = parse_count::<usize>)]
    beam_width: Option<usize>,
    /// Print the histogram of lengths, and no line for an automaton unless --min-length asks for it
    #[arg(long)]
    summary: bool,
    /// Keep only the automata whose word has at least N letters
    #[arg(long, value_name = "N", value_parser = parse_count::<usize>)]
    min_length: Option<usize>,
    /// Save the automata that are kept, as tables
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    budget: Budget,
}

#[derive(Serialize)]
struct Line<'a> {
    /// The automaton's place in the file, from 1.
    number: u128,
    #[serde(flatten)]
    solution: &'a Solution,
}

#[derive(Default, Serialize)]
struct Summary {
    total: u128,
    non_synchronizing: u128,
    /// Those for which a limit came before any word.
    unknown: u128,
    /// Those whose word is not proven shortest.
    unproven: u128,
    histogram: BTreeMap<usize, u128>,
    mean_length: Option<f64>,
}

impl Solve {
    pub fn run(self, session: &Session) -> Result<()> {
        let mut search = self.budget.search(&self.source);
        (search.method, search.beam_width) = (self.method, self.beam_width);
        match session.files.optional_output(self.output.as_deref())? {
            Some(output) => output.write(|target| self.solve_all(session, &search, Some(target))),
            None => self.solve_all(session, &search, None),
        }
    }

    fn solve_all(
        &self,
        session: &Session,
        search: &Search,
        mut kept: Option<&mut dyn Write>,
    ) -> Result<()> {
        let (mut summary, mut whole_run) = (Summary::default(), None::<Run>);
        // The file's length is unknown, so one batch's progress would only mislead.
        let context = session.context.clone().with_progress(|_| {});
        for batch in self.source.batches(session)? {
            let are_small =
                |a: &Automaton, b: &Automaton| a.states().max(b.states()) <= MOST_STATES_IN_BULK;
            for automata in batch?.chunk_by(are_small) {
                let report = solve(&context, automata, search)?;
                if !self.summary || self.min_length.is_some() {
                    self.print(session, summary.total + 1, &report)?;
                }
                if let Some(target) = &mut kept {
                    let wanted = automata
                        .iter()
                        .zip(&report.answer)
                        .filter(|(_, solution)| self.keeps(solution));
                    wanted
                        .into_iter()
                        .try_for_each(|(automaton, _)| automaton.write_table(&mut **target))?;
                }
                summary.add(&report.answer);
                let earlier_seconds = whole_run.map_or(0.0, |run| run.seconds);
                let mut run = report.run;
                run.seconds += earlier_seconds;
                whole_run = Some(run);
                Monitor::of(&session.context).report(summary.total, None, "automata");
            }
        }
        let wants_summary = self.summary || session.outcome().is_some();
        let Some(mut run) = whole_run.filter(|_| wants_summary) else { return Ok(()) };
        run.rate = summary.total as f64 / run.seconds.max(1e-9);
        session.report(&Report::new(summary, run))
    }

    fn keeps(&self, solution: &Solution) -> bool {
        self.min_length.is_none() || solution.length >= self.min_length
    }

    fn print(&self, session: &Session, first: u128, report: &Report<Vec<Solution>>) -> Result<()> {
        if let Some(mut outcome) = session.outcome() {
            let kept = (first..).zip(&report.answer).filter(|(_, solution)| self.keeps(solution));
            outcome.solutions.extend(kept.map(|(number, solution)| (number, solution.clone())));
            return Ok(());
        }
        // Every line ends in the same run, which takes longer to write than all the rest.
        let ending = session
            .settings
            .json
            .then(|| serde_json::to_string(&report.run))
            .transpose()
            .map_err(Error::system)?
            .map(|run| format!(",\"run\":{run}}}\n"));
        let lines = |(piece, solutions): (usize, &[Solution])| {
            let mut text = Vec::new();
            for (number, solution) in (first + (piece * LINES_PER_PIECE) as u128..)
                .zip(solutions)
                .filter(|(_, solution)| self.keeps(solution))
            {
                if let Some(ending) = &ending {
                    serde_json::to_writer(&mut text, &Line { number, solution })
                        .map_err(Error::system)?;
                    text.pop();
                    text.extend_from_slice(ending.as_bytes());
                } else {
                    writeln!(text, "{number}: {}", Sentence(solution))?;
                }
            }
            Ok(text)
        };
        let pieces = Cpu::of(&session.context)?.in_parallel(|| {
            report
                .answer
                .par_chunks(LINES_PER_PIECE)
                .enumerate()
                .map(lines)
                .collect::<Result<Vec<_>>>()
        })?;
        pieces
            .iter()
            .filter(|text| !text.is_empty())
            .try_for_each(|text| session.print(&String::from_utf8_lossy(text)))
    }
}

impl Summary {
    fn add(&mut self, solutions: &[Solution]) {
        for solution in solutions {
            self.unproven += u128::from(solution.length.is_some() && !solution.shortest);
            *match (solution.length, solution.synchronizing) {
                (Some(length), _) => self.histogram.entry(length).or_default(),
                (None, Some(_)) => &mut self.non_synchronizing,
                (None, None) => &mut self.unknown,
            } += 1;
        }
        self.total += solutions.len() as u128;
        let letters: u128 =
            self.histogram.iter().map(|(&length, automata)| length as u128 * automata).sum();
        self.mean_length = (!self.histogram.is_empty())
            .then(|| letters as f64 / self.histogram.values().sum::<u128>() as f64);
    }
}

impl Describe for Summary {
    const WORK: &'static str = "automata";

    fn describe(&self) -> Facts {
        let facts = Facts::default()
            .with("automata", count(self.total))
            .maybe("unknown", (self.unknown > 0).then(|| count(self.unknown)))
            .maybe("not proven shortest", (self.unproven > 0).then(|| count(self.unproven)));
        Lengths {
            histogram: &self.histogram,
            non_synchronizing: self.non_synchronizing,
            mean: self.mean_length,
        }
        .add_to(facts)
    }
}

impl Describe for Solution {
    const WORK: &'static str = "automata";

    fn describe(&self) -> Facts {
        Facts::under(Sentence(self))
    }
}

struct Sentence<'a>(&'a Solution);

impl std::fmt::Display for Sentence<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Solution { word, shortest, synchronizing, unmergeable, lower_bound, stopped, .. } =
            self.0;
        let doubt =
            format_args!("none is shorter than {}{}", lower_bound.unwrap_or(0), advice(*stopped));
        match (word, unmergeable.as_deref()) {
            (Some(word), _) if word.letters().is_empty() => f.write_str("length 0, the empty word"),
            (Some(word), _) if *shortest => {
                write!(f, "length {}, word {word}", word.letters().len())
            }
            (Some(word), _) => write!(
                f,
                "length {} (not proven shortest: {doubt}), word {word}",
                word.letters().len()
            ),
            (None, Some([one, other])) => {
                write!(f, "not synchronizing: no word merges {} and {}", quote(one), quote(other))
            }
            (None, None) if synchronizing.is_some() => f.write_str("not synchronizing"),
            (None, None) => write!(f, "unknown whether there is a word: {doubt}"),
        }
    }
}
