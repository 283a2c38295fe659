//! Bounded values against fractions, closed forms and simulation.

use crate::common::{chains, weighted};
use statemill_markov::{Chain, Describe, Quantity, Question, Simulation, Solution, Solve};
use statemill_runtime::testing::for_all;
use statemill_runtime::{Context, Job};

fn solved(chain: &Chain, job: &Solve) -> Solution {
    job.run(&Context::new(), chain).unwrap().answer
}

fn assert_near(quantity: &Quantity, truth: f64) {
    let (value, error) = (quantity.to_f64(), quantity.relative_error());
    assert!(
        value == truth || (value - truth).abs() <= (error + 4e-16) * truth,
        "{value}, not {truth} within {error}"
    );
}

/// A walk on 0..=`top` that stays at both ends.
fn ruin(top: usize, up: u32, down: u32) -> Chain {
    weighted(&Vec::from_iter(
        (0..=top)
            .map(|s| if s % top == 0 { vec![(s, 1)] } else { vec![(s + 1, up), (s - 1, down)] }),
    ))
}

#[test]
fn doubles_are_within_their_bound_of_the_fractions() {
    for_all(
        300,
        (chains(), [0..99usize, 0..99, 0..99], 0..400u64),
        |(mut chain, picks, within)| {
            let states = chain.states().len();
            let [start, target, counted] = picks.map(|pick| (pick % states).to_string());
            chain
                .add_rewards("cost", (0..states).map(|state| (state % 3) as f64 / 4.0).collect())
                .unwrap();
            let mut job = Solve::new(Question::new(start, [target]));
            (job.within, job.question.count_visits, job.question.rewards) =
                (Some(within % (within / 10 + 3)), Some(counted), Some("cost".into()));
            let values = |s: Solution| {
                [
                    s.hit_probability,
                    s.mean_steps,
                    s.variance_steps,
                    s.within_probability.unwrap(),
                    s.mean_visits.unwrap(),
                    s.mean_reward.unwrap(),
                ]
            };
            let rounded = values(solved(&chain, &job));
            job.exact = true;
            for (value, exact) in rounded.iter().zip(values(solved(&chain, &job))) {
                assert_near(value, exact.to_f64());
                assert!(value.relative_error() < 1e-9);
            }
        },
    );
}

#[test]
fn simulation_agrees_with_the_solution() {
    for_all(60, (chains(), 0..99usize), |(mut chain, pick)| {
        let states = chain.states().len();
        chain.add_rewards("cost", (0..states).map(|state| state as f64).collect()).unwrap();
        let mut question = Question::new("0", [(pick % states).to_string()]);
        (question.count_visits, question.rewards) = (Some("0".into()), Some("cost".into()));
        let exact = solved(&chain, &Solve::new(question.clone()));
        let mut job = Simulation::new(question, 20_000, 1);
        job.confidence = 0.999_999;
        let found = job.run(&Context::new(), &chain).unwrap().answer;
        let holds = |truth: &Quantity, low: f64, high: f64| {
            truth.to_f64().is_infinite() || (low - 1e-9..=high + 1e-9).contains(&truth.to_f64())
        };
        assert!(holds(
            &exact.hit_probability,
            found.hit_probability.low,
            found.hit_probability.high
        ));
        assert!(found.visits.is_none_or(|mean| holds(
            &exact.mean_visits.unwrap(),
            mean.low.unwrap(),
            mean.high.unwrap()
        )));
        assert!(found.reward.is_none_or(|mean| holds(
            &exact.mean_reward.unwrap(),
            mean.low.unwrap(),
            mean.high.unwrap()
        )));
    });
}

#[test]
fn a_long_fair_game_has_its_closed_form() {
    let (chain, [a, b]) = (ruin(20_000, 1, 1), [7000.0, 13_000.0]);
    assert_near(
        &solved(&chain, &Solve::new(Question::new("7000", ["20000"]))).hit_probability,
        0.35,
    );
    let either = solved(&chain, &Solve::new(Question::new("7000", ["0,20000"])));
    assert_near(&either.mean_steps, a * b);
    assert_near(&either.variance_steps, a * b * (a * a + b * b - 2.0) / 3.0);
}

#[test]
fn values_out_of_a_double_s_range_are_not_zero_or_one() {
    let chain = ruin(2001, 1, 2);
    let win = solved(&chain, &Solve::new(Question::new("1", ["2001"]))).hit_probability;
    assert!(
        win.to_string().starts_with("4.354904908108") && win.to_string().ends_with("e-603"),
        "{win}"
    );
    assert_eq!(
        solved(&chain, &Solve::new(Question::new("1", ["0"]))).hit_probability.to_f64(),
        1f64.next_down()
    );
}

#[test]
fn a_tiny_variance_survives_beside_a_large_mean() {
    let mut rows = Vec::from_iter((0..5000).map(|state| vec![(state + 1, 1)]));
    rows[0].push((0, 0));
    rows.push(vec![(5000, 1)]);
    let job = Solve::new(Question::new("0", ["5000"]));
    assert_eq!(solved(&weighted(&rows), &job).variance_steps.to_f64(), 0.0);
    rows[0] = vec![(1, 999_999_999), (2, 1)];
    assert_near(&solved(&weighted(&rows), &job).variance_steps, 1e-9 * (1.0 - 1e-9));
}

#[test]
fn a_huge_number_of_steps_is_reached_by_squaring() {
    let chain = Chain::from_edges([("a", "b", 1e-12), ("a", "a", 1.0 - 1e-12)]).unwrap();
    let mut job = Solve::new(Question::new("a", ["b"]));
    job.within = Some(1_000_000_000_000);
    let found = solved(&chain, &job).within_probability.unwrap().to_f64();
    assert!((found / (1.0 - (-1f64).exp()) - 1.0).abs() < 1e-9, "{found}");
}

/// Every state leaves with probability 1/50, and the rest is so tangled that elimination fills up.
fn tangle(states: usize) -> Chain {
    let row = |s: usize| {
        vec![
            ((s * 7 + 1) % states, 20),
            ((s * s + 3) % states, 19),
            ((s + 1) % states, 10),
            (states, 1),
        ]
    };
    weighted(&Vec::from_iter((0..states).map(row).chain([vec![(states, 1)]])))
}

#[test]
fn iteration_takes_over_where_elimination_fills_up() {
    let mut job = Solve::new(Question::new("0", ["5000"]));
    let answer = solved(&tangle(5000), &job);
    assert_near(&answer.mean_steps, 50.0);
    assert_near(&answer.variance_steps, 49.0 * 50.0);
    job.question.count_visits = Some("5,6".into());
    let visits = solved(&tangle(5000), &job).mean_visits.unwrap();
    let one_thread = Context::new().with_threads(1.try_into().unwrap());
    assert_eq!(job.run(&one_thread, &tangle(5000)).unwrap().answer.mean_visits.unwrap(), visits);
}

#[test]
fn the_solver_says_when_it_cannot_get_there() {
    let mut job = Solve::new(Question::new("7000", ["20000"]));
    (job.limits.max_memory, job.limits.max_operations) = (Some(1000), 1000);
    let error = job.run(&Context::new(), &ruin(20_000, 1, 1)).unwrap_err().to_string();
    assert!(
        error.contains("has not converged") && error.contains("past the memory limit"),
        "{error}"
    );
}

#[test]
fn a_stationary_distribution_stays_as_it_is() {
    for_all(200, chains(), |chain| {
        let mut job = Describe::default();
        let rounded = job.run(&Context::new(), &chain).unwrap().answer;
        job.exact = true;
        let exact = job.run(&Context::new(), &chain).unwrap().answer;
        for (class, members) in rounded.recurrent_classes.iter().enumerate() {
            for (share, fraction) in
                rounded.class_distributions[class].iter().zip(&exact.class_distributions[class])
            {
                assert_near(share, fraction.to_f64());
            }
            let job = statemill_markov::Check::new(format!("S=? [ \"{}\" ]", members[0]));
            let value = job
                .with_start(&members[0])
                .run(&Context::new(), &chain)
                .unwrap()
                .answer
                .remove(0)
                .value;
            assert_near(&value.unwrap(), exact.class_distributions[class][0].to_f64());
        }
    });
}

#[test]
fn classes_have_their_periods() {
    let rows = [
        vec![(1, 1), (6, 1)],
        vec![(2, 1), (4, 1)],
        vec![(3, 1)],
        vec![(4, 1)],
        vec![(1, 1)],
        vec![(5, 1)],
        vec![(5, 1), (0, 1)],
    ];
    let answer = Describe::default().run(&Context::new(), &weighted(&rows)).unwrap().answer;
    assert_eq!(
        (answer.periods, answer.absorbing, answer.stationary),
        (vec![2, 1], vec!["5".into()], None)
    );
    assert_eq!(answer.transient_classes, [["0", "6"]]);
}
