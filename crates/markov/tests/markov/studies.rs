//! Ranges of constants, of starts and of horizons.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::Duration;

use statemill_markov::{
    Chain, Check, Describe, Question, Race, Reading, Simulation, Solve, Source, Study, Walk,
};
use statemill_runtime::{Context, Job};

use crate::common::{assert_within_bound, refusal};

fn coin(constants: &[(&str, &str)]) -> Source {
    let text = "dtmc const double p; const int K; module m x : bool; [] !x -> p : (x'=true) + 1-p : true; [] x -> true; endmodule";
    let mut source = Source::read("coin.pm", text.as_bytes(), &Reading::new()).unwrap();
    constants.iter().for_each(|(name, value)| source.set_constant(name, value));
    source
}

#[test]
fn a_model_is_only_built_again_for_a_constant_that_shapes_it() {
    let builds = Arc::new(AtomicUsize::new(0));
    let counter = builds.clone();
    let context = Context::new().with_progress(move |progress| {
        counter.fetch_add((progress.unit == "states").into(), Ordering::Relaxed);
    });
    coin(&[("p", "0.5"), ("K", "1")]).chain(&context).unwrap();
    let per_build = builds.swap(0, Ordering::Relaxed);
    let source = coin(&[("K", "1:3"), ("p", "0.1:0.1:0.3"), ("more", "0,1")]);
    let points =
        Study::new(Check::new("P=? [ F<=K+more x ]")).run(&context, &source).unwrap().answer;
    assert_eq!((points.len(), builds.load(Ordering::Relaxed)), (18, 3 * per_build));
    for point in points {
        let [steps, p, more] =
            [0, 1, 2].map(|place| point.constants[place].1.to_string().parse::<f64>().unwrap());
        assert_within_bound(
            point.report.answer[0].value.as_ref().unwrap(),
            1.0 - (1.0 - p).powf(steps + more),
        );
    }
}

#[test]
fn a_point_of_a_simulated_study_is_the_simulation_on_its_own() {
    let job = Simulation::new(Question::of_property("P=? [ F<=K x ]"), 1000, 1);
    let points = Study::new(job.clone())
        .run(&Context::new(), &coin(&[("p", "0.2,0.4"), ("K", "2")]))
        .unwrap()
        .answer;
    let chain = coin(&[("p", "0.4"), ("K", "2")]).chain(&Context::new()).unwrap();
    assert_eq!(points[1].report.answer, job.run(&Context::new(), &chain).unwrap().answer);
}

#[test]
fn a_failure_names_its_point() {
    let study = Study::new(Check::new("true"));
    assert!(
        refusal(study.run(&Context::new(), &coin(&[("p", "0:2"), ("K", "1")])))
            .starts_with("with p=2: ")
    );
    assert!(
        refusal(study.run(&Context::new(), &coin(&[("p", "0"), ("K", "1"), ("k", "1:2")])))
            .contains("no constant `k`")
    );
    assert!(
        refusal(coin(&[("p", "0:1"), ("K", "1")]).chain(&Context::new()))
            .contains("several values")
    );
}

#[test]
fn every_job_refuses_a_constant_that_nothing_uses() {
    let (context, source) = (Context::new(), coin(&[("p", "0.5"), ("K", "1"), ("Loss", "0.2")]));
    let question = Question::default().with_targets(["x".into()]);
    let simulation = Simulation::new(question.clone(), 9, 1);
    for message in [
        refusal(Solve::new(question.clone()).run(&context, &source)),
        refusal(simulation.run(&context, &source)),
        refusal(simulation.with_direct(true).run(&context, &source)),
        refusal(Walk::new(question.clone(), 9, 1).run(&context, &source)),
        refusal(Race::new(question, 1).run(&context, &source)),
        refusal(Describe::default().run(&context, &source)),
    ] {
        assert!(
            message.contains("no constant `Loss`") && message.contains("`p`, `K`"),
            "{message}"
        );
    }
}

#[test]
fn a_step_in_numpys_place_is_refused() {
    assert!(refusal(Solve::default().set_within("0:100:5")).contains("0:5:100"));
}

#[test]
fn the_time_of_a_check_includes_building() {
    let pause = Duration::from_millis(20);
    let context = Context::new().with_progress(move |progress| {
        sleep(if progress.unit == "states" { pause } else { Duration::ZERO });
    });
    let report = Check::new("true").run(&context, &coin(&[("p", "0.5"), ("K", "1")])).unwrap();
    assert!(report.run.seconds >= pause.as_secs_f64());
}

#[test]
fn what_was_assumed_reaches_every_report() {
    let source = Source::read(
        "in.pm",
        &b"dtmc module m x : bool; [] !x -> (x'=true); endmodule"[..],
        &Reading::new(),
    )
    .unwrap();
    let (context, question) = (Context::new(), Question::default().with_targets(["x".into()]));
    for warnings in [
        Check::new("x").run(&context, &source).unwrap().warnings,
        Solve::new(question.clone()).run_each(&context, &source).unwrap().warnings,
        Simulation::new(question, 9, 1)
            .run(&context, &source.chain(&context).unwrap())
            .unwrap()
            .warnings,
    ] {
        assert!(matches!(&warnings[..], [note] if note.contains("absorbing")));
    }
}

fn ratings() -> Chain {
    Chain::from_edges([
        ("A", "A", 0.5),
        ("A", "B", 0.5),
        ("B", "B", 0.75),
        ("B", "D", 0.25),
        ("D", "D", 1.0),
    ])
    .unwrap()
}

#[test]
fn a_table_has_the_solution_of_each_start_and_horizon() {
    let mut job = Solve::new(Question::new("all", ["D"])).with_exact(true);
    job.set_within("3,0:2").unwrap();
    let table = job.run_each(&Context::new(), &ratings()).unwrap().answer;
    assert_eq!(table.len(), 12);
    for mut row in table {
        let alone = Solve::new(Question::new(row.start.take().unwrap(), ["D"])).with_exact(true);
        assert_eq!(
            alone.with_within(row.within.unwrap()).run(&Context::new(), &ratings()).unwrap().answer,
            row
        );
    }
    assert!(refusal(job.run(&Context::new(), &ratings())).contains("run_each"));
}

#[test]
fn a_distribution_of_starts_mixes_the_moments() {
    let job = Solve::new(Question::new("A:1/4, B:0.75", ["D"])).with_within(1).with_exact(true);
    let exact = job.run(&Context::new(), &ratings()).unwrap().answer;
    let values =
        [&exact.mean_steps, &exact.variance_steps, exact.within_probability.as_ref().unwrap()];
    assert_eq!(values.map(ToString::to_string), ["9/2", "53/4", "3/16"]);
    assert_within_bound(
        &job.with_exact(false).run(&Context::new(), &ratings()).unwrap().answer.variance_steps,
        13.25,
    );
    assert!(
        refusal(Solve::new(Question::new("A:0.5,B:0.4", ["D"])).run(&Context::new(), &ratings()))
            .contains("not 0.9")
    );
}

#[test]
fn losses_are_simulated_and_solved_alike() {
    let mut chain = ratings();
    chain.add_rewards("net", vec![1.0, -2.0, 0.0]).unwrap();
    let question = Question::new("A", ["D"]).with_rewards("net");
    let exact =
        Solve::new(question.clone()).with_exact(true).run(&Context::new(), &chain).unwrap().answer;
    assert_eq!(exact.mean_reward.unwrap().to_string(), "-6");
    let reward = Simulation::new(question, 10_000, 1)
        .run(&Context::new(), &chain)
        .unwrap()
        .answer
        .reward
        .unwrap();
    assert!((reward.low.unwrap()..reward.high.unwrap()).contains(&-6.0));
}

#[test]
fn paths_that_must_be_too_long_are_refused_before_they_are_taken() {
    let cancelled = Context::new().with_cancel_flag(Arc::new(true.into()));
    let chain = Chain::from_edges([("a", "b", 1.0), ("b", "a", 1.0)]).unwrap();
    for (paths, steps) in [(1, 1 << 40), (60_000_000, 0), (10_000, 10_000)] {
        let job = Walk::new(Question::default().with_start("a"), steps, 1).with_paths(paths);
        assert!(job.run(&cancelled, &chain).unwrap_err().is_limit());
    }
}
