//! What each sweep keeps of a range of inputs. Those that parts store are a file format.

pub mod avalanche;
pub mod binning;
pub mod compare;
pub mod distinct;
pub mod error;
pub mod histogram;
pub mod survey;
pub mod witness;
