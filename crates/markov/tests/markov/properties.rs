//! Arithmetic on results, and the rest of the property language, on a gambler's ruin.

use statemill_markov::{Chain, Check};
use statemill_runtime::{Context, Job};

use crate::common::{assert_properties, checked, model, refusal};

/// A fair game from 1 to 0 or 4.
fn ruin() -> Chain {
    model(
        "dtmc module m x : [0..4] init 1; [] x>0 & x<4 -> 0.5 : (x'=x+1) + 0.5 : (x'=x-1); [] x=0 | x=4 -> true; endmodule
         label \"won\" = x=4;
         rewards \"net\" x=1 : -3; x=2 : 2; endrewards  rewards \"even\" x=1 : 2; x=2 : -3; endrewards
         rewards \"both\" x=0 : 1; x=4 : -1; endrewards",
    )
}

#[test]
fn results_are_numbers() {
    assert_properties(
        &ruin(),
        &[
            ("1 - P=? [ F \"won\" ]", 0.75),
            ("P=? [ F x=4 ] / P=? [ F x=2 ] + -T=? [ F x=0|x=4 ] * x", -2.5),
            ("pow(P=? [ F x=4 ], 0.5) + log(P=? [ F x=2 ], 2)", -0.5),
            ("max(P=? [ F x=4 ], 0.1) + floor(12 * P=? [ F x=3 ]) + ceil(P=? [ F x=2 ])", 5.25),
            ("P=? [ F x=4 ] < P=? [ F x=3 ] ? 7 : 8", 7.0),
            ("P=? [ F P=? [ F x=4 ] > 0.6 ]", 1.0 / 3.0),
            ("\"p\": P=? [ F x=4 ]; formula q = 1 - \"p\"; \"odds\": q / \"p\"; 2 * \"odds\"", 6.0),
            ("\"safe\": P>0.6 [ F x=4 ]; P=? [ F \"safe\" ]", 1.0 / 3.0),
            ("\"won\": P=? [ F \"won\" ]", 0.25),
            ("R{\"net\"}=? [ F x=0|x=4 ]", -2.5),
            ("R{1+1}=? [ F x=0|x=4 ]", 0.0),
            ("R=? [ F x=4 ]", f64::INFINITY),
            ("R=? [ C<=2 ] + R=? [ I=1 ] + R{\"both\"}=? [ S ]", -0.5),
            ("R<-2 [ C ]", 1.0),
        ],
    );
}

#[test]
fn paths_have_brackets_negations_and_conditions() {
    assert_properties(
        &ruin(),
        &[
            ("P=? [ ((F x=4)) ]", 0.25),
            ("P=? [ !(F x=4) ] + P=? [ !F<=1 x=2 ] + P=? [ !!(!(X x=1)) ]", 2.25),
            ("P=? [ (x>0) U (x=3) ] + P=? [ !(x>0 U x=3) ] * 2", 5.0 / 3.0),
            ("P=? [ !(x=0) U<=(1+1) x=3 ]", 0.25),
            ("P=? [ x=3 R x>0 ]", 1.0 / 3.0),
            ("P=? [ false R<=2 x>0 ]", 0.5),
            ("P=? [ x>0 W x=9 ]", 0.25),
            ("P=? [ F x=4 || F x=3 ]", 0.75),
            ("P=? [ F x=3 || F x=0 ]", 1.0 / 9.0),
            ("P=? [ G x<3 || x>0 U x=2 ]", 1.0 / 3.0),
            ("E [ F x=4 ] & !A [ F x=4 ] & A [ G x<5 ] & A [ X x!=1 ] & !E [ F<=2 x=4 ]", 1.0),
            ("E [ G x=1|x=2 ] & P<=0 [ G x=1|x=2 ] & !A [ F x=0|x=4 ]", 1.0),
            ("R=? [ (F x=0|x=4) ]", -2.5),
        ],
    );
}

#[test]
fn every_filter() {
    assert_properties(
        &ruin(),
        &[
            ("filter(state, x, filter(argmax, P=? [ F x=4 ], x<4))", 3.0),
            ("filter(count, filter(argmin, T=? [ F x=0|x=4 ], x>0 & x<4))", 2.0),
            ("filter(avg, P=? [ F x=4 ]) + filter(sum, P=? [ F x=0 ], x>1)", 1.25),
            ("filter(print, P=? [ F x=4 ], x>2)", 0.25),
        ],
    );
    let job = Check::new(
        "filter(range, 2*x, x>1); P=? [ X x=2 {x<4}{min}{max} ]; filter(print, x, x<3); filter(printall, x)",
    );
    let results = job.run(&Context::new(), &ruin()).unwrap().answer;
    let ranges = [0, 1].map(|place| results[place].range.clone().unwrap().map(|end| end.to_f64()));
    assert_eq!(ranges, [[4.0, 8.0], [0.0, 0.5]]);
    assert_eq!([2, 3].map(|place| results[place].printed.as_ref().unwrap().len()), [2, 5]);
}

#[test]
fn where_terms_cancel_the_bound_is_absolute() {
    let job = Check::new("P=? [ F x=4 ] + P=? [ F x=0 ] - 1");
    let results = job.run(&Context::new(), &ruin()).unwrap().answer;
    assert!(results[0].relative_error > 0.1 && results[0].absolute_error.unwrap() < 1e-12);
}

#[test]
fn a_tie_is_settled_with_fractions() {
    assert_properties(
        &ruin(),
        &[
            ("P=? [ F x=4 ] = 0.25 & P>=1/4 [ F x=4 ] & !P>0.25 [ F x=4 ]", 1.0),
            ("P>=0.250000000000001 [ F x=4 ] | P<=0.249999999999999 [ F x=4 ]", 0.0),
            ("P>=1/3 [ F x=3 ] & P>0.333333333333333 [ F x=3 ]", 1.0),
            ("formula p = P=? [ F x=3 ]; P<=p [ F x=3 ] & !P<p [ F x=3 ]", 1.0),
            ("R<=-2.5 [ C ] & R>=-2.5 [ C ] & S<=0.75 [ x=0 ]", 1.0),
            ("filter(count, P>=0.5 [ F x=4 ])", 3.0),
        ],
    );
    let coin = Chain::from_edges([("a", "a", 0.5), ("a", "b", 0.5)]).unwrap();
    let holds = |property| {
        Check::new(property).with_start("a").run(&Context::new(), &coin).unwrap().answer[0]
            .value
            .clone()
    };
    assert_eq!(holds(r#"P>=0.999999999999999 [ F<=49 "b" ]"#).unwrap().to_bool(), Some(false));
    assert_eq!(holds(r#"P>=0.999999999999999 [ F<=50 "b" ]"#).unwrap().to_bool(), Some(true));
    let rounded =
        model("dtmc module m x : [0..2]; [] x=0 -> 0.9 : (x'=1) + 1-0.9 : (x'=2); endmodule");
    assert_properties(&rounded, &[("P>=0.1 [ F x=2 ] & P<=1-0.9 [ F x=2 ]", 1.0)]);
}

#[test]
fn a_tie_that_fractions_cannot_settle_is_refused() {
    let module = |time, share| {
        model(&format!(
            "{time} module m x : [0..2]; [] x=0 -> {share} : (x'=1) + 1-{share} : (x'=2); endmodule"
        ))
    };
    // It has too many steps for fractions.
    let slow =
        model("dtmc module m x : bool; [] !x -> 0.0001 : (x'=true) + 0.9999 : true; endmodule");
    for (chain, property) in [
        (module("dtmc", "pow(0.5, 0.5)"), "P>=pow(0.5, 0.5) [ F x=1 ]"),
        (module("dtmc", "0.500000000000001"), "P>0.5 [ F x=1 ]"),
        (module("ctmc", "0.5"), "P>=0.5 [ F<=50 x=1 ]"),
        (slow, "P>=0.950220399630148 [ F<=30000 x ]"),
        (module("dtmc", "0.5"), "floor(pow(P=? [ F x=1 ], -1))"),
    ] {
        let message = refusal(checked(&Context::new(), &chain, property));
        assert!(message.contains("cannot be told from the bound"), "{property}: {message}");
    }
}

#[test]
fn what_is_left_is_refused_by_its_name() {
    for (property, name) in [
        ("R=? [ G x=1 ]", "not co-safe"),
        ("P=? [ F{\"net\"}<=3 x=4 ]", "may be negative"),
        ("multi(P>0.1 [ F x=4 ], P>0.1 [ F x=0 ])", "multi-objective"),
        ("P=? [ F x=4 || F x=7 ]", "probability 0"),
        ("R{\"both\"}=? [ C ]", "endless"),
        ("\"a\": 1 + \"a\"", "in terms of itself"),
        ("1 / (P=? [ F x=4 ] - 0.25)", "could be bounded"),
    ] {
        let message = refusal(checked(&Context::new(), &ruin(), property));
        assert!(message.contains(name), "{property}: {message}");
    }
}
