//! Finding rule files, keeping them with a pattern, and refusing bad ones. Also MCell's files.

use std::fs;
use std::path::Path;

use crate::common::{outcome, pattern, written};
use proptest::prelude::*;
use statemill_life::{Checkpoint, Evolution, Format, Pattern, Rule, Universe};
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Result};

/// Sparks fly east, and state 2 eats them.
const SPARKS: &str = "@RULE Sparks

A rule for these tests.

@TABLE
n_states:3
neighborhood:oneDimensional
symmetries:none
var any={0,1,2}
var other={any}
var moving={0,1}
2,any,other,2  # stays
moving,1,any,1
1,any,other,0

@COLORS
0 255 255 255 white
0 0 255  255 0 0
@ICONS
circles
";
const TREE: &str = "@RULE Still\n@TREE\nnum_states=2\nnum_neighbors=4\nnum_nodes=5\n\
                    1 0 1\n2 0 0\n3 1 1\n4 2 2\n5 3 3\n";
const MCELL: &str = "#MCell 4.20\n#GAME Generations\n#RULE /2/40\n#BOARD 20x10\n#WRAP 1\n\
                     #D Two cells\n#L .1\n#L 2.A$aB\n";

fn read_at(path: &Path, text: &str) -> Pattern {
    Pattern::read(&path.to_string_lossy(), text.as_bytes()).unwrap()
}

fn rule_of(start: Pattern) -> Result<Rule> {
    Universe::new(&reference(), &Evolution::new(start, 0)).map(|universe| universe.rule().clone())
}

#[test]
fn a_rule_is_found_by_path_beside_the_pattern_and_after_it() {
    let folder = tempfile::tempdir().unwrap();
    let [rule_path, path] = ["Sparks.rule", "in.rle"].map(|name| folder.path().join(name));
    let cells = "x = 5, y = 1, rule = sparks:T9,1\nA3.B!\n";
    let error = rule_of(read_at(&path, cells)).unwrap_err().to_string();
    assert!(error.contains("sparks.rule") && error.contains(&*folder.path().to_string_lossy()));

    let after = rule_of(read_at(&path, &format!("{cells}Thanks!\n\n{SPARKS}"))).unwrap();
    fs::write(&rule_path, SPARKS.replace('\n', "\r\n")).unwrap();
    assert_eq!((after.to_string(), after.states()), ("Sparks:T9,1".into(), 3));
    assert_eq!(rule_of(read_at(&path, cells)).unwrap(), after);
    assert_eq!(read_at(&path, "o!").find_rule("Sparks:T9,1").unwrap(), after);
    assert_eq!(format!("{}:T9,1", rule_path.display()).parse::<Rule>().unwrap(), after);
    // A pattern from elsewhere cannot have a file opened by its path.
    assert!(
        rule_of(pattern(&format!("x = 1, y = 1, rule = {}\no!", rule_path.display()))).is_err()
    );
}

#[test]
fn a_users_file_comes_before_a_common_name() {
    let folder = tempfile::tempdir().unwrap();
    let start = read_at(&folder.path().join("in.rle"), "o!");
    fs::write(folder.path().join("Seeds.rule"), SPARKS.replace("Sparks", "Seeds")).unwrap();
    fs::write(folder.path().join("Maze.rule"), "@RULE Maze\n@COLORS\n1 0 0 0").unwrap();
    fs::write(folder.path().join("Still.rule"), TREE).unwrap();
    let found = ["Seeds", "Maze", "StillHistory"].map(|name| start.find_rule(name).unwrap());
    assert_eq!(found.map(|rule| rule.states()), [3, 2, 7]);
}

#[test]
fn whatever_is_saved_holds_its_rule() {
    let job = Evolution::new(pattern("A.A5.A9.B!"), 3).with_rule(SPARKS.parse().unwrap());
    let expected = outcome(&reference(), &job.clone().with_generations(10));
    let saved = pattern(&outcome(&reference(), &job));
    assert!(!expected.contains("@ICONS"));
    let copies = [
        pattern(&written(&saved, Format::Rle)),
        pattern(&written(&saved, Format::Macrocell)),
        Pattern::from_packed(&saved.to_packed().unwrap()).unwrap(),
    ];
    for copy in copies {
        assert_eq!(outcome(&reference(), &Evolution::new(copy, 7)), expected);
    }
    let sent: Evolution = serde_json::from_str(&serde_json::to_string(&job).unwrap()).unwrap();
    assert_eq!(outcome(&reference(), &sent.with_generations(10)), expected);
    let two_states = pattern(&written(&pattern(&format!("3o!\n{TREE}")), Format::Plaintext));
    assert_eq!(rule_of(two_states).unwrap().to_string(), "Still");
}

#[test]
fn a_checkpoint_knows_when_the_table_was_edited() {
    let folder = tempfile::tempdir().unwrap();
    let open = |table: &str| {
        let job = Evolution::new(pattern("A3.B!"), 2).with_rule(table.parse().unwrap());
        Checkpoint::open(&Context::new(), &job, &folder.path().join("saved"))
    };
    let (checkpoint, mut universe) = open(SPARKS).unwrap();
    checkpoint.finish(&mut universe).unwrap();
    assert_eq!(open(&SPARKS.replace("# stays", "")).unwrap().1.generation(), 2);
    assert!(open(&SPARKS.replace("1,any,other,0", "")).is_err());
}

#[test]
fn a_bad_line_is_named() {
    for (file, old, new, words) in [
        (SPARKS, "1,any,other,0", "1,any,q,0", "14: the variable `q`"),
        (SPARKS, "1,any,other,0", "1,any,other,3", "14: the state `3`"),
        (SPARKS, "1,any,other,0", "1,any,0", "14: a oneDimensional transition has 4 fields"),
        (SPARKS, "1,any,other,0", "1,any,other,moving", "14: the result `moving`"),
        (SPARKS, "{0,1}", "{0,256}", "11: the state `256`"),
        (SPARKS, ":3", ":257", "6: the number of states"),
        (SPARKS, "oneDimensional", "Margolus", "7: the neighborhood `Margolus`"),
        (SPARKS, "none", "rotate4", "8: `rotate4` is no symmetry"),
        (SPARKS, "n_states:3", "", "9: `n_states:`"),
        (TREE, "3 1 1", "3 1 0", "8: 0 is no earlier node of depth 2"),
        (TREE, "1 0 1", "1 0 2", "6: the state 2"),
        (TREE, "5 3 3", "4 2 2", "10: the last node"),
        (TREE, "5 3 3", "", "5: the tree has 4 nodes"),
    ] {
        let error = file.replace(old, new).parse::<Rule>().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    let error = rule_of(pattern(&format!("o!\n\n{}", SPARKS.replace("{0,1}", "{z}")))).unwrap_err();
    assert!(error.to_string().starts_with("in:13: "), "{error}");
}

#[test]
fn too_many_bindings_are_refused_at_once() {
    let all = (0..256).map(|state| state.to_string()).collect::<Vec<_>>().join(",");
    let table = format!(
        "@RULE Huge\n@TABLE\nn_states:256\nneighborhood:Moore\nsymmetries:none\nvar a={{{all}}}\n\
         var b={{a}}\nvar c={{a}}\nvar d={{a}}\n1,a,b,c,d,a,b,c,d,0"
    );
    assert!(table.parse::<Rule>().unwrap_err().is_limit());
}

#[test]
fn mcell_files_give_their_rule_board_and_states() {
    let saved = written(&pattern(MCELL), Format::Rle);
    assert!(
        saved.ends_with("#C Two cells\nx = 14, y = 2, rule = /2/40:T20,10\n13.A$pB!\n"),
        "{saved}"
    );
    // With an odd number of cells to spare, Golly leaves more of them before the pattern.
    for (board, corner) in [("10x10", "Pos=0,-1"), ("11x11", "Pos=0,0")] {
        let text = format!("#MCell 4.20\n#GAME Life\n#RULE 23/3\n#BOARD {board}\n#L A$A");
        assert!(written(&pattern(&text), Format::Rle).contains(corner), "{board}");
    }
    let coloured = pattern("#MCell 4.20\n#GAME Life\n#RULE 23/3\n#L ABC");
    assert!(written(&coloured, Format::Rle).ends_with("ooo!\n"));
    let error = rule_of(pattern(&MCELL.replace("Generations", "Cyclic CA"))).unwrap_err();
    assert!(error.to_string().contains("Cyclic CA"));
}

#[test]
fn damaged_files_are_read_or_refused() {
    let files = [
        format!("x = 1, y = 1, rule = Sparks\nA!\n{SPARKS}"),
        format!("o!\n{TREE}"),
        MCELL.into(),
        "x = 1, y = 1, rule = R1,C3,S1-2,B1,NW1F3401323,012L\nA!".into(),
        "x = 1, y = 1, rule = R2,C2,M1,S1..2,B1..1,N@891891History\nA!".into(),
    ];
    let edit = (any::<usize>(), 0..3usize, "[0-9a-cA-C,:={}@#$\n é-]{0,3}");
    for_all(1500, (0..files.len(), prop::collection::vec(edit, 1..4)), |(file, edits)| {
        let mut bytes = files[file].clone().into_bytes();
        for (place, removed, added) in edits {
            let start = place % bytes.len();
            bytes.splice(start..bytes.len().min(start + removed), added.bytes());
        }
        let read = Pattern::read("in", &bytes[..]);
        if let Err(error) = read.and_then(|start| start.write(Format::Rle, Vec::new())) {
            assert_eq!(error.kind(), statemill_runtime::ErrorKind::Input, "{error}");
        }
    });
}

#[test]
fn a_table_may_have_the_remarks_that_golly_passes_over() {
    let head = "n_states:3\nneighborhood:vonNeumann\nsymmetries:rotate4\n";
    let population = |lines: &str| {
        let file =
            format!("x = 3, y = 1, rule = T\nA.B!\n@RULE T\n@TABLE\n{head}{lines}\n0,2,0,0,0,1");
        let universe = Universe::new(&reference(), &Evolution::new(pattern(&file), 3));
        universe.and_then(|mut universe| universe.advance(3).and(universe.summary()))
    };
    for (lines, expected) in [
        ("0,1,0,0,0,2 grows the arm", 28),
        ("0,1,0,0,0,2 // a: b, c", 28),
        ("0,1,0,0,0,2;", 28),
        ("0,1,0,0,0,2,1", 28),
        ("010002 grows", 28),
        ("Var a={1}\n0,a,0,0,0,2", 28),
        ("0,1,0,0,0,2\nn_states:3;\nneighborhood:vonNeumann\nsymmetries:rotate4", 28),
        ("0,1,0,0,0,2\nsymmetries:none", 8),
    ] {
        assert_eq!(
            population(lines).unwrap().answer.population.to_u128(),
            Some(expected),
            "{lines}"
        );
    }
    let of_moore = population("0,1,0,0,0,0,0,0,0,2").unwrap_err();
    assert!(of_moore.to_string().contains("has 6 fields, and this has 10"), "{of_moore}");
}
