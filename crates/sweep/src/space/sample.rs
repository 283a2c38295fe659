//! The inputs that stand for a space that is too large: its edges, the listed cases, seeded draws,
//! and the rounds of a climb. Their indices come in that order.

use serde::{Deserialize, Serialize};
use statemill_expr::Type;
use statemill_expr::c::{Argument, Arguments, Library};
use statemill_expr::tree::{Builder, Id, Operator};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::Stream;
use statemill_runtime::{Error, Result};

use super::Space;
use super::axis::{Axis, Keys, digit_nodes};
use super::page::{MAX_COLUMNS, MAX_LANES, PAGE_SLOT, Parameters};
use crate::tally::error::fraction_bits;

/// So many combinations of edges are tried with any number of draws. It is enough for two floats.
const FEWEST_COMBINATIONS: u64 = 1 << 22;
/// Half the draws of a floating-point argument are from 2^-10 to 2^10 in size, where most functions
/// neither overflow nor equal their first term.
const MODERATE: f64 = 1024.0;
/// A round of a climb has one input for so many draws.
const DRAWS_PER_CLIMBED_INPUT: u64 = 256;
/// SplitMix64's step.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// A page's parameters are the centre on each axis, and then these.
const START: usize = PAGE_SLOT + MAX_COLUMNS;
const IS_DRAWN: usize = START + 1;
/// It tells listed cases from edges, and a climb from draws.
const IS_LATER: usize = START + 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Table,
    Draws,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sample {
    /// The bits of each argument's edges.
    edges: Vec<Vec<u64>>,
    /// How many of their combinations are tried.
    combinations: u64,
    /// The bits of each argument in each listed case.
    listed: Vec<u64>,
    pub draws: u64,
    /// What is drawn from.
    axes: Vec<Axis>,
    /// The place on each of the number that is nearest to zero.
    zeros: Vec<u64>,
}

impl Sample {
    pub fn new(space: &Space, draws: u64, listed: Vec<u64>, monitor: Monitor) -> Result<Self> {
        let each = || space.axes.iter().zip(space.arguments.all());
        let product = |edges: &[Vec<u64>]| {
            edges.iter().fold(1, |all: u64, one| all.saturating_mul(one.len() as u64))
        };
        let most = draws.clamp(FEWEST_COMBINATIONS, MAX_LANES);
        let mut step = 1;
        let edges = loop {
            let edges = Vec::from_iter(each().map(|(axis, argument)| edges(argument, axis, step)));
            if product(&edges) <= most || step > f64::MAX_EXP as usize {
                break edges;
            }
            step *= 2;
        };
        if step > 1 {
            monitor.note(format!("the edges have too many combinations, so only one power of two in {step} is among them"));
        }
        let is_inside = |case: &&[u64]| {
            each()
                .zip(*case)
                .all(|((axis, argument), &bits)| axis.place_of(argument, bits).is_some())
        };
        let inside =
            Vec::from_iter(listed.chunks(space.axes.len()).filter(is_inside).flatten().copied());
        let [all, outside] =
            [listed.len(), listed.len() - inside.len()].map(|words| words / space.axes.len());
        if outside > 0 {
            let finding =
                format!("{outside} of the {all} listed cases are outside {}", field("inputs"));
            if inside.is_empty() {
                return Err(Error::input(finding));
            }
            monitor.note(finding + ", and are left out");
        }
        let axes = space.ordered_axes()?;
        let zero = |(axis, argument): (&Axis, _)| {
            axis.rank(Keys::of(argument).key(0).into()).min(axis.len() - 1) as u64
        };
        let zeros = axes.iter().zip(space.arguments.all()).map(zero).collect();
        Ok(Self {
            combinations: product(&edges).min(most),
            edges,
            listed: inside,
            draws,
            axes,
            zeros,
        })
    }

    fn first_draw(&self) -> u64 {
        self.combinations + (self.listed.len() / self.axes.len()) as u64
    }

    /// The inputs before the climb.
    pub fn count(&self) -> u64 {
        self.first_draw() + self.draws
    }

    /// The inputs in a round of the climb.
    pub fn round(&self) -> u64 {
        self.draws.div_ceil(DRAWS_PER_CLIMBED_INPUT)
    }

    /// The place of `input` on each axis, unless it has a NaN.
    pub fn places(&self, arguments: &Arguments, input: u128) -> Option<Vec<u64>> {
        let axes = self.axes.iter().zip(arguments.all());
        axes.map(|(axis, argument)| axis.place_of(argument, argument.bits(input))).collect()
    }

    /// Fills in the `parameters` of the page that starts at `index`, and returns its source and its end.
    pub(super) fn page_at(
        &self,
        index: u64,
        seed: u64,
        climbs: &[Vec<u64>],
        parameters: &mut Parameters,
    ) -> (Source, u64) {
        let Some(draw) = index.checked_sub(self.first_draw()) else {
            let case = index.checked_sub(self.combinations);
            (parameters[START], parameters[IS_LATER]) =
                (case.unwrap_or(index), case.is_some().into());
            return (
                Source::Table,
                if case.is_some() { self.first_draw() } else { self.combinations },
            );
        };
        let [high, low, ..] = Stream::Inputs.block(seed, 0, 0).map(u64::from);
        let steps = draw * self.axes.len() as u64;
        parameters[START] = (high << 32 | low).wrapping_add(steps.wrapping_mul(GOLDEN_RATIO));
        let round = draw.checked_sub(self.draws).map(|climbed| climbed / self.round());
        (parameters[IS_DRAWN], parameters[IS_LATER]) = (1, round.is_some().into());
        let centre = round.map_or(&self.zeros, |round| &climbs[round as usize]);
        parameters[PAGE_SLOT..][..centre.len()].copy_from_slice(centre);
        (Source::Draws, self.count() + round.map_or(0, |round| (round + 1) * self.round()))
    }

    /// The bits of each argument at a `lane`, in the pages of one `source` or of both.
    pub(super) fn bits_nodes(
        &self,
        builder: &mut Builder,
        arguments: &Arguments,
        lane: Id,
        source: Option<Source>,
    ) -> Vec<Id> {
        match source {
            Some(Source::Table) => self.table_nodes(builder, arguments, lane),
            Some(Source::Draws) => self.draw_nodes(builder, arguments, lane),
            None => {
                let is_drawn = builder.add(Operator::Parameter(IS_DRAWN), &[], Type::I32);
                let both = self
                    .draw_nodes(builder, arguments, lane)
                    .into_iter()
                    .zip(self.table_nodes(builder, arguments, lane));
                both.map(|(drawn, found)| builder.conditional(is_drawn, drawn, found)).collect()
            }
        }
    }

    fn table_nodes(&self, builder: &mut Builder, arguments: &Arguments, lane: Id) -> Vec<Id> {
        let [start, is_listed] =
            [START, IS_LATER].map(|slot| builder.add(Operator::Parameter(slot), &[], Type::U32));
        let case = builder.formula("start + lane", &[("start", start), ("lane", lane)]);
        let radices = Vec::from_iter(self.edges.iter().map(|edges| edges.len() as u128));
        let digits = digit_nodes(builder, case, &radices);
        let node = |(number, argument): (usize, &Argument)| {
            let listed = self.listed.iter().skip(number).step_by(self.axes.len());
            let table = builder.table(self.edges[number].iter().chain(listed).copied());
            let edges = builder.constant(Type::U32.value(radices[number] as u64));
            let variables = [
                ("is_listed", is_listed),
                ("edges", edges),
                ("n", case),
                ("digit", digits[number]),
            ];
            let entry = builder.formula("is_listed ? edges + n : digit", &variables);
            builder.look_up(table, entry, argument.word_type())
        };
        arguments.all().iter().enumerate().map(node).collect()
    }

    fn draw_nodes(&self, builder: &mut Builder, arguments: &Arguments, lane: Id) -> Vec<Id> {
        let mut library = Library::new(&[include_str!("draw.c")]);
        let start = builder.add(Operator::Parameter(START), &[], Type::U64);
        let is_climb = builder.add(Operator::Parameter(IS_LATER), &[], Type::U64);
        let node = |(number, (axis, argument)): (usize, (&Axis, &Argument))| {
            let last = (axis.len() - 1) as u64;
            let [negative, positive] =
                [-1.0, 1.0].map(|sign| moderate_places(argument, axis, sign));
            let constants = [
                ("STEP", GOLDEN_RATIO.wrapping_mul(self.axes.len() as u64)),
                ("OFFSET", GOLDEN_RATIO.wrapping_mul(number as u64)),
                ("LAST", last),
                ("DIGITS", (u64::BITS - last.leading_zeros()).max(1).into()),
                ("IS_INTEGER", (!argument.ty.is_float()).into()),
                ("NEGATIVE_FIRST", negative[0]),
                ("NEGATIVE_COUNT", negative[1]),
                ("POSITIVE_FIRST", positive[0]),
                ("POSITIVE_COUNT", positive[1]),
            ];
            constants
                .into_iter()
                .for_each(|(name, word)| library.define(name, Type::U64.value(word)));
            let centre = builder.add(Operator::Parameter(PAGE_SLOT + number), &[], Type::U64);
            let place = library.call(builder, "place", &[start, lane, centre, is_climb]);
            axis.bits_node(builder, argument, place)
        };
        self.axes.iter().zip(arguments.all()).enumerate().map(node).collect()
    }
}

/// The first place and the count of the moderate numbers of one `sign`. If the `axis` has less than
/// a binade of those, it is all of it.
fn moderate_places(argument: &Argument, axis: &Axis, sign: f64) -> [u64; 2] {
    let keys = Keys::of(argument);
    let [a, b] = [sign / MODERATE, sign * MODERATE]
        .map(|end| axis.rank(keys.first_where(|number| number >= end)));
    if fraction_bits(argument.ty).is_some_and(|bits| a.abs_diff(b) >> bits > 0) {
        [a.min(b) as u64, a.abs_diff(b) as u64]
    } else {
        [0, u64::try_from(axis.len()).unwrap_or(u64::MAX)]
    }
}

/// Those on `axis` among the zeros, the extremes, one NaN, and every `step`th power of two, each with
/// its neighbours.
fn edges(argument: &Argument, axis: &Axis, step: usize) -> Vec<u64> {
    let keys = Keys::of(argument);
    let is_float = argument.ty.is_float();
    let key_of = |number: f64| keys.first_where(|other| other.total_cmp(&number).is_ge());
    let mut centres = vec![
        keys.first_where(|_| true),
        keys.first_where(|_| false) - 1,
        key_of(0.0),
        key_of(-0.0),
    ];
    centres.extend(axis.ends().map(|bits| u128::from(keys.key(bits))));
    for sign in [-1.0, 1.0] {
        let exponents = (-1074..1024).filter(|exponent| exponent % step as i32 == 0);
        let powers = exponents.map(|exponent: i32| {
            sign * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
        });
        centres.extend(powers.map(|power| match argument.ty.width() {
            // A double cannot tell such an integer from its neighbours.
            64 if !is_float && power.abs() >= 1.0 => keys.key(power as i128 as u64).into(),
            _ => key_of(power),
        }));
        let least_normal =
            fraction_bits(argument.ty).map(|bits| argument.value(1 << bits).to_f64());
        centres.extend(least_normal.map(|size| key_of(sign * size)));
    }
    let near = centres.into_iter().flat_map(|key| key.saturating_sub(1)..=key + 1);
    let near = near.filter(|&key| key <= argument.mask().into()).map(|key| keys.bits(key as u64));
    let is_nan = |&bits: &u64| argument.value(bits).to_f64().is_nan();
    let nan =
        [argument.mask() / 2, argument.mask(), argument.mask() / 2 + 1].into_iter().find(is_nan);
    let mut edges = Vec::from_iter(near.filter(|bits| !is_nan(bits)).chain(nan));
    edges.retain(|&bits| axis.place_of(argument, bits).is_some());
    edges.sort_unstable();
    edges.dedup();
    edges
}
