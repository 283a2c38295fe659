//! Launching the searches: a lane for each small one, and a warp for each large one.

mod sampler;
mod solver;

pub use sampler::Sampler;
pub use solver::Solver;
use statemill_runtime::gpu::Source;

use crate::automaton::MAX_LENGTH;

fn source(name: &'static str, text: &'static str, states: usize) -> Source {
    Source::new(name, text)
        .header("automaton.cuh", include_str!("automaton.cuh"))
        .header("lane_search.cuh", include_str!("lane_search.cuh"))
        .header("warp_search.cuh", include_str!("warp_search.cuh"))
        .constant("u32 STATES", states)
        .constant("u32 MAX_LENGTH", MAX_LENGTH)
}
