//! Paths that are more than one operator over states: LTL, and bounds on rewards.
//!
//! Each becomes a question about reaching one state of a product.

mod decidable;
mod diagrams;
mod formula;
mod product;
mod progression;
mod steps;
mod tableau;

use statemill_runtime::Result;

use self::formula::{Id, Ltl};
use self::product::{FAILED, Product, SATISFIED};
use self::steps::Steps;
use super::checker::Checker;
use super::operators::Asked;
use crate::model::syntax::{Operation, Place};
use crate::property::Path;
use crate::quantity::Quantity;
use crate::solver::{Accuracy, Gathered, Query, Span, Until};
use crate::space::State;

const CLASSES: &str = "once its negations stand at its atoms, a co-safe path has only X, F and U, and a safe one only X, G, W and R; any of them may have a last step";

impl Checker<'_> {
    fn translate(&self, path: &Path) -> Result<(Steps, Ltl, Id)> {
        let (mut steps, mut ltl) = (Steps::new(self, path)?, Ltl::default());
        let root = ltl.add_path(self, &mut steps, path)?;
        Ok((steps, ltl, root))
    }

    /// The product with `path`, and the path in it that means the same.
    fn reduce(&self, place: &Place, path: &Path, roots: &[State]) -> Result<(Product, Until)> {
        let (path, last) = self.without_deadline(path)?;
        let (steps, mut ltl, mut root) = self.translate(&path)?;
        let class = ltl.class(root);
        if !class.is_safe && !class.is_co_safe {
            if self.held.is_process() {
                return Err(place
                    .error("in a decision process, LTL that is neither safe nor co-safe is not supported")
                    .with_help(CLASSES));
            }
            (ltl, root) = decidable::decidable(self, &steps, &ltl, root, roots)?;
        }
        let product = Product::new(self, &steps, &ltl, root, roots)?;
        let is_negated = match &path {
            Path::Bounded(until, _) if last.is_some() => until.is_negated,
            _ => class.is_safe && !class.is_co_safe,
        };
        let until = Until { last, ..product.ending(is_negated) };
        Ok((product, until))
    }

    /// No counter holds continuous time, but the solver can bound the time until a product ends.
    fn without_deadline(&self, path: &Path) -> Result<(Path, Option<Span>)> {
        let mut path = path.clone();
        let last = match &mut path {
            Path::Bounded(until, _)
                if self.held.is_continuous()
                    && until.is_of_states()
                    && until.window.first.is_none() =>
            {
                self.scope.window(&std::mem::take(&mut until.window))?.1
            }
            _ => None,
        };
        Ok((path, last))
    }

    /// Without an `accuracy`, the values are 0, 1, or 1/2 for all between.
    pub(super) fn probability_of_ltl(
        &self,
        Asked { place, optimum, roots }: Asked,
        path: &Path,
        accuracy: Option<Accuracy>,
    ) -> Result<Vec<Quantity>> {
        let (product, until) = self.reduce(place, path, roots)?;
        let driver = self.driver.on(&product.space);
        if accuracy.is_none() && until.is_unbounded() {
            return driver.qualitatively(&until, optimum, &product.roots);
        }
        let accuracy = accuracy.unwrap_or(Accuracy::Bounded { wants_tiny: false });
        driver.optimize(&Query::Until(until), optimum, &product.roots, accuracy)
    }

    /// For each root, the probability of both `paths` and then that of the second.
    pub(super) fn both_in_ltl(
        &self,
        asked: Asked,
        paths: [&Path; 2],
        accuracy: Accuracy,
    ) -> Result<Vec<Quantity>> {
        let both = Path::Apply(Operation::Row(vec!["&"]), paths.map(Path::clone).into());
        let both = self.probability_of_ltl(asked, &both, Some(accuracy))?;
        let given = self.probability_of_ltl(asked, paths[1], Some(accuracy))?;
        Ok(both.into_iter().zip(given).flat_map(<[_; 2]>::from).collect())
    }

    /// As in PRISM, `rewards` count until the states so far satisfy `path` by its form, so `X true` takes a step.
    pub(super) fn reward_until_ltl(
        &self,
        Asked { place, optimum, roots }: Asked,
        rewards: &[f64],
        path: &Path,
        accuracy: Accuracy,
    ) -> Result<Vec<Quantity>> {
        let (steps, ltl, root) = self.translate(path)?;
        if !ltl.class(root).is_co_safe {
            return Err(place
                .error("rewards until a path that is not co-safe are not supported")
                .with_help(CLASSES));
        }
        let product = Product::new(self, &steps, &ltl, root, roots)?;
        let copies = product.origins.iter().map(|&row| rewards[row as usize]);
        let rewards = Vec::from_iter([0.0; 2].into_iter().chain(copies));
        let gathered = Gathered::UntilHit(&product.ending(false));
        self.driver.on(&product.space).rewards(
            &rewards,
            gathered,
            optimum,
            &product.roots,
            accuracy,
        )
    }

    /// Whether some path from each of `roots` is like `path`, however unlikely.
    pub(super) fn exists_in_ltl(
        &self,
        place: &Place,
        path: &Path,
        roots: &[State],
    ) -> Result<Vec<bool>> {
        let (steps, ltl, root) = self.translate(path)?;
        let class = ltl.class(root);
        if !class.is_safe && !class.is_co_safe {
            return tableau::exists(self, &ltl, root, roots).map_err(|error| place.locate(error));
        }
        let product = Product::new(self, &steps, &ltl, root, roots)?;
        Ok(product.ending(!class.is_co_safe).is_possible(product.space.graph(), &product.roots))
    }
}

impl Product {
    /// That its formula comes to be satisfied, or if it `is_negated` that it never fails.
    fn ending(&self, is_negated: bool) -> Until {
        let end = if is_negated { FAILED } else { SATISFIED };
        Until { is_negated, ..Until::eventually(self.space.marks(&[end])) }
    }
}
