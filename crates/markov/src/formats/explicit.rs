//! The explicit `.tra`, `.lab` and `.sta` files of PRISM and of Storm. States count from 0.

use std::collections::HashMap;
use std::io::Read;

use statemill_runtime::message::field;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::Reading;
use super::decisions::Decisions;
use super::prism::model_type;
use super::table::{Numbers, expected, for_each_line};
use crate::formats::builder::{ChainBuilder, Meaning, check_size};
use crate::model::syntax::Kind;
use crate::model::variables::Variables;
use crate::space::{Actions, NO_ACTION, NameSet, Names, Space, State, Time};

/// Storm's file starts with the model's type, and PRISM's with its numbers of states and transitions.
pub fn is_transitions(name: &str, start: &str) -> bool {
    let lines = start.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let lines: Vec<Vec<_>> = lines.take(2).map(|line| line.split_whitespace().collect()).collect();
    let is_whole = |word: &&str| word.parse::<u64>().is_ok();
    super::has_extension(name, "tra")
        || start.starts_with("# Transitions (")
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
fn declared(time: Time, is_process: bool, asked: Meaning) -> Result<Meaning> {
    match (time, asked) {
        (Time::Discrete, Meaning::Rates) => Err(Error::input(format!(
            "this is {}, so {} does not fit it",
            if is_process { "an mdp" } else { "a dtmc" },
            field("rates").on()
        ))),
        (Time::Continuous, Meaning::Weights) => Err(Error::input(format!(
            "this is a ctmc, so {} does not fit it",
            field("normalize").on()
        ))),
        (Time::Continuous, _) => Ok(Meaning::Rates),
        (Time::Discrete, _) => Ok(asked),
    }
}

/// Reads the lines of a `.tra` or a `.trew` file. One is `FROM [CHOICE] TO NUMBER [ACTION]`, or in
/// the row form `FROM NUMBER:TO NUMBER:TO ... [ACTION]`, where a state has a line for each choice.
#[derive(Default)]
pub struct Lines {
    pub has_choices: bool,
    /// The state and the choice of the latest line in the row form.
    latest: Option<(State, usize)>,
}

pub struct Line<'a> {
    pub from: State,
    pub choice: usize,
    /// Targets with their numbers.
    pub entries: Vec<(State, &'a str)>,
    pub action: Option<&'a str>,
}

impl Lines {
    /// The line of these `words`, whose numbers are called `number` and whose states are below `states`.
    pub fn read<'a>(
        &mut self,
        words: &[&'a str],
        number: &str,
        states: Option<u128>,
    ) -> Result<Line<'a>> {
        let choice = if self.has_choices { " CHOICE" } else { "" };
        let misshapen = || expected(&format!("FROM{choice} TO {number}"), words);
        let state = |word: &str| {
            let state = word.parse::<u128>().map_err(|_| misshapen())?;
            check_size(state.saturating_add(1), "states")?;
            match states.filter(|&states| state >= states) {
                Some(states) => Err(expected(&format!("states below {states}"), words)),
                None => Ok(state as State),
            }
        };
        let from = state(words[0])?;
        let pairs = words[1..].iter().map_while(|word| word.split_once(':'));
        // A chain's row may have an action after each target.
        let entry = |(number, rest): (&'a str, &str)| {
            Ok((state(rest.split(':').next().unwrap_or(rest))?, number))
        };
        let mut entries = pairs.map(entry).collect::<Result<Vec<_>>>()?;
        let (choice, rest) = match (&words[1..], self.has_choices) {
            (rest, _) if rest.is_empty() || !entries.is_empty() => {
                let earlier = self.latest.filter(|&(state, _)| state == from && self.has_choices);
                let choice = earlier.map_or(0, |(_, choice)| choice + 1);
                self.latest = Some((from, choice));
                (choice, &rest[entries.len()..])
            }
            ([choice, to, number, rest @ ..], true) => {
                entries.push((state(to)?, number));
                (choice.parse().map_err(|_| misshapen())?, rest)
            }
            ([to, number, rest @ ..], false)
                if rest.iter().all(|word| word.parse::<f64>().is_err()) =>
            {
                entries.push((state(to)?, number));
                (0, rest)
            }
            _ => return Err(misshapen()),
        };
        if rest.len() > 1 {
            return Err(misshapen());
        }
        Ok(Line { from, choice, entries, action: rest.first().copied() })
    }
}

/// The choices of a file. They go by their numbers, since several may have one action.
#[derive(Default)]
struct Choices {
    decisions: Decisions,
    names: NameSet,
    /// The action of each choice of each state.
    actions: HashMap<State, Vec<u32>>,
}

impl Choices {
    fn add(&mut self, &Line { from, choice, action, .. }: &Line, weight: f64) -> Result<State> {
        let own = self.actions.entry(from).or_default();
        if choice > own.len() {
            return Err(Error::input(format!(
                "the state {from} has no choice {} before its choice {choice}",
                own.len()
            )));
        }
        if choice == own.len() {
            own.push(self.names.insert_full(action.unwrap_or("unnamed").into()).0 as u32);
        }
        Ok(self.decisions.add(from, &format!("choice {choice}"), weight, &[]))
    }

    fn finish(mut self, builder: ChainBuilder, reading: &Reading) -> Result<Space> {
        let mut space = reading.finish_process(builder, self.decisions)?;
        let none = vec![self.names.insert_full(NO_ACTION.into()).0 as u32];
        let of_rows =
            space.graph().states().flat_map(|state| self.actions.get(&state).unwrap_or(&none));
        let actions = Actions {
            of_rows: of_rows.copied().collect(),
            names: self.names.iter().map(|own| own.to_string()).collect(),
        };
        space.actions = space.is_process().then(|| actions.into());
        Ok(space)
    }
}

pub fn read(text: Text, reading: &Reading) -> Result<Space> {
    let (name, meaning) = (text.name().to_owned(), reading.meaning()?);
    let mut builder = ChainBuilder::numbered(meaning, 0, 0)?;
    let (mut numbers, mut lines, mut choices) =
        (Numbers::with_points(), Lines::default(), Choices::default());
    // What the header counts: states, perhaps choices, and transitions.
    let mut promised = Vec::new();
    let (mut found, mut is_typed, mut is_first) = (0u128, false, true);
    for_each_line(text, |words| {
        let is_comment = words[0].starts_with('#');
        // PRISM's comment is `# Transitions (DTMC)`.
        let last = words.last().filter(|_| found == 0 && (is_comment || words.len() == 1));
        if let Some(kind) = last.and_then(|last| model_type(last.trim_matches(['(', ')']))) {
            let (time, is_process) = kind?;
            (lines.has_choices, is_typed) = (is_process, true);
            builder.meaning = declared(time, is_process, meaning)?;
            return Ok(());
        }
        if is_comment {
            return Ok(());
        }
        if std::mem::take(&mut is_first)
            && let Ok(counts) =
                words.iter().map(|word| word.parse()).collect::<Result<Vec<u128>, _>>()
        {
            let is_header = match counts[..] {
                [_, _] => true,
                [_, _, _] if is_typed => lines.has_choices,
                [_, _, transitions] => transitions > 1 && meaning == Meaning::Probabilities,
                _ => false,
            };
            if is_header {
                lines.has_choices |= counts.len() == 3;
                promised = counts;
                return builder.number(0, promised[0]);
            }
        }
        let line =
            lines.read(words, "PROBABILITY", promised.first().copied()).map_err(|error| {
                if is_typed || !lines.has_choices || found > 0 {
                    return error;
                }
                error.with_help(format!(
                    "it starts as an mdp does; if it holds rates, {} reads it",
                    field("rates").on()
                ))
            })?;
        for &(to, weight) in &line.entries {
            let (weight, text) = numbers.weight(weight, builder.meaning)?;
            let from = if lines.has_choices { choices.add(&line, weight)? } else { line.from };
            if promised.is_empty() && lines.has_choices {
                builder.states = builder.states.max(line.from.max(to) as usize + 1);
            }
            builder.add(from, to, weight, &text)?;
            found += 1;
        }
        Ok(())
    })?;
    let space = match promised.last() {
        Some(&promised) if promised != found => {
            Err(Error::input(format!("it has {found} transitions, but its header says {promised}")))
        }
        _ if lines.has_choices => {
            builder.check_mentioned().and_then(|()| choices.finish(builder, reading))
        }
        _ => reading.finish(builder),
    };
    space.map_err(|error| error.at(name))
}

impl Space {
    /// Gives numbered states their variables, from `(x,y)` and then lines like `0:(3,true)`.
    pub fn read_states(&mut self, name: &str, source: impl Read) -> Result<Variables> {
        let mut columns = Vec::<(String, Kind, Vec<i32>)>::new();
        let mut found = 0;
        for_each_line(Text::new(name, source), |words| {
            let line = words.concat();
            if line.starts_with('#') {
                return Ok(());
            }
            let shape = if columns.is_empty() { "(".into() } else { format!("{found}:(") };
            let misshapen =
                || expected(&format!("{shape}...) with an entry for each variable"), words);
            let cells = line.strip_prefix(&shape).and_then(|rest| rest.strip_suffix(')'));
            let cells = Vec::from_iter(cells.ok_or_else(misshapen)?.split(','));
            if columns.is_empty() {
                columns.extend(cells.iter().map(|&name| (name.into(), Kind::Int, Vec::new())));
                return Ok(());
            }
            if cells.len() != columns.len() {
                return Err(misshapen());
            }
            for ((name, kind, values), cell) in columns.iter_mut().zip(cells) {
                let (own, value) = match (cell.parse::<bool>(), cell.parse()) {
                    (Ok(truth), _) => (Kind::Bool, Some(truth.into())),
                    (_, whole) => (Kind::Int, whole.ok()),
                };
                let value = value.filter(|_| std::mem::replace(kind, own) == own || found == 0);
                values.push(value.ok_or_else(|| {
                    Error::input(format!(
                        "{} is always a Boolean or always an integer of 32 bits, so not {}",
                        quote(name),
                        quote(cell)
                    ))
                })?);
            }
            found += 1;
            Ok(())
        })?;
        if found != self.len() {
            return Err(Error::input(format!(
                "it has {found} states, but the transitions have {}",
                self.len()
            ))
            .at(name));
        }
        let mut variables = Variables::default();
        for (variable, kind, values) in &columns {
            if variables.contains_key(variable) {
                return Err(Error::input(format!("{} is defined twice", quote(variable))).at(name));
            }
            let [low, high] = [values.iter().min(), values.iter().max()]
                .map(|end| end.map_or(0, |&own| own.into()));
            variables.add(variable, *kind, [low, high, low], None);
        }
        let words = |state: usize| {
            variables.pack(&Vec::from_iter(columns.iter().map(|own| own.2[state].into())))
        };
        self.names =
            Names::Exported(variables.clone(), (0..found).flat_map(words).collect()).into();
        Ok(variables)
    }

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
