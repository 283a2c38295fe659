//! Independent trials on any device, with one plan and one tally. There are two walkers: through a
//! `table` of a chain, and `direct`ly by a model's commands.

pub mod direct;
mod gpu_tally;
mod interval;
pub mod paths;
pub mod plan;
pub mod result;
pub mod statistics;
pub mod table;
pub mod tally;
pub mod trace;

pub use self::interval::Interval;
