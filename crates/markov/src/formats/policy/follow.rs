//! The chain that a policy makes of a decision process.

use hashbrown::HashMap;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use super::{Policy, free_title};
use crate::model::syntax::Kind;
use crate::model::variables::Variables;
use crate::space::{MAX_PLAN_ROWS, Names, Plan, Row, Space, State};

/// What each column of a policy is for.
struct Roles {
    /// Each column that tells states apart, with the number of its variable.
    keys: Vec<(usize, usize)>,
    step: Option<usize>,
    action: usize,
}

/// A state's number, or its words without the variables that have no column.
type Key = Box<[u64]>;

impl Policy {
    pub(crate) fn apply(&self, space: &Space) -> Result<Space> {
        if !space.is_process() {
            return Err(Error::input("this is a chain, which has no choices for a policy to make"));
        }
        let variables = if let Names::Valuations(variables, _) = &*space.names {
            Some(variables)
        } else {
            None
        };
        let roles = self.roles(variables).map_err(|error| error.at(&self.name))?;
        let mut rules = HashMap::<(Key, u64), usize>::new();
        for row in 0..self.rows().len() {
            let rule = self
                .rule(row, &roles, variables, space)
                .map_err(|error| self.in_row(row, error))?;
            let earlier = *rules.entry(rule).or_insert(row);
            let [one, other] = [earlier, row].map(|row| self.cell(row, roles.action));
            if one != other {
                let message = format!(
                    "this row has {}, and an earlier one for the same state {}",
                    quote(other),
                    quote(one)
                );
                return Err(self.in_row(row, Error::input(message)));
            }
        }
        let steps = rules.keys().map(|(_, step)| step.saturating_add(1)).max().unwrap_or(1);
        if steps.saturating_mul(space.len() as u64) > MAX_PLAN_ROWS.max(space.len() as u64) {
            let message = format!(
                "{} states with {steps} steps are more than the limit of {MAX_PLAN_ROWS}",
                space.len()
            );
            return Err(Error::limit(message).at(&self.name));
        }
        let mut mask = vec![0; variables.map_or(0, |all| all.words)];
        for variable in
            variables.iter().flat_map(|all| roles.keys.iter().map(|&(_, number)| &all[number]))
        {
            mask[variable.word] |= variable.mask << variable.shift;
        }
        let is_whole = variables.is_none_or(|all| all.len() == roles.keys.len());
        let choose = |state: State, step: u64| {
            let key = match variables {
                Some(_) => space
                    .names
                    .valuation(state)
                    .iter()
                    .zip(&mask)
                    .map(|(word, mask)| word & mask)
                    .collect(),
                None => Key::from([state.into()]),
            };
            let rows = space.graph().rows(state);
            // A rule for many states need not suit those that have no choice.
            let rule = rules.get(&(key, step)).filter(|_| is_whole || rows.len() > 1);
            if rule.is_none() && rows.len() == 1 {
                return Ok(rows.start as Row);
            }
            let labels =
                space.actions.as_ref().expect("a process has actions").labels(rows.clone());
            let refusal = |what: String| {
                let when =
                    if roles.step.is_some() { format!(" in step {step}") } else { String::new() };
                Error::input(format!("{what} the state {}{when}", quote_state(space, state)))
                    .with_help(format!("its actions are {}", list(labels.iter())))
            };
            let &row =
                rule.ok_or_else(|| refusal("no row has an action for".into()).at(&self.name))?;
            let action = self.cell(row, roles.action);
            let found =
                find(&labels, action).or_else(|| find(&labels, action.trim_matches(['[', ']'])));
            let disabled =
                || self.in_row(row, refusal(format!("{} is not an action of", quote(action))));
            Ok((rows.start + found.ok_or_else(disabled)?) as Row)
        };
        let of_step = |step| space.graph().states().map(|state| choose(state, step)).collect();
        Ok(space.following(&(0..steps).map(of_step).collect::<Result<Plan>>()?))
    }

    fn cell(&self, row: usize, column: usize) -> &str {
        &self.texts[self.cells[row * self.titles.len() + column] as usize]
    }

    fn in_row(&self, row: usize, error: Error) -> Error {
        error.at(format_args!(
            "{}:{}",
            self.name,
            self.lines.get(row).copied().unwrap_or(row as u64 + 2)
        ))
    }

    fn roles(&self, variables: Option<&Variables>) -> Result<Roles> {
        let mut known =
            variables.map_or(vec!["state".into()], |all| Vec::from_iter(all.keys().cloned()));
        let keys = known.len();
        known.extend(
            ["step", "action"].map(|own| {
                free_title(own, |own| variables.is_some_and(|all| all.contains_key(own)))
            }),
        );
        let mut columns = vec![None; known.len()];
        // pandas writes its index under an empty title.
        for (column, title) in self.titles.iter().enumerate().filter(|(_, title)| !title.is_empty())
        {
            let unknown = || {
                Error::input(format!("a policy has no column {}", quote(title)))
                    .with_help(format!("here they are {}", list(known.iter())))
            };
            if columns[find(&known, title).ok_or_else(unknown)?].replace(column).is_some() {
                return Err(Error::input(format!("two columns are called {}", quote(title))));
            }
        }
        let lacking =
            |title: &String| Error::input(format!("a policy needs the column {}", quote(title)));
        if variables.is_none() && columns[0].is_none() {
            return Err(lacking(&known[0]));
        }
        Ok(Roles {
            keys: (0..keys).filter_map(|number| Some((columns[number]?, number))).collect(),
            step: columns[keys],
            action: columns[keys + 1].ok_or_else(|| lacking(&known[keys + 1]))?,
        })
    }

    /// The states and the step that `row` is for.
    fn rule(
        &self,
        row: usize,
        roles: &Roles,
        variables: Option<&Variables>,
        space: &Space,
    ) -> Result<(Key, u64)> {
        let step = roles.step.map(|column| self.cell(row, column)).map_or(Ok(0), |text| {
            let step = whole(text).and_then(|step| step.try_into().ok());
            step.ok_or_else(|| {
                Error::input(format!("the step {} is no whole number from 0 on", quote(text)))
            })
        })?;
        let Some(variables) = variables else {
            let name = self.cell(row, roles.keys[0].0);
            return Ok((
                [space.find(name).ok_or_else(|| space.no_such_state(name))?.into()].into(),
                step,
            ));
        };
        let mut key = vec![0; variables.words];
        for &(column, number) in &roles.keys {
            let (text, (name, variable)) =
                (self.cell(row, column), variables.get_index(number).expect("it is declared"));
            let truth = || find(&["false", "true"], text).filter(|_| variable.kind == Kind::Bool);
            let value = whole(text).or_else(|| Some(truth()? as i64));
            let value = value.filter(|value| (variable.low..=variable.high).contains(value));
            let wrong = || {
                Error::input(format!("{} is no value of the variable {}", quote(text), quote(name)))
            };
            key[variable.word] |= variable.packed(value.ok_or_else(wrong)?);
        }
        Ok((key.into(), step))
    }
}

/// A model's state is too long for quotes.
fn quote_state(space: &Space, state: State) -> String {
    if space.names.valuation(state).is_empty() {
        quote(&space.name(state))
    } else {
        space.name(state).into()
    }
}

/// The place of `name`, or of the only one of `names` that differs just in case.
fn find(names: &[impl AsRef<str>], name: &str) -> Option<usize> {
    names.iter().position(|own| own.as_ref() == name).or_else(|| {
        let mut alike = (0..names.len())
            .filter(|&place| names[place].as_ref().to_lowercase() == name.to_lowercase());
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// Spreadsheets and pandas may write 3 as 3.0.
fn whole(text: &str) -> Option<i64> {
    let (digits, zeros) = text.split_once('.').unwrap_or((text, ""));
    digits.parse().ok().filter(|_| zeros.len() < 3 && zeros.bytes().all(|digit| digit == b'0'))
}
