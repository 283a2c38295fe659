//! Continuous time, against closed forms.

use statemill_markov::{Chain, Describe, Question, Reading, Solve, Walk};
use statemill_runtime::{Context, Job, Result};

use crate::common::{assert_properties, assert_within_bound, checked, model, refusal};

fn rates(file: &str) -> Result<Chain> {
    crate::common::read("in", file.as_bytes(), &Reading::new().with_rates(true))
}

#[test]
fn a_part_that_fails_and_is_mended_has_its_closed_forms() {
    // The rate of failure is a product of two, and the loop changes nothing but the next step.
    let chain = model(
        "ctmc module part up : bool init true;
           [fail] up -> 0.5 : (up'=false); [mend] !up -> 3 : (up'=true); [] up -> 4 : true + 0 : (up'=false);
         endmodule
         module load [fail] true -> 2 : true; endmodule
         rewards \"down\" !up : 1; endrewards  rewards \"failures\" [fail] true : 1; endrewards",
    );
    let down_at = |time: f64| -(-4.0 * time).exp_m1() / 4.0;
    let down_for = |time: f64| (time - down_at(time)) / 4.0;
    assert_properties(
        &chain,
        &[
            ("S=? [ !up ]", 0.25),
            ("P=? [ X !up ]", 0.2),
            ("P=? [ F<=0 !up ]", 0.0),
            ("P=? [ F<1e-30 !up ]", 1e-30),
            ("P=? [ F<=0.7 !up ]", -(-0.7f64).exp_m1()),
            ("P=? [ G<=200 up ]", (-200f64).exp()),
            ("P=? [ F=0.3 !up ]", down_at(0.3)),
            ("P=? [ F[1,2] !up ]", 1.0 - (1.0 - down_at(1.0)) * (-1f64).exp()),
            ("P=? [ up U[1,2] !up ]", (-1f64).exp() - (-2f64).exp()),
            ("P=? [ up U>=3 !up ]", (-3f64).exp()),
            ("P=? [ !(up U>3 !up) ]", 1.0 - (-3f64).exp()),
            ("T=? [ F !up ]", 1.0),
            ("R=? [ I=0.3 ]", down_at(0.3)),
            ("R=? [ I=1e15 ]", 0.25),
            ("R=? [ C<=2.5 ]", down_for(2.5)),
            ("R=? [ C<=1e12 ]", down_for(1e12)),
            ("R{\"failures\"}=? [ C<=2.5 ]", 2.5 - down_for(2.5)),
            ("R{\"failures\"}=? [ I=1 ]", 0.0),
            ("R{\"failures\"}=? [ S ]", 0.75),
            ("R{\"failures\"}=? [ F !up ]", 1.0),
        ],
    );
}

#[test]
fn stiff_rates_stay_right() {
    // A fast clock ticks beside two slow stages, so the walk never forgets its start.
    let chain = model(
        "ctmc module clock t : bool; [] true -> 1e7 : (t'=!t); endmodule
         module wear w : [0..2]; [] w < 2 -> 1e-6 : (w'=w+1); endmodule",
    );
    assert_properties(
        &chain,
        &[("P=? [ F<=1e6 w=2 ]", 1.0 - 2.0 * (-1f64).exp()), ("T=? [ F w=2 ]", 2e6)],
    );
}

#[test]
fn a_long_time_costs_no_more_than_mixing_does() {
    // Eleven parts fail and are mended each on its own, and all of them share one slow death.
    let parts: String = (1..11).map(|n| format!("module m{n} = m0 [x0=x{n}] endmodule ")).collect();
    let chain = model(&format!(
        "ctmc module m0 x0 : bool; [] !x0 -> 1 : (x0'=true); [] x0 -> 2 : (x0'=false); endmodule {parts}
         module all dead : bool; [] !dead -> 1e-6 : (dead'=true); endmodule"
    ));
    let mut job = statemill_markov::Check::new("P=? [ F<=1e6 dead ]; P=? [ G<=1e6 !dead ]");
    job.limits.max_operations = 100_000_000;
    let results = job.run(&Context::new(), &chain).unwrap().answer;
    assert_within_bound(results[0].value.as_ref().unwrap(), -(-1f64).exp_m1());
    assert_within_bound(results[1].value.as_ref().unwrap(), (-1f64).exp());
}

#[test]
fn a_value_too_small_for_its_digits_has_an_absolute_bound() {
    let chain = model("ctmc module m x : bool; [] !x -> 1 : (x'=true); endmodule");
    let value = checked(&Context::new(), &chain, "P=? [ G<=1000 !x ]").unwrap();
    assert!(value.to_f64() < 1e-99 && (1e-300..1e-99).contains(&value.absolute_error()));
    assert_properties(&chain, &[("P>0 [ G<=1000 !x ]", 1.0), ("P<1 [ F<=1000 x ]", 1.0)]);
}

#[test]
fn tables_of_rates_are_solved() {
    for file in [
        "from,to,rate\n0,1,2\n1,2,1/2\n",
        "from,to,rate\n0,0,-2\n0,1,2\n1,2,0.5\n",
        "-2,2,0\n0,-0.5,0.5\n0,0,0\n",
        "0 2 0\n0 0 0.5\n0 0 0\n",
        ",0,1,2\n0,-,2,-\n1,-,-,0.5\n",
        "ctmc\n0 1 2\n1 2 0.5\n",
    ] {
        let chain = rates(file).unwrap();
        let mut job = Solve::new(Question::new("0", ["2"]).with_count_visits("1")).with_exact(true);
        let exact = job.run(&Context::new(), &chain).unwrap().answer;
        let values =
            [exact.mean_time, exact.variance_time, exact.mean_visits, Some(exact.mean_steps)];
        assert_eq!(
            values.map(|value| value.unwrap().to_string()),
            ["5/2", "17/4", "1", "2"],
            "{file}"
        );
        job = job.with_exact(false).with_horizons(vec![1.5]);
        let within = job.run(&Context::new(), &chain).unwrap().answer.within_probability.unwrap();
        assert_within_bound(&within, 1.0 - (4.0 * (-0.75f64).exp() - (-3f64).exp()) / 3.0);
    }
}

#[test]
fn unsound_rates_name_their_state() {
    assert!(
        refusal(rates("from,to,rate\na,b,-1\n")).contains("rate -1 from `a` to `b` is negative")
    );
    assert!(refusal(rates(",a,b\na,-1,1\nb,2,-3\n")).contains("row of `b` sums to -1, not 0"));
    assert!(refusal(rates(",a,b\na,-1,1\nb,2,0\n")).contains("row of `b` sums to 2"));
    assert!(refusal(rates(",a,b\na,0.9,0.1\nb,0.5,0.5\n")).contains("row of `a` sums to 1"));
    assert!(refusal(rates(",a,b\na,-1,2\nb,1,-2\n")).contains("`transpose`"));
}

#[test]
fn paths_spend_their_time_as_the_long_run_does() {
    let chain =
        Chain::from_rates([("a", "b", 1.0), ("a", "c", 3.0), ("b", "a", 0.5), ("c", "a", 3.0)])
            .unwrap();
    let description = Describe::default().run(&Context::new(), &chain).unwrap().answer;
    assert_eq!(description.periods, [1]);
    let job = Walk::new(Question::default().with_start("a"), 1_000_000, 1).with_within(50_000.0);
    let paths = job.run(&Context::new(), &chain).unwrap().answer;
    let path = paths.iter().next().unwrap();
    let times = path.times().unwrap();
    assert!((49_970.0..=50_000.0).contains(times.last().unwrap()));
    for ((state, share), truth) in description.stationary.unwrap().iter().zip([0.25, 0.5, 0.25]) {
        assert_within_bound(share, truth);
        let stays = times.array_windows().zip(path.states()).filter(|(_, name)| name == state);
        assert!(
            (stays.map(|([from, to], _)| to - from).sum::<f64>() / 50_000.0 - truth).abs() < 0.01
        );
    }
}
