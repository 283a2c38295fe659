//! The questions that can be asked, one to a file. The others ask about the [`Evolution`] of a run.
//!
//! [`Evolution`]: crate::Evolution

pub mod census;
pub mod film;
pub mod history;
pub mod identify;
pub mod recording;
pub mod run;
pub mod search;
