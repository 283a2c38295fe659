//! The files that automata are read from.

pub mod table;
