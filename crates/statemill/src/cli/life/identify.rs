//! `statemill life identify`.

use clap::Args;

use super::Start;
use crate::cli::session::{Describe, Session};
use crate::cli::values::parse_count;
use crate::cli::words::{Facts, count, counted};
use crate::life::{Identity, Kind};
use crate::{Job, Result};

#[derive(Args)]
pub struct Identify {
    #[command(flatten)]
    start: Start,
    /// How many generations to search
    #[arg(long, short, value_name = "N", default_value_t = crate::life::Identify::default().generations, value_parser = parse_count::<u128>)]
    generations: u128,
    /// Check this period in place of searching, which HashLife makes quick for huge patterns
    #[arg(long, value_name = "N", value_parser = parse_count::<u128>)]
    period: Option<u128>,
}

impl Identify {
    pub fn run(self, session: &Session) -> Result<()> {
        let start = self.start.job(session, self.generations, None)?;
        let mut job = crate::life::Identify::default().with_generations(self.generations);
        job.period = self.period;
        session.report(&job.run(&session.context, &start)?)
    }
}

impl Describe for Identity {
    const WORK: &'static str = "cell updates";

    fn describe(&self) -> Facts {
        let searched = counted(self.generations, "generation");
        let kind = match self.kind {
            Kind::Empty => "empty".into(),
            Kind::StillLife => "still life".into(),
            Kind::Oscillator => "oscillator".into(),
            Kind::Spaceship => "spaceship".into(),
            Kind::LinearGrowth => "linear growth, as of a gun or a puffer".into(),
            Kind::Replicator => "replicator".into(),
            _ if self.stopped.is_some() => {
                format!("unknown after {searched}; --max-memory lets it grow further")
            }
            _ => format!(
                "unknown after {searched}; `statemill life census` counts what it settles into, and \
                 --generations seeks a longer period"
            ),
        };
        let settles = self.settles_after.filter(|&generations| generations > 0);
        Facts::default()
            .with("kind", kind)
            .maybe("settles after", settles.map(|generations| counted(generations, "generation")))
            .maybe("period", self.period.map(count))
            .maybe(
                "displacement",
                self.displacement
                    .filter(|&moved| moved != [0; 2])
                    .map(|[x, y]| format!("({x}, {y})")),
            )
            .maybe("population", self.population.as_ref().map(count))
            .maybe("apgcode", self.apgcode.as_ref())
            .with("rule", &self.rule)
    }
}
