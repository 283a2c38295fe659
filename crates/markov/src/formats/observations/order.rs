//! Which observation follows which, and whether one step lies between them.

use serde::{Deserialize, Serialize};
use statemill_runtime::message::field;
use statemill_runtime::text::{not_one_of, quote};
use statemill_runtime::{Error, Result};
use strum::{Display, EnumString, VariantNames};

use super::dates::Moment;
use super::times::{Axes, Axis, Column, Kind};

/// Steps that differ by less than this share are even, as rounded times or a logger's are.
const JITTER: f64 = 0.015;

/// What an uneven step, an empty line or a repeated header means in observations.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<Gaps>)]
#[non_exhaustive]
pub enum Gaps {
    /// The sequence ends there, and a new one starts.
    Break,
    /// It is one step, like any other.
    Step,
}

impl Gaps {
    pub(super) fn refusal(gap: String) -> Error {
        let [breaks, steps] = [Self::Break, Self::Step].map(|choice| field("gaps").is(choice));
        Error::input(gap).with_help(format!(
            "{breaks} starts a new sequence after each gap, and {steps} counts a gap as one step"
        ))
    }
}

/// A row of a table. Its id and its time are places among the distinct ones.
#[derive(Clone, Copy, PartialEq)]
pub struct Record {
    pub id: u32,
    pub time: u32,
    pub state: Option<u32>,
    pub follows_gap: bool,
}

/// The records of one sequence after those of another, and what messages call them.
pub struct Sequences<'a> {
    pub records: &'a [Record],
    pub columns: &'a [Column<'a>],
    pub owner: &'a dyn Fn(u32) -> String,
    /// The advice for two records with one time.
    pub on_ties: Option<String>,
}

type Timed = Vec<(Record, Moment)>;

fn steps(timed: &Timed) -> impl Iterator<Item = &[(Record, Moment); 2]> {
    timed.array_windows().filter(|[a, b]| a.0.id == b.0.id)
}

/// The shorter way round from `from` to `to`.
fn turn(from: f64, to: f64, period: f64) -> f64 {
    let forward = (to - from).rem_euclid(period);
    if forward > period / 2.0 { forward - period } else { forward }
}

fn rows_advice() -> String {
    format!("{} keeps the order of the rows", field("columns").is("time=none"))
}

impl Sequences<'_> {
    /// The records in the order of their times with the gaps marked, and the columns that told them.
    pub fn arrange(&self, axes: &Axes, gaps: Option<Gaps>) -> Result<(Vec<Record>, Vec<usize>)> {
        let (axis, first) = self.choose(axes)?;
        let mut arranged = self.mark_gaps(first, &axis, gaps);
        for reading in &axis.readings[1..] {
            let other = self.mark_gaps(self.sorted(&axis, reading)?, &axis, gaps);
            arranged = match (arranged, other) {
                (Ok(one), Ok(other)) if one == other => Ok(one),
                (Err(uneven), Err(_)) => Err(uneven),
                _ => {
                    let [dmy, mdy, ymd] = ["dmy", "mdy", "ymd"].map(|to| field("dates").is(to));
                    return Err(Error::input(format!(
                        "dates such as {} can be read in two ways, which give different chains",
                        self.shown(&axis, self.records[0])
                    ))
                    .with_help(format!("say {dmy}, {mdy} or {ymd}")));
                }
            };
        }
        Ok((arranged?, axis.columns))
    }

    /// The axis that gives each record of a sequence a time of its own. Dates outrank the others,
    /// which must agree.
    fn choose(&self, axes: &Axes) -> Result<(Axis, Timed)> {
        let mut tie = None;
        let mut without_ties = |axis: &Axis| -> Result<Option<Timed>> {
            let timed = self.sorted(axis, &axis.readings[0])?;
            let tied = steps(&timed).find(|[a, b]| a.1.at == b.1.at).map(|[a, _]| a.0);
            let Some(record) = tied else { return Ok(Some(timed)) };
            tie.get_or_insert_with(|| {
                let [owner, time] = [(self.owner)(record.id), self.shown(axis, record)];
                format!("two observations{owner} have the time {time}, so their order is unknown")
            });
            Ok(None)
        };
        let (dated, others) =
            axes.all.split_at(axes.all.partition_point(|axis| axis.kind == Kind::Dates));
        for axis in dated {
            if let Some(timed) = without_ties(axis)? {
                return Ok((axis.clone(), timed));
            }
        }
        if let Some(place) = axes.unreadable {
            return Err(self.unreadable(&self.columns[place]));
        }
        let mut conflict = None;
        let mut wrapped = None;
        for (place, axis) in others.iter().enumerate() {
            let Some(timed) =
                without_ties(axis).unwrap_or_else(|error| wrapped.replace(error).and(None))
            else {
                continue;
            };
            match axes
                .all
                .iter()
                .find(|other| other.columns != axis.columns && !agrees(other, &timed))
            {
                None => return Ok((axis.clone(), timed)),
                // A count that starts again each year is only part of the time.
                Some(_) if place > 0 && dated.is_empty() => {}
                Some(other) => conflict = conflict.or(Some([axis, other])),
            }
        }
        if let Some(pair) = conflict {
            let [one, other] = pair.map(|axis| self.columns[axis.columns[0]].title);
            return Err(Error::input(format!(
                "the columns {} and {} put the rows in different orders",
                quote(one),
                quote(other)
            ))
            .with_help(format!("{} picks one", field("columns").is(format!("time={one}")))));
        }
        wrapped.map_or(Ok(()), Err)?;
        let together = others.iter().cloned().reduce(|coarse, fine| coarse.then(&fine));
        if let Some(axis) = together.filter(|_| dated.is_empty() && others.len() > 1)
            && let Some(timed) = without_ties(&axis)?
        {
            return Ok((axis, timed));
        }
        let advice = Vec::from_iter(self.on_ties.clone().into_iter().chain([rows_advice()]));
        Err(Error::input(tie.unwrap_or_default()).with_help(advice.join("; ")))
    }

    fn unreadable(&self, column: &Column) -> Error {
        let cells = &column.cells;
        let is_readable = |count: usize| {
            let start = Column { title: column.title, cells: cells[..count].into() };
            Axes::new(&[start], None, None).is_ok_and(|axes| axes.unreadable.is_none())
        };
        let counts = Vec::from_iter(1..cells.len());
        let cell = quote(cells[counts.partition_point(|&count| is_readable(count))]);
        Error::input(format!("the time {cell} in {} cannot be put in order", quote(column.title)))
            .with_help(format!(
                "write all times as numbers, or as dates such as 2024-01-31; or {}",
                rows_advice()
            ))
    }

    fn shown(&self, axis: &Axis, record: Record) -> String {
        let cells =
            axis.columns.iter().map(|&place| self.columns[place].cells[record.time as usize]);
        quote(&Vec::from_iter(cells).join(" "))
    }

    fn sorted(&self, axis: &Axis, moments: &[Moment]) -> Result<Timed> {
        let timed = self.records.iter().map(|&record| (record, moments[record.time as usize]));
        let mut timed = Vec::from_iter(timed);
        for sequence in timed.chunk_by_mut(|a, b| a.0.id == b.0.id) {
            let Some(&[(a, _), (b, _)]) = sequence.array_windows().find(|[a, b]| a.1.at > b.1.at)
            else {
                continue;
            };
            let refuse = |doubt: &str| {
                let [owner, from, to] =
                    [(self.owner)(a.id), self.shown(axis, a), self.shown(axis, b)];
                let title = quote(self.columns[axis.columns[0]].title);
                let error = Error::input(format!(
                    "the times{owner} in {title} go back from {from} to {to}, so {doubt}"
                ));
                Err(error
                    .with_help(format!("write whole dates or plain counts; or {}", rows_advice())))
            };
            match (axis.kind, axis.period().and_then(|period| unrolled(sequence, period))) {
                (Kind::Wraps(_), Some(times)) => {
                    sequence.iter_mut().zip(times).for_each(|((_, moment), at)| moment.at = at)
                }
                (Kind::Wraps(_), None) => return refuse("without dates their order is unknown"),
                (Kind::MayWrap(_), Some(times))
                    if times.last() != sequence.last().map(|(_, moment)| &moment.at) =>
                {
                    return refuse("they may have started again, or be out of order");
                }
                (Kind::Hyphenated, _) => return refuse("they may be negative, or out of order"),
                _ => {}
            }
            sequence.sort_by(|a, b| a.1.at.total_cmp(&b.1.at));
        }
        Ok(timed)
    }

    /// A gap is a step of another length than most.
    fn mark_gaps(&self, mut timed: Timed, axis: &Axis, gaps: Option<Gaps>) -> Result<Vec<Record>> {
        let measures = [Moment::until, Moment::by_months_until];
        let measures = &measures[..if axis.kind == Kind::Dates { 2 } else { 1 }];
        let (measure, (_, usual)) = measures
            .iter()
            .map(|measure| (measure, mode(steps(&timed).map(|[a, b]| measure(a.1, b.1)).collect())))
            .max_by_key(|(_, (count, _))| *count)
            .expect("there is a measure");
        for place in 1..timed.len() {
            let [(from, earlier), (to, later)] = [timed[place - 1], timed[place]];
            let is_gap = from.id == to.id && !is_near(measure(earlier, later), usual);
            if is_gap && gaps.is_none() {
                let [a, b] = steps(&timed)
                    .find(|[a, b]| is_near(measure(a.1, b.1), usual))
                    .map_or([from, to], |[a, b]| [a.0, b.0]);
                let [from, to, a, b] = [from, to, a, b].map(|record| self.shown(axis, record));
                return Err(Gaps::refusal(format!(
                    "the times{} are uneven: the gap from {from} to {to} is unlike the step from {a} to {b}",
                    (self.owner)(timed[place].0.id)
                )));
            }
            timed[place].0.follows_gap = is_gap && gaps == Some(Gaps::Break);
        }
        Ok(timed.into_iter().map(|(record, _)| record).collect())
    }
}

/// Whether `axis` never goes back in this order.
fn agrees(axis: &Axis, timed: &Timed) -> bool {
    axis.readings.iter().any(|moments| {
        steps(timed).all(|[a, b]| {
            let [from, to] = [a, b].map(|(record, _)| moments[record.time as usize].at);
            from <= to || axis.period().is_some_and(|period| turn(from, to, period) >= 0.0)
        })
    })
}

/// The times of a `sequence` that keeps going round a dial in one direction.
fn unrolled(sequence: &[(Record, Moment)], period: f64) -> Option<Vec<f64>> {
    let mut laps = 0.0;
    let mut times = vec![sequence[0].1.at];
    for [(_, from), (_, to)] in sequence.array_windows() {
        laps += ((from.at + turn(from.at, to.at, period) - to.at) / period).round();
        times.push(to.at + laps * period);
    }
    (times.is_sorted() || times.iter().rev().is_sorted()).then_some(times)
}

fn is_near(length: f64, usual: f64) -> bool {
    (length - usual).abs() <= JITTER * usual
}

/// The length that most `lengths` are near, with their number. The shortest wins a tie.
fn mode(mut lengths: Vec<f64>) -> (usize, f64) {
    lengths.sort_unstable_by(f64::total_cmp);
    let near = |usual: f64| {
        let end = lengths.partition_point(|&length| length < usual || is_near(length, usual));
        end - lengths[..end].partition_point(|&length| !is_near(length, usual))
    };
    let distinct = lengths.chunk_by(|a, b| a == b).rev().map(|same| (near(same[0]), same[0]));
    distinct.max_by_key(|&(count, _)| count).unwrap_or_default()
}
