//! A file with a state and its reward on each line.

use std::io::Read;

use statemill_runtime::text::Text;
use statemill_runtime::{Error, Result};

use super::expected;
use super::sheet::{self, MAX_TITLE_LINES, SEPARATORS};
use crate::chain::Chain;

fn number(cell: &str) -> Option<f64> {
    let part = |text: &str| text.trim().replace(',', ".").parse::<f64>().ok();
    cell.split_once('/')
        .map_or_else(|| part(cell), |(above, below)| Some(part(above)? / part(below)?))
}

/// The columns of the states and of the rewards, if `titles` tells them.
fn find_columns(titles: &[impl AsRef<str>]) -> Option<[usize; 2]> {
    let find = |name| titles.iter().position(|title| sheet::plain(title.as_ref()) == name);
    let state = find("state")?;
    Some([state, find("reward").or((titles.len() == 2).then(|| 1 - state))?])
}

impl Chain {
    /// Adds rewards called `name` from lines of `STATE,REWARD`. States that are left out earn 0.
    ///
    /// Under a header that names `state` and `reward`, the columns may have any order and company.
    pub fn read_rewards(&mut self, name: &str, source: impl Read) -> Result<()> {
        let mut text = Text::new(name, source);
        let start = String::from_utf8_lossy(text.lookahead()?).into_owned();
        let fits = |separator: &u8| {
            let mut rows =
                start.lines().take(MAX_TITLE_LINES + 2).map(|line| sheet::split(line, *separator));
            rows.any(|cells| {
                matches!(&cells[..], [_, reward] if number(reward).is_some())
                    || find_columns(&cells).is_some()
            })
        };
        let separator = SEPARATORS.into_iter().find(fits).ok_or_else(|| {
            Error::input("no line has just a state and a reward")
                .with_help("among other columns, call them `state` and `reward`")
                .at(name)
        })?;
        let (mut rewards, mut has_begun) = (vec![0.0; self.matrix.len()], false);
        let mut columns: Option<[usize; 2]> = None;
        sheet::for_each_row(text, separator, |cells| {
            let cell = |column: usize| cells.get(column).copied().unwrap_or_default();
            let [state, reward] = columns.unwrap_or([0, 1]).map(cell);
            let reward = number(reward).filter(|_| columns.is_some() || cells.len() == 2);
            let known = self.find(sheet::unescape(state));
            let is_above = !has_begun && columns.is_none();
            match reward {
                None if is_above && let Some(found) = find_columns(cells) => columns = Some(found),
                None if (is_above && known.is_none()) || cells[0].starts_with('#') => {}
                None => return Err(expected("a state and its reward", cells)),
                // PRISM's `.srew` starts with the number of states.
                Some(_) if is_above && known.is_none() && state == rewards.len().to_string() => {}
                Some(reward) => {
                    rewards[known.ok_or_else(|| self.no_such_state(state))? as usize] += reward
                }
            }
            has_begun |= reward.is_some();
            Ok(())
        })?;
        if !has_begun {
            return Err(Error::input("there are no rewards under its header").at(name));
        }
        self.add_rewards(name, rewards).map_err(|error| error.at(name))
    }
}
