//! Tables as people type them, and as they get them wrong.

use statemill_runtime::Result;
use statemill_sync::{Automaton, TableReader};

fn read(file: &str) -> Result<Vec<Automaton>> {
    TableReader::new("in.txt", file.as_bytes()).collect()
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
        ("2 2\n0 -1 0 0\n", "in.txt:2:3: expected a number from 0 up, not `-1`"),
        ("2 2\n0 1.5 0 0\n", "not `.5`"),
        ("2 17\n", "1 to 16 states, not 17"),
        ("2 0\n", "1 to 16 states, not 0"),
        ("4000000000 4000000000\n0 1\n", "in.txt:1:1: an automaton must have 2 letters"),
        ("2", "lacks a number of states"),
        ("", "in.txt: there is no automaton"),
    ] {
        let error = read(file).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
