//! The values of flags.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use clap::Args;
pub use statemill_runtime::number::{parse_count, parse_probability};
use statemill_runtime::text::quote;

use crate::{Error, Result, Share};

#[derive(Args)]
pub struct Seed {
    /// What decides the random draws [default: a new one, which is reported]
    #[arg(long, value_parser = parse_count::<u64>)]
    seed: Option<u64>,
}

impl Seed {
    pub fn or_random(&self) -> Result<u64> {
        self.of(&Share::default())
    }

    /// The seed that all parts of a job have.
    pub fn of(&self, share: &Share) -> Result<u64> {
        share.seed(self.seed)
    }

    /// Without a seed of its own, a job that resumes takes its checkpoint's.
    pub fn or_stored(&self, checkpoint: Option<&Path>) -> Result<u64> {
        self.of(&checkpoint.into_iter().fold(Share::default(), Share::with_checkpoint))
    }

    pub fn is_given(&self) -> bool {
        self.seed.is_some()
    }
}

/// `640x480`, or `512` for a square.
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

/// `0..1` or `-2.5..1e3`.
pub fn parse_interval(text: &str) -> Result<Range<f64>> {
    let ends = text
        .split_once("..")
        .and_then(|(start, end)| Some(start.trim().parse().ok()?..end.trim().parse().ok()?));
    ends.ok_or_else(|| Error::input(format!("{} is not a range like 0..1", quote(text))))
}

/// `0..1000` without its end, `0..=0xff` with it, or one input.
pub fn parse_inputs(text: &str) -> Result<RangeInclusive<u32>> {
    let (start, end) = text.split_once("..").unwrap_or((text, ""));
    let first = if start.is_empty() { 0 } else { parse_count(start)? };
    let last = match end.strip_prefix('=') {
        Some(last) => Some(parse_count(last)?),
        None if !text.contains("..") => Some(first),
        None if end.is_empty() => Some(u32::MAX),
        None => parse_count::<u64>(end)?.checked_sub(1).and_then(|last| last.try_into().ok()),
    };
    let inputs = last.map(|last| first..=last).filter(|inputs| !inputs.is_empty());
    inputs.ok_or_else(|| {
        Error::input(format!(
            "{} is not a range of 32-bit inputs like 0..1000 or 0..=0xffff",
            quote(text)
        ))
    })
}
