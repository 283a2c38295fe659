//! Filters, which turn a property's values in many states into one.

use statemill_runtime::Result;

use super::arithmetic::{Arithmetic, extreme};
use super::checker::Checker;
use crate::chain::{State, marked};
use crate::model::syntax::{Expr, Filter, Shape};
use crate::quantity::Quantity;

impl Checker<'_> {
    /// The least and the greatest value of `expr` in the initial states, or those of its `range`.
    pub fn initial_range(&self, expr: &Expr) -> Result<[Quantity; 2]> {
        let values = match &expr.shape {
            Shape::Filter(filter) if filter.operation == "range" => self.filtered(expr, filter)?.1,
            Shape::Filter(filter) if !filter.varies() => self.filter(expr, filter, &[0])?,
            _ => self.values(expr, self.workshop.chain.initial_states()?)?,
        };
        Ok([false, true].map(|is_greatest| extreme(values.iter(), is_greatest)))
    }

    /// The filter's states, and its property's value in each.
    fn filtered(
        &self,
        expr: &Expr,
        Filter { operation, property, states }: &Filter,
    ) -> Result<(Vec<State>, Vec<Quantity>)> {
        let states = match states {
            Some(states) => marked(&self.truths(states)?),
            None => self.workshop.chain.matrix.states().collect(),
        };
        let values = self.values(property, &states)?;
        let refuse = |why: &str| Err(expr.place.error(format!("the filter `{operation}` {why}")));
        match (*operation, values.first().map(|first| first.to_bool().is_some())) {
            ("count" | "forall" | "exists", Some(false)) => refuse("takes a Boolean"),
            ("count" | "forall" | "exists" | "print" | "printall", _) | ("sum", None) => {
                Ok((states, values))
            }
            (_, None) => refuse("has no states"),
            ("state", _) if states.len() > 1 => {
                refuse(&format!("needs one state, not {}", states.len()))
            }
            ("first" | "state", _) | (_, Some(false)) => Ok((states, values)),
            _ => refuse("takes a number"),
        }
    }

    /// The value of a filter in each of `roots`.
    pub(super) fn filter(
        &self,
        expr: &Expr,
        filter: &Filter,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let chain = self.workshop.chain;
        let (states, values) = self.filtered(expr, filter)?;
        let is_true = |value: &Quantity| value.value == 1.0;
        let value = match filter.operation {
            "count" | "sum" => Quantity::sum(&values),
            "avg" => Quantity::sum(&values).over(&Quantity::certain(values.len() as f64)),
            "forall" => Quantity::truth(values.iter().all(is_true)),
            "exists" => Quantity::truth(values.iter().any(is_true)),
            "min" | "max" => extreme(values.iter(), filter.operation == "max"),
            "range" => return Err(expr.place.error("a range is no value to compute with")),
            "argmin" | "argmax" => {
                let best = extreme(values.iter(), filter.operation == "argmax");
                let is_best = |root: &State| {
                    let place = states.binary_search(root);
                    place.is_ok_and(|place| {
                        Arithmetic::default().order(&values[place], &best).is_eq()
                    })
                };
                return Ok(roots.iter().map(is_best).map(Quantity::truth).collect());
            }
            "print" | "printall" => {
                let is_shown = |(_, value): &(State, Quantity)| {
                    filter.operation == "printall" || value.value != 0.0 || value.margin > 0.0
                };
                let shown = states.into_iter().zip(values).filter(is_shown);
                *self.printed.borrow_mut() =
                    Some(shown.map(|(state, value)| (chain.name(state).into(), value)).collect());
                return self.values(&filter.property, roots);
            }
            // PRISM orders states by their variables' values.
            _ => {
                let key = |place: &usize| {
                    Vec::from_iter(chain.model.values(chain.valuation(states[*place])))
                };
                values[(0..states.len()).min_by_key(key).unwrap_or(0)].clone()
            }
        };
        Ok(vec![value; roots.len()])
    }
}
