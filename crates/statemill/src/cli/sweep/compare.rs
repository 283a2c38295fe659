//! `statemill sweep compare`.

use clap::Args;

use super::{Subject, input, marked, maths_note, one_line};
use crate::Result;
use crate::cli::Verdict;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, count};
use crate::exhibits::{Exhibit, Exhibits};
use crate::sweep::{Comparison, ComparisonResult, Difference};

#[derive(Args)]
pub struct Compare {
    /// Two C expressions in the uint32_t x; put -- before them if one starts with a minus
    expressions: Vec<String>,
    /// Compare one expression on the CPU with the same on the GPU
    #[arg(long)]
    across_devices: bool,
    /// Let +0 equal -0
    #[arg(long)]
    ignore_zero_sign: bool,
    /// How many of the first differences to list
    #[arg(long, value_name = "N", default_value_t = Comparison::DEFAULT_EXAMPLES)]
    examples: usize,
    #[command(flatten)]
    subject: Subject,
}

impl Compare {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        let mut job = if self.across_devices {
            self.subject
                .functions(session, &self.expressions)
                .and_then(|[function]| Comparison::across_devices(&function))?
        } else {
            self.subject
                .functions(session, &self.expressions)
                .map(|[first, second]| Comparison::new(first, second))?
        };
        (job.inputs, job.ignore_zero_sign, job.examples) =
            (self.subject.inputs.clone(), self.ignore_zero_sign, self.examples);
        self.subject.sweep(session, &job.functions.each_ref(), Exhibits::default(), |share| {
            job.part(&session.context, share)
        })
    }
}

impl Describe for ComparisonResult {
    const WORK: &'static str = "inputs";

    fn describe(&self) -> Facts {
        let facts = Facts::default()
            .with("first", one_line(&self.functions[0]))
            .with("second", one_line(&self.functions[1]))
            .maybe("maths of", maths_note(&self.device_maths))
            .with("inputs", count(self.inputs))
            .with("differ", marked(self.differ, self.first_difference));
        self.differences.iter().fold(facts, |facts, Difference { input: x, values, bits, .. }| {
            facts.with(
                format!("  {}", input(*x)),
                format!("{} ({}) and {} ({})", values[0], bits[0], values[1], bits[1]),
            )
        })
    }

    fn verdict(&self) -> Verdict {
        Verdict::passed_if(self.differ == 0)
    }
}

impl Exhibit for ComparisonResult {}
