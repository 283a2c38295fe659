//! Spellings of rules, and what patterns turn out to be under them.

use crate::common::{GLIDER, R_PENTOMINO, outcome, pattern, soup};
use statemill_life::{Evolution, Identify, Identity, Kind, Pattern, Rule};
use statemill_runtime::Context;
use statemill_runtime::Job;
use statemill_runtime::testing::reference;

#[test]
fn rules_take_gollys_spelling() {
    for (usual, spellings) in [
        (
            "B3/S23",
            &[
                "b3s23",
                "23/3",
                "S23/B3",
                "b3_s32",
                "Life",
                "B3 / S23",
                "B3cekainyqjr/S23",
                "23/3/2",
            ][..],
        ),
        ("/2/3", &["B2/S/C3", "b2/s/3", "g3b2s"]),
        ("B3/S2-i34q", &["b3/s2acekn34q"]),
        ("B2/S34H", &["34/2h"]),
        ("R5,C0,M1,S34..58,B34..45,NM", &["r5,c2,m1,s34..58,b34..45,nm", "5,34,45,34,58"]),
        ("B3/S23:T30,30", &["life:t30", "B3/S23:T30+30,30"]),
        ("B3/S23:K30,20*", &["B3/S23:K30,20"]),
        ("WireWorld", &["wireworld:P0,0"]),
        ("B3678/S34678", &["DayAndNight", "Day & Night"]),
        ("/2/3:T9,9", &["Brian's Brain:T9"]),
        ("LifeHistory", &["b3s23history"]),
        ("B36/S23History", &["HighLifeHistory", "23/36History"]),
    ] {
        spellings
            .iter()
            .for_each(|text| assert_eq!(text.parse::<Rule>().unwrap().to_string(), usual));
    }
}

#[test]
fn impossible_rules_are_refused_by_name() {
    for text in [
        "B9/S",
        "B3/S2x9",
        "B5/S2V",
        "23",
        "B3/B3",
        "2/2/257",
        "B0/S2/C3",
        "MAPabc",
        "W31",
        "R501,C0,M1,S1..2,B1..2,NM",
        "R2,C0,M1,S1..26,B1..2,NM",
        "NoSuchRule",
        "/2/3Super",
        "B03/S23Investigator",
        "/2/3History",
        "R2,C2,S1,B1,N@89189",
        "R1,C3,S1,B1,NW111101111,01",
        "R51,C2,S1,B1,NG",
        "é",
    ] {
        assert!(text.parse::<Rule>().unwrap_err().to_string().contains(text), "{text}");
    }
}

#[test]
fn life_as_a_map_and_as_a_total_is_life() {
    let cells = |rule: &str| {
        outcome(&reference(), &soup(&format!("{rule}:T30,30"), 0.4, 1, 20))
            .splitn(3, '\n')
            .last()
            .map(str::to_owned)
    };
    let map =
        "MAPARYXfhZofugWaH7oaIDogBZofuhogOiAaIDogIAAgAAWaH7oaIDogGiA6ICAAIAAaIDogIAAgACAAIAAAAAAAA";
    assert_eq!([cells(map), cells("R1,C0,M0,S2..3,B3..3,NM")], [cells("B3/S23"), cells("B3/S23")]);
}

fn identity(text: &str, generations: u128) -> Identity {
    Identify::default()
        .with_generations(generations)
        .run(&Context::new(), &Evolution::new(pattern(text), 0))
        .unwrap()
        .answer
}

#[test]
fn objects_get_their_catagolue_names() {
    for (cells, kind, period, displacement, code) in [
        ("2o$2o!", Kind::StillLife, 1, [0, 0], "xs4_33"),
        ("2o$obo$2bo$2b2o!", Kind::StillLife, 1, [0, 0], "xs7_178c"),
        ("3o!", Kind::Oscillator, 2, [0, 0], "xp2_7"),
        ("2bo4bo$2ob4ob2o$2bo4bo!", Kind::Oscillator, 15, [0, 0], "xp15_4r4z4r4"),
        (
            "9bo$7bobo$6bobo$2o3bo2bo11b2o$2o4bobo11b2o$7bobo$9bo!",
            Kind::Oscillator,
            30,
            [0, 0],
            "xp30_w33z8kqrqk8zzzw33",
        ),
        (GLIDER, Kind::Spaceship, 4, [1, 1], "xq4_153"),
        ("bo2bo$o$o3bo$4o!", Kind::Spaceship, 4, [-2, 0], "xq4_6frc"),
    ] {
        let found = identity(cells, 100);
        assert_eq!(
            (found.kind, found.period, found.displacement, found.settles_after),
            (kind, Some(period), Some(displacement), Some(0))
        );
        assert_eq!(found.apgcode.unwrap(), code);
    }
}

#[test]
fn what_settles_says_when() {
    let block = identity("2o$o!", 100);
    let diehard = identity("6bo$2o$bo3b3o!", 1000);
    assert_eq!((block.apgcode.as_deref(), block.settles_after), (Some("xs4_33"), Some(1)));
    assert_eq!((diehard.kind, diehard.settles_after), (Kind::Empty, Some(130)));
}

#[test]
fn what_never_repeats_is_unknown() {
    let found = identity(R_PENTOMINO, 1500);
    assert_eq!((found.kind, found.period, found.generations), (Kind::Unknown, None, 1500));
}

#[test]
fn a_glider_is_no_spaceship_between_walls() {
    let on =
        |grid: &str| identity(&format!("x = 3, y = 3, rule = B3/S23:{grid}\n{GLIDER}"), 200).kind;
    assert_eq!([on("T12,12"), on("P12,12")], [Kind::Spaceship, Kind::StillLife]);
}

#[test]
fn a_hexagonal_object_has_one_code_in_all_twelve_orientations() {
    // The same two cells side by side, one above the other, and on the diagonal that touches.
    for cells in ["2o!", "o$o!", "o$bo!"] {
        let found = identity(&format!("x = 0, y = 0, rule = B2/S34H\n{cells}"), 9);
        assert_eq!(found.apgcode.unwrap(), "xp2_3");
    }
    // Under a rule that changes nothing, any shape is an object.
    let mut cells = vec![(0, 0), (1, 0), (2, 0), (2, 1), (5, 3)];
    let mut codes = std::collections::HashSet::new();
    for turn in 0..12 {
        let points: String = cells.iter().map(|(x, y)| format!("{x} {y}\n")).collect();
        codes
            .insert(identity(&format!("#Life 1.06\n#R B/S0123456H\n{points}"), 2).apgcode.unwrap());
        let turned = |&(x, y): &(i32, i32)| if turn == 5 { (y, x) } else { (x - y, x) };
        cells = cells.iter().map(turned).collect();
    }
    assert_eq!(codes.len(), 1);
}

#[test]
fn dying_cells_have_catagolues_layers() {
    for (rule, cells, code) in
        [("/2/3", "2A$2B!", "xq1_03_3"), ("345/2/4", "2A$2B$2C!", "xq1_11_66_22")]
    {
        let identity = identity(&format!("#r {rule}\n{cells}"), 9);
        assert_eq!(identity.apgcode.as_deref(), Some(code));
    }
    for states in [3, 4, 5, 9, 67, 256] {
        let rule: Rule = format!("/2/{states}").parse().unwrap();
        let rows = Vec::from_iter((1..states).flat_map(|state: u16| [state as u8; 2]));
        let ship = Pattern::from_states(2, &rows).unwrap().with_rule(rule.clone());
        let name = |ship| Identify::default().run(&Context::new(), &Evolution::new(ship, 0));
        let code = name(ship).unwrap().answer.apgcode.unwrap();
        let again = name(Pattern::from_apgcode_in(&code, &rule).unwrap()).unwrap().answer;
        assert_eq!((again.settles_after, again.apgcode), (Some(0), Some(code.clone())));
        assert!(Pattern::from_apgcode(&code).is_err());
    }
}
