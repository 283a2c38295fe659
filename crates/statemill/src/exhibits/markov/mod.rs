//! The tables and plots of Markov jobs.

mod direct;
mod distribution;
mod study;

pub use self::direct::prepare_direct;
pub use self::distribution::Distribution;
pub use self::study::{StudyTable, csv_line};
