//! JANI, PRISM's exports, and its `system` block.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde_json::{Value, json};
use statemill_markov::{Chain, Check, Opener, Question, Reading, Simulation, Source};
use statemill_runtime::{Context, Job, Result};

use crate::common::{assert_properties, model, read, refusal};

struct Folder(HashMap<&'static str, &'static str>);

impl Opener for Folder {
    fn open(&self, path: &Path) -> Result<(String, Box<dyn Read + Send>)> {
        let name = path.to_str().unwrap();
        Ok((name.into(), Box::new(self.0[name].as_bytes())))
    }

    fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path.to_str().unwrap())
    }
}

/// Its first state has two choices with one action, and its last has none.
fn exported(more: &[(&'static str, &'static str)]) -> Result<Chain> {
    let files = [
        (
            "a.tra",
            "# Transitions (MDP)\n3 3 4\n0 0 1 0.25 go\n0 0 2 0.75 go\n0 1 1 1 go\n1 0 2 1\n",
        ),
        ("a.sta", "# States\n(x,on)\n0:(-4,false)\n1:(5,true)\n2:(7,false)\n"),
        ("a.lab", "0=\"init\" 1=\"deadlock\"\n0: 0\n"),
        ("a1.srew", "# Reward structure \"time\"\n# State rewards\n3 2\n0 1\n1 1\n"),
        ("a2.trew", "# Reward structure: \"fuel\"\n3 3 3\n0 0 1 8\n0 1 1 3\n1 0 2 1\n"),
    ];
    let folder = Folder(files.iter().chain(more).copied().collect());
    Source::open(&folder, Path::new("a.tra"), &Reading::new(), false, false)?.chain(&Context::new())
}

#[test]
fn exports_have_variables_choices_and_named_rewards() {
    let rows = [
        ("a.tra", "3 3 4\n0 0.25:1 0.75:2 go\n0 1:1 go\n1 1:2\n"),
        ("a2.trew", "# Reward structure \"fuel\"\n3 3 3\n0 8:1\n0 3:1\n1 1:2\n"),
    ];
    let storm = [("a.tra", "mdp\n0 0 1 0.25\n0 0 2 0.75\n0 1 1 1\n1 0 2 1\n")];
    for more in [&[][..], &rows, &storm] {
        assert_properties(
            &exported(more).unwrap(),
            &[
                ("Pmin=? [ F on & x=5 ]", 0.25),
                ("filter(min, x)", -4.0),
                ("R{\"time\"}max=? [ F x=7 ]", 2.0),
                ("R{2}min=? [ F x=7 ]", 2.25),
                ("Pmax=? [ F{\"fuel\"}>=9 x=7 ]", 0.25),
            ],
        );
    }
    let chain = read("b.tra", b"2 3\n0 0.5:0 0.5:1\n1 1:1\n", &Reading::new()).unwrap();
    assert_eq!(Vec::from_iter(chain.entries()), [(0, 0, 0.5), (0, 1, 0.5), (1, 1, 1.0)]);
    for (file, cause) in [
        (("a.sta", "(x)\n0:(1)\n1:(2)\n"), "has 2 states"),
        (("a.sta", "(x)\n0:(1)\n2:(2)\n1:(3)\n"), "expected 1:("),
        (("a.sta", "(x)\n0:(1)\n1:(true)\n2:(3)\n"), "always"),
        (("a.tra", "mdp\n0 1 1 1\n"), "no choice 0"),
        (("a.tra", "mdp\n0 0 1 0.5\n"), "sum to 0.5"),
        (("a.tra", "mdp\n0 0 99999999 1\n"), "far too many"),
        (("a2.trew", "0 2 1 8\n"), "in the choice 2"),
    ] {
        let message = refusal(exported(&[file]));
        assert!(message.contains(cause), "{file:?}: {message}");
    }
}

#[test]
fn a_system_says_what_is_synchronized() {
    let with = |system: &str| {
        model(&format!(
            "ctmc module a x : bool; [go] !x -> 2 : (x'=true); endmodule
            module b y : bool; [go] !y -> 3 : (y'=true); [stop] !y -> 1 : (y'=true); endmodule
            system {system} endsystem"
        ))
    };
    for (system, truth) in [
        ("a || b", 6.0 / 7.0),
        ("a ||| b", 2.0 / 6.0),
        ("a |[go]| b", 6.0 / 7.0),
        ("a/{go} || b", 2.0 / 6.0),
        ("a{go<-stop} || b", 2.0 / 5.0),
    ] {
        assert_properties(&with(system), &[("P=? [ X x ]", truth)]);
    }
}

/// A counter that a coin raises, up to `N`. Each toss costs 2.
fn counter() -> Value {
    let at_end = json!({"op": "≥", "left": "n", "right": "N"});
    let in_start = |values: Value| json!({"op": "filter", "fun": "values", "values": values, "states": {"op": "initial"}});
    let step = |assignments: Value| json!({"location": "l", "probability": {"exp": 0.5}, "assignments": assignments});
    let raised = json!({"op": "call", "function": "next", "args": ["n"]});
    let bound = json!({"exp": "cost", "accumulate": ["steps"], "bounds": {"upper": 6}});
    json!({
        "jani-version": 1, "name": "counter", "type": "dtmc",
        "features": ["derived-operators", "functions"],
        "actions": [{"name": "toss"}],
        "constants": [{"name": "N", "type": "int"}],
        "variables": [
            {"name": "n", "type": {"kind": "bounded", "base": "int", "lower-bound": 0, "upper-bound": "N"}, "initial-value": 0},
            {"name": "cost", "type": "real", "transient": true, "initial-value": 0},
        ],
        "functions": [{"name": "next", "type": "int", "parameters": [{"name": "k", "type": "int"}], "body": {"op": "+", "left": "k", "right": 1}}],
        "automata": [
            {"name": "coin", "locations": [{"name": "l"}], "initial-locations": ["l"], "edges": [{
                "location": "l", "action": "toss", "guard": {"exp": {"op": "¬", "exp": at_end}},
                "destinations": [step(json!([{"ref": "n", "value": raised}])), step(json!([]))],
            }]},
            {"name": "till", "locations": [{"name": "l"}], "initial-locations": ["l"], "edges": [{
                "location": "l", "action": "toss",
                "destinations": [{"location": "l", "assignments": [{"ref": "cost", "value": 2}]}],
            }]},
        ],
        "system": {
            "elements": [{"automaton": "coin"}, {"automaton": "till"}],
            "syncs": [{"synchronise": ["toss", "toss"], "result": "toss"}],
        },
        "properties": [
            {"name": "paid", "expression": in_start(json!({"op": "Emin", "exp": "cost", "accumulate": ["steps"], "reach": at_end}))},
            {"name": "cheap", "expression": in_start(json!({"op": "Pmax", "exp": {"op": "F", "exp": at_end, "reward-bounds": [bound]}}))},
        ],
    })
}

fn jani(file: &Value) -> Result<Source> {
    let mut source = Source::read("in.json", file.to_string().as_bytes(), &Reading::new())?;
    source.set_constant("N", "2");
    Ok(source)
}

#[test]
fn jani_brings_its_own_properties() {
    let (context, source) = (Context::new(), jani(&counter()).unwrap());
    let values = |asked: &str| {
        let results = Check::new(asked).with_exact(true).run(&context, &source).unwrap().answer;
        Vec::from_iter(results.into_iter().map(|own| own.value.unwrap().to_string()))
    };
    assert_eq!(values(""), ["8", "1/2"]);
    assert_eq!(values("cheap; paid"), ["1/2", "8"]);
    assert_eq!(values("R{\"cost\"}=? [ F n=1 ]"), ["4"]);
    let job = Simulation::new(Question::of_property("paid"), 4000, 1);
    let mean = job.run(&context, &source).unwrap().answer.estimates[0].headline().value.unwrap();
    assert!((mean - 8.0).abs() < 0.4, "{mean}");
}

#[test]
fn what_jani_has_besides_is_refused_by_its_name() {
    for (place, value, name) in [
        ("/type", json!("ma"), "type is ma"),
        ("/features/0", json!("arrays"), "`arrays`"),
        ("/variables/0/type", json!("clock"), "`clock`"),
        ("/functions/0/body/op", json!("nondet"), "`nondet`"),
        ("/functions/0/body", json!({"op": "call", "function": "next", "args": [1]}), "recursive"),
        ("/automata/0/edges/0/location", json!("m"), "no location `m`"),
        (
            "/properties/0/expression/values/op",
            json!("Multi"),
            "takes the name of another: `cheap`",
        ),
    ] {
        let mut file = counter();
        *file.pointer_mut(place).unwrap() = value;
        let message =
            refusal(jani(&file).and_then(|source| Check::default().run(&Context::new(), &source)));
        assert!(message.contains(name), "{place}: {message}");
    }
}
