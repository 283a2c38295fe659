//! Dates and clock times, as people and programs write them.

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::{strtime, temporal::Pieces};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use statemill_runtime::Error;
use statemill_runtime::text::not_one_of;
use strum::{Display, EnumString, VariantNames};

pub const DAY: f64 = 86_400.0;
const MEAN_MONTH: f64 = 30.44 * DAY;
/// How far the ends of months, or their last working days, stray from [`MEAN_MONTH`] apart.
const MONTH_SLACK: f64 = 5.0 * DAY;

/// The order of the numbers in a date such as `1/2/24`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<DateOrder>)]
#[non_exhaustive]
pub enum DateOrder {
    /// The day, the month and the year.
    Dmy,
    /// The month, the day and the year.
    Mdy,
    /// The year, the month and the day.
    Ymd,
}

/// The spellings of a date once slashes stand between its parts, each with the order that it assumes.
const DATES: [(&str, Option<DateOrder>); 20] = [
    ("%Y/%m/%d", None),
    ("%Y/%b/%d", None),
    ("%d/%b/%Y", None),
    ("%b/%d/%Y", None),
    ("%d/%b/%y", None),
    ("%b/%d/%y", None),
    ("%d/%m/%Y", Some(DateOrder::Dmy)),
    ("%m/%d/%Y", Some(DateOrder::Mdy)),
    ("%d/%m/%y", Some(DateOrder::Dmy)),
    ("%m/%d/%y", Some(DateOrder::Mdy)),
    ("%y/%m/%d", Some(DateOrder::Ymd)),
    ("%Y%m%d", None),
    ("%G/w/%V", None),
    ("%Y/%m", None),
    ("%Y/m/%m", None),
    ("%m/%Y", None),
    ("%Y/%b", None),
    ("%b/%Y", None),
    ("%b/%y", None),
    ("%Y%m", None),
];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p"];
pub const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
pub const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// A point in time. A plain number has only `at`.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// For a date, the seconds since the first of its column.
    pub at: f64,
    /// The seconds by which its clock is ahead of UTC.
    offset: i32,
    /// The months since the year 0.
    month: i32,
}

impl From<f64> for Moment {
    fn from(at: f64) -> Self {
        Self { at, ..Self::default() }
    }
}

impl Moment {
    /// The time until `later`. A day is a day even if the clocks change in it.
    pub fn until(self, later: Self) -> f64 {
        let elapsed = later.at - self.at;
        let on_the_wall = elapsed + f64::from(later.offset - self.offset);
        if on_the_wall > 0.0 && on_the_wall % DAY == 0.0 { on_the_wall } else { elapsed }
    }

    /// As [`Self::until`], but with all calendar months equally long.
    pub fn by_months_until(self, later: Self) -> f64 {
        let months = f64::from(later.month - self.month) * MEAN_MONTH;
        let elapsed = self.until(later);
        if months > 0.0 && (elapsed - months).abs() <= MONTH_SLACK { months } else { elapsed }
    }
}

/// Whether `cell` is a date, and no mere number.
pub fn is_date(cell: &str) -> bool {
    cell.contains(char::is_numeric)
        && cell.parse::<f64>().is_err()
        && !readings(&[cell], None).is_empty()
}

/// The moments of `cells` under each spelling that fits them all, unless it goes against `order`.
pub fn readings(cells: &[&str], order: Option<DateOrder>) -> Vec<Vec<Moment>> {
    if let Some(moments) = moments(cells, iso) {
        return vec![moments];
    }
    // A zone such as CET changes nothing as long as all times are in it.
    let zone = cells.first().and_then(|cell| cell.rsplit_once(' ')).map(|(_, last)| last);
    let zone = zone.filter(|zone| zone.len() > 2 && zone.ends_with('T'));
    let zone = zone.filter(|zone| cells.iter().all(|cell| cell.ends_with(zone))).unwrap_or("");
    let allowed = DATES.iter().filter(|(_, own)| own.is_none() || order.is_none() || *own == order);
    allowed
        .filter_map(|(format, _)| moments(cells, |cell| spelled(cell.strip_suffix(zone)?, format)))
        .collect()
}

type Stamp = (DateTime, Option<Offset>);

/// Times with an offset cannot be compared with times without one.
fn moments(cells: &[&str], parse: impl Fn(&str) -> Option<Stamp>) -> Option<Vec<Moment>> {
    let (origin, first_offset) = parse(cells.first()?)?;
    let moment = |cell: &&str| {
        let (time, offset) =
            parse(cell).filter(|(_, own)| own.is_some() == first_offset.is_some())?;
        let offset = offset.map_or(0, Offset::seconds);
        let at = time.duration_since(origin).as_secs_f64() - f64::from(offset);
        Some(Moment { at, offset, month: 12 * i32::from(time.year()) + i32::from(time.month()) })
    };
    cells.iter().map(moment).collect()
}

fn iso(cell: &str) -> Option<Stamp> {
    // Eight digits in a row may be a plain number.
    let pieces = Pieces::parse(cell).ok().filter(|_| cell.parse::<u32>().is_err())?;
    let time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some((time, pieces.to_numeric_offset()))
}

fn spelled(cell: &str, format: &str) -> Option<Stamp> {
    let Some((before, _)) = cell.split_once(':') else {
        return Some((date(cell, format)?.into(), None));
    };
    let (day, time) = cell.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (time, offset) = clock(time)?;
    Some((date(day, format)?.to_datetime(time), offset))
}

/// A time of day such as `9:30`, `9:30:15.5 pm` or `09:30+01:00`.
pub fn clock(text: &str) -> Option<(Time, Option<Offset>)> {
    let text = text.to_uppercase().replace(char::is_whitespace, "").replace("UTC", "Z");
    let (time, offset) = text.split_at(text.find(['+', '-', 'Z']).unwrap_or(text.len()));
    let time = CLOCKS.iter().find_map(|format| Time::strptime(format, time).ok())?;
    let offset = match offset {
        "" => None,
        "Z" => Some(Offset::UTC),
        _ => ["%:::z", "%z"]
            .iter()
            .find_map(|format| strtime::parse(format, offset.trim_start_matches('Z')).ok())?
            .offset(),
    };
    Some((time, offset))
}

fn date(text: &str, format: &str) -> Option<Date> {
    let text = text.trim();
    let is_number = text.parse::<f64>().is_ok();
    let parts = parts(text);
    let fits = match format {
        "%Y%m%d" => text.len() == 8,
        "%Y%m" => text.len() == 6,
        // `Mar-24` is a spreadsheet's month, and `Mar 24` a day.
        "%b/%y" => text.contains(['-', '\'']),
        _ => format.split('/').zip(&parts).all(|(field, part)| field != "%y" || part.len() == 2),
    };
    let mut fields = strtime::parse(format, parts.join("/")).ok().filter(|_| fits)?;
    if fields.iso_week().is_some() {
        fields.set_weekday(Some(Weekday::Monday));
    } else if fields.day().is_none() {
        fields.set_day(Some(1)).ok()?;
    }
    let years = if is_number { 1900..2200 } else { 1000..10_000 };
    let is_signed = text.starts_with(['-', '+']);
    fields.to_date().ok().filter(|date| years.contains(&date.year()) && !is_signed)
}

/// The numbers and the words of a date, without weekdays and suffixes. A quarter is its first month.
fn parts(text: &str) -> Vec<String> {
    let characters = Vec::from_iter(text.to_lowercase().chars());
    let runs = characters.chunk_by(|a, b| {
        (a.is_numeric(), a.is_alphabetic()) == (b.is_numeric(), b.is_alphabetic())
    });
    let mut parts = Vec::<String>::new();
    for run in runs.filter(|run| run[0].is_alphanumeric()) {
        let length = if run[0].is_numeric() { run.len() } else { 3 };
        let part = String::from_iter(run.iter().take(length));
        if let (Some(last), Ok(quarter @ 1..=4)) = (parts.last_mut(), part.parse::<usize>())
            && last == "q"
        {
            *last = MONTHS[3 * (quarter - 1)].into();
        } else if !WEEKDAYS.contains(&&*part) && !["st", "nd", "rd", "th", "t"].contains(&&*part) {
            parts.push(part);
        }
    }
    parts
}
