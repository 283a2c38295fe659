//! States and letters as users name them.

use std::borrow::Cow;

use indexmap::IndexSet;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use super::Automaton;
use super::word::MOST_DIGITS;

/// The digits of the greatest `u64`.
const LONGEST_NUMBER: usize = 20;

impl Automaton {
    pub(crate) fn state_name(&self, state: u32) -> Cow<'_, str> {
        match &self.labels {
            Some(labels) => labels.states[state as usize].as_str().into(),
            None => state.to_string().into(),
        }
    }

    pub(crate) fn letter_name(&self, letter: u32) -> Cow<'_, str> {
        match &self.labels {
            Some(labels) => labels.letters[letter as usize].as_str().into(),
            None => letter.to_string().into(),
        }
    }

    /// The states that `names` list, in order, or all if there are none.
    pub(crate) fn subset(&self, names: &[String]) -> Result<Vec<u32>> {
        if names.is_empty() {
            return Ok((0..self.states() as u32).collect());
        }
        let known = self.labels.as_ref().map(|labels| &labels.states);
        let mut states = numbers_of(names, known, self.states(), "state")?;
        if states.is_empty() {
            return Err(Error::input("there is no state to start from"));
        }
        states.sort_unstable();
        states.dedup();
        Ok(states)
    }

    /// The one state that `name` names.
    pub(crate) fn state(&self, name: &str) -> Result<u32> {
        let known = self.labels.as_ref().map(|labels| &labels.states);
        match numbers_of(&[name.into()], known, self.states(), "state")?[..] {
            [state] => Ok(state),
            _ => Err(Error::input(format!("a word ends in one state, not in {}", quote(name)))),
        }
    }

    /// The word whose letters `names` list.
    pub(crate) fn spell(&self, names: &[String]) -> Result<Vec<u32>> {
        let known = self.labels.as_ref().map(|labels| &labels.letters);
        if known.is_some() || self.letters > MOST_DIGITS {
            return numbers_of(names, known, self.letters, "letter");
        }
        let digits = names.iter().flat_map(|name| name.chars()).filter(|c| !", []".contains(*c));
        numbers_of(&Vec::from_iter(digits.map(String::from)), None, self.letters, "letter")
    }
}

/// Each of `texts` is one name, or several with blanks or commas between them.
fn numbers_of(
    texts: &[String],
    known: Option<&IndexSet<String>>,
    count: usize,
    what: &str,
) -> Result<Vec<u32>> {
    let find = |name: &str| match known {
        Some(known) => known.get_index_of(name),
        None => name.parse().ok().filter(|&number| number < count),
    };
    let is_gap = |c: char| c == ',' || c.is_whitespace();
    let longest = known.and_then(|known| known.iter().map(String::len).max());
    let longest = longest.unwrap_or(LONGEST_NUMBER);
    let mut numbers = Vec::new();
    for text in texts {
        let mut rest = text.trim_start_matches(is_gap);
        while !rest.is_empty() {
            // A name may hold blanks and commas itself, so the longest one wins.
            let ends = rest.match_indices(is_gap).map(|(end, _)| end).chain([rest.len()]);
            let ends = ends.take_while(|&end| end <= longest);
            let Some((end, number)) =
                ends.filter_map(|end| Some((end, find(&rest[..end])?))).last()
            else {
                let name = quote(rest.split(is_gap).next().unwrap_or(rest));
                let help = match known {
                    Some(known) => format!("they are {}", list(known.iter())),
                    None => format!("they are 0 to {}", count - 1),
                };
                return Err(
                    Error::input(format!("the automaton has no {what} {name}")).with_help(help)
                );
            };
            numbers.push(number as u32);
            rest = rest[end..].trim_start_matches(is_gap);
        }
    }
    Ok(numbers)
}
