//! Simulations and races on every device, against the reference and against exact answers.

use crate::common::{chains, weighted};
use proptest::prelude::*;
use statemill_markov::{Chain, Question, Race, RaceEnd, Simulation, SimulationResult, Walk};
use statemill_runtime::random::Stream;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Job, on_every_device};

/// A chain, a question, and a limit on the steps.
fn questions() -> impl Strategy<Value = (Chain, Question, u64)> {
    let max_steps = prop_oneof![0..20u64, Just(300)];
    (chains(), [0..100usize, 0..100, 0..100], max_steps, any::<bool>()).prop_map(
        |(mut chain, picks, max_steps, gathers)| {
            let states = chain.states().len();
            let [start, target, counted] = picks.map(|pick| (pick % states).to_string());
            let mut question = Question::new(start, [target]);
            chain
                .add_rewards("cost", (0..states).map(|state| 0.1 * (state % 5) as f64).collect())
                .unwrap();
            (question.count_visits, question.rewards) =
                gathers.then(|| (counted, "cost".into())).unzip();
            (chain, question, max_steps)
        },
    )
}

fn checked(context: &Context, chain: &Chain, job: &Simulation) -> SimulationResult {
    let answer = job.run(context, chain).unwrap().answer;
    assert_eq!(answer, job.run(&reference(), chain).unwrap().answer);
    answer.estimates[0].clone()
}

fn simulations_match_the_reference(context: &Context) {
    for_all(
        200,
        (questions(), 1..700u64, any::<u64>()),
        |((chain, question, max_steps), trials, seed)| {
            let mut job = Simulation::new(question, trials, seed);
            (job.max_steps, job.distribution) = (max_steps, job.question.rewards.is_some());
            checked(context, &chain, &job);
        },
    );
}

fn races_match_the_reference(context: &Context) {
    for_all(
        100,
        (questions(), 0..900u64, any::<u64>()),
        |((chain, question, max_steps), max_runs, seed)| {
            let mut job = Race::new(question, seed);
            (job.max_runs, job.max_steps) = (Some(max_runs), max_steps);
            assert_eq!(
                job.run(context, &chain).unwrap().answer,
                job.run(&reference(), &chain).unwrap().answer
            );
        },
    );
}

/// The sizes straddle what fits in a GPU's shared memory, and one row is as wide as the chain.
fn large_chains_match_the_reference(context: &Context) {
    for (states, widest) in [(150, 150), (600, 64), (600, 600), (5000, 3), (5000, 5000)] {
        let mut rows: Vec<_> =
            (0..states).map(|s| vec![(s + 1, 5), (s * 7 + 3, 2), (s / 2, 1)]).collect();
        rows[0] = (0..widest).map(|to| (to, to as u32 % 9 + 1)).collect();
        let mut job = Simulation::new(Question::new("0", ["77", "101"]), 300, 1);
        job.question.count_visits = Some("0".into());
        assert_eq!(checked(context, &weighted(&rows), &job).hits, 300);
    }
}

fn many_short_trials_match_the_reference(context: &Context) {
    let chain = coin();
    let answer =
        checked(context, &chain, &Simulation::new(Question::new("0", ["1"]), 1_000_003, 2));
    assert!((answer.hit_probability.estimate - 0.4).abs() < 0.002);
}

/// These outlast a GPU launch, so walkers are put aside and taken up again.
fn long_trials_match_the_reference(context: &Context) {
    let chain = weighted(&[vec![(0, 2_000_000), (1, 1)], vec![(1, 1)]]);
    let mut job = Simulation::new(Question::new("0", ["1"]), 9, 4);
    (job.max_steps, job.distribution) = (3_000_001, true);
    job.question.count_visits = Some("0".into());
    let answer = checked(context, &chain, &job);
    assert!(answer.censored > 0 && answer.steps.unwrap().max > 1 << 21);
}

/// Puts the threshold just below and just above the first draw, within its leading bits.
fn a_tie_is_broken_by_further_bits(context: &Context) {
    for seed in 0..20 {
        let leading = Stream::Steps.block(seed, 0, 0)[0] >> 16;
        let tail = f64::from(Stream::StepTails.block(seed, 0, 0)[0]) / 2f64.powi(32);
        // In the lower half of the draws, the first successor takes those below its probability.
        if leading >= 1 << 15 {
            continue;
        }
        for (margin, hits) in [(-1e-9, 0), (1e-9, 1)] {
            let p = (f64::from(leading) + tail + margin) / 2f64.powi(16);
            let chain = Chain::from_edges([("a", "win", p), ("a", "lose", 1.0 - p)]).unwrap();
            let job = Simulation::new(Question::new("a", ["win"]), 1, seed);
            assert_eq!(checked(context, &chain, &job).hits, hits);
        }
    }
}

/// A first draw below 2^-32 is a needle, so the seed was searched for.
fn a_probability_below_2_to_minus_32_is_honoured(context: &Context) {
    const SEED: u64 = 28798936867;
    let draw = f64::from(Stream::StepTails.block(SEED, 0, 0)[0]) / 2f64.powi(48);
    assert!(Stream::Steps.block(SEED, 0, 0)[0] >> 16 == 0 && draw < 2f64.powi(-33));
    for (p, hits) in [(0.999 * draw, 0), (1.001 * draw, 1)] {
        let chain = Chain::from_edges([("a", "win", p), ("a", "lose", 1.0 - p)]).unwrap();
        assert_eq!(
            checked(context, &chain, &Simulation::new(Question::new("a", ["win"]), 1, SEED)).hits,
            hits
        );
    }
}

fn a_precision_stops_at_the_same_trial(context: &Context) {
    let mut job = Simulation::new(Question::new("0", ["1"]), u64::MAX, 4);
    job.precision = Some(0.02);
    let answer = checked(context, &coin(), &job);
    assert_eq!((answer.trials, answer.precision_reached), (32768, Some(true)));
}

/// It wins with probability 0.4, after a mean of 1.2 steps.
fn coin() -> Chain {
    weighted(&[vec![(0, 1), (1, 2), (2, 3)], vec![(1, 1)], vec![(2, 1)]])
}

on_every_device!(
    simulations_match_the_reference,
    races_match_the_reference,
    large_chains_match_the_reference,
    many_short_trials_match_the_reference,
    long_trials_match_the_reference,
    a_tie_is_broken_by_further_bits,
    a_probability_below_2_to_minus_32_is_honoured,
    a_precision_stops_at_the_same_trial,
);

#[test]
fn nokotan_takes_1688_steps_and_512_runs() {
    let mut job = Simulation::new(Question::default(), 50_000, 7);
    (job.confidence, job.question.count_visits) = (0.9999, Some("Shi_1".into()));
    let answer = job.run(&Context::new(), &Chain::nokotan()).unwrap().answer;
    for (mean, exact) in [(answer.steps.unwrap(), 1688.0), (answer.visits.unwrap(), 512.0)] {
        assert!((mean.low.unwrap()..mean.high.unwrap()).contains(&exact), "{mean:?}");
    }
    let runs = |seed| Race::new(Question::default(), seed).run(&Context::new(), &Chain::nokotan());
    let total: u64 = (0..1000).map(|seed| runs(seed).unwrap().answer.runs.unwrap()).sum();
    assert!((450_000..575_000).contains(&total), "{total}");
}

#[test]
fn the_step_limit_is_exact_and_censoring_widens_the_interval() {
    let path = weighted(&[1, 2, 3, 4, 5, 5].map(|to| vec![(to, 1)]));
    let mut job = Simulation::new(Question::new("0", ["5"]), 10, 0);
    job.max_steps = 5;
    assert_eq!(checked(&Context::new(), &path, &job).hits, 10);
    job.max_steps = 4;
    let cut = checked(&Context::new(), &path, &job);
    assert_eq!((cut.censored, cut.total_steps), (10, 40));
    assert_eq!((cut.hit_probability.low, cut.hit_probability.high), (0.0, 1.0));
}

#[test]
fn a_race_says_why_it_has_no_winner() {
    let chain = weighted(&[vec![(0, 1_000_000_000), (1, 1)], vec![(2, 1)], vec![(2, 1)]]);
    let end = |start: &str, target: &str, max_steps| {
        let mut job = Race::new(Question::new(start, [target]), 0);
        (job.max_steps, job.max_runs) = (max_steps, Some(1000));
        let answer = job.run(&Context::new(), &chain).unwrap().answer;
        (answer.end, answer.runs, answer.failed_runs)
    };
    assert_eq!(end("1", "2", 9), (RaceEnd::Reached, Some(1), 0));
    assert_eq!(end("2", "0", 9), (RaceEnd::Unreachable, None, 0));
    assert_eq!(end("1", "2", 0), (RaceEnd::MaxSteps, None, 0));
    assert_eq!(end("0", "2", 9), (RaceEnd::MaxRuns, None, 1000));
}

#[test]
fn intervals_cover_the_truth_as_often_as_they_claim() {
    let (context, chain) = (Context::new(), coin());
    for precision in [None, Some(0.04)] {
        let mut covered = [0; 2];
        for seed in 0..1000 {
            let mut job = Simulation::new(
                Question::new("0", ["1"]),
                if precision.is_some() { u64::MAX } else { 2000 },
                seed,
            );
            (job.confidence, job.precision) = (0.9, precision);
            let SimulationResult { hit_probability, steps, .. } =
                *job.run(&context, &chain).unwrap().answer;
            covered[0] += u32::from((hit_probability.low..hit_probability.high).contains(&0.4));
            covered[1] += u32::from(
                (steps.unwrap().low.unwrap()..steps.unwrap().high.unwrap()).contains(&1.2),
            );
        }
        let expected = if precision.is_some() { 900..1001 } else { 870..935 };
        assert!(covered.iter().all(|count| expected.contains(count)), "{covered:?}");
    }
}

#[test]
fn the_distribution_of_steps_is_the_exact_one() {
    let mut job = Simulation::new(Question::new("0", ["1"]), 1_000_000, 5);
    job.distribution = true;
    let bins = job.run(&Context::new(), &coin()).unwrap().answer.distribution.clone().unwrap();
    for (bin, share) in
        bins.iter().zip(job.exact_shares(&Context::new(), &coin(), &bins).unwrap().unwrap())
    {
        let expected = if bin.first == 0 { 0.0 } else { 2.0 / 6f64.powi(bin.first as i32) };
        assert!(
            (share - expected).abs() < 1e-15
                && (bin.hits as f64 - 1e6 * share).abs() <= 5e3 * share.sqrt() + 2.0
        );
    }
}

#[test]
fn a_sample_path_is_a_trial() {
    let (context, chain) = (Context::new(), Chain::nokotan());
    let paths = Walk::new(Question::default(), 1 << 20, 6).run(&context, &chain).unwrap().answer;
    let path = paths.iter().next().unwrap();
    let trial = Simulation::new(Question::default(), 1, 6).run(&context, &chain).unwrap().answer;
    assert_eq!((path.hit(), path.states().len() as u128), (true, trial.total_steps + 1));
}
