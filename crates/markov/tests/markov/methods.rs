//! Each of the solver's methods, against the others and against fractions.

use proptest::prelude::*;
use statemill_markov::{Chain, Check, Describe, Limits, Question, Solve};
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, DeviceKind, Job};

use crate::common::{assert_within_bound, checked, model, weighted};

/// A ring in which each state also has some links that `reach` so far.
fn ring(states: usize, links: usize, reach: usize, seed: u64) -> Vec<Vec<(usize, u32)>> {
    let mut random = seed;
    let mut draw = |bound: usize| {
        random = random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (random >> 33) as usize % bound
    };
    let row = |state: usize| {
        let link =
            |_| ((state + states + draw(2 * reach + 1) - reach) % states, 1 + draw(9) as u32);
        (0..links).map(link).chain([((state + 1) % states, 1)]).collect()
    };
    (0..states).map(row).collect()
}

fn from_all(target: &str) -> Solve {
    Solve::new(Question::new("all", [target]))
}

#[test]
fn sparse_elimination_is_within_its_bound_of_the_fractions() {
    for_all(
        12,
        (26..70usize, 1..3usize, 1..9usize, any::<u64>()),
        |(states, links, reach, seed)| {
            let chain = weighted(&ring(states, links, reach, seed));
            let job = from_all("0");
            let rounded = job.run_each(&Context::new(), &chain).unwrap().answer;
            let exact = job.with_exact(true).run_each(&Context::new(), &chain).unwrap().answer;
            for (rounded, exact) in rounded.iter().zip(&exact) {
                assert_within_bound(&rounded.mean_steps, exact.mean_steps.to_f64());
                assert_within_bound(&rounded.variance_steps, exact.variance_steps.to_f64());
            }
        },
    );
}

/// Kac's lemma ties the shares to the times of return, which another method finds.
#[test]
fn shares_and_returns_agree_on_either_side_of_each_switch() {
    for (states, links, reach) in [
        (24, 2, 9),
        (25, 2, 9),
        (400, 3, 200),
        (402, 3, 200),
        (450, 200, 225),
        (3000, 3, 4),
        (4000, 2, 2000),
    ] {
        let rows = ring(states, links, reach, 1);
        let chain = weighted(&rows);
        let shares =
            Describe::default().run(&Context::new(), &chain).unwrap().answer.stationary.unwrap();
        let share = &shares.iter().find(|(name, _)| name == "7").unwrap().1;
        let total: u32 = rows[7].iter().map(|link| link.1).sum();
        let mut job = Solve::default();
        job.question.targets = vec!["7".into()];
        job.question.start_distribution = rows[7]
            .iter()
            .map(|&(to, weight)| (to.to_string(), f64::from(weight) / f64::from(total)))
            .collect();
        let steps = job.run(&Context::new(), &chain).unwrap().answer.mean_steps;
        let long_run = Check::new("S=? [ \"7\" ]")
            .with_start("0")
            .run(&Context::new(), &chain)
            .unwrap()
            .answer
            .remove(0)
            .value
            .unwrap();
        for (other, error) in [
            (1.0 / (1.0 + steps.to_f64()), steps.relative_error()),
            (long_run.to_f64(), long_run.relative_error()),
        ] {
            let bound = share.relative_error() + error + 1e-15;
            assert!(
                (other / share.to_f64() - 1.0).abs() <= bound && bound < 1e-7,
                "{states}: {other} and {share:?}"
            );
        }
    }
}

#[test]
fn iteration_bounds_a_rare_exit_at_the_speed_of_mixing() {
    let rows = ring(3000, 3, 1500, 2);
    let names = Vec::from_iter((0..rows.len()).map(|state| state.to_string()));
    let links = rows.iter().zip(&names).flat_map(|(row, from)| {
        row.iter().map(|&(to, rate)| (&**from, &*names[to], f64::from(rate)))
    });
    let exits = [("5", "lost", 1e-20), ("5", "won", 3e-20)];
    let chain = Chain::from_rates(links.chain(exits)).unwrap();
    let limits = Limits::default().with_max_memory(1000).with_max_operations(10_000_000);
    let job = Check::new("P=? [ F \"won\" ]").with_start("9").with_limits(limits);
    assert_within_bound(
        &job.run(&Context::new(), &chain).unwrap().answer.remove(0).value.unwrap(),
        0.75,
    );
}

#[test]
fn a_queue_whose_far_end_underflows_has_its_long_run() {
    let chain = model(
        "ctmc module m n : [0..5000] init 5000; [] n<5000 -> 1 : (n'=n+1); [] n>0 -> 2 : (n'=n-1); endmodule",
    );
    assert_within_bound(
        &checked(&Context::new(), &chain, "S=? [ n>=40 ]").unwrap(),
        0.5f64.powi(40),
    );
}

#[test]
fn steps_that_are_cut_short_agree_with_all_of_them() {
    for_all(20, (3..30usize, any::<u64>(), 100..3000u64), |(states, seed, steps)| {
        let rows = ring(states, 2, states / 2, seed);
        let mut within = vec![0.0; states];
        for _ in 0..steps {
            within[0] = 1.0;
            let mean = |row: &Vec<(usize, u32)>| {
                let total: u32 = row.iter().map(|link| link.1).sum();
                row.iter()
                    .map(|&(to, weight)| within[to] * f64::from(weight) / f64::from(total))
                    .sum::<f64>()
            };
            within = rows.iter().map(mean).collect();
        }
        let job = Solve::new(Question::new("1", ["0"])).with_within(steps);
        let found =
            job.run(&Context::new(), &weighted(&rows)).unwrap().answer.within_probability.unwrap();
        assert!(
            (found.to_f64() - within[1]).abs() <= found.absolute_error() + 1e-15 * steps as f64
        );
    });
}

fn fronts_and_products_have_the_reference_s_bits(context: &Context) {
    let chain = model(
        "ctmc module m x : [0..40]; y : [0..40];
           [] x<40 -> 1+y/7 : (x'=x+1); [] x>0 -> 3 : (x'=x-1); [] y<40 -> 1.1 : (y'=y+1); [] y>0 & x>2 -> 1 : (y'=y-1);
         endmodule",
    );
    let job = Solve::new(Question::new("x<2", ["x=40 & y=40"])).with_horizons(vec![0.5, 3.0]);
    let plain = job.run_each(&reference(), &chain).unwrap();
    let fast = job.run_each(context, &chain).unwrap();
    assert_eq!(plain.answer, fast.answer);
    assert_eq!(plain.run.device, DeviceKind::Reference);
    assert_eq!(fast.run.device == DeviceKind::Gpu, context.device().is_gpu());
}

statemill_runtime::on_every_device!(fronts_and_products_have_the_reference_s_bits);

#[test]
fn threads_share_sweeps_and_products_without_changing_a_bit() {
    let chain = weighted(&ring(70_000, 2, 35_000, 3));
    let job = Check::new("T=? [ F \"0\" ]; P=? [ F<=60 \"0\" ]").with_start("9");
    let [one, three] = [1, 3].map(|threads| {
        job.run(&Context::new().with_threads(threads.try_into().unwrap()), &chain).unwrap().answer
    });
    assert_eq!(one, three);
}
