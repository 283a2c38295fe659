//! `statemill sweep error`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::{Subject, input, marked, maths_note, one_line, parse};
use crate::Result;
use crate::cli::Verdict;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, count, rounded};
use crate::exhibits::chart::{Chart, Marks};
use crate::exhibits::{Exhibit, Exhibits};
use crate::sweep::{ErrorResult, ErrorSweep, ExponentError, Worst};

#[derive(Args)]
pub struct Measure {
    /// A C expression in the uint32_t x; put -- before one that starts with a minus
    expression: Option<String>,
    /// What the function should give, as in 'exp((double)as_float(x))'
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true)]
    reference: String,
    /// Save the worst error for each exponent of the input, as a table
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save it as a plot (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    subject: Subject,
}

impl Measure {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        let reference = parse(&self.reference).map_err(|error| error.at("--reference"))?;
        let [function] = self.subject.functions(session, self.expression.as_slice())?;
        let mut job = ErrorSweep::new(function, reference);
        job.inputs = self.subject.inputs.clone();
        let exhibits = Exhibits::new(&session.files, self.csv.as_deref(), self.plot.as_deref())?;
        self.subject.sweep(session, &[&job.function, &job.reference], exhibits, |share| {
            job.part(&session.context, share)
        })
    }
}

impl Describe for ErrorResult {
    const WORK: &'static str = "inputs";

    fn describe(&self) -> Facts {
        let worst = |Worst { error, input: x, value, reference, .. }| {
            format!(
                "{} at {} (as a float {:?}): {value:?} for {reference:?}",
                rounded(error, 7),
                input(x),
                f32::from_bits(x)
            )
        };
        let is_imprecise = self.reference_type == "float"
            || (self.output_type, self.reference_type) == ("double", "double");
        Facts::default()
            .with("function", one_line(&self.function))
            .with("reference", one_line(&self.reference))
            .maybe("maths of", maths_note(&self.device_maths))
            .with("inputs", format!("{}, giving {}", count(self.inputs), self.output_type))
            .maybe("worst in ULP", self.max_ulp.map(worst))
            .maybe("worst relative", self.max_relative.map(worst))
            .maybe("worst absolute", self.max_absolute.map(worst))
            .with("misrounded", marked(self.misrounded, self.first_misrounded))
            .with("NaN mismatches", marked(self.nan_mismatches, self.first_nan_mismatch))
            .with("infinity mismatches", marked(self.inf_mismatches, self.first_inf_mismatch))
            .maybe("note", is_imprecise.then_some("the reference is no more precise than the function, so its own error is in these"))
    }
}

impl Exhibit for ErrorResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        writeln!(target, "sign,exponent,max_ulp")?;
        Ok(self.by_exponent.iter().try_for_each(
            |ExponentError { negative, exponent, max_ulp, .. }| {
                writeln!(target, "{},{exponent},{max_ulp:?}", if *negative { -1 } else { 1 })
            },
        )?)
    }

    fn chart(&self) -> Result<Chart> {
        let of_sign = |negative: bool| {
            self.by_exponent
                .iter()
                .filter(move |binade| binade.negative == negative)
                .map(|binade| (f64::from(binade.exponent), binade.max_ulp.min(1e300)))
        };
        let bars = Marks::Bars(
            of_sign(false)
                .map(|(exponent, error)| [exponent - 0.5, exponent + 0.5, error])
                .collect(),
        );
        let layers = vec![
            ("positive inputs", bars),
            ("negative inputs", Marks::Line(of_sign(true).collect())),
        ];
        let is_logarithmic = self.max_ulp.is_some_and(|worst| worst.error > 1000.0);
        Ok(Chart {
            title: self.function.clone(),
            axes: ["exponent of the input", "worst error in ULP"],
            layers,
            is_logarithmic,
        })
    }
}
