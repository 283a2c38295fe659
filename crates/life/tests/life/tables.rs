//! Rule tables: their diagrams against the transitions one by one, and every engine against that.

use crate::common::{outcome, pattern};
use crate::devices::agree;
use proptest::prelude::*;
use statemill_life::{Edges, Engine, Evolution, Pattern, Universe};
use statemill_runtime::Job;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Device, on_every_device};

on_every_device!(tables_as_gates_and_as_look_ups);

const MOORE: [(i32, i32); 8] =
    [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)];
/// Each neighbourhood with its places in `MOORE`, and a symmetry with its turns and whether it
/// mirrors. No turns stand for any order.
const KINDS: [(&str, &[usize], &str, usize, bool); 11] = [
    ("Moore", &[0, 1, 2, 3, 4, 5, 6, 7], "none", 1, false),
    ("Moore", &[0, 1, 2, 3, 4, 5, 6, 7], "rotate4", 4, false),
    ("Moore", &[0, 1, 2, 3, 4, 5, 6, 7], "rotate8reflect", 8, true),
    ("Moore", &[0, 1, 2, 3, 4, 5, 6, 7], "permute", 0, false),
    ("vonNeumann", &[0, 2, 4, 6], "reflect_horizontal", 1, true),
    ("vonNeumann", &[0, 2, 4, 6], "rotate4", 4, false),
    ("vonNeumann", &[0, 2, 4, 6], "permute", 0, false),
    ("hexagonal", &[0, 2, 3, 4, 6, 7], "rotate3", 3, false),
    ("hexagonal", &[0, 2, 3, 4, 6, 7], "rotate6reflect", 6, true),
    ("hexagonal", &[0, 2, 3, 4, 6, 7], "permute", 0, false),
    ("oneDimensional", &[6, 2], "reflect", 2, false),
];

struct Draws(u64);

impl Draws {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn cells(&mut self, count: usize, states: usize) -> Vec<u8> {
        (0..count).map(|_| (self.below(2) * self.below(states)) as u8).collect()
    }
}

/// A random table that leaves empty space empty.
struct Table {
    kind: usize,
    states: usize,
    /// The states that each cell may be in, and the result.
    transitions: Vec<(Vec<Vec<u8>>, u8)>,
}

impl Table {
    fn new(kind: usize, states: usize, transitions: usize, draws: &mut Draws) -> Self {
        let cells = KINDS[kind].1.len() + 1;
        let mut set = || match draws.below(4) {
            0 => vec![0],
            1 => draws.cells(1 + states / 2, states),
            _ => (0..states).map(|state| state as u8).collect(),
        };
        let sets: Vec<Vec<_>> =
            (0..transitions).map(|_| (0..cells).map(|_| set()).collect()).collect();
        let mut transitions = vec![(vec![vec![0]; cells], 0)];
        transitions.extend(sets.into_iter().map(|sets| (sets, draws.below(states) as u8)));
        Self { kind, states, transitions }
    }

    fn text(&self) -> String {
        let (neighbourhood, _, symmetry, ..) = KINDS[self.kind];
        let mut text = format!(
            "@RULE Drawn\n@TABLE\nn_states:{}\nneighborhood:{neighbourhood}\nsymmetries:{symmetry}\n",
            self.states
        );
        for (sets, next) in &self.transitions {
            for (cell, set) in sets.iter().enumerate() {
                text += &format!("var v{cell}={set:?}\n").replace('[', "{").replace(']', "}");
            }
            text.extend((0..sets.len()).map(|cell| format!("v{cell},")));
            text += &format!("{next}\n");
        }
        text
    }

    fn next(&self, centre: u8, ring: &[u8]) -> u8 {
        let (.., turns, mirrors) = KINDS[self.kind];
        let len = ring.len();
        let fits = |sets: &[Vec<u8>]| {
            let fits_from = |start: usize, stride: usize| {
                (0..len).all(|place| sets[place].contains(&ring[(start + place * stride) % len]))
            };
            match turns {
                0 => fits_in_some_order(sets, ring),
                _ => (0..len)
                    .step_by(len / turns)
                    .any(|start| fits_from(start, 1) || (mirrors && fits_from(start, len - 1))),
            }
        };
        let mut fitting = self.transitions.iter().filter(|(sets, _)| sets[0].contains(&centre));
        fitting.find(|(sets, _)| fits(&sets[1..])).map_or(centre, |&(_, next)| next)
    }

    fn job(&self, grid: &str, size: [usize; 2], generations: u128, draws: &mut Draws) -> Evolution {
        let cells = draws.cells(size[0] * size[1], self.states);
        let rule = format!("Drawn{grid}\n{}", self.text()).parse().unwrap();
        Evolution::new(Pattern::from_states(size[0], &cells).unwrap(), generations).with_rule(rule)
    }
}

/// By Hall's theorem: every choice of sets must be met by as many cells.
fn fits_in_some_order(sets: &[Vec<u8>], ring: &[u8]) -> bool {
    (1..1usize << sets.len()).all(|choice| {
        let meets = |state: &&u8| {
            (0..sets.len()).any(|set| choice >> set & 1 == 1 && sets[set].contains(state))
        };
        ring.iter().filter(meets).count() >= choice.count_ones() as usize
    })
}

#[test]
fn a_diagram_does_what_the_first_fitting_transition_says() {
    const SIDE: usize = 12;
    for_all(66, (0..KINDS.len(), 2..7usize, any::<u64>()), |(kind, states, seed)| {
        let draws = &mut Draws(seed);
        let table = Table::new(kind, states, 12, draws);
        let job = table.job(":T12,12", [SIDE; 2], 1, draws);
        let mut universe = Universe::new(&reference(), &job).unwrap();
        let grid = universe.grid().unwrap();
        let before = universe.pattern().unwrap().states(grid).unwrap();
        universe.advance(1).unwrap();
        let expected = (0..SIDE * SIDE).map(|cell| {
            let near = |&place: &usize| {
                let (dx, dy) = MOORE[place];
                let [x, y] = [(cell % SIDE) as i32 + dx, (cell / SIDE) as i32 + dy]
                    .map(|coordinate| coordinate.rem_euclid(SIDE as i32) as usize);
                before[y * SIDE + x]
            };
            table.next(before[cell], &KINDS[kind].1.iter().map(near).collect::<Vec<_>>())
        });
        assert_eq!(universe.pattern().unwrap().states(grid).unwrap(), Vec::from_iter(expected));
    });
}

fn tables_as_gates_and_as_look_ups(context: &Context) {
    let draws = &mut Draws(1);
    let few_gates = Table::new(3, 3, 5, draws);
    agree(context, &few_gates.job(":K70*,100", [70, 100], 9, draws));
    for (table, grids) in [
        (
            Table::new(1, 5, 30, draws),
            &["P67,45", "T128,33", "K70*+1,100", "C31,40", "S33", "T4500,9"][..],
        ),
        (Table::new(5, 256, 3, draws), &["T65,31"]),
    ] {
        for grid in grids {
            let mut sides = grid[1..].split(',').map(|side| side.split('*').next().unwrap());
            let width = sides.next().unwrap().parse().unwrap();
            let height = sides.next().map_or(width, |side| side.parse().unwrap());
            agree(context, &table.job(&format!(":{grid}"), [width, height], 9, draws));
        }
    }
}

#[test]
fn tables_run_alike_in_hashlife_and_in_tiles() {
    let cpu = Context::new().with_device(Device::Cpu);
    let mut methods = std::collections::HashSet::new();
    for (kind, (states, transitions)) in (0..KINDS.len()).zip([(3, 4), (6, 25)].into_iter().cycle())
    {
        let draws = &mut Draws(kind as u64);
        let job = Table::new(kind, states, transitions, draws).job("", [20, 17], 27, draws);
        let expected = outcome(&reference(), &job);
        for engine in [Engine::HashLife, Engine::Dense] {
            assert!(
                outcome(&cpu, &job.clone().with_engine(engine)) == expected,
                "{kind}, {engine:?}"
            );
        }
        let report = job.with_generations(0).run(&cpu, ()).unwrap();
        methods.insert(report.run.hardware.ends_with("looked up"));
    }
    assert_eq!(methods.len(), 2);
}

#[test]
fn a_tree_looks_north_west_east_and_south() {
    // Each cell takes the state of the one to its west.
    let nodes = "1 0 0 0\n1 1 1 1\n1 2 2 2\n2 0 0 0\n2 1 1 1\n2 2 2 2\n\
                 3 3 3 3\n3 4 4 4\n3 5 5 5\n4 6 7 8\n5 9 9 9";
    let tree = format!("@RULE East\n@TREE\nnum_states=3\nnum_neighbors=4\nnum_nodes=11\n{nodes}");
    let job = Evolution::new(pattern(&format!("AB$B!\n{tree}")), 1 << 40);
    let end = outcome(&Context::new(), &job);
    assert!(end.starts_with(&format!("#CXRLE Pos={},0", 1u64 << 40)) && end.contains("AB$B!"));
}

#[test]
fn a_table_that_fills_the_void_needs_a_bounded_grid() {
    let table = "@RULE Flash\n@TABLE\nn_states:3\nneighborhood:vonNeumann\nsymmetries:none\n000002";
    let job = Evolution::new(pattern("A!"), 1).with_rule(table.parse().unwrap());
    let error = job.run(&Context::new(), ()).unwrap_err();
    assert!(error.to_string().contains("bounded grid"));
    let job = job.with_size([5, 5]).with_edges(Edges::Wrap);
    assert_eq!(job.run(&Context::new(), ()).unwrap().answer.population.to_f64(), 21.0);
}
