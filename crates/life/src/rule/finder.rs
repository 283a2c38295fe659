//! From a rule's text to the rule: a notation, a name that is built in, or a file.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::file::{RuleFile, Sections};
use super::folders::{self, Folders};
use super::suffix::Suffix;
use super::{Rule, life_like, named, parse_notation};
use crate::topology::Topology;

const EXAMPLES: &str = "rules look like B3/S23, B2-a/S12, B2/S34H, MAP..., 345/2/4, \
                        R5,C0,M1,S34..58,B34..45,NM, W30, HighLife or B36/S23History";

pub struct Finder<'a> {
    /// The pattern's file, or an empty path.
    pub pattern: &'a Path,
    /// The rule file that came with the pattern.
    pub own: Option<Arc<RuleFile>>,
}

impl Finder<'_> {
    /// What a user typed, which may also be a path, or a rule file's text after the rule's name.
    pub fn given(&self, text: &str) -> Result<Rule> {
        if let Some(start) = text.find("@RULE").filter(|&start| Sections::start_at(&text[start..]))
        {
            let (head, file) = text.split_at(start);
            let own = Arc::new(Sections::new("the rule", 1, file).parse("the rule")?);
            let name = if head.trim().is_empty() { own.name.clone() } else { head.into() };
            return Finder { own: Some(own), ..*self }.declared(&name);
        }
        let (path, grid) = match text.rsplit_once(':') {
            Some((path, grid)) if !grid.contains(['/', '\\', '.']) => (path, &text[path.len()..]),
            _ => (text, ""),
        };
        let path = Path::new(path.trim());
        let is_path = match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("rule") => true,
            Some(_) => path.is_file(),
            None => path.is_absolute() && path.exists() && Rule::of_notation(text).is_none(),
        };
        if !is_path {
            return self.declared(text);
        }
        let rule = Rule::of_file(Arc::new(Folders::around(self.pattern).read(path)?));
        Ok(Rule { topology: Topology::of_rule(grid)?, ..rule })
    }

    /// What a pattern's file says. It can name a rule file, but not the folder of one.
    pub fn declared(&self, text: &str) -> Result<Rule> {
        let compact: String = text.split_whitespace().collect();
        let (body, _) = compact.split_once(':').unwrap_or((&compact, ""));
        let refuse =
            |why: String| Error::input(format!("cannot run the rule {}: {why}", quote(body)));
        let mut found = self.find(body)?;
        let split = Suffix::split(body);
        if let (None, Some((base, suffix))) = (&found, split) {
            found =
                self.find(base)?.map(|it| it.with_suffix(suffix)).transpose().map_err(refuse)?;
        }
        if let Some(rule) = found {
            return Ok(Rule { topology: Topology::of_rule(text)?, ..rule });
        }
        let why = parse_notation(split.map_or(body, |(base, _)| base)).err().unwrap_or_default();
        if body.contains(',') || !folders::is_plain_name(body) {
            return Err(refuse(why).with_help(EXAMPLES));
        }
        let why = if why == life_like::UNKNOWN { why } else { format!("as a notation, {why}") };
        Err(refuse(format!("{why}, and {}", self.places_sought(body))).with_help(format!(
            "give the file's path with {}, or list its folder in {}; other {EXAMPLES}",
            field("rule"),
            folders::VARIABLE
        )))
    }

    /// A user's own file comes before a common name, and that before a file of Golly's.
    fn find(&self, name: &str) -> Result<Option<Rule>> {
        if let Some(own) = self.own.as_ref().filter(|own| own.name.eq_ignore_ascii_case(name)) {
            return Ok(Some(Rule::of_file(own.clone())));
        }
        if let Some(rule) = Rule::of_notation(name) {
            return Ok(Some(rule));
        }
        let folders = Folders::around(self.pattern);
        let of_file = |file| Rule::of_file(Arc::new(file));
        if let Some(file) = folders.find(&folders.users, name)? {
            return Ok(Some(of_file(file)));
        }
        if let Some(notation) = named::common(name) {
            return Ok(Rule::of_notation(notation));
        }
        Ok(folders.find(&folders.gollys, name)?.map(of_file))
    }

    fn places_sought(&self, name: &str) -> String {
        let folders = Folders::around(self.pattern);
        let places: Vec<_> =
            folders.all().map(|folder| format!("`{}`", folder.display())).collect();
        let own = match &self.own {
            Some(own) => format!("; the rule after the pattern is {}", quote(&own.name)),
            None => String::new(),
        };
        let file = quote(&format!("{name}.rule"));
        format!("no table was found in {file} in any of {}{own}", places.join(", "))
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Finder { pattern: Path::new(""), own: None }.given(text)
    }
}
