//! `statemill sweep`.

mod avalanche;
mod compare;
mod error;
mod histogram;
mod presets;
mod words;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::Serialize;

use super::Verdict;
use super::expect::Expect;
use super::parts::Sharing;
use super::session::{Describe, Session};
use super::values::parse_count;
use crate::exhibits::sweep::Plotted;
use crate::exhibits::{Exhibit, Exhibits};
use crate::sweep::{Arguments, Constant, Expectable, Function, Signature, Sources};
use crate::{Result, SplitJob};

#[derive(Subcommand)]
pub enum Command {
    /// Count a function's values in bins, with its zeros, ones, NaNs and extremes
    Histogram(histogram::Count),
    /// Find the inputs on which two functions differ; exit with 1 if there are any
    Compare(compare::Compare),
    /// Find a function's worst errors against a reference, or prove it correctly rounded
    Error(Box<error::Measure>),
    /// Count how often flipping each input bit of a hash flips each output bit
    Avalanche(avalanche::Flip),
    /// List the samplers of well-known libraries, with what each can return
    Presets(presets::List),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        match self {
            Self::Histogram(command) => command.run(session),
            Self::Compare(command) => command.run(session),
            Self::Error(command) => command.run(session),
            Self::Avalanche(command) => command.run(session),
            Self::Presets(command) => command.run(session).map(|()| Verdict::Passed),
        }
    }
}

/// The functions that are not expressions, and what all of them take.
#[derive(Args)]
struct Code {
    /// Typed arguments, as in 'half a, half b' or 'double v'
    #[arg(long, value_name = "LIST")]
    arguments: Option<Arguments>,
    /// A constant of the expressions whose best value is sought, as in K=0x5f300000..0x5f400000
    #[arg(long, value_name = "NAME=RANGE")]
    vary: Vec<Constant>,
    /// The key of the JSON that the best constants make least [default: differ, max_ulp.error or bias]
    #[arg(long, value_name = "KEY")]
    minimize: Option<String>,
    /// In place of an expression, a library's sampler, such as pytorch-cpu
    #[arg(long, value_name = "NAME")]
    preset: Vec<String>,
    /// In place of an expression, a shared library such as libm.so.6; this runs its code
    #[arg(long, value_name = "FILE")]
    library: Vec<PathBuf>,
    /// The library's function
    #[arg(long, value_name = "NAME")]
    symbol: Vec<String>,
    /// Its C type, as in 'float(float)' or 'void(const float*, float*, size_t)'; the C library's
    /// own names, such as expf, need none
    #[arg(long, value_name = "TYPE")]
    signature: Vec<Signature>,
    /// In place of an expression, a C file for the compiler $CC, or a C++ file for $CXX; this runs its code
    #[arg(long, value_name = "FILE")]
    c: Vec<PathBuf>,
    /// The compiler's flags [default: $CFLAGS or $CXXFLAGS, or else -O2]
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Option<String>,
    /// In place of an expression, a file of CUDA device code; this runs its code
    #[arg(long, value_name = "FILE")]
    cuda: Option<PathBuf>,
    /// The function of the C or CUDA file
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Compile the CUDA file as nvcc's --use_fast_math does
    #[arg(long)]
    fast_math: bool,
}

impl Code {
    fn sources(self, expressions: impl IntoIterator<Item = String>) -> Sources {
        Sources {
            expressions: expressions.into_iter().collect(),
            arguments: self.arguments,
            vary: self.vary,
            preset: self.preset,
            library: self.library,
            symbol: self.symbol,
            signature: self.signature,
            c: self.c,
            cflags: self.cflags,
            cuda: self.cuda,
            function: self.function,
            fast_math: self.fast_math,
            ..Sources::default()
        }
    }
}

fn functions<const N: usize>(session: &Session, sources: &Sources) -> Result<[Function; N]> {
    // SAFETY: running this code is what the user asked for.
    unsafe { sources.functions(&session.context, &session.files, Vec::new()) }
}

#[derive(Args)]
struct Tried {
    /// The inputs to try: floats, as in 1.0..2.0; bits, as in 0x00800000..=0x7f7fffff; or whole
    /// numbers, as in 0..1000, which are values of the --arguments or else of x. Repeat it with
    /// names for several arguments, as in a=1.0..2.0 [default: all]
    #[arg(long, value_name = "RANGE", allow_hyphen_values = true)]
    inputs: Vec<String>,
    /// Try only the edges of the inputs and so many random ones, which proves nothing of the others
    #[arg(long, value_name = "N", value_parser = parse_count::<u64>)]
    samples: Option<u64>,
    /// The seed of those [default: a new one]
    #[arg(long, value_name = "N", value_parser = parse_count::<u64>)]
    seed: Option<u64>,
    /// Add the hard cases of this file to the sample; each line has the arguments of one
    #[arg(long, value_name = "FILE")]
    inputs_from: Option<PathBuf>,
}

/// Gives `$job` what the flags of a [`Tried`] say.
macro_rules! trying {
    ($job:expr, $tried:expr, $session:expr) => {{
        let Tried { inputs, samples, seed, inputs_from } = $tried;
        inputs_from.iter().try_for_each(|path| $session.files.input(path))?;
        let inputs =
            $crate::sweep::Inputs::of_ranges(&inputs).map_err(|error| error.at("--inputs"))?;
        let mut job = $job.with_inputs(inputs);
        (job.samples, job.seed, job.inputs_from) = (samples, seed, inputs_from);
        job
    }};
}
use trying;

/// What becomes of a sweep's answer.
#[derive(Args)]
struct Finish {
    #[command(flatten)]
    expect: Expect,
    #[command(flatten)]
    sharing: Sharing,
}

impl Finish {
    fn run<J>(&self, session: &Session, job: &J, exhibits: &Exhibits) -> Result<Verdict>
    where
        J: for<'a> SplitJob<Input<'a> = (), Answer: Describe + Exhibit + Serialize>
            + Expectable
            + Plotted,
    {
        let expectations = self.expect.expectations()?;
        let share = self.sharing.share(session, exhibits.any() || !expectations.is_empty())?;
        expectations.check_job(&session.context, job)?;
        let report = self.sharing.finish(session, job.count(&session.context, (), &share)?)?;
        let Some(mut report) = report else { return Ok(Verdict::Passed) };
        // A failure here must not cost the answer.
        let prepared = exhibits.has_plot().then(|| job.prepare_plot(&session.context, &mut report));
        let verdict = self.expect.present(session, &report, exhibits)?;
        prepared.transpose().map(|_| verdict)
    }
}
