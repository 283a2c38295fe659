//! Files as people type them, and as they get them wrong.

use statemill_runtime::{Context, Result};
use statemill_sync::{Automaton, Reader};

pub fn read(file: &str) -> Result<Vec<Automaton>> {
    Reader::new(&Context::new(), "in.txt", file.as_bytes())?.read_all()
}

#[test]
fn every_spelling_is_the_same_list() {
    let clean = [vec![1, 0, 0, 0], vec![0, 0]].map(|targets| Automaton::new(2, targets).unwrap());
    for file in [
        "2 2\n1 0 0 0\n2 1\n0 0\n",
        "2 2 1 0 0 0\r2 1 0 0",
        "\u{feff}Two automata, 2026\r\n\r\n2,2,,\r\n1,0\r\n0,0\r\n,,,\r\n2;1\r\n0\t0\r\n",
        "# Černý\n2 2 # header\n1 0\n0 0 # done\n# next\n2 1\n0 0\n\n",
    ] {
        assert_eq!(read(file).unwrap(), clean, "{file}");
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (file, expected) in [
        ("2 3\n0 1 2 77 1 1\n", "in.txt:2:7: target 77 is out of range"),
        ("2 3\n0 1 2\n", "in.txt:1:1: the table ends after 3 of its 6"),
        (
            "2 3\n0 1 2 0 1\n2 1\n0 0\n",
            "in.txt:3:3: `1` follows the 6 targets of the table on line 1",
        ),
        ("2 2\n0 -1 0 0\n", "in.txt:2:3: expected a number from 0 to below 2^31, not `-1`"),
        ("2 2\n0 1.5 0 0\n", "not `1.5`"),
        ("2 65537\n", "1 to 65536 states, not 65537"),
        ("4097 2\n", "1 to 4096 letters, not 4097"),
        ("4096 4097\n", "1 to 16777216 transitions"),
        ("2 0\n", "1 to 65536 states, not 0"),
        ("4000000000 4000000000\n0 1\n", "in.txt:1:1: expected a number"),
        ("2", "lacks a number of states"),
        ("", "in.txt: there is no automaton"),
        (
            "digraph {\na -> b [label=x]\na -> a [label=x] }",
            "in.txt:3:1: the machine is nondeterministic",
        ),
        ("digraph {\na -> b }", "in.txt:2:1: the edge from `a` has no label"),
        ("digraph {\na -> b [label=\"x] }", "in.txt:2:"),
    ] {
        let error = read(file).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_long_file_comes_in_batches_and_keeps_its_line_numbers() {
    let automata: Vec<_> =
        (0..150_000).map(|index| Automaton::random(2, 9, 1, index).unwrap()).collect();
    let mut file = Vec::new();
    automata.iter().for_each(|automaton| automaton.write_table(&mut file).unwrap());
    let context = Context::new().with_threads(2.try_into().unwrap());
    let batches: Vec<_> =
        Reader::new(&context, "in.txt", &file[..]).unwrap().map(Result::unwrap).collect();
    assert!(batches.len() > 1 && batches.concat() == automata);
    let error = read(&(String::from_utf8(file).unwrap() + "2 1\n0 1\n")).unwrap_err().to_string();
    assert!(error.starts_with("in.txt:300002:3: target 1"), "{error}");
}

#[test]
fn a_dash_is_a_transition_that_is_not_defined() {
    let partial = Automaton::partial(2, [Some(1), None, None, Some(0)]).unwrap();
    let mut file = Vec::new();
    partial.write_table(&mut file).unwrap();
    assert_eq!(file, b"2 2\n1 - - 0\n");
    assert_eq!(read("2 2\n1,-\n-,0").unwrap(), [partial]);
    assert!(read("2 -\n1 0").unwrap_err().to_string().contains("not `-`"));
}
