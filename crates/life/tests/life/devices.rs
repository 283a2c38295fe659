//! Every dense path against the plain reference.

use crate::common::{R_PENTOMINO, outcome, pattern, soup};
use proptest::prelude::*;
use proptest::sample::select;
use statemill_life::{Edges, Engine, Evolution, Universe};
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Job, on_every_device};

on_every_device!(
    life_on_grids_of_any_size,
    grids_of_several_tiles_and_bands,
    every_family_of_rules,
    random_tables,
    every_surface,
    wide_neighbourhoods,
    growing_windows,
    soups_of_any_density,
    looking_between_steps,
);

pub fn agree(context: &Context, job: &Evolution) {
    let rule = job.rule.as_ref().map(ToString::to_string);
    assert!(
        outcome(context, job) == outcome(&reference(), job),
        "{rule:?}, {} generations",
        job.generations
    );
}

fn life_on_grids_of_any_size(context: &Context) {
    let side = || {
        prop_oneof![
            1..6u64,
            select(vec![31, 32, 33, 63, 64, 65, 127, 129, 239, 240, 241, 257]),
            6..100u64
        ]
    };
    for_all(
        60,
        (side(), side(), select(vec!['P', 'T']), 0..40u128, any::<u64>()),
        |(width, height, edges, generations, seed)| {
            agree(
                context,
                &soup(&format!("B3/S23:{edges}{width},{height}"), 0.4, seed, generations),
            );
        },
    );
}

fn grids_of_several_tiles_and_bands(context: &Context) {
    for (rule, generations) in [
        ("B3/S23:P8001,41", 19),
        // A GPU streams a grid that is lower than the margin of a patch.
        ("B3/S23:P8001,31", 19),
        ("B3/S23:T512,31", 19),
        ("B3/S23:T500,200", 70),
        ("B03/S23:P500,200", 35),
        ("B3/S23:T4481,70", 17),
        ("B3/S23:T70,2500", 18),
        ("B3/S23:P300,1300", 17),
        ("/2/3:T4600,130", 9),
        // Rows of whole vectors close on themselves.
        ("B3/S23:T128,3", 9),
        ("B36/S23:T384,200", 49),
        ("B36/S23:P383,200", 49),
        ("B3/S23:T256,70", 37),
        ("B3/S23:T512,128", 40),
        ("B3/S23:T1536,1100", 17),
        // These are high enough for a double pass, after a first of the usual depth.
        ("B3/S23:T64,800", 75),
        ("B3/S23:K30*,800", 75),
    ] {
        agree(context, &soup(rule, 0.4, 1, generations));
    }
}

fn every_family_of_rules(context: &Context) {
    for rule in [
        "B36/S23",
        "B3678/S34678",
        "B1357/S1357",
        "B/S",
        "B2/S013V",
        "B2/S34H",
        "B03/S23",
        "B0123478/S01234678",
        "B3/S2-i34q",
        "B2-a/S12",
        "/2/3",
        "345/2/4",
        "23/23/40",
        "2/2/256",
        "W110",
    ] {
        for grid in ["P67,45", "T130,33"] {
            agree(context, &soup(&format!("{rule}:{grid}"), 0.3, 2, 21));
        }
    }
    // Random starts only have states 0 and 1, so these rules borrow theirs.
    for (rule, donor) in [("WireWorld", "23/23/4"), ("LifeHistory", "23/23/7")] {
        let mut job = Evolution::new(
            pattern(&outcome(&reference(), &soup(&format!("{donor}:T70,50"), 0.4, 3, 9))),
            20,
        );
        job.rule = Some(rule.parse().unwrap());
        agree(context, &job);
    }
}

fn random_tables(context: &Context) {
    for_all(4, "[A-Za-z0-9+/]{86}", |table| {
        agree(context, &soup(&format!("MAP{table}:T50,40"), 0.5, 4, 7))
    });
}

fn every_surface(context: &Context) {
    for grid in [
        "T40+5,30",
        "T37,70-3",
        "T3+1,2",
        "K40*,30",
        "K41,30*",
        "K40*+1,30",
        "K9,300*+1",
        "C40,31",
        "C1,1",
        "C2,3",
        // These are high enough for several generations in a pass.
        "K256*,100",
        "K70*+1,100",
        "T128+9,100",
        "K64,100*",
        "C70,101",
        "S33",
        "S2",
        "S300",
    ] {
        for rule in ["B3/S23", "B2/S34H"] {
            agree(context, &soup(&format!("{rule}:{grid}"), 0.4, 5, 19));
        }
    }
}

fn wide_neighbourhoods(context: &Context) {
    for (rule, generations) in [
        ("R5,C0,M1,S34..58,B34..45,NM:T70,45", 7),
        ("R5,C0,M1,S34..58,B34..45,NM:P70,45", 7),
        ("R2,C4,M0,S3..6,B4..6,NN:T4,9", 5),
        ("R3,C0,M1,S10..18,B12..20,NC:P100,9", 9),
        ("R2,C2,S5,7-9,B7-8:T33,33", 9),
        ("R1,C0,M0,S2..3,B0..1,NM:P20,20", 9),
        ("R20,C3,M1,S380..900,B390..700,NC:T90,41", 3),
        // A GPU's lane has room for only one word of each row, and then not even for that.
        ("R20,C3,M1,S380..900,B390..700,NM:T90,41", 3),
        ("R32,C0,M1,S900..2200,B900..1700,NM:P131,50", 2),
        ("R70,C0,M1,S500..1200,B900..1500,NN:P90,41", 2),
    ] {
        agree(context, &soup(rule, 0.45, 6, generations));
    }
}

fn growing_windows(context: &Context) {
    for (rule, generations) in [
        ("B2/S", 90),
        ("B3/S23:T0,20", 150),
        ("B2/S:P30,0", 90),
        ("B3/S23:T512,0", 90),
        ("B03/S23", 41),
        ("R3,C0,M1,S5..20,B3..6,NM", 25),
    ] {
        let mut job = Evolution::new(pattern(R_PENTOMINO), generations);
        job.rule = Some(rule.parse().unwrap());
        job.engine = Engine::Dense;
        agree(context, &job);
    }
    let mut job = soup("B3/S23", 0.5, 7, 50);
    job.size = Some([40, 30]);
    job.edges = Some(Edges::Unbounded);
    job.engine = Engine::Dense;
    agree(context, &job);
}

fn soups_of_any_density(context: &Context) {
    for density in [0.0, 1e-3, 1.0 / 3.0, 0.5, 0.999, 1.0] {
        let job = soup("B3/S23:P1001,77", density, 8, 0);
        agree(context, &job);
        let population = job.run(context, ()).unwrap().answer.population.to_f64();
        assert!(
            (population - 77077.0 * density).abs()
                <= 5.0 * (77077.0 * density * (1.0 - density)).sqrt(),
            "{density}: {population}"
        );
    }
}

fn looking_between_steps(context: &Context) {
    let job = soup("B03/S23:T100,60", 0.4, 9, 0);
    let [mut fast, mut plain] =
        [context, &reference()].map(|context| Universe::new(context, &job).unwrap());
    for generations in [1, 2, 8, 9, 3] {
        let look = |universe: &mut Universe| {
            universe.advance(generations).unwrap();
            let view = universe.view_of(universe.grid().unwrap(), [40, 40]);
            (universe.summary().unwrap().answer, universe.picture(view).unwrap())
        };
        assert_eq!(look(&mut fast), look(&mut plain));
    }
}
