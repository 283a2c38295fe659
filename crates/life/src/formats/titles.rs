//! Free text above a pattern, which must not hide cells or a rule.

use statemill_runtime::Result;
use statemill_runtime::text::{Position, Text, quote};

use super::notes;
use crate::pattern::{Header, Note};
use crate::rule::Rule;

/// A line that is neither a comment nor a header, and does not start the cells.
pub struct Title {
    pub position: Position,
    pub line: String,
}

impl Title {
    /// Keeps it as a comment, unless it may be the first row of cells written with `symbols`.
    pub fn keep(self, text: &Text, header: &mut Header, symbols: &str) -> Result<()> {
        let Self { position, line } = self;
        let marks = line.chars().filter(|c| !c.is_whitespace());
        let is_like_cells =
            2 * marks.clone().filter(|&c| symbols.contains(c)).count() >= marks.count();
        let tight = line.to_ascii_lowercase().replace([' ', '\t'], "");
        if is_like_cells || (tight.contains("x=") && tight.contains(",y=")) {
            let what = if is_like_cells { "a row of cells" } else { "a header" };
            let why = format!("{} may be a title, or {what} that cannot be read", quote(&line));
            let help = "mend it, or start it with `#C ` to make it a comment";
            return Err(text.error_at(position, why).with_help(help));
        }
        let words = line.split([' ', '\t', '(', ')', '[', ']', '=', ';', '"']);
        if let Some(rule) =
            words.map(|word| word.trim_matches([',', '.'])).find(|word| is_rule(word))
        {
            header.declared.mentioned.get_or_insert((position.line, rule.into()));
        }
        notes::add(text, header, Note::Comment(line));
        Ok(())
    }
}

/// Whether `word` can only be meant as a rule. `23/3` could be a date, and `B52` is an oscillator.
fn is_rule(word: &str) -> bool {
    word.contains(['b', 'B'])
        && word.contains(['s', 'S'])
        && word.contains(|c: char| c.is_ascii_digit())
        && Rule::of_notation(word).is_some()
}

pub fn is_rle_header(line: &str) -> bool {
    line.trim_start()
        .strip_prefix(['x', 'X'])
        .is_some_and(|rest| rest.trim_start().starts_with('='))
}
