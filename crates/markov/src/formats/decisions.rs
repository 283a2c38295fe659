//! Listed transitions that have actions, and so may be a decision process.

use indexmap::IndexSet;
use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::builder::{ChainBuilder, Meaning};
use super::spellings;
use crate::space::{
    Actions, Edge, ListedRewards, Matrix, NO_ACTION, NameSet, Names, Row, Space, State,
};

/// The choices so far. In the builder that goes with them, a transition comes from its choice.
#[derive(Default)]
pub struct Decisions {
    /// Each state with one of its actions.
    choices: IndexSet<(State, u32), hashbrown::DefaultHashBuilder>,
    actions: NameSet,
    /// For each kind of reward, its name and what each choice earns.
    rewards: Vec<(String, Vec<Earning>)>,
    /// What each transition earns of each kind, in the order of the builder's.
    listed: Vec<f64>,
    /// The sum of each choice's weights.
    totals: Vec<f64>,
    /// What is wrong with the rewards, which a chain's table may ignore.
    pub fault: Option<Error>,
}

#[derive(Clone, Copy)]
struct Earning {
    /// What all its transitions earn, as long as that is the same.
    common: Option<f64>,
    weighted: f64,
    is_given: bool,
}

impl Decisions {
    pub fn new(rewards: impl IntoIterator<Item = String>) -> Self {
        Self {
            rewards: rewards.into_iter().map(|name| (name, Vec::new())).collect(),
            ..Self::default()
        }
    }

    /// Counts a transition of this `weight`, which earns one of each kind of `rewards`. Returns its choice.
    pub fn add(
        &mut self,
        from: State,
        action: &str,
        weight: f64,
        rewards: &[Option<f64>],
    ) -> State {
        let action = if action.is_empty() { NO_ACTION } else { action };
        let known = self.actions.get_index_of(action);
        let number = known.unwrap_or_else(|| self.actions.insert_full(action.into()).0);
        let (choice, is_new) = self.choices.insert_full((from, number as u32));
        self.totals.resize(self.choices.len(), 0.0);
        self.totals[choice] += weight;
        for ((name, earnings), given) in self.rewards.iter_mut().zip(rewards) {
            let reward = given.unwrap_or(0.0);
            self.listed.push(reward);
            if is_new {
                earnings.push(Earning {
                    common: Some(reward),
                    weighted: 0.0,
                    is_given: given.is_some(),
                });
            }
            let earning = &mut earnings[choice];
            earning.common.take_if(|common| *common != reward);
            earning.weighted += weight * reward;
            if earning.is_given != given.is_some() && self.fault.is_none() {
                let message = format!(
                    "only some rows of the action {} have a {}",
                    quote(action),
                    quote(name)
                );
                let help = "each row's number is earned when that transition is taken, so repeat it, or write 0";
                self.fault = Some(Error::input(message).with_help(help));
            }
        }
        choice as State
    }

    /// Whether a policy picks among the actions. They may also be mere labels on a chain's transitions.
    pub fn are_real(&self, builder: &ChainBuilder) -> Result<bool> {
        let mut of_states = vec![(0, 0.0); builder.states];
        for (&(state, _), total) in self.choices.iter().zip(&self.totals) {
            let (count, sum) = &mut of_states[state as usize];
            (*count, *sum) = (*count + 1, *sum + total);
        }
        let Some(state) = of_states.iter().position(|&(count, _)| count > 1) else {
            return Ok(builder.meaning == Meaning::Probabilities
                && !self.rewards.is_empty()
                && self.fault.is_none());
        };
        match builder.meaning {
            Meaning::Probabilities => {
                Ok(of_states.iter().any(|&(count, sum)| count > 1 && sum > 1.001))
            }
            Meaning::Rates => Ok(false),
            Meaning::Weights => {
                let [apart, together] =
                    ["action=TITLE", "action=none"].map(|roles| field("columns").is(roles));
                Err(Error::input(format!(
                    "the actions of {} may be choices, or labels on the transitions of a chain",
                    builder.quoted(state as State)
                ))
                .with_help(format!(
                    "{apart} scales each action's counts, and {together} each state's"
                )))
            }
        }
    }

    /// Makes each transition of `builder` come from its state again.
    pub fn forget(self, builder: &mut ChainBuilder) {
        builder.rewrite(|edge| {
            edge.from = self.choices[edge.from as usize].0;
            true
        });
    }

    /// The process. If no state has a choice, that is a chain.
    pub fn finish(mut self, mut builder: ChainBuilder, distinct_names: bool) -> Result<Space> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        if builder.meaning == Meaning::Rates {
            return Err(Error::input("decision processes in continuous time are not supported"));
        }
        for names in
            builder.listed_names().into_iter().chain([&self.actions]).filter(|_| !distinct_names)
        {
            spellings::check(names)?;
        }
        let states = builder.states;
        let mut is_absorbing = vec![true; states];
        self.choices.iter().for_each(|&(state, _)| is_absorbing[state as usize] = false);
        let absorbing = crate::space::marked(&is_absorbing);
        for &state in &absorbing {
            let choice = self.add(state, NO_ACTION, 1.0, &[]);
            builder.add(choice, state, 1.0, "1")?;
        }
        builder.warn("states without transitions are taken to be absorbing", absorbing);
        let mut order = Vec::from_iter(0..self.choices.len());
        order.sort_by_key(|&choice| self.choices[choice].0);
        let mut rows = vec![0; order.len()];
        (0..).zip(&order).for_each(|(row, &choice)| rows[choice] = row);
        builder.rewrite(|edge| {
            edge.from = rows[edge.from as usize];
            true
        });

        let edges = if self.rewards.is_empty() { Vec::new() } else { builder.edges.clone() };

        // The builder checks each choice as if it were a state.
        let mut titles = NameSet::default();
        for &(state, action) in order.iter().map(|&choice| &self.choices[choice]) {
            let mut title =
                format!("{} with {}", builder.name(state), self.actions[action as usize]);
            while !titles.insert(title.as_str().into()) {
                title.push(' ');
            }
        }
        let names = std::mem::replace(&mut builder.names, Names::Listed(titles));
        builder.states = order.len();
        let mut space = Space { names: names.into(), ..builder.finish(false)? };
        if order.len() > states {
            let owners = Vec::from_iter(order.iter().map(|&choice| self.choices[choice].0));
            let starts = (0..=states as State)
                .map(|state| owners.partition_point(|&own| own < state) as Row);
            space.choices = Some(Vec::from_iter(starts).into());
            let of_rows = order.iter().map(|&choice| self.choices[choice].1).collect();
            space.actions = Some(
                Actions {
                    of_rows,
                    names: self.actions.iter().map(|name| name.to_string()).collect(),
                }
                .into(),
            );
        }
        let kinds = self.rewards.len();
        for (kind, (name, earnings)) in self.rewards.into_iter().enumerate() {
            let of_entries = by_entries(
                &space.matrix,
                edges.iter().zip(self.listed.iter().skip(kind).step_by(kinds)),
            );
            let mean = |&choice: &usize| match earnings.get(choice) {
                Some(own) => own.common.unwrap_or(own.weighted / self.totals[choice]),
                None => 0.0,
            };
            let of_rows = Vec::from_iter(order.iter().map(mean));
            space.check_rewards(&of_rows)?;
            space.rewards.insert(
                name,
                ListedRewards {
                    of_states: vec![0.0; states],
                    of_transitions: Some(of_rows),
                    of_entries,
                },
            );
        }
        Ok(space)
    }
}

/// The reward of each entry of `matrix`, unless two edges of one entry differ.
fn by_entries<'a>(
    matrix: &Matrix,
    edges: impl Iterator<Item = (&'a Edge, &'a f64)>,
) -> Option<Vec<f64>> {
    let mut rewards = vec![None; matrix.targets.len()];
    for (edge, &reward) in edges.filter(|(edge, _)| edge.weight > 0.0) {
        if *rewards[matrix.find(edge.from, edge.to)?].get_or_insert(reward) != reward {
            return None;
        }
    }
    Some(rewards.into_iter().map(Option::unwrap_or_default).collect())
}
