//! The product of a space with what a formula still asks.

use dashu_ratio::RBig;
use hashbrown::HashMap;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use super::diagrams::{Diagram, FALSE, TRUE};
use super::formula::{Id, Ltl};
use super::progression::Progression;
use super::steps::Steps;
use crate::check::Checker;
use crate::space::{MAX_EXACT_TRANSITIONS, Matrix, Names, Row, Space, State, Written};

/// The product's first two states, which are absorbing.
pub const FAILED: State = FALSE;
pub const SATISFIED: State = TRUE;

/// With the solver's own needs for them.
const BYTES_PER_STATE: usize = 80;
const BYTES_PER_TRANSITION: usize = 24;
const STATES_BETWEEN_CHECKS: usize = 4096;

pub struct Product {
    pub space: Space,
    /// Where the paths from each of the roots start.
    pub roots: Vec<State>,
    /// For each row after the first two, the row of the space that it copies.
    pub origins: Vec<Row>,
}

/// The pairs so far, in the order of their numbers.
struct Pairs {
    list: Vec<(State, Diagram)>,
    numbers: HashMap<(State, Diagram), State>,
}

impl Pairs {
    #[inline]
    fn number(&mut self, state: State, asked: Diagram) -> State {
        if asked <= TRUE {
            return asked;
        }
        *self.numbers.entry((state, asked)).or_insert_with(|| {
            self.list.push((state, asked));
            self.list.len() as State - 1
        })
    }
}

impl Product {
    /// The pairs that paths from `roots` meet until the node `formula` is decided.
    pub fn new(
        checker: &Checker,
        steps: &Steps,
        ltl: &Ltl,
        formula: Id,
        roots: &[State],
    ) -> Result<Self> {
        let (monitor, memory) = (Monitor::of(checker.driver.context), checker.driver.memory());
        let (graph, space) = (steps.graph(), checker.space()?);
        let (amounts, of_entries) = steps.amounts();
        let mut progression = Progression::new(ltl, &amounts, graph.len());
        let mut pairs = Pairs { list: vec![(0, FALSE), (0, TRUE)], numbers: HashMap::new() };
        let start = |&root: &State| Ok(pairs.number(root, progression.start(formula, root)?));
        let roots = roots.iter().map(start).collect::<Result<_>>()?;

        let mut matrix = Matrix::with_capacity(0, 0);
        let (mut targets, mut order) = (Vec::new(), Vec::new());
        for end in [FAILED, SATISFIED] {
            matrix.push_merged(&[end], &[1.0], &mut order);
        }
        let (mut choices, mut origins, mut fractions) =
            (vec![0, 1, 2], Vec::new(), vec![RBig::ONE; 2]);
        while let Some(&(state, asked)) = pairs.list.get(choices.len() - 1) {
            for row in space.graph().rows(state) {
                let entries = steps.entries(state, row);
                targets.clear();
                for entry in entries.clone() {
                    let to = graph.targets[entry];
                    let left =
                        progression.step(asked, of_entries.get(entry).map_or(0, |own| *own), to)?;
                    targets.push(pairs.number(to, left));
                }
                matrix.push_merged(&targets, &steps.matrix.weights[entries.clone()], &mut order);
                origins.push(row as Row);
                if let Some(exact) = &steps.fractions
                    && matrix.targets.len() <= MAX_EXACT_TRANSITIONS
                {
                    fractions.resize(matrix.targets.len(), RBig::ZERO);
                    for (entry, &to) in entries.zip(&targets) {
                        fractions
                            [matrix.find(matrix.len() as State - 1, to).expect("it is there")] +=
                            &exact[entry];
                    }
                }
            }
            choices.push(matrix.len() as Row);
            if choices.len() % STATES_BETWEEN_CHECKS == 0 {
                monitor.check()?;
                monitor.report(choices.len() as u128, None, "states");
                let states = pairs.list.len().max(matrix.len());
                let bytes = BYTES_PER_STATE * states + BYTES_PER_TRANSITION * matrix.targets.len();
                if !memory.allows((bytes + progression.bytes()) as u128)
                    || states > State::MAX as usize / 2
                {
                    let states = pairs.list.len();
                    return Err(memory.refusal(format!(
                        "the product with this path has reached {states} states"
                    )));
                }
            }
        }
        log::info!("a product of {} states, since the path has to be remembered", pairs.list.len());
        let space = Space {
            choices: space.is_process().then(|| choices.into()),
            written: (fractions.len() == matrix.targets.len())
                .then(|| Written::of_fractions(fractions).into()),
            ..Space::new(matrix, space.time, Names::Numbered { first: 0 })
        };
        Ok(Self { space, roots, origins })
    }
}
