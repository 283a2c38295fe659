//! What each sweep keeps of a range of inputs. Those that parts store are a file format.

pub mod avalanche;
pub mod binning;
pub mod compare;
pub mod distinct;
pub mod error;
pub mod histogram;
pub mod steps;
pub mod survey;
pub mod witness;

/// A tally that names inputs by their positions. Within a page those are lanes.
pub trait Located {
    /// Makes positions of the lanes of a page with this `origin`.
    fn move_by(&mut self, _origin: u64) {}
}
