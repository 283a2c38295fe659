//! What keeps a long job responsive: cancellation, progress, and batches of bounded duration.

use std::fmt::Display;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crate::{Context, Error, Message, Progress, Result};

/// A running job's line to whoever started it.
#[derive(Clone, Copy)]
pub struct Monitor<'a>(&'a Context);

impl<'a> Monitor<'a> {
    /// The monitor for jobs that run in `context`.
    pub fn of(context: &'a Context) -> Self {
        Self(context)
    }

    /// Fails if the job has been cancelled. Engines call this many times a second.
    #[inline]
    pub fn check(self) -> Result<()> {
        if self.0.cancel.load(Ordering::Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Tells the listener, if there is one, how far the job has come.
    pub fn report(self, done: u128, total: Option<u128>, unit: &'static str) {
        if let Some(listener) = &self.0.progress {
            listener(Progress { done, total, unit });
        }
    }

    /// Says something about the answer, such as that a footnote was left out. The listener hears
    /// it once, and it goes into [`crate::Report::warnings`], so it must hold on every device.
    pub fn note(self, note: impl Display) {
        let note = Message::new(note);
        if self.0.notes.as_ref().is_none_or(|notes| notes.add(&note)) {
            self.warn(note.unspelled());
        }
    }

    /// Makes each of `notes`, such as those that an input has kept from its reading.
    pub fn note_all(self, notes: impl IntoIterator<Item: Display>) {
        notes.into_iter().for_each(|note| self.note(note));
    }

    /// Tells only the listener something about the run, such as that it will take long.
    pub fn warn(self, warning: impl Display) {
        if let Some(listener) = &self.0.warnings {
            listener(Message::new(warning));
        }
    }
}

/// Sizes each batch of a job from the time that the last one took.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    smallest: u64,
    batch: u64,
}

impl Pace {
    /// Long enough to hide the cost of ending a batch, short enough for Ctrl-C.
    const BATCH_SECONDS: f64 = 0.15;
    /// A short batch is timed too roughly to justify a larger leap.
    const MAX_GROWTH: f64 = 16.0;

    /// Starts at `smallest`. Every batch is a multiple of it.
    pub fn new(smallest: u64) -> Self {
        Self { smallest, batch: smallest }
    }

    /// The size of the next batch.
    pub fn batch(self) -> u64 {
        self.batch
    }

    /// Goes back to the smallest batch.
    pub(crate) fn restart(&mut self) {
        self.batch = self.smallest;
    }

    /// Learns that a batch of `size` took `elapsed`.
    pub fn record(&mut self, size: u64, elapsed: Duration) {
        let growth = (Self::BATCH_SECONDS / elapsed.as_secs_f64()).min(Self::MAX_GROWTH);
        let multiples = (size as f64 * growth) as u64 / self.smallest;
        self.batch = multiples.max(1) * self.smallest;
    }
}

/// Says when to save a checkpoint: every second, unless that would take over 5% of the time.
pub struct SaveTimer {
    due: Instant,
}

impl SaveTimer {
    const SHORTEST_WAIT: Duration = Duration::from_secs(1);
    const WAIT_PER_SAVE: u32 = 20;

    /// A timer for a checkpoint that was just saved.
    #[expect(clippy::new_without_default, reason = "it reads the clock")]
    pub fn new() -> Self {
        Self { due: Instant::now() + Self::SHORTEST_WAIT }
    }

    /// Calls `save` if it is time to, or if `is_last`.
    pub fn run_if_due(&mut self, is_last: bool, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        if is_last || start >= self.due {
            save()?;
            self.due =
                Instant::now() + Self::SHORTEST_WAIT.max(Self::WAIT_PER_SAVE * start.elapsed());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_grow_by_bounded_leaps_and_shrink_to_the_smallest() {
        let mut pace = Pace::new(10);
        pace.record(10, Duration::ZERO);
        assert_eq!(pace.batch(), 160);
        pace.record(170, Duration::from_millis(300));
        assert_eq!(pace.batch(), 80);
        pace.record(80, Duration::from_secs(60));
        assert_eq!(pace.batch(), 10);
    }
}
