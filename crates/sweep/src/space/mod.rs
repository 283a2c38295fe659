//! Inputs that are no range of `x`: every combination of some values of each argument, or a sample.
//!
//! A sweep counts indices, and kernels only know a lane of 32 bits. So the indices are cut into
//! [pages](page), and an expression of the lane and of the page's parameters gives the arguments.

pub mod axis;
pub mod page;
pub mod sample;
pub mod words;

use serde::{Deserialize, Serialize};
use statemill_expr::Type;
use statemill_expr::c::Arguments;
use statemill_expr::tree::{Arithmetic, Builder, Id, Operator};
use statemill_runtime::message::field;
use statemill_runtime::{Error, Result};

use self::axis::{Axis, digit_nodes};
use self::page::{MAX_COLUMNS, MAX_LANES, PAGE_SLOT, Parameters};
use self::sample::Sample;
use crate::function::Function;
use crate::stored::Identity;
use crate::tally::error::fraction_bits;

/// The most inputs of a sweep. The fastest on one GPU then takes a minute, and most take days.
pub const MAX_INPUTS: u64 = 1 << 48;

/// Parts store it, so its fields and the meaning of its indices are a file format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Space {
    pub arguments: Arguments,
    /// For each argument. The last one changes fastest.
    pub axes: Vec<Axis>,
    /// With one, only its inputs are tried.
    pub sample: Option<Sample>,
}

impl Space {
    pub fn new(arguments: Arguments, axes: Vec<Axis>) -> Result<Self> {
        if axes.len() > MAX_COLUMNS {
            return Err(Error::limit(format!(
                "only up to {MAX_COLUMNS} arguments can be bounded, sampled, or have over 32 bits in all"
            )));
        }
        Ok(Self { arguments, axes, sample: None })
    }

    /// The inputs of `identity`, even if those are ranges of `x`.
    pub fn of(identity: &Identity, functions: &[&Function]) -> Result<Self> {
        if let Some(space) = &identity.space {
            return Ok(space.clone());
        }
        let arguments = identity.arguments_or_input(functions);
        let ranges = identity.inputs_at(identity.indices()).map(|bits| [bits.start, bits.end - 1]);
        let axes = match arguments.all() {
            [_] => vec![Axis::of_bits(ranges)],
            all if identity.count() == 1 << arguments.bits() => {
                all.iter().map(Axis::whole).collect()
            }
            all => {
                return Err(Error::input(format!("this sweep needs a range for each of `{arguments}`, and not one of all their bits"))
                    .with_help(format!("write {}", field("inputs").is(format_args!("{}=1..2", all[0].name)))));
            }
        };
        Self::new(arguments, axes)
    }

    /// The same numbers in order of value. Only one argument may have several.
    pub fn in_order(&self) -> Result<Self> {
        if self.sample.is_some() || self.axes.iter().filter(|axis| axis.len() > 1).count() > 1 {
            return Err(Error::input(format!(
                "{} needs all the inputs in a range of one argument",
                field("monotonic").on()
            ))
            .with_help(format!(
                "give each other argument one value, as in {}",
                field("inputs").is("b=2.0")
            )));
        }
        Ok(Self { axes: self.ordered_axes()?, ..self.clone() })
    }

    fn ordered_axes(&self) -> Result<Vec<Axis>> {
        let axes = self.axes.iter().zip(self.arguments.all());
        axes.map(|(axis, argument)| {
            axis.in_order(argument).unless_empty(argument, "the inputs but NaN")
        })
        .collect()
    }

    /// The number of indices.
    pub fn count(&self) -> u128 {
        self.sample.as_ref().map_or_else(|| self.combinations(0), |sample| sample.count().into())
    }

    /// Those of the axes from `first` on.
    fn combinations(&self, first: usize) -> u128 {
        self.axes[first..].iter().map(Axis::len).fold(1, u128::saturating_mul)
    }

    /// The last axis that, with those after it, has so many `inputs`. In a page the earlier axes are
    /// fixed, this one goes through a run, and the later ones go through all their members.
    fn lead(&self, inputs: u64) -> usize {
        (0..self.axes.len()).rfind(|&axis| self.combinations(axis) >= inputs.into()).unwrap_or(0)
    }

    /// The bits of each argument at a `lane`.
    fn bits_nodes(&self, builder: &mut Builder, lane: Id, lead: usize) -> Vec<Id> {
        let radices = Vec::from_iter(self.axes[lead..].iter().map(Axis::len));
        let digits = digit_nodes(builder, lane, &radices);
        let mut nodes = Vec::new();
        for (number, (axis, argument)) in self.axes.iter().zip(self.arguments.all()).enumerate() {
            if number > lead {
                nodes.push(axis.bits_node(builder, argument, digits[number - lead]));
                continue;
            }
            let ty = argument.word_type();
            let start = builder.add(Operator::Parameter(PAGE_SLOT + number), &[], ty);
            let step =
                if number == lead { digits[0] } else { builder.constant(Type::U32.value(0)) };
            let member = builder.arithmetic(Arithmetic::Add, ty, start, step);
            nodes.push(axis.member_node(builder, argument, member));
        }
        nodes
    }

    /// Fills in the `parameters` of the page that has `index`, and returns the first index and the
    /// end of that page. The first argument stays in one binade.
    fn page_at(&self, index: u64, lead: usize, parameters: &mut Parameters) -> [u64; 2] {
        let row = self.combinations(lead + 1) as u64;
        let (mut left, mut rows) = (index / row, MAX_LANES / row);
        for number in (0..=lead).rev() {
            let len = self.axes[number].len() as u64;
            let [member, mut last] = self.axes[number].run_at(left % len);
            parameters[PAGE_SLOT + number] = member;
            left /= len;
            if let Some(bits) = fraction_bits(self.arguments.all()[0].ty).filter(|_| lead == 0) {
                last = last.min(member | ((1 << bits) - 1));
            }
            if number == lead {
                rows = rows.min(last - member + 1);
            }
        }
        let origin = index / row * row;
        [origin, origin + rows * row]
    }
}
