//! Where outputs may go, and what reaches a terminal.

use crate::common::{Folder, GLIDER};

const CHAIN: &str = "from,to,p\na,b,1\nb,b,1\n";

#[test]
fn no_output_replaces_an_input() {
    let folder = Folder::new();
    folder.write("chain.csv", CHAIN);
    folder.write("days.txt", "a b a\n");
    folder.write("glider.csv", GLIDER);
    folder.write("tables.txt", "1 1\n0\n");
    folder.write("part.json", folder.output("sync census --states 2 --shard 1/1"));
    for (name, line) in [
        ("chain.csv", "markov simulate chain.csv --start a --target b --csv ./chain.csv"),
        ("chain.csv", "markov simulate chain.csv --start a --target b --checkpoint chain.csv"),
        ("chain.csv", "markov describe chain.csv --dot chain.csv"),
        ("days.txt", "markov fit days.txt -o days.txt"),
        ("glider.csv", "life run glider.csv -g 1 --population glider.csv"),
        ("tables.txt", "sync solve tables.txt --min-length 9 -o tables.txt"),
        ("part.json", "merge part.json --csv part.json"),
    ] {
        let before = folder.read(name);
        folder.run(line).fails(2, name);
        assert_eq!(folder.read(name), before, "{line}");
    }
}

#[cfg(unix)]
#[test]
fn an_input_is_known_under_any_name() {
    let folder = Folder::new();
    folder.write("tables.txt", "1 1\n0\n");
    for script in [
        "ln -s tables.txt soft; \"$0\" sync solve tables.txt -o soft",
        "ln tables.txt hard; \"$0\" sync solve hard -o tables.txt",
        "\"$0\" sync solve - -o tables.txt < tables.txt",
    ] {
        folder.shell(script).fails(2, "both an input and an output");
    }
}

#[test]
fn outputs_and_the_checkpoint_are_all_different() {
    let folder = Folder::new();
    folder.run("sync census --states 3 -o same --csv same").fails(2, "two outputs");
    folder.run("sync census --states 3 -o - --csv -").fails(2, "two outputs");
    folder.run("sync census --states 3 --csv same --checkpoint ./same").fails(2, "the checkpoint");
    assert_eq!(folder.file_count(), 0);
}

#[test]
fn a_pattern_advances_in_place() {
    let folder = Folder::new();
    folder.write("glider.rle", GLIDER);
    folder.output("life run glider.rle -g 4 -o glider.rle");
    assert!(folder.text("glider.rle").contains("Gen=4"));
}

#[test]
fn a_pattern_is_not_advanced_in_place_if_a_part_of_its_file_would_be_lost() {
    let folder = Folder::new();
    let icons = "@RULE T\n@TABLE\nn_states:2\nneighborhood:Moore\nsymmetries:none\n@ICONS\ncircles";
    for text in [GLIDER.repeat(2), "o$o! Found in 1970.".into(), format!("3o!\n{icons}")] {
        folder.write("in.rle", &text);
        folder
            .run("life run in.rle -g 4 -o in.rle")
            .fails(2, "in.rle: it holds more than was read");
        assert_eq!(folder.text("in.rle"), text);
        folder.output("life run in.rle -g 4 -o out.rle");
    }
}

#[test]
fn a_note_is_shown_once_and_is_in_the_result_even_if_it_is_quiet_or_resumes() {
    let folder = Folder::new();
    folder.write("in.rle", "3o");
    let note = "in.rle: there is no `!` at its end";
    assert_eq!(folder.run("life identify in.rle").err, format!("warning: {note}\n"));
    for _ in 0..2 {
        let answer = folder.answer("life run in.rle -g 4 --quiet --checkpoint saved");
        assert_eq!(answer["warnings"], serde_json::json!([note]));
    }
}

#[test]
fn verbose_gives_each_choice_of_engine() {
    let folder = Folder::new();
    folder.write("glider.rle", GLIDER);
    assert!(folder.run("life run glider.rle -g 2^60 -v").err.contains("trying HashLife, since"));
    assert_eq!(folder.run("life run glider.rle -g 2^60").err, "");
}

#[test]
fn a_dash_is_standard_output_and_the_report_makes_room() {
    let folder = Folder::new();
    let ran = folder.run("sync census --states 2 --csv -");
    assert_eq!(ran.out, "length,automata\n1,4\n");
    assert!(ran.err.starts_with("automata"), "{ran:?}");
    assert_eq!(folder.file_count(), 0);
}

#[test]
fn control_characters_are_spelled_out() {
    let folder = Folder::new();
    folder.write("chain.csv", "from,to,p\n\"a\x1b[2J\",b\u{9b},1\nb\u{9b},b\u{9b},1\n");
    folder.write("odd.dot", "digraph { a -> b [label=\"\x1b[2J\"]; b -> b [label=\"\x1b[2J\"] }");
    for line in ["markov describe chain.csv", "sync solve odd.dot", "sync solve \x1b[2J"] {
        let ran = folder.run(line);
        let shown = ran.out + &ran.err;
        assert!(shown.contains("[2J"), "{shown}");
        assert!(!shown.contains(['\x1b', '\u{9b}']), "{shown}");
    }
}
