//! A listed chain has one variable, its state's number, and all else is looked up by that.

use statemill_expr::Type;
use statemill_expr::ranges::Range;
use statemill_expr::tree::{Id, Operator};
use statemill_runtime::Result;

use super::terms::{Earnings, Terms, Variable, Vocabulary};
use crate::check::{Checker, Question, Starts};
use crate::property::{Formula, Rewards};
use crate::simulation::interval::Interval;
use crate::solver::{MAY_HIT, Until};
use crate::space::Space;

pub struct OfRows<'a> {
    terms: Terms<'a>,
    checker: Checker<'a>,
    space: &'a Space,
}

impl<'a> OfRows<'a> {
    pub fn new(checker: Checker<'a>, question: &Question) -> Result<Self> {
        let (scope, space) = (checker.scope, checker.space()?);
        let mut lowering = scope.lowering().direct();
        let state = Variable {
            node: lowering.builder.add(Operator::Column(0), &[], Type::I32),
            range: Range::new(0, space.matrix.len() as u64 - 1),
            start: Starts::new(&checker, question)?.only()?.into(),
        };
        let terms =
            Terms { scope, lowering, variables: vec![state], groups: Vec::new(), fault: None };
        Ok(Self { terms, checker, space })
    }

    fn by_state(&mut self, values: impl IntoIterator<Item = u64>, ty: Type) -> Id {
        let Terms { lowering, variables, .. } = &mut self.terms;
        let table = lowering.builder.table(values);
        lowering.builder.look_up(table, variables[0].node, ty)
    }

    fn marks(&mut self, marks: Vec<bool>) -> Id {
        if marks.iter().all(|&mark| mark == marks[0]) {
            return self.terms.lowering.flag(marks[0].into());
        }
        self.by_state(marks.into_iter().map(u64::from), Type::I32)
    }

    /// With all states at hand, a trial is given up as soon as no path leads to the goal.
    fn sides(&mut self, mut path: Until) -> [Id; 2] {
        let matrix = &self.space.matrix;
        let flags = path.outlook(matrix, &Vec::from_iter(matrix.states())).flags;
        path.hold.iter_mut().zip(flags).for_each(|(hold, flags)| *hold &= flags & MAY_HIT != 0);
        [path.hold, path.goal].map(|marks| self.marks(marks))
    }
}

impl<'a> Vocabulary<'a> for OfRows<'a> {
    fn terms(&mut self) -> &mut Terms<'a> {
        &mut self.terms
    }

    fn formula(&mut self, formula: &Formula) -> Result<Id> {
        self.checker.truths(formula).map(|marks| self.marks(marks))
    }

    fn states(&mut self, text: &str) -> Result<Id> {
        self.checker.select(text).map(|marks| self.marks(marks))
    }

    fn until(&mut self, hold: Option<&Formula>, goal: &Formula) -> Result<[Id; 2]> {
        let hold = hold.map(|hold| self.checker.truths(hold)).transpose()?;
        let path = Until::eventually(self.checker.truths(goal)?);
        Ok(self.sides(Until { hold: hold.unwrap_or(path.hold), ..path }))
    }

    fn way_to(&mut self, targets: &[String]) -> Result<Option<[Id; 2]>> {
        Ok(self.checker.goal(targets)?.map(|goal| self.sides(Until::eventually(goal))))
    }

    fn is_state(&self, text: &str) -> bool {
        self.space.find(text).is_some()
    }

    fn quantity(&mut self, text: &str) -> Result<Id> {
        self.states(text)
    }

    fn earnings(&mut self, which: &Rewards, actions: bool) -> Result<Earnings> {
        let rates = self.checker.atoms.rewards(which, actions)?;
        let ranges = [Interval::around(rates.iter().copied()), Interval::ZERO];
        let rate = self.by_state(rates.into_iter().map(f64::to_bits), Type::F64);
        Ok(Earnings { rate, actions: Vec::new(), ranges })
    }
}
