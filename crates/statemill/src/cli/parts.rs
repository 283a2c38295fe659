//! `--shard` and `--checkpoint`.

use std::path::PathBuf;

use clap::Args;
use statemill_runtime::parts::{Counted, Plan};

use super::session::Session;
use crate::{Error, Report, Result, Shard, Share};

#[derive(Args)]
pub struct Sharing {
    /// Do only part I of N, and print it for `statemill merge`
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Save the progress in this file, and resume from it if it exists
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

impl Sharing {
    /// The share to count. A shard is refused if the command `needs_answer` to save or test.
    pub fn share(&self, session: &Session, needs_answer: bool) -> Result<Share> {
        if needs_answer && self.shard.is_some() {
            return Err(Error::input("a shard has no answer to save or test")
                .with_help("give that flag to `statemill merge`"));
        }
        let mut share = Share::default();
        share.shard = self.shard;
        if let Some(checkpoint) = &self.checkpoint {
            session.files.checkpoint(checkpoint)?;
            share = share.with_checkpoint(checkpoint);
        }
        Ok(share)
    }

    /// The answer if `counted` is the whole job. A shard is printed instead.
    pub fn finish<P: Plan>(
        &self,
        session: &Session,
        counted: Counted<P>,
    ) -> Result<Option<Report<P::Answer>>> {
        if self.shard.is_none() {
            return counted.conclude().map(Some);
        }
        session.print(&format!("{}\n", counted.to_part()?)).map(|()| None)
    }
}
