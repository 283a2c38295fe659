//! Cellular automata: what does a pattern become?

// Each group uses only those below it.
mod jobs;

mod soups;

mod cycles;
mod universe;

mod dense;
mod hashlife;
mod kernel;
mod picture;
mod sparse;

mod editing;
mod formats;
mod setup;

mod cells;
mod circuit;
mod evolution;
mod pattern;
mod recent;
mod rule;
mod topology;
mod tuning;

pub use cells::{BoundingBox, Population};
#[doc(hidden)]
pub use evolution::parse_size;
pub use evolution::{Edges, Engine, Evolution};
pub use formats::Format;
pub use jobs::census::{Ash, Census};
pub use jobs::film::Film;
pub use jobs::history::{History, Populations};
pub use jobs::identify::{Identify, Identity, Kind};
#[doc(hidden)]
pub use jobs::recording::{Ending, Recording};
#[doc(hidden)]
pub use jobs::search::SearchPlan;
pub use jobs::search::{Haul, Search};
pub use pattern::Pattern;
pub use picture::viewport::Viewport;
pub use picture::{Animation, Picture, View};
pub use rule::Rule;
pub use soups::{
    Cause, LongestLived, PatternList, Symmetry, Unsettled, UnsettledSoup, common_name,
};
#[doc(hidden)]
pub use universe::Checkpoint;
pub use universe::{Stop, Summary, Universe};
