//! Pattern files as people save them, and as we write them.

use std::io::Write;

use crate::common::{GLIDER, outcome, pattern, soup, written};
use proptest::prelude::*;
use proptest::sample::select;
use statemill_life::{Evolution, Format, Identify, Pattern, Universe};
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{ErrorKind, Job};

fn refusal(bytes: &[u8]) -> String {
    let error = Pattern::read("in", bytes)
        .and_then(|pattern| Universe::new(&reference(), &Evolution::new(pattern, 0)).map(drop))
        .unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Input | ErrorKind::Limit), "{error}");
    error.to_string()
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
}

#[test]
fn a_glider_in_every_spelling() {
    let clean = written(&pattern(GLIDER), Format::Rle);
    assert_eq!(clean, "#CXRLE Pos=0,0 Gen=0\nx = 3, y = 3, rule = B3/S23\nbo$2bo$3o!\n");
    for text in [
        "#N Glider\r\n\r\nx = 3, y = 3, rule = B3/S23\r\nbob$\r\n2bo$3o!\r\nFound in 1969: bo$",
        "\u{feff}Glider!\n1969\nX=3;Y=3;RULE=b3s23\nBO$2BO$3O!",
        "x = 0, y = 0, rule = Life\n.A$2.A$\n#C the last row\n3\nA!",
        "#r 23/3\n#R -1 -1\nb o $ 2b o $ 3x",
        "!Name: Glider\n.O\n..O\nOOO\n",
        "\tO\t\n\t\tO\nO\tO\tO\n",
        "\t\t\r\n.\tO\t.\r\n \t\tO\r\nO\tO\tO",
        "\t.O\t\n\t..O\n\tOOO\t\t",
        ". O .\n. . O \nO O O",
        " O\n  O\nOOO",
        "The glider\r.o.\r..o\rooo",
        "#Life 1.05\n#D Glider\n#N\n#P 0 2\n***\n#P 1 0\n*\n.*\n",
        "#Life 1.06\n0 2\n1 0\n\n2,1\n1\t2\n2 2\n2 2\n",
        "[M2] (golly 4.2)\n#R B3/S23\n$$$$$$$.*$\n..*$***$\n4 0 1 0 2\n",
        "[M2]\n1 0 0 0 1\n2 0 0 1 0\n3 0 0 2 0\n1 0 0 1 1\n1 1 0 1 0\n2 4 5 0 0\n3 6 0 0 0\n4 0 3 0 7\n",
    ] {
        for read in [pattern(text), Pattern::read("in", &gzipped(text)[..]).unwrap()] {
            let rle = written(&read, Format::Rle);
            let is_note = |line: &&str| ["#N ", "#C "].iter().any(|label| line.starts_with(label));
            let lines: Vec<_> = rle.lines().filter(|line| !is_note(line)).collect();
            assert_eq!(lines.join("\n") + "\n", clean, "{text}");
        }
    }
}

#[test]
fn what_is_written_reads_back_whole() {
    let rules = select(vec!["B3/S23:P70,9", "B03/S23:K30*,20", "2/2/256:T40,30", "B2/S:T1,1"]);
    for_all(30, (rules, 0..40u128, any::<u64>()), |(rule, generations, seed)| {
        let rle = outcome(&reference(), &soup(rule, 0.3, seed, generations));
        let formats = [Format::Rle, Format::Macrocell, Format::Plaintext];
        for &format in &formats[..if rule.starts_with('B') { 3 } else { 2 }] {
            assert_eq!(
                written(&pattern(&written(&pattern(&rle), format)), Format::Rle),
                rle,
                "{format:?}"
            );
        }
        assert!(rle.lines().all(|line| line.len() <= 70));
    });
}

#[test]
fn far_cells_and_old_age_survive() {
    let rle = "#CXRLE Pos=-100000000000000000000,7 Gen=36893488147419103232\nx = 20000000002, y = 5000000001, rule = B3/S23\no20000000000bo5000000000$o!\n";
    assert_eq!(written(&pattern(&written(&pattern(rle), Format::Macrocell)), Format::Rle), rle);
    assert!(
        pattern(rle)
            .write(Format::Plaintext, Vec::new())
            .unwrap_err()
            .to_string()
            .contains("too many")
    );
}

#[test]
fn patterns_are_placed_as_golly_places_them() {
    for (header, corner) in [
        ("x = 3, y = 3", "-1,-1"),
        ("x = 8, y = 5", "-4,-2"),
        ("x = 0, y = 0", "-5,-3"),
        ("#CXRLE Pos=2,1\nx = 3, y = 3", "2,1"),
    ] {
        let job = Evolution::new(pattern(&format!("{header}, rule = B3/S23:T10,7\n{GLIDER}")), 0);
        assert!(
            outcome(&reference(), &job).starts_with(&format!("#CXRLE Pos={corner} ")),
            "{header}"
        );
    }
}

#[test]
fn a_flag_replaces_a_rule_that_we_lack() {
    let mut job = Evolution::new(pattern("x = 3, y = 1, rule = Langtons-Loops:T5,5\n3o!"), 1);
    job.rule = Some("B3/S23".parse().unwrap());
    assert!(outcome(&reference(), &job).ends_with("B3/S23:T5,5\no$o$o!\n"));
}

#[test]
fn a_rule_is_found_wherever_it_is_declared() {
    for start in [
        "[code]x = 3, y = 3, rule = B2/S\n",
        "[CODE]#r B2/S\n",
        "A ship\nRule: B2/S\nx = 3, y = 3\n",
        "rule = b2s\n",
        "#Rule: B2/S\n",
        "!Rule:Seeds\n",
        "Also a ship in B3/S23\nx = 3, y = 3, rule = B2/S\n",
    ] {
        let read = pattern(&format!("{start}{GLIDER}[/code]"));
        assert_eq!(read.rule().unwrap().to_string(), "B2/S", "{start}");
        assert_eq!(read.population().to_u128(), Some(5));
    }
}

#[test]
fn what_is_left_out_reaches_the_report() {
    for (text, expected) in [
        ("x = 3, y = 3\nbo$2bo$3o", &["in: there is no `!` at its end"][..]),
        ("3o!\nx = 1, y = 1\no!", &["in: it holds several patterns, and only the first is read"]),
        ("The glider\n.O\n..O\nOOO", &[]),
        ("########\n# ...\nOOO", &[]),
        ("[M2] (golly 3.3)\n#R /2/3\n1 0 0 1 0\n2 0 1 0 0", &[]),
    ] {
        let job = Evolution::new(pattern(text), 1);
        assert_eq!(job.run(&reference(), ()).unwrap().warnings, expected);
        assert_eq!(Identify::default().run(&reference(), &job).unwrap().warnings, expected);
    }
}

#[test]
fn rle_that_is_cut_anywhere_before_its_last_row_is_refused() {
    let whole = "x = 12, y = 3, rule = 2/2/50\n12A$3.pA$5.B!";
    for len in "x = 12, y = 3".len()..whole.len() - ".B!".len() {
        assert!(refusal(&whole.as_bytes()[..len]).starts_with("in"), "{len}");
    }
}

#[test]
fn bad_files_are_refused_with_the_place() {
    for (text, expected) in [
        ("", "in: there is no pattern"),
        ("hello\nworld\n", "in:1:1: `hello`"),
        ("\0\0\0", "not a text file"),
        ("#MCell 4.20\n#L A?", "2:5"),
        ("#C\nx = 1, y = 1, rule = No-Such-Loops\no!", "in:2: cannot run the rule `No-Such-Loops`"),
        ("x = 1, y = 1, rule = B3/S23:Q4\no!", "in:1: cannot use the grid `Q4`"),
        ("x = three\no!", "in:1:1: `x = three` is not a header"),
        ("x = 3, y = 1\n2o?o!", "in:2:3: expected a cell"),
        ("x = 3, y = 1\n99999999999o!", "in:2:1: a run of 99999999999"),
        ("x = 3, y = 1\no9999999999999999999999999999999999999999999$o!", "in:2:2: the run"),
        ("x = 1, y = 1, rule = 2/2/256\nyP!", "in:2:1: `yP` is past"),
        ("x = 2, y = 1, rule = B3/S23\nAB!", "in: a cell is in state 2"),
        ("x = 9, y = 1, rule = B3/S23:P8,8\n9o!", "in: the pattern is 9x1, larger"),
        ("#CXRLE Pos=3,0\nx = 2, y = 1, rule = B3/S23:P8,8\n2o!", "does not lie within"),
        ("#CXRLE Pos=1\nx = 1, y = 1\no!", "in:1:1: `1` is not a position"),
        (".O\nO\t\tO\nOOO", "in: it has tabs"),
        ("OO\n\tOO", "in: it has tabs"),
        ("x = 3, y = 3\nbo$2bo$", "cut short: it has 3x2 of its 3x3 cells"),
        ("bo$2bo$3", "cut short: it ends with a count"),
        ("x = 2, y = 1, rule = 2/2/50\nAp", "cut short: it ends within"),
        ("##..\n##..\n....\n", "in:1:1: its cells seem to be drawn with `#`"),
        ("##\n##\n", "drawn with `#`"),
        ("#.#\nO.O\n", "drawn with `#`"),
        ("##--\n##--\n", "drawn with `#`"),
        ("x = 3, y = 1\n3o!\nRule: B2/S", "in:3: this line names the rule `B2/S`"),
        ("x = 3, y = 1\n3o!\n#r B2/S", "in:3: this line names the rule `B2/S`"),
        ("X.X\n.O.\n", "in:1:1: `X.X` may be a title, or a row of cells"),
        ("AB2C\nA$B!", "may be a title, or a row of cells"),
        ("> x = 3, y = 1, rule = B2/S\n3o!", "may be a title, or a header"),
        ("A replicator (B36/S23)\nx = 3, y = 1\n3o!", "in:1: this line names the rule `B36/S23`"),
        ("! Rule: HighLife\nOOO", "names the rule `HighLife`"),
        ("#r B2/S\nx = 3, y = 1, rule = B3/S23\n3o!", "names the rule `B2/S`"),
        (".O\n.Z", "in:2:2: expected"),
        ("#Life 1.06\n0 0\n1 one", "in:3:1: expected two"),
        ("[M2]\n*$\n4 1 7 0 0", "in:3:1: in `4 1 7 0 0`, square 7 has not"),
        ("[M2]\n*$\n5 1 0 0 0", "square 1 is of level 3, not 4"),
        ("[M2]\n*********$", "at most 8x8"),
        ("[M2]\n999 0 0 0 0", "the level must be"),
    ] {
        assert!(
            refusal(text.as_bytes()).contains(expected),
            "{text}: {}",
            refusal(text.as_bytes())
        );
    }
}

#[test]
fn a_gzip_cut_anywhere_is_refused() {
    let whole = gzipped(GLIDER);
    (1..whole.len())
        .for_each(|len| assert!(refusal(&whole[..len]).starts_with("in: the gzip data"), "{len}"));
}

#[test]
fn a_macrocell_file_cut_at_a_line_is_never_taken_for_whole() {
    let whole = written(
        &pattern(&outcome(&reference(), &soup("B3/S23:P50,50", 0.4, 1, 0))),
        Format::Macrocell,
    );
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    assert!(pattern(&whole).warnings().is_empty());
    for len in 2..lines.len() {
        assert!(refusal(lines[..len].concat().as_bytes()).contains("cut short"), "{len}");
        // Golly's files do not say how long they are.
        let gollys = [&lines[..1], &lines[2..len]].concat().concat();
        assert!(len < 5 || refusal(gollys.as_bytes()).contains("cut short"), "{len}");
    }
}

#[test]
fn comments_outlast_a_run_and_every_format() {
    let notes = "#N Glider\n#O Richard Guy\n#C Rule: B36/S23 keeps it.\n#C\n#C   1 2\n#C Last.\n";
    let file = notes.replace("#C Last.\n", "") + "x = 3, y = 3\nbo$2bo$3o!\n#C Last.";
    let later = outcome(&reference(), &Evolution::new(pattern(&file), 4));
    assert_eq!(
        later,
        format!("#CXRLE Pos=1,1 Gen=4\n{notes}x = 3, y = 3, rule = B3/S23\n{GLIDER}\n")
    );
    for format in [Format::Rle, Format::Macrocell, Format::Plaintext] {
        assert_eq!(written(&pattern(&written(&pattern(&later), format)), Format::Rle), later);
    }
}

#[test]
fn arrays_of_states_read_back_in_any_frame() {
    let states = (1..200usize, 1..6usize, select(vec![1u8, 2, 7, 255])).prop_flat_map(
        |(width, height, top)| (Just(width), prop::collection::vec(0..=top, width * height)),
    );
    for_all(40, states, |(width, states)| {
        let packed = Pattern::from_states(width, &states).unwrap();
        let runs = pattern(&written(&packed, Format::Rle));
        let mut area = statemill_life::BoundingBox::default();
        area.width = width as u128;
        area.height = (states.len() / width) as u128;
        assert_eq!(packed.states(area).unwrap(), states);
        for [x, y] in [[0, 0], [-70, -1], [3, 2], [500, 0]] {
            [area.x, area.y] = [x, y];
            assert_eq!(packed.states(area).unwrap(), runs.states(area).unwrap());
        }
    });
}
