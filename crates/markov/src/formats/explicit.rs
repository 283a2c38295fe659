//! The explicit `.tra` and `.lab` files of PRISM and of Storm. States count from 0.

use std::collections::HashMap;
use std::io::Read;

use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::{Reading, builder_for, expected, for_each_line, sheet};
use crate::chain::{Chain, ChainBuilder, State, check_size};
use crate::prism;

/// Storm's file starts with the model's type, and PRISM's with its numbers of states and transitions.
pub fn is_transitions(name: &str, start: &str) -> bool {
    let lines = start.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let lines: Vec<Vec<_>> = lines.take(2).map(|line| line.split_whitespace().collect()).collect();
    let is_whole = |word: &&str| word.parse::<u64>().is_ok();
    name.to_lowercase().ends_with(".tra")
        || match &lines[..] {
            [first, _] if first.len() == 1 => prism::is_model_type(&first[0].to_lowercase()),
            [first, second] => {
                first.len() == 2
                    && second.len() > 2
                    && first.iter().chain(&second[..2]).all(is_whole)
            }
            _ => false,
        }
}

pub fn read(text: Text, reading: &Reading) -> Result<ChainBuilder> {
    let name = text.name().to_owned();
    let mut builder = builder_for(ChainBuilder::numbered(0, 0)?, reading);
    let (mut promised, mut found) = (None, 0u128);
    sheet::for_each_row(text, b' ', |words| {
        let number = |place: usize| {
            words[place].parse::<u128>().map_err(|_| expected("FROM TO PROBABILITY", words))
        };
        match *words {
            // PRISM's comment is `# Transitions (DTMC)`.
            [first, .., last] if first.starts_with('#') => {
                prism::require_dtmc(&last.trim_matches(['(', ')']).to_lowercase())
            }
            [first] if first.starts_with('#') => Ok(()),
            [kind] if found == 0 && prism::is_model_type(&kind.to_lowercase()) => {
                prism::require_dtmc(&kind.to_lowercase())
            }
            [_, _] if found == 0 => {
                builder = builder_for(ChainBuilder::numbered(0, number(0)?)?, reading);
                promised = Some((number(0)?, number(1)?));
                Ok(())
            }
            [_, _, choices]
                if found == 0
                    && promised.is_none()
                    && choices.parse::<u64>().is_ok_and(|count| count > 1)
                    && !reading.normalize =>
            {
                prism::require_dtmc("mdp")
            }
            [_, _, probability] | [_, _, probability, _] => {
                let (from, to) = (number(0)?, number(1)?);
                check_size(from.max(to).saturating_add(1), "states")?;
                if let Some((states, _)) = promised.filter(|&(states, _)| from.max(to) >= states) {
                    return Err(expected(&format!("states below {states}"), words));
                }
                found += 1;
                builder.add(from as State, to as State, probability)
            }
            _ => Err(expected("FROM TO PROBABILITY", words)),
        }
    })?;
    match promised {
        Some((_, promised)) if promised != found => {
            Err(Error::input(format!("it has {found} transitions, but its header says {promised}"))
                .at(name))
        }
        _ => Ok(builder),
    }
}

impl Chain {
    /// Adds the labels of a `.lab` file of PRISM's or Storm's, which messages call `name`.
    pub fn read_labels(&mut self, name: &str, source: impl Read) -> Result<()> {
        // PRISM declares `0="init"` and then lists `STATE: 0`. Storm declares and lists names.
        let mut declared = HashMap::new();
        let mut labels = self.labels.clone();
        for_each_line(Text::new(name, source), |words| {
            let number = words[0].trim_end_matches(':');
            if number.parse::<u64>().is_err() {
                for word in words {
                    let (key, label) = word.split_once('=').unwrap_or((word, word));
                    declared.insert(
                        key.to_owned(),
                        labels.insert_full(label.trim_matches('"').into(), Vec::new()).0,
                    );
                }
                return Ok(());
            }
            let state = self.find(number).ok_or_else(|| self.no_such_state(number))?;
            words[1..].iter().try_for_each(|&key| {
                let label = declared.get(key).ok_or_else(|| {
                    Error::input(format!("the label {} was not declared", quote(key)))
                })?;
                labels[*label].push(state);
                Ok(())
            })
        })?;
        self.labels = labels;
        Ok(())
    }
}
