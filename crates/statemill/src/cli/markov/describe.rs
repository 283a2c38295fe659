//! `statemill markov describe`.

use std::path::PathBuf;

use clap::Args;
use statemill_runtime::text::list;

use super::{Effort, Source, accuracy, digits_of, size};
use crate::cli::session::{self, Session};
use crate::cli::words::{Facts, count, counted};
use crate::markov::{Describe, Description};
use crate::{Job, Result};

/// A report shows this many classes, and this many members of each.
const SHOWN: usize = 20;

#[derive(Args)]
pub struct DescribeChain {
    #[command(flatten)]
    source: Source,
    /// Give fractions
    #[arg(long)]
    exact: bool,
    /// Save a drawing of a small chain for Graphviz
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    #[command(flatten)]
    effort: Effort,
}

impl DescribeChain {
    pub fn run(self, session: &Session) -> Result<()> {
        let dot = session.files.optional_output(self.dot.as_deref(), &["dot", "gv"])?;
        let (context, source) = (&session.context, self.source.open(session)?);
        let job = Describe::default()
            .with_exact(self.exact)
            .with_limits(self.effort.limits(&self.source));
        dot.iter()
            .try_for_each(|dot| dot.write(|target| source.chain(context)?.write_dot(target)))?;
        session.report(&job.run(context, &source)?)
    }
}

impl session::Describe for Description {
    const WORK: &'static str = "states";

    fn describe(&self) -> Facts {
        let transient: Vec<_> = self.transient_classes.iter().flatten().collect();
        let mut facts = Facts::default()
            .with("chain", size(self.states, self.transitions))
            .maybe("transient", (!transient.is_empty()).then(|| list(transient.iter())))
            .maybe("absorbing", (!self.absorbing.is_empty()).then(|| list(self.absorbing.iter())))
            .with("recurrent classes", count(self.recurrent_classes.len()));
        let classes =
            self.recurrent_classes.iter().zip(&self.class_distributions).zip(&self.periods);
        let mut is_cut = self.recurrent_classes.len() - self.absorbing.len() > SHOWN;
        for ((members, shares), period) in
            classes.filter(|((members, _), _)| members.len() > 1).take(SHOWN)
        {
            facts = facts.with(
                "class",
                format!(
                    "{}, period {period}; the stationary shares are",
                    counted(members.len(), "state")
                ),
            );
            for (member, share) in members.iter().zip(shares).take(SHOWN) {
                facts = facts.with(format!("  {}", member.escape_debug()), digits_of(share));
            }
            is_cut |= members.len() > SHOWN;
        }
        facts
            .maybe("and more", is_cut.then_some("--json lists all"))
            .with("accuracy", accuracy(self.relative_error, self.absolute_error))
    }
}
