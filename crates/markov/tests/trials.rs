//! Simulations and races on every device, against the reference and against exact answers.

use proptest::prelude::*;
use statemill_markov::{
    Chain, Question, Race, RaceEnd, Simulation, SimulationResult, race, simulate,
};
use statemill_runtime::random::Stream;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, on_every_device};

/// A chain on the states "0", "1", ... whose rows are lists of destinations and weights.
fn weighted(rows: &[Vec<(usize, u32)>]) -> Chain {
    let names: Vec<String> = (0..rows.len()).map(|state| state.to_string()).collect();
    let edges = rows.iter().zip(&names).flat_map(|(row, from)| {
        let (names, total) =
            (&names, row.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>());
        row.iter().map(move |&(to, weight)| {
            (&**from, &*names[to % names.len()], f64::from(weight) / total)
        })
    });
    Chain::from_edges(edges).unwrap()
}

fn chains() -> impl Strategy<Value = Chain> {
    let row = prop::collection::vec((0..100usize, 1..20u32), 1..7);
    prop::collection::vec(row, 1..12).prop_map(|rows| weighted(&rows))
}

fn questions() -> impl Strategy<Value = (Chain, Question, Option<String>)> {
    let max_steps = prop_oneof![0..14u64, Just(300)];
    (chains(), [0..100usize, 0..100, 0..100], max_steps, any::<bool>()).prop_map(
        |(chain, picks, max_steps, counts)| {
            let [start, target, counted] =
                picks.map(|pick| (pick % chain.states().len()).to_string());
            let mut question = Question::new(start, [target]);
            question.max_steps = max_steps;
            (chain, question, counts.then_some(counted))
        },
    )
}

fn checked(context: &Context, chain: &Chain, job: &Simulation) -> SimulationResult {
    let answer = simulate(context, chain, job).unwrap().answer;
    assert_eq!(answer, simulate(&reference(), chain, job).unwrap().answer);
    answer
}

fn simulations_match_the_reference(context: &Context) {
    for_all(
        200,
        (questions(), 1..700u64, any::<u64>()),
        |((chain, question, counted), trials, seed)| {
            let mut job = Simulation::new(question, trials, seed);
            job.count_visits = counted;
            checked(context, &chain, &job);
        },
    );
}

fn races_match_the_reference(context: &Context) {
    for_all(
        100,
        (questions(), 0..900u64, any::<u64>()),
        |((chain, question, _), max_runs, seed)| {
            let mut job = Race::new(question, seed);
            job.max_runs = Some(max_runs);
            assert_eq!(
                race(context, &chain, &job).unwrap().answer,
                race(&reference(), &chain, &job).unwrap().answer
            );
        },
    );
}

/// The sizes straddle what fits in a GPU's shared memory, and one row is as wide as the chain.
fn large_chains_match_the_reference(context: &Context) {
    for states in [150, 600, 5000] {
        let mut rows: Vec<_> =
            (0..states).map(|s| vec![(s + 1, 5), (s * 7 + 3, 2), (s / 2, 1)]).collect();
        rows[0] = (0..states).map(|to| (to, to as u32 % 9 + 1)).collect();
        let mut job = Simulation::new(Question::new("0", ["77", "101"]), 300, 1);
        job.count_visits = Some("0".into());
        assert_eq!(checked(context, &weighted(&rows), &job).hits, 300);
    }
}

fn many_short_trials_match_the_reference(context: &Context) {
    let chain = weighted(&[vec![(0, 1), (1, 2), (2, 3)], vec![(1, 1)], vec![(2, 1)]]);
    let answer =
        checked(context, &chain, &Simulation::new(Question::new("0", ["1"]), 1_000_003, 2));
    assert!((answer.hit_probability.estimate - 0.4).abs() < 0.002);
}

/// These outlast a GPU launch, so walkers are put aside and taken up again.
fn long_trials_match_the_reference(context: &Context) {
    let chain = weighted(&[vec![(0, 300_000), (1, 1)], vec![(1, 1)]]);
    let mut job = Simulation::new(Question::new("0", ["1"]), 9, 3);
    job.question.max_steps = 400_001;
    job.count_visits = Some("0".into());
    let answer = checked(context, &chain, &job);
    assert!(answer.censored > 0 && answer.steps.unwrap().max > 1 << 17);
}

/// Puts the threshold just below and just above the first draw, within its leading 32 bits.
fn a_tie_is_broken_by_further_bits(context: &Context) {
    for seed in 0..20 {
        let leading = Stream::Steps.block(seed, 0, 0)[0];
        let tail = f64::from(Stream::StepTails.block(seed, 0, 0)[0]) / 2f64.powi(32);
        // In the lower half of the draws, the first successor takes those below its probability.
        if leading >= 1 << 31 {
            continue;
        }
        for (margin, hits) in [(-1e-4, 0), (1e-4, 1)] {
            let p = (f64::from(leading) + tail + margin) / 2f64.powi(32);
            let chain = Chain::from_edges([("a", "win", p), ("a", "lose", 1.0 - p)]).unwrap();
            let job = Simulation::new(Question::new("a", ["win"]), 1, seed);
            assert_eq!(checked(context, &chain, &job).hits, hits);
        }
    }
}

on_every_device!(
    simulations_match_the_reference,
    races_match_the_reference,
    large_chains_match_the_reference,
    many_short_trials_match_the_reference,
    long_trials_match_the_reference,
    a_tie_is_broken_by_further_bits,
);

#[test]
fn nokotan_takes_1688_steps_and_512_runs() {
    let mut job = Simulation::new(Question::nokotan(), 50_000, 7);
    (job.confidence, job.count_visits) = (0.9999, Some("Shi_1".into()));
    let answer = simulate(&Context::new(), &Chain::nokotan(), &job).unwrap().answer;
    for (mean, exact) in [(answer.steps.unwrap(), 1688.0), (answer.visits.unwrap(), 512.0)] {
        assert!((mean.low.unwrap()..mean.high.unwrap()).contains(&exact), "{mean:?}");
    }
    let runs =
        |seed| race(&Context::new(), &Chain::nokotan(), &Race::new(Question::nokotan(), seed));
    let total: u64 = (0..1000).map(|seed| runs(seed).unwrap().answer.runs.unwrap()).sum();
    assert!((450_000..575_000).contains(&total), "{total}");
}

#[test]
fn the_step_limit_is_exact_and_censoring_widens_the_interval() {
    let path = weighted(&[1, 2, 3, 4, 5, 5].map(|to| vec![(to, 1)]));
    let mut job = Simulation::new(Question::new("0", ["5"]), 10, 0);
    job.question.max_steps = 5;
    assert_eq!(checked(&Context::new(), &path, &job).hits, 10);
    job.question.max_steps = 4;
    let cut = checked(&Context::new(), &path, &job);
    assert_eq!((cut.censored, cut.total_steps), (10, 40));
    assert_eq!((cut.hit_probability.low, cut.hit_probability.high), (0.0, 1.0));
}

#[test]
fn a_race_says_why_it_has_no_winner() {
    let chain = weighted(&[vec![(0, 1_000_000_000), (1, 1)], vec![(2, 1)], vec![(2, 1)]]);
    let end = |start: &str, target: &str, max_steps| {
        let mut job = Race::new(Question::new(start, [target]), 0);
        (job.question.max_steps, job.max_runs) = (max_steps, Some(1000));
        let answer = race(&Context::new(), &chain, &job).unwrap().answer;
        (answer.end, answer.runs, answer.failed_runs)
    };
    assert_eq!(end("1", "2", 9), (RaceEnd::Reached, Some(1), 0));
    assert_eq!(end("2", "0", 9), (RaceEnd::Unreachable, None, 0));
    assert_eq!(end("1", "2", 0), (RaceEnd::MaxSteps, None, 0));
    assert_eq!(end("0", "2", 9), (RaceEnd::MaxRuns, None, 1000));
}
