//! `statemill sync solve`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use crate::cli::files;
use crate::cli::session::Session;
use crate::sync::{Solution, TableReader, solve};
use crate::{Error, Report, Result};

/// A file is read, solved and printed this many automata at a time.
const BATCH: usize = 1 << 18;

#[derive(Args)]
pub struct Solve {
    /// Tables, each LETTERS STATES and then the targets from 0, state by state; - for standard input
    file: PathBuf,
}

impl Solve {
    pub fn run(self, session: &Session) -> Result<()> {
        let (name, source) = files::open(&self.file)?;
        let (mut tables, mut number) = (TableReader::new(&name, source), 0u64);
        loop {
            let batch: Vec<_> = tables.by_ref().take(BATCH).collect::<Result<_>>()?;
            if batch.is_empty() {
                return Ok(());
            }
            let (Report { answer, run, .. }, mut lines) =
                (solve(&session.context, &batch)?, Vec::new());
            for solution in answer {
                number += 1;
                if session.settings.json {
                    serde_json::to_writer(&mut lines, &Report::new(solution, run.clone()))
                        .map_err(Error::system)?;
                    lines.push(b'\n');
                } else {
                    writeln!(lines, "{number}: {}", describe(&solution))?;
                }
            }
            session.print(&lines)?;
        }
    }
}

pub fn describe(solution: &Solution) -> String {
    match &solution.word {
        Some(word) if word.is_empty() => "length 0, the empty word".into(),
        Some(word) => format!(
            "length {}, word {}",
            word.len(),
            word.iter().map(u32::to_string).collect::<String>()
        ),
        None => "not synchronizing".into(),
    }
}
