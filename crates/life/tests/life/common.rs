//! What the tests of this crate share.

use statemill_life::{Evolution, Format, Pattern, Universe};
use statemill_runtime::Context;

pub const GLIDER: &str = "bo$2bo$3o!";
pub const R_PENTOMINO: &str = "b2o$2o$bo!";
pub const ACORN: &str = "bo$3bo$2o2b3o!";

pub fn pattern(text: &str) -> Pattern {
    Pattern::read("in", text.as_bytes()).unwrap()
}

pub fn written(pattern: &Pattern, format: Format) -> String {
    let mut bytes = Vec::new();
    pattern.write(format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub fn soup(rule: &str, density: f64, seed: u64, generations: u128) -> Evolution {
    let mut job = Evolution::random(density, seed, generations);
    job.rule = Some(rule.parse().unwrap());
    job
}

/// The end of `job` as RLE, once the summary has been held against it.
pub fn outcome(context: &Context, job: &Evolution) -> String {
    let mut universe = Universe::new(context, job).unwrap();
    universe.advance(job.generations).unwrap();
    let summary = universe.summary().unwrap().answer;
    let end = universe.pattern().unwrap();
    assert_eq!((summary.generations, summary.stopped), (job.generations, None));
    assert_eq!((summary.population, summary.bounding_box), (end.population(), end.bounding_box()));
    written(&end, Format::Rle)
}
