//! The value of a formula in some states.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use dashu_ratio::RBig;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, ErrorKind, Result};

use super::arithmetic::Arithmetic;
use super::atoms::Atoms;
use super::scope::Scope;
use super::series::Neighbours;
use crate::model::syntax::{Expr, MAX_NESTING, Operation, Place, Shape};
use crate::number::plain_fraction;
use crate::property::{Formula, Properties};
use crate::quantity::Quantity;
use crate::solver::Driver;
use crate::space::{Held, Space, State};

/// A name's values in the states for which they were last wanted.
type Known = (Vec<State>, Vec<Quantity>);

pub struct Checker<'a> {
    pub scope: &'a Scope,
    pub held: Held<'a>,
    pub atoms: Atoms<'a>,
    pub driver: Driver<'a>,
    /// The other points of a study that have this space.
    pub neighbours: Option<&'a Neighbours>,
    /// The states that were cut off a model, and whether a value needs some of them.
    pub cut: &'a [State],
    pub wants_more: Cell<bool>,
    /// Names may lead to each other in a circle.
    depth: Cell<usize>,
    /// Whether numbers are being found again as fractions, to settle a tie.
    pub(super) is_exact: Cell<bool>,
    /// Whether the user has asked for fractions, whatever they cost.
    pub wants_fractions: bool,
    /// For each formula, label and property so far, whether it needs the solver.
    needs_solver: RefCell<HashMap<*const Formula, bool>>,
    known: RefCell<HashMap<(*const Formula, bool), Known>>,
    /// What a filter has printed: states with their values.
    pub printed: RefCell<Option<Vec<(String, Quantity)>>>,
}

impl<'a> Checker<'a> {
    pub fn new(scope: &'a Scope, driver: Driver<'a>) -> Result<Self> {
        let (context, held) = (driver.context, driver.held);
        Ok(Self {
            scope,
            held,
            atoms: Atoms { context, scope, held, cpu: Cpu::of(context)? },
            driver,
            neighbours: None,
            cut: &[],
            wants_more: false.into(),
            depth: 0.into(),
            is_exact: false.into(),
            wants_fractions: false,
            needs_solver: RefCell::default(),
            known: RefCell::default(),
            printed: RefCell::default(),
        })
    }

    /// Makes every value a fraction.
    pub fn want_fractions(&mut self) {
        (self.wants_fractions, self.is_exact) = (true, true.into());
    }

    /// One for the formulas of a job that has its own use for the device.
    pub fn on_cpu(context: &'a Context, scope: &'a Scope, space: &'a Space) -> Result<Self> {
        Self::new(scope, Driver::on_cpu(context, space)?)
    }

    /// The space on the host, where it is copied if need be.
    pub fn space(&self) -> Result<&'a Space> {
        self.driver.space()
    }

    /// What the properties define a name as. A label or a state wins over a property of that name.
    fn body(&self, expr: &Expr) -> Option<&'a Formula> {
        let Properties { formulas, labels, named, list, .. } = &self.scope.properties;
        match &expr.shape {
            Shape::Name(name) => formulas.get(name),
            Shape::Label(name) => {
                let is_label = self.scope.definitions.labels.contains_key(name)
                    || self.held.labels().contains_key(name)
                    || self.held.find(name).is_some();
                let property = named.get(name).filter(|_| !is_label);
                labels.get(name).or(property.map(|&place| &list[place].formula))
            }
            _ => None,
        }
    }

    /// Whether a name in `expr` stands for more than the variables and the labels decide.
    fn is_solved(&self, expr: &Expr, depth: usize) -> bool {
        let Some(body) = self.body(expr) else {
            return expr.operands().iter().any(|operand| self.is_solved(operand, depth + 1));
        };
        let Formula::Atom(atom) = body else { return true };
        if matches!(&expr.shape, Shape::Label(name) if !self.scope.definitions.labels.contains_key(name))
        {
            return true;
        }
        // A circle or a heap of names is left for the lowering to refuse.
        if let Some(&known) = self.needs_solver.borrow().get(&std::ptr::from_ref(body)) {
            return known;
        }
        self.needs_solver.borrow_mut().insert(body, false);
        let is_solved = depth < 2 * MAX_NESTING && self.is_solved(atom, depth + 1);
        self.needs_solver.borrow_mut().insert(body, is_solved);
        is_solved
    }

    /// The expression that `formula` is, if it needs no solver.
    pub(super) fn plain<'f>(&self, formula: &'f Formula) -> Option<&'f Expr> {
        if let Formula::Atom(expr) = formula {
            Some(expr).filter(|expr| !self.is_solved(expr, 0))
        } else {
            None
        }
    }

    /// Whether `formula` holds in each state.
    pub fn truths(&self, formula: &Formula) -> Result<Vec<bool>> {
        if let Some(expr) = self.plain(formula) {
            let truths = self.atoms.truths(expr)?;
            if !self.wants_fractions {
                return Ok(truths);
            }
            let values = self.fractions_in(expr, 0..self.held.len() as State)?;
            return Ok(values.iter().map(|own| !own.is_zero()).collect());
        }
        let all = Vec::from_iter(0..self.held.len() as State);
        let values = self.in_numbers(false, || self.values(formula, &all))?;
        values.iter().map(Quantity::to_bool).collect::<Option<_>>().ok_or_else(|| {
            formula
                .place()
                .error("for a set of states an operator needs a bound, as in P>0.5 [ ... ]")
        })
    }

    pub(super) fn values(&self, formula: &Formula, states: &[State]) -> Result<Vec<Quantity>> {
        Monitor::of(self.driver.context).check()?;
        if let Some(expr) = self.plain(formula) {
            return self.of_atom(expr, states);
        }
        if self.depth.get() == MAX_NESTING {
            return Err(formula.place().error(format!(
                "this is defined in terms of itself, or nested more than {MAX_NESTING} deep"
            )));
        }
        self.depth.set(self.depth.get() + 1);
        let values = match formula {
            Formula::Atom(expr) if let Some(body) = self.body(expr) => self.named(body, states),
            Formula::Atom(Expr { place, shape: Shape::Apply(operation, operands) }) => {
                let operands = Vec::from_iter(operands.iter().cloned().map(Formula::Atom));
                self.calculate(place, operation, &operands, states)
            }
            Formula::Atom(_) => unreachable!("nothing else holds a name"),
            Formula::Apply(place, operation, operands) => {
                self.calculate(place, operation, operands, states)
            }
            Formula::Operator(operator) => self.operator(operator, states),
            Formula::Filter(filter) => self.filter(filter, states),
        };
        self.depth.set(self.depth.get() - 1);
        values
    }

    pub(super) fn of_atom(&self, expr: &Expr, states: &[State]) -> Result<Vec<Quantity>> {
        let values = self.atoms.values(expr, states)?;
        if self.wants_fractions {
            let exactly = |(value, exact): (&Quantity, RBig)| match value.to_bool() {
                Some(_) => Quantity::truth(!exact.is_zero()),
                None => Quantity::fraction(exact),
            };
            return Ok(values
                .iter()
                .zip(self.fractions_in(expr, states.iter().copied())?)
                .map(exactly)
                .collect());
        }
        if !self.is_exact.get() {
            return Ok(values);
        }
        let constant = self.scope.fraction(expr);
        let exactly =
            |value: Quantity| match constant.clone().or_else(|| plain_fraction(value.value)) {
                _ if value.to_bool().is_some() => value,
                Some(fraction) => Quantity::fraction(fraction),
                None => Quantity::within_share(value.value, f64::EPSILON),
            };
        Ok(values.into_iter().map(exactly).collect())
    }

    fn named(&self, body: &Formula, states: &[State]) -> Result<Vec<Quantity>> {
        let key = (std::ptr::from_ref(body), self.is_exact.get());
        if let Some((_, values)) = self.known.borrow().get(&key).filter(|known| known.0 == states) {
            return Ok(values.clone());
        }
        let values = self.values(body, states)?;
        self.known.borrow_mut().insert(key, (states.into(), values.clone()));
        Ok(values)
    }

    fn calculate(
        &self,
        place: &Place,
        operation: &Operation,
        operands: &[Formula],
        states: &[State],
    ) -> Result<Vec<Quantity>> {
        self.without_ties(place, |arithmetic| {
            let operands = operands.iter().map(|operand| self.values(operand, states));
            let operands: Vec<Vec<Quantity>> = operands.collect::<Result<_>>()?;
            let in_state = |number: usize| {
                let values = Vec::from_iter(operands.iter().map(|values| values[number].clone()));
                operation.fold(&values, |name, values| arithmetic.apply(place, name, values))
            };
            (0..states.len()).map(in_state).collect()
        })
    }

    fn in_numbers<T>(&self, is_exact: bool, work: impl FnOnce() -> T) -> T {
        let was_exact = self.is_exact.replace(is_exact);
        let result = work();
        self.is_exact.set(was_exact);
        result
    }

    /// The result of `work`. If the errors leave one of its comparisons open, it is done again in
    /// fractions, and refused if those cannot settle it either.
    pub(super) fn without_ties<T>(
        &self,
        place: &Place,
        work: impl Fn(&mut Arithmetic) -> Result<T>,
    ) -> Result<T> {
        let mut arithmetic = Arithmetic::default();
        let result = work(&mut arithmetic)?;
        let Some([value, bound]) = arithmetic.tie.take() else { return Ok(result) };
        log::info!("fractions, since {value} cannot be told from {bound} in floating point");
        match self.in_numbers(true, || work(&mut arithmetic)) {
            Ok(result) if arithmetic.tie.is_none() => Ok(result),
            _ if !self.cut.is_empty() => {
                self.wants_more.set(true);
                Err(place.error(format!("the first {} states cannot tell {value} from {bound}", self.held.len())))
            }
            Err(error) if !matches!(error.kind(), ErrorKind::Input | ErrorKind::Limit) => Err(error),
            _ => Err(place
                .error(format!(
                    "the value {value} cannot be told from the bound {bound}, since they may be off by {:.0e}",
                    value.margin + bound.margin
                ))
                .with_help("ask for the value itself, with =?, or move the bound; fractions only settle this in a small chain with plain numbers, and not for a bound on time")),
        }
    }
}
