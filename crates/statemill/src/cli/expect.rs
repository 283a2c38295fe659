//! `--expect`, and showing an answer with what became of each condition.

use clap::Args;
use serde::Serialize;

use super::Verdict;
use super::session::{Describe, Session};
use crate::exhibits::{Exhibit, Exhibits};
use crate::sweep::{Expectations, Outcome};
use crate::{Report, Result};

#[derive(Args)]
pub struct Expect {
    /// Exit with 1 unless this holds of the JSON keys, as in 'ones == 0'; may be repeated
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    expect: Vec<String>,
}

#[derive(Serialize)]
struct Judged<'a, T> {
    #[serde(flatten)]
    report: &'a Report<T>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    expectations: &'a [Outcome],
}

impl Expect {
    pub fn expectations(&self) -> Result<Expectations> {
        Expectations::new(&self.expect)
    }

    /// Prints `report` with the outcome of each condition, and saves its exhibits.
    pub fn present<T: Serialize + Describe + Exhibit>(
        &self,
        session: &Session,
        report: &Report<T>,
        exhibits: &Exhibits,
    ) -> Result<Verdict> {
        let outcomes = self.expectations()?.judge(&report.answer)?;
        let shown = session.emit(&Judged { report, expectations: &outcomes }, || {
            let mut facts = report.answer.describe_with(&report.run);
            for outcome in &outcomes {
                let label = if outcome.holds { "holds" } else { "FAILED" };
                facts = facts.with(label, format!("{}, with {outcome}", outcome.condition));
            }
            facts.to_string()
        });
        exhibits.save(&report.answer).and(shown)?;
        let all_hold = outcomes.iter().all(|outcome| outcome.holds);
        Ok(if outcomes.is_empty() { report.answer.verdict() } else { Verdict::passed_if(all_hold) })
    }
}
