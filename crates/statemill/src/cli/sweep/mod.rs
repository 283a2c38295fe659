//! `statemill sweep`.

mod compare;
mod error;
mod histogram;
mod presets;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::Serialize;
use statemill_runtime::parts::{Counted, Plan, Share};

use super::Verdict;
use super::expect::Expectations;
use super::parts::Sharing;
use super::session::{Describe, Session};
use super::values::parse_inputs;
use super::words::count;
use crate::exhibits::{Exhibit, Exhibits};
use crate::sweep::{CudaSource, Function, Preset, Signature};
use crate::{Error, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Count a function's values in bins, with its zeros, ones, NaNs and extremes
    Histogram(histogram::Count),
    /// Find the inputs on which two functions differ; exit with 1 if there are any
    Compare(compare::Compare),
    /// Find a function's worst errors against a reference
    Error(error::Measure),
    /// List the samplers of well-known libraries, with what each can return
    Presets(presets::List),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        match self {
            Self::Histogram(command) => command.run(session),
            Self::Compare(command) => command.run(session),
            Self::Error(command) => command.run(session),
            Self::Presets(command) => command.run(session).map(|()| Verdict::Passed),
        }
    }
}

/// The functions that are not expressions, and what every sweep takes.
#[derive(Args)]
struct Subject {
    /// In place of an expression, a library's sampler, such as pytorch-cpu
    #[arg(long, value_name = "NAME")]
    preset: Vec<String>,
    /// In place of an expression, a shared library such as libm.so.6; this runs its code
    #[arg(long, value_name = "FILE", requires = "symbol")]
    library: Option<PathBuf>,
    /// The library's function
    #[arg(long, value_name = "NAME", requires = "library")]
    symbol: Vec<String>,
    /// Its C type; a float or double parameter gets as_float(x) [default: float(float)]
    #[arg(long, value_name = "TYPE(TYPE)", requires = "library")]
    signature: Option<Signature>,
    /// In place of an expression, a file of CUDA device code; this runs its code
    #[arg(long, value_name = "FILE", requires = "function")]
    cuda: Option<PathBuf>,
    /// The file's function
    #[arg(long, value_name = "NAME", requires = "cuda")]
    function: Vec<String>,
    /// Compile the file as nvcc's --use_fast_math does
    #[arg(long, requires = "cuda")]
    fast_math: bool,
    /// The inputs to try, as in 0..1000 or 0x00800000..=0x7f7fffff
    #[arg(long, value_name = "RANGE", default_value = "0..=0xffffffff", value_parser = parse_inputs)]
    inputs: RangeInclusive<u32>,
    #[command(flatten)]
    expectations: Expectations,
    #[command(flatten)]
    sharing: Sharing,
}

impl Subject {
    /// Those of the library, the CUDA file, the presets and then the `expressions`, which must be `N` in all.
    fn functions<const N: usize>(
        &self,
        session: &Session,
        expressions: &[String],
    ) -> Result<[Function; N]> {
        let given = self.symbol.len() + self.function.len() + self.preset.len() + expressions.len();
        if given != N {
            return Err(Error::input(format!("this sweep takes {}, not {given}", super::words::counted(N, "function")))
                .with_help("give an expression in quotes, --preset, --library with --symbol, or --cuda with --function"));
        }
        // SAFETY: running this code is what the user asked for.
        let of_library =
            |path, symbol| unsafe { Function::from_library(path, symbol, self.signature) };
        let native = self
            .library
            .iter()
            .flat_map(|path| self.symbol.iter().map(move |symbol| of_library(path, symbol)));
        let of_cuda = |path: &PathBuf, name: &String| {
            let mut source = CudaSource::new(path, name);
            source.fast_math = self.fast_math;
            Function::from_cuda(&session.context, &source)
        };
        let device = self
            .cuda
            .iter()
            .flat_map(|path| self.function.iter().map(move |name| of_cuda(path, name)));
        let presets = self.preset.iter().map(|name| Preset::named(name).map(Preset::function));
        let all =
            native.chain(device).chain(presets).chain(expressions.iter().map(|text| parse(text)));
        Ok(all.collect::<Result<Vec<_>>>()?.try_into().expect("they were counted"))
    }

    /// Counts the part that `count` makes of a sweep of `functions`, and shows it.
    fn sweep<P: Plan<Answer: Describe + Exhibit + Serialize>>(
        &self,
        session: &Session,
        functions: &[&Function],
        exhibits: Exhibits,
        count: impl FnOnce(&Share) -> Result<Counted<P>>,
    ) -> Result<Verdict> {
        let share = self.sharing.share(session, exhibits.any() || self.expectations.any())?;
        self.expectations
            .prepare(session, functions.iter().any(|function| function.uses_device_maths()))?;
        let report = self.sharing.finish(session, count(&share)?)?;
        report.map_or(Ok(Verdict::Passed), |report| {
            self.expectations.present(session, &report, &exhibits)
        })
    }
}

/// An expression, or the bare name of a preset.
fn parse(text: &str) -> Result<Function> {
    Preset::named(text).map(Preset::function).or_else(|_| text.parse())
}

fn input(x: u32) -> String {
    format!("x = {x:#010x}")
}

/// A number of inputs, and the first of them.
fn marked(inputs: u64, first: Option<u32>) -> String {
    count(inputs) + &first.map(|x| format!(", first at {}", input(x))).unwrap_or_default()
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn maths_note(device_maths: &Option<String>) -> Option<String> {
    device_maths.as_ref().map(|maths| format!("{maths}; another device may give another answer"))
}
