//! LTL and bounds on rewards, against the paths themselves.

use proptest::prelude::*;
use statemill_markov::{Chain, Check, Reading};
use statemill_runtime::testing::for_all;
use statemill_runtime::{Context, Job};

use crate::common::{assert_properties, checked, model, read, refusal};

#[derive(Clone, Debug)]
enum Ltl {
    In(u8),
    Not(Box<Ltl>),
    Next(Box<Ltl>),
    Sign(&'static str, Box<[Ltl; 2]>),
    /// With the first step that counts, and the number of later ones.
    Until(Box<[Ltl; 2]>, usize, Option<usize>),
}

fn formulas(has_bounds: bool) -> impl Strategy<Value = Ltl> {
    let atoms = prop_oneof![3 => any::<u8>(), 1 => Just(u8::MAX)].prop_map(Ltl::In);
    atoms.prop_recursive(5, 12, 2, move |inner| {
        let pair = [inner.clone(), inner.clone()].prop_map(Box::new);
        let window = (0..3usize, prop::option::of(0..4usize), any::<bool>());
        let until = move |(pair, (first, more, is_bounded))| match is_bounded && has_bounds {
            true => Ltl::Until(pair, first, more),
            false => Ltl::Until(pair, 0, None),
        };
        let signs = prop::sample::select(&["&", "|", "=>", "<=>"][..]);
        prop_oneof![
            2 => inner.clone().prop_map(|own| Ltl::Not(own.into())),
            1 => inner.prop_map(|own| Ltl::Next(own.into())),
            1 => (signs, pair.clone()).prop_map(|(sign, pair)| Ltl::Sign(sign, pair)),
            3 => (pair, window).prop_map(until),
        ]
    })
}

impl Ltl {
    fn text(&self) -> String {
        match self {
            Self::In(set) => format!("(mod(floor({set}/pow(2,s)),2)=1)"),
            Self::Not(own) => format!("(!{})", own.text()),
            Self::Next(own) => format!("(X {})", own.text()),
            Self::Sign(sign, pair) => format!("({} {sign} {})", pair[0].text(), pair[1].text()),
            Self::Until(pair, first, more) => {
                let window = match (first, more) {
                    (0, None) => String::new(),
                    (_, None) => format!(">={first}"),
                    (_, Some(more)) => format!("[{first},{}]", first + more),
                };
                format!("({} U{window} {})", pair[0].text(), pair[1].text())
            }
        }
    }

    /// Whether it holds from each place of a path that goes through `states`, and then back to the place `again`.
    fn truths(&self, states: &[usize], again: usize) -> Vec<bool> {
        let next = |place: usize| if place + 1 == states.len() { again } else { place + 1 };
        let places = 0..states.len();
        match self {
            Self::In(set) => states.iter().map(|state| set >> state & 1 == 1).collect(),
            Self::Not(own) => own.truths(states, again).iter().map(|own| !own).collect(),
            Self::Next(own) => {
                let own = own.truths(states, again);
                places.map(|place| own[next(place)]).collect()
            }
            Self::Sign(sign, pair) => {
                let [a, b] = pair.each_ref().map(|own| own.truths(states, again));
                let apply = |(a, b): (bool, bool)| match *sign {
                    "&" => a && b,
                    "|" => a || b,
                    "=>" => !a || b,
                    _ => a == b,
                };
                a.into_iter().zip(b).map(apply).collect()
            }
            Self::Until(pair, first, more) => {
                let [hold, goal] = pair.each_ref().map(|own| own.truths(states, again));
                let from = |start: usize| {
                    let path = std::iter::successors(Some(start), |&place| Some(next(place)));
                    let mut steps = path.take(first + more.unwrap_or(states.len()) + 1).enumerate();
                    let is_hit = |&(step, place): &(usize, usize)| step >= *first && goal[place];
                    steps.find(|own| is_hit(own) || !hold[own.1]).is_some_and(|own| is_hit(&own))
                };
                places.map(from).collect()
            }
        }
    }
}

/// The first five states only lead onwards, and the last three go round, so the paths can be listed.
#[test]
fn every_formula_has_the_probability_of_its_paths() {
    let onward = [(); 5].map(|()| [0..99usize, 0..99usize]);
    for_all(
        400,
        (formulas(true), formulas(false), onward, 0..3usize),
        |(bounded, plain, picks, cycle)| {
            let successors = |state: usize| match picks.get(state) {
                Some(picks) => picks.map(|pick| state + 1 + pick % (7 - state)),
                None => [[[6, 7, 5], [5, 7, 6], [6, 6, 7]][cycle][state - 5]; 2],
            };
            let command = |state| {
                let [a, b] = successors(state);
                format!("[] s={state} -> 0.25 : (s'={a}) + 0.75 : (s'={b});")
            };
            let chain = model(&format!(
                "dtmc module m s : [0..7]; {} endmodule",
                String::from_iter((0..8).map(command))
            ));
            let (mut pending, mut paths) = (vec![(vec![0], 1.0)], Vec::new());
            while let Some((states, weight)) = pending.pop() {
                for (to, share) in
                    successors(states[states.len() - 1]).into_iter().zip([0.25, 0.75])
                {
                    match states.iter().position(|&own| own == to) {
                        Some(again) => paths.push((states.clone(), again, weight * share)),
                        None => pending.push(([&states[..], &[to]].concat(), weight * share)),
                    }
                }
            }
            let probability = |formula: &Ltl| -> f64 {
                paths
                    .iter()
                    .filter(|path| formula.truths(&path.0, path.1)[0])
                    .map(|path| path.2)
                    .sum()
            };
            assert_properties(
                &chain,
                &[
                    (&format!("P=? [ {} ]", bounded.text()), probability(&bounded)),
                    (&format!("E [ {} ]", plain.text()), (probability(&plain) > 0.0).into()),
                    (&format!("A [ {} ]", plain.text()), (probability(&plain) == 1.0).into()),
                ],
            );
        },
    );
}

/// A fair coin, which is replaced at the start with one chance in four by one that never shows heads twice running.
const COINS: &str = "dtmc module m coin : [0..2]; heads : bool;
    [] coin=0 -> 0.75 : (coin'=1) + 0.25 : (coin'=2);
    [] coin=1 | coin=2 & !heads -> 0.5 : (heads'=true) + 0.5 : (heads'=false);
    [] coin=2 & heads -> (heads'=false);
    endmodule rewards heads : 1; endrewards";

#[test]
fn a_closed_component_shows_all_that_it_can() {
    let streett = Vec::from_iter(
        (1..=14).map(|n| format!("((G F<={n} !heads) | (G F (heads & (X heads))))")),
    );
    assert_properties(
        &model(COINS),
        &[
            ("P=? [ G F (heads & (X heads)) ]", 0.75),
            ("P=? [ F G (heads => (X !heads)) ]", 0.25),
            ("P=? [ (G F heads) & (G F !heads) ]", 1.0),
            ("P=? [ G (heads => (F<=200 !heads)) ]", 0.25),
            ("P=? [ G F<=200 heads ]", 0.0),
            (&format!("P=? [ {} ]", streett.join(" & ")), 1.0),
            ("P=? [ X X heads || G F (heads & (X heads)) ]", 0.5),
            ("P=? [ G F{1}>=2 true ]", 1.0),
            ("E [ G F (coin=1 & heads) ]", 1.0),
            ("A [ G F heads ]", 0.0),
            ("T=? [ X true ]", 1.0),
            ("T=? [ F (heads & (F !heads)) ]", 3.0 + 0.75 * 2.0 + 0.25),
            ("T=? [ F (heads & (X heads)) ]", f64::INFINITY),
        ],
    );
}

/// Two actions lead to the same state, and cost different amounts.
fn tolls(kind: &str) -> Chain {
    model(&format!(
        "{kind} module m x : [0..3];
            [road] x<3 -> (x'=x+1);
            [ferry] x<3 -> (x'=x+1);
        endmodule
        rewards \"toll\" [road] true : 0.1; [ferry] true : 0.1 + 0.2; endrewards
        rewards \"stay\" true : 1; endrewards"
    ))
}

#[test]
fn a_bound_counts_what_each_action_earns() {
    let toll = |bound: &str| format!("=? [ F^{{rew{{\"toll\"}}{bound}}} x=3 ]");
    for kind in ["dtmc", "ctmc"] {
        for (bound, truth) in [
            ("<=0.5", 0.5),
            ("<0.5", 0.125),
            ("<0.3", 0.0),
            (">=0.7", 0.5),
            (">0.7", 0.125),
            ("[0.4,0.7]", 0.75),
            ("<=1e30", 1.0),
            ("<0", 0.0),
        ] {
            assert_properties(&tolls(kind), &[(&format!("P{}", toll(bound)), truth)]);
        }
    }
    let in_time = 0.5 * (1.0 - 5.0 * (-2f64).exp());
    assert_properties(&tolls("ctmc"), &[("P=? [ F^{rew{\"toll\"}<=0.5, time<=1} x=3 ]", in_time)]);
    assert_properties(
        &tolls("mdp"),
        &[
            (&format!("Pmax{}", toll("=0.7")), 1.0),
            (&format!("Pmin{}", toll("<=0.8")), 0.0),
            (&format!("Pmax{}", toll("=0.6")), 0.0),
            ("Pmax=? [ F^{rew{\"toll\"}>=0.9, rew{\"stay\"}<=2} x=3 ]", 0.0),
            ("Pmin=? [ G (x=1 => (X x=2)) ]", 1.0),
            ("R{\"toll\"}max=? [ F (x=1 & (X x=2)) ]", 0.6),
        ],
    );
    let bets = "from,action,to,probability,reward\na,bet,b,0.5,1\na,bet,c,0.5,3\na,wait,c,1,2\nb,stop,c,1,0\nc,stop,c,1,0";
    let bets = read("bets.csv", bets.as_bytes(), &Reading::new()).unwrap();
    let job = Check::new("Pmax=? [ F{1}<=1 \"c\" ]").with_start("a");
    assert_eq!(
        job.run(&Context::new(), &bets).unwrap().answer[0].value.as_ref().unwrap().to_f64(),
        0.5
    );
}

#[test]
fn what_no_product_holds_is_refused_by_its_name() {
    for (kind, property, name) in [
        ("mdp", "Pmax=? [ G F x=1 ]", "neither safe nor co-safe"),
        ("ctmc", "P=? [ G F<=1 x=1 ]", "bound on time within LTL"),
        ("ctmc", "P=? [ F{\"stay\"}<=1 x=1 ]", "rewards of states"),
        ("dtmc", "P=? [ F x=1 & G x=2 ]", "two ways"),
        ("dtmc", "P=? [ (F x=1) + (F x=2) ]", "takes numbers"),
        ("dtmc", "P=? [ G (F=5000 x=3) ]", "at once"),
    ] {
        let message = refusal(checked(&Context::new(), &tolls(kind), property));
        assert!(message.contains(name), "{property}: {message}");
    }
    let job = Check::new("Pmax=? [ X X x=2 ]").with_policy(true);
    assert!(refusal(job.run(&Context::new(), &tolls("mdp"))).contains("remember the path"));
}

#[test]
fn fractions_come_from_the_numbers_as_they_were_written() {
    let exactly = |chain: &Chain, property: &str| {
        let answer = Check::new(property).with_exact(true).run(&Context::new(), chain);
        answer.map(|report| report.answer[0].value.as_ref().unwrap().to_string())
    };
    let odd = model(
        "dtmc const double p = 0.12345678901234567890123;
        module a x : [0..2]; [go] x=0 -> p : (x'=1) + 1-p : (x'=2); [] x=0 -> (x'=2); endmodule
        module b = a [x=y] endmodule
        rewards [go] true : 1/3 + 1e-9; endrewards",
    );
    for (chain, property, truth) in [
        (&odd, "3 * P=? [ F x=1 ] = p", "true"),
        (&odd, "R=? [ C ]", "1000000003/9000000000"),
        (&odd, "0.1 + 0.2 = 0.3", "true"),
        (&tolls("dtmc"), "P=? [ F{1}<=0.5 x=3 ]", "1/2"),
        (&tolls("ctmc"), "R=? [ F x=3 ]", "3/5"),
        (&tolls("mdp"), "Rmax=? [ F x=3 ]", "9/10"),
        (&model(COINS), "S=? [ heads & !\"init\" ]", "11/24"),
    ] {
        assert_eq!(exactly(chain, property).unwrap(), truth, "{property}");
    }
    let rounded = model("dtmc module m x : bool; [] 0.1+0.2=0.3 -> (x'=true); endmodule");
    assert!(refusal(exactly(&rounded, "P=? [ F x ]")).contains("depends on a rounding"));
    assert!(refusal(exactly(&odd, "pow(2, 0.5)")).contains("fraction"));
    assert!(refusal(exactly(&tolls("ctmc"), "P=? [ F<=1 x=3 ]")).contains("fraction"));
}
