//! A row for each state of a decision process, and the chain that this leaves.

use super::{Actions, ListedRewards, Matrix, Names, Row, Space, State, Written};

/// For each step from 0, the row that each state takes. The last holds from then on.
pub type Plan = Vec<Vec<Row>>;

/// The most rows in a plan that counts steps.
pub const MAX_PLAN_ROWS: u64 = 100_000_000;

impl Space {
    /// The chain of a process that follows `plan`. It has a copy of all states for each step.
    pub fn following(&self, plan: &Plan) -> Self {
        let rows = || plan.iter().flatten().map(|&row| row as usize);
        let mut matrix = Matrix::with_capacity(plan.len() * self.len(), 0);
        for (step, own) in plan.iter().enumerate() {
            let first = ((step + 1).min(plan.len() - 1) * self.len()) as State;
            for &row in own {
                self.matrix.row(row).for_each(|(to, weight)| matrix.push(first + to, weight));
                matrix.end_row();
            }
        }
        let names = match &*self.names {
            _ if plan.len() == 1 => self.names.clone(),
            Names::Valuations(variables, words) | Names::Exported(variables, words) => {
                Names::Valuations(variables.clone(), words.repeat(plan.len())).into()
            }
            _ => {
                let mut names = super::NameSet::from_iter(self.states().map(Box::from));
                for (step, name) in
                    (1..plan.len()).flat_map(|step| self.states().map(move |name| (step, name)))
                {
                    let mut name = format!("{name} in step {step}");
                    while !names.insert(name.as_str().into()) {
                        name.push('\'');
                    }
                }
                Names::Listed(names).into()
            }
        };
        let fractions =
            self.fractions().filter(|_| matrix.targets.len() <= super::MAX_EXACT_TRANSITIONS);
        let chosen =
            |all: &[_]| rows().flat_map(|row| all[self.matrix.span(row as Row)].to_vec()).collect();
        let rewards = |own: &ListedRewards| ListedRewards {
            of_states: own.of_states.repeat(plan.len()),
            of_transitions: own
                .of_transitions
                .as_ref()
                .map(|all| rows().map(|row| all[row]).collect()),
            of_entries: own.of_entries.as_ref().map(|all| {
                rows().flat_map(|row| &all[self.matrix.span(row as Row)]).copied().collect()
            }),
        };
        let actions = self.actions.as_deref().map(|Actions { of_rows, names }| Actions {
            of_rows: rows().map(|row| of_rows[row]).collect(),
            names: names.clone(),
        });
        Self {
            written: fractions.map(|all| Written::of_fractions(chosen(all)).into()),
            matrix: matrix.into(),
            choices: None,
            actions: actions.map(Into::into),
            copies: plan.len(),
            names,
            rewards: self.rewards.iter().map(|(name, own)| (name.clone(), rewards(own))).collect(),
            ..self.clone()
        }
    }
}
