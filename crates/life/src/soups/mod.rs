//! Running soups until they settle, and counting what they leave.
//!
//! `settle` proves that a pattern has settled. It steps the restless part on a `field`, and follows
//! escaping `ships` by arithmetic. `separate` cuts the ash into objects. `gpu` has a quicker proof
//! for the ordinary soup, and leaves every other to these, so they alone define the answer.

mod counting;
mod field;
mod gpu;
mod names;
mod rule;
mod searcher;
mod seed;
mod separate;
mod settle;
mod shape;
mod ships;
mod tally;

pub use names::common_name;
pub use rule::SoupRule;
pub use searcher::Searcher;
pub use seed::{Seeds, Symmetry};
pub use settle::{Cause, Fate, Limits, Settler, Unsettled};
pub use tally::{Findings, LongestLived, UnsettledSoup};
