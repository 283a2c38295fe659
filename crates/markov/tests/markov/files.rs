//! Chains as people save them, and as they get them wrong.

use statemill_markov::{Chain, Fitting, Question, Reading, Solve, Source};
use statemill_runtime::{Context, ErrorKind, Job, Result};

fn read_as(name: &str, file: &[u8], reading: &Reading) -> Result<Chain> {
    crate::common::read(name, file, reading)
}

fn read(file: &str) -> Chain {
    read_as("in", file.as_bytes(), &Reading::new())
        .unwrap_or_else(|error| panic!("{file}: {error}"))
}

fn exact_mean(chain: &Chain, question: Question) -> String {
    let mut job = Solve::new(question);
    job.exact = true;
    job.run(&Context::new(), chain).unwrap().answer.mean_steps.to_string()
}

#[test]
fn every_spelling_of_an_edge_list_is_the_same_chain() {
    for file in [
        "\u{feff}From, To, Probability\r\na, a, 3/4\r\n\r\na, é, 1/4\r\n,,\r\n",
        "sep=;\rWeather, by day\r\rfrom;to;p\ra;a;0,75\ra;é;0,25",
        "Probability to go from a state\nsource\ttarget\tweight\na\ta\t75%\na\té\t25%\n",
        "\"\",\"to\",\"from\",\"prob\"\n\"1\",\"a\",\"a\",\"0,75\"\n\"2\",\"é\",\"a\",0.25\n",
        "from  to  probability\na     a   0.75\n# the way out\na     é   2.5e-1\n",
        "from,to,probability,note\na, \"a\", 0.5\na,é,0.25,\"two\nlines\"\na,a,0.25,,\n",
        "from,to,chance\na,a,.75\na,é,.25\n",
    ] {
        assert_eq!(exact_mean(&read(file), Question::new("a", ["é"])), "4", "{file}");
    }
}

#[test]
fn every_spelling_of_a_matrix_is_the_same_chain() {
    for (file, start, target) in [
        ("0.5,0.5,0\n0.25,0.5,0.25\n0,0,1\n", "0", "2"),
        (
            "# numpy\n5.0e-01 5.0e-01 0.0e+00\n2.5e-01 5.0e-01 2.5e-01\n0.0e+00 0.0e+00 1.0e+00\n",
            "0",
            "2",
        ),
        ("A title, with a comma\n\n0,5;0,5;0\n0,25;0,5;0,25\n0;0;1\n", "0", "2"),
        (",0,1,2\n0,0.5,0.5,0.0\n1,0.25,0.5,0.25\n2,0.0,0.0,1.0\n", "0", "2"),
        ("0,1,2\n0.5,0.5,0.0\n0.25,0.5,0.25\n0.0,0.0,1.0\n", "0", "2"),
        ("state,10,20,30\n10,.5,.5,\n20,.25,.5,.25\n30,,,1\n", "10", "30"),
        ("a,b,c\n0.5,0.5,0\n0.25,0.5,0.25\n0,0,1\n", "a", "c"),
        (",a,b,c\n0,0.5,0.5,0\n1,0.25,0.5,0.25\n2,0,0,1\n", "a", "c"),
        (
            "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",0.5,0.5,0\n\"2\",0.25,0.5,0.25\n\"3\",0,0,1\n",
            "1",
            "3",
        ),
        ("\"a\" \"b\" \"c\"\n\"a\" 0.5 0.5 0\n\"b\" 0.25 0.5 0.25\n\"c\" 0 0 1\n", "a", "c"),
        ("a,1/2,1/2,0\nb,1/4,1/2,1/4\nc,0,0,1\n", "a", "c"),
        ("Title,,,\n,,,\nfrom\\to,c,a,b\na,,50%,50%\nb,25%,25%,50%\nc,100%,,\n", "a", "c"),
        (
            "%%MatrixMarket matrix array real general\n3 3\n.5\n.25\n0\n.5\n.5\n0\n0\n.25\n1\n",
            "1",
            "3",
        ),
        (
            "%%MatrixMarket matrix coordinate real general\n% c\n3 3 5\n1 1 .5\n1 2 .5\n2 1 .25\n2 2 .5\n2\t3\t.25\n",
            "1",
            "3",
        ),
        ("3 6\n0 0 0.5 go\n0 1 0.5 go\n1 0 0.25\n1 1 0.5\n1 2 0.25\n2 2 1\n", "0", "2"),
        ("DTMC\n0 0 0.5\n0 1 0.5\n1 0 0.25\n1 1 0.5\n1 2 0.25\n", "0", "2"),
    ] {
        assert_eq!(exact_mean(&read(file), Question::new(start, [target])), "8", "{file}");
    }
    for file in [
        "array real symmetric\n2 2\n.75\n.25\n.75\n",
        "coordinate real symmetric\n2 2 3\n1 1 .75\n2 1 .25\n2 2 .75\n",
    ] {
        assert_eq!(
            exact_mean(&read(&format!("%%MatrixMarket matrix {file}")), Question::new("1", ["2"])),
            "4"
        );
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let edges = |rows: &[u8]| [b"from,to,probability\n", rows].concat();
    for (file, expected) in [
        (edges(b"a,b,1/3\na,a,1/3\n"), "in: the probabilities from `a` sum to 0.666"),
        (edges(b"a,b,0.99999\na,a,1e-6\n"), "sum to 0.999991,"),
        (edges(b"a,b,0\n"), "sum to 0,"),
        (edges(b"\n\na,b,1.5\n"), "in:4: `1.5` is not a probability"),
        (edges(b"a,a,1\r\n\r\nb,b,NaN"), "in:4: `NaN`"),
        (edges(b"a,b,0,5\n"), "in:2: `a,b,0,5` has more cells"),
        (edges(b"a,b\n"), "in:2: `a,b` lacks"),
        (edges(b"\xe9,b,1\n"), "in:2: this is not UTF-8"),
        (edges(b""), "in: the chain has no transitions"),
        (b"a,b,1\n".into(), "no header"),
        (b"0.5,0.5,0\n0,1,0\n".into(), "2 rows and 3 columns"),
        (b"0.5,0.5\n1,NA\n".into(), "in:2: `NA`"),
        (b",a,b\na,1,0\nc,0,1\n".into(), "other states: `c` and `b`"),
        (b",a,a\na,1,0\na,0,1\n".into(), "two states are called `a`"),
        (b"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n".into(), "header says 2"),
        (
            b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 3 1\n".into(),
            "in:3: expected an entry",
        ),
        (
            b"%%MatrixMarket matrix coordinate real general\n4000000000 4000000000 1\n".into(),
            "limit",
        ),
        (b"pomdp\n0 0 1 1\n".into(), "pomdp"),
        (b"dtmc\n0 90000000 1\n".into(), "far too many"),
    ] {
        let error = read_as("in", &file, &Reading::new()).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Input | ErrorKind::Limit));
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_wrong_sum_offers_the_flag_that_mends_it() {
    let mut reading = Reading::new();
    assert!(
        read_as("in", b"0.75,0\n0.25,1\n", &reading)
            .unwrap_err()
            .help()
            .unwrap()
            .contains("`transpose`")
    );
    reading.transpose = true;
    assert_eq!(
        exact_mean(
            &read_as("in", b"0.75,0\n0.25,1\n", &reading).unwrap(),
            Question::new("0", ["1"])
        ),
        "4"
    );
    reading.normalize = true;
    assert_eq!(
        exact_mean(&read_as("in", b"30,0\n10,7\n", &reading).unwrap(), Question::new("0", ["1"])),
        "4"
    );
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

#[test]
fn labels_and_rewards_name_states() {
    for labels in [
        "0=\"init\" 1=\"deadlock\" 2=\"done\"\n0: 0\n1: 1 2\n",
        "#DECLARATION\ninit done\n#END\n0 init\n1 done\n",
    ] {
        let mut chain = read("dtmc\n0 0 0.75\n0 1 0.25\n");
        chain.read_labels("lab", labels.as_bytes()).unwrap();
        let mut chain = Source::from(chain);
        chain.read_rewards("cost", &b"state;cost\n0;0,1\n"[..]).unwrap();
        let mut job = Solve::new(Question::of_property("R{\"cost\"}=? [ F \"done\" ]"));
        job.exact = true;
        assert_eq!(
            job.run(&Context::new(), &chain).unwrap().answer.mean_reward.unwrap().to_string(),
            "2/5"
        );
    }
}

#[test]
fn a_fitted_chain_reads_back_with_its_names_as_text() {
    for file in [
        "a a a a =é\n",
        "a\u{a0}a\u{a0}a\u{a0}a\u{a0}=é\n",
        "a\na\na\na\n=é\n",
        "Log\nid;State\n1;a\n2;a\n1;a\n2;a\n1;a\n2;=é\n",
        "a,a,a\r\n\r\na,a,=é,,\r\n",
    ] {
        let mut csv = Vec::new();
        let fit = Fitting::default().run(&Context::new(), ("in", &mut file.as_bytes())).unwrap();
        fit.answer.write_csv(&mut csv).unwrap();
        let csv = String::from_utf8(csv).unwrap();
        assert!(csv.contains(",'=é,"), "{csv}");
        assert_eq!(exact_mean(&read(&csv), Question::new("a", ["=é"])), "4", "{file}");
    }
}

#[test]
fn names_stay_text_in_a_drawing() {
    let mut dot = Vec::new();
    Chain::from_edges([("a\"];\\N", "b", 1.0)]).unwrap().write_dot(&mut dot).unwrap();
    assert!(String::from_utf8(dot).unwrap().contains(r#"s0 [label="a\"];\\N"];"#));
}

#[test]
fn rewards_are_found_by_their_header_and_never_taken_for_a_title() {
    let mean_reward = |file: &str| {
        let mut chain = Source::from(read("from,to,p\na,b,1\nb,c,1\nc,c,1\n"));
        chain.read_rewards("cost", file.as_bytes()).map_err(|error| error.to_string())?;
        let mut job = Solve::new(Question::new("a", ["c"]));
        (job.question.rewards, job.exact) = (Some("cost".into()), true);
        Ok::<_, String>(
            job.run(&Context::new(), &chain).unwrap().answer.mean_reward.unwrap().to_string(),
        )
    };
    for file in [
        "a,3\nb,4",
        "Costs\nunits;State\n3;a\n4;b",
        "id,state,reward,note\n1,a,3,x\n2,b,4",
        "3 2\na 3\nb 4",
    ] {
        assert_eq!(mean_reward(file).unwrap(), "7", "{file}");
    }
    for file in ["a,n/a\nb,4", "state,units\na,\nb,4"] {
        assert!(
            mean_reward(file).unwrap_err().contains("expected a state and its reward"),
            "{file}"
        );
    }
}

#[test]
fn a_spoilt_cell_in_the_first_row_of_a_matrix_is_named() {
    let file = &b",a,b\na,n/a,0.5\nb,0,1\n"[..];
    let error = crate::common::read("in", file, &Reading::new()).unwrap_err();
    assert!(error.to_string().contains("in:2: `n/a` is not a probability"), "{error}");
}
