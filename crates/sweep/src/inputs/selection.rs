//! From what a job says of its inputs to the ranges or the space that it sweeps.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use statemill_expr::c::{Argument, Arguments};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::Share;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::{Between, Bound, cases, parse_bits};
use crate::function::Function;
use crate::space::axis::Axis;
use crate::space::sample::Sample;
use crate::space::{MAX_INPUTS, Space};
use crate::stored::Identity;

/// The fields of a job that choose its inputs.
#[derive(Clone)]
pub struct Selection<'a> {
    pub inputs: RangeInclusive<u32>,
    pub between: Option<Between>,
    pub bounds: &'a [Bound],
    pub samples: Option<u64>,
    pub seed: Option<u64>,
    pub inputs_from: Option<&'a Path>,
}

impl Selection<'_> {
    pub fn of_bits(inputs: RangeInclusive<u32>) -> Self {
        Self { inputs, between: None, bounds: &[], samples: None, seed: None, inputs_from: None }
    }

    /// The same with the seed that all parts of the job have, if it draws.
    pub fn seeded(self, share: &Share) -> Result<Self> {
        if self.seed.is_some() && self.samples.is_none() {
            return Err(Error::input(format!("{} needs {}", field("seed"), field("samples"))));
        }
        let seed = self.samples.map(|_| share.seed(self.seed)).transpose()?;
        Ok(Self { seed, ..self })
    }

    /// Gives `identity`, which has the functions' arguments, its inputs.
    pub fn choose(
        &self,
        identity: &mut Identity,
        functions: &[&Function],
        monitor: Monitor,
    ) -> Result<()> {
        let is_sampled = self.samples.is_some() || self.inputs_from.is_some();
        let are_named =
            self.bounds.len() > 1 || self.bounds.iter().any(|bound| bound.name.is_some());
        let mut space = if are_named || identity.arguments.as_ref().is_some_and(Arguments::are_wide)
        {
            self.space(identity.arguments_or_input(functions))?
        } else {
            [identity.inputs, identity.more_inputs] = self.ranges(identity, functions, monitor)?;
            if !is_sampled {
                return Ok(());
            }
            Space::of(identity, functions)?
        };
        let whole = space.count();
        let listed =
            self.inputs_from.map(|path| cases::read(path, &space.arguments)).transpose()?;
        let draws = self.samples.unwrap_or(0);
        if draws > MAX_INPUTS {
            return Err(Error::limit(format!("a sweep takes up to 2^48 {}", field("samples"))));
        }
        if is_sampled
            && !identity.arguments.as_ref().is_some_and(Arguments::are_wide)
            && !functions.iter().any(|function| function.are_arguments_stated)
        {
            monitor.note(format!(
                "the inputs have at most 32 bits; {} names wider ones",
                field("arguments").is("double v")
            ));
        }
        if is_sampled && whole > draws.into() {
            space.sample = Some(Sample::new(&space, draws, listed.unwrap_or_default(), monitor)?);
            identity.seed = self.seed;
        } else if whole > MAX_INPUTS.into() {
            return Err(Error::limit(format!(
                "there are {:.1e} inputs, and a sweep of them all takes up to 2^48",
                whole as f64
            ))
            .with_help(format!(
                "try some with {}, or bound them with {}",
                field("samples").is("1e7"),
                field("inputs").is(format_args!("{}=1..2", space.arguments.all()[0].name))
            )));
        }
        *identity = identity.entering(space);
        Ok(())
    }

    /// The inputs as one or two ranges of `x`.
    fn ranges(
        &self,
        identity: &mut Identity,
        functions: &[&Function],
        monitor: Monitor,
    ) -> Result<[Range<u64>; 2]> {
        let are_stated = functions.iter().any(|function| function.are_arguments_stated);
        let arguments = &mut identity.arguments;
        let mut between = self.between;
        let mut inputs = self.inputs.clone();
        if let [Bound { range, .. }] = self.bounds {
            match parse_bits(range) {
                Ok(bits) => inputs = bits,
                Err(error) if range.contains(['x', 'X']) || !are_stated && !range.contains('-') => {
                    return Err(error.with_help(format!(
                        "{} counts the 32 bits of `x`, unless {} makes it wider",
                        field("inputs"),
                        field("arguments").is("uint64_t n")
                    )));
                }
                Err(_) => between = Some(range.parse()?),
            }
        }
        match between {
            Some(between) if !between.is_whole() || are_stated => {
                let argument =
                    only_argument(arguments.get_or_insert("float as_float".parse()?), between)?;
                between.require_within(argument)?;
                let mut ranges =
                    between.axis(argument).unless_empty(argument, between)?.narrow_ranges();
                Ok(std::array::from_fn(|_| ranges.next().unwrap_or_default()))
            }
            Some(whole) => {
                note_tiny_floats(monitor, functions, whole);
                Ok([bits(&whole.as_bits(), arguments.as_ref())?, 0..0])
            }
            None => Ok([bits(&inputs, arguments.as_ref())?, 0..0]),
        }
    }

    /// The inputs as a range for each argument.
    fn space(&self, arguments: Arguments) -> Result<Space> {
        let mut axes: Vec<Option<Axis>> = vec![None; arguments.all().len()];
        if let Some(between) = self.between {
            let argument = only_argument(&arguments, between)?;
            axes[0] = Some(between.axis(argument).unless_empty(argument, between)?);
        }
        let [first, last] = [*self.inputs.start(), *self.inputs.end()];
        let end = if last == u32::MAX { String::new() } else { format!("={last:#x}") };
        let of_bits = Bound { name: None, range: format!("{first:#x}..{end}") };
        for bound in self.bounds.iter().chain((self.inputs != (0..=u32::MAX)).then_some(&of_bits)) {
            let place = match &bound.name {
                Some(name) => {
                    arguments.all().iter().position(|one| one.name == *name).ok_or_else(|| {
                        Error::input(format!("{} is none of `{arguments}`", quote(name)))
                    })?
                }
                None => only_argument(&arguments, bound).map(|_| 0)?,
            };
            let argument = &arguments.all()[place];
            if axes[place].replace(bound.axis(argument)?).is_some() {
                return Err(Error::input(format!("{} has two ranges", quote(&argument.name))));
            }
        }
        let axes = axes.into_iter().zip(arguments.all());
        let axes =
            axes.map(|(axis, argument)| axis.unwrap_or_else(|| Axis::whole(argument))).collect();
        Space::new(arguments, axes)
    }
}

fn only_argument(arguments: &Arguments, range: impl std::fmt::Display) -> Result<&Argument> {
    let [argument] = arguments.all() else {
        let named = field("inputs").is(format_args!("{}={range}", arguments.all()[0].name));
        let help = if arguments.are_wide() {
            format!("name one, as in {named}")
        } else {
            format!(
                "name one, as in {named}, or give bit patterns in hexadecimal, the first argument's highest"
            )
        };
        return Err(Error::input(format!(
            "the numbers {range} could be those of any of `{arguments}`"
        ))
        .with_help(help));
    };
    Ok(argument)
}

fn note_tiny_floats(monitor: Monitor, functions: &[&Function], whole: Between) {
    let [first, last] = [*whole.as_bits().start(), *whole.as_bits().end()].map(f32::from_bits);
    if last.is_subnormal() && functions.iter().any(|function| function.reads_floats) {
        monitor.note(format!(
            "the inputs {whole} are the bits of the floats from {first:e} to {last:e}; a range of floats is written as 1.0..2.0"
        ));
    }
}

fn bits(inputs: &RangeInclusive<u32>, arguments: Option<&Arguments>) -> Result<Range<u64>> {
    let width = arguments.map_or(u32::BITS, Arguments::bits);
    let greatest = u32::MAX >> (u32::BITS - width);
    let first = *inputs.start();
    let last = if *inputs.end() == u32::MAX { greatest } else { *inputs.end() };
    if first.max(last) > greatest {
        return Err(Error::input(format!(
            "the arguments have {width} bits, so the inputs end at {greatest:#x}"
        )));
    }
    if first > last {
        return Err(Error::input(format!("there are no inputs from {first:#x} up to {last:#x}")));
    }
    Ok(first.into()..u64::from(last) + 1)
}

/// Gives a job that has the fields of a [`Selection`] the two methods that go with them.
macro_rules! selecting_inputs {
    ($job:ty) => {
        impl $job {
            /// Tries only these inputs.
            #[must_use]
            pub fn with_inputs(self, inputs: impl Into<$crate::Inputs>) -> Self {
                let (inputs, between, bounds) = inputs.into().into_fields();
                Self { inputs, between, bounds, ..self }
            }

            pub(crate) fn selection(&self) -> $crate::inputs::Selection<'_> {
                $crate::inputs::Selection {
                    inputs: self.inputs.clone(),
                    between: self.between,
                    bounds: &self.bounds,
                    samples: self.samples,
                    seed: self.seed,
                    inputs_from: self.inputs_from.as_deref(),
                }
            }
        }
    };
}
pub(crate) use selecting_inputs;
