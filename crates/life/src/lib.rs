//! Cellular automata: what does a pattern become?

// Each group uses only those below it.
mod jobs;

mod cycles;
mod universe;

mod dense;
mod hashlife;
mod kernel;
mod picture;
mod sparse;

mod formats;
mod world;

mod cells;
mod circuit;
mod pattern;
mod rule;
mod setup;
mod topology;
mod tuning;

pub use cells::{BoundingBox, Population};
pub use formats::Format;
pub use jobs::film::Film;
pub use jobs::history::{History, Populations};
pub use jobs::identify::{Identify, Identity, Kind, identify};
pub use jobs::run::run;
pub use pattern::Pattern;
pub use picture::{Animation, Picture, View};
pub use rule::Rule;
#[doc(hidden)]
pub use setup::parse_size;
pub use setup::{Edges, Engine, Job};
#[doc(hidden)]
pub use universe::Checkpoint;
pub use universe::{Stop, Summary, Universe};
