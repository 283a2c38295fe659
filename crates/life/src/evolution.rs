//! What to run: a start, and whatever replaces the start's own rule and grid.

use derive_setters::Setters;
use serde::{Deserializer, Serialize, de};
use statemill_runtime::number::parse_count;
use statemill_runtime::text::{not_one_of, quote};
use statemill_runtime::{Error, Result, lenient};
use strum::{EnumString, VariantNames};

use crate::cells::Cells;
use crate::pattern::{Header, Pattern};
use crate::rule::Rule;

/// A run: some generations of a pattern or of random cells. The other jobs ask about one.
///
/// ```
/// use statemill_life::{Edges, Evolution};
/// use statemill_runtime::{Context, Job};
///
/// let soup = Evolution::random(0.5, 7, 100).with_size([256, 256]).with_edges(Edges::Wrap);
/// let summary = soup.with_rule("B36/S23".parse()?).run(&Context::new(), ())?.answer;
/// assert_eq!(summary.rule, "B36/S23:T256,256");
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Setters)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Evolution {
    #[setters(skip)]
    pub(crate) start: Start,
    /// The number of generations to run.
    pub generations: u128,
    /// Replaces the pattern's rule, and its grid too if the rule names one. Conway's Life is the
    /// last resort.
    pub rule: Option<Rule>,
    /// Replaces the grid's width and height.
    pub size: Option<[u64; 2]>,
    /// Replaces the grid's edges. A size alone has dead ones.
    pub edges: Option<Edges>,
    /// The algorithm. The answer is the same with each.
    pub engine: Engine,
    /// The bytes that the cells may take. By default a bounded grid may take all the memory that
    /// is free, and an unbounded one half of it.
    pub max_memory: Option<u64>,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a job has one")]
pub(crate) enum Start {
    Pattern(Pattern),
    Random { density: f64, seed: u64 },
}

/// No cells, for no generations.
impl Default for Evolution {
    fn default() -> Self {
        Self::new(Pattern { cells: Cells::default(), header: Header::new("the pattern") }, 0)
    }
}

impl Evolution {
    /// `generations` generations of `pattern`.
    pub fn new(pattern: Pattern, generations: u128) -> Self {
        Self::starting(Start::Pattern(pattern), generations)
    }

    /// `generations` generations of cells that are each alive with probability `density`.
    ///
    /// [`Self::size`] or [`Self::rule`] must say how many there are.
    pub fn random(density: f64, seed: u64, generations: u128) -> Self {
        Self::starting(Start::Random { density, seed }, generations)
    }

    /// The same run from another pattern.
    #[must_use]
    pub fn with_pattern(self, pattern: Pattern) -> Self {
        Self { start: Start::Pattern(pattern), ..self }
    }

    /// The pattern that it starts from, unless the start is random.
    pub fn pattern(&self) -> Option<&Pattern> {
        if let Start::Pattern(pattern) = &self.start { Some(pattern) } else { None }
    }

    fn starting(start: Start, generations: u128) -> Self {
        Self {
            start,
            generations,
            rule: None,
            size: None,
            edges: None,
            engine: Engine::Auto,
            max_memory: None,
        }
    }
}

/// What lies beyond the edges of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<Edges>)]
#[non_exhaustive]
pub enum Edges {
    /// Cells that are always dead.
    Dead,
    /// The opposite edge.
    Wrap,
    /// The rest of the plane. A size then only says how large a random start is.
    Unbounded,
}

/// An algorithm that advances cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<Engine>)]
#[non_exhaustive]
pub enum Engine {
    /// Whichever proves faster as the job runs.
    #[default]
    Auto,
    /// Every generation in turn, on the CPU or the GPU. The CPU skips what has settled.
    Dense,
    /// Gosper's memoized quadtree, on one CPU core. It needs the unbounded plane and range 1.
    HashLife,
}

/// Reads `640x480`, or `512` for a square.
#[doc(hidden)]
pub fn parse_size<T: TryFrom<u128> + Default + PartialEq>(text: &str) -> Result<[T; 2]> {
    let (width, height) = text.split_once(['x', 'X', '×', ',']).unwrap_or((text, text));
    match [width, height].map(parse_count::<T>) {
        [Ok(width), Ok(height)] if width != T::default() && height != T::default() => {
            Ok([width, height])
        }
        _ => Err(Error::input(format!(
            "{} is not a size like 640x480, with sides from 1 and below 2^{}",
            quote(text),
            8 * size_of::<T>()
        ))),
    }
}

/// For serde: a pair of numbers, or what [`parse_size`] reads, or null.
pub(crate) fn optional_size<'de, D, T>(source: D) -> Result<Option<[T; 2]>, D::Error>
where
    D: Deserializer<'de>,
    T: TryFrom<u128> + Default + PartialEq,
{
    let sides = lenient::texts(source)?;
    (!sides.is_empty()).then(|| parse_size(&sides.join("x"))).transpose().map_err(de::Error::custom)
}

pub(crate) fn size<'de, D: Deserializer<'de>>(source: D) -> Result<[u16; 2], D::Error> {
    optional_size(source)?.ok_or_else(|| de::Error::custom("it needs a value"))
}
