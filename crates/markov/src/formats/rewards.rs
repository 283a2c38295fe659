//! Rewards: a table of states and rewards, or PRISM's `.srew` and `.trew` files.

use std::io::Read;

use statemill_runtime::message::field;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::explicit::Lines;
use super::has_extension;
use super::table::{
    Contents, Footnotes, Layout, Numbers, Roles, Row, Table, expected, find_title, for_each_line,
    is_number, plain, unescape,
};
use crate::formats::totals::is_called_total;
use crate::space::{ListedRewards, Space, State};

/// The columns of the states and of the rewards, if `cells` is a header.
fn find_columns(named: &Roles<2>, cells: &[&str]) -> Option<[usize; 2]> {
    let [state, reward] = named.find(cells)?;
    let titles = Vec::from_iter(cells.iter().map(|title| plain(title)));
    let state = state.or(find_title(&titles, &["state"]))?;
    let mut others = (0..cells.len()).filter(|&n| n != state && !cells[n].is_empty());
    let only_other = others.next().filter(|_| others.next().is_none());
    Some([state, reward.or(find_title(&titles, &["reward", "rewards"])).or(only_other)?])
}

impl ListedRewards {
    pub fn add(&mut self, other: &Self) {
        let add =
            |to: &mut Vec<f64>, more: &[f64]| to.iter_mut().zip(more).for_each(|(a, b)| *a += b);
        add(&mut self.of_states, &other.of_states);
        for (own, more) in [
            (&mut self.of_transitions, &other.of_transitions),
            (&mut self.of_entries, &other.of_entries),
        ] {
            if let Some(more) = more {
                add(own.get_or_insert_with(|| vec![0.0; more.len()]), more);
            }
        }
    }
}

impl Space {
    /// The rewards of the file `name`, and what its header calls them.
    pub(crate) fn parse_rewards(
        &mut self,
        name: &str,
        source: impl Read,
        layout: &Layout,
    ) -> Result<(ListedRewards, Option<String>)> {
        let mut rewards = ListedRewards {
            of_states: vec![0.0; self.len()],
            of_transitions: None,
            of_entries: None,
        };
        let mut title = None;
        if has_extension(name, "trew") {
            let of_entries = self.explicit_rewards(Text::new(name, source), true, &mut title)?;
            let mean = |row| {
                self.matrix
                    .span(row)
                    .fold(0.0, |sum, entry| sum + self.matrix.weights[entry] * of_entries[entry])
            };
            rewards.of_transitions = Some(self.matrix.states().map(mean).collect());
            rewards.of_entries = Some(of_entries);
        } else if has_extension(name, "srew") {
            rewards.of_states =
                self.explicit_rewards(Text::new(name, source), false, &mut title)?;
        } else {
            rewards.of_states =
                self.tabled_rewards(Contents::open(name, source, layout)?, layout)?;
        }
        let read = rewards.of_transitions.as_ref().unwrap_or(&rewards.of_states);
        self.check_rewards(read).map_err(|error| error.at(name))?;
        Ok((rewards, title))
    }

    fn state_called(&self, cell: &str) -> Result<State> {
        self.find(unescape(cell)).ok_or_else(|| self.no_such_state(cell))
    }

    /// The reward of each state or of each transition. PRISM's files start with a `title` and with the
    /// numbers of states, perhaps of choices, and of entries. Storm's do not.
    fn explicit_rewards(
        &self,
        text: Text,
        are_of_transitions: bool,
        title: &mut Option<String>,
    ) -> Result<Vec<f64>> {
        let name = text.name().to_owned();
        let mut rewards =
            vec![None; if are_of_transitions { self.transitions() } else { self.len() }];
        let (mut numbers, mut lines) = (Numbers::with_points(), Lines::default());
        lines.has_choices = self.is_process();
        let (mut promised, mut found) = (None, 0);
        for_each_line(text, |words| {
            let entries = match *words {
                ["#", "Reward", "structure" | "structure:", _, ..] => {
                    *title = Some(words[3..].join(" ").trim_matches('"').into())
                        .filter(|own: &String| !own.is_empty());
                    return Ok(());
                }
                _ if words[0].starts_with('#') => return Ok(()),
                [states, .., entries]
                    if found == 0
                        && promised.is_none()
                        && words.len() <= 3
                        && states.parse() == Ok(self.len())
                        && self.find(states).is_none_or(|_| words.len() == 2) =>
                {
                    promised =
                        Some(entries.parse::<u64>().map_err(|_| expected("some counts", words))?);
                    lines.has_choices |= words.len() == 3;
                    return Ok(());
                }
                [state, reward] if !are_of_transitions => {
                    vec![(self.state_called(state)? as usize, reward)]
                }
                _ if !are_of_transitions => return Err(expected("STATE REWARD", words)),
                [from, to, reward] if !lines.has_choices && !to.contains(':') => {
                    vec![(
                        self.transition(self.state_called(from)?, 0, self.state_called(to)?)?,
                        reward,
                    )]
                }
                _ => {
                    let line = lines.read(words, "REWARD", Some(self.len() as u128))?;
                    let entry =
                        |(to, reward)| Ok((self.transition(line.from, line.choice, to)?, reward));
                    line.entries.iter().copied().map(entry).collect::<Result<_>>()?
                }
            };
            for (place, reward) in entries {
                let (reward, _) =
                    numbers.read(reward, false)?.ok_or_else(|| expected("a reward", words))?;
                if rewards[place].replace(reward).is_some() {
                    return Err(Error::input(format!(
                        "{} has a reward already",
                        words[..words.len() - 1].join(" to ")
                    )));
                }
                found += 1;
            }
            Ok(())
        })?;
        match promised {
            Some(promised) if promised != found => {
                Err(Error::input(format!("it has {found} rewards, but its header says {promised}"))
                    .at(name))
            }
            _ => Ok(rewards.into_iter().map(Option::unwrap_or_default).collect()),
        }
    }

    /// The place in the matrix of the one transition between two states in some `choice`.
    fn transition(&self, state: State, choice: usize, target: State) -> Result<usize> {
        let ends = || [state, target].map(|own| self.name(own));
        if self.parallel.binary_search(&[state, target]).is_ok() {
            let [from, to] = ends();
            return Err(Error::input(format!(
                "several transitions lead from {from} to {to}, and the line does not say which earns this reward"
            ))
            .with_help("merge them in the .tra file and give their mean reward, or read the PRISM model"));
        }
        let row = self.graph().rows(state).nth(choice);
        row.and_then(|row| self.matrix.find(row as State, target)).ok_or_else(|| {
            let [from, to] = ends().map(|own| quote(&own));
            let choice =
                if self.is_process() { format!(" in the choice {choice}") } else { String::new() };
            Error::input(format!("no transition leads from {from} to {to}{choice}"))
        })
    }

    /// The first line of rewards, and the columns of the states and the rewards.
    fn locate_rewards(&self, table: &Table, named: &Roles<2>) -> Result<(u64, [usize; 2])> {
        let locate = |row: &Row| {
            let cells = row.cells();
            let indent = cells.iter().take_while(|cell| cell.is_empty()).count();
            match find_columns(named, &cells) {
                Some(columns) if !named.are_numbers() => Some((row.line + 1, columns)),
                Some(columns) => is_number(cells[columns[1]]).then_some((row.line, columns)),
                None => {
                    let is_state = self.find(unescape(cells[indent])).is_some();
                    let is_first = is_state && cells.len() <= indent + 2 && !named.any();
                    is_first.then_some((row.line, [indent, indent + 1]))
                }
            }
        };
        // pandas saves a nameless series under `,0`.
        let rows = table.top().iter().filter(|row| row.cells != ["", "0"]);
        let Some((first, columns)) = rows.clone().find_map(locate) else {
            let advice =
                format!("call them `state` and `reward`, or name them with {}", field("columns"));
            let pair = rows.clone().find(|row| row.cells.len() == 2 && is_number(&row.cells[1]));
            return Err(match pair {
                _ if named.any() => table.lacks(named),
                Some(row) => self.no_such_state(&row.cells[0]).at(&table.name),
                None => Error::input("no line has just a state and a reward")
                    .with_help(format!("among other columns, {advice}"))
                    .at(&table.name),
            });
        };
        // A misspelt first state is no title, though `Costs, 2024` and PRISM's two counts are.
        let is_row = |row: &&Row| {
            let [state, reward] = &row.cells[..] else { return false };
            let is_year = reward.parse().is_ok_and(|year: u32| (1900..2200).contains(&year));
            row.line + 1 == first
                && is_number(reward)
                && !is_year
                && state.parse() != Ok(self.len())
        };
        match rows.clone().find(is_row) {
            Some(row) => Err(self
                .no_such_state(&row.cells[0])
                .at(format_args!("{}:{}", table.name, row.line))),
            None => Ok((first, columns)),
        }
    }

    fn tabled_rewards(&mut self, contents: Contents, layout: &Layout) -> Result<Vec<f64>> {
        // Columns without their roles are the chain's.
        let has_roles = layout.columns.as_ref().is_some_and(|columns| columns.contains('='));
        let own =
            Layout { columns: layout.columns.clone().filter(|_| has_roles), ..Layout::default() };
        let named = Roles::new(&own, [&["state"], &["reward"]])?;
        let mut table =
            Table::open(contents, layout, true, |cells| find_columns(&named, cells).is_some())?;
        let (first, columns) = self.locate_rewards(&table, &named)?;
        let has_header = table.head.iter().any(|row| row.line < first && row.cells.len() > 2);
        let name = table.name.clone();
        let mut rewards = vec![0.0; self.len()];
        let mut footnotes = Footnotes::default();
        let mut has_begun = false;
        let mut lines = vec![None; self.len()];
        table.preview(first, columns[1]);
        table.for_each_row(first, |line, numbers| {
            let [state, reward] = columns.map(|column| line.cell(column));
            let is_known = self.find(unescape(state)).is_some();
            let is_note = footnotes.have_begun() || line.looks_like_note() && !is_number(reward);
            if !is_known && line.cells[0].starts_with('#') {
                return Ok(());
            }
            if !is_known && has_begun && (is_note || is_called_total(state)) {
                footnotes.add(line);
                return Ok(());
            }
            footnotes.forbid()?;
            let fits =
                has_header || named.any() || line.cells.len() == columns[0].max(columns[1]) + 1;
            let reward = numbers.read(reward, false)?.filter(|_| fits);
            let (reward, _) =
                reward.ok_or_else(|| expected("a state and its reward", line.cells))?;
            let place = self.state_called(state)? as usize;
            if let Some(earlier) = lines[place].replace(line.number) {
                let state = quote(state);
                return Err(Error::input(format!(
                    "{state} has a reward in line {earlier} already"
                ))
                .with_help(format!(
                    "keep one row for each state; the rewards of several files in {} add up",
                    field("rewards")
                )));
            }
            rewards[place] = reward;
            has_begun = true;
            Ok(())
        })?;
        if !has_begun {
            return Err(Error::input("there are no rewards under its header").at(name));
        }
        self.warnings.extend(footnotes.warning().map(|warning| format!("{name}: {warning}")));
        Ok(rewards)
    }
}
