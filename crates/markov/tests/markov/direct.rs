//! Direct simulations on every device, against the reference and against the solver.

use proptest::prelude::*;
use statemill_markov::{
    Chain, Estimates, Question, Reading, Simulation, SimulationResult, Solve, Source, Study,
    Tracing, Walk,
};
use statemill_runtime::parts::{Shard, Share};
use statemill_runtime::random::Stream;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Job, Result, SplitJob, on_every_device};

use crate::common::{checked, model, refusal};

fn source(text: &str) -> Source {
    Source::read("in.prism", text.as_bytes(), &Reading::new()).unwrap()
}

fn job(properties: &str, trials: u64, seed: u64) -> Simulation {
    Simulation::new(Question::of_property(properties), trials, seed).with_direct(true)
}

fn run(source: &Source, job: &Simulation) -> Result<Estimates> {
    job.run(&Context::new(), source).map(|report| report.answer)
}

fn estimate(text: &str, job: &Simulation) -> SimulationResult {
    run(&source(text), job).unwrap().estimates.remove(0)
}

/// The answer or the message, which must be the reference's.
#[track_caller]
fn compared(context: &Context, source: &Source, job: &Simulation) -> Result<Estimates, String> {
    let [fast, plain] = [context, &reference()].map(|context| match job.run(context, source) {
        Ok(report) => Ok(report.answer),
        error => Err(refusal(error)),
    });
    assert_eq!(fast, plain);
    fast
}

/// Three modules with a variable each. A sound one keeps them in range and has proper weights.
fn models(is_sound: bool) -> impl Strategy<Value = String> {
    let command = [(); 7].map(|()| 0..99usize).prop_map(move |picks| {
        let pick = |place: usize, options: &[&'static str]| options[picks[place] % options.len()];
        let guards = [
            "true",
            "X<3",
            "X>0",
            "X=1",
            "X!=1",
            "X=Y",
            "X<Y",
            "!(X<=Y)",
            "Y>0 & X<2",
            "X=0 | Y=3",
        ];
        let values =
            ["min(X+1,3)", "max(X-1,0)", "0", "3", "X", "Y", "mod(X+Y,4)", "3-X", "(X<Y ? Y : 1)"];
        let values = [&values[..], if is_sound { &[] } else { &["X+1", "mod(3,Y)"] }].concat();
        let shares = ["0.5", "0.3", "1", "X/3", "1/(Y+2)", "pow(0.5,Y)", "pow(X/4,1.5)"];
        let shares = [&shares[..], if is_sound { &[] } else { &["X/2"] }].concat();
        let [first, second] = [3, 4].map(|place| format!("(X'={})", pick(place, &values)));
        let share = pick(5, &shares);
        let updates = match picks[6] % 3 {
            0 => first,
            1 => format!("{share} : {first} + 1-{share} : {second}"),
            _ => format!("{share}/2 : {first} + 1-{share} : true + {share}/2 : {second}"),
        };
        let action = pick(0, &["", "", "a", "b"]);
        format!("[{action}] ({}) & ({}) -> {updates};\n", pick(1, &guards), pick(2, &guards[..3]))
    });
    let module = prop::collection::vec(command, 1..5).prop_map(|commands| commands.concat());
    (any::<bool>(), [module.clone(), module.clone(), module]).prop_map(|(is_continuous, bodies)| {
        let modules =
            bodies.iter().zip([["x", "y"], ["y", "z"], ["z", "x"]]).map(|(body, [own, other])| {
                let body = body.replace('X', own).replace('Y', other);
                format!("module m{own} {own} : [0..3] init 1;\n{body}endmodule\n")
            });
        let action = if bodies.concat().contains("[a]") { "[a] y>0 : 2;" } else { "" };
        format!(
            "{}\n{}rewards x>0 : x-z/2; [] true : 0.5; {action} endrewards",
            if is_continuous { "ctmc" } else { "dtmc" },
            String::from_iter(modules)
        )
    })
}

const BOUNDED: [&str; 9] = [
    "P=? [ F<=4 x=3 ]",
    "P=? [ y>0 U[2,5] x!=z ]",
    "P=? [ G[1,3] z<3 ]",
    "P=? [ x=1 W<=3 y=0 ]",
    "P=? [ X x=1 & y=1 ]",
    "P=? [ F=3 \"deadlock\" | \"init\" ]",
    "R=? [ C<=5 ]",
    "R=? [ I=2 ]",
    "R=? [ C<=0 ]",
];
const UNBOUNDED: [&str; 3] = ["R=? [ F x+y=4 ]", "T=? [ F z=0 ]", "P=? [ x<3 U>=2 y=2 ]"];

/// A job that gathers all there is.
fn everything(trials: u64, seed: u64) -> Simulation {
    let mut job = job(&[&BOUNDED[..], &UNBOUNDED].concat().join(";"), trials, seed);
    job.max_steps = 12;
    job.distribution = true;
    job.question.count_visits = Some("x=y".into());
    job.with_trace(Tracing::new(["x,y>z", "1234567*x-2000001*y"], 6.0).with_points(4))
}

#[test]
fn random_models_match_the_reference() {
    let cases = (prop_oneof![models(true), models(false)], 0..24usize, any::<u64>());
    for_all(250, cases, |(text, pick, seed)| {
        let mut job = everything(40, seed);
        if let Some(alone) = BOUNDED.iter().chain(&UNBOUNDED).nth(pick) {
            job.question.property = Some(alone.to_string());
            job.trace = Tracing::default();
        }
        if let Err(message) = compared(&Context::new(), &source(&text), &job) {
            assert!(message.contains("in trial"), "{message}");
        }
    });
}

#[test]
fn random_models_match_the_solver() {
    for_all(40, (models(true), any::<u64>()), |(text, seed)| {
        let mut job = job(&BOUNDED.join(";"), 4000, seed);
        job.confidence = 1.0 - 1e-6;
        let chain = model(&text);
        for (found, property) in run(&source(&text), &job).unwrap().estimates.iter().zip(BOUNDED) {
            let truth = checked(&Context::new(), &chain, property).unwrap().to_f64();
            let headline = found.headline();
            // Actions in continuous time have no bounded reward, and so only an approximate interval.
            let margin = if headline.is_approximate { 0.01 } else { 1e-12 };
            let interval = headline.low.unwrap() - margin..headline.high.unwrap() + margin;
            assert!(
                interval.contains(&truth),
                "{property} is {truth}, not {interval:?}, in {text}"
            );
        }
    });
}

const MIXED: &str = "
    module mx x : [0..3] init 1;
        [] x<3 -> 0.4 : (x'=x+1) + 0.6 : true;
        [a] x>0 -> x/4 : (x'=x-1) + 1-x/4 : (x'=3);
        [a] x=y -> (x'=0);
    endmodule
    module my y : [0..3] init 1;
        [a] y<3 -> pow(0.5, x+0.5) : (y'=y+1) + 1-pow(0.5, x+0.5) : (y'=mod(y+z, 3));
    endmodule
    module mz z : [0..3] init 1;
        [] z>0 & y>0 -> 0.3 : (z'=z-1) + 0.7 : (z'=floor(log(2*x+2, 2)));
    endmodule
    rewards x>0 : x-z/2; [a] true : 2; endrewards";

fn synchronized_models_match_the_reference(context: &Context) {
    for time in ["dtmc", "ctmc"] {
        let found = compared(context, &source(&format!("{time} {MIXED}")), &everything(1301, 1));
        assert!(found.unwrap().estimates[0].hits > 100);
    }
}

/// Its first command is long enough for a table, and its trials outlast a launch of a GPU.
fn long_trials_match_the_reference(context: &Context) {
    let updates = (1..=64).map(|to| {
        format!("{to}/2080 : (x'={to}){}", if to % 2 == 0 { "&(odd'=false)" } else { "" })
    });
    let text = format!(
        "dtmc module m x : [0..64]; odd : bool; n : int;
            [] x=0 -> {};
            [] x>0 -> (x'=0) & (n'=n+(odd ? x : -1)) & (odd'=true);
        endmodule",
        Vec::from_iter(updates).join(" + ")
    );
    let mut job = job("T=? [ F n>1500000 ]", 3, 2);
    job.max_steps = u64::MAX;
    let found = compared(context, &source(&text), &job).unwrap();
    assert!(found.estimates[0].steps.unwrap().min > 1 << 17);
}

fn tables_of_rates_match_the_reference(context: &Context) {
    let names = Vec::from_iter((0..40).map(|state| state.to_string()));
    let edges =
        (0..38).flat_map(|from| (0..=from + 2).map(move |to| (from, to, 1.0 / (1 + to) as f64)));
    let edges = edges
        .filter(|edge| edge.0 != edge.1)
        .map(|(from, to, rate)| (&*names[from], &*names[to], rate));
    let mut chain = Chain::from_rates(edges).unwrap();
    chain.add_rewards("cost", (0..40).map(f64::from).collect()).unwrap();
    let question = Question::new("37", ["0", "39"]).with_rewards("cost");
    let simulation =
        Simulation::new(question, 5000, 3).with_confidence(0.9999).with_distribution(true);
    let job = simulation.clone().with_trace(Tracing::new(["1", "38"], 2.0));
    let found = compared(context, &chain.clone().into(), &job).unwrap().estimates.remove(0);
    let solved = Solve::new(simulation.question.clone()).run(&Context::new(), &chain).unwrap();
    let truth = solved.answer.hit_probability.to_f64();
    assert!((found.hit_probability.low..found.hit_probability.high).contains(&truth));
    assert!(found.misses > 0 && found.censored == 0);
    assert_eq!(found.time, simulation.run(&Context::new(), &chain).unwrap().answer.time);
}

fn a_fault_names_the_lowest_trial(context: &Context) {
    let text = "dtmc module m x : [0..5];\n[] true -> 0.3 : (x'=x+1) + 0.7 : (x'=0); endmodule";
    let faulty =
        |trials| compared(context, &source(text), &job("P=? [ F<=6 false ]", trials, 4)).err();
    let message = faulty(20_000).unwrap();
    let start =
        "in.prism:2:1: `x` becomes 6, outside its range [0..5], in the state x=5, in trial ";
    let (trial, _) = message.strip_prefix(start).expect(&message).split_once(';').unwrap();
    let trial: u64 = trial.parse().unwrap();
    assert_eq!((faulty(trial), faulty(trial + 1)), (None, Some(message)));
    let walk = Walk::new(Question::default(), 6, 4).with_trial(trial);
    let paths = walk.with_direct(true).run(&Context::new(), &source(text)).unwrap().answer;
    assert_eq!(paths.iter().next().unwrap().to_line(), "x=0,x=1,x=2,x=3,x=4,x=5\n");
    assert!(paths.fault().is_some());
}

/// Each step puts a slice of 1e-12 around its own draw, or just beside it.
fn a_probability_of_1e_minus_12_has_its_share_of_the_draws(context: &Context) {
    let commands = [1.01, 0.99, 0.5, 0.01, -0.01].into_iter().zip(0u64..).map(|(offset, step)| {
        let [high, low] = Stream::Direct.block(5, 0, step / 2).as_chunks().0[step as usize % 2];
        let draw = ((u64::from(high) << 32 | u64::from(low)) % (1 << 52)) as f64 / 2f64.powi(52);
        let below = draw - offset * 1e-12;
        let next = format!("(s'={})", step + 1);
        format!("[] s={step} -> {below} : {next} + 1e-12 : {next} & (won'=won+{}) + 1-{below}-1e-12 : {next};", 1 << step)
    });
    let text =
        format!("dtmc module m s : [0..5]; won : int; {} endmodule", String::from_iter(commands));
    let found = compared(context, &source(&text), &job("P=? [ F s=5 & won=14 ]", 1, 5)).unwrap();
    assert_eq!(found.estimates[0].hits, 1);
}

on_every_device!(
    synchronized_models_match_the_reference,
    long_trials_match_the_reference,
    tables_of_rates_match_the_reference,
    a_fault_names_the_lowest_trial,
    a_probability_of_1e_minus_12_has_its_share_of_the_draws,
);

/// It fails at the rate 2, and for good.
const PART: &str = "ctmc module m up : bool init true; [] up -> 2 : (up'=false); endmodule
    rewards up : 3; endrewards";

#[test]
fn intervals_cover_the_truth_as_often_as_they_claim() {
    let context = Context::new();
    let part = source(PART);
    let truths = [(-1f64).exp(), 1.5 * (1.0 - (-2f64).exp()), 0.5, (-0.6f64).exp()];
    for precision in [None, Some(0.1)] {
        let mut covered = [0; 4];
        for seed in 0..400 {
            let trials = if precision.is_some() { u64::MAX } else { 1000 };
            let mut job = job("P=? [ G<=0.5 up ]; R=? [ C<=1 ]; T=? [ F !up ]", trials, seed);
            job.trace = Tracing::new(["up"], 0.3).with_points(2);
            job.confidence = 0.9;
            job.precision = precision;
            let found = job.run(&context, &part).unwrap().answer;
            let series = &found.trace.unwrap().series[0];
            let headlines = found.estimates.iter().map(SimulationResult::headline);
            let ends =
                headlines.map(|own| (own.low, own.high)).chain([(series.low[1], series.high[1])]);
            for ((count, (low, high)), truth) in covered.iter_mut().zip(ends).zip(truths) {
                *count += u32::from((low.unwrap()..high.unwrap()).contains(&truth));
            }
        }
        // A bound that holds at any sample size, as that of the reward does, is wider than it need be.
        let most = if precision.is_some() { [400; 4] } else { [381, 400, 381, 381] };
        assert!(
            covered.iter().zip(most).all(|(count, most)| (340..=most).contains(count)),
            "{covered:?}"
        );
    }
}

#[test]
fn a_test_stops_when_it_is_sure_and_is_rarely_wrong() {
    let context = Context::new();
    let coin = source("dtmc module m x : [0..2]; [] x=0 -> 0.3 : (x'=1) + 0.7 : (x'=2); endmodule");
    let test = |property: &str, seed| {
        let mut job = job(property, 1 << 14, seed);
        job.confidence = 0.8;
        let found = job.run(&context, &coin).unwrap().answer.estimates.remove(0);
        assert_eq!(found.test.unwrap().error, 0.2);
        (found.test.unwrap().holds, found.trials)
    };
    assert_eq!(test("P>=0.2 [ F x=1 ]", 1), (Some(true), 1024));
    assert_eq!(test("P<0.2 [ F x=1 ]", 1), (Some(false), 1024));
    assert_eq!(test("T<=1.5 [ C<=1 ]", 1), (Some(true), 1024));
    assert_eq!(test("P>0 [ F x=1 ]", 1), (Some(true), 1024));
    assert_eq!(test("P>=1 [ F x>0 ]", 1), (None, 1 << 14));
    let decided = (0..200).filter(|&seed| test("P>=0.3 [ F x=1 ]", seed).0.is_some()).count();
    assert!((1..=40).contains(&decided), "{decided}");
}

#[test]
fn a_state_that_cannot_be_left_is_judged_at_once() {
    let text = "dtmc module m x : [0..3]; [] x<2 -> (x'=x+1); [spin] x=2 -> 0.5 : (x'=min(x,2)) + 0.5 : true + 0 : (x'=3);
        endmodule rewards [spin] true : 2; x=2 : 1; endrewards";
    let properties =
        "P=? [ F x=3 ]; P=? [ G x<3 ]; P=? [ F>=900 x=2 ]; R=? [ C<=1000000000000 ]; R=? [ F x=3 ]";
    let found = run(&source(text), &job(properties, 10, 1)).unwrap().estimates;
    assert_eq!(Vec::from_iter(found.iter().map(|own| own.hits)), [0, 10, 10, 10, 0]);
    assert!(found.iter().all(|own| own.censored == 0 && own.total_steps == 20));
    assert_eq!(found[2].steps.unwrap().mean, 900.0);
    assert_eq!(found[3].reward.unwrap().mean, 3.0 * (1e12 - 2.0));
}

#[test]
fn an_undecided_trial_is_censored_and_ends_a_search_for_precision() {
    let mut job = job("P=? [ F x<0 ]", u64::MAX, 1);
    job.max_steps = 7;
    job.precision = Some(0.01);
    let found = estimate("ctmc module m x : int; [] true -> 1 : (x'=x+1); endmodule", &job);
    assert_eq!((found.censored, found.total_steps), (1024, 7 * 1024));
    assert_eq!((found.hit_probability.low, found.hit_probability.high), (0.0, 1.0));
}

#[test]
fn a_ring_of_101_takes_its_start_from_a_formula() {
    let first = "module p0 x0 : [0..1]; [step] x0=x100 -> 0.5 : (x0'=0) + 0.5 : (x0'=1); [step] x0!=x100 -> (x0'=x100); endmodule";
    let others =
        (1..101).map(|n| format!("module p{n} = p0 [x0=x{n}, x100=x{}] endmodule ", n - 1));
    let tokens = Vec::from_iter((0..101).map(|n| format!("(x{n}=x{} ? 1 : 0)", (n + 1) % 101)));
    let ring = source(&format!(
        "dtmc {first} {} init true endinit formula tokens = {};",
        String::from_iter(others),
        tokens.join("+")
    ));
    let mut job = job("T=? [ F tokens=1 ]", 1000, 1);
    job.confidence = 0.9999;
    assert!(refusal(run(&ring, &job)).contains("allows several states"));
    // Of three tokens in a row, two meet in half of the eight ways in which they can move.
    let start = Vec::from_iter((0..101).map(|n| format!("x{n}={}", if n < 3 { 0 } else { n % 2 })));
    job.question.start = Some(start.join("&"));
    job.question.property = Some("P=? [ F<=0 tokens=3 ]; P=? [ F<=1 tokens=1 ]".into());
    let found = run(&ring, &job).unwrap().estimates;
    assert_eq!(found[0].hits, 1000);
    assert!((found[1].hit_probability.low..found[1].hit_probability.high).contains(&0.5));
}

#[test]
fn what_a_start_leaves_out_is_as_the_model_says() {
    let first_state = |declarations: &str, start: Option<&str>| {
        let mut question = Question::default();
        question.start = start.map(String::from);
        let paths = Walk::new(question, 0, 1)
            .with_direct(true)
            .run(&Context::new(), &source(&format!("dtmc {declarations}")))?;
        Ok(paths.answer.iter().next().unwrap().to_line())
    };
    let declared = "module m x : int; y : [2..9] init 4; b : bool; endmodule";
    assert_eq!(first_state(declared, None).unwrap(), "x=0 & y=4 & b=false\n");
    assert_eq!(first_state(declared, Some("b & 3*x=-21")).unwrap(), "x=-7 & y=4 & b=true\n");
    assert!(refusal::<String>(first_state(declared, Some("y=1"))).contains("no state"));
    let block = "module m x : [0..99]; y : [0..99]; endmodule init x=1 & y=x+1 endinit";
    assert_eq!(first_state(block, None).unwrap(), "x=1 & y=2\n");
    assert_eq!(first_state(block, Some("x=7")).unwrap(), "x=7 & y=8\n");
}

#[test]
fn a_trace_has_the_distribution_of_a_poisson_process() {
    let births = source("ctmc module m n : int init 5000; [] true -> 4 : (n'=n+1); endmodule");
    let mut job = Simulation::new(Question::default(), 40_000, 1);
    job.trace = Tracing::new(["n-5000", "-n"], 2.0).with_points(3);
    let trace = run(&births, &job).unwrap().trace.unwrap();
    assert_eq!((&trace.times[..], &trace.trials[..]), (&[0.0, 1.0, 2.0][..], &[40_000; 3][..]));
    let [few, many] = &trace.series[..] else { panic!("there are two series") };
    assert_eq!(
        few.quantiles,
        [[0; 5], [1, 3, 4, 5, 8], [4, 6, 8, 10, 13]].map(|row| row.map(Some))
    );
    assert!((few.mean[2] - 8.0).abs() < 0.06 && (few.mean[2] + many.mean[2] + 5000.0).abs() < 1e-9);
    assert!((many.standard_deviation[1].unwrap() - 2.0).abs() < 0.04);
    assert!(many.quantiles[2][2].unwrap().abs_diff(-5008) <= 5);
}

#[test]
fn shards_merge_into_the_whole_and_only_with_their_own_kind() {
    let context = Context::new();
    let mixed = source(&format!("ctmc {MIXED}"));
    let job = everything(700, 6);
    let part = |source: &Source, number| {
        job.run_part(&context, source, &Share::default().with_shard(Shard::new(number, 3).unwrap()))
            .unwrap()
    };
    let mut parts = [3, 1, 2].map(|number| part(&mixed, number));
    assert_eq!(Simulation::merge(&parts).unwrap().answer, run(&mixed, &job).unwrap());
    parts[0] = part(&source(&format!("ctmc {}", MIXED.replace("0.4", "0.5"))), 3);
    assert!(refusal(Simulation::merge(&parts)).contains("another job"));
}

#[test]
fn a_path_is_the_trial_with_its_number() {
    let mixed = source(&format!("ctmc {MIXED}"));
    let job = job("P=? [ z>0 U x=3 & y=2 ]", 50, 7);
    let found = run(&mixed, &job).unwrap().estimates.remove(0);
    let walk = Walk::new(job.question, 1000, 7);
    let times = Vec::from_iter((0..50).filter_map(|trial| {
        let paths = walk.clone().with_trial(trial).run(&Context::new(), &mixed).unwrap().answer;
        paths.iter().find(|path| path.hit())?.times()?.last().copied()
    }));
    assert_eq!(times.len() as u64, found.hits);
    assert!(
        (times.iter().sum::<f64>() / times.len() as f64 - found.time.unwrap().mean).abs() < 1e-12
    );
}

#[test]
fn a_point_of_a_study_is_the_simulation_on_its_own() {
    let mut part = source(PART);
    part.set_constant("T", "0.25:0.25:1");
    let points = Study::new(job("P=? [ G<=T up ]", 500, 8)).run(&Context::new(), &part).unwrap();
    let alone = estimate(PART, &job("P=? [ G<=0.75 up ]", 500, 8));
    assert_eq!(points.answer[2].report.answer.estimates[0].hits, alone.hits);
}

#[test]
fn what_is_wrong_is_named() {
    for (commands, property, cause) in [
        (
            "dtmc [] true -> 0.5 : (x'=1) + x/2 : true;",
            "P=? [ F x=9 ]",
            "sum to 1, not 0.5, in the state x=0, in trial 0",
        ),
        (
            "ctmc [] true -> 1.5-x : (x'=x+1);",
            "P=? [ F x=9 ]",
            "the rate -0.5 is negative, in the state x=2",
        ),
        ("ctmc [] true -> 1/x : (x'=1);", "P=? [ F x=9 ]", "the rate inf is undefined"),
        ("dtmc [] true -> (x'=2*x+1);", "P=? [ F x=9 ]", "becomes 4294967295"),
        ("dtmc [] true -> (x'=mod(x,x));", "P=? [ F x=9 ]", "`mod` by 0"),
        ("dtmc", "R=? [ I=0 ]", "the reward inf"),
        ("dtmc", "S=? [ x=0 ]", "markov::check"),
        ("dtmc", "P>=2 [ F x=0 ]", "not a probability"),
        ("dtmc", "P=? [ F \"gone\" ]", "no label `gone`"),
    ] {
        let (time, commands) = commands.split_at(4);
        let text =
            format!("{time} module m x : int; {commands} endmodule rewards true : 1/x; endrewards");
        let message = compared(&Context::new(), &source(&text), &job(property, 9, 1)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
