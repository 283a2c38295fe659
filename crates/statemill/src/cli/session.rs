//! The global flags, and all that a command says on standard output and standard error.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use statemill_runtime::files::Files;
use statemill_runtime::message::{Spelling, listen_to_log};
use statemill_runtime::text::printable;

use super::signals;
use super::words::{Facts, count, describe_run};
use crate::exhibits::chart::Size;
use crate::exhibits::{Exhibits, Forms};
use crate::{Context, Device, Error, InstructionSet, Message, Progress, Report, Result, Run};

/// A job that ends sooner than this shows no progress.
const QUIET_START: Duration = Duration::from_millis(400);
const BAR_STEPS: u64 = 10_000;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Settings {
    /// Where to compute: auto, cpu, gpu, gpu:N, gpu:N,M, gpu:all, or reference for the plain algorithm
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
    /// The width and the height of a plot, in pixels [default: 800x450]
    #[arg(long, global = true, value_name = "WxH")]
    pub plot_size: Option<Size>,
    /// Show no progress and no warnings
    #[arg(long, short, global = true)]
    quiet: bool,
    /// Show each choice of engine, method and device, with its reason
    #[arg(long, short, global = true)]
    verbose: bool,
}

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
}

impl Verdict {
    pub fn passed_if(holds: bool) -> Self {
        if holds { Self::Passed } else { Self::Failed }
    }
}

/// An answer that people can read.
pub trait Describe {
    /// What the run's rate counts.
    const WORK: &'static str;

    fn describe(&self) -> Facts;

    /// The same, with a line for the `run` that found it.
    fn describe_with(&self, run: &Run) -> Facts {
        self.describe().with("time", describe_run(run, Self::WORK))
    }

    /// Whether the answer is a failure in itself.
    fn verdict(&self) -> Verdict {
        Verdict::Passed
    }
}

pub struct Session {
    pub settings: Settings,
    pub context: Context,
    pub files: Files,
    pub cancel: Arc<AtomicBool>,
    bar: ProgressBar,
}

impl Session {
    /// Claims the files for a job's table and plot.
    pub fn exhibits(&self, csv: Option<&Path>, plot: Option<&Path>) -> Result<Exhibits> {
        let size = self.settings.plot_size.unwrap_or_default();
        Ok(Exhibits { size, ..Exhibits::new(&self.files, csv, plot)? })
    }

    /// Claims files whose names choose among `forms`.
    pub fn exhibits_by_name(&self, paths: &[PathBuf], forms: &Forms) -> Result<Exhibits> {
        let size = self.settings.plot_size.unwrap_or_default();
        Ok(Exhibits { size, ..Exhibits::by_name(&self.files, paths, forms)? })
    }

    pub(super) fn start(settings: Settings) -> Result<Self> {
        let cancel = signals::cancel_flag()?;
        let mut context = Context::new()
            .with_device(settings.device)
            .with_cancel_flag(cancel.clone())
            .keeping_notes();
        if let Some(threads) = settings.threads {
            context = context.with_threads(threads);
        }
        if let Some(instruction_set) = settings.instruction_set {
            context = context.with_instruction_set(instruction_set);
        }
        let bar = ProgressBar::new(BAR_STEPS);
        if !settings.quiet && io::stderr().is_terminal() {
            context = context.with_progress(show_progress(bar.clone()));
        }
        if !settings.quiet {
            let bar = bar.clone();
            context = context.with_warnings(move |warning| say(&bar, "warning", warning));
        }
        if settings.verbose {
            let bar = bar.clone();
            listen_to_log(true, move |line| say(&bar, "info", line));
        }
        Ok(Self { settings, context, files: Files::default(), cancel, bar })
    }

    /// Prints an answer and its run.
    pub fn report<T: Serialize + Describe>(&self, report: &Report<T>) -> Result<()> {
        self.emit(report, || report.answer.describe_with(&report.run).to_string())
    }

    /// Prints `value` as a line of JSON, or else `text`.
    pub fn emit(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let json = || serde_json::to_string(value).map(|line| line + "\n").map_err(Error::system);
        self.print(&if self.settings.json { json()? } else { text() })
    }

    /// Prints on standard output, or on standard error if a file is being saved there.
    pub fn print(&self, text: &str) -> Result<()> {
        self.clear_progress();
        let mut stream: Box<dyn Write> = match self.files.takes_standard_output() {
            true => Box::new(io::stderr()),
            false => Box::new(io::stdout()),
        };
        let printed = stream.write_all(printable(text).as_bytes()).and_then(|()| stream.flush());
        match printed.map_err(Error::from) {
            Err(error) if error.is_closed_pipe() && self.files.has_file_to_write() => Ok(()),
            printed => printed.map_err(|error| error.at("standard output")),
        }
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

/// Writes a line above the bar. One that cannot be shown is no reason to stop.
fn say(bar: &ProgressBar, kind: &str, line: Message) {
    let line = line.spelled(Spelling::Flags);
    bar.suspend(|| writeln!(io::stderr(), "{kind}: {}", printable(&line))).ok();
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
