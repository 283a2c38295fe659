//! Runs of indices whose inputs follow from a lane of 32 bits and a few parameters.

use std::ops::Range;
use std::sync::Arc;

use statemill_expr::tree::{Builder, Id, Operator};
use statemill_expr::{Expression, Type};
use statemill_runtime::cpu::Cpu;

use super::Space;
use super::sample::Source;
use super::words::Words;
use crate::stored::Identity;
use crate::tally::avalanche::Order;
use crate::tally::error::fraction_bits;
use crate::tuning::{CPU_PAGE, GPU_PAGE};

/// The most arguments of a space, and the most constants that vary.
pub const MAX_COLUMNS: usize = 8;
/// Parameters are numbered after the columns: first the constants, and then the page's own.
pub const CONSTANT_SLOT: usize = MAX_COLUMNS;
pub const PAGE_SLOT: usize = CONSTANT_SLOT + MAX_COLUMNS;
pub const SLOTS: usize = PAGE_SLOT + MAX_COLUMNS + 3;
/// The lanes of a space's page are less than this.
pub const MAX_LANES: u64 = 1 << 31;

pub type Parameters = [u64; SLOTS];

/// The parameters that hold only these `constants`.
pub fn parameters_for(constants: &[u64]) -> Parameters {
    let mut parameters = [0; SLOTS];
    parameters[CONSTANT_SLOT..][..constants.len()].copy_from_slice(constants);
    parameters
}

/// How a lane becomes the columns that functions read.
#[derive(Clone)]
pub enum Feed {
    /// It is `x`, after a rotation.
    Rotated(Order),
    Decoded(Arc<Decoder>),
}

pub struct Decoder {
    expression: Expression,
    /// The same columns, for machine code.
    words: Words,
    binade: Option<Expression>,
    /// The place in the input of each column's lowest bit.
    shifts: Vec<u32>,
}

impl Feed {
    pub const PLAIN: Self = Self::Rotated(Order::PLAIN);

    fn of(space: &Space, bits_nodes: impl FnOnce(&mut Builder, Id) -> Vec<Id>) -> Self {
        let (mut builder, arguments) = (Builder::default(), &space.arguments);
        let lane = builder.add(Operator::Input, &[], Type::U32);
        let bits = bits_nodes(&mut builder, lane);
        let binade = space.sample.is_some().then(|| {
            let shift = fraction_bits(arguments.all()[0].ty);
            let [shift, mask] = [shift.unwrap_or(0), shift.map_or(0, |_| u32::MAX)]
                .map(|word| builder.constant(Type::U32.value(word.into())));
            let variables = [("bits", bits[0]), ("shift", shift), ("mask", mask)];
            let binade = builder.formula("(uint32_t)(bits >> shift) & mask", &variables);
            builder.finish(&[binade])
        });
        let (columns, shifts) = if arguments.are_wide() {
            (bits, arguments.all().iter().map(|argument| argument.shift).collect())
        } else {
            (vec![builder.joined(arguments, &bits, Type::U32)], vec![0])
        };
        let expression = builder.finish(&columns);
        Self::Decoded(Arc::new(Decoder {
            expression,
            words: Words::new(builder, &columns),
            binade,
            shifts,
        }))
    }

    pub fn decoder(&self) -> Option<&Decoder> {
        if let Self::Decoded(decoder) = self { Some(decoder) } else { None }
    }

    pub fn is_sampled(&self) -> bool {
        self.decoder().is_some_and(|decoder| decoder.binade.is_some())
    }

    /// The node for the sign and exponent of the first argument, if the lanes of a page differ in those.
    pub fn binade_node(&self, builder: &mut Builder) -> Option<Id> {
        Some(self.decoder()?.binade.as_ref()?.rewrite_into(builder, |_, _, _| None)[0])
    }

    /// The nodes for the columns, as functions of the input of `builder`.
    pub fn nodes(&self, builder: &mut Builder) -> Vec<Id> {
        match self {
            Self::Rotated(order) => vec![order.node(builder)],
            Self::Decoded(decoder) => decoder.expression.rewrite_into(builder, |_, _, _| None),
        }
    }
}

#[derive(Clone)]
pub struct Page<'a> {
    pub feed: &'a Feed,
    /// Which of its pager's feeds that is.
    pub feed_number: usize,
    /// The position of lane 0. A position is an index of a space, or else `x` itself.
    pub origin: u64,
    pub lanes: Range<u64>,
    pub parameters: Parameters,
}

impl<'a> Page<'a> {
    pub fn new(feed: &'a Feed, lanes: Range<u64>, constants: &[u64]) -> Self {
        Self { feed, feed_number: 0, origin: 0, lanes, parameters: parameters_for(constants) }
    }

    pub fn with_lanes(&self, lanes: Range<u64>) -> Self {
        Self { lanes, ..*self }
    }

    /// The columns at `lane`, and then the constants, by the plain algorithm.
    pub fn columns(&self, lane: u32) -> Parameters {
        let mut columns = self.parameters;
        match self.feed {
            Feed::Rotated(order) => columns[0] = order.input(lane).into(),
            Feed::Decoded(decoder) => {
                let words = decoder.words.at(self.parameters, lane);
                columns[..words.len()].copy_from_slice(&words);
            }
        }
        columns
    }

    /// Each column at all its lanes. Without a `cpu` that is by the plain algorithm.
    pub fn fill(&self, cpu: Option<&Cpu>, columns: &mut Vec<Vec<u64>>) {
        columns.resize(self.shifts().len(), Vec::new());
        for column in &mut *columns {
            column.resize((self.lanes.end - self.lanes.start) as usize, 0);
        }
        match (self.feed, cpu) {
            (Feed::Rotated(order), _) => order.write(self.lanes.start as u32, &mut columns[0]),
            (Feed::Decoded(decoder), Some(cpu)) => {
                decoder.words.fill(cpu, &self.parameters, self.lanes.start, columns)
            }
            (Feed::Decoded(_), None) => {
                for (place, lane) in self.lanes.clone().enumerate() {
                    for (column, bits) in columns.iter_mut().zip(self.columns(lane as u32)) {
                        column[place] = bits;
                    }
                }
            }
        }
    }

    fn shifts(&self) -> &[u32] {
        self.feed.decoder().map_or(&[0], |decoder| &decoder.shifts)
    }

    /// The bits of all the arguments at `lane`.
    pub fn input(&self, lane: u32) -> u128 {
        self.columns(lane)
            .into_iter()
            .zip(self.shifts())
            .map(|(bits, shift)| u128::from(bits) << shift)
            .sum()
    }
}

/// What a run of a sweep adds to its identity.
#[derive(Clone, Default)]
pub struct Variation {
    /// The bits of each constant.
    pub constants: Vec<u64>,
    /// For each round of a climb so far, the place on each axis that it is around.
    pub climbs: Vec<Vec<u64>>,
}

/// Cuts the indices of a sweep into pages for one kind of device.
pub struct Pager<'a> {
    identity: &'a Identity,
    lead: usize,
    /// A CPU has one for each source of a sample. A GPU, which compiles for longer, has one for both.
    pub feeds: Vec<Feed>,
}

impl<'a> Pager<'a> {
    pub fn for_cpu(identity: &'a Identity) -> Self {
        Self::new(identity, CPU_PAGE, &[Some(Source::Table), Some(Source::Draws)])
    }

    pub fn for_gpu(identity: &'a Identity) -> Self {
        Self::new(identity, GPU_PAGE, &[None])
    }

    fn new(identity: &'a Identity, page: u64, sources: &[Option<Source>]) -> Self {
        let Some(space) = &identity.space else {
            return Self { identity, lead: 0, feeds: vec![Feed::PLAIN] };
        };
        let lead = space.lead(page);
        let feeds = match &space.sample {
            None => vec![Feed::of(space, |builder, lane| space.bits_nodes(builder, lane, lead))],
            Some(sample) => Vec::from_iter(sources.iter().map(|&source| {
                Feed::of(space, |builder, lane| {
                    sample.bits_nodes(builder, &space.arguments, lane, source)
                })
            })),
        };
        Self { identity, lead, feeds }
    }

    /// The pages with these `indices`, in order.
    pub fn pages<'b>(
        &'b self,
        mut indices: Range<u64>,
        variation: &'b Variation,
    ) -> impl Iterator<Item = Page<'b>> {
        std::iter::from_fn(move || {
            let page =
                (!indices.is_empty()).then(|| self.first_page(indices.clone(), variation))?;
            indices.start += page.lanes.end - page.lanes.start;
            Some(page)
        })
    }

    pub fn first_page(&self, indices: Range<u64>, variation: &Variation) -> Page<'_> {
        let mut page = Page::new(&self.feeds[0], 0..0, &variation.constants);
        let Some(space) = &self.identity.space else {
            return page
                .with_lanes(self.identity.inputs_at(indices).next().expect("there is an index"));
        };
        let [origin, end] = match &space.sample {
            None => space.page_at(indices.start, self.lead, &mut page.parameters),
            Some(sample) => {
                let seed = self.identity.seed.unwrap_or(0);
                let (source, end) =
                    sample.page_at(indices.start, seed, &variation.climbs, &mut page.parameters);
                page.feed_number = (source as usize).min(self.feeds.len() - 1);
                [indices.start, end.min(indices.start + MAX_LANES)]
            }
        };
        let lanes = indices.start - origin..indices.end.min(end) - origin;
        Page { feed: &self.feeds[page.feed_number], origin, lanes, ..page }
    }

    /// The page whose only lane is at a `position` that a tally has.
    pub fn page_of(&self, position: u64, variation: &Variation) -> Page<'_> {
        if self.identity.space.is_some() {
            self.first_page(position..position + 1, variation)
        } else {
            Page::new(&self.feeds[0], position..position + 1, &variation.constants)
        }
    }

    /// The bits of all the arguments there.
    pub fn input(&self, position: u64, variation: &Variation) -> u128 {
        let page = self.page_of(position, variation);
        page.input(page.lanes.start as u32)
    }
}
