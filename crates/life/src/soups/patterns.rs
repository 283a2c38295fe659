//! Users' own patterns, from which a search can make its soups.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use statemill_runtime::files::Files;
use statemill_runtime::message::field;
use statemill_runtime::stored::fingerprint;
use statemill_runtime::{Error, Result};

use super::shape::{Cell, append};
use crate::formats::several;
use crate::pattern::Pattern;
use crate::rule::Rule;

/// Coordinates stay within 32 bits, however far a soup spreads.
const MAX_COORDINATE: i32 = 1 << 28;
/// Of all the patterns of a list, which then takes 3 GiB.
const MAX_CELLS: usize = 1 << 28;

/// Patterns in an order, each at its own position. A [`crate::Search`] takes one from each list.
///
/// ```
/// let list = statemill_life::PatternList::read("two", "2o$2o!\n3o!".as_bytes())?;
/// assert_eq!(list.len(), 2);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct PatternList(Arc<Contents>);

#[derive(Serialize, Deserialize)]
struct Contents {
    name: String,
    cells: Vec<Cell>,
    /// Where each pattern starts among them, and where the last ends.
    starts: Vec<u32>,
    /// The rule that its patterns name, if any do, or else why there is not just one.
    #[serde(with = "declared")]
    rule: Result<Option<Rule>>,
}

impl PatternList {
    /// The list of `patterns`, of which there must be some.
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a Pattern>) -> Result<Self> {
        let mut contents = Contents::new("the list of patterns");
        patterns.into_iter().try_for_each(|pattern| contents.push(pattern))?;
        contents.finish()
    }

    /// Reads RLE patterns that follow one another, or one pattern of any format.
    pub fn read(name: &str, source: impl Read) -> Result<Self> {
        let mut contents = Contents::new(name);
        several::read(name, source, |pattern| contents.push(&pattern))?;
        contents.finish()
    }

    /// Reads the input at `path`.
    #[doc(hidden)]
    pub fn open(files: &Files, path: &Path) -> Result<Self> {
        let (name, source) = files.open(path)?;
        Self::read(&name, source)
    }

    /// The number of patterns.
    #[expect(clippy::len_without_is_empty, reason = "it never is")]
    pub fn len(&self) -> u64 {
        self.0.starts.len() as u64 - 1
    }

    /// The one rule that the patterns of `lists` name, if any do.
    pub(crate) fn rule_of(lists: &[Self]) -> Result<Option<Rule>> {
        lists.iter().try_fold(None, |rule, list| agreed(rule, &list.0.rule, &list.0.name))
    }

    pub(crate) fn fingerprint(&self) -> String {
        fingerprint([
            bytemuck::cast_slice::<_, u8>(self.starts()),
            bytemuck::cast_slice(self.cells()),
        ])
    }

    pub(super) fn cells(&self) -> &[Cell] {
        &self.0.cells
    }

    pub(super) fn starts(&self) -> &[u32] {
        &self.0.starts
    }

    pub(super) fn get(&self, number: usize) -> &[Cell] {
        &self.cells()[self.starts()[number] as usize..self.starts()[number + 1] as usize]
    }

    pub(super) fn name(&self) -> &str {
        &self.0.name
    }

    /// The list with only the cells that a History rule takes to be alive.
    pub(super) fn without_marks(&self) -> Self {
        let mut contents = Contents::new(self.name());
        for number in 0..self.len() as usize {
            let alive = self.get(number).iter().filter(|[.., state]| state % 2 == 1);
            contents.cells.extend(alive.map(|&[x, y, _]| [x, y, 1]));
            contents.starts.push(contents.cells.len() as u32);
        }
        Self(Arc::new(contents))
    }
}

impl Contents {
    fn new(name: &str) -> Self {
        Self { name: name.into(), cells: Vec::new(), starts: vec![0], rule: Ok(None) }
    }

    fn push(&mut self, pattern: &Pattern) -> Result<()> {
        let bounds = pattern.bounding_box().unwrap_or_default();
        let is_near = (0..2).all(|axis| {
            let first = bounds.first()[axis];
            first.abs().max(first + bounds.size()[axis] as i128) <= MAX_COORDINATE.into()
        });
        let room = (MAX_CELLS - self.cells.len()).min(MAX_CELLS - self.starts.len()) as u128;
        if !is_near || pattern.population().to_u128().is_none_or(|cells| cells >= room) {
            return Err(Error::limit(format!(
                "a list may have 2^{} patterns and cells, none further than 2^{} from the origin",
                MAX_CELLS.ilog2(),
                MAX_COORDINATE.ilog2()
            ))
            .at(&self.name));
        }
        append(&pattern.cells, &mut self.cells)?;
        self.starts.push(self.cells.len() as u32);
        if let Ok(rule) = &mut self.rule {
            let is_named = !matches!(pattern.header.rule, Ok(None));
            let own = is_named.then(|| pattern.rule()).transpose();
            self.rule = agreed(rule.take(), &own, &self.name);
        }
        Ok(())
    }

    fn finish(self) -> Result<PatternList> {
        if self.starts.len() < 2 {
            return Err(Error::input("there is no pattern in it").at(&self.name));
        }
        Ok(PatternList(Arc::new(self)))
    }
}

/// The rule of some patterns, with that of more from the list `name`. A History rule takes in the
/// patterns of its own base.
fn agreed(known: Option<Rule>, more: &Result<Option<Rule>>, name: &str) -> Result<Option<Rule>> {
    let (known, more) = match (known, more.clone()?) {
        (Some(known), Some(more)) => (known, more),
        (known, more) => return Ok(known.or(more)),
    };
    let base = |rule: &Rule| rule.without_history().unwrap_or_else(|| rule.clone()).to_string();
    if known.to_string() != more.to_string() && base(&known) != base(&more) {
        return Err(Error::input(format!("the patterns name the rules `{known}` and `{more}`"))
            .at(name)
            .with_help(format!("say which with {}", field("rule"))));
    }
    Ok(Some(if more.states() > known.states() { more } else { known }))
}

impl fmt::Debug for PatternList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} patterns)", self.name(), self.len())
    }
}

impl Serialize for PatternList {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(target)
    }
}

impl<'de> Deserialize<'de> for PatternList {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let contents = Contents::deserialize(source)?;
        let is_sound = |&[x, y, state]: &Cell| {
            x.unsigned_abs().max(y.unsigned_abs()) <= MAX_COORDINATE as u32 && state > 0
        };
        if !contents.starts.is_sorted()
            || contents.starts.last().is_some_and(|&end| end as usize != contents.cells.len())
            || !contents.cells.iter().all(is_sound)
        {
            return Err(de::Error::custom("the list of patterns is damaged"));
        }
        contents.finish().map_err(de::Error::custom)
    }
}

/// A list's rule as text.
mod declared {
    use super::*;

    type Declared = Result<Option<Rule>>;

    pub fn serialize<S: Serializer>(rule: &Declared, target: S) -> Result<S::Ok, S::Error> {
        let text = rule.as_ref().map(|rule| rule.as_ref().map(Rule::to_whole_text));
        text.map_err(Error::to_string).serialize(target)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Declared, D::Error> {
        let text = Result::<Option<String>, String>::deserialize(source)?;
        Ok(text.map_err(Error::input).and_then(|text| text.map(|text| text.parse()).transpose()))
    }
}
