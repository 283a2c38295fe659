//! What the labels of edges and nodes say.

use std::rc::Rc;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::graph::Attributes;
use super::tokens::Value;

/// An input, with its output if it has one.
pub type Action = (String, Option<String>);

/// The label of an edge.
pub fn of_edge(attributes: &Attributes) -> Option<&Rc<Value>> {
    let is_empty = |label: &Value| matches!(label, Value::Text(text) if text.is_empty());
    attributes.get("label").filter(|label| !is_empty(label)).or(attributes.get("xlabel"))
}

/// The inputs in a label. Line breaks separate them, and so do commas outside brackets.
pub fn actions(label: &Value) -> Result<Vec<Action>> {
    match label {
        Value::Text(text) => of_text(text),
        Value::Html(html) => gathered(rows_of(html).iter().map(|row| of_row(row))),
    }
}

pub fn of_text(text: &str) -> Result<Vec<Action>> {
    gathered(text.lines().map(of_line))
}

fn gathered(groups: impl Iterator<Item = Result<Vec<Action>>>) -> Result<Vec<Action>> {
    let groups = groups.collect::<Result<Vec<_>>>()?;
    Ok(groups.into_iter().flatten().filter(|(input, _)| !input.is_empty()).collect())
}

/// The output of a state whose label is `state|output` or `state / output`.
pub fn state_output(attributes: &Attributes) -> Option<String> {
    let label = attributes.text("label").trim();
    let fields = label.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(label);
    let (_, output) =
        ["|", " / ", "/"].iter().find_map(|separator| fields.split_once(separator))?;
    Some(plain(output))
}

fn plain(text: &str) -> String {
    html_escape::decode_html_entities(text.trim()).into_owned()
}

/// `a, b`, or `a, b / x`, or `a / x, b / y`. Commas after the last slash are part of the output.
fn of_line(line: &str) -> Result<Vec<Action>> {
    let slash = if line.contains(" / ") { " / " } else { "/" };
    let pieces = split_outside_brackets(line, ",");
    let input_length = |piece: &str| {
        let halves = split_outside_brackets(piece, slash);
        (halves.len() > 1).then(|| halves[0].len())
    };
    let slashed = Vec::from_iter(
        (0..).zip(&pieces).filter_map(|(place, piece)| Some((place, input_length(piece)?))),
    );
    if slashed.is_empty() {
        return Ok(with_output(&pieces, None, line));
    }
    if slashed.array_windows().any(|[one, next]| one.0 + 1 != next.0) {
        return Err(Error::input(format!(
            "in {}, a comma may separate inputs or outputs",
            quote(line)
        ))
        .with_help("put each output on a line of its own"));
    }
    let mut actions = Vec::new();
    for (rank, &(place, length)) in slashed.iter().enumerate() {
        let start = if rank == 0 { 0 } else { place };
        let end = if rank + 1 == slashed.len() { pieces.len() } else { place + 1 };
        let inputs = [&pieces[start..place], &[&pieces[place][..length]]].concat();
        let output = &pieces[place..end].join(",")[length + slash.len()..];
        actions.extend(with_output(&inputs, Some(output.trim_end_matches([',', ' '])), ""));
    }
    Ok(actions)
}

/// If none of `inputs` says anything, as when the letter is a comma, the input is `whole`.
fn with_output(inputs: &[&str], output: Option<&str>, whole: &str) -> Vec<Action> {
    let inputs = if inputs.iter().all(|input| input.trim().is_empty()) { &[whole] } else { inputs };
    inputs.iter().map(|input| (plain(input), output.map(plain))).collect()
}

/// Brackets that do not pair up are only characters.
pub fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (offset, c) in text.char_indices() {
        depth += i64::from("([{".contains(c)) - i64::from(")]}".contains(c));
        if depth <= 0 && offset >= start && text[offset..].starts_with(separator) {
            pieces.push(&text[start..offset]);
            start = offset + separator.len();
        }
    }
    pieces.push(&text[start..]);
    if depth == 0 { pieces } else { text.split(separator).collect() }
}

/// Lines like any others, or else inputs and then an output. LearnLib separates those inputs by ` | `.
fn of_row(cells: &[String]) -> Result<Vec<Action>> {
    let [first, rest @ ..] = cells else { return Ok(Vec::new()) };
    if rest.is_empty() || first.contains('/') {
        return gathered(cells.iter().map(|line| of_line(line)));
    }
    let inputs = first.split(" | ").flat_map(|inputs| split_outside_brackets(inputs, ","));
    let output = rest[usize::from(rest[0] == "/")..].join(" ");
    Ok(with_output(&Vec::from_iter(inputs), Some(&output), first))
}

/// The texts of an HTML label. Each row of a table has those of its cells, or of its lines.
fn rows_of(html: &str) -> Vec<Vec<String>> {
    let mut rows = vec![Vec::new()];
    let mut cell = String::new();
    for piece in format!(">{html}<br>").split('<') {
        let (tag, text) = piece.split_once('>').unwrap_or(("", piece));
        let tag = tag.split([' ', '/']).next().unwrap_or(tag).to_lowercase();
        if matches!(&*tag, "tr" | "td" | "br") {
            let finished = Some(cell.trim().to_owned()).filter(|cell| !cell.is_empty());
            rows.last_mut().expect("there is always a row").extend(finished);
            cell.clear();
        }
        rows.extend((tag == "tr").then(Vec::new));
        cell += text;
    }
    rows
}
