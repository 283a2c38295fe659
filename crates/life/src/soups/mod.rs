//! Running soups until they settle, and counting what they leave.
//!
//! `settle` proves that a pattern has settled. It steps the restless part on a `field`, and follows
//! escaping `ships` by arithmetic. `separate` cuts the ash into objects, and `growth` names what never
//! settles. `gpu` has a quicker proof
//! for the ordinary soup, and leaves every other to these, so they alone define the answer.

mod counting;
mod fate;
mod field;
mod gpu;
mod growth;
mod names;
mod patterns;
mod rule;
mod searcher;
mod seed;
mod separate;
mod settle;
mod shape;
mod ships;
mod source;
mod tally;

pub use fate::{Cause, Fate, Limits, Unsettled};
pub use names::{apgcode_of, common_name};
pub use patterns::PatternList;
pub use rule::SoupRule;
pub use searcher::Searcher;
pub use seed::{Seeds, Symmetry};
pub use settle::Settler;
pub use shape::{Cell, append};
pub use source::Source;
pub use tally::{FINDS, Findings, LongestLived, UnsettledSoup};
