//! `statemill merge`.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Plan};
use statemill_runtime::stored;

use super::Verdict;
use super::expect::Expect;
use super::markov::estimates::show_trace;
use super::session::{Describe, Session};
use crate::exhibits::sync::save_automata;
use crate::exhibits::{Exhibit, Exhibits, TABLE_OR_PAGE};
use crate::life::SearchPlan;
use crate::markov::{Point, SimulationPlan};
use crate::sweep::{AvalanchePlan, ComparisonPlan, ErrorPlan, HistogramPlan};
use crate::sync::{CensusPlan, SamplePlan};
use crate::{Error, Part, Report, Result};

#[derive(Args)]
pub struct Merge {
    /// Files with what the shards printed; - for standard input
    #[arg(required = true)]
    parts: Vec<PathBuf>,
    /// Save the table that the job's own command saves with this flag
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save the job's plot (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Save a census's automata, as tables or as DOT (.dot, .gv), or a soup search (.csv, .html)
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    expectations: Expect,
}

impl Merge {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        let mut exhibits = session.exhibits(self.csv.as_deref(), self.plot.as_deref())?;
        let output = session
            .files
            .optional_output(self.output.as_deref(), &["txt", "dot", "gv", "csv", "html", "htm"])?;
        self.expectations.expectations()?;
        let mut parts = Vec::new();
        for path in &self.parts {
            let (name, source) = session.files.open(path)?;
            parts.extend(Part::read_all(&name, source)?);
        }
        let show = match parts[0].kind() {
            CensusPlan::KIND => {
                output.iter().try_for_each(|output| output.require(&["txt", "dot", "gv"]))?;
                let report = merged::<CensusPlan>(session, &parts)?;
                save_automata(output.as_ref(), &report.answer)?;
                return self.expectations.present(session, &report, &exhibits);
            }
            SearchPlan::KIND => {
                if let Some(output) = output {
                    exhibits.files.push((output.clone(), output.choose(TABLE_OR_PAGE)?));
                }
                Self::show::<SearchPlan>
            }
            _ if output.is_some() => {
                return Err(Error::input("--output is for a census or a soup search"));
            }
            SimulationPlan::KIND => Self::show_simulation,
            SamplePlan::KIND => Self::show::<SamplePlan>,
            HistogramPlan::KIND => Self::show::<HistogramPlan>,
            ComparisonPlan::KIND => Self::show::<ComparisonPlan>,
            ErrorPlan::KIND => Self::show::<ErrorPlan>,
            AvalanchePlan::KIND => Self::show::<AvalanchePlan>,
            _ => return Err(stored::damaged().at(parts[0].name())),
        };
        show(&self, session, &parts, &exhibits)
    }

    /// The conditions are for each property.
    fn show_simulation(
        &self,
        session: &Session,
        parts: &[Part],
        exhibits: &Exhibits,
    ) -> Result<Verdict> {
        let report = merged::<SimulationPlan>(session, parts)?;
        let mut all_hold = true;
        for estimate in &report.answer.estimates {
            let own = report.with_answer(estimate.clone());
            let verdict = self.expectations.present(session, &own, &Exhibits::default())?;
            all_hold &= matches!(verdict, Verdict::Passed);
        }
        let point = Point::new(&[], report);
        let shown = show_trace(session, &point);
        exhibits.save(&point.report.answer).and(shown).map(|()| Verdict::passed_if(all_hold))
    }

    fn show<P: Plan<Answer: Describe + Exhibit + Serialize>>(
        &self,
        session: &Session,
        parts: &[Part],
        exhibits: &Exhibits,
    ) -> Result<Verdict> {
        self.expectations.present(session, &merged::<P>(session, parts)?, exhibits)
    }
}

fn merged<P: Plan>(session: &Session, parts: &[Part]) -> Result<Report<P::Answer>> {
    let report = Counted::<P>::merge(parts)?.conclude()?;
    Monitor::of(&session.context).note_all(&report.warnings);
    Ok(report)
}
