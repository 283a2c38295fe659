//! Automata and Mealy machines in Graphviz's DOT, as LearnLib and AALpy write them.

use std::io::Write;
use std::sync::Arc;

use indexmap::IndexSet;
use statemill_runtime::Result;
use statemill_runtime::text::{Position, Text, quote, quote_for_dot};

use super::dot_syntax::{Fault, Parser, Statement, Token, skip_blanks};
use crate::automaton::{Automaton, Labels, NOWHERE, check_size};

const MAX_BYTES: usize = 1 << 28;

pub fn is_dot(name: &str, start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start).to_lowercase();
    [".dot", ".gv"].iter().any(|extension| name.to_lowercase().ends_with(extension))
        || ["digraph", "strict ", "graph "]
            .iter()
            .any(|keyword| skip_blanks(&start).starts_with(keyword) && start.contains('{'))
}

pub fn read(mut text: Text) -> Result<Vec<Automaton>> {
    let whole = text.read_to_string(MAX_BYTES)?;
    let read_all = || {
        let (mut parser, mut machines) = (Parser::new(&whole)?, Vec::new());
        while let Some(statements) = parser.graph()? {
            machines.push(machine(&statements)?);
        }
        if machines.is_empty() { Err((0, "there is no graph in it".into())) } else { Ok(machines) }
    };
    read_all().map_err(|(offset, message): Fault| {
        text.error_at(Position::in_text(&whole, offset), message)
    })
}

struct Transition {
    offset: usize,
    states: [usize; 2],
    input: String,
    output: Option<String>,
}

fn machine(statements: &[Statement]) -> Result<Automaton, Fault> {
    // The arrow to the initial state comes from a node that is not drawn.
    let is_hidden = |statement: &&Statement| {
        let has = |name: &str, values: &[&str]| matches!(statement.attributes.get(name), Some(Token::Id(value)) if values.contains(&&**value));
        statement.names.len() == 1
            && (has("shape", &["none", "point", "plaintext"]) || has("style", &["invis"]))
    };
    let mut markers: IndexSet<_> =
        statements.iter().filter(is_hidden).map(|statement| &statement.names[0]).collect();
    for name in statements.iter().flat_map(|statement| &statement.names[1..]) {
        markers.swap_remove(name);
    }
    let (mut states, mut transitions) = (IndexSet::new(), Vec::new());
    for Statement { offset, names, attributes } in statements {
        if names[0].starts_with("__start")
            || (markers.contains(&names[0])
                && (names.len() == 1 || labels_of(attributes.get("label")).is_empty()))
        {
            continue;
        }
        let numbers: Vec<_> = names.iter().map(|name| states.insert_full(name.clone()).0).collect();
        for &pair in numbers.array_windows() {
            let labels = labels_of(attributes.get("label"));
            if labels.is_empty() {
                return Err((*offset, format!("the edge from {} has no label", quote(&names[0]))));
            }
            transitions.extend(labels.into_iter().map(|(input, output)| Transition {
                offset: *offset,
                states: pair,
                input,
                output,
            }));
        }
    }
    tabulate(states, &transitions, statements.first().map_or(0, |statement| statement.offset))
}

fn tabulate(
    states: IndexSet<String>,
    transitions: &[Transition],
    offset: usize,
) -> Result<Automaton, Fault> {
    let mut letters: IndexSet<String> =
        transitions.iter().map(|transition| transition.input.clone()).collect();
    // Numbers go by their values, so that a table keeps its letters.
    letters.sort_by_cached_key(|name| (name.parse::<u64>().unwrap_or(u64::MAX), name.clone()));
    check_size(letters.len() as u128, states.len() as u128)
        .map_err(|error| (offset, error.to_string()))?;
    let (mut table, mut outputs) =
        (vec![(NOWHERE, 0); letters.len() * states.len()], IndexSet::from([&None]));
    for Transition { offset, states: [from, to], input, output } in transitions {
        let entry = &mut table
            [from * letters.len() + letters.get_index_of(input).expect("it was collected")];
        let new = (*to as u32, outputs.insert_full(output).0 as u32);
        if entry.0 != NOWHERE && *entry != new {
            return Err((
                *offset,
                format!(
                    "the machine is nondeterministic: {} has a second transition on {}",
                    quote(&states[*from]),
                    quote(input)
                ),
            ));
        }
        *entry = new;
    }
    let (targets, numbers) = table.into_iter().unzip();
    let mut automaton = Automaton::unchecked(letters.len(), targets);
    automaton.labels =
        Some(Arc::new(Labels { states, letters, outputs: (outputs.len() > 1).then_some(numbers) }));
    Ok(automaton)
}

/// The inputs of an edge, each with its output.
fn labels_of(label: Option<&Token>) -> Vec<(String, Option<String>)> {
    let plain = |text: &str| html_escape::decode_html_entities(text.trim()).into_owned();
    let split = |line: &str| {
        let halves = line.split_once(" / ").or_else(|| line.split_once('/'));
        halves.map_or((plain(line), None), |(input, output)| (plain(input), Some(plain(output))))
    };
    let labels: Vec<_> = match label {
        Some(Token::Id(text)) => text.lines().map(split).collect(),
        Some(Token::Html(html)) => match &rows_of(html)[..] {
            // LearnLib joins the edges that share an output: `a | b<br/>output`.
            [row] if row.len() > 1 && !row[0].contains('/') => {
                let output = plain(
                    &row[1..]
                        .iter()
                        .skip_while(|cell| *cell == "/")
                        .cloned()
                        .collect::<Vec<_>>()
                        .join(" "),
                );
                row[0].split(" | ").map(|input| (plain(input), Some(output.clone()))).collect()
            }
            rows if rows.iter().any(|row| row.len() > 1 && !row[0].contains('/')) => rows
                .iter()
                .map(|row| (plain(&row[0]), row[1..].last().map(|output| plain(output))))
                .collect(),
            rows => rows.iter().flatten().map(|line| split(line)).collect(),
        },
        _ => Vec::new(),
    };
    labels.into_iter().filter(|(input, _)| !input.is_empty()).collect()
}

/// The texts of an HTML label. Table rows part them into rows, and cells and line breaks within one.
fn rows_of(html: &str) -> Vec<Vec<String>> {
    let mut rows = vec![vec![String::new()]];
    for piece in format!(">{html}").split('<') {
        let (tag, text) = piece.split_once('>').unwrap_or(("", piece));
        match tag.to_lowercase().split([' ', '/']).next() {
            Some("tr") => rows.push(vec![String::new()]),
            Some("td" | "br") => {
                rows.last_mut().into_iter().for_each(|row| row.push(String::new()))
            }
            _ => {}
        }
        rows.last_mut().and_then(|row| row.last_mut()).into_iter().for_each(|cell| *cell += text);
    }
    let filled = |row: Vec<String>| {
        row.iter()
            .map(|cell| cell.trim().to_owned())
            .filter(|cell| !cell.is_empty())
            .collect::<Vec<_>>()
    };
    rows.into_iter().map(filled).filter(|row| !row.is_empty()).collect()
}

impl Automaton {
    /// Writes the automaton in Graphviz's DOT, without outputs.
    pub fn write_dot(&self, mut target: impl Write) -> Result<()> {
        let name = |state| quote_for_dot(&self.state_name(state));
        let states = 0..self.states() as u32;
        writeln!(target, "digraph {{\n  node [shape=circle];")?;
        states.clone().try_for_each(|state| writeln!(target, "  {};", name(state)))?;
        for (from, letter) in
            states.flat_map(|from| self.alphabet().map(move |letter| (from, letter)))
        {
            if self.step(from, letter) != NOWHERE {
                writeln!(
                    target,
                    "  {} -> {} [label={}];",
                    name(from),
                    name(self.step(from, letter)),
                    quote_for_dot(&self.letter_name(letter))
                )?;
            }
        }
        Ok(writeln!(target, "}}")?)
    }
}
