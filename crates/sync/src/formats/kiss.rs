//! KISS2, in which inputs and outputs are rows of bits, and the KISS of automata learning, whose
//! lines are `state -- input / output -> state`.

use indexmap::IndexMap;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use crate::automaton::{Automaton, Builder, MAX_LETTERS, bits_agree};

const MAX_BITS: usize = 1024;
/// The lines that may be looked at while inputs that act alike are found.
const MAX_MATCHES: usize = 1 << 26;

/// Whether `start`, in lower case, is the start of such a file.
pub fn begins(start: &str) -> bool {
    lines(start)
        .take(16)
        .any(|(_, line)| line.split_whitespace().next() == Some(".i") || arrow_line(line).is_some())
}

pub fn read(name: &str, text: &str) -> Result<Automaton> {
    if lines(text).all(|(_, line)| arrow_line(line).is_none()) {
        return tabulate(name, &read_rows(name, lines(text))?);
    }
    // Titles may stand above, but a spoilt transition is none.
    let is_title =
        |line: &str| !line.contains("->") && (!line.contains("--") || !line.contains('/'));
    read_arrows(name, lines(text).skip_while(|(_, line)| is_title(line)))
}

/// The lines that say something, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines().map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// The two states, the input and the output.
fn arrow_line(line: &str) -> Option<[&str; 4]> {
    let (from, rest) = line.split_once("--")?;
    let (label, to) = rest.rsplit_once("->")?;
    let (input, output) = label.split_once(" / ").or_else(|| label.split_once('/'))?;
    Some([from, to, input, output].map(str::trim))
        .filter(|[from, to, input, _]| [from, to, input].iter().all(|name| !name.is_empty()))
}

fn read_arrows<'a>(name: &str, lines: impl Iterator<Item = (usize, &'a str)>) -> Result<Automaton> {
    let mut builder = Builder::default();
    for (number, line) in lines {
        let expected = "expected `state -- input / output -> state`";
        arrow_line(line)
            .ok_or_else(|| Error::input(format!("{expected}, not {}", quote(line))))
            .and_then(|[from, to, input, output]| {
                builder.transition([from, to], input, Some(output))
            })
            .map_err(|error| error.at(format_args!("{name}:{number}")))?;
    }
    builder.finish().map_err(|error| error.at(name))
}

/// A line of KISS2.
struct Row<'a> {
    number: usize,
    input: &'a str,
    /// None stands for every state.
    from: Option<&'a str>,
    /// None leaves the target open.
    to: Option<&'a str>,
    output: &'a str,
}

/// What `.i`, `.o` and `.p` say.
#[derive(Default)]
struct Header {
    inputs: Option<usize>,
    outputs: Option<usize>,
    rows: Option<usize>,
}

fn read_rows<'a>(
    name: &str,
    lines: impl Iterator<Item = (usize, &'a str)>,
) -> Result<Vec<Row<'a>>> {
    let mut header = Header::default();
    let mut rows = Vec::new();
    let mut has_ended = false;
    for (number, line) in lines.skip_while(|(_, line)| !line.starts_with('.')) {
        let at_line = |error: Error| error.at(format_args!("{name}:{number}"));
        let words = Vec::from_iter(line.split('#').next().unwrap_or(line).split_whitespace());
        let count = |most: usize| {
            let count = words.get(1).and_then(|word| word.parse().ok());
            let expected = || Error::input(format!("{} needs a number up to {most}", words[0]));
            count.filter(|&count| count <= most).map(Some).ok_or_else(expected).map_err(at_line)
        };
        match words[0].to_lowercase().as_str() {
            ".i" if !rows.is_empty() => {
                let error =
                    Error::input("a second machine starts here, and a KISS2 file may hold one");
                return Err(at_line(error));
            }
            _ if has_ended => {}
            ".i" => header.inputs = count(MAX_BITS)?,
            ".o" if rows.is_empty() => header.outputs = count(MAX_BITS)?,
            ".p" => header.rows = count(u32::MAX as usize)?,
            ".e" | ".end" | ".end_kiss" => has_ended = true,
            // The reset state, codes and names of signals do not change the machine.
            word if word.starts_with('.') => {}
            _ => rows.push(header.row(number, &words).map_err(at_line)?),
        }
    }
    match header.rows {
        _ if rows.is_empty() => Err(Error::input("there is no transition in it").at(name)),
        Some(promised) if rows.len() < promised => {
            let found = rows.len();
            Err(Error::input(format!("it ends after {found} of the {promised} lines of `.p`"))
                .at(name))
        }
        _ => Ok(rows),
    }
}

impl Header {
    fn row<'a>(&self, number: usize, words: &[&'a str]) -> Result<Row<'a>> {
        let (inputs, outputs) = self
            .inputs
            .zip(self.outputs)
            .ok_or_else(|| Error::input("`.i` and `.o` must come before the transitions"))?;
        let (input, from, to, output) = match (words, outputs) {
            (&[input, from, to], 0) => (input, from, to, ""),
            (&[input, from, to, output], _) => (input, from, to, output),
            _ => {
                let line = quote(&words.join(" "));
                return Err(Error::input(format!(
                    "expected input, state, state and output, not {line}"
                )));
            }
        };
        for (bits, width, what) in [(input, inputs, "input"), (output, outputs, "output")] {
            if bits.len() != width || bits.contains(|c| !matches!(c, '0' | '1' | '-')) {
                let bits = quote(bits);
                return Err(Error::input(format!(
                    "the {what} {bits} is not {width} of 0, 1 and -"
                )));
            }
        }
        let state = |name| Some(name).filter(|name| !matches!(*name, "*" | "-" | "ANY"));
        Ok(Row { number, input, from: state(from), to: state(to), output })
    }
}

fn tabulate(name: &str, rows: &[Row]) -> Result<Automaton> {
    let at_row = |row: &Row, error: Error| error.at(format_args!("{name}:{}", row.number));
    let mut builder = Builder::default();
    builder.has_open_bits = rows.iter().any(|row| row.output.contains('-'));
    let mut states = IndexMap::<&str, Option<(&Row, String)>>::new();
    for row in rows {
        for state in row.from.into_iter().chain(row.to) {
            builder.state(state, None).map_err(|error| at_row(row, error))?;
            states.entry(state).or_default();
        }
    }
    for (input, matching) in letters(rows).map_err(|error| error.at(name))? {
        for row in matching.iter().map(|&place| &rows[place as usize]) {
            let place = row.from.and_then(|from| states.get_index_of(from));
            let sources = place.map_or(0..states.len(), |place| place..place + 1);
            for (from, known) in &mut states[sources] {
                *known = Some(
                    overlay(known.take(), row, from, &input).map_err(|error| at_row(row, error))?,
                );
            }
        }
        for (from, known) in &mut states {
            if let Some((row @ Row { to: Some(to), .. }, output)) = known.take() {
                builder
                    .transition([from, to], &input, Some(&output))
                    .map_err(|error| at_row(row, error))?;
            }
        }
    }
    builder.finish().map_err(|error| error.at(name))
}

/// The row that names the target, and all that is known of the output, once `row` applies too.
fn overlay<'a>(
    known: Option<(&'a Row<'a>, String)>,
    row: &'a Row<'a>,
    state: &str,
    input: &str,
) -> Result<(&'a Row<'a>, String)> {
    let Some((earlier, output)) = known else { return Ok((row, row.output.to_owned())) };
    let targets_differ = earlier.to.zip(row.to).is_some_and(|(one, other)| one != other);
    if targets_differ || !bits_agree(&output, row.output) {
        return Err(Error::input(format!(
            "the machine is nondeterministic: line {} gives {} another transition on {input}",
            earlier.number,
            quote(state)
        )));
    }
    let known_bit = |(one, other)| if one == '-' { other } else { one };
    let output = output.chars().zip(row.output.chars()).map(known_bit).collect();
    Ok((if earlier.to.is_some() { earlier } else { row }, output))
}

/// The inputs, each with the places of the rows that it matches. If there are too many to be
/// letters, the least stands for all that match the same rows.
fn letters(rows: &[Row]) -> Result<Vec<(String, Vec<u32>)>> {
    let width = rows[0].input.len();
    let keeps_all = width <= MAX_LETTERS.ilog2() as usize;
    let mut starts = vec![(String::new(), Vec::from_iter(0..rows.len() as u32))];
    let mut matches = 0;
    for place in 0..width {
        let mut longer = IndexMap::new();
        for ((start, matching), bit) in starts.iter().flat_map(|start| [(start, '0'), (start, '1')])
        {
            matches += matching.len() + width;
            if matches > MAX_MATCHES {
                return Err(Error::limit(format!("its {width} inputs act in too many ways")));
            }
            let fits = |&row: &u32| {
                [bit as u8, b'-'].contains(&rows[row as usize].input.as_bytes()[place])
            };
            let matching = Vec::from_iter(matching.iter().copied().filter(fits));
            let key = (keeps_all.then_some(longer.len()), matching);
            longer.entry(key).or_insert_with(|| format!("{start}{bit}"));
        }
        starts = longer.into_iter().map(|((_, matching), start)| (start, matching)).collect();
    }
    Ok(starts)
}
