//! A time limit as a number of seconds, for `#[serde(with)]` and for a flag.

use std::time::Duration;

use serde::{Deserializer, Serializer};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, lenient};

/// Thirty years stand for any longer time.
const LONGEST: f64 = 1e9;

/// Reads `90`, `0.5` or `90s`.
pub fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds = text.trim_end_matches('s').parse::<f64>().ok().filter(|seconds| *seconds >= 0.0);
    seconds
        .map(|seconds| Duration::from_secs_f64(seconds.min(LONGEST)))
        .ok_or_else(|| Error::input(format!("{} is not a number of seconds", quote(text))))
}

pub fn serialize<S: Serializer>(time: &Duration, target: S) -> Result<S::Ok, S::Error> {
    target.serialize_f64(time.as_secs_f64())
}

pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Duration, D::Error> {
    lenient::with(source, parse_seconds)
}
