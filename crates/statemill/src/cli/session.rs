//! The global flags, and all that a command says on standard output and standard error.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::embedding::Embedding;
use super::plot::Chart;
use super::words::{Facts, count, describe_run};
use super::{Verdict, signals};
use crate::{Context, Device, Error, InstructionSet, Progress, Report, Result};

/// A job that ends sooner than this shows no progress.
const QUIET_START: Duration = Duration::from_millis(400);
const BAR_STEPS: u64 = 10_000;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Settings {
    /// Where to compute: auto, cpu, gpu, gpu:N, or reference for the plain algorithm
    #[arg(long, global = true, default_value = "auto")]
    pub device: Device,
    /// The number of CPU threads [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Force avx512, avx2, neon or portable code on the CPU
    #[arg(long, global = true, value_name = "SET")]
    instruction_set: Option<InstructionSet>,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress and no warnings
    #[arg(long, short, global = true)]
    quiet: bool,
}

/// An answer that people can read.
pub trait Describe {
    /// What the run's rate counts.
    const WORK: &'static str;

    fn describe(&self) -> Facts;

    /// What `--csv` saves.
    fn write_csv(&self, _: &mut dyn Write) -> Result<()> {
        Err(Error::input("this job has no table to save"))
    }

    /// What `--plot` saves.
    fn chart(&self) -> Result<Chart> {
        Err(Error::input("this job has no plot to save"))
    }

    /// Whether the answer is a failure in itself.
    fn verdict(&self) -> Verdict {
        Verdict::Passed
    }
}

pub struct Session {
    pub settings: Settings,
    pub context: Context,
    pub cancel: Arc<AtomicBool>,
    bar: ProgressBar,
    /// What stands in for the standard streams when another program runs the command.
    pub(super) embedding: Option<Embedding>,
}

impl Session {
    pub(super) fn start(settings: Settings, embedding: Option<Embedding>) -> Result<Self> {
        let cancel = embedding
            .as_ref()
            .map_or_else(signals::cancel_flag, |embedding| Ok(embedding.cancel.clone()))?;
        let mut context =
            Context::new().with_device(settings.device).with_cancel_flag(cancel.clone());
        if let Some(threads) = settings.threads {
            context = context.with_threads(threads);
        }
        if let Some(instruction_set) = settings.instruction_set {
            context = context.with_instruction_set(instruction_set);
        }
        let bar = ProgressBar::new(BAR_STEPS);
        if !settings.quiet && embedding.is_none() && io::stderr().is_terminal() {
            context = context.with_progress(show_progress(bar.clone()));
        }
        Ok(Self { settings, context, cancel, bar, embedding })
    }

    pub fn warn(&self, warnings: &[String]) {
        if let Some(mut outcome) = self.outcome() {
            return outcome.warnings.extend_from_slice(warnings);
        }
        for warning in warnings.iter().filter(|_| !self.settings.quiet) {
            // A warning that cannot be shown is no reason to stop.
            self.bar.suspend(|| writeln!(io::stderr(), "warning: {warning}")).ok();
        }
    }

    /// Prints an answer and its run.
    pub fn report<T: Serialize + Describe>(&self, report: &Report<T>) -> Result<()> {
        self.emit(report, || {
            report.answer.describe().with("time", describe_run(&report.run, T::WORK)).to_string()
        })
    }

    /// Prints `value` as a line of JSON, or else `text`.
    pub fn emit(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let json = || serde_json::to_string(value).map(|line| line + "\n").map_err(Error::system);
        self.print(if self.settings.json { json()? } else { text() }.as_bytes())
    }

    pub fn print(&self, bytes: &[u8]) -> Result<()> {
        if let Some(mut outcome) = self.outcome() {
            outcome.output.extend_from_slice(bytes);
            return Ok(());
        }
        self.clear_progress();
        let mut stdout = io::stdout().lock();
        stdout
            .write_all(bytes)
            .and_then(|()| stdout.flush())
            .map_err(|error| Error::system(error).at("standard output"))
    }

    fn clear_progress(&self) {
        if !self.bar.message().is_empty() {
            self.bar.finish_and_clear();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.clear_progress();
    }
}

fn show_progress(bar: ProgressBar) -> impl Fn(Progress) {
    let style =
        |template| ProgressStyle::with_template(template).expect("the template is well formed");
    let styles = [style("{spinner} {msg} in {elapsed}"), style("{bar:24} {msg}, {eta} left")];
    let start = Instant::now();
    move |Progress { done, total, unit, .. }| {
        if start.elapsed() < QUIET_START {
            return;
        }
        if bar.is_finished() {
            bar.reset();
        }
        bar.set_style(styles[usize::from(total.is_some())].clone());
        bar.update(|state| {
            state.set_pos(
                total.map_or(0, |total| (done as f64 / total as f64 * BAR_STEPS as f64) as u64),
            )
        });
        bar.set_message(format!("{} {unit}", count(done)));
    }
}
