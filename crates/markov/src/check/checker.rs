//! The value of a property in some states: operators, filters, and the formulas around them.

use std::cell::RefCell;

use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;

use super::measure::Query;
use crate::chain::{State, marked};
use crate::prism::Scope;
use crate::prism::syntax::{Definitions, Expr, Filter, Horizon, Measure, Operator, Shape};
use crate::quantity::{Quantity, worst_error};
use crate::solver::{Workshop, sum};

pub struct Checker<'a> {
    workshop: Workshop<'a>,
    definitions: &'a Definitions,
    cpu: Cpu,
    /// The labels and formulas that hold operators are lowered afresh, so a cycle has to be caught here.
    depth: RefCell<usize>,
    pub warnings: RefCell<Vec<String>>,
}

const MAX_DEPTH: usize = 20;

impl<'a> Checker<'a> {
    pub fn new(workshop: Workshop<'a>, definitions: &'a Definitions) -> Result<Self> {
        Ok(Self {
            workshop,
            definitions,
            cpu: Cpu::of(workshop.context)?,
            depth: 0.into(),
            warnings: RefCell::default(),
        })
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope { chain: self.workshop.chain, definitions: self.definitions, cpu: &self.cpu }
    }

    /// Whether `expr` holds in each state.
    pub fn truths(&self, expr: &Expr) -> Result<Vec<bool>> {
        self.scope().truths(expr, &|part| self.oracle(part))
    }

    fn oracle(&self, expr: &Expr) -> Result<Vec<bool>> {
        if let Shape::Label(name) = &expr.shape {
            return self.scope().listed_label(name);
        }
        if self.depth.replace_with(|depth| *depth + 1) == MAX_DEPTH {
            return Err(expr
                .place
                .error(format!("operators are nested more than {MAX_DEPTH} deep")));
        }
        let values = self.values(expr, &Vec::from_iter(self.workshop.chain.matrix.states()))?;
        self.depth.replace_with(|depth| *depth - 1);
        let truths: Option<Vec<bool>> = values.iter().map(Quantity::to_bool).collect();
        truths.ok_or_else(|| {
            expr.place.error("inside a formula an operator needs a bound, as in P>0.5 [ ... ]")
        })
    }

    /// The least and the greatest value of `expr` in the initial states.
    pub fn initial_range(&self, expr: &Expr) -> Result<[Quantity; 2]> {
        let values = match &expr.shape {
            Shape::Filter(filter) => vec![self.filter(expr, filter)?],
            _ => self.values(expr, self.workshop.chain.initial_states()?)?,
        };
        Ok(extremes(&values))
    }

    fn values(&self, expr: &Expr, states: &[State]) -> Result<Vec<Quantity>> {
        match &expr.shape {
            Shape::Operator(operator) => self.operator(operator, states),
            Shape::Filter(filter) => Ok(vec![self.filter(expr, filter)?; states.len()]),
            _ => {
                let (values, is_boolean) = self.scope().values(expr, &|part| self.oracle(part))?;
                let quantity = |value: f64| {
                    if is_boolean {
                        Quantity::truth(value == 1.0)
                    } else {
                        Quantity::certain(value)
                    }
                };
                Ok(states.iter().map(|&state| quantity(values[state as usize])).collect())
            }
        }
    }

    fn operator(
        &self,
        Operator { measure, bound }: &Operator,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let query = self.query(measure)?;
        let Some((symbol, bound)) = bound else { return self.workshop.bounded(&(&query, roots)) };
        let limit = self.scope().number(bound)?;
        if !matches!(measure, Measure::Reward(..)) && !(0.0..=1.0).contains(&limit) {
            return Err(bound.place.error(format!("the bound {limit} is not a probability")));
        }
        let is_probability_limit =
            !matches!(measure, Measure::Reward(..)) && (limit == 0.0 || limit == 1.0);
        let values = match is_probability_limit
            .then(|| query.qualitatively(&self.workshop.chain.matrix, roots))
            .flatten()
        {
            Some(values) => values,
            None => self.workshop.bounded(&(&query, roots))?,
        };
        let mut ties = 0;
        let holds = |quantity: Quantity| {
            // A value that underflows a double is still above 0.
            let mut value = if quantity.is_text() {
                quantity.value.clamp(f64::MIN_POSITIVE, f64::MAX)
            } else {
                quantity.value
            };
            if !is_probability_limit
                && quantity.error > 0.0
                && (value - limit).abs() <= (quantity.error + f64::EPSILON) * limit
            {
                (value, ties) = (limit, ties + 1);
            }
            Quantity::truth(if value == limit {
                symbol.ends_with('=')
            } else {
                (value < limit) == symbol.starts_with('<')
            })
        };
        let truths = values.into_iter().map(holds).collect();
        let warning = format!(
            "in {ties} of the states the value cannot be told from the bound {limit}, and is taken to equal it"
        );
        self.warnings.borrow_mut().extend((ties > 0).then_some(warning));
        Ok(truths)
    }

    fn query(&self, measure: &Measure) -> Result<Query> {
        let scope = self.scope();
        Ok(match measure {
            Measure::Next(goal) => {
                let goal = self.truths(goal)?;
                Query::Until {
                    hold: vec![true; goal.len()],
                    goal,
                    steps: (1, Some(1)),
                    is_negated: false,
                }
            }
            Measure::Until { hold, goal, steps, is_negated } => Query::Until {
                hold: self.truths(hold)?,
                goal: self.truths(goal)?,
                steps: scope.steps(steps)?,
                is_negated: *is_negated,
            },
            Measure::LongRun(states) => Query::LongRun {
                rewards: self.truths(states)?.into_iter().map(f64::from).collect(),
                is_share: true,
            },
            Measure::Reward(which, horizon) => {
                let rewards = scope.rewards(which, !matches!(horizon, Horizon::At(_)))?;
                match horizon {
                    Horizon::Until(goal) => {
                        Query::RewardUntil { rewards, goal: self.truths(goal)? }
                    }
                    Horizon::Within(steps) => Query::RewardInSteps {
                        rewards,
                        steps: scope.step(steps, 0)?,
                        only_last: false,
                    },
                    Horizon::At(step) => Query::RewardInSteps {
                        rewards,
                        steps: scope.step(step, 0)?,
                        only_last: true,
                    },
                    Horizon::ForEver => Query::RewardForEver { rewards },
                    Horizon::LongRun => Query::LongRun { rewards, is_share: false },
                }
            }
        })
    }

    fn filter(
        &self,
        expr: &Expr,
        Filter { operation, property, states }: &Filter,
    ) -> Result<Quantity> {
        let states = match states {
            Some(states) => marked(&self.truths(states)?),
            None => self.workshop.chain.matrix.states().collect(),
        };
        let values = self.values(property, &states)?;
        let takes_booleans = matches!(*operation, "count" | "forall" | "exists");
        let refuse = |why: String| Err(expr.place.error(format!("the filter `{operation}` {why}")));
        if !matches!(*operation, "first" | "state")
            && values.first().is_some_and(|first| first.to_bool().is_some() != takes_booleans)
        {
            return refuse(format!(
                "takes {}",
                if takes_booleans { "a Boolean" } else { "a number" }
            ));
        }
        let total = sum(0..values.len(), &|place| values[place].value);
        let error = if worst_error(&values) > 0.0 {
            worst_error(&values) + 64.0 * f64::EPSILON
        } else {
            0.0
        };
        Ok(match *operation {
            "count" | "sum" => Quantity { error, ..Quantity::certain(total) },
            "forall" => Quantity::truth(total == values.len() as f64),
            "exists" => Quantity::truth(total > 0.0),
            _ if values.is_empty() => return refuse("has no states".into()),
            "state" if values.len() > 1 => {
                return refuse(format!("needs one state, not {}", values.len()));
            }
            "avg" => Quantity { error, ..Quantity::certain(total / values.len() as f64) },
            "min" | "max" => extremes(&values)[usize::from(*operation == "max")].clone(),
            // PRISM orders states by their variables' values.
            _ => {
                let model = &self.workshop.chain.model;
                let key = |place: &usize| {
                    model.values(self.workshop.chain.valuation(states[*place])).collect::<Vec<_>>()
                };
                values[(0..states.len()).min_by_key(key).unwrap_or(0)].clone()
            }
        })
    }
}

/// The least and the greatest of some `values`. Either may be off by the largest error among them.
fn extremes(values: &[Quantity]) -> [Quantity; 2] {
    let order = |a: &&Quantity, b: &&Quantity| {
        a.value.total_cmp(&b.value).then(a.is_text().cmp(&b.is_text()))
    };
    [values.iter().min_by(order), values.iter().max_by(order)].map(|extreme| {
        let extreme = extreme.expect("there is a value").clone();
        Quantity { error: if extreme.error > 0.0 { worst_error(values) } else { 0.0 }, ..extreme }
    })
}
