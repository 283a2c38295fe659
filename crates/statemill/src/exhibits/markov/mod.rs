//! The tables and plots of Markov jobs.

mod distribution;
mod study;

pub use self::distribution::Distribution;
pub use self::study::{StudyTable, csv_line};
