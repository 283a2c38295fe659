//! The transitions that a product follows, and what each adds to the counters of its bounds.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use dashu_ratio::RBig;
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::{IndexMap, IndexSet};
use statemill_runtime::{Error, Result};

use super::formula::{ALWAYS, ENDLESS, STEPS, Window};
use crate::check::Checker;
use crate::check::atoms::Atoms;
use crate::check::exact::in_whole_units;
use crate::explore::{Extent, explore};
use crate::model::syntax::{Expr, ModelSyntax};
use crate::number::plain_fraction;
use crate::property::{Bound, Path, Rewards};
use crate::space::{Graph, ListedRewards, Matrix, Row, Space, State, parse_fraction};

/// Each different list of what a transition adds to the counters.
pub type Amounts = IndexSet<Vec<u64>, DefaultHashBuilder>;

/// Some rewards as whole multiples of a unit.
struct Counter {
    unit: RBig,
    of_entries: Vec<u64>,
}

pub struct Steps {
    pub matrix: Arc<Matrix>,
    choices: Option<Arc<Vec<Row>>>,
    /// The weights exactly, if the checker is working in fractions.
    pub fractions: Option<Vec<RBig>>,
    apart: Option<Apart>,
    /// By the numbers of their rewards.
    counters: IndexMap<usize, Counter>,
}

/// A chain's row mixes actions that may earn different amounts. Here each has a row of its own.
struct Apart {
    space: Arc<Space>,
    /// Its rows, in the order of the chain's states.
    rows: Vec<usize>,
}

impl Steps {
    pub fn new(checker: &Checker, path: &Path) -> Result<Self> {
        let space @ Space { matrix, choices, actions, .. } = checker.space()?;
        let mut has_actions = false;
        for which in path.bounds().into_iter().filter_map(|bound| bound.rewards.as_ref()) {
            let number = checker.scope.rewards_number(which, space.rewards.keys())?;
            let declared = checker.scope.model.syntax.rewards.get(number);
            has_actions |=
                declared.is_some_and(|(_, items)| items.iter().any(|own| own.action.is_some()));
        }
        if has_actions && actions.is_none() {
            return Self::keep_apart(checker);
        }
        Ok(Self {
            matrix: matrix.clone(),
            choices: choices.clone(),
            fractions: checker.weights_in_fractions(space)?,
            apart: None,
            counters: IndexMap::new(),
        })
    }

    fn keep_apart(checker: &Checker) -> Result<Self> {
        let (chain, mut model) = (checker.space()?, checker.scope.model.clone());
        model.syntax = ModelSyntax { is_process: true, ..ModelSyntax::clone(&model.syntax) }.into();
        let max_memory = Some(checker.driver.memory().bytes());
        let context = checker.driver.context;
        let space = explore(context, &model, Extent::default(), max_memory)?.into_host(context)?;
        let numbers: HashMap<_, _> =
            chain.graph().states().map(|state| (chain.names.valuation(state), state)).collect();
        let in_chain = space.graph().states().map(|state| numbers[space.names.valuation(state)]);
        let in_chain = Vec::from_iter(in_chain);
        let mut order = Vec::from_iter(space.graph().states());
        order.sort_unstable_by_key(|&state| in_chain[state as usize]);

        let exact = checker.weights_in_fractions(&space)?;
        let mut matrix = Matrix::with_capacity(space.matrix.len(), space.transitions());
        let (mut choices, mut rows, mut fractions) = (vec![0], Vec::new(), Vec::new());
        for state in order {
            let own = space.graph().rows(state);
            let shares = if space.is_continuous() { 1 } else { own.len() };
            for row in own {
                for entry in space.matrix.span(row as Row) {
                    let to = in_chain[space.matrix.targets[entry] as usize];
                    matrix.push(to, space.matrix.weights[entry] / shares as f64);
                    fractions.extend(exact.as_ref().map(|all| &all[entry] / RBig::from(shares)));
                }
                matrix.end_row();
                rows.push(row);
            }
            choices.push(matrix.len() as Row);
        }
        Ok(Self {
            matrix: matrix.into(),
            choices: Some(choices.into()),
            fractions: exact.map(|_| fractions),
            apart: Some(Apart { space, rows }),
            counters: IndexMap::new(),
        })
    }

    pub fn graph(&self) -> Graph<'_> {
        Graph { choices: self.choices.as_ref().map(|rows| &rows[..]), ..(&*self.matrix).into() }
    }

    /// The transitions that make up `row` of the checker's space, which belongs to `state`.
    #[inline]
    pub fn entries(&self, state: State, row: usize) -> Range<usize> {
        let rows = if self.apart.is_some() { self.graph().rows(state) } else { row..row + 1 };
        self.matrix.starts[rows.start]..self.matrix.starts[rows.end]
    }

    /// Whether a step out of `state` in a chain may add to `counter`.
    pub fn may_grow(&self, counter: usize, state: State) -> bool {
        let entries = self.entries(state, state as usize);
        counter == STEPS
            || self.counters[counter - 1].of_entries[entries].iter().any(|&own| own > 0)
    }

    /// All the amounts, and unless there is just one the number of each transition's.
    pub fn amounts(&self) -> (Amounts, Vec<u32>) {
        let (mut amounts, mut own) = (Amounts::default(), vec![1]);
        if self.counters.is_empty() {
            return (Amounts::from_iter([own]), Vec::new());
        }
        let number = |entry: usize| {
            own.truncate(1);
            own.extend(self.counters.values().map(|counter| counter.of_entries[entry]));
            amounts.get_index_of(&own).unwrap_or_else(|| amounts.insert_full(own.clone()).0) as u32
        };
        let of_entries = (0..self.matrix.targets.len()).map(number).collect();
        (amounts, of_entries)
    }

    /// `bound` in the units of its counter, which is added if it is new.
    pub fn window(
        &mut self,
        checker: &Checker,
        Bound { rewards, window }: &Bound,
    ) -> Result<Window> {
        let place = &window.first.as_ref().or(window.last.as_ref()).expect("it has an end").0.place;
        let (mut counter, mut unit) = (STEPS, &RBig::ONE);
        if let Some(which) = rewards {
            let number = checker.scope.rewards_number(which, checker.space()?.rewards.keys())?;
            if !self.counters.contains_key(&number) {
                let earned = self.earned(checker, which, number).and_then(|all| Counter::new(&all));
                self.counters.insert(number, earned.map_err(|error| place.locate(error))?);
            }
            let (index, _, own) = self.counters.get_full(&number).expect("it is there");
            (counter, unit) = (index + 1, &own.unit);
        }
        let units = |(expr, offset): &(Expr, i64), is_last: bool| {
            let value = checker.scope.number(expr)?;
            let exact = checker.scope.fraction(expr).or_else(|| meant_by(value));
            let units = exact.ok_or_else(|| place.error(format!("{value} is no bound")))? / unit;
            let whole = if is_last == (*offset == 0) { units.floor() } else { units.ceil() };
            // No product is so large that it reaches this.
            let far = i64::MAX / 2;
            Ok(i64::try_from(whole.clamp((-far).into(), far.into())).expect("it is clamped")
                + offset)
        };
        let least = window.first.as_ref().map_or(Ok(0), |end| units(end, false))?.max(0) as u64;
        let most: Result<i64> = window.last.as_ref().map_or(Ok(i64::MAX), |end| units(end, true));
        let (least, most) = match most? {
            i64::MAX => (least, ENDLESS),
            most if most < least as i64 => (1, 0),
            most => (least, most as u64),
        };
        Ok(Window { counter, least: Reverse(least), most, may_grow: ALWAYS })
    }

    /// What each transition earns of the rewards with this `number`.
    fn earned(&self, checker: &Checker, which: &Rewards, number: usize) -> Result<Vec<f64>> {
        let (space, declared) = (checker.space()?, &checker.scope.model.syntax.rewards);
        let for_entries = |of_rows: &dyn Fn(State, usize) -> f64| {
            let graph = self.graph();
            let rows =
                graph.states().flat_map(|state| graph.rows(state).map(move |row| (state, row)));
            let copies =
                |(state, row)| std::iter::repeat_n(of_rows(state, row), graph.targets(row).len());
            Vec::from_iter(rows.flat_map(copies))
        };
        let with_time = || {
            Error::input("in continuous time, a bound on the rewards of states is not supported")
                .with_help("rewards of actions or of transitions may have one")
        };
        let by_outcome = || {
            Error::input(
                "a bound on rewards that differ between the outcomes of a step is not supported in this kind of file",
            )
        };
        let Some((_, items)) = declared.get(number) else {
            let ListedRewards { of_states, of_transitions, of_entries } =
                &space.rewards[number - declared.len()];
            if space.is_continuous() && of_states.iter().any(|&own| own != 0.0) {
                return Err(with_time());
            }
            let mut earned = for_entries(&|state, _| of_states[state as usize]);
            if of_transitions.is_some() {
                let more = of_entries.as_ref().ok_or_else(by_outcome)?;
                earned.iter_mut().zip(more).for_each(|(own, more)| *own += more);
            }
            return Ok(earned);
        };
        if space.is_continuous() && items.iter().any(|item| item.action.is_none()) {
            return Err(with_time());
        }
        if items.iter().any(|item| item.is_mean) {
            return Err(by_outcome());
        }
        let (space, rows) =
            self.apart.as_ref().map_or((space, &[][..]), |own| (&*own.space, &own.rows));
        let of_rows = Atoms { held: space.into(), cpu: checker.atoms.cpu.clone(), ..checker.atoms }
            .rewards(which, true)?;
        Ok(for_entries(&|_, row| of_rows[rows.get(row).map_or(row, |own| *own)]))
    }
}

impl Counter {
    fn new(earned: &[f64]) -> Result<Self> {
        let distinct =
            IndexSet::<_, DefaultHashBuilder>::from_iter(earned.iter().map(|own| own.to_bits()));
        let exactly = |&bits: &u64| match f64::from_bits(bits) {
            reward if reward < 0.0 => Err(Error::input(format!(
                "a bound on rewards that may be negative, as {reward} is, is not supported"
            ))),
            reward => meant_by(reward).ok_or_else(no_unit),
        };
        let fractions = distinct.iter().map(exactly).collect::<Result<Vec<_>>>()?;
        let (unit, wholes) = in_whole_units(&fractions).ok_or_else(no_unit)?;
        let whole =
            |own: &f64| wholes[distinct.get_index_of(&own.to_bits()).expect("it is there")] as u64;
        Ok(Self { unit, of_entries: earned.iter().map(whole).collect() })
    }
}

fn no_unit() -> Error {
    Error::input("a bound is not supported on rewards that are no whole multiples of some unit")
        .with_help("round them, as in floor(100*x)")
}

/// The number that a few roundings have turned into `value`, as with `0.1 + 0.2`.
fn meant_by(value: f64) -> Option<RBig> {
    let neighbours =
        [value, value.next_down(), value.next_up()].into_iter().filter_map(plain_fraction);
    let decimal = parse_fraction(&format!("{value:.14e}"));
    let simplest = neighbours.chain(decimal).min_by_key(|own| own.denominator().clone());
    if value.fract() == 0.0 { RBig::try_from(value).ok() } else { simplest }
}
