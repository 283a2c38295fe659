//! The numbers of one file, which has one decimal mark.

use std::borrow::Cow;

use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use crate::formats::builder::Meaning;

const MARKS: [char; 2] = ['.', ','];
const POINT: usize = 0;
const COMMA: usize = 1;
/// These can only group thousands.
const GROUP_SIGNS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
/// What accountants write for zero.
const DASHES: [&str; 4] = ["-", "–", "—", "."];

#[derive(Default)]
pub struct Numbers {
    /// The mark that the user or the format has named.
    given: Option<usize>,
    /// For each mark, whether some number can only be read with it.
    is_shown: [bool; 2],
    /// Semicolons come with decimal commas, so a point is no longer the obvious mark.
    has_semicolons: bool,
    /// Whether the numbers are counts, of which a fraction is unlikely.
    are_counts: bool,
    /// Whether some number but 0 has no mark at all, so that `1.200` is not padded as all are.
    has_wholes: bool,
    /// The first number that could be read in two ways, and the mark that it was read with.
    settled: Option<(String, usize)>,
}

/// A number's value and its plain text, for each decimal mark that it can have.
type Readings = [Option<(f64, String)>; 2];

impl Numbers {
    pub fn new(decimal: Option<&str>, has_semicolons: bool) -> Result<Self> {
        let given = decimal.map(|mark| match mark.to_lowercase().as_str() {
            "." | "point" | "dot" => Ok(POINT),
            "," | "comma" => Ok(COMMA),
            _ => Err(Error::input(format!(
                "{} takes point or comma, not {}",
                field("decimal"),
                quote(mark)
            ))),
        });
        Ok(Self { given: given.transpose()?, has_semicolons, ..Self::with_points() })
    }

    pub fn with_points() -> Self {
        Self { given: Some(POINT), ..Self::default() }
    }

    /// Learns what `cell` shows about the file's mark.
    pub fn observe(&mut self, cell: &str) {
        match cell.parse::<f64>() {
            Ok(_) if self.is_shown[POINT] => {}
            Ok(value) if !cell.contains('.') => self.has_wholes |= value != 0.0,
            _ => self.learn(&readings(cell)),
        }
    }

    fn learn(&mut self, readings: &Readings) {
        match readings {
            [Some(_), None] => self.is_shown[POINT] = true,
            [None, Some(_)] => self.is_shown[COMMA] = true,
            _ => {}
        }
    }

    /// The number in `cell` with its plain text, if it holds one. One that `is_small` has no thousands.
    #[inline]
    pub fn read<'a>(
        &mut self,
        cell: &'a str,
        is_small: bool,
    ) -> Result<Option<(f64, Cow<'a, str>)>> {
        let has_points = || self.given == Some(POINT) || self.is_shown == [true, false];
        match cell.parse::<f64>() {
            Ok(value) if !value.is_finite() => Ok(None),
            Ok(value) if is_small || has_points() => Ok(Some((value, cell.into()))),
            Ok(value) if !cell.contains('.') => {
                self.has_wholes |= value != 0.0;
                match &self.settled {
                    Some((earlier, _)) if self.may_be_grouped(earlier) => Err(two_ways(earlier)),
                    _ => Ok(Some((value, cell.into()))),
                }
            }
            _ => Ok(self.read_slowly(cell, is_small)?.map(|(value, text)| (value, text.into()))),
        }
    }

    /// Whether the point in a `cell` such as `1.200` is in doubt, though no number has a decimal comma.
    fn may_be_grouped(&self, cell: &str) -> bool {
        self.is_shown == [false; 2]
            && (self.has_semicolons || self.has_wholes && (self.are_counts || cell.ends_with('0')))
    }

    fn read_slowly(&mut self, cell: &str, is_small: bool) -> Result<Option<(f64, String)>> {
        let readings = readings(cell);
        self.learn(&readings);
        if let Some((earlier, mark)) = &self.settled
            && self.is_shown[1 - mark]
        {
            return Err(two_ways(earlier));
        }
        let [point, comma] = match readings {
            [Some(point), Some(comma)] if point.0 != comma.0 => [point, comma],
            [point, comma] => return Ok(point.or(comma)),
        };
        let mark = match (self.given, self.is_shown) {
            _ if is_small => usize::from(comma.0.abs() < point.0.abs()),
            (Some(mark), _) => mark,
            (None, [true, false]) => POINT,
            (None, [false, true]) => COMMA,
            (None, [false, false]) if cell.contains('.') && !self.may_be_grouped(cell) => POINT,
            (None, _) => return Err(two_ways(cell)),
        };
        if self.given.is_none() && !is_small {
            self.settled.get_or_insert_with(|| (cell.into(), mark));
        }
        Ok(Some(if mark == POINT { point } else { comma }))
    }

    /// The weight of a transition, and its plain text.
    #[inline]
    pub fn weight<'a>(&mut self, cell: &'a str, meaning: Meaning) -> Result<(f64, Cow<'a, str>)> {
        self.are_counts = meaning == Meaning::Weights;
        let Some((weight, text)) = self.read(cell, meaning == Meaning::Probabilities)? else {
            let what = if meaning == Meaning::Probabilities { "probability" } else { "number" };
            return Err(Error::input(format!(
                "{} is not a {what} such as 0.25, 1/4 or 25%",
                quote(cell)
            )));
        };
        let mut digits = text.bytes().take_while(|byte| !b"eE/".contains(byte));
        if weight == 0.0 && digits.any(|digit| matches!(digit, b'1'..=b'9')) {
            return Err(Error::input(format!("{} is too small to tell from 0", quote(cell))));
        }
        Ok((meaning.admit(weight, || quote(cell))?, text))
    }
}

fn two_ways(cell: &str) -> Error {
    Error::input(format!("{} may have a decimal mark or a thousands separator", quote(cell)))
        .with_help(format!(
            "name the file's decimal mark with {} or {}",
            field("decimal").is("point"),
            field("decimal").is("comma")
        ))
}

/// Whether `cell` holds a number, with either decimal mark.
#[inline]
pub fn is_number(cell: &str) -> bool {
    match cell.parse::<f64>() {
        Ok(value) => value.is_finite(),
        Err(_) => readings(cell) != [None, None],
    }
}

fn readings(cell: &str) -> Readings {
    if DASHES.contains(&cell) {
        return [POINT, COMMA].map(|_| Some((0.0, "0".into())));
    }
    if !cell.ends_with(|c: char| c.is_ascii_digit() || c == '%' || c == '.') {
        return [None, None];
    }
    [POINT, COMMA].map(|mark| {
        let (value, text) = match (cell.split_once('/'), cell.strip_suffix('%')) {
            (Some((above, below)), _) => {
                let [above, below] = [decimal(above, mark)?, decimal(below, mark)?];
                (above.0 / below.0, format!("{}/{}", above.1, below.1))
            }
            (None, Some(percent)) => {
                let (value, text) = decimal(percent, mark)?;
                // Moving the exponent rounds once, so 12.3% is exactly what 0.123 is.
                (format!("{text}e-2").parse().unwrap_or(value / 100.0), text + "%")
            }
            (None, None) => decimal(cell, mark)?,
        };
        value.is_finite().then_some((value, text))
    })
}

/// A decimal whose whole part may be grouped by the other mark.
fn decimal(text: &str, mark: usize) -> Option<(f64, String)> {
    let text = text.trim().replace('−', "-");
    let (whole, fraction) = text.split_once(MARKS[mark]).unwrap_or((&text, ""));
    let is_group_sign = |c: char| c == MARKS[1 - mark] || GROUP_SIGNS.contains(&c);
    let mut groups = whole.trim_start_matches(['-', '+']).split(is_group_sign);
    let leading = groups.next()?;
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let may_lead =
        (1..=3).contains(&leading.len()) && !leading.starts_with('0') && is_digits(leading);
    if !groups.all(|group| may_lead && group.len() == 3 && is_digits(group)) {
        return None;
    }
    let whole = whole.replace(is_group_sign, "");
    let plain = if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") };
    Some((plain.parse().ok()?, plain))
}
