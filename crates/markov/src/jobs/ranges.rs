//! Lists and ranges of values, as in `1,2,5` and `0.1:0.1:0.5`.

use dashu_ratio::RBig;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use crate::space::parse_fraction;

/// The most values in a range, and the most points in a study.
pub const MAX_POINTS: usize = 100_000;

/// Whether `text` is a list or a range, even if of one value.
pub fn is_several(text: &str) -> bool {
    let is_plain =
        |part: &str| parse_fraction(part).is_some() || ["true", "false"].contains(&part.trim());
    text.contains([',', ':'])
        && text.split([',', ':']).filter(|part| !part.is_empty()).all(is_plain)
}

/// The values of `FIRST:LAST` or `FIRST:STEP:LAST`, of a list of these, or else `text` itself.
pub fn expand(text: &str) -> Result<Vec<String>> {
    if !is_several(text) {
        return Ok(vec![text.into()]);
    }
    let mut values = Vec::new();
    for piece in text.split(',').map(str::trim).filter(|piece| !piece.is_empty()) {
        let refuse = |why: &str| Error::input(format!("the range {} {why}", quote(piece)));
        let parts: Option<Vec<RBig>> = piece.split(':').map(parse_fraction).collect();
        let (first, step, last) = match parts.as_deref() {
            _ if !piece.contains(':') => {
                values.push(piece.into());
                continue;
            }
            Some([first, last]) => (first, &RBig::ONE, last),
            Some([first, step, last]) if !step.is_zero() => (first, step, last),
            _ => return Err(refuse("is not like 1:10 or 0.1:0.1:0.5, whose middle is the step")),
        };
        // In fractions, three tenths are just 0.3.
        let steps = ((last - first) / step).floor();
        if steps < 0.into() {
            return Err(refuse("is empty; a step stands between the first and the last value"));
        }
        let count = usize::try_from(steps)
            .ok()
            .filter(|steps| values.len() + steps.min(&MAX_POINTS) < MAX_POINTS);
        let count = count.ok_or_else(|| {
            Error::limit(format!("{} has more than {MAX_POINTS} values", quote(text)))
        })?;
        // NumPy and Python put the step last, and `0:100:5` would have just one value here.
        if count == 0 && first != last && piece.matches(':').count() == 2 {
            let parts = Vec::from_iter(piece.split(':'));
            return Err(refuse("has a step that is longer than the range").with_help(format!(
                "the step stands in the middle, as in {}:{}:{}",
                parts[0], parts[2], parts[1]
            )));
        }
        let is_whole = first.is_int() && step.is_int();
        let shown = |value: RBig| {
            if is_whole { value.to_string() } else { format!("{:?}", value.to_f64().value()) }
        };
        values.extend((0..=count).map(|number| shown(first + step * RBig::from(number))));
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_end_where_their_decimals_do() {
        assert_eq!(expand("0.1:0.1:0.3").unwrap(), ["0.1", "0.2", "0.3"]);
        assert_eq!(expand("1:3, 10:-4:1,7").unwrap(), ["1", "2", "3", "10", "6", "2", "7"]);
        assert_eq!(expand("a?1:max(2,3)").unwrap(), ["a?1:max(2,3)"]);
        for text in ["3:1", "1:0:2", "1:2:3:4", "0:1e-9:1", "1:", "0:100:5", "1:10:2"] {
            assert!(expand(text).is_err(), "{text}");
        }
    }
}
