//! DOT as Graphviz reads it, and drawings that are more than their machine.

use statemill_runtime::{Context, Job};
use statemill_sync::{Automaton, Drawing, EdgeLabels, HomingSearch, LoneNodes, Reader, Search};

use crate::files::read;

fn machine(statements: &str) -> Automaton {
    read(&format!("digraph {{ {statements} }}")).expect(statements).remove(0)
}

const CLEAN: &str = "p -> q [label=a]; p -> q [label=b]; q -> p [label=a]; q -> q [label=b];";

#[test]
fn every_way_to_write_an_edge_gives_the_same_machine() {
    for statements in [
        r#"p -> q [label="a,b"] q -> p [label=a] q -> q [label=b]"#,
        r#"p -> q [label="a,\nb"] q -> p [xlabel=a] q -> q [label=<<i>b</i>>]"#,
        "p, q -> q [label=b]; p -> q -> p [label=a]",
        "{p q} -> q [label=b]; p:n -> q:s:e [label=a]; q -> subgraph { p } [label=a]",
        "edge [label=a]; p -> q; { edge [label=b]; p -> q -> q } q -> p",
        "subgraph s { p } subgraph s { q } subgraph s {} -> q [label=b]; p -> q -> p [label=a]",
        "subgraph s { edge [label=b]; p -> q } edge [label=a]; subgraph s { q -> q } p -> q -> p",
        r#"rankdir=LR; <p> -> "q" [label="" + "a"][color=red]; q -> p [LABEL=a]; {p; q} -> q [label=b]/**/"#,
    ] {
        assert_eq!(machine(statements), machine(CLEAN), "{statements}");
    }
}

#[test]
fn decorations_are_no_part_of_the_machine() {
    for decoration in [
        "node [shape=point]; entry; node [shape=circle]; entry -> p",
        r#"entry [shape=point]; entry -> p [label="a"]"#,
        r#"entry [style=invis]; entry -> p [label="start"]"#,
        r#"entry [shape=plaintext]; entry -> p [label="power on"]"#,
        r#""" [shape=none]; "" -> p"#,
        "legend [shape=note]",
        r#"key [label="a: press"]"#,
        r#"subgraph cluster_0 { label="Legend"; from -> to [label="input"] }"#,
        "p -> q [style=invis]",
    ] {
        assert_eq!(machine(&format!("{decoration}; {CLEAN}")), machine(CLEAN), "{decoration}");
    }
}

#[test]
fn a_state_stays_one_if_nothing_leads_to_it() {
    assert_eq!(machine(&format!("{CLEAN} r [shape=doublecircle]")).states(), 3);
    assert_eq!(machine(&format!("node [shape=none]; {CLEAN} r -> p [label=c]")).states(), 3);
    assert_eq!(machine(&format!("node [shape=point]; {CLEAN} r -> p [label=a]")).states(), 3);
    assert_eq!(machine(&format!("{CLEAN} r [shape=plaintext]; r -> p [label=a]")).states(), 3);
}

#[test]
fn commas_separate_letters_outside_brackets_and_outputs() {
    for (label, lines) in [
        ("f(1,2), g[3,4]", r"f(1,2)\ng[3,4]"),
        ("a,b/0", r"a/0\nb/0"),
        ("a/0, b/1", r"a/0\nb/1"),
        ("a, b / x/y", r"a / x/y\nb / x/y"),
    ] {
        let [one, other] =
            [label, lines].map(|label| machine(&format!("p -> p [label=\"{label}\"]")));
        assert_eq!(one.letters(), 2, "{label}");
        assert_eq!(one, other);
    }
    for label in [",", "hello / ack, data", "port:1"] {
        assert_eq!(machine(&format!("p -> p [label=\"{label}\"]")).letters(), 1, "{label}");
    }
}

#[test]
fn what_can_be_read_in_two_ways_is_refused() {
    let deep = format!("digraph {{ {} }}", "{".repeat(100_000));
    let nodes = Vec::from_iter((0..5000).map(|node| node.to_string())).join(" ");
    let dense = format!(
        "digraph {{ {{{nodes}}} -> {{{nodes}}} [label=\"{}\"] }}",
        nodes[..9000].replace(' ', ",")
    );
    for (file, expected) in [
        (r#"digraph { p -> q [label="go:0.9"]; p -> p [label="go:0.1"] }"#, "`go:0.9` has a prob"),
        (r#"digraph { p -> q [label="go/x:0.5"]; q -> p [label="go/y:1"] }"#, "`go` has a prob"),
        ("digraph { p -> q [label=0.25]; p -> p [label=0.75] }", "probability"),
        (r#"digraph { p -> p [label="a/0, b, c/1"] }"#, "inputs or outputs"),
        ("digraph { p -> q [label=a, dir=both] }", "another way"),
        ("strict digraph { p -> q [label=a]; p -> q [label=b] }", "strict"),
        ("graph { p -- q }", "undirected"),
        (&deep, "nested at most"),
        (r#"digraph { p -> q [label="a|b"] }"#, "`a|b` may be one letter, or several"),
        (r#"digraph { p -> q [label="a-b"] q -> q [label=a] }"#, "or several"),
        (r#"digraph { p -> q [label="&epsilon;"] q -> q [label=a] }"#, "silent move"),
        (r#"digraph { p -> q [label="*"] q -> q [label=a] }"#, "stand for others"),
        ("digraph { p -> p [label=a] r [shape=box] }", "a state or a note"),
        ("digraph { openbits=true p -> p [label=\"a/0\\nb/10\"] }", "equally long"),
        (&dense, "nondeterministic"),
    ] {
        let error = read(file).unwrap_err().to_string();
        assert!(error.starts_with("in.txt:1:") && error.contains(expected), "{error}");
    }
    let latin1 = &b"digraph { \"\xe4\" -> \"\xf6\" [label=a] }"[..];
    let error = Reader::new(&Context::new(), "in", latin1).unwrap().read_all().unwrap_err();
    assert!(error.to_string().contains("UTF-8"), "{error}");
}

#[test]
fn the_users_word_settles_labels_and_lone_nodes() {
    let read = |statements: &str, drawing: Drawing| {
        let file = format!("digraph {{ {statements} }}");
        let reader = Reader::new(&Context::new(), "in", file.as_bytes()).unwrap();
        reader.with_drawing(drawing).read_all().unwrap().remove(0)
    };
    let labels = |labels| Drawing::default().with_labels(labels);
    for label in ["a | b", "a|b", "a-b", "[a..b]", "a+b", "a b", "{a, b}", "(a|b)", "[ab]"] {
        let file = format!(r#"p -> q [label="{label}"] q -> p [label=a] q -> q [label=b]"#);
        assert_eq!(read(&file, labels(EdgeLabels::Sets)), machine(CLEAN), "{label}");
        assert_eq!(read(&file, labels(EdgeLabels::Literal)).letters(), 3);
    }
    let boxed = format!("{CLEAN} r [shape=box]");
    for (choice, states) in [(LoneNodes::States, 3), (LoneNodes::Notes, 2)] {
        assert_eq!(read(&boxed, Drawing::default().with_lone_nodes(choice)).states(), states);
    }
}

#[test]
fn ordinary_names_need_no_word() {
    let partial = r#"p -> q [label="power-on / a|b"] q -> p [label="SYN+ACK"] q -> q [label=ACK]"#;
    assert_eq!(machine(partial).letters(), 3);
    assert_eq!(machine(r#"p -> p [label="SYN, ACK, SYN+ACK, 1-2, *"]"#).letters(), 5);
}

#[test]
fn a_machine_reads_back_from_dot_with_its_outputs() {
    for file in [
        "s -- GET /a / 200, ok -> t\nt -- a,b / x / y -> s\n",
        ".i 1\n.o 2\n0 a a 0-\n1 a b 10\n- b a 10\n",
        ".i 1\n.o 0\n0 a b\n- b a\n",
        r#"digraph { p [label="p|0"] "q|" [label="q / {1}"] p -> "q|" -> p [label="a&#47;b"] }"#,
    ] {
        let (machines, mut dot) = (read(file).unwrap(), Vec::new());
        machines[0].write_dot(&mut dot).unwrap();
        let dot = String::from_utf8(dot).unwrap();
        assert_eq!(read(&dot).unwrap(), machines, "{dot}");
    }
}

#[test]
fn a_moore_machine_shows_its_output_before_any_input() {
    let length = |nodes: &str| {
        let moore = machine(&format!("{nodes} p -> q -> r -> p [label=a]"));
        HomingSearch::default().run(&Context::new(), &moore).map(|report| report.answer.length)
    };
    assert_eq!(length(r#"p [label="p|0"] q [label="{q | 0}"] r [label="r|1"]"#).unwrap(), Some(1));
    assert_eq!(length(r#"p [label="p / 0"] q [label="q / 1"] r [label="r/2"]"#).unwrap(), Some(0));
    assert!(length(r#"p [label="p|0"]"#).is_err());
}

#[test]
fn every_spelling_of_a_mealy_machine_has_the_same_words() {
    for edges in [
        r#"__start0 [label="" shape="none"]; __start0 -> a; a -> b [label="go / 1"]; b -> a [label="go / 2"];
           a -> a [label="stop / 1"]; b -> a [label="stop / 1"];"#,
        "/* a */ \"a\"->\"b\"[label=\"go/1\"] b->a[label=\"go/2\\nstop/1\"] // b\r\n a->a[label=\"stop/1\"]",
        "a -> b [label=<go<br />1>] b -> a [label=<go<br />2>] a -> a [label=<stop<br/>1>]
         b -> a [label=<<table><tr><td>stop</td><td>/</td><td>1</td></tr></table>>]",
    ] {
        let (machines, context) =
            (read(&format!("digraph g {{\n{edges}\n}}")).unwrap(), Context::new());
        let reset = Search::default().run(&context, &machines).unwrap().answer.remove(0);
        let home = HomingSearch::default().run(&context, &machines[0]).unwrap().answer;
        assert_eq!([reset.word, home.word].map(|word| word.unwrap().to_string()), ["stop", "go"]);
        assert_eq!(reset.states, 2);
    }
}

#[test]
fn names_stay_text_in_dot() {
    let mut file = Vec::new();
    let machines = read(r#"digraph { "a\"]; x" -> "}" [label="say \"hi\""] }"#).unwrap();
    machines[0].write_dot(&mut file).unwrap();
    assert_eq!(read(str::from_utf8(&file).unwrap()).unwrap(), machines);
}
