//! Larger than Life in every neighbourhood, by adders and by running sums.

use crate::common::{outcome, pattern, soup};
use crate::devices::agree;
use proptest::prelude::*;
use statemill_life::{Edges, Evolution};
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Device, on_every_device};

on_every_device!(running_sums);

const SHAPES: &str = "MNC2BD+X*#HA3";

/// A rule that is born and survives on a scattered third of the totals up to `most`, so that any
/// wrong total shows.
fn touchy(range: usize, states: usize, most: usize, shape: &str) -> String {
    let list = |first: usize| {
        let totals = (first..=most).step_by(3).take(120);
        totals.map(|total| total.to_string()).collect::<Vec<_>>().join(",")
    };
    format!("R{range},C{states},S{},B{},N{shape}", list(0), list(1))
}

fn running_sums(context: &Context) {
    for (shape, grid) in SHAPES.chars().zip(["P70,21", "P23,67"].into_iter().cycle()) {
        agree(
            context,
            &soup(&format!("{}:{grid}", touchy(33, 2, 99, &shape.to_string())), 0.03, 1, 2),
        );
    }
    for rule in [
        touchy(3, 5, 60, "L") + ":T70,46",
        touchy(2, 2, 12, "@E0F01BL") + ":P67,45",
        touchy(7, 2, 4000, "G") + ":T30,33",
        touchy(1, 4, 30, "W0810080A850A089008") + ":T8300,5",
        touchy(1, 4, 30, "W1F3401323,1A20") + ":P40,30",
        // This is large enough for two threads.
        "R1,C256,S2-5,B3-4,NW121292121:T600,900".into(),
    ] {
        agree(context, &soup(&rule, if rule.contains('G') { 0.05 } else { 0.4 }, 2, 3));
    }
    // The window moves by odd steps, and the cells come near the seam of a tube.
    for grid in ["", ":T0,40"] {
        let rule = format!("R2,C3,S1-9,B2-3,NL{grid}").parse().unwrap();
        agree(context, &Evolution::new(pattern("b2o$2o$bo!"), 25).with_rule(rule));
    }
}

#[test]
fn adders_take_any_shape_and_weights() {
    let cpu = Context::new().with_device(Device::Cpu);
    for (shape, range) in SHAPES.chars().zip([2, 3, 4].into_iter().cycle()) {
        agree(&cpu, &soup(&(touchy(range, 3, 6, &shape.to_string()) + ":T40,20"), 0.1, 3, 3));
    }
    for_all(12, prop_oneof!["W[0-7]{24}7", "W[0024]{24}4", "@F[0-9A-F]{5}", "G"], |shape| {
        agree(&cpu, &soup(&(touchy(2, 2, 4, &shape) + ":P40,20"), 0.05, 4, 2));
    });
}

#[test]
fn a_cell_gives_birth_where_its_neighbours_would_see_it() {
    for (shape, cells) in [
        ("R2,C2,S,B1,N3", "o$bo$3b2o$2bo$2bo!"),
        ("R2,C2,S,B1,N@891891", "o3bo$2bo$bobo$2bo$o3bo!"),
        ("R1,C2,S,B1,NL", "5o$2ob2o$b3o!"),
        ("R1,C2,S,B1-2,NW121900003", "3o!"),
    ] {
        let job = Evolution::new(pattern("o!"), 1).with_rule(shape.parse().unwrap());
        assert!(outcome(&reference(), &job).ends_with(&format!("\n{cells}\n")), "{shape}");
    }
}

#[test]
fn history_keeps_the_cells_of_its_rule() {
    let cpu = Context::new().with_device(Device::Cpu);
    for rule in ["B2-a/S12", "B2/S34H", "R3,C2,S9-20,B10-14,NC"] {
        let odd_states = |rule: &str| {
            let job = soup(rule, 0.3, 5, 9).with_size([40, 30]).with_edges(Edges::Wrap);
            let mut universe = statemill_life::Universe::new(&cpu, &job).unwrap();
            universe.advance(job.generations).unwrap();
            let states = universe.pattern().unwrap().states(universe.grid().unwrap()).unwrap();
            (states.contains(&2), states.into_iter().map(|state| state % 2).collect::<Vec<_>>())
        };
        assert_eq!(odd_states(&format!("{rule}History")), (true, odd_states(rule).1), "{rule}");
    }
}
