//! The explicit `.tra` and `.lab` files of PRISM and of Storm. States count from 0.

use std::collections::HashMap;
use std::io::Read;

use statemill_runtime::message::field;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::prism::model_type;
use super::table::{Numbers, expected, for_each_line};
use crate::formats::builder::{ChainBuilder, Meaning, check_size};
use crate::space::{Space, State, Time};

/// Storm's file starts with the model's type, and PRISM's with its numbers of states and transitions.
pub fn is_transitions(name: &str, start: &str) -> bool {
    let lines = start.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let lines: Vec<Vec<_>> = lines.take(2).map(|line| line.split_whitespace().collect()).collect();
    let is_whole = |word: &&str| word.parse::<u64>().is_ok();
    super::has_extension(name, "tra")
        || match &lines[..] {
            [first, _] if first.len() == 1 => model_type(first[0]).is_some(),
            [first, second] => {
                first.len() == 2
                    && second.len() > 2
                    && first.iter().chain(&second[..2]).all(is_whole)
            }
            _ => false,
        }
}

/// What the numbers are in a file that says that its model has this `time`.
fn declared(time: Time, asked: Meaning) -> Result<Meaning> {
    match (time, asked) {
        (Time::Discrete, Meaning::Rates) => {
            Err(Error::input(format!("this is a dtmc, so {} does not fit it", field("rates").on())))
        }
        (Time::Continuous, Meaning::Weights) => Err(Error::input(format!(
            "this is a ctmc, so {} does not fit it",
            field("normalize").on()
        ))),
        (Time::Continuous, _) => Ok(Meaning::Rates),
        (Time::Discrete, _) => Ok(asked),
    }
}

pub fn read(text: Text, meaning: Meaning) -> Result<ChainBuilder> {
    let name = text.name().to_owned();
    let mut builder = ChainBuilder::numbered(meaning, 0, 0)?;
    let mut numbers = Numbers::with_points();
    let mut promised = None;
    let mut found = 0u128;
    for_each_line(text, |words| {
        let number = |place: usize| {
            words[place].parse::<u128>().map_err(|_| expected("FROM TO PROBABILITY", words))
        };
        let is_comment = words[0].starts_with('#');
        let is_first = found == 0 && promised.is_none();
        match *words {
            // PRISM's comment is `# Transitions (DTMC)`.
            [.., last]
                if found == 0
                    && (is_comment || words.len() == 1)
                    && let Some(time) = model_type(last.trim_matches(['(', ')'])) =>
            {
                let (time, false) = time? else {
                    return Err(Error::input("explicit files of an mdp are not supported"));
                };
                builder.meaning = declared(time, meaning)?;
            }
            _ if is_comment => {}
            [_, _] if is_first => {
                builder.number(0, number(0)?)?;
                promised = Some((number(0)?, number(1)?));
            }
            [_, _, choices]
                if is_first
                    && builder.meaning == Meaning::Probabilities
                    && choices.parse::<u64>().is_ok_and(|count| count > 1) =>
            {
                return Err(Error::input(
                    "this starts as an mdp does, and only chains are supported",
                )
                .with_help(format!("if it holds rates, {} reads it", field("rates").on())));
            }
            [_, _, weight] | [_, _, weight, _] => {
                let [from, to] = [number(0)?, number(1)?];
                check_size(from.max(to).saturating_add(1), "states")?;
                if let Some((states, _)) = promised.filter(|&(states, _)| from.max(to) >= states) {
                    return Err(expected(&format!("states below {states}"), words));
                }
                found += 1;
                let (weight, text) = numbers.weight(weight, builder.meaning)?;
                builder.add(from as State, to as State, weight, &text)?;
            }
            _ => return Err(expected("FROM TO PROBABILITY", words)),
        }
        Ok(())
    })?;
    match promised {
        Some((_, promised)) if promised != found => {
            Err(Error::input(format!("it has {found} transitions, but its header says {promised}"))
                .at(name))
        }
        _ => Ok(builder),
    }
}

impl Space {
    pub fn read_labels(&mut self, name: &str, source: impl Read) -> Result<()> {
        // PRISM declares `0="init"` and then lists `STATE: 0`. Storm declares and lists names.
        let mut declared = HashMap::new();
        let mut labels = self.labels.clone();
        for_each_line(Text::new(name, source), |words| {
            if words[0].starts_with(['%', '#']) {
                return Ok(());
            }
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
