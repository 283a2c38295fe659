//! What a pattern becomes. The fields of this job are in `evolution.rs`, since all others take them.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient};

use crate::evolution::{Edges, Engine, Evolution, Start, optional_size};
use crate::formats::Format;
use crate::pattern::Pattern;
use crate::rule::Rule;
use crate::setup::rule_and_grid;
use crate::universe::{Summary, Universe, place};

impl Job for Evolution {
    type Input<'a> = ();
    type Answer = Summary;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<Summary>> {
        let mut universe = Universe::new(context, self)?;
        universe.advance(self.generations)?;
        universe.summary()
    }
}

impl Evolution {
    /// Whether it is sure to end within moments, even if every cell in reach were stepped plainly.
    #[doc(hidden)]
    pub fn is_brief(&self) -> bool {
        const MOST_READS: f64 = 3e7;
        let (Some(pattern), Ok((rule, grid))) = (self.pattern(), rule_and_grid(self)) else {
            return false;
        };
        let [reach, generations] =
            [2.0 * rule.dynamics.range() as f64, self.generations as f64 + 1.0];
        let own = pattern.bounding_box().unwrap_or_default().size();
        let side =
            |axis: usize| (own[axis] as f64 + reach * generations).max(grid.size[axis] as f64);
        let reads = side(0) * side(1) * generations * (reach + 1.0).powi(2);
        reads < MOST_READS && rule.dynamics.diagram.is_none()
    }
}

/// A job as serde sees it. Its pattern is the text of a file.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    pattern: Option<String>,
    #[serde(deserialize_with = "lenient::optional_probability")]
    random: Option<f64>,
    #[serde(deserialize_with = "lenient::count")]
    seed: u64,
    #[serde(deserialize_with = "lenient::count", serialize_with = "lenient::as_text")]
    generations: u128,
    #[serde(deserialize_with = "lenient::optional_parsed")]
    #[serde(serialize_with = "whole_text")]
    rule: Option<Rule>,
    #[serde(deserialize_with = "optional_size")]
    size: Option<[u64; 2]>,
    #[serde(deserialize_with = "lenient::optional_parsed")]
    edges: Option<Edges>,
    #[serde(deserialize_with = "lenient::parsed")]
    engine: Engine,
    #[serde(deserialize_with = "lenient::optional_bytes")]
    max_memory: Option<u64>,
}

fn whole_text<S: Serializer>(rule: &Option<Rule>, target: S) -> Result<S::Ok, S::Error> {
    rule.as_ref().map(Rule::to_whole_text).serialize(target)
}

impl Fields {
    fn of(job: &Evolution) -> Result<Self> {
        let Evolution { generations, size, edges, engine, max_memory, .. } = *job;
        let rule = job.rule.clone();
        let fields = Self { generations, rule, size, edges, engine, max_memory, ..Self::default() };
        Ok(match &job.start {
            &Start::Random { density, seed } => Self { random: Some(density), seed, ..fields },
            Start::Pattern(pattern) => {
                // A file has a position, so it must be the one that the job gives the cells.
                let (rule, topology) = rule_and_grid(job)?;
                let cells = place(Monitor::of(&Context::new()), pattern, &rule, topology)?;
                let format = Format::suiting(&cells);
                let notes = pattern.header.notes.clone();
                let mut text = Vec::new();
                Pattern::placed(cells, &rule, pattern.generation(), notes)
                    .write(format, &mut text)?;
                Self { pattern: Some(String::from_utf8_lossy(&text).into()), ..fields }
            }
        })
    }

    fn into_job(self) -> Result<Evolution> {
        let Self { pattern, random, seed, generations, rule, size, edges, engine, max_memory } =
            self;
        let start = match (pattern, random) {
            (None, None) => Evolution::default().start,
            (Some(text), None) => Start::Pattern(Pattern::read("the pattern", text.as_bytes())?),
            (None, Some(density)) => Start::Random { density, seed },
            (Some(_), Some(_)) => {
                return Err(Error::input(format!(
                    "give a pattern or {}, not both",
                    field("random")
                )));
            }
        };
        Ok(Evolution { start, generations, rule, size, edges, engine, max_memory })
    }
}

impl Serialize for Evolution {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        Fields::of(self).map_err(ser::Error::custom)?.serialize(target)
    }
}

impl<'de> Deserialize<'de> for Evolution {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Fields::deserialize(source)?.into_job().map_err(de::Error::custom)
    }
}
