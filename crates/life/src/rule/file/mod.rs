//! Golly's `.rule` files.

mod colours;
mod symmetries;
mod table;
mod tree;

use std::fmt::Display;
use std::sync::Arc;

use statemill_runtime::stored::fingerprint;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

pub use self::colours::Colours;
use super::dynamics::Dynamics;

pub const MAX_FILE_BYTES: usize = 64 << 20;
const START: &str = "@RULE";

#[derive(Debug, PartialEq, Eq)]
pub struct RuleFile {
    pub name: String,
    pub dynamics: Arc<Dynamics>,
    pub colours: Colours,
    /// The sections that matter here, to be saved with a pattern.
    pub text: String,
    /// Of the table or the tree, without comments.
    pub sha256: String,
}

/// A line that has more than a comment, and its place.
#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    source: &'a str,
    number: u64,
}

impl Line<'_> {
    fn place(self) -> String {
        format!("{}:{}", self.source, self.number)
    }

    fn error(self, message: impl Display) -> Error {
        Error::input(message).at(self.place())
    }

    /// The key and the value of a line such as `n_states:4` or `num_states=4`.
    fn setting(&self) -> Option<(String, &str)> {
        let (key, value) = self.text.split_once([':', '='])?;
        Some((key.trim().to_ascii_lowercase(), value.trim()))
    }
}

/// A line that starts with `@`, and those up to the next.
struct Section<'a> {
    heading: Line<'a>,
    body: Vec<&'a str>,
}

impl<'a> Section<'a> {
    fn is(&self, label: &str) -> bool {
        self.heading.text.split_whitespace().next() == Some(label)
    }

    fn lines(&self) -> impl Iterator<Item = Line<'a>> {
        let numbered = (self.heading.number + 1..).zip(&self.body).map(|(number, &text)| {
            let text = text.split_once('#').map_or(text, |(before, _)| before).trim();
            Line { text, number, ..self.heading }
        });
        numbered.filter(|line| !line.text.is_empty())
    }

    fn to_text(&self) -> String {
        let lines = [&self.heading.text].into_iter().chain(&self.body);
        lines.flat_map(|line| [line.trim_end(), "\n"]).collect()
    }
}

/// The sections of a rule file, not yet understood.
pub struct Sections<'a>(Vec<Section<'a>>);

impl<'a> Sections<'a> {
    /// `text` starts on line `first_line` of what messages call `source`.
    pub fn new(source: &'a str, first_line: u64, text: &'a str) -> Self {
        let mut sections = Vec::<Section>::new();
        for (number, line) in (first_line..).zip(text.lines()) {
            let label = line.trim().strip_prefix('@');
            if label.is_some_and(|label| label.starts_with(|c: char| c.is_ascii_uppercase())) {
                let heading = Line { text: line.trim(), source, number };
                sections.push(Section { heading, body: Vec::new() });
            } else if let Some(section) = sections.last_mut() {
                section.body.push(line);
            }
        }
        Self(sections)
    }

    /// Whether `line` is the first of a rule file.
    pub fn start_at(line: &str) -> bool {
        line.split_whitespace().next() == Some(START)
    }

    /// Of several sections of one kind, the first counts.
    fn find(&self, labels: &[&str]) -> Option<&Section<'a>> {
        self.0.iter().find(|section| labels.iter().any(|label| section.is(label)))
    }

    fn definition(&self) -> Option<&Section<'a>> {
        self.find(&["@TABLE", "@TREE"])
    }

    pub fn name(&self) -> Option<&'a str> {
        self.find(&[START])?.heading.text.split_whitespace().nth(1)
    }

    /// Some files only give another rule its colours or icons.
    pub fn define_a_rule(&self) -> bool {
        self.definition().is_some()
    }

    pub fn have_colours(&self) -> bool {
        self.find(&["@COLORS"]).is_some()
    }

    /// Adds the sections of `other`, which count where these lack them.
    pub fn fall_back_on(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn parse(&self, source: &str) -> Result<RuleFile> {
        let lacks = |what: &str| Error::input(format!("the rule has no {what}")).at(source);
        let (Some(start), Some(name)) = (self.find(&[START]), self.name()) else {
            return Err(lacks("line like `@RULE Name`"));
        };
        if name.contains(|c: char| c == ':' || c.is_control()) {
            return Err(start.heading.error(format!("{} cannot be a rule's name", quote(name))));
        }
        let definition = self.definition().ok_or_else(|| lacks("@TABLE and no @TREE"))?;
        let diagram =
            if definition.is("@TABLE") { table::read(definition) } else { tree::read(definition) }?;
        let colours = self.find(&["@COLORS"]);
        let kept = [Some(start), Some(definition), colours].into_iter().flatten();
        Ok(RuleFile {
            name: name.into(),
            colours: Colours::read(colours, diagram.states),
            dynamics: Arc::new(Dynamics::of_diagram(diagram)),
            text: kept.map(Section::to_text).collect(),
            sha256: fingerprint(definition.lines().flat_map(|line| [line.text, "\n"])),
        })
    }
}
