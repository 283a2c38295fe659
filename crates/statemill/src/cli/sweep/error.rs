//! `statemill sweep error`.

use std::path::PathBuf;

use clap::Args;

use super::words::{Naming, provenance, with_coverage};
use super::{Code, Finish, Tried, trying};
use crate::Result;
use crate::cli::Verdict;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, count, rounded};
use crate::sweep::{ErrorResult, ErrorSweep, Rounding, Signature, Sources, Worst};

#[derive(Args)]
pub struct Measure {
    /// A C expression in the uint32_t x; put -- before one that starts with a minus
    expression: Option<String>,
    /// What the function should give, in real arithmetic, as in 'exp(as_float(x))'
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true)]
    reference: Option<String>,
    /// In place of that, a function of the library or the C file
    #[arg(long, value_name = "NAME")]
    reference_symbol: Option<String>,
    /// Its library, if that is another; this runs its code
    #[arg(long, value_name = "FILE")]
    reference_library: Option<PathBuf>,
    /// Its C type, as in 'double(double)', unless it has one of the C library's own names
    #[arg(long, value_name = "TYPE")]
    reference_signature: Option<Signature>,
    /// Refuse the job if the misrounded values cannot be counted exactly
    #[arg(long)]
    exact: bool,
    /// Trust the reference as doubles compute it, which is quicker and proves no count
    #[arg(long, conflicts_with = "exact")]
    no_exact: bool,
    /// Call native code in this mode, and judge it so: nearest, or exactly up, down or zero
    #[arg(long, value_name = "MODE", default_value_t)]
    rounding: Rounding,
    /// Save the worst error for each exponent of the input, as a table
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Plot the errors against the inputs, and their histogram (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    tried: Tried,
    #[command(flatten)]
    code: Code,
    #[command(flatten)]
    finish: Finish,
}

impl Measure {
    pub fn run(mut self, session: &Session) -> Result<Verdict> {
        let minimize = self.code.minimize.take();
        let exhibits = session.exhibits(self.csv.as_deref(), self.plot.as_deref())?;
        let Self { reference, reference_symbol, reference_library, reference_signature, .. } = self;
        let sources = Sources {
            reference,
            reference_symbol,
            reference_library,
            reference_signature,
            ..self.code.sources(self.expression)
        };
        let [function] = super::functions(session, &sources)?;
        // SAFETY: running this code is what the user asked for.
        let reference = unsafe { sources.reference(&function, None) }?;
        let mut job = trying!(ErrorSweep::new(function, reference), self.tried, session)
            .with_rounding(self.rounding);
        job.exact = (self.exact || self.no_exact).then_some(self.exact);
        job.minimize = minimize;
        self.finish.run(session, &job, &exhibits)
    }
}

impl Describe for ErrorResult {
    const WORK: &'static str = "inputs";

    fn describe(&self) -> Facts {
        let naming = Naming(&self.witnesses);
        let worst = |worst: Option<Worst>, margin: f64| {
            let Worst { error, input: x, value, reference, .. } = worst?;
            let as_float = match self.witnesses.arguments {
                None => format!(" (as a float {:?})", f32::from_bits(x as u32)),
                Some(_) => String::new(),
            };
            let margin = match margin {
                f64::INFINITY => ", with no bound on the reference's own error".into(),
                // A lesser one is beyond the digits that are shown.
                _ if margin > 1e-6 * error => format!(", give or take {}", rounded(margin, 2)),
                _ => String::new(),
            };
            Some(format!(
                "{}{} at {}{as_float}: {value:?} for {reference:?}{margin}",
                if self.coverage.exhaustive { "" } else { "at least " },
                rounded(error, 7),
                naming.input(x)
            ))
        };
        let functions = [("function", &self.function), ("reference", &self.reference)];
        // An exact sweep's counts rest on no reference's maths, and its errors only in their last digits.
        let device_maths = self.device_maths.clone().filter(|_| !self.exact);
        let facts = provenance(&functions, &self.assumed_signature, &device_maths)
            .maybe("maths of", self.device_maths.as_ref().filter(|_| self.exact));
        with_coverage(facts, &self.coverage, self.inputs, &format!(", giving {}", self.output_type))
            .maybe("worst in ULP", worst(self.max_ulp, self.margins.max_ulp))
            .maybe("worst relative", worst(self.max_relative, self.margins.max_relative))
            .maybe("worst absolute", worst(self.max_absolute, self.margins.max_absolute))
            .with("misrounded", naming.marked(self.misrounded, self.first_misrounded))
            .with("NaN mismatches", naming.marked(self.nan_mismatches, self.first_nan_mismatch))
            .with(
                "infinity mismatches",
                naming.marked(self.inf_mismatches, self.first_inf_mismatch),
            )
            .with("verdict", verdict(self))
    }
}

fn verdict(result: &ErrorResult) -> String {
    let mode = match result.rounding {
        Rounding::Nearest => "to nearest".into(),
        Rounding::Zero => "toward zero".into(),
        other => other.to_string(),
    };
    let inputs = count(result.inputs);
    match result.correctly_rounded {
        _ if result.exact && !result.coverage.exhaustive => format!(
            "misrounded on {} of the {inputs} inputs tried, rounding {mode}; the worst errors are lower bounds",
            count(result.misrounded)
        ),
        Some(true) => format!("correctly rounded on all {inputs} inputs, rounding {mode}"),
        Some(false) => format!(
            "misrounded on exactly {} of {inputs} inputs, rounding {mode}",
            count(result.misrounded)
        ),
        None => {
            "the count of misrounded values is unproved, since the reference is not exact".into()
        }
    }
}
