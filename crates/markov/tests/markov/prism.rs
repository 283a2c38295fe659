//! The PRISM language, on models whose answers can be worked out by hand.

use statemill_markov::{Chain, Check, Question, Reading, Simulation, Source};
use statemill_runtime::{Context, Job, Result};

/// Flips a coin until it shows heads, or `N` times.
const COIN: &str = "dtmc const int N; const double p = 1/4;
    formula over = heads | n = N;
    module coin
      n : [0..N]; heads : bool;
      [flip] !over -> p : (heads'=true) & (n'=n+1) + 1-p : (n'=n+1);
      [] over -> true;
    endmodule
    label \"won\" = heads;
    rewards \"flips\" [flip] true : 1; endrewards
    rewards \"height\" true : n; endrewards";

fn build(context: &Context, text: &str) -> Result<Chain> {
    let mut reading = Reading::new();
    reading.constants =
        if text.contains("int N;") { vec![("N".into(), "3".into())] } else { vec![] };
    reading.max_memory = Some(50 << 20);
    Source::read("in.prism", text.as_bytes(), &reading)?.chain(context)
}

fn value(text: &str, property: &str) -> Result<f64> {
    let context = Context::new();
    Ok(Check::new(property)
        .run(&context, &build(&context, text)?)?
        .answer
        .remove(0)
        .value
        .unwrap()
        .to_f64())
}

fn assert_values(text: &str, cases: &[(&str, f64)]) {
    for &(property, expected) in cases {
        let found = value(text, property).unwrap_or_else(|error| panic!("{property}: {error}"));
        assert!(
            found == expected || (found / expected - 1.0).abs() < 1e-12,
            "{property}: {found}, not {expected}"
        );
    }
}

#[test]
fn every_operator() {
    assert_values(
        COIN,
        &[
            ("P=? [ F \"won\" ]", 37.0 / 64.0),
            ("Pmax=? [ G !heads ]", 27.0 / 64.0),
            ("P=? [ X heads ]", 0.25),
            ("P=? [ F<=2 heads ]", 7.0 / 16.0),
            ("P=? [ F<2 heads ]", 0.25),
            ("P=? [ G<=N-1 !heads ]", 9.0 / 16.0),
            ("P=? [ n<2 U heads ]", 7.0 / 16.0),
            ("P=? [ !heads U[2,3] heads ]", 21.0 / 64.0),
            ("P=? [ !heads U>2 heads ]", 9.0 / 64.0),
            ("P=? [ F=2 n=1 ]", 0.25),
            ("P=? [ !heads W n=2 ]", 0.75),
            ("P=? [ G>=2 n>1 ]", 0.75),
            ("T=? [ F over ]", 37.0 / 16.0),
            ("R=? [ F over ]", 37.0 / 16.0),
            ("R{\"flips\"}=? [ F heads ]", f64::INFINITY),
            ("R=? [ C<=2 ]", 1.75),
            ("R=? [ C ]", 37.0 / 16.0),
            ("R{2}=? [ C ]", f64::INFINITY),
            ("R=? [ I=1 ]", 0.0),
            ("R{\"height\"}=? [ I=2 ]", 1.75),
            ("R{\"height\"}=? [ S ]", 37.0 / 16.0),
            ("S=? [ heads ]", 37.0 / 64.0),
            ("S=? [ over ]", 1.0),
            ("P>=1 [ F over ]", 1.0),
            ("P<0.5 [ F heads ]", 0.0),
            ("P>0.25 [ X heads ]", 0.0),
            ("P>=0.25 [ X heads ] & !heads", 1.0),
            ("P=? [ F P<=0 [ F heads ] ]", 27.0 / 64.0),
            ("filter(count, P>0.4 [ F heads ])", 5.0),
            ("filter(sum, n, heads)", 6.0),
            ("filter(min, P=? [ F heads ], !over)", 0.25),
            ("P=? [ F heads {n=2 & !heads} ]", 0.25),
            ("filter(avg, n)", 12.0 / 7.0),
            ("filter(forall, \"init\" => n=0)", 1.0),
            ("const int T = 2; // two\n\"named\": P=? [ F<=T heads & T>n ];", 0.25),
        ],
    );
}

#[test]
fn expressions_follow_prism() {
    assert_values(
        COIN,
        &[
            ("7/2", 3.5),
            ("mod(-7, 3)", 2.0),
            ("pow(2, 10) - 2^3", 1016.0),
            ("2^(3^2) - (2^3)^2", 448.0),
            ("log(8, 2)", 3.0),
            ("pow(10, -3) + 2^-1", 0.501),
            (
                "ceil(log(243, 3)) + floor(log(243, 3)) + floor(log(1000, 10)) + ceil(log(125, 5))",
                16.0,
            ),
            ("false => true => false", 1.0),
            ("filter(count, n > 0 & mod(6, n) = 0)", 6.0),
            ("filter(count, mod(6, n) = 0 | n = 0)", 7.0),
            ("filter(sum, n = 0 ? 9 : mod(5, n))", 15.0),
            ("round(-1.5) + floor(-0.5) + ceil(0.2)", -1.0),
            ("func(max, 1, 2.5, min(7, N))", 3.0),
            ("!N=2 & (false => false) <=> true", 1.0),
            ("N=1 ? 1 : N=3 ? 2e1 : .5", 20.0),
        ],
    );
}

#[test]
fn modules_synchronize_interleave_and_are_renamed() {
    let model = "probabilistic global g : [0..2];
        formula ready = a = 0;
        module one a : [0..2];
          [go] ready -> 0.5 : (a'=1) + 0.5 : (a'=2);
          [go] ready -> (a'=1);
          [] ready & g = 0 -> (g'=1);
        endmodule
        module two = one [ a=b ] endmodule
        rewards [go] true : 6; endrewards";
    // Four ways to go together and two to go alone.
    assert_values(
        model,
        &[
            ("P=? [ X g=1 ]", 1.0 / 3.0),
            ("P=? [ F a=1 & b=2 ]", 3.0 / 16.0),
            ("R=? [ C<=1 ]", 4.0),
            ("P=? [ F \"deadlock\" ]", 1.0),
        ],
    );
}

#[test]
fn an_init_block_is_not_tried_on_every_valuation() {
    let variables: String = (0..30).map(|n| format!("x{n} : [-5..1000];")).collect();
    let condition: Vec<_> = (1..30).map(|n| format!("x{n} = x{} + 1", n - 1)).collect();
    let model = format!(
        "dtmc module m {variables} [] true -> true; endmodule init x0 < 0 & {} endinit",
        condition.join(" & ")
    );
    assert_values(&model, &[("filter(count, \"init\")", 5.0), ("filter(max, x29)", 28.0)]);
}

#[test]
fn states_are_numbered_alike_on_any_number_of_threads() {
    let model = "dtmc module m x : [0..40]; [] true -> 0.5 : (x'=mod(x+1, 41)) + 0.5 : (x'=mod(2*x, 41)); endmodule
        module n = m [x=y] endmodule module o = m [x=z] endmodule";
    let [one, five] = [1, 5].map(|threads| {
        build(&Context::new().with_threads(threads.try_into().unwrap()), model).unwrap()
    });
    assert!(one.states().len() == 41 * 41 * 41 && one.states().eq(five.states()));
}

#[test]
fn commands_that_are_looked_up_give_the_chain_that_tested_ones_do() {
    let model = |guard: fn(usize) -> String| {
        let command = |n: usize| {
            let action = ["", "go", ""][n % 3];
            format!(
                "[{action}] {} -> 0.5 : (x'={}) + 0.5 : (x'={});",
                guard(n),
                (n + 1) % 300,
                n * n % 300
            )
        };
        let commands: String = (0..600).map(|n| command(n % 300 + n / 599)).collect();
        let text = format!(
            "dtmc module m x : [0..299]; {commands} endmodule
             module n y : [0..3]; [go] y < 3 -> (y'=y+1); [go] y = 1 -> true; [] y = 3 -> (y'=0); endmodule"
        );
        let chain = build(&Context::new(), &text).unwrap();
        let share = Check::new("S=? [ x < 99 & y = 1 ]").run(&Context::new(), &chain).unwrap();
        (Vec::from_iter(chain.states().map(String::from)), share.answer)
    };
    assert_eq!(model(|n| format!("x = {n} & y < 4")), model(|n| format!("x + 1 = {n} + 1")));
}

#[test]
fn a_precision_is_for_what_the_property_asks_however_it_is_written() {
    let context = Context::new();
    let run = |property| {
        let job = Simulation::new(Question::of_property(property), 1 << 20, 1).with_precision(0.01);
        job.run(&context, &build(&context, COIN).unwrap()).unwrap().answer
    };
    assert_eq!(run("(P=? [ F heads ])"), run("P=? [ F heads ]"));
    assert_eq!(run("// flips\n(R=? [ F over ])"), run("R=? [ F over ]"));
}

#[test]
fn a_simulation_takes_a_property() {
    let context = Context::new();
    let run = |property| {
        Simulation::new(Question::of_property(property), 100_000, 1)
            .run(&context, &build(&context, COIN).unwrap())
            .unwrap()
            .answer
    };
    let bounded = run("P=? [ F<=2 \"won\" ]");
    assert!(bounded.censored == 0 && (bounded.hit_probability.estimate - 7.0 / 16.0).abs() < 0.006);
    assert!((run("R{\"flips\"}=? [ F over ]").reward.unwrap().mean - 37.0 / 16.0).abs() < 0.01);
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let module = |body: &str| format!("dtmc\nmodule m x : [0..2];\n{body}\nendmodule");
    let long_chain: String = (0..500).map(|n| format!("formula f{n} = f{};", n + 1)).collect();
    for (model, expected) in [
        (
            module("[] true -> (x'=x+1);"),
            "in.prism:3:1: `x` becomes 3, outside its range [0..2], in the state x=2",
        ),
        (module("[] true -> 0.5 : true + 0.4 : true;"), "sum to 1, not 0.9, in the state x=0"),
        (module("[] x -> true;"), "in.prism:3:4: expected a Boolean, not an integer"),
        (module("[] true -> (x'=1/2);"), "expected an integer, not a number"),
        (module("[] y=1 -> true;"), "`y` is not defined"),
        (module("[] true -> (x'=1)"), "in.prism:4:1: expected `;`"),
        (module(&format!("[] {}true -> true;", "(".repeat(9999))), "nested more than"),
        (module("[] f0 -> true;") + " " + &long_chain, "nested too deep"),
        (module("[] f -> true;") + " formula f = !f;", "in terms of itself"),
        (module("") + " module n [] true -> (x'=0); endmodule", "belongs to another module"),
        (module("") + " module n = m [y=z] endmodule", "must rename all"),
        (module("y : [0..2000000000]; [] true -> (y'=y+1);"), "outgrows the memory limit"),
        (
            module("[] f -> true;")
                + " formula f = x=0; formula g = true; module n = m [x=y, f=g] endmodule",
            "formula `f`",
        ),
        (
            module("[] b -> true;")
                + " const bool b = true; formula g = true; module n = m [x=y, b=g] endmodule",
            "formula `g`",
        ),
        (module("") + " module n = m [x=y, x=z] endmodule", "`x` is defined twice"),
        (module("[] x < 2^3^2 -> true;"), "row of `^`"),
        (module("").replace("dtmc", "pta"), "type is pta"),
        (module("[] mod(5, x) = 0 -> true;"), "3:4: `mod` by 0 has no value, in the state x=0"),
        (module("[] true -> (x'=mod(5, x));"), "`mod` by 0"),
        (module("[] true -> pow(2, -1-x) : true + 0.5 : true;"), "`pow` of two integers"),
        (module("[] true -> (x'=floor(x/0));"), "undefined or too large"),
        (module("") + " const A = pow(2, 70); init x < A endinit", "too large an integer"),
        (module("") + " init mod(1, x) = 0 endinit", "`mod` by 0"),
        (
            module("[] true -> x-1 : true;").replace("dtmc", "ctmc"),
            "rate -1.0 is negative, in the state x=0",
        ),
        (module("") + " const A; const double B;", "`A`, `B`"),
    ] {
        let error = value(&model, "true").unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    for (property, expected) in [
        ("P=? [ F \"lost\" ]", "no label `lost`"),
        ("R{\"x\"}=? [ C ]", "no rewards `x`"),
        ("R=? [ F G heads ]", "not supported"),
        ("P=? [ F P=? [ F heads ] ]", "needs a bound"),
    ] {
        let error = value(COIN, property).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
