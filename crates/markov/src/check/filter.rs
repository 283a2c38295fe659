//! Filters, which turn a property's values in many states into one.

use statemill_runtime::Result;

use super::arithmetic::extreme;
use super::checker::Checker;
use crate::chain::{State, marked};
use crate::property::{Filter, Formula};
use crate::quantity::Quantity;

impl Checker<'_> {
    /// The least and the greatest value of `expr` in the initial states, or those of its `range`.
    pub fn initial_range(&self, formula: &Formula) -> Result<[Quantity; 2]> {
        let values = match formula {
            Formula::Filter(filter) => match filter.operation {
                "range" => self.filtered(filter)?.1,
                "argmin" | "argmax" | "print" | "printall" => {
                    self.filter(filter, self.space.initial_states()?)?
                }
                // The others are the same in every state.
                _ => self.filter(filter, &[0])?,
            },
            _ => self.values(formula, self.space.initial_states()?)?,
        };
        Ok([false, true].map(|is_greatest| extreme(values.iter(), is_greatest)))
    }

    /// The filter's states, and its property's value in each.
    fn filtered(
        &self,
        Filter { place, operation, property, states }: &Filter,
    ) -> Result<(Vec<State>, Vec<Quantity>)> {
        let states = match states {
            Some(states) => marked(&self.truths(states)?),
            None => self.space.matrix.states().collect(),
        };
        let values = self.values(property, &states)?;
        let refuse = |why: &str| Err(place.error(format!("the filter `{operation}` {why}")));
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
    pub(super) fn filter(&self, filter: &Filter, roots: &[State]) -> Result<Vec<Quantity>> {
        if let "argmin" | "argmax" = filter.operation {
            return self.are_best(filter, roots);
        }
        let (states, values) = self.filtered(filter)?;
        let is_true = |value: &Quantity| value.value == 1.0;
        let value = match filter.operation {
            "count" | "sum" => Quantity::sum(&values),
            "avg" => Quantity::sum(&values).over(&Quantity::certain(values.len() as f64)),
            "forall" => Quantity::truth(values.iter().all(is_true)),
            "exists" => Quantity::truth(values.iter().any(is_true)),
            "min" | "max" => extreme(values.iter(), filter.operation == "max"),
            "range" => return Err(filter.place.error("a range is no value to compute with")),
            "print" | "printall" => {
                let is_shown = |(_, value): &(State, Quantity)| {
                    filter.operation == "printall" || value.value != 0.0 || value.margin > 0.0
                };
                let shown = states.into_iter().zip(values).filter(is_shown);
                *self.printed.borrow_mut() = Some(
                    shown.map(|(state, value)| (self.space.name(state).into(), value)).collect(),
                );
                return self.values(&filter.property, roots);
            }
            // PRISM orders states by their variables' values.
            _ => {
                let key = |place: &usize| {
                    Vec::from_iter(
                        self.scope
                            .model
                            .variables
                            .unpack(self.space.names.valuation(states[*place])),
                    )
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
            let best = extreme(values.iter(), filter.operation == "argmax");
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
