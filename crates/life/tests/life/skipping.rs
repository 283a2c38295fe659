//! What the CPU passes over must come out as if it had been stepped.

use proptest::prelude::*;
use proptest::sample::select;
use statemill_life::{Edges, Engine, Evolution, Format, History, Pattern, Universe};
use statemill_runtime::simd::InstructionSet;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Device, Job};

use crate::common::{ACORN, GLIDER, outcome, pattern, soup, written};

fn cpu() -> Context {
    Context::new().with_device(Device::Cpu)
}

fn cpus() -> impl Strategy<Value = (InstructionSet, usize)> {
    (select(InstructionSet::available()), 1..3usize)
}

fn context_of((set, threads): (InstructionSet, usize)) -> Context {
    cpu().with_instruction_set(set).with_threads(threads.try_into().unwrap())
}

fn patch(rule: &str, side: u64, seed: u64) -> Pattern {
    let job = soup(rule, 0.35, seed, 0).with_size([side; 2]).with_edges(Edges::Unbounded);
    pattern(&outcome(&cpu(), &job))
}

/// The cells after `steps`, each of which is a call of its own.
fn after(context: &Context, job: &Evolution, steps: impl IntoIterator<Item = u128>) -> String {
    let mut universe = Universe::new(context, job).unwrap();
    steps.into_iter().for_each(|step| universe.advance(step).unwrap());
    written(&universe.pattern().unwrap(), Format::Rle)
}

#[test]
fn tiles_give_what_hashlife_gives() {
    let rules = select(vec![
        "B3/S23",
        "B36/S23",
        "B3/S2-i34q",
        "B0123478/S34678",
        "B013468/S02",
        "345/2/4",
        "23/3/40",
        "LifeHistory",
        "B2/S34H",
        "W110",
    ]);
    let steps = prop::collection::vec(prop_oneof![1..10u128, 10..200u128], 1..6);
    for_all(60, (rules, cpus(), steps, any::<u64>()), |(rule, cpu, steps, seed)| {
        let job = Evolution::new(patch(rule, 60, seed), steps.iter().sum());
        let tiled = after(&context_of(cpu), &job.clone().with_engine(Engine::Dense), steps);
        assert!(tiled == outcome(&self::cpu(), &job.with_engine(Engine::HashLife)));
    });
}

#[test]
fn a_soup_moves_between_a_window_and_tiles_unharmed() {
    // The first thins out, the second explodes, and the third has tiles for several threads.
    for (start, generations) in [
        (patch("B3/S23", 400, 1), 2500),
        (patch("B2/S", 8, 2), 400),
        (pattern(&(("3o47b".repeat(40) + "50$").repeat(30) + "!")), 20),
    ] {
        let job = Evolution::new(start, generations);
        let threaded = cpu().with_threads(2.try_into().unwrap());
        let stepped = outcome(&threaded, &job.clone().with_engine(Engine::Dense));
        assert!(stepped == outcome(&cpu(), &job.with_engine(Engine::HashLife)));
    }
}

#[test]
fn patches_of_a_bounded_grid_wake_across_every_seam() {
    let grids = select(vec![
        "P1000,700",
        "T1024,1024",
        "T1000+37,900",
        "T897,1025-300",
        "K1024*,900",
        "K900,1000*+1",
        "C1000,1001",
        "T0,700",
    ]);
    let rules = select(vec!["B3/S23", "B3/S23", "23/3/3", "B013468/S02"]);
    let corner = || select(vec![-1, 0, 1]);
    for_all(
        14,
        (grids, rules, cpus(), corner(), corner(), 1..30u128),
        |(grid, rule, cpu, x, y, rest)| {
            let rule = format!("{rule}:{grid}");
            let empty =
                Universe::new(&self::cpu(), &Evolution::default().with_rule(rule.parse().unwrap()));
            let area = empty.unwrap().grid().map_or([700; 2], |grid| [grid.width, grid.height]);
            let [x, y] = [x * (area[0] as i128 / 2 - 12), y * (area[1] as i128 / 2 - 12)];
            let file = format!("#CXRLE Pos={x},{y}\nx = 0, y = 0, rule = {rule}\n{ACORN}");
            let job = Evolution::new(pattern(&file), 0);
            // Passes that are cut short skip nothing.
            let short_passes = std::iter::repeat_n(5, 96).chain([rest]);
            let skipping = after(&context_of(cpu), &job, [240, rest, 240]);
            assert!(skipping == after(&self::cpu(), &job, short_passes));
        },
    );
}

#[test]
fn little_is_stepped_around_a_glider() {
    for grid in ["B3/S23:T2048,2048", "B3/S23"] {
        let far_apart = format!("x = 1503, y = 1503, rule = {grid}\n1500b3o1500${GLIDER}");
        let job = Evolution::new(pattern(&far_apart), 2400).with_engine(Engine::Dense);
        let run = job.run(&cpu(), ()).unwrap().run;
        assert!(run.rate * run.seconds < 0.03 * 2400.0 * 2048.0 * 2048.0, "{grid}");
    }
}

#[test]
fn what_has_settled_reaches_any_generation() {
    const PULSAR_SEED: &str = "2bo$b3o$obobo$obobo$b3o$2bo!";
    for (cells, grid) in [(PULSAR_SEED, ":T256,256"), (PULSAR_SEED, ":P40,40"), ("3o$bo!", "")] {
        let start = pattern(&format!("x = 0, y = 0, rule = B3/S23{grid}\n#CXRLE Pos=0,0\n{cells}"));
        let job = Evolution::new(start, 0).with_engine(Engine::Dense);
        let end = |context: &Context, generations: u128| {
            let mut universe = Universe::new(context, &job).unwrap();
            universe.advance(generations).and_then(|()| universe.pattern()).unwrap()
        };
        assert!(end(&cpu(), (6 << 90) + 5).has_same_cells(&end(&reference(), 125)).unwrap());
    }
}

#[test]
fn counts_in_passing_are_those_of_the_reference() {
    let rules = select(vec!["B3/S23", "B013468/S02", "345/2/4", "B3/S23:T70,50"]);
    let strides = select(vec![1, 1, 2, 3, 8, 32, 33]);
    for_all(
        16,
        (rules, cpus(), strides, 0..100u128, any::<u64>()),
        |(rule, cpu, every, generations, seed)| {
            let job =
                Evolution::new(patch(rule, 14, seed), generations).with_rule(rule.parse().unwrap());
            let history = History::default().with_every(every);
            let counts = |context: &Context| history.run(context, &job).unwrap().answer;
            let expected = counts(&reference());
            assert_eq!(expected.counts.len() as u128, generations.div_ceil(every) + 1);
            assert_eq!(counts(&context_of(cpu)), expected);
        },
    );
}

#[test]
fn sleeping_tiles_keep_their_counts() {
    // Acorn leaves blinkers on the borders of tiles.
    let job = Evolution::new(pattern(ACORN), 5301);
    let all = History::default().with_every(1).run(&cpu(), &job).unwrap().answer.counts;
    let sampled = History::default().with_every(37);
    let sampled = sampled.run(&cpu(), &job.with_engine(Engine::HashLife)).unwrap().answer.counts;
    assert_eq!(sampled.len(), 145);
    sampled.iter().for_each(|count| assert_eq!(all[count.0 as usize], *count));
}
