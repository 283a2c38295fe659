//! Trials of a chain in discrete time, whose every step is one look-up in a table.

mod alias;
mod cpu;
mod gpu;
mod guide;
mod reference;
mod setup;
mod trials;
mod walk_table;

pub use self::reference::Walker;
pub use self::setup::Setup;
pub use self::trials::TableTrials;
