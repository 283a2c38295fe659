//! `statemill sweep avalanche`.

use std::path::PathBuf;

use clap::Args;

use super::words::{Naming, provenance, with_coverage};
use super::{Code, Finish};
use crate::Result;
use crate::cli::Verdict;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, count, rounded};
use crate::sweep::{Avalanche, AvalancheResult, BitPair};

#[derive(Args)]
pub struct Flip {
    /// A hash of the uint32_t x, in C; put -- before one that starts with a minus
    expression: Option<String>,
    /// The low bits of the input and of the value that count [default: 32]
    #[arg(long, value_name = "N")]
    bits: Option<u32>,
    /// Count the different values, and show two inputs that share one
    #[arg(long)]
    distinct: bool,
    /// Save the counts, with a row for each input bit
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Draw them (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    code: Code,
    #[command(flatten)]
    finish: Finish,
}

impl Flip {
    pub fn run(mut self, session: &Session) -> Result<Verdict> {
        let minimize = self.code.minimize.take();
        let exhibits = session.exhibits(self.csv.as_deref(), self.plot.as_deref())?;
        let [function] = super::functions(session, &self.code.sources(self.expression))?;
        let mut job = Avalanche::new(function).with_distinct(self.distinct);
        job.bits = self.bits;
        job.minimize = minimize;
        self.finish.run(session, &job, &exhibits)
    }
}

impl Describe for AvalancheResult {
    const WORK: &'static str = "inputs";

    fn describe(&self) -> Facts {
        let BitPair { input_bit, output_bit, probability, .. } = self.worst;
        let facts = provenance(
            &[("function", &self.function)],
            &self.assumed_signature,
            &self.device_maths,
        );
        with_coverage(facts, &self.coverage, self.inputs, &format!(", of {} bits", self.bits))
            .with(
                "bias",
                format!("{:?}, or {:?} on hash-prospector's scale", self.bias, 1000.0 * self.bias),
            )
            .with(
                "worst",
                format!(
                    "input bit {input_bit} flips output bit {output_bit} with probability {}",
                    rounded(probability, 7)
                ),
            )
            .maybe("distinct", self.distinct.map(count))
            .maybe(
                "collision",
                self.collision.map(|collision| Naming(&self.witnesses).collision(collision)),
            )
    }
}
