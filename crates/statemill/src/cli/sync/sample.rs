//! `statemill sync sample`.

use clap::Args;

use crate::Result;
use crate::cli::session::{Describe, Session};
use crate::cli::values::{Seed, parse_count};
use crate::cli::words::{Facts, bar, count, counted, rounded};
use crate::sync::{Histogram, Sample, sample};

const BAR_WIDTH: usize = 40;

#[derive(Args)]
pub struct Draw {
    /// The number of states, from 1 to 16
    #[arg(long, value_name = "N")]
    states: usize,
    /// The number of automata
    #[arg(long, value_name = "N", default_value = "1000000", value_parser = parse_count::<u64>)]
    count: u64,
    #[command(flatten)]
    seed: Seed,
}

impl Draw {
    pub fn run(self, session: &Session) -> Result<()> {
        session.report(&sample(
            &session.context,
            &Sample::new(self.states, self.count, self.seed.or_random()?),
        )?)
    }
}

impl Describe for Histogram {
    const WORK: &'static str = "automata";

    fn describe(&self) -> Facts {
        let most = self.histogram.values().copied().max().unwrap_or(1);
        let facts = Facts::default()
            .with(
                "automata",
                format!("{} with {}", count(self.total), counted(self.states, "state")),
            )
            .with("not synchronizing", count(self.non_synchronizing))
            .maybe("mean length", self.mean_length.map(|mean| rounded(mean, 6)));
        let rows = self.histogram.iter().fold(facts, |facts, (length, &automata)| {
            let (width, bar) = (count(most).len(), bar(automata as f64 / most as f64, BAR_WIDTH));
            facts.with(format!("length {length}"), format!("{:>width$} {bar}", count(automata)))
        });
        rows.with("seed", self.seed)
    }
}
