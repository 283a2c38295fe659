//! The value of a property in some states: operators, and the formulas around them.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::collections::HashMap;

use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use super::arithmetic::{Arithmetic, holds};
use super::query::{Gathered, Query, Signed};
use super::scope::Scope;
use crate::chain::State;
use crate::model::syntax::{
    self, Definitions, Expr, Horizon, MAX_NESTING, Measure, Operator, Path, Place, Rewards, Shape,
};
use crate::number::TINY;
use crate::quantity::Quantity;
use crate::solver::{Outlook, Until, Workshop};

/// A name's values in the states for which they were last wanted.
type Known = (Vec<State>, Vec<Quantity>);

pub struct Checker<'a> {
    pub(super) workshop: &'a Workshop<'a>,
    definitions: &'a Definitions,
    cpu: Cpu,
    /// Names may lead to each other in a circle.
    depth: Cell<usize>,
    /// For each formula, label and property so far, whether it needs the solver.
    needs_solver: RefCell<HashMap<*const Expr, bool>>,
    known: RefCell<HashMap<*const Expr, Known>>,
    pub warnings: RefCell<Vec<String>>,
    /// What a filter has printed: states with their values.
    pub printed: RefCell<Option<Vec<(String, Quantity)>>>,
}

impl<'a> Checker<'a> {
    pub fn new(workshop: &'a Workshop<'a>, definitions: &'a Definitions) -> Result<Self> {
        Ok(Self {
            workshop,
            definitions,
            cpu: Cpu::of(workshop.context)?,
            depth: 0.into(),
            needs_solver: RefCell::default(),
            known: RefCell::default(),
            warnings: RefCell::default(),
            printed: RefCell::default(),
        })
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope { chain: self.workshop.chain, definitions: self.definitions, cpu: &self.cpu }
    }

    /// What a name stands for. A label or a state wins over a property of the same name.
    fn body(&self, expr: &Expr) -> Option<&'a Expr> {
        let Definitions { formulas, labels, properties, .. } = self.definitions;
        let chain = self.workshop.chain;
        match &expr.shape {
            Shape::Name(name) => formulas.get(name),
            Shape::Label(name) => {
                let is_listed = chain.labels.contains_key(name) || chain.find(name).is_some();
                labels.get(name).or(properties.get(name).filter(|_| !is_listed))
            }
            _ => None,
        }
    }

    /// Whether there is more to `expr` than the variables and the labels decide.
    fn is_solved(&self, expr: &Expr, depth: usize) -> bool {
        let Some(body) = self.body(expr) else {
            return matches!(expr.shape, Shape::Operator(_) | Shape::Filter(_))
                || expr.operands().into_iter().any(|operand| self.is_solved(operand, depth + 1));
        };
        if matches!(&expr.shape, Shape::Label(name) if !self.definitions.labels.contains_key(name))
        {
            return true;
        }
        // A circle or a heap of names is left for the lowering to refuse.
        if let Some(&known) = self.needs_solver.borrow().get(&std::ptr::from_ref(body)) {
            return known;
        }
        self.needs_solver.borrow_mut().insert(body, false);
        let is_solved = depth < 2 * MAX_NESTING && self.is_solved(body, depth + 1);
        self.needs_solver.borrow_mut().insert(body, is_solved);
        is_solved
    }

    /// Whether `expr` holds in each state.
    pub fn truths(&self, expr: &Expr) -> Result<Vec<bool>> {
        if !self.is_solved(expr, 0) {
            return self.scope().truths(expr);
        }
        let values = self.values(expr, &Vec::from_iter(self.workshop.chain.matrix.states()))?;
        values.iter().map(Quantity::to_bool).collect::<Option<_>>().ok_or_else(|| {
            expr.place.error("for a set of states an operator needs a bound, as in P>0.5 [ ... ]")
        })
    }

    pub(super) fn values(&self, expr: &Expr, states: &[State]) -> Result<Vec<Quantity>> {
        Monitor::of(self.workshop.context).check()?;
        if !self.is_solved(expr, 0) {
            return self.scope().values(expr, states);
        }
        if self.depth.replace(self.depth.get() + 1) == MAX_NESTING {
            return Err(expr.place.error(format!(
                "this is defined in terms of itself, or nested more than {MAX_NESTING} deep"
            )));
        }
        let values = match (&expr.shape, self.body(expr)) {
            (_, Some(body)) => self.named(body, states),
            (Shape::Operator(operator), _) => self.operator(&expr.place, operator, states),
            (Shape::Filter(filter), _) => self.filter(expr, filter, states),
            _ => self.calculate(expr, states),
        };
        self.depth.set(self.depth.get() - 1);
        values
    }

    fn named(&self, body: &Expr, states: &[State]) -> Result<Vec<Quantity>> {
        if let Some((_, values)) =
            self.known.borrow().get(&std::ptr::from_ref(body)).filter(|known| known.0 == states)
        {
            return Ok(values.clone());
        }
        let values = self.values(body, states)?;
        self.known.borrow_mut().insert(body, (states.into(), values.clone()));
        Ok(values)
    }

    /// A function or a row of signs.
    fn calculate(&self, expr: &Expr, states: &[State]) -> Result<Vec<Quantity>> {
        let operands = expr.operands().into_iter().map(|operand| self.values(operand, states));
        let operands: Vec<Vec<Quantity>> = operands.collect::<Result<_>>()?;
        let mut arithmetic = Arithmetic::default();
        let in_state = |place: usize| {
            let values = Vec::from_iter(operands.iter().map(|values| &values[place]));
            let mut apply =
                |name: &str, values: &[&Quantity]| arithmetic.apply(&expr.place, name, values);
            match &expr.shape {
                Shape::Chain(_, rest) if rest[0].0 == "=>" => {
                    let (&last, premises) = values.split_last().expect("a row has operands");
                    premises.iter().try_rfold(last.clone(), |conclusion, premise| {
                        apply("=>", &[premise, &conclusion])
                    })
                }
                Shape::Chain(_, rest) => rest
                    .iter()
                    .zip(&values[1..])
                    .try_fold(values[0].clone(), |left, ((symbol, _), right)| {
                        apply(symbol, &[&left, right])
                    }),
                Shape::Call(name, _) => apply(name, &values),
                _ => unreachable!("nothing else has operands"),
            }
        };
        let values = (0..states.len()).map(in_state).collect();
        self.warn_of_ties(
            arithmetic.ties,
            "two values cannot be told apart, and are taken to be equal",
        );
        values
    }

    fn warn_of_ties(&self, ties: usize, what: &str) {
        self.warnings
            .borrow_mut()
            .extend((ties > 0).then(|| format!("in {ties} of the states {what}")));
    }

    fn operator(
        &self,
        place: &Place,
        Operator { measure, bound }: &Operator,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let Some((symbol, bound)) = bound else {
            return Ok(self.measure(place, measure, None, roots)?.0);
        };
        let limit = match self.is_solved(bound, 0) {
            true => self.initial_range(bound)?[0].value,
            false => self.scope().number(bound)?,
        };
        let is_probability = !matches!(measure, Measure::Reward(..));
        if is_probability && !(0.0..=1.0).contains(&limit) {
            return Err(bound.place.error(format!("the bound {limit} is not a probability")));
        }
        let (values, has_losses) = self.measure(place, measure, Some(limit), roots)?;
        let mut arithmetic = Arithmetic::default();
        // Only the graph gives a value of 0, or a probability of 1.
        let order = |value: &Quantity| match limit {
            0.0 if value.margin > 0.0 && !has_losses => Ordering::Greater,
            1.0 if value.margin > 0.0
                && is_probability
                && !matches!(measure, Measure::Conditional(..)) =>
            {
                Ordering::Less
            }
            _ => arithmetic.order(value, &Quantity::certain(limit)),
        };
        let truths =
            values.iter().map(order).map(|order| Quantity::truth(holds(symbol, order))).collect();
        let what =
            format!("the value cannot be told from the bound {limit}, and is taken to equal it");
        self.warn_of_ties(arithmetic.ties, &what);
        Ok(truths)
    }

    /// Its values, which are only to be compared if there is a `limit`; and whether any terms are negative.
    fn measure(
        &self,
        place: &Place,
        measure: &Measure,
        limit: Option<f64>,
        roots: &[State],
    ) -> Result<(Vec<Quantity>, bool)> {
        let query = match measure {
            Measure::Probability(path) => self.query(path)?,
            Measure::LongRun(states) => Query::LongRun(self.truths(states)?),
            Measure::Reward(which, horizon) => return self.reward(place, which, horizon, roots),
            Measure::Conditional(path, condition) => {
                return Ok((self.conditional(place, [path, condition], roots)?, false));
            }
            Measure::Exists { path, is_negated } => {
                let truths = self.exists(place, path, roots)?.into_iter();
                return Ok((
                    truths.map(|exists| Quantity::truth(exists != *is_negated)).collect(),
                    false,
                ));
            }
        };
        let is_qualitative = matches!(limit, Some(0.0 | 1.0));
        let values =
            match is_qualitative.then(|| query.qualitatively(&self.workshop.chain.matrix, roots)) {
                Some(Some(values)) => values,
                _ => self.workshop.bounded(
                    &(&query, roots),
                    !is_qualitative && limit.is_none_or(|limit| limit < 1e3 * TINY),
                )?,
            };
        Ok((values, false))
    }

    pub(super) fn until(&self, until: &syntax::Until) -> Result<Until> {
        let (first, last) = self.scope().window(&until.window)?;
        let hold = self.truths(&until.hold)?;
        Ok(Until {
            hold,
            goal: self.truths(&until.goal)?,
            first,
            last,
            is_negated: until.is_negated,
        })
    }

    fn query(&self, path: &Path) -> Result<Query> {
        match path {
            Path::Next(goal) => self.truths(goal).map(Query::Next),
            Path::Until(until) => self.until(until).map(Query::Until),
        }
    }

    fn exists(&self, place: &Place, path: &Path, roots: &[State]) -> Result<Vec<bool>> {
        match self.query(path)? {
            Query::Until(until) if until.is_unbounded() => {
                Ok(until.is_possible(&self.workshop.chain.matrix, roots))
            }
            Query::Until(Until { last: None, is_negated: true, .. }) => {
                Err(place.error("E and A of an endless path with a lower bound are not supported"))
            }
            // A path that is decided by a finite part of it has some probability.
            query => {
                let values = self.workshop.bounded(&(&query, roots), false)?;
                Ok(values.iter().map(|value| value.value > 0.0 || value.margin > 0.0).collect())
            }
        }
    }

    fn conditional(
        &self,
        place: &Place,
        paths: [&Path; 2],
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let [path, condition] = paths.map(|path| match self.query(path)? {
            Query::Until(until) if until.is_unbounded() => Ok(until),
            _ => Err(place.error(
                "conditional probabilities of X, or of paths with bounds, are not supported",
            )),
        });
        let pairs =
            self.workshop.bounded(&(&Query::Both(Box::new([path?, condition?])), roots), false)?;
        let quotient = |([both, given], &root): (&[Quantity; 2], &State)| {
            let state = self.workshop.chain.name(root);
            match given.error < 1.0 && given.value > 0.0 {
                true => Ok(both.over(given)),
                false => Err(place.error(format!(
                    "the condition has probability 0, or under {TINY:e}, in the state {state}"
                ))),
            }
        };
        pairs.as_chunks().0.iter().zip(roots).map(quotient).collect()
    }

    fn reward(
        &self,
        place: &Place,
        which: &Rewards,
        horizon: &Horizon,
        roots: &[State],
    ) -> Result<(Vec<Quantity>, bool)> {
        let scope = self.scope();
        let rewards = scope.rewards(which, !matches!(horizon, Horizon::At(_)))?;
        let outlook;
        let gathered = match horizon {
            Horizon::Until(goal) => {
                let goal = self.truths(goal)?;
                let open = Vec::from_iter(goal.iter().map(|goal| !goal));
                outlook = Outlook::new(&scope.chain.matrix, &open, &goal, roots);
                Gathered::UntilHit(&outlook)
            }
            Horizon::Within(span) => Gathered::During(scope.span(span, 0)?),
            Horizon::At(span) => Gathered::At(scope.span(span, 0)?),
            Horizon::ForEver => Gathered::ForEver,
            Horizon::LongRun => Gathered::LongRun,
        };
        let signed = Signed::new(&rewards, gathered, roots);
        let values = signed.values(self.workshop, false)?;
        if values.iter().any(|value| value.value.is_nan()) {
            return Err(
                place.error("both the gains and the losses are endless, so their sum has no value")
            );
        }
        Ok((values, signed.has_losses()))
    }
}
