//! Large and endless spaces, against values that have a closed form.

use statemill_markov::{Check, CheckResult, Limits, Quantity, Reading, Source, Study};
use statemill_runtime::{Context, Device, DeviceKind, Job};

fn source(text: &str) -> Source {
    Source::read("test.prism", text.as_bytes(), &Reading::new()).unwrap()
}

fn result(context: &Context, model: &str, job: &Check) -> CheckResult {
    job.run(context, &source(model)).unwrap().answer.remove(0)
}

#[track_caller]
fn assert_holds(value: &Quantity, truth: f64, precision: f64) {
    let is_inside = (value.to_f64() - truth).abs() <= value.absolute_error() + 1e-14 * truth;
    assert!(is_inside && value.absolute_error() <= precision * truth, "{value:?} is not {truth}");
}

/// So many independent queues of `room` places, each with the load 1/2 and its own speed.
fn queues(count: u32, room: u32) -> String {
    let queue = |own: u32| {
        format!(
            "module q{own} n{own} : [0..{room}];
            [] n{own}<{room} -> {own} : (n{own}'=n{own}+1);
            [] n{own}>0 -> 2*{own} : (n{own}'=n{own}-1); endmodule "
        )
    };
    format!("ctmc {}", String::from_iter((1..=count).map(queue)))
}

/// Of one such queue: the share of the time that it is empty, and the chance that it fills before that.
fn queue_values(room: i32) -> [f64; 2] {
    [0.5 / (1.0 - 0.5f64.powi(room + 1)), 1.0 / (2f64.powi(room) - 1.0)]
}

#[test]
fn a_large_component_has_the_precision_that_was_asked_for() {
    let [empty, fills] = queue_values(4);
    let model = queues(6, 4).replace("n1 : [0..4]", "n1 : [0..4] init 1");
    for precision in [1e-3, 1e-6, 1e-10] {
        for (property, truth) in
            [("S=? [ n1=0 & n6=0 ]", empty * empty), ("P=? [ n1>0 U n1=4 ]", fills)]
        {
            let job = Check::new(property).with_limits(Limits::default().with_precision(precision));
            assert_holds(&result(&Context::new(), &model, &job).value.unwrap(), truth, precision);
        }
    }
}

#[test]
fn an_endless_model_is_explored_as_far_as_a_property_needs() {
    let queue = "ctmc module q n : int init 1;
        [] true -> 1 : (n'=n+1); [] n>0 -> 2 : (n'=n-1); endmodule";
    let found = result(&Context::new(), queue, &Check::new("P=? [ n>0 U n=30 ]"));
    assert_eq!(found.states, 31);
    assert_holds(&found.value.unwrap(), queue_values(30)[1], 1e-9);

    // Both counters may grow without end before the time is up.
    let clocks = "ctmc module m a : int; b : int;
        [] true -> 1 : (a'=a+1); [] true -> 90 : (b'=b+1); endmodule";
    let found = result(&Context::new(), clocks, &Check::new("P=? [ F<=40 a=2 ]"));
    assert_holds(&found.value.unwrap(), 1.0 - 41.0 * (-40f64).exp(), 1e-6);
    let found = result(&Context::new(), clocks, &Check::new("P=? [ G<=2 a<2 ]"));
    assert_holds(&found.value.unwrap(), 3.0 * (-2f64).exp(), 1e-6);
}

#[test]
fn the_points_of_a_study_that_share_their_products_have_their_own_values() {
    let mut coin =
        source("dtmc module m x : [0..1]; [] x=0 -> 0.1 : (x'=1) + 0.9 : true; endmodule");
    coin.set_constant("T", "9,1,30,2,9");
    let study = Study::new(Check::new("P=? [ F<=T x=1 ]"));
    let points = study.run(&Context::new(), &coin).unwrap().answer;
    assert_eq!(points.len(), 5);
    for (point, steps) in points.iter().zip([9, 1, 30, 2, 9]) {
        assert_holds(
            point.report.answer[0].value.as_ref().unwrap(),
            1.0 - 0.9f64.powi(steps),
            1e-9,
        );
    }
}

/// Each has over two million transitions, so its value is rounded to the digits that all devices share.
mod large_spaces_have_the_same_bits {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_unemulated() {
        let context = &Context::new().with_device(Device::Gpu(0));
        let [empty, fills] = queue_values(4);
        let queues = queues(8, 4).replace("n1 : [0..4]", "n1 : [0..4] init 1");
        let race = "mdp module m x : [0..900]; y : [0..900];
        [walk] x<900 -> 0.5 : (x'=x+1) + 0.5 : (y'=min(y+1, 900));
        [run] x<900 -> 0.75 : (x'=x+1) + 0.25 : (y'=min(y+2, 900)); endmodule";
        for (model, property, truth) in [
            (&*queues, "S=? [ n1=0 & n8=0 ]", empty * empty),
            (&queues, "P=? [ n1>0 U n1=4 ]", fills),
            (&queues, "T=? [ F n1=2 ]", 3.0),
            (race, "Tmin=? [ F x=900 ]", 1200.0),
            (race, "Tmax=? [ F x=900 ]", 1800.0),
        ] {
            let job = Check::new(property);
            let report = job.run(context, &source(model)).unwrap();
            assert_eq!(report.run.device, DeviceKind::Gpu);
            assert_holds(report.answer[0].value.as_ref().unwrap(), truth, 1e-6);
            let on_cpu = Context::new().with_device(Device::Cpu);
            assert_eq!(report.answer[0], result(&on_cpu, model, &job));
            let uploaded = job.run(context, &source(model).chain(&on_cpu).unwrap()).unwrap();
            assert_eq!((uploaded.run.device, uploaded.answer), (DeviceKind::Gpu, report.answer));
        }
    }
}
