//! Launching the searches: a lane for each small one, and a warp for each large one.

mod sampler;
pub mod schedule;
mod solver;

pub use sampler::Sampler;
pub use solver::Solver;
use statemill_runtime::gpu::Source;

use crate::lengths::MAX_LENGTH;

pub fn source(name: &'static str, text: &'static str, states: usize) -> Source {
    Source::new(name, text)
        .header("automaton.cuh", include_str!("automaton.cuh"))
        .header("warp_search.cuh", include_str!("warp_search.cuh"))
        .constant("u32 STATES", states)
        .constant("u32 MAX_LENGTH", MAX_LENGTH)
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::assert_compiles;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_every_kind_of_search() {
        assert_compiles(&solver::source());
        for states in [1, 8, 12, 16] {
            assert_compiles(&sampler::source(states));
        }
    }
}
