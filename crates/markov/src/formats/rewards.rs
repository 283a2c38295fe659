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

impl Chain {
    /// Adds rewards called `name` from lines of `STATE,REWARD`. States that are left out earn 0.
    pub fn read_rewards(&mut self, name: &str, source: impl Read) -> Result<()> {
        let mut text = Text::new(name, source);
        let start = String::from_utf8_lossy(text.lookahead()?).into_owned();
        let fits = |separator: &u8| {
            let mut rows =
                start.lines().take(MAX_TITLE_LINES + 2).map(|line| sheet::split(line, *separator));
            rows.any(|cells| matches!(&cells[..], [_, reward] if number(reward).is_some()))
        };
        let separator = SEPARATORS
            .into_iter()
            .find(fits)
            .ok_or_else(|| Error::input("no line has a state and a reward").at(name))?;
        let (mut rewards, mut has_begun) = (vec![0.0; self.matrix.len()], false);
        sheet::for_each_row(text, separator, |cells| {
            match (cells, cells.last().and_then(|cell| number(cell))) {
                (&[state, _], Some(reward)) => {
                    // PRISM's `.srew` starts with the number of states.
                    let is_count = !has_begun
                        && self.find(state).is_none()
                        && state == rewards.len().to_string();
                    has_begun = true;
                    if !is_count {
                        let state = self
                            .find(sheet::unescape(state))
                            .ok_or_else(|| self.no_such_state(state))?;
                        rewards[state as usize] += reward;
                    }
                    Ok(())
                }
                _ if !has_begun || cells[0].starts_with('#') => Ok(()),
                _ => Err(expected("a state and its reward", cells)),
            }
        })?;
        self.add_rewards(name, rewards).map_err(|error| error.at(name))
    }
}
