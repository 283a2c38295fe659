//! Larger than Life and HROT: birth and survival by the total in a wide neighbourhood.

use std::ops::RangeInclusive;

use super::dynamics::{Condition, Dynamics, Parsed, parse_states};
use super::shapes::{Centre, Shape, hexadecimal};
use super::weights::Total;

const MAX_RANGE: i32 = 500;
const FORM: &str = "a Larger than Life rule looks like R5,C0,M1,S34..58,B34..45,NM";

type Ranges = Vec<RangeInclusive<i32>>;

/// A rule as it is written.
struct Fields<'a> {
    range: i32,
    states: usize,
    counts_itself: bool,
    /// For birth and for survival.
    lists: [Ranges; 2],
    shape: &'a str,
    state_weights: Option<&'a str>,
}

/// `R5,C0,M1,S34..58,B34..45,NM`, Evans's `5,34,45,34,58`, or with lists: `R2,C2,S5,7-9,B7-8`.
pub fn parse(text: &str) -> Parsed {
    let mut text = text.to_ascii_uppercase();
    if let [range, b_min, b_max, s_min, s_max] = text.split(',').collect::<Vec<_>>()[..]
        && !text.starts_with('R')
    {
        text = format!("R{range},C0,M1,S{s_min}..{s_max},B{b_min}..{b_max},NM");
    }
    let fields = Fields::parse(&text)?;
    let dynamics = Dynamics::generations(fields.states, Condition::total(fields.total()?));
    Ok((fields.spell_with_limits().unwrap_or(text.clone()), dynamics))
}

/// The usual spelling of Catagolue's `r5b34t45s34t58`, or of `g4r5b34t45s34t58` with four states.
pub fn of_catagolue(text: &str) -> Option<String> {
    let text = text.to_ascii_lowercase();
    let text = if text.starts_with('g') { text } else { format!("g0{text}") };
    let numbers = Vec::from_iter(text.split(|c: char| !c.is_ascii_digit()));
    let ["", states, range, b_min, b_max, s_min, s_max] = numbers[..] else { return None };
    text.chars()
        .filter(|c| !c.is_ascii_digit())
        .eq("grbtst".chars())
        .then(|| format!("R{range},C{states},M1,S{s_min}..{s_max},B{b_min}..{b_max},NM"))
}

impl<'a> Fields<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let mut fields = Self {
            range: 0,
            states: 2,
            counts_itself: false,
            lists: Default::default(),
            shape: "M",
            state_weights: None,
        };
        let mut open_list = None;
        let mut parts = text.split(',').peekable();
        while let Some(part) = parts.next() {
            let (label, value) =
                part.split_at(usize::from(part.starts_with(|c: char| c.is_ascii_uppercase())));
            open_list = match label {
                "B" => Some(0),
                "S" => Some(1),
                _ => open_list.filter(|_| label.is_empty()),
            };
            match (label, value, open_list) {
                (_, "", Some(_)) => {}
                (_, _, Some(list)) => fields.lists[list].push(parse_range(value).ok_or(FORM)?),
                ("R", ..) => fields.range = value.parse().map_err(|_| FORM)?,
                ("C", "0" | "1", _) => fields.states = 2,
                ("C", ..) => fields.states = parse_states(value)?,
                ("M", "0" | "1", _) => fields.counts_itself = value == "1",
                ("N", ..) => {
                    fields.shape = value;
                    fields.state_weights = parts.next_if(|_| value.starts_with('W'));
                }
                _ => return Err(FORM.into()),
            }
        }
        if !(1..=MAX_RANGE).contains(&fields.range) {
            return Err(format!("the range must be from 1 to {MAX_RANGE}"));
        }
        Ok(fields)
    }

    fn total(&self) -> Result<Total, String> {
        let Shape { weights, centre, mut is_triangular } = Shape::parse(self.shape, self.range)?;
        let mut state_weights = None;
        if let Some(text) = self.state_weights {
            let (factors, ends_in_l) = hexadecimal(text)?;
            if factors.len() != self.states {
                return Err(format!("it needs a weight for each of its {} states", self.states));
            }
            is_triangular |= ends_in_l;
            state_weights = Some(factors);
        }
        let middle = i32::from(self.counts_itself);
        // What the weights make of a live cell, beyond what the rule counts for it.
        let surplus = match centre {
            Centre::Optional => 1 - middle,
            Centre::WeightedAndOptional => -middle,
            Centre::Weighted => 0,
        };
        let heaviest = state_weights.iter().flatten().copied().max().unwrap_or(1);
        let positive: i32 = weights.values().filter(|&weight| weight > 0).sum();
        let most = positive * i32::from(heaviest) - surplus.min(0);
        if self.lists.iter().flatten().any(|range| *range.end() > most) {
            return Err(format!("no total of its neighbourhood is above {most}"));
        }
        let [birth, survival] = &self.lists;
        let survival = survival.iter().map(|range| range.start() + surplus..=range.end() + surplus);
        let accepted = [birth.clone(), survival.collect()];
        Ok(Total { weights, is_triangular, state_weights, accepted })
    }

    /// MCell's spelling, which has one range for birth and one for survival.
    fn spell_with_limits(&self) -> Option<String> {
        let Self { range, shape, .. } = self;
        let ([birth], [survival]) = (&self.lists[0][..], &self.lists[1][..]) else { return None };
        let [b, s] = [birth, survival].map(|range| format!("{}..{}", range.start(), range.end()));
        let states = if self.states == 2 { 0 } else { self.states };
        let middle = u8::from(self.counts_itself);
        let factors = self.state_weights.map_or(String::new(), |factors| format!(",{factors}"));
        Some(format!("R{range},C{states},M{middle},S{s},B{b},N{shape}{factors}"))
    }
}

fn parse_range(text: &str) -> Option<RangeInclusive<i32>> {
    let (low, high) =
        text.split_once("..").or_else(|| text.split_once('-')).unwrap_or((text, text));
    let total = |text: &str| text.parse().ok().filter(|&total| total >= 0);
    Some(total(low)?..=total(high)?).filter(|range| !range.is_empty())
}
