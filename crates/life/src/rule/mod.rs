//! Rules, in the spellings that Golly reads.

pub(crate) mod diagram;
pub(crate) mod dynamics;
pub(crate) mod file;
pub(crate) mod finder;
mod folders;
mod hensel;
mod history;
mod investigator;
mod larger;
mod life_like;
mod named;
mod shapes;
pub(crate) mod suffix;
mod super_states;
mod von_neumann;
pub(crate) mod weights;

use std::fmt;
use std::sync::Arc;

use self::dynamics::{Dynamics, Orientation, Parsed};
use self::file::RuleFile;
use self::suffix::Suffix;
use crate::recent::Recent;
use crate::topology::Topology;

/// Far longer than any rule in use, and short enough that no list of totals makes a huge circuit.
const MAX_LENGTH: usize = 4096;

/// A rule and, after a colon, perhaps the grid that it runs on: `B3/S23`, `/2/3:T100,80`.
///
/// It is parsed from a notation, a name, the path of a `.rule` file, or the text of one.
///
/// ```
/// use statemill_life::Rule;
///
/// assert_eq!("HighLife:T64".parse::<Rule>()?.to_string(), "B36/S23:T64,64");
/// let table = "@RULE Drift\n@TABLE\nn_states:3\nneighborhood:oneDimensional\nsymmetries:none\n0202";
/// assert_eq!(table.parse::<Rule>()?.states(), 3);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    name: String,
    pub(crate) dynamics: Arc<Dynamics>,
    pub(crate) topology: Option<Topology>,
    /// Where it is defined, unless its name says it all.
    pub(crate) file: Option<Arc<RuleFile>>,
}

impl Rule {
    /// The number of states that a cell may have.
    pub fn states(&self) -> usize {
        self.dynamics.states
    }

    /// The rule that `text` spells out without the help of any file, and without a grid.
    pub(crate) fn of_notation(text: &str) -> Option<Self> {
        let (body, _) = text.split_once(':').unwrap_or((text, ""));
        static RECENT: Recent<String, Rule> = Recent::new();
        let rule = |(name, dynamics)| Self {
            name,
            dynamics: Arc::new(dynamics),
            topology: None,
            file: None,
        };
        RECENT.get(body.into(), || parse_notation(body).map(rule)).ok()
    }

    /// The same, or the rule with this common name.
    pub(crate) fn of_name(text: &str) -> Option<Self> {
        Self::of_notation(text).or_else(|| Self::of_notation(named::common(text)?))
    }

    fn of_file(file: Arc<RuleFile>) -> Self {
        let RuleFile { name, dynamics, .. } = &*file;
        Self { name: name.clone(), dynamics: dynamics.clone(), topology: None, file: Some(file) }
    }

    fn with_suffix(self, suffix: Suffix) -> Result<Self, String> {
        let dynamics = Arc::new(suffix.extend(&self)?);
        let base = if self.name == "B3/S23" && self.file.is_none() { "Life" } else { &self.name };
        Ok(Self { name: format!("{base}{suffix}"), dynamics, ..self })
    }

    /// The two-state rule that the odd states follow, if this is a History or a Super rule.
    pub(crate) fn without_history(&self) -> Option<Self> {
        let (base, _) = Suffix::split(&self.name).filter(|&(_, it)| it != Suffix::Investigator)?;
        let rule = self.file.clone().map(Self::of_file).or_else(|| Self::of_notation(base))?;
        (rule.states() < self.states()).then_some(Self { topology: self.topology, ..rule })
    }

    /// The colour that its file gives `state`.
    pub(crate) fn colour(&self, state: usize) -> Option<[u8; 3]> {
        self.file.as_ref()?.colours.of(state)
    }

    /// A text that gives this rule back on any machine.
    pub(crate) fn to_whole_text(&self) -> String {
        self.file.as_ref().map_or_else(|| self.to_string(), |file| format!("{self}\n{}", file.text))
    }

    /// The orientations that the rule cannot tell apart: the square's, or the hexagon's.
    pub(crate) fn symmetries(&self) -> Vec<Orientation> {
        let square: Vec<_> = Orientation::square()
            .filter(|turned| self.dynamics.is_invariant_under(|x, y| turned.apply(x, y)))
            .collect();
        let hexagonal: Vec<_> = Orientation::hexagonal()
            .filter(|turned| self.dynamics.is_invariant_on_hexagons(|x, y| turned.apply(x, y)))
            .collect();
        // A rule that looks at no neighbour has both, and goes by its name.
        let is_named_hexagonal =
            self.file.is_none() && self.name.starts_with('B') && self.name.ends_with('H');
        let is_hexagonal = is_named_hexagonal || square.len() < hexagonal.len().min(8);
        if is_hexagonal { hexagonal } else { square }
    }
}

/// Conway's Life.
impl Default for Rule {
    fn default() -> Self {
        Self::of_notation("B3/S23").expect("it is a notation")
    }
}

fn parse_notation(body: &str) -> Parsed {
    if body.len() > MAX_LENGTH {
        Err(format!("it is longer than {MAX_LENGTH} bytes"))
    } else if let Some(named) = named::find(body) {
        Ok(named)
    } else if body.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("map")) {
        life_like::parse_map(&body[3..])
    } else if let Some(Ok(number)) = body.strip_prefix(['w', 'W']).map(str::parse) {
        life_like::wolfram(number)
    } else if body.contains(',') {
        larger::parse(body)
    } else if let Some(usual) = larger::of_catagolue(body) {
        larger::parse(&usual)
    } else {
        life_like::parse_counts(body)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.topology
            .filter(|topology| topology.is_limited())
            .map_or(Ok(()), |topology| write!(f, ":{topology}"))
    }
}
