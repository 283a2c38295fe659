//! The order of times: numbers, dates that start with their year, and names such as `visit 2`.

use std::cmp::Ordering;

use crate::chain::NameSet;

/// The numbers in a time, the most significant first.
#[derive(PartialEq)]
pub struct Moment(Vec<f64>);

impl Moment {
    pub fn compare(&self, other: &Self) -> Ordering {
        self.0.partial_cmp(&other.0).expect("the numbers are finite")
    }

    /// The time between two plain numbers.
    pub fn gap(earlier: &Self, later: &Self) -> Option<f64> {
        let ([earlier], [later]) = (&earlier.0[..], &later.0[..]) else { return None };
        Some(later - earlier)
    }
}

fn digit_groups(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).collect()
}

/// Whether `cell` is like `2024-01-31`, `2024-01` or `1/31/2024`.
pub fn is_date(cell: &str) -> bool {
    let lengths = Vec::from_iter(digit_groups(cell).iter().map(|group| group.len()));
    cell.starts_with(|c: char| c.is_ascii_digit())
        && cell.parse::<f64>().is_err()
        && matches!(lengths[..], [4, 2] | [4, 1 | 2, 1 | 2, ..] | [1 | 2, 1 | 2, 2 | 4, ..])
}

/// The numbers in `cell`, and the letters between them.
fn parse(cell: &str) -> Option<(Vec<f64>, String)> {
    if let Some(number) =
        cell.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
    {
        return Some((vec![number], String::new()));
    }
    let groups = digit_groups(cell);
    let is_clock = cell.chars().all(|c| c.is_ascii_digit() || c == ':');
    // The day and the month of `01/02/2024` could be either way round.
    if groups.is_empty() || (groups.len() > 1 && groups[0].len() != 4 && !is_clock) {
        return None;
    }
    let (whole, fraction) = match cell.rsplit_once('.') {
        Some((whole, fraction)) if whole.contains(':') => {
            (whole, digit_groups(fraction).first().copied())
        }
        _ => (cell, None),
    };
    let mut numbers: Vec<f64> =
        digit_groups(whole).iter().map(|group| group.parse().ok()).collect::<Option<_>>()?;
    numbers.extend(fraction.and_then(|digits| format!("0.{digits}").parse::<f64>().ok()));
    let letters = cell.chars().filter(|&c| c.is_alphabetic() && c != 'T');
    Some((numbers, letters.collect()))
}

/// The moment of each of `times`, whose columns stand on lines of their own; or one that has none.
pub fn moments(times: &NameSet) -> Result<Vec<Moment>, usize> {
    let mut common_letters = None;
    let moment = |(place, time): (usize, &str)| {
        let parts: Option<(Vec<_>, String)> = time.split('\n').map(parse).collect();
        let (numbers, letters) = parts.ok_or(place)?;
        let is_alike = *common_letters.get_or_insert_with(|| letters.clone()) == letters;
        if is_alike { Ok(Moment(numbers.concat())) } else { Err(place) }
    };
    times.iter().map(|time| &**time).enumerate().map(moment).collect()
}
