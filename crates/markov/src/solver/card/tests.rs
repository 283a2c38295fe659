//! A GPU's values are the host's, once those are rounded.

use std::sync::OnceLock;

use statemill_runtime::backend::Backend;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::testing::{assert_compiles, for_all};
use statemill_runtime::{Context, Device};

use super::*;
use crate::solver::resources::Resources;
use crate::solver::{Accuracy, Driver, Limits};
use crate::space::{Matrix, Names, Space, Time};

const STATES: u32 = 12;

/// Some targets with their weights.
type Entries = Vec<(State, u32)>;

fn space_of(states: &[Vec<Entries>], is_process: bool) -> Space {
    let (mut matrix, mut choices) = (Matrix::with_capacity(0, 0), vec![0]);
    for rows in states {
        for entries in &rows[..if is_process { rows.len() } else { 1 }] {
            let total: u32 = entries.iter().map(|entry| entry.1).sum();
            let shares = entries.iter().map(|&(to, own)| (to, f64::from(own) / f64::from(total)));
            let (targets, weights): (Vec<_>, Vec<_>) = shares.unzip();
            matrix.push_merged(&targets, &weights, &mut Vec::new());
        }
        choices.push(matrix.len() as u32);
    }
    let mut space = Space::new(matrix, Time::Discrete, Names::Numbered { first: 0 });
    space.choices = is_process.then(|| choices.into());
    space
}

/// Returns whether the GPU had an answer that the graph alone does not give.
fn compare(context: &Context, space: &Space, query: &Query, optimum: Optimum) -> bool {
    let (gpu, roots) = (Gpu::of(context).unwrap(), &[0, 3]);
    let (backend, used_gpu) = (Backend::Gpu(gpu.clone()), OnceLock::new());
    let resources = Resources { context, limits: Limits::default(), backend, used_gpu };
    let effort = Effort::new(&resources, 1, 1e-6).unwrap();
    let rows = CardRows::upload(&gpu, space).unwrap();
    let card = Card::new(&rows, &effort);
    let found = match card.solve(query, Wanted { roots, optimum, wants_plan: false }) {
        Err(error) if error.is_limit() => return false,
        found => found.unwrap(),
    };
    let accuracy = Accuracy::Bounded { wants_tiny: true };
    let host = Driver::on_cpu(context, space).unwrap().optimize(query, optimum, roots, accuracy);
    let is_probability = !matches!(query, Query::Reward { .. });
    let round = |value: &Quantity| card.digits.round(value, is_probability).unwrap();
    assert_eq!(found, Vec::from_iter(host.unwrap().iter().map(round)));
    found[0].margin > 0.0
}

mod random_spaces_get_the_digits_of_the_host {
    use proptest::collection::vec;

    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        let context = &Context::new().with_device(Device::Gpu(0));
        let solved = [0; 3].map(Cell::new);
        let states = vec(vec(vec((0..STATES, 1..9u32), 1..4), 1..3), STATES as usize);
        for_all(24, (states, 0..8u32), |(states, kind): (Vec<Vec<Entries>>, u32)| {
            let space = &space_of(&states, kind & 1 == 1);
            let optimum = if kind & 2 == 0 { Optimum::Min } else { Optimum::Max };
            let path = &Until::eventually(space.marks(&[STATES - 1, STATES - 2]));
            let hold = crate::solver::qualitative::not(&space.marks(&[5]));
            let rewards = &Vec::from_iter((0..space.matrix.len()).map(|row| (row % 3) as f64));
            let queries = [
                Query::Until(Until { hold, is_negated: kind & 4 == 0, ..path.clone() }),
                Query::Reward { rewards, raised_by: 0.0, gathered: Gathered::UntilHit(path) },
                Query::Reward { rewards, raised_by: 0.0, gathered: Gathered::LongRun },
            ];
            for (query, count) in queries.iter().zip(&solved).take(3 - kind as usize % 2) {
                count.set(count.get() + u32::from(compare(context, space, query, optimum)));
            }
        });
        assert!(solved.iter().all(|count| count.get() >= 3), "{solved:?}");
    }
}

mod a_slow_walk_gets_the_digits_of_the_host {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        let step = |own: State| vec![vec![(own.saturating_sub(1), 1), ((own + 1).min(14), 1)]];
        let space = &space_of(&Vec::from_iter((0..15).map(step)), false);
        let (path, rewards) = (&Until::eventually(space.marks(&[14])), &[1.0; 15]);
        let query = Query::Reward { rewards, raised_by: 0.0, gathered: Gathered::UntilHit(path) };
        assert!(compare(&Context::new().with_device(Device::Gpu(0)), space, &query, Optimum::Max));
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_solver() {
    [attract::source(), enclose::source(), linear::source()].iter().for_each(assert_compiles);
}
