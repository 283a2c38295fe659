//! Cellular automata: what does a pattern become?

mod cells;
mod circuit;
mod cpu;
mod dense;
mod formats;
mod gpu;
mod hashlife;
mod identify;
mod job;
mod pattern;
mod picture;
mod reference;
mod rule;
mod soup;
mod stepper;
mod topology;
mod universe;
mod world;

pub use cells::{BoundingBox, Population};
pub use formats::Format;
pub use identify::{Identity, Kind, identify};
pub use job::{Edges, Engine, Job};
pub use pattern::Pattern;
pub use picture::{Animation, Picture, View};
pub use rule::Rule;
#[doc(hidden)]
pub use universe::Checkpoint;
pub use universe::{Stop, Summary, Universe, run};
