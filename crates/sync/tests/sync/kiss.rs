//! KISS2 with its don't-cares, and the KISS of automata learning.

use statemill_runtime::{Context, Job};
use statemill_sync::{HomingSearch, Search};

use crate::files::read;

#[test]
fn a_dash_in_an_input_stands_for_both_bits() {
    let spelled =
        ".i 2\n.o 1\n00 a a 0\n01 a a 0\n10 a b 1\n11 a b 1\n00 b a 0\n01 b a 0\n10 b b 0\n";
    let short = "A title\r\n.I 2\r\n.o 1\r\n.r a\r\n0- * a 0 # any\r\n1- a b 1\r\n10 b b 0\r\n11 b * 0\r\n.e\r\nrest";
    assert_eq!(read(short).unwrap(), read(spelled).unwrap());
    assert_eq!(read(short).unwrap()[0].target(1, 3), None);
}

#[test]
fn wide_inputs_that_act_alike_are_one_letter() {
    let open = "-".repeat(29);
    let machines = read(&format!(".i 30\n.o 0\n0{open} a b\n0{open} b a\n1{open} * a\n")).unwrap();
    assert_eq!(machines[0].letters(), 2);
    let solution = Search::default().run(&Context::new(), &machines).unwrap().answer.remove(0);
    assert_eq!(solution.word.unwrap().to_string(), format!("1{}", "0".repeat(29)));
}

#[test]
fn a_dash_in_an_output_tells_nothing() {
    let length = |outputs: [&str; 3]| {
        let [a, b, c] = outputs;
        let machine =
            read(&format!(".i 1\n.o 2\n- a a {a}\n- b b {b}\n- c c {c}")).unwrap().remove(0);
        HomingSearch::default().run(&Context::new(), &machine).unwrap().answer.length
    };
    assert_eq!(length(["0-", "10", "11"]), Some(1));
    assert_eq!(length(["0-", "10", "-1"]), None);
}

#[test]
fn arrows_give_the_machine_of_the_same_dot() {
    let kiss = "Learned on Monday\ns0 -- GET /a / 200 -> s1\n\ns1--GET /a / 404->s0\n";
    let dot = r#"digraph { s0 -> s1 [label="GET /a / 200"]; s1 -> s0 [label="GET /a / 404"] }"#;
    assert_eq!(read(kiss).unwrap(), read(dot).unwrap());
}

#[test]
fn a_bad_line_is_named() {
    for (file, expected) in [
        (".i 2\n.o 1\n0 a b 1", "in.txt:3: the input `0` is not 2 of"),
        (".i 1\n.o 1\n0 a b x", "in.txt:3: the output `x`"),
        (".i 1\n.o 1\n0 a b", "in.txt:3: expected input, state"),
        (".i 1\n0 a b 1", "in.txt:2: `.i` and `.o` must"),
        (".i many", "in.txt:1: .i needs a number"),
        (".i 1\n.o 1\n- a a 1\n1 a b 1", "in.txt:4: the machine is nondeterministic: line 3"),
        (".i 1\n.o 1\n.p 2\n0 a a 1", "after 1 of the 2 lines"),
        (".i 1\n.o 1\n0 a a 1\n.e\n.i 1", "in.txt:5: a second machine"),
        ("b -- x -> a\na -- x / y -> b", "in.txt:1: expected `state -- input"),
        ("a -- x / y -> b\nb -- x -> a", "in.txt:2: expected `state -- input"),
    ] {
        let error = read(file).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
