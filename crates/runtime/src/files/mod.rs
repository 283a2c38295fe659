//! Users' files: opening them, keeping outputs off inputs, and replacing them whole or not at all.

mod atomic;
mod ledger;
mod output;
mod table;
mod unpacked;

pub use atomic::abandon_unfinished;
pub(crate) use atomic::replace;
pub use ledger::Files;
pub use output::Output;
pub use table::{Table, escape_cell, unescape_cell};
pub(crate) use unpacked::Unpacked;

/// The name that stands for standard input or standard output.
const STANDARD_STREAM: &str = "-";
