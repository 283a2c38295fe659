//! Meeting each automaton of one size once.
//!
//! What an index stands for in each method is part of the stored format of its shards.

mod bounds;
pub mod cost;
mod maps;
pub mod pairs;
mod population;
mod shapes;
pub mod tail;
pub mod tally;
pub mod tuples;

pub use maps::{Map, automaton_of};
pub use population::{Method, Population, UpTo, two_letters};
