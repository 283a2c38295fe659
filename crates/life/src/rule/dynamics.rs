//! The one description of a rule, from which every engine works.

use super::diagram::Diagram;
use super::weights::Total;

/// The weight of each cell of a 3x3 block in a [`Table`]'s index, row by row, as in MAP rules.
pub const fn weight(dx: i32, dy: i32) -> usize {
    256 >> (3 * (dy + 1) + dx + 1)
}

pub const CENTRE: usize = weight(0, 0);
pub const MOORE: usize = 511 - CENTRE;
pub const HEXAGONAL: usize = MOORE - weight(1, -1) - weight(-1, 1);
pub const VON_NEUMANN: usize = HEXAGONAL - weight(-1, -1) - weight(1, 1);

/// An answer for each 3x3 block of cells that count or do not.
pub type Table = [bool; 512];

/// A cell's next state is a function of its state and of the answers to a few tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dynamics {
    pub states: usize,
    pub tests: Vec<Test>,
    /// Indexed by the state, shifted up, with the answer to test `n` in bit `n`.
    transitions: Vec<u8>,
    /// What decides in place of any tests, for a rule file with more than two states.
    pub diagram: Option<Diagram>,
}

/// A question about the cells near a cell, the cell itself included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// The states that count.
    pub counted: Vec<u8>,
    pub condition: Condition,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// A table for the even generations and one for the odd ones.
    Block(Box<[Table; 2]>),
    Total(Box<Total>),
}

impl Condition {
    pub fn block(answer: impl Fn(usize) -> bool) -> Self {
        Self::Block(Box::new([std::array::from_fn(answer); 2]))
    }

    /// A table if that can say the same, since every engine takes one.
    pub fn total(total: Total) -> Self {
        if total.weights.reach != [1; 2] || !total.is_uniform() {
            return Self::Total(Box::new(total));
        }
        Self::block(|block| {
            let members = block_offsets().filter(|&(dx, dy)| block & weight(dx, dy) != 0);
            total.accepts(block & CENTRE != 0, members.map(|(x, y)| total.weights.at(x, y)).sum())
        })
    }

    /// Birth and survival by the number of the eight neighbours.
    pub fn totalistic(birth: &[u32], survival: &[u32]) -> Self {
        Self::block(|block| {
            (if block & CENTRE == 0 { birth } else { survival })
                .contains(&(block & MOORE).count_ones())
        })
    }
}

impl Dynamics {
    pub fn new(states: usize, tests: Vec<Test>, next: impl Fn(usize, usize) -> usize) -> Self {
        let answers = 1 << tests.len();
        let transitions = (0..states * answers)
            .map(|index| next(index / answers, index % answers) as u8)
            .collect();
        Self { states, tests, transitions, diagram: None }
    }

    pub fn of_diagram(diagram: Diagram) -> Self {
        if diagram.states > 2 {
            let plain = Self::new(diagram.states, Vec::new(), |state, _| state);
            return Self { diagram: Some(diagram), ..plain };
        }
        let lives = |block: usize| diagram.next(|dx, dy| (block & weight(dx, dy) != 0).into()) == 1;
        Self::generations(2, Condition::block(lives))
    }

    /// State 1 is alive. A cell that fails to survive goes through the higher states to 0.
    pub fn generations(states: usize, condition: Condition) -> Self {
        let next = |state, lives| {
            if state <= 1 && lives == 1 {
                1
            } else if state == 0 {
                0
            } else {
                (state + 1) % states
            }
        };
        Self::new(states, vec![Test { counted: vec![1], condition }], next)
    }

    pub fn is_generations(&self) -> bool {
        let [test] = &self.tests[..] else { return false };
        *self == Self::generations(self.states, test.condition.clone())
    }

    pub fn conway() -> Self {
        Self::generations(2, Condition::totalistic(&[3], &[2, 3]))
    }

    pub fn next(&self, state: usize, answers: usize) -> u8 {
        self.transitions[state << self.tests.len() | answers]
    }

    /// The number of bits in a state.
    pub fn planes(&self) -> usize {
        (self.states - 1).ilog2() as usize + 1
    }

    /// How far a cell sees.
    pub fn range(&self) -> u32 {
        let range = |test: &Test| match &test.condition {
            Condition::Block(_) => 1,
            // No table can stand for it, so it must keep to the engines of wide rules.
            Condition::Total(total) => total.weights.reach[0].max(2) as u32,
        };
        self.tests.iter().map(range).max().unwrap_or(1)
    }

    /// Whether odd generations follow another rule than even ones.
    pub fn alternates(&self) -> bool {
        self.tables().any(|[even, odd]| even != odd)
    }

    /// Whether cells are born in empty space.
    pub fn fills_the_void(&self) -> bool {
        let is_born = |test: &Test| match &test.condition {
            Condition::Block(tables) => tables[0][0] || tables[1][0],
            Condition::Total(total) => total.accepts(false, total.of_the_void()),
        };
        self.tests.iter().any(is_born) || self.diagram.iter().any(|it| it.next(|_, _| 0) != 0)
    }

    /// Whether cells follow another rule where their x and y have an odd sum.
    pub fn is_triangular(&self) -> bool {
        self.totals().any(|total| total.is_triangular)
    }

    /// Whether the rule is the same after the rotation or reflection `map`.
    pub fn is_invariant_under(&self, map: impl Fn(i32, i32) -> (i32, i32)) -> bool {
        self.tables()
            .flatten()
            .all(|table| (0..512).all(|block| table[block] == table[map_block(block, &map)]))
            && self.is_otherwise_invariant_under(map)
    }

    /// Whether it ignores the two corners that a hexagon lacks, and is the same after `map`.
    pub fn is_invariant_on_hexagons(&self, map: impl Fn(i32, i32) -> (i32, i32)) -> bool {
        let image = |block: usize| map_block(block & (HEXAGONAL | CENTRE), &map);
        self.tables()
            .flatten()
            .all(|table| (0..512).all(|block| table[block] == table[image(block)]))
            && self.is_otherwise_invariant_under(&map)
    }

    fn is_otherwise_invariant_under(&self, map: impl Fn(i32, i32) -> (i32, i32)) -> bool {
        self.totals().all(|total| total.is_invariant_under(&map))
            && self.diagram.iter().all(|diagram| diagram.is_invariant_under(&map))
    }

    pub fn totals(&self) -> impl Iterator<Item = &Total> {
        self.tests.iter().filter_map(|test| match &test.condition {
            Condition::Block(_) => None,
            Condition::Total(total) => Some(&**total),
        })
    }

    fn tables(&self) -> impl Iterator<Item = &[Table; 2]> {
        self.tests.iter().filter_map(|test| match &test.condition {
            Condition::Block(tables) => Some(&**tables),
            Condition::Total(_) => None,
        })
    }
}

/// The most states that a cell may have.
const MAX_STATES: usize = 256;
/// A rule's usual spelling and its meaning, or why it has none.
pub type Parsed = Result<(String, Dynamics), String>;

pub fn parse_states(text: &str) -> Result<usize, String> {
    let states = text.parse().ok().filter(|states| (2..=MAX_STATES).contains(states));
    states.ok_or(format!("the number of states must be from 2 to {MAX_STATES}"))
}

/// The places of a 3x3 block, row by row.
pub fn block_offsets() -> impl Iterator<Item = (i32, i32)> + Clone {
    (0..9).map(|place| (place % 3 - 1, place / 3 - 1))
}

/// `block` after the rotation or reflection `map`.
pub fn map_block(block: usize, map: impl Fn(i32, i32) -> (i32, i32)) -> usize {
    let members = block_offsets().filter(|&(dx, dy)| block & weight(dx, dy) != 0);
    members.map(|(dx, dy)| map(dx, dy)).map(|(dx, dy)| weight(dx, dy)).sum()
}

/// A rotation or a reflection, as the images of a step to the right and of a step down.
#[derive(Clone, Copy)]
pub struct Orientation([(i32, i32); 2]);

impl Orientation {
    /// The eight of the square.
    pub fn square() -> impl Iterator<Item = Self> {
        Self::turns(4, |(x, y)| (-y, x))
    }

    /// The twelve of the hexagon, on the sheared grid that Golly draws it in.
    pub fn hexagonal() -> impl Iterator<Item = Self> {
        Self::turns(6, |(x, y)| (x - y, x))
    }

    fn turns(count: usize, turn: fn((i32, i32)) -> (i32, i32)) -> impl Iterator<Item = Self> {
        let turned =
            std::iter::successors(Some([(1, 0), (0, 1)]), move |steps| Some(steps.map(turn)));
        turned.take(count).flat_map(|[right, down]| [Self([right, down]), Self([down, right])])
    }

    pub fn apply(self, x: i32, y: i32) -> (i32, i32) {
        let [right, down] = self.0;
        (x * right.0 + y * down.0, x * right.1 + y * down.1)
    }
}
