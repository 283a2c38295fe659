//! From formulas and properties to sets of states and their values.

mod arithmetic;
mod checker;
mod filter;
mod query;
mod route;
mod scope;

pub(crate) use self::checker::Checker;
pub(crate) use self::query::Signed;
pub use self::route::Question;
pub(crate) use self::route::{Route, Starts, select, states_formula};
pub(crate) use self::scope::define_given;
