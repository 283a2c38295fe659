//! Rules, in the spellings that Golly reads.

pub(crate) mod dynamics;
mod hensel;
mod larger;
mod life_like;
mod named;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use self::dynamics::{Dynamics, Orientation};
use crate::topology::Topology;

/// The most states that a cell may have.
const MAX_STATES: usize = 256;
/// Far longer than any rule in use, and short enough that no list of totals makes a huge circuit.
const MAX_LENGTH: usize = 4096;

/// A rule's usual spelling and its meaning, or why it has none.
type Parsed = Result<(String, Dynamics), String>;

/// A rule and, after a colon, perhaps the grid that it runs on: `B3/S23`, `/2/3:T100,80`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    name: String,
    pub(crate) dynamics: Arc<Dynamics>,
    pub(crate) topology: Option<Topology>,
}

impl Rule {
    /// The number of states that a cell may have.
    pub fn states(&self) -> usize {
        self.dynamics.states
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
        let is_named_hexagonal = self.name.starts_with('B') && self.name.ends_with('H');
        let is_hexagonal = is_named_hexagonal || square.len() < hexagonal.len().min(8);
        if is_hexagonal { hexagonal } else { square }
    }
}

/// Conway's Life.
impl Default for Rule {
    fn default() -> Self {
        Self { name: "B3/S23".into(), dynamics: Arc::new(Dynamics::conway()), topology: None }
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let compact: String = text.split_whitespace().collect();
        let (body, _) = compact.split_once(':').unwrap_or((&compact, ""));
        let (name, dynamics) = parse_body(body).map_err(|why| {
            Error::input(format!("cannot run the rule {}: {why}", quote(body))).with_help(
                "rules look like B3/S23, B2-a/S12, B2/S34H, MAP..., 345/2/4, R5,C0,M1,S34..58,B34..45,NM, \
                 W30, WireWorld or LifeHistory",
            )
        })?;
        Ok(Self { name, dynamics: Arc::new(dynamics), topology: Topology::of_rule(text)? })
    }
}

fn parse_body(body: &str) -> Parsed {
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
    } else {
        life_like::parse_counts(body)
    }
}

fn parse_states(text: &str) -> Result<usize, String> {
    let states = text.parse().ok().filter(|states| (2..=MAX_STATES).contains(states));
    states.ok_or(format!("the number of states must be from 2 to {MAX_STATES}"))
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.topology
            .filter(|topology| topology.is_limited())
            .map_or(Ok(()), |topology| write!(f, ":{topology}"))
    }
}
