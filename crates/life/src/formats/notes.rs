//! The name, author and comments in a file, as each format spells them.

use std::io::Write;

use statemill_runtime::Result;
use statemill_runtime::text::{LOOKAHEAD, Text};

use crate::pattern::{Header, Note};
use crate::rule::Rule;

/// Far more than any collection's longest essay.
const MAX_NOTES: usize = 10_000;

/// Keeps what a comment `line` says, which gives no rule, place or generation.
pub fn keep(text: &Text, header: &mut Header, line: &str) {
    let (label, words) = line.split_once([' ', '\t']).unwrap_or_default();
    let rule = if label.eq_ignore_ascii_case("#r") { Some(words) } else { labelled_rule(words) };
    if let Some(rule) = rule.filter(|rule| Rule::of_name(rule).is_some()) {
        header.declared.mentioned.get_or_insert((text.position().line, rule.into()));
    }
    let after = |label: &str| {
        let (start, rest) = line.split_at_checked(label.len())?;
        // An indentation beyond the first space may be part of a table or a picture.
        let rest = rest.strip_prefix([' ', '\t']).unwrap_or(rest);
        start.eq_ignore_ascii_case(label).then(|| rest.to_owned())
    };
    let any_of = |labels: &[&str]| labels.iter().find_map(|label| after(label));
    let note = (any_of(&["#N ", "#N\t", "!Name:"]).map(Note::Name))
        .or_else(|| any_of(&["#O ", "#O\t", "!Author:"]).map(Note::Author))
        .or_else(|| any_of(&["#C", "#D", "# ", "!"]).map(Note::Comment));
    let is_structure = |rest: &str| {
        let label = rest.split_whitespace().next().unwrap_or_default();
        ["", "N", "O", "R", "Life", "SQUARES"].iter().any(|known| known.eq_ignore_ascii_case(label))
    };
    let unlabelled = line.strip_prefix('#').filter(|rest| !is_structure(rest));
    if let Some(note) = note.or(unlabelled.map(|rest| Note::Comment(rest.into()))) {
        add(text, header, note);
    }
    header.has_more |= line.len() >= LOOKAHEAD;
}

pub fn add(text: &Text, header: &mut Header, note: Note) {
    if header.notes.len() < MAX_NOTES {
        header.notes.push(note);
    } else if !std::mem::replace(&mut header.has_more, true) {
        let name = text.name();
        header.warnings.push(format!("{name}: only its first {MAX_NOTES} comments are kept"));
    }
}

/// What follows the label in `Rule: B3/S23` or `rule = Life`.
pub fn labelled_rule(line: &str) -> Option<&str> {
    let (label, rule) = line.split_once([':', '='])?;
    let rule = rule.trim().trim_end_matches([',', ';']);
    (label.trim().eq_ignore_ascii_case("rule") && !rule.is_empty()).then_some(rule)
}

/// The labels of the name, the author and a comment in RLE and macrocell files.
pub const HASH_LABELS: [&str; 3] = ["#N", "#O", "#C"];
pub const PLAINTEXT_LABELS: [&str; 3] = ["!Name:", "!Author:", "!"];

/// The space after each label keeps a comment from being read as a rule or a position.
pub fn write(notes: &[Note], labels: [&str; 3], target: &mut impl Write) -> Result<()> {
    for note in notes {
        let line = match note {
            Note::Name(text) => format!("{} {text}", labels[0]),
            Note::Author(text) => format!("{} {text}", labels[1]),
            Note::Comment(text) => format!("{} {text}", labels[2]),
        };
        writeln!(target, "{}", line.trim_end())?;
    }
    Ok(())
}
