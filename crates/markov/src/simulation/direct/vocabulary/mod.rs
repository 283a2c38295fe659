//! From the words of a question to nodes over a trial's variables.

mod of_model;
mod of_rows;
mod terms;

pub use self::of_model::OfModel;
pub use self::of_rows::OfRows;
pub use self::terms::{Earnings, Terms, Variable, Vocabulary};
