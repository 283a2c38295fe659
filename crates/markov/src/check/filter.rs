//! Filters, which turn a property's values in many states into one.

use statemill_runtime::Result;

use super::arithmetic::extreme;
use super::checker::Checker;
use crate::property::Reduction::{
    self, Argmax, Argmin, Avg, Count, Exists, First, Forall, Max, Min, Print, Printall, Range, Sum,
};
use crate::property::{Filter, Formula};
use crate::quantity::Quantity;
use crate::space::{State, marked};

impl Checker<'_> {
    /// The least and the greatest value of `expr` in the initial states, or those of its `range`.
    pub fn initial_range(&self, formula: &Formula) -> Result<[Quantity; 2]> {
        let values = match formula {
            Formula::Filter(filter) => match filter.reduction {
                Range => self.filtered(filter)?.1,
                Argmin | Argmax | Print | Printall => {
                    self.filter(filter, self.held.initial_states()?)?
                }
                // The others are the same in every state.
                _ => self.filter(filter, &[0])?,
            },
            _ => self.values(formula, self.held.initial_states()?)?,
        };
        Ok([false, true].map(|is_greatest| extreme(values.iter(), is_greatest)))
    }

    /// The filter's states, and its property's value in each.
    fn filtered(
        &self,
        Filter { place, reduction, property, states }: &Filter,
    ) -> Result<(Vec<State>, Vec<Quantity>)> {
        let mut states = match states {
            Some(states) => marked(&self.truths(states)?),
            None => (0..self.held.len() as State).collect(),
        };
        states.retain(|&state| (state as usize) < self.held.originals());
        let values = self.values(property, &states)?;
        let refuse = |why: &str| Err(place.error(format!("the filter `{reduction}` {why}")));
        match (*reduction, values.first().map(|first| first.to_bool().is_some())) {
            (Count | Forall | Exists, Some(false)) => refuse("takes a Boolean"),
            (Count | Forall | Exists | Print | Printall, _) | (Sum, None) => Ok((states, values)),
            (_, None) => refuse("has no states"),
            (Reduction::State, _) if states.len() > 1 => {
                refuse(&format!("needs one state, not {}", states.len()))
            }
            (First | Reduction::State, _) | (_, Some(false)) => Ok((states, values)),
            _ => refuse("takes a number"),
        }
    }

    /// The value of a filter in each of `roots`.
    pub(super) fn filter(&self, filter: &Filter, roots: &[State]) -> Result<Vec<Quantity>> {
        if let Argmin | Argmax = filter.reduction {
            return self.are_best(filter, roots);
        }
        let (states, values) = self.filtered(filter)?;
        let is_true = |value: &Quantity| value.value == 1.0;
        let value = match filter.reduction {
            Count | Sum => Quantity::sum(&values),
            Avg => Quantity::sum(&values).over(&Quantity::certain(values.len() as f64)),
            Forall => Quantity::truth(values.iter().all(is_true)),
            Exists => Quantity::truth(values.iter().any(is_true)),
            Min | Max => extreme(values.iter(), filter.reduction == Max),
            Range => return Err(filter.place.error("a range is no value to compute with")),
            Print | Printall => {
                let is_shown = |(_, value): &(State, Quantity)| {
                    filter.reduction == Printall || value.value != 0.0 || value.margin > 0.0
                };
                let space = self.space()?;
                let shown = states.into_iter().zip(values).filter(is_shown);
                *self.printed.borrow_mut() =
                    Some(shown.map(|(state, value)| (space.name(state).into(), value)).collect());
                return self.values(&filter.property, roots);
            }
            _ if states.len() == 1 => values[0].clone(),
            // PRISM orders states by their variables' values.
            _ => {
                let (variables, names) = (&self.scope.model.variables, &self.space()?.names);
                let key = |place: &usize| {
                    Vec::from_iter(variables.unpack(names.valuation(states[*place])))
                };
                values[(0..states.len()).min_by_key(key).unwrap_or(0)].clone()
            }
        };
        Ok(vec![value; roots.len()])
    }

    /// Whether each of `roots` has the least or the greatest value among the filter's states.
    fn are_best(&self, filter: &Filter, roots: &[State]) -> Result<Vec<Quantity>> {
        self.without_ties(&filter.place, |arithmetic| {
            let (states, values) = self.filtered(filter)?;
            let best = extreme(values.iter(), filter.reduction == Argmax);
            let is_near =
                |value: &&Quantity| value.compare(&best).is_none_or(|order| order.is_eq());
            let is_unrivalled = values.iter().filter(is_near).count() == 1;
            let is_best = |root: &State| {
                let value =
                    states.binary_search(root).ok().map(|place| &values[place]).filter(is_near);
                value.is_some_and(|value| is_unrivalled || arithmetic.order(value, &best).is_eq())
            };
            Ok(roots.iter().map(is_best).map(Quantity::truth).collect())
        })
    }
}
