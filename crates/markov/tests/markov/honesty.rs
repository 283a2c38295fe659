//! Estimates where a rare event or a cut-off trial would mislead a plain interval.

use statemill_markov::{Chain, Estimates, Question, Reading, Simulation, Source, Tracing};
use statemill_runtime::testing::reference;
use statemill_runtime::{Context, Job, Result, on_every_device};

use crate::common::refusal;

/// It costs 10, and one time in `1 / p` another `100 / p`, so 110 on average.
fn risky(p: f64) -> Source {
    source(&format!(
        "dtmc module m s : [0..2]; [] s=0 -> {p} : (s'=1) + 1-{p} : (s'=2); [] s>0 -> (s'=2); endmodule
         rewards s=0 : 10; s=1 : 100/{p}; endrewards"
    ))
}

fn source(text: &str) -> Source {
    Source::read("in.prism", text.as_bytes(), &Reading::new()).unwrap()
}

fn job(property: &str, seed: u64) -> Simulation {
    Simulation::default().with_question(Question::of_property(property)).with_seed(seed)
}

fn run(source: &Source, job: &Simulation) -> Result<Estimates> {
    job.run(&Context::new(), source).map(|report| report.answer)
}

#[test]
fn a_rare_cost_does_not_fool_an_interval_or_a_test() {
    let (context, source) = (Context::new(), risky(1e-3));
    let mut unseen = 0;
    for seed in 0..300 {
        let run = |job: Simulation| job.run(&context, &source).unwrap().answer;
        for found in [
            run(job("R=? [ C<=2 ]", seed).with_trials(1000)),
            run(job("R=? [ F s=2 ]", seed).with_trials(1000).with_reward_range([10.0, 100_010.0])),
            run(job("R=? [ C<=2 ]", seed).with_precision(1000.0)),
        ] {
            let reward = found.reward.unwrap();
            assert!(
                !reward.approximate && (reward.low.unwrap()..reward.high.unwrap()).contains(&110.0)
            );
            unseen += u32::from(reward.mean == 10.0);
        }
        assert_ne!(
            run(job("R<=20 [ C<=2 ]", seed).with_trials(4096)).test.unwrap().holds,
            Some(true)
        );
    }
    assert!(unseen > 100, "{unseen}");
    assert_eq!(run(&source, &job("R<=20 [ C<=2 ]", 1)).unwrap().test.unwrap().holds, Some(false));
}

#[test]
fn an_unbounded_reward_is_approximate_and_is_not_tested() {
    let source = risky(1e-5);
    for direct in [false, true] {
        let found =
            run(&source, &job("R=? [ F s=2 ]", 1).with_precision(1e9).with_direct(direct)).unwrap();
        assert!(found.trials > 1024 && found.reward.unwrap().approximate);
        assert!(found.reward.unwrap().standard_deviation > Some(0.0));
    }
    let constant =
        run(&source, &job("T=? [ F s>0 ]", 1).with_precision(1.0).with_trials(5000)).unwrap();
    assert_eq!((constant.trials, constant.precision_reached), (5000, Some(false)));
    for test in ["R<=20 [ F s=2 ]", "T<=3 [ F s=2 ]"] {
        assert!(refusal(run(&source, &job(test, 1))).contains("reward_range"));
    }
    let stated = run(&source, &job("T<=1.5 [ F s=2 ]", 1).with_reward_range([1.0, 2.0])).unwrap();
    assert_eq!(stated.test.unwrap().holds, Some(true));
}

#[test]
fn a_range_follows_from_the_variables_and_the_bound() {
    // One trial says nothing, so its interval is the range.
    let range = |time: &str, rewards: &str, property: &str| {
        let text = format!(
            "{time} module m x : [0..3]; big : [0..1000000]; n : int; [go] true -> 1 : (x'=3-x); endmodule
             rewards {rewards} endrewards"
        );
        let reward = run(&source(&text), &job(property, 1).with_trials(1)).unwrap().reward.unwrap();
        (!reward.approximate).then(|| [reward.low.unwrap(), reward.high.unwrap()])
    };
    assert_eq!(range("dtmc", "x=0 : 5; x>0 : -1/x;", "R=? [ I=4 ]"), Some([-1.0, 5.0]));
    assert_eq!(range("dtmc", "true : x+1; [go] x=0 : 2;", "R=? [ C<=10 ]"), Some([10.0, 60.0]));
    assert_eq!(range("ctmc", "x>1 : 2*big; true : x/2;", "R=? [ C<=2 ]"), Some([0.0, 4_000_003.0]));
    assert_eq!(range("ctmc", "n>0 : 1;", "R=? [ C<=2 ]"), Some([0.0, 2.0]));
    assert_eq!(range("ctmc", "[go] true : 1;", "R=? [ C<=2 ]"), None);
    assert_eq!(range("dtmc", "true : n;", "R=? [ I=2 ]"), None);
}

fn a_trial_outside_the_stated_range_ends_the_job(context: &Context) {
    let job = job("R<=20 [ F s=2 ]", 1).with_reward_range([0.0, 50.0]);
    let [fast, plain] =
        [context, &reference()].map(|context| refusal(job.run(context, &risky(0.01))));
    assert!(fast == plain && fast.contains("the reward 10010.0, outside"), "{fast}");
}

on_every_device!(a_trial_outside_the_stated_range_ends_the_job);

#[test]
fn trials_that_are_cut_off_leave_one_side_open() {
    let edges = [("a", "a", 0.99), ("a", "b", 0.01)];
    for (chain, truth) in
        [(Chain::from_edges(edges), 100.0), (Chain::from_rates([edges[1]]), 100.0)]
    {
        let mut chain = chain.unwrap();
        chain.add_rewards("loss", vec![-1.0, 0.0]).unwrap();
        let question = Question::new("a", ["b"]).with_rewards("loss").with_count_visits("a");
        let job = Simulation::new(question, 2000, 1).with_max_steps(100);
        let found = job.run(&Context::new(), &chain).unwrap().answer;
        let reward = found.reward.unwrap();
        assert!((reward.low.unwrap()..reward.high.unwrap()).contains(&-truth), "{reward:?}");
        for mean in [found.steps.unwrap(), found.visits.unwrap()] {
            assert_eq!(mean.high == Some(f64::INFINITY), !chain.is_continuous());
        }
    }
}

#[test]
fn a_trace_allows_for_the_trials_that_are_cut_off() {
    let births = source("ctmc module m n : [0..999]; [] true -> 4 : (n'=n+1); endmodule");
    let job = Simulation::new(Question::default(), 4000, 1).with_max_steps(9);
    let trace = run(&births, &job.with_trace(Tracing::new(["n"], 20.0).with_points(11)))
        .unwrap()
        .trace
        .unwrap();
    let series = &trace.series[0];
    for (point, time) in trace.times.iter().enumerate() {
        assert!((series.low[point].unwrap()..=series.high[point].unwrap()).contains(&(4.0 * time)));
    }
    assert!(series.mean[1] < 7.0 && series.quantiles[1] == [None; 5]);
    assert_eq!((trace.trials[10], series.low[10], series.high[10]), (0, Some(0.0), Some(999.0)));
}
