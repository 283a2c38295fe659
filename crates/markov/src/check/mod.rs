//! The one way from a question or a property to sets of states and their values.

mod arithmetic;
mod atoms;
mod checker;
mod evaluate;
mod exact;
mod filter;
mod ltl;
mod operators;
mod question;
mod reachability;
mod scope;
mod selection;
mod series;
mod truncation;

pub(crate) use self::checker::Checker;
pub use self::question::Question;
pub(crate) use self::reachability::Reachability;
pub(crate) use self::scope::Scope;
pub(crate) use self::selection::Starts;
pub(crate) use self::series::Neighbours;
pub(crate) use self::truncation::Need;
