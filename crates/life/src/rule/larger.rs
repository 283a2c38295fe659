//! Larger than Life: birth and survival by the total in a wide neighbourhood.

use std::ops::RangeInclusive;

use super::dynamics::{Condition, Dynamics};
use super::{Parsed, parse_states};

const MAX_RANGE: u32 = 500;
const FORM: &str = "a Larger than Life rule looks like R5,C0,M1,S34..58,B34..45,NM";

type Ranges = Vec<RangeInclusive<u32>>;

/// `R5,C0,M1,S34..58,B34..45,NM`, Evans's `5,34,45,34,58`, or with lists: `R2,C2,S5,7-9,B7-8`.
pub fn parse(text: &str) -> Parsed {
    let mut text = text.to_ascii_uppercase();
    if let [range, b_min, b_max, s_min, s_max] = text.split(',').collect::<Vec<_>>()[..]
        && !text.starts_with('R')
    {
        text = format!("R{range},C0,M1,S{s_min}..{s_max},B{b_min}..{b_max},NM");
    }
    let mut range = 0;
    let mut states = 2;
    let mut counts_itself = false;
    let mut shape = "M";
    let mut lists = [Ranges::new(), Ranges::new()];
    let mut open_list = None;
    for field in text.split(',') {
        let (label, value) =
            field.split_at(usize::from(field.starts_with(|c: char| c.is_ascii_uppercase())));
        open_list = match label {
            "B" => Some(0),
            "S" => Some(1),
            _ => open_list.filter(|_| label.is_empty()),
        };
        match (label, value, open_list) {
            (_, "", Some(_)) => {}
            (_, _, Some(list)) => lists[list].push(parse_range(value).ok_or(FORM)?),
            ("R", ..) => range = value.parse().map_err(|_| FORM)?,
            ("C", "0" | "1", _) => states = 2,
            ("C", ..) => states = parse_states(value)?,
            ("M", "0" | "1", _) => counts_itself = value == "1",
            ("N", "M" | "N" | "C", _) => shape = value,
            ("N", ..) => return Err("the neighbourhoods are NM, NN and NC".into()),
            _ => return Err(FORM.into()),
        }
    }
    if !(1..=MAX_RANGE).contains(&range) {
        return Err(format!("the range must be from 1 to {MAX_RANGE}"));
    }
    let reach = |dx: u32| match shape {
        "N" => range - dx,
        "C" => (range * range + range - dx * dx).isqrt(),
        _ => range,
    };
    let reaches: Vec<u32> = (0..=range).map(reach).collect();
    let size = reaches.iter().map(|reach| 2 * (2 * reach + 1)).sum::<u32>() - (2 * range + 1);
    if lists.iter().flatten().any(|range| *range.end() > size) {
        return Err(format!("its neighbourhood only has {size} cells"));
    }
    let [birth, survival] = lists;
    let own = u32::from(!counts_itself);
    let survival_with_itself: Ranges =
        survival.iter().map(|range| range.start() + own..=range.end() + own).collect();
    let states_field = if states == 2 { 0 } else { states };
    let name = match (&birth[..], &survival[..]) {
        ([b], [s]) => {
            let middle = 1 - own;
            let [s_min, s_max, b_min, b_max] = [s.start(), s.end(), b.start(), b.end()];
            format!(
                "R{range},C{states_field},M{middle},S{s_min}..{s_max},B{b_min}..{b_max},N{shape}"
            )
        }
        _ => text.clone(),
    };
    let accepted = [birth, survival_with_itself];
    Ok((name, Dynamics::generations(states, Condition::Total { reaches, accepted })))
}

fn parse_range(text: &str) -> Option<RangeInclusive<u32>> {
    let (low, high) =
        text.split_once("..").or_else(|| text.split_once('-')).unwrap_or((text, text));
    Some(low.parse().ok()?..=high.parse().ok()?).filter(|range| !range.is_empty())
}
