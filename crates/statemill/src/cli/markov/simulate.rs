//! `statemill markov simulate`.

use std::path::PathBuf;

use clap::Args;

use super::Route;
use super::estimates::show_estimates;
use crate::cli::parts::Sharing;
use crate::cli::session::Session;
use crate::cli::values::{Seed, parse_count, parse_probability};
use crate::exhibits::markov::SimulationExhibits;
use crate::markov::{Estimates, Point, Simulation, Study, Tracing};
use crate::{Error, Result, SplitJob};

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
    /// The least and the most that a trial can earn or take, which a test of R or T may need
    #[arg(long, value_name = "LOW:HIGH", value_parser = parse_range, allow_hyphen_values = true)]
    reward_range: Option<[f64; 2]>,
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
    /// Save the traced values of every trial, or of those that --paths keeps (.csv)
    #[arg(long, value_name = "FILE", requires = "trace")]
    save_paths: Option<PathBuf>,
    #[command(flatten)]
    sharing: Sharing,
}

#[derive(Args)]
struct TraceFlags {
    /// Give the mean and quantiles of these over time: variables, formulas, labels, listed states, or `all`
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
    /// Keep the paths of the first N trials, for --plot, --save-paths and --json
    #[arg(long, value_name = "N", value_parser = parse_count::<u64>, requires = "trace")]
    paths: Option<u64>,
}

impl TraceFlags {
    fn tracing(self) -> Tracing {
        let mut tracing = Tracing::default().with_variables(self.trace).with_points(self.points);
        (tracing.within, tracing.paths) = (self.within, self.paths.unwrap_or(0));
        tracing.quantiles = self.quantiles.unwrap_or(tracing.quantiles);
        tracing
    }
}

fn parse_range(text: &str) -> Result<[f64; 2]> {
    let ends = text
        .split_once(':')
        .and_then(|(low, high)| Some([low.trim().parse().ok()?, high.trim().parse().ok()?]));
    ends.ok_or_else(|| Error::input("a range is like 0:1000"))
}

impl Simulate {
    pub fn run(self, session: &Session) -> Result<()> {
        let context = &session.context;
        let exhibits = session.exhibits(self.csv.as_deref(), self.plot.as_deref())?;
        let paths = session.files.optional_output(self.save_paths.as_deref(), &["csv"])?;
        let share = self.sharing.share(session, exhibits.any() || paths.is_some())?;
        let prints_paths = self.tracing.paths.is_some();
        let (source, question) = self.route.open(session, self.count_visits)?;
        let mut job = Simulation::default()
            .with_question(question)
            .with_seed(self.seed.of(&share)?)
            .with_direct(self.direct)
            .with_confidence(self.confidence)
            .with_max_steps(self.max_steps)
            .with_distribution(self.distribution)
            .with_trace(self.tracing.tracing());
        job.trials = self.trials;
        job.precision = self.precision;
        job.reward_range = self.reward_range;
        if let Some(path) = self.properties {
            let (name, contents) = session.files.open(&path)?;
            job.read_properties(&name, contents)?;
        }
        let mut saved = SimulationExhibits::new(&mut job, &source, &exhibits, paths)?;
        let mut show = |mut point: Point<Estimates>| {
            saved.add(&job, &point);
            if let Some(trace) = point.report.answer.trace.as_mut().filter(|_| !prints_paths) {
                trace.paths.clear();
            }
            show_estimates(session, &job, &point)
        };
        let outcome = if share.shard.is_some() || share.checkpoint.is_some() {
            let whole = self.sharing.finish(session, job.count(context, &source, &share)?)?;
            whole.map_or(Ok(()), |report| show(Point::new(&[], report)))
        } else {
            Study::new(job.clone()).for_each(context, &source, show)
        };
        saved.save(context, &job, &source, outcome)
    }
}
