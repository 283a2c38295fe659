//! `statemill markov simulate`.

use std::path::PathBuf;

use clap::Args;

use super::estimates::{in_brief, show_direct};
use super::{Route, report_point};
use crate::cli::parts::Sharing;
use crate::cli::session::Session;
use crate::cli::values::{Seed, parse_count, parse_probability};
use crate::exhibits::Exhibits;
use crate::exhibits::markov::{Distribution, StudyTable, prepare_direct};
use crate::markov::{DirectSimulation, Point, Simulation, Source, Tracing};
use crate::{Job, Result, Share, SplitJob};

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    route: Route,
    /// A file of properties, which share their trials
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    properties: Option<PathBuf>,
    /// Compile the model, and build none of its states; continuous time is always simulated so
    #[arg(long)]
    direct: bool,
    /// The number of trials [default: 100000; at most 1e10 with --precision, or 1e7 for a test such as P>=0.9]
    #[arg(long, value_name = "N", value_parser = parse_count::<u64>)]
    trials: Option<u64>,
    /// Stop once the interval is no wider than this: the hit probability's, or an R or T property's
    #[arg(long, value_name = "WIDTH")]
    precision: Option<f64>,
    /// Cut a trial off after this many steps
    #[arg(long, value_name = "N", default_value_t = Simulation::DEFAULT_MAX_STEPS, value_parser = parse_count::<u64>)]
    max_steps: u64,
    #[command(flatten)]
    seed: Seed,
    /// The confidence of the intervals and tests
    #[arg(long, value_name = "P", default_value_t = Simulation::DEFAULT_CONFIDENCE, value_parser = parse_probability)]
    confidence: f64,
    /// Count each trial's visits to these states; starting in one is a visit
    #[arg(long, value_name = "STATES", allow_negative_numbers = true)]
    count_visits: Option<String>,
    /// Count the hits by their steps or their time, as --csv and --plot do
    #[arg(long)]
    distribution: bool,
    #[command(flatten)]
    tracing: TraceFlags,
    /// Save a table: the trace, the estimates of several properties or constants, or else that distribution
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save it as a plot (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    sharing: Sharing,
}

#[derive(Args)]
struct TraceFlags {
    /// Give the mean and quantiles of these over time: variables, formulas, labels or listed states
    #[arg(long, value_name = "VARIABLE,...", allow_negative_numbers = true)]
    trace: Vec<String>,
    /// The trace's last time or step [default: the latest bound of a property]
    #[arg(long, value_name = "T")]
    within: Option<f64>,
    /// The number of the trace's times
    #[arg(long, value_name = "N", default_value_t = Tracing::DEFAULT_POINTS, value_parser = parse_count::<u64>, requires = "trace")]
    points: u64,
    /// The trace's quantiles [default: 0.05,0.25,0.5,0.75,0.95]
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = parse_probability, requires = "trace")]
    quantiles: Option<Vec<f64>>,
}

impl TraceFlags {
    fn tracing(self) -> Tracing {
        let mut tracing = Tracing::default().with_variables(self.trace).with_points(self.points);
        tracing.within = self.within;
        tracing.quantiles = self.quantiles.unwrap_or(tracing.quantiles);
        tracing
    }
}

/// Where a simulation's results go.
struct Outlets<'a> {
    session: &'a Session,
    exhibits: Exhibits,
    sharing: Sharing,
    share: Share,
}

impl Simulate {
    pub fn run(mut self, session: &Session) -> Result<()> {
        let exhibits = Exhibits::new(&session.files, self.csv.as_deref(), self.plot.as_deref())?;
        let share = self.sharing.share(session, exhibits.any())?;
        let properties = std::mem::take(&mut self.route.property);
        let (source, question) = self.route.open(session, self.count_visits)?;
        let mut simulation = Simulation::new(question, 0, self.seed.of(&share)?)
            .with_confidence(self.confidence)
            .with_max_steps(self.max_steps)
            .with_distribution(self.distribution);
        simulation.precision = self.precision;
        let mut job = DirectSimulation::new(simulation).with_trace(self.tracing.tracing());
        properties.iter().for_each(|property| job.add_property(property));
        if let Some(path) = self.properties {
            let (name, contents) = session.open(&path)?;
            job.read_properties(&name, contents)?;
        }
        job.simulation.trials = self.trials.unwrap_or_else(|| job.default_trials());
        source.require_one_chain_for(&share)?;
        let outlets = Outlets { session, exhibits, sharing: self.sharing, share };
        if self.direct || job.is_needed_for(&source) {
            outlets.run_directly(job, source)
        } else {
            outlets.walk_table(job.simulation, source)
        }
    }
}

impl Outlets<'_> {
    fn walk_table(self, mut job: Simulation, mut source: Source) -> Result<()> {
        let Self { session, exhibits, sharing, share } = self;
        let context = &session.context;
        if source.varied().next().is_some() {
            let mut table = StudyTable::over_constants(&source, &exhibits)?;
            let outcome = Source::suggesting_direct(context, |building| {
                source.for_each_chain(building, |constants, chain| {
                    let report = job.run(context, chain)?;
                    table.add_simulation(constants, &job, &report.answer);
                    report_point(session, &Point::new(constants, report), |result| {
                        in_brief(job.headline(result), result)
                    })
                })
            });
            return table.save(&exhibits, outcome);
        }
        let chain = super::build_for_trials(session, &mut source)?;
        job.distribution |= exhibits.any();
        let counted = job.count(context, &chain, &share)?;
        let Some(report) = sharing.finish(session, counted)? else { return Ok(()) };
        session.report(&report)?;
        if exhibits.any() {
            exhibits.save(&Distribution::new(context, &chain, &job, &report.answer)?)?;
        }
        Ok(())
    }

    fn run_directly(self, mut job: DirectSimulation, mut source: Source) -> Result<()> {
        let Self { session, exhibits, sharing, share } = self;
        let context = &session.context;
        prepare_direct(&mut job, &source, &exhibits)?;
        session.warn(source.warnings());
        if source.varied().next().is_some() {
            let mut table = StudyTable::over_constants(&source, &exhibits)?;
            let outcome = source.for_each_setting(|constants, source| {
                let report = job.run(context, source)?;
                for estimate in &report.answer.estimates {
                    table.add_simulation(constants, &job.simulation, estimate);
                }
                show_direct(session, constants, &report)
            });
            return table.save(&exhibits, outcome);
        }
        let counted = job.count(context, &source, &share)?;
        let Some(report) = sharing.finish(session, counted)? else { return Ok(()) };
        let shown = show_direct(session, &[], &report);
        exhibits.save(&report.answer).and(shown)
    }
}
