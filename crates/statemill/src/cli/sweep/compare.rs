//! `statemill sweep compare`.

use clap::Args;

use super::words::{Naming, provenance, with_coverage};
use super::{Code, Finish, Tried, trying};
use crate::Result;
use crate::cli::Verdict;
use crate::cli::session::{Describe, Session};
use crate::cli::words::Facts;
use crate::exhibits::Exhibits;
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
    tried: Tried,
    #[command(flatten)]
    code: Code,
    #[command(flatten)]
    finish: Finish,
}

impl Compare {
    pub fn run(mut self, session: &Session) -> Result<Verdict> {
        let minimize = self.code.minimize.take();
        let sources = self.code.sources(self.expressions);
        let job = if self.across_devices {
            let [function] = super::functions(session, &sources)?;
            Comparison::across_devices(&function)?
        } else {
            let [first, second] = super::functions(session, &sources)?;
            Comparison::new(first, second)
        };
        let mut job = trying!(job, self.tried, session)
            .with_ignore_zero_sign(self.ignore_zero_sign)
            .with_examples(self.examples);
        job.minimize = minimize;
        self.finish.run(session, &job, &Exhibits::default())
    }
}

impl Describe for ComparisonResult {
    const WORK: &'static str = "inputs";

    fn describe(&self) -> Facts {
        let naming = Naming(&self.witnesses);
        let functions = [("first", &self.functions[0]), ("second", &self.functions[1])];
        let lines = self.differences.iter().map(|Difference { input, values, bits, .. }| {
            let both = format!("{} ({}) and {} ({})", values[0], bits[0], values[1], bits[1]);
            (format!("  {}", naming.input(*input)), both)
        });
        let facts = provenance(&functions, &self.assumed_signature, &self.device_maths);
        let doubt = if self.differ == 0 && !self.coverage.exhaustive {
            " of these; others may"
        } else {
            ""
        };
        with_coverage(facts, &self.coverage, self.inputs, "")
            .with("differ", naming.marked(self.differ, self.first_difference) + doubt)
            .with_all(lines)
    }

    fn verdict(&self) -> Verdict {
        Verdict::passed_if(self.differ == 0)
    }
}
