//! A pattern's rule, whose file may be part of the pattern's.
//!
//! In RLE it follows the cells, as people post it. Other formats have it in comments.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use statemill_runtime::message::field;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::notes::labelled_rule;
use super::titles::is_rle_header;
use crate::pattern::{Declared, Header, Pattern};
use crate::rule::Rule;
use crate::rule::file::{MAX_FILE_BYTES, Sections};
use crate::rule::finder::Finder;
use crate::rule::suffix::Suffix;

/// What follows the sign of a comment that holds a line of a rule file.
pub const MARK: char = '|';

/// Reads the rest of `text`, and keeps it from the start of a rule file on.
pub fn read_after_cells(text: &mut Text, header: &mut Header) -> Result<()> {
    while let Some(byte) = text.skip_while(|byte| byte.is_ascii_whitespace())? {
        if byte == b'@' && Sections::start_at(&text.rest_of_line()?) {
            let line = text.position().line;
            header.declared.file = Some((line, text.read_to_string(MAX_FILE_BYTES)?));
            break;
        }
        note_left_out(text, header)?;
        text.skip_while(|byte| byte != b'\n')?;
    }
    Ok(())
}

/// Takes note that the rest of this line, after the pattern's end, will not be kept.
pub fn note_left_out(text: &mut Text, header: &mut Header) -> Result<()> {
    header.has_more = true;
    if !text.peek()?.is_some_and(|byte| b"xXrR".contains(&byte)) {
        return Ok(());
    }
    let line = text.rest_of_line()?;
    if let Some(rule) = labelled_rule(&line) {
        header.declared.mentioned.get_or_insert((text.position().line, rule.into()));
    } else if is_rle_header(&line) {
        let note =
            format!("{}: it holds several patterns, and only the first is read", text.name());
        if !header.warnings.contains(&note) {
            header.warnings.push(note);
        }
    }
    Ok(())
}

/// Keeps a `line` of a rule file, which stands in the comment that `text` is at.
pub fn keep_line(text: &Text, header: &mut Header, line: &str) -> Result<()> {
    let (_, file) = header.declared.file.get_or_insert((text.position().line, String::new()));
    file.extend([line, "\n"]);
    if file.len() > MAX_FILE_BYTES {
        let why = format!("its rule is longer than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::limit(why).at(text.name()));
    }
    Ok(())
}

/// Writes the lines of a rule's `file` as comments that start with `sign`.
pub fn write_comments(file: &str, sign: char, target: &mut impl Write) -> Result<()> {
    Ok(file.lines().try_for_each(|line| writeln!(target, "{sign}{MARK} {line}"))?)
}

/// Finds the rule of a file that has been read to its end.
pub fn settle(header: &mut Header) {
    let Declared { rule, file, beside, overruled, mentioned, .. } =
        std::mem::take(&mut header.declared);
    // Comments often speak of other rules, which only matters if nothing else names one.
    let rival = overruled.or(mentioned.filter(|_| rule.is_none() && file.is_none()));
    find_rule(header, rule, file, &beside);
    if let (Some((line, rival)), Ok(own)) = (rival, &header.rule)
        && let own = own.clone().unwrap_or_default()
        && Rule::of_name(&rival).is_some_and(|rival| rival.dynamics != own.dynamics)
    {
        let why = format!(
            "this line names the rule {}, but the pattern would run under `{own}`",
            quote(&rival)
        );
        header.rule = Err(Error::input(why)
            .at(format_args!("{}:{line}", header.name))
            .with_help(format!("say which with {}", field("rule"))));
    }
}

fn find_rule(
    header: &mut Header,
    rule: Option<(u64, String)>,
    file: Option<(u64, String)>,
    beside: &[(String, String)],
) {
    let name = &header.name;
    let sections = file.as_ref().map(|(line, text)| Sections::new(name, *line, text));
    let wanted = rule.as_ref().and_then(|(_, rule)| Some(rule.split(':').next()?.trim()));
    let names = [wanted, wanted.and_then(Suffix::split).map(|(base, _)| base)];
    let is_named = |it: &Sections| {
        names
            .iter()
            .flatten()
            .any(|wanted| it.name().is_some_and(|own| own.eq_ignore_ascii_case(wanted)))
    };
    let beside = beside.iter().map(|(name, text)| Sections::new(name, 1, text)).filter(is_named);
    let sections = sections.into_iter().chain(beside).find(Sections::define_a_rule);
    let own = sections.map(|it| it.parse(name).map(Arc::new));
    let own = match own.transpose() {
        Ok(own) => own,
        Err(error) => return header.rule = Err(error),
    };
    let lines = |text: &str| text.lines().filter(|line| !line.trim().is_empty()).count();
    let kept = own.as_ref().map_or(0, |own| lines(&own.text));
    header.has_more |= file.as_ref().is_some_and(|(_, text)| lines(text) > kept);
    let (line, text) = match (rule, &own) {
        (Some(_), None) if matches!(header.rule, Ok(Some(_))) => return,
        (Some(rule), _) => rule,
        (None, Some(own)) => (1, own.name.clone()),
        (None, None) => return,
    };
    let found = Finder { pattern: Path::new(name), own }.declared(&text);
    header.rule = found.map(Some).map_err(|error| error.at(format_args!("{name}:{line}")));
}

impl Pattern {
    /// Parses `text` as a [`Rule`], which may also be this pattern's own or lie beside its file.
    pub fn find_rule(&self, text: &str) -> Result<Rule> {
        let own = self.header.rule.clone().ok().flatten().and_then(|rule| rule.file);
        Finder { pattern: Path::new(&self.header.name), own }.given(text)
    }
}
