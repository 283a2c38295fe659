//! `statemill life search`.

use std::path::PathBuf;

use clap::Args;

use super::census::describe_rows;
use crate::cli::parts::Sharing;
use crate::cli::session::{Describe, Session};
use crate::cli::signals::shutdown;
use crate::cli::values::parse_count;
use crate::cli::words::{Facts, counted};
use crate::exhibits::TABLE_OR_PAGE;
use crate::exhibits::soups::Listing;
use crate::life::{self, Haul, Symmetry};
use crate::{Error, ErrorKind, Result};

/// So many of the commonest objects are printed, as many of the rarest, and some unsettled soups.
const SHOWN_OBJECTS: usize = 12;
const SHOWN_SOUPS: usize = 3;

#[derive(Args)]
pub struct Search {
    /// A soup's seed is this text and its index [default: a new one, which is reported]
    #[arg(long, value_name = "TEXT")]
    root: Option<String>,
    /// The number of soups
    #[arg(long, value_name = "N", default_value_t = life::Search::default().soups, value_parser = parse_count::<u64>)]
    soups: u64,
    /// The index of the first
    #[arg(long, value_name = "I", default_value_t = 0, value_parser = parse_count::<u64>)]
    first: u64,
    /// One of Catagolue's 20 shapes of soup, such as C1, 8x32, C4_4, D2_+1 or D8_1
    #[arg(long, default_value = "C1")]
    symmetry: Symmetry,
    /// A life-like or isotropic rule
    #[arg(long, default_value = "B3/S23")]
    rule: String,
    /// A soup with a longer lifespan is listed as unsettled
    #[arg(long, short, value_name = "N", default_value_t = life::Search::default().generations, value_parser = parse_count::<u64>)]
    generations: u64,
    /// Save the census as a table (.csv) or a page with pictures (.html); may be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    #[command(flatten)]
    sharing: Sharing,
}

impl Search {
    pub fn run(self, session: &Session) -> Result<()> {
        let files = session.exhibits_by_name(&self.output, TABLE_OR_PAGE)?;
        let share = self.sharing.share(session, !self.output.is_empty())?;
        let mut job = life::Search::default()
            .with_soups(self.soups)
            .with_first(self.first)
            .with_symmetry(self.symmetry)
            .with_rule(self.rule.parse()?)
            .with_generations(self.generations);
        job.root = self.root;
        shutdown().is_saving = true;
        let (counted, outcome) = job.count_until_stopped(&session.context, &share)?;
        let is_worth_showing =
            |error: &Error| error.kind() == ErrorKind::Interrupted && share.shard.is_none();
        if !outcome.as_ref().err().is_none_or(is_worth_showing) {
            return outcome;
        }
        let Some(report) = self.sharing.finish(session, counted)? else { return Ok(()) };
        session.report(&report).and(files.save_after(outcome, &report.answer))
    }
}

impl Describe for Haul {
    const WORK: &'static str = "soups";

    fn describe(&self) -> Facts {
        let listing = Listing::from(self);
        let (common, rest) = listing.rows.split_at(listing.rows.len().min(SHOWN_OBJECTS));
        let (hidden, rare) = rest.split_at(rest.len().saturating_sub(SHOWN_OBJECTS));
        let more =
            format!("{} between those; --output or --json has all", counted(hidden.len(), "kind"));
        let unsettled = listing.unsettled.iter().take(SHOWN_SOUPS);
        describe_rows(&listing, common.iter().chain(rare))
            .maybe("not shown", (!hidden.is_empty()).then_some(more))
            .with_all(unsettled.map(|(seed, state)| ("left out", format!("{seed}: {state}"))))
    }
}
