//! The files that chains are read from.

pub mod edge_list;
