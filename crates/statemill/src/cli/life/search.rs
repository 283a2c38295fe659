//! `statemill life search`.

use std::path::PathBuf;

use clap::Args;

use super::census::describe_rows;
use super::pattern_lists;
use crate::cli::parts::Sharing;
use crate::cli::session::{Describe, Session};
use crate::cli::signals::shutdown;
use crate::cli::values::parse_count;
use crate::cli::words::{Facts, count, counted};
use crate::exhibits::soups::{Listing, OF_A_SEARCH, Searched};
use crate::life::{self, Haul, Symmetry};
use crate::{Error, ErrorKind, Result};

/// So many of the commonest objects are printed, as many of the rarest, and some unsettled soups.
const SHOWN_OBJECTS: usize = 12;
const SHOWN_SOUPS: usize = 3;
/// And so many soups of an object to find.
const SHOWN_FINDS: usize = 12;

#[derive(Args)]
pub struct Search {
    /// A soup's seed is this text and its index [default: a new one, which is reported]
    #[arg(long, value_name = "TEXT")]
    root: Option<String>,
    /// Search the RLE patterns of this file, or - for standard input; if it is repeated, a soup is the union of one from each file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["root", "symmetry"])]
    patterns: Vec<PathBuf>,
    /// The number of soups [default: 100000, or all those of --patterns]
    #[arg(long, value_name = "N", value_parser = parse_count::<u64>)]
    soups: Option<u64>,
    /// The index of the first
    #[arg(long, value_name = "I", default_value_t = 0, value_parser = parse_count::<u64>)]
    first: u64,
    /// One of Catagolue's shapes of soup, such as C1, 8x32, C4_4, D2_+1, G1 or iC1
    #[arg(long, default_value = "C1")]
    symmetry: Symmetry,
    /// A life-like, isotropic or Generations rule [default: that of the patterns, or B3/S23]
    #[arg(long)]
    rule: Option<String>,
    /// List all the soups that leave this object, by its apgcode or common name; may be repeated
    #[arg(long, value_name = "OBJECT")]
    find: Vec<String>,
    /// A soup with a longer lifespan is listed as unsettled
    #[arg(long, short, value_name = "N", default_value_t = life::Search::default().generations, value_parser = parse_count::<u64>)]
    generations: u64,
    /// Save the census as a table (.csv) or a page with pictures (.html), or the sample soups (.rle); may be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    #[command(flatten)]
    sharing: Sharing,
}

impl Search {
    pub fn run(self, session: &Session) -> Result<()> {
        let files = session.exhibits_by_name(&self.output, OF_A_SEARCH)?;
        let share = self.sharing.share(session, !self.output.is_empty())?;
        let mut job = life::Search::default()
            .with_patterns(pattern_lists(session, &self.patterns)?)
            .with_first(self.first)
            .with_symmetry(self.symmetry)
            .with_find(self.find)
            .with_generations(self.generations);
        job.root = self.root;
        job.soups = self.soups;
        job.rule = self.rule.as_deref().map(str::parse).transpose()?;
        shutdown().is_saving = true;
        let (counted, outcome) = job.count_until_stopped(&session.context, &share)?;
        let is_worth_showing =
            |error: &Error| error.kind() == ErrorKind::Interrupted && share.shard.is_none();
        if !outcome.as_ref().err().is_none_or(is_worth_showing) {
            return outcome;
        }
        let Some(report) = self.sharing.finish(session, counted)? else { return Ok(()) };
        session.report(&report).and(files.save_after(outcome, &Searched(&job, &report.answer)))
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
        let finds = self.find.iter().map(|code| {
            let soups = self.samples.get(code).map_or(&[][..], |soups| soups);
            let shown = soups.iter().take(SHOWN_FINDS).map(|index| format!("{}{index}", self.root));
            let shown = Vec::from_iter(shown).join(", ");
            (
                "found",
                match soups.len() {
                    0 => format!("{code} in no soup"),
                    all @ ..=SHOWN_FINDS => format!("{code} in {}: {shown}", counted(all, "soup")),
                    Haul::MAX_FINDS => {
                        format!("{code} in at least {} soups: {shown}, ...", count(soups.len()))
                    }
                    all => format!("{code} in {} soups: {shown}, ...", count(all)),
                },
            )
        });
        describe_rows(&listing, common.iter().chain(rare))
            .maybe("not shown", (!hidden.is_empty()).then_some(more))
            .with_all(finds)
            .with_all(unsettled.map(|(seed, state)| ("not settled", format!("{seed}: {state}"))))
    }
}
