//! `statemill life census`.

use std::path::PathBuf;

use clap::Args;

use super::Start;
use crate::cli::session::{Describe, Session};
use crate::cli::values::parse_count;
use crate::cli::words::{Facts, count};
use crate::exhibits::TABLE_OR_PAGE;
use crate::exhibits::soups::{Listing, Row};
use crate::life::{self, Ash, Cause};
use crate::{Job, Result};

#[derive(Args)]
pub struct Census {
    #[command(flatten)]
    start: Start,
    /// The longest lifespan to wait for
    #[arg(long, short, value_name = "N", default_value_t = life::Census::default().generations, value_parser = parse_count::<u64>)]
    generations: u64,
    /// Save the census as a table (.csv) or a page with pictures (.html); may be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
}

impl Census {
    pub fn run(self, session: &Session) -> Result<()> {
        let files = session.exhibits_by_name(&self.output, TABLE_OR_PAGE)?;
        let start = self.start.job(session, 0, None)?;
        let job = life::Census::default().with_generations(self.generations);
        let report = job.run(&session.context, &start)?;
        session.report(&report).and(files.save(&report.answer))
    }
}

impl Describe for Ash {
    const WORK: &'static str = "generations";

    fn describe(&self) -> Facts {
        let listing = Listing::from(self);
        let advice = self.unsettled.and_then(|state| match state.cause {
            Cause::Generations => Some("--generations waits longer"),
            Cause::Memory => Some("--max-memory lets it spread further"),
            _ => None,
        });
        describe_rows(&listing, listing.rows.iter()).maybe("help", advice)
    }
}

/// The facts of `listing`, and a line for each of `rows`, with its first seed if it has any.
pub fn describe_rows<'a>(
    listing: &Listing,
    rows: impl Iterator<Item = &'a Row<'a>> + Clone,
) -> Facts {
    let width = rows.clone().map(|row| count(row.count).len()).max().unwrap_or(0);
    Facts::default().with_all(listing.facts.clone()).with_all(rows.map(|row| {
        let name = row.name.map(|name| format!(" ({name})")).unwrap_or_default();
        let seed = row.seeds.first().map(|seed| format!(", first in {seed}")).unwrap_or_default();
        (format!("  {:>width$}", count(row.count)), format!("{}{name}{seed}", row.apgcode))
    }))
}
