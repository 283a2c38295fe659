//! What the columns of times say: dates, clock times, numbers, and labels such as `visit 2`.

use jiff::{SignedDuration, Span, SpanRelativeTo};
use statemill_runtime::Result;

use super::dates::{self, DAY, DateOrder, MONTHS, Moment, WEEKDAYS};
use crate::formats::table::{Numbers, plain};

/// The titles of times, from the coarsest to the finest.
pub const TITLES: [&str; 23] = [
    "year",
    "years",
    "quarter",
    "month",
    "week",
    "date",
    "day",
    "weekday",
    "datetime",
    "timestamp",
    "ts",
    "epoch",
    "epochms",
    "unixtime",
    "hour",
    "time",
    "t",
    "period",
    "wave",
    "cycle",
    "visit",
    "step",
    "tick",
];
/// The parts of the calendar, and after how many each starts again.
const PERIODS: [(&str, f64); 5] =
    [("quarter", 4.0), ("month", 12.0), ("week", 52.0), ("day", 31.0), ("hour", 24.0)];

/// A column of times, with one cell for each distinct time of the table.
pub struct Column<'a> {
    pub title: &'a str,
    pub cells: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Dates,
    Numbers,
    /// Numbers such as months, which may start again after this many.
    MayWrap(f64),
    /// Clock times and the names of days, which do start again after this many.
    Wraps(f64),
    /// Labels such as `T-3`, whose hyphens may be minus signs.
    Hyphenated,
}

/// One or more columns that together tell a time.
#[derive(Clone)]
pub struct Axis {
    /// Their places among the columns of times.
    pub columns: Vec<usize>,
    pub kind: Kind,
    /// The moments under each way of reading them. Only dates may have several.
    pub readings: Vec<Vec<Moment>>,
}

impl Axis {
    fn of_numbers(columns: Vec<usize>, kind: Kind, numbers: Vec<f64>) -> Self {
        Self { columns, kind, readings: vec![numbers.into_iter().map(Moment::from).collect()] }
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.readings[0].iter().map(|moment| moment.at)
    }

    pub fn period(&self) -> Option<f64> {
        match self.kind {
            Kind::MayWrap(period) | Kind::Wraps(period) => Some(period),
            _ => None,
        }
    }

    /// Counts in this axis and then in `finer`, as in years and months.
    pub fn then(&self, finer: &Self) -> Self {
        let span =
            finer.values().fold(f64::MIN, f64::max) - finer.values().fold(f64::MAX, f64::min);
        let radix = finer.period().filter(|&period| period > span).unwrap_or(span + 1.0);
        let kind = match self.kind {
            Kind::MayWrap(period) => Kind::MayWrap(period * radix),
            Kind::Wraps(period) => Kind::Wraps(period * radix),
            kind => kind,
        };
        let numbers = self.values().zip(finer.values()).map(|(high, low)| high * radix + low);
        Self::of_numbers([&self.columns[..], &finer.columns].concat(), kind, numbers.collect())
    }
}

/// The axes in some columns.
#[derive(Default)]
pub struct Axes {
    /// Whole dates first, then those with a time of day, and then the others from coarse to fine.
    pub all: Vec<Axis>,
    /// The first column that holds no times.
    pub unreadable: Option<usize>,
}

impl Axes {
    pub fn new(
        columns: &[Column],
        order: Option<DateOrder>,
        decimal: Option<&str>,
    ) -> Result<Self> {
        let dated = |columns: Vec<usize>, cells: &[&str]| {
            let readings = dates::readings(cells, order);
            (!readings.is_empty()).then_some(Axis { columns, kind: Kind::Dates, readings })
        };
        let mut axes = Self::default();
        let mut others = Vec::new();
        for (place, column) in columns.iter().enumerate() {
            if let Some(axis) = dated(vec![place], &column.cells) {
                axes.all.push(axis);
            } else if let Some((kind, numbers)) = undated(column, decimal)? {
                others.push(Axis::of_numbers(vec![place], kind, numbers));
            } else {
                axes.unreadable.get_or_insert(place);
            }
        }
        // A `date` outranks a `month` such as `2024-01`.
        axes.all.reverse();
        let titled =
            |name| others.iter().find(|axis| plain(columns[axis.columns[0]].title) == name);
        let [year, quarter, month, week, day, hour] =
            ["year", "quarter", "month", "week", "day", "hour"].map(titled);
        let clock = others.iter().find(|axis| axis.kind == Kind::Wraps(DAY));
        let mut dates = Vec::from_iter(axes.all.iter().map(|axis| {
            let cells = columns[axis.columns[0]].cells.iter().map(|&cell| cell.to_owned());
            (axis.columns.clone(), Vec::from_iter(cells.take_while(|_| clock.or(hour).is_some())))
        }));
        let joined = |places: Vec<usize>, texts: &[String]| {
            dated(places, &Vec::from_iter(texts.iter().map(String::as_str)))
        };
        if let (Some(year), Some(month), Some(day)) = (year, month, day) {
            let parts = year.values().zip(month.values()).zip(day.values());
            let texts = Vec::from_iter(parts.map(|((y, m), d)| format!("{y}-{m:02}-{d:02}")));
            let places = [year, month, day].map(|axis| axis.columns[0]).to_vec();
            axes.all.extend(joined(places.clone(), &texts));
            dates.push((places, texts));
        }
        for (mut places, days) in dates {
            let Some(&place) = clock.or(hour).map(|axis| &axis.columns[0]) else { break };
            let minutes = if clock.is_some() { "" } else { ":00" };
            // A workbook's date comes with a time of its own.
            let texts = days.iter().zip(&columns[place].cells).map(|(day, time)| {
                format!("{} {time}{minutes}", day.trim_end_matches(" 00:00:00"))
            });
            places.push(place);
            axes.all.extend(joined(places, &Vec::from_iter(texts)));
        }
        // The parts of a calendar count together, and a finer one makes those above it needless.
        let mut day = day.cloned();
        if let Some(day) = day.as_mut().filter(|day| day.kind == Kind::MayWrap(31.0)) {
            day.kind = match (month, week, year) {
                (None, Some(_), _) => Kind::MayWrap(7.0),
                (None, None, Some(_)) => Kind::MayWrap(365.0),
                _ => day.kind,
            };
        }
        let middle = if day.is_some() { month.or(week) } else { week.or(month).or(quarter) };
        let parts = [year, middle, day.as_ref(), clock.or(hour)].into_iter().flatten();
        let calendar = parts.cloned().reduce(|coarse, fine| coarse.then(&fine));
        let is_in_calendar = |axis: &&Axis| {
            let parts = [year, quarter, month, week, day.as_ref(), clock, hour];
            parts.into_iter().flatten().any(|part| part.columns == axis.columns)
        };
        axes.all.extend(calendar);
        axes.all.extend(others.iter().filter(|axis| !is_in_calendar(axis)).cloned());
        Ok(axes)
    }
}

fn undated(column: &Column, decimal: Option<&str>) -> Result<Option<(Kind, Vec<f64>)>> {
    let cells = &column.cells;
    let counted = match numbers(cells, decimal)? {
        Some(numbers) => Some((Kind::Numbers, numbers)),
        None => labelled(cells),
    };
    if let Some((kind, numbers)) = counted {
        let title = plain(column.title);
        let period = PERIODS.iter().find(|&&(name, period)| {
            let last = if name == "week" { 53.0 } else { period };
            name == title && numbers.iter().all(|number| (0.0..=last).contains(number))
        });
        return Ok(Some((period.map_or(kind, |&(_, period)| Kind::MayWrap(period)), numbers)));
    }
    let all = |read: &dyn Fn(&str) -> Option<f64>| cells.iter().map(|cell| read(cell)).collect();
    let named = |names: &[&str]| {
        let place = |cell: &str| names.iter().position(|name| plain(cell).starts_with(name));
        let places: Option<_> = all(&|cell| Some(place(cell)? as f64 + 1.0));
        Some((Kind::Wraps(names.len() as f64), places?))
    };
    let clocks = all(&time_of_day).map(|seconds| (Kind::Wraps(DAY), seconds));
    Ok(clocks
        .or_else(|| named(&MONTHS))
        .or_else(|| named(&WEEKDAYS))
        .or_else(|| Some((Kind::Numbers, all(&duration)?))))
}

fn numbers(cells: &[&str], decimal: Option<&str>) -> Result<Option<Vec<f64>>> {
    // `1/20` is no fraction here, and a dash no zero.
    if !cells.iter().all(|cell| cell.contains(char::is_numeric) && !cell.contains('/')) {
        return Ok(None);
    }
    let mut numbers = Numbers::new(decimal, false)?;
    cells.iter().for_each(|cell| numbers.observe(cell));
    cells.iter().map(|cell| Ok(numbers.read(cell, false)?.map(|(number, _)| number))).collect()
}

/// Numbers that all have the same words around them.
fn labelled(cells: &[&str]) -> Option<(Kind, Vec<f64>)> {
    let mut common = None;
    let mut hyphens = 0;
    let number = |cell: &&str| {
        let (before, rest) = cell.split_at(cell.find(|c: char| c.is_ascii_digit())?);
        let (digits, after) = rest.split_at(rest.rfind(|c: char| c.is_ascii_digit())? + 1);
        let words = (plain(before), plain(after).trim_end_matches('s').to_owned());
        let is_date = MONTHS.iter().any(|month| words.0 == *month || words.1 == *month);
        let stem = before.strip_suffix(['-', '−']);
        hyphens += usize::from(stem.is_some_and(|stem| stem.ends_with(char::is_alphabetic)));
        let number: f64 = digits.parse().ok().filter(|number: &f64| number.is_finite())?;
        (*common.get_or_insert_with(|| words.clone()) == words && !is_date)
            .then_some(if stem.is_some() { -number } else { number })
    };
    let numbers: Vec<f64> = cells.iter().map(number).collect::<Option<_>>()?;
    Some(if hyphens == cells.len() {
        (Kind::Hyphenated, numbers.into_iter().map(f64::abs).collect())
    } else {
        (Kind::Numbers, numbers)
    })
}

fn time_of_day(cell: &str) -> Option<f64> {
    let (time, offset) = dates::clock(cell)?;
    let seconds = time.duration_since(jiff::civil::Time::midnight()).as_secs_f64();
    Some(seconds - f64::from(offset.map_or(0, |offset| offset.seconds())))
}

/// The seconds in `25:30:00`, `1h 30m` or `2 days 01:00:00`.
fn duration(cell: &str) -> Option<f64> {
    let span = cell.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours());
    span.ok().as_ref().map(SignedDuration::as_secs_f64)
}
