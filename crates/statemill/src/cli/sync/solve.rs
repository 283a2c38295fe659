//! `statemill sync solve`.

use std::fmt::{self, Display};
use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;
use serde::Serialize;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::text::quote;

use super::{Budget, Source, advice};
use crate::cli::session::{Describe, Session};
use crate::cli::signals::shutdown;
use crate::cli::values::parse_count;
use crate::cli::words::{Facts, count};
use crate::sync::{Batch, Format, Method, Search, Solution, Solved, Summary};
use crate::{Error, ErrorKind, Job, Result};

const LINES_PER_PIECE: usize = 2048;

#[derive(Args)]
pub struct Solve {
    #[command(flatten)]
    source: Source,
    /// The state that the word must end in [default: any]
    #[arg(long, value_name = "STATE")]
    to: Option<String>,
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
    /// Save the automata that are kept, as tables or as DOT (.dot, .gv)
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

impl Solve {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = session.files.optional_output(self.output.as_deref(), Format::EXTENSIONS)?;
        let search = Search::default().with_from(self.source.from.clone()).with_method(self.method);
        let mut job = Batch::default().with_search(search.with_time_limit(self.budget.time_limit));
        job.search.max_memory = self.budget.max_memory;
        job.search.beam_width = self.beam_width;
        job.search.to = self.to;
        job.min_length = self.min_length;
        let mut batches = self.source.batches(session)?;
        let mut so_far = None;
        let mut listener = |solved: Solved| {
            so_far = Some(solved.so_far().clone());
            if self.summary && self.min_length.is_none() { Ok(()) } else { print(session, solved) }
        };
        shutdown().is_saving = true;
        let outcome = match &output {
            Some(output) => job.run_saving(&session.context, (&mut batches, &mut listener), output),
            None => job.run(&session.context, (&mut batches, &mut listener)),
        };
        let is_sound =
            outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Interrupted);
        if let Some(report) = so_far.filter(|_| self.summary && is_sound) {
            session.report(&report)?;
        }
        outcome.map(drop)
    }
}

fn print(session: &Session, solved: Solved) -> Result<()> {
    // Every line ends in the same run, which takes longer to write than all the rest.
    let run = serde_json::to_string(solved.run()).map_err(Error::system)?;
    let warnings = serde_json::to_string(&solved.so_far().warnings).map_err(Error::system)?;
    let is_json = session.settings.json;
    let text_of = |lines: &[Line]| {
        let mut text = Vec::new();
        for line in lines {
            if is_json {
                serde_json::to_writer(&mut text, line).map_err(Error::system)?;
                text.pop();
                writeln!(text, ",\"warnings\":{warnings},\"run\":{run}}}")?;
            } else {
                writeln!(text, "{}: {}", line.number, Sentence(line.solution))?;
            }
        }
        String::from_utf8(text).map_err(Error::system)
    };
    let lines =
        Vec::from_iter(solved.kept().map(|(number, _, solution)| Line { number, solution }));
    let pieces: Vec<_> = Cpu::of(&session.context)?
        .in_parallel(|| lines.par_chunks(LINES_PER_PIECE).map(text_of).collect::<Result<_>>())?;
    pieces.iter().try_for_each(|text| session.print(text))
}

impl Describe for Summary {
    const WORK: &'static str = "automata";

    fn describe(&self) -> Facts {
        Facts::default()
            .with("automata", count(self.total))
            .maybe("unknown", (self.unknown > 0).then(|| count(self.unknown)))
            .maybe("not proven shortest", (self.unproven > 0).then(|| count(self.unproven)))
            .with("not synchronizing", count(self.non_synchronizing))
            .with_lengths(&self.histogram, self.mean_length)
    }
}

impl Describe for Solution {
    const WORK: &'static str = "automata";

    fn describe(&self) -> Facts {
        Facts::under(Sentence(self))
    }
}

struct Sentence<'a>(&'a Solution);

impl Display for Sentence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Solution { word, shortest, synchronizing, unmergeable, lower_bound, stopped, .. } =
            self.0;
        let doubt =
            format_args!("none is shorter than {}{}", lower_bound.unwrap_or(0), advice(*stopped));
        match (word, unmergeable.as_deref()) {
            (Some(word), _) => {
                write!(f, "length {}", word.letters().len())?;
                if !shortest {
                    write!(f, " (not proven shortest: {doubt})")?;
                }
                self.0
                    .final_state
                    .iter()
                    .try_for_each(|state| write!(f, ", ends in {}", quote(state)))?;
                if word.letters().is_empty() {
                    f.write_str(", the empty word")
                } else {
                    write!(f, ", word {word}")
                }
            }
            (None, Some([one, other])) => {
                write!(f, "not synchronizing: no word merges {} and {}", quote(one), quote(other))
            }
            (None, None) if synchronizing.is_some() => f.write_str("not synchronizing"),
            (None, None) => write!(f, "unknown whether there is a word: {doubt}"),
        }
    }
}
