//! HashLife against the dense engine, and the moves between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::{ACORN, GLIDER, R_PENTOMINO, outcome, pattern, soup, written};
use proptest::prelude::*;
use proptest::sample::select;
use statemill_life::{Edges, Engine, Evolution, Format, Identify, Stop, Universe};
use statemill_runtime::Job;
use statemill_runtime::simd::InstructionSet;
use statemill_runtime::testing::for_all;
use statemill_runtime::{Context, Device, ErrorKind};

fn cpu() -> Context {
    Context::new().with_device(Device::Cpu)
}

fn with_engine(job: &Evolution, engine: Engine) -> Evolution {
    let mut job = job.clone();
    job.engine = engine;
    job
}

#[test]
fn all_engines_give_the_same_cells() {
    let rules = select(vec![
        "B3/S23",
        "B36/S23",
        "B03/S23",
        "B3/S2-i34q",
        "/2/3",
        "345/2/40",
        "B2/S34H",
        "LifeHistory",
        "LifeInvestigator",
        "R1,C0,M1,S3..4,B3..3,NM",
    ]);
    let sets = select(InstructionSet::available());
    for_all(
        60,
        (rules, sets, 0..4u128, 0..150u128, any::<u64>()),
        |(rule, set, age, generations, seed)| {
            let mut start = soup(rule, 0.4, seed, age);
            start.size = Some([21, 13]);
            start.edges = Some(Edges::Unbounded);
            let job = Evolution::new(pattern(&outcome(&cpu(), &start)), generations);
            let context = cpu().with_instruction_set(set);
            let [dense, hashlife, auto] = [Engine::Dense, Engine::HashLife, Engine::Auto]
                .map(|engine| outcome(&context, &with_engine(&job, engine)));
            assert!(dense == hashlife && dense == auto);
        },
    );
}

#[test]
fn methuselahs_end_as_the_literature_says() {
    for (cells, generations, population) in
        [(R_PENTOMINO, 1103, 116), (ACORN, 5206, 633), (ACORN, 1 << 40, 633)]
    {
        let summary = Evolution::new(pattern(cells), generations).run(&cpu(), ()).unwrap().answer;
        assert_eq!(summary.population.to_u128(), Some(population));
    }
}

#[test]
fn a_glider_goes_further_than_64_bits() {
    let bounds = Evolution::new(pattern(GLIDER), 1 << 100)
        .run(&cpu(), ())
        .unwrap()
        .answer
        .bounding_box
        .unwrap();
    assert_eq!((bounds.x, bounds.y, bounds.width), (1 << 98, 1 << 98, 3));
}

#[test]
fn a_population_goes_past_128_bits() {
    // Under the parity rule one cell grows into a fractal that nearly fills its square.
    let mut job = Evolution::new(pattern("o!"), (1 << 90) - 1);
    job.rule = Some("B13/S024V".parse().unwrap());
    let summary = job.run(&cpu(), ()).unwrap().answer;
    assert_eq!(summary.population.to_u128(), None);
    assert!(
        serde_json::to_string(&summary)
            .unwrap()
            .contains(&format!("\"population\":{},", summary.population))
    );
}

#[test]
fn garbage_collection_does_not_change_the_answer() {
    let mut job = with_engine(&Evolution::new(pattern(ACORN), 6000), Engine::HashLife);
    let with_room = outcome(&cpu(), &job);
    job.max_memory = Some(100_000);
    assert_eq!(outcome(&cpu(), &job), with_room);
}

#[test]
fn threads_that_share_a_small_store_agree_with_stepping() {
    for (rule, side, generations) in [("B3/S23", 400, 333), ("Nobili32", 90, 70)] {
        let mut start = soup(rule, 0.4, 7, 0);
        start.size = Some([side; 2]);
        start.edges = Some(Edges::Unbounded);
        // Von Neumann's pulses must start as arrows.
        let cells = outcome(&cpu(), &start).replace('A', "M");
        let job = Evolution::new(pattern(&cells), generations);
        let stepped = outcome(&cpu(), &with_engine(&job, Engine::Dense));
        for (threads, max_memory) in [(2, None), (5, None), (3, Some(1 << 20))] {
            let context = cpu().with_threads(threads.try_into().unwrap());
            let mut job = with_engine(&job, Engine::HashLife);
            job.max_memory = max_memory;
            assert!(outcome(&context, &job) == stepped, "{rule} on {threads} threads");
        }
    }
}

#[test]
fn a_stated_period_is_checked_and_reduced_to_the_least() {
    let check = |cells: &str, period| {
        let found =
            Identify::default().with_period(period).run(&cpu(), &Evolution::new(pattern(cells), 0));
        found.map(|found| (found.answer.period, found.answer.displacement))
    };
    assert_eq!(check(GLIDER, 4).unwrap(), (Some(4), Some([1, 1])));
    assert_eq!(check(GLIDER, 3 * 7 * 10u128.pow(15)).unwrap(), (Some(4), Some([1, 1])));
    assert_eq!(check("2o$2o!", 97).unwrap(), (Some(1), Some([0, 0])));
    // The last only turns into something of that period.
    for (cells, period) in [(GLIDER, 6), ("3o!", 1001), ("4o!", 1000)] {
        assert_eq!(check(cells, period).unwrap(), (None, None), "{cells}");
    }
    assert!(check(GLIDER, 0).is_err());
    assert_eq!(check(GLIDER, (1 << 61) - 1).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn running_out_of_memory_stops_at_a_whole_generation() {
    let engines = [Engine::Dense, Engine::HashLife, Engine::Auto];
    for (engine, bytes) in
        engines.into_iter().flat_map(|it| [30_000, 47_000, 80_000].map(|bytes| (it, bytes)))
    {
        let mut job = with_engine(&soup("B2/S", 0.3, 1, 1 << 40), engine);
        job.size = Some([20, 20]);
        job.edges = Some(Edges::Unbounded);
        job.max_memory = Some(bytes);
        let stopped = job.run(&cpu(), ()).unwrap().answer;
        assert_eq!(stopped.stopped, Some(Stop::MaxMemory));
        assert!(stopped.generations > 20);
        job.generations = stopped.generations;
        job.max_memory = None;
        assert_eq!(job.run(&cpu(), ()).unwrap().answer.population, stopped.population);
    }
}

#[test]
fn an_interrupted_run_can_be_saved_and_finished() {
    for engine in [Engine::Dense, Engine::HashLife] {
        let flag = Arc::new(AtomicBool::new(false));
        let context = cpu()
            .with_cancel_flag(flag.clone())
            .with_progress(move |progress| flag.store(progress.done > 20, Ordering::Relaxed));
        let job = with_engine(&Evolution::new(pattern(ACORN), 3000), engine);
        let mut universe = Universe::new(&context, &job).unwrap();
        assert_eq!(universe.advance(3000).unwrap_err().kind(), ErrorKind::Interrupted);
        let saved = pattern(&written(&universe.pattern().unwrap(), Format::Macrocell));
        assert_eq!(
            outcome(&cpu(), &Evolution::new(saved, 3000 - universe.generation())),
            outcome(&cpu(), &job)
        );
    }
}

#[test]
fn pictures_do_not_depend_on_the_engine() {
    let job = Evolution::new(pattern(ACORN), 700);
    let [mut dense, mut hashlife] = [Engine::Dense, Engine::HashLife]
        .map(|engine| Universe::new(&cpu(), &with_engine(&job, engine)).unwrap());
    dense.advance(700).and_then(|()| hashlife.advance(700)).unwrap();
    let summary = dense.summary().unwrap().answer;
    let whole = dense.view_of(summary.bounding_box.unwrap(), [600, 600]);
    for zoom in -2..14 {
        let view = whole.with_zoom(zoom).panned([-7, 3]);
        assert_eq!(dense.picture(view).unwrap(), hashlife.picture(view).unwrap(), "zoom {zoom}");
    }
    let picture = dense.picture(whole).unwrap();
    let [width, height] = whole.size();
    let lit = (0..height)
        .flat_map(|y| (0..width).map(move |x| (x, y)))
        .filter(|&(x, y)| picture.colour(x, y).is_some())
        .count();
    assert_eq!(summary.population.to_u128(), Some(lit as u128 >> (-2 * whole.zoom())));
}

#[test]
fn long_runs_of_cells_stay_short_in_a_tree() {
    let mut job = Evolution::new(pattern("x = 0, y = 0\n3b222222222o!"), 1);
    job.engine = Engine::HashLife;
    job.max_memory = Some(1 << 22);
    assert_eq!(job.run(&cpu(), ()).unwrap().answer.population.to_u128(), Some(3 * 222_222_220));

    let rows = prop::collection::vec(prop::collection::vec((0..40u32, 1..200u32), 1..5), 1..20);
    for_all(100, rows, |rows| {
        let row = |runs: &Vec<(u32, u32)>| -> String {
            runs.iter().map(|(gap, len)| format!("{}b{len}o", gap + 1)).collect()
        };
        let cells = pattern(&(rows.iter().map(row).collect::<Vec<_>>().join("$") + "!"));
        let tree = pattern(&written(&cells, Format::Macrocell));
        assert_eq!(written(&tree, Format::Plaintext), written(&cells, Format::Plaintext));
    });
}
