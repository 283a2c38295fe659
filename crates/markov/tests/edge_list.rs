//! Edge lists as people save them, and as they get them wrong.

use statemill_markov::{Chain, Question, Simulation, SimulationResult, simulate};
use statemill_runtime::{Context, ErrorKind};

fn outcome(file: &str) -> SimulationResult {
    let chain =
        Chain::read("in.csv", file.as_bytes()).unwrap_or_else(|error| panic!("{file}: {error}"));
    simulate(&Context::new(), &chain, &Simulation::new(Question::new("a", ["é"]), 500, 1))
        .unwrap()
        .answer
}

#[test]
fn every_spelling_is_the_same_chain() {
    let clean = outcome("from,to,probability\na,a,0.75\na,é,0.25\né,é,1\n");
    for file in [
        "\u{feff}From, To, Probability\r\na, a, 3/4\r\n\r\na, é, 1/4\r\n,,\r\n",
        "sep=;\rWeather, by day\r\rfrom;to;p\ra;a;0,75\ra;é;0,25",
        "Probability to go from a state\nsource\ttarget\tweight\na\ta\t75%\na\té\t25%\n",
        "\"\",\"to\",\"from\",\"prob\"\n\"1\",\"a\",\"a\",\"0,75\"\n\"2\",\"é\",\"a\",0.25\n",
        "from  to  probability\na     a   0.75\n# the way out\na     é   2.5e-1\n",
        "from,to,probability,note\na, \"a\", 0.5\na,é,0.25,\"two\nlines\"\na,a,0.25,,\n",
    ] {
        assert_eq!(outcome(file), clean, "{file}");
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (rows, expected) in [
        (&b"a,b,1/3\na,a,1/3\n"[..], "in.csv: the probabilities from `a` sum to 0.666"),
        (b"a,b,0.99999\na,a,1e-6\n", "sum to 0.999991,"),
        (b"a,b,0\n", "sum to 0,"),
        (b"\n\na,b,1.5\n", "in.csv:4: `1.5` is not a probability"),
        (b"a,a,1\r\n\r\nb,b,NaN", "in.csv:4: `NaN`"),
        (b"a,b,0,5\n", "in.csv:2: `a,b,0,5` has more cells"),
        (b"a,b\n", "in.csv:2: `a,b` lacks"),
        (b"\xe9,b,1\n", "in.csv:2: this is not UTF-8"),
        (b"", "in.csv: the chain has no transitions"),
    ] {
        let error =
            Chain::read("in.csv", &[b"from,to,probability\n", rows].concat()[..]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert!(Chain::read("in.csv", &b"a,b,1\n"[..]).unwrap_err().to_string().contains("no header"));
}

#[test]
fn assumptions_are_warned_of() {
    let warnings = |third: f64| {
        let edges = ["a", "b", "c"].map(|to| ("a", to, third));
        Chain::from_edges(edges.into_iter().chain([("b", "b", 1.0)])).unwrap().warnings().to_vec()
    };
    assert_eq!(
        warnings(0.333333333333333),
        ["states without transitions are taken to be absorbing: `c`"]
    );
    assert!(warnings(0.333333)[1].ends_with("rescaled: `a`"));
}
