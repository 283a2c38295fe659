//! How well a hash mixes: the chance that flipping each input bit flips each output bit.

use std::ops::Range;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_expr::Type;
use statemill_expr::c::Arguments;
use statemill_runtime::message::field;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use super::coverage::Coverage;
use super::witnesses::{Collision, Witnesses};
use crate::environment::Environment;
use crate::expect::Expectable;
use crate::function::Function;
use crate::inputs::Selection;
use crate::reductions::avalanche::{Flipping, Programs};
use crate::reductions::distinct;
use crate::search::Goal;
use crate::stored::AvalanchePlan;
use crate::subject::Subject;
use crate::tally::avalanche::{Flips, index_bits};

/// Counts, over all inputs, how often flipping each input bit flips each output bit.
///
/// ```
/// use statemill_runtime::{Context, Job};
/// use statemill_sweep::Avalanche;
///
/// let job = Avalanche::new("x ^ x >> 1".parse()?).with_bits(4);
/// let answer = job.run(&Context::new(), ())?.answer;
/// assert_eq!((answer.bias, &answer.counts[2][..]), (1.0, &[0, 16, 16, 0][..]));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Avalanche {
    /// The hash, which must give integers.
    pub function: Function,
    /// The low bits of the input and of the value that count. By default 32, or those of the arguments.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub bits: Option<u32>,
    /// Count the different values too, and find two inputs that share one.
    pub distinct: bool,
    /// The key that the best constants of a [`Function::varying`] make least. By default `bias`.
    #[setters(into)]
    pub minimize: Option<String>,
}

impl Avalanche {
    /// The avalanche of `function`.
    pub fn new(function: Function) -> Self {
        Self { function, ..Self::default() }
    }

    fn checked_bits(&self) -> Result<u32> {
        let most = self.function.arguments.as_ref().map_or(u32::BITS, Arguments::bits);
        if most > u32::BITS {
            return Err(Error::limit(format!(
                "an avalanche takes up to 32 bits of arguments, not {most}"
            )));
        }
        let bits = self.bits.unwrap_or(most);
        if !(1..=most).contains(&bits) {
            return Err(Error::input(format!(
                "{} must be from 1 to {most}, not {bits}",
                field("bits")
            )));
        }
        if self.function.ty.is_float() {
            return Err(Error::input(format!(
                "a hash must give integers, and this one gives a {}",
                self.function.ty.name()
            ))
            .with_help("as_uint gives the bits of a float"));
        }
        Ok(bits)
    }
}

/// What an [`Avalanche`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AvalancheResult {
    /// What was swept.
    pub function: String,
    /// Whose maths the values depend on, if they may differ on another device.
    pub device_maths: Option<String>,
    /// The C type that a function was taken to have, if nobody stated one.
    pub assumed_signature: Option<String>,
    /// The bits of an input, and of a value.
    pub bits: u32,
    /// The number of inputs.
    pub inputs: u64,
    /// The root mean square of `count / (inputs / 2) - 1`. A thousand times this is hash-prospector's figure.
    pub bias: f64,
    /// The first pair of bits whose count is furthest from half the inputs.
    pub worst: BitPair,
    /// The number of different values, if it was asked for.
    pub distinct: Option<u64>,
    /// Two inputs with one value, if the different values were counted and are too few.
    pub collision: Option<Collision>,
    /// For each input bit from the lowest, the inputs at which flipping it flips each output bit.
    pub counts: Vec<Vec<u64>>,
    /// How the inputs and the constants were chosen.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The typed arguments at each input that this answer names.
    #[serde(flatten)]
    pub witnesses: Witnesses,
}

/// An input bit and an output bit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BitPair {
    /// The bit that is flipped, where 0 is the lowest.
    pub input_bit: u32,
    /// The bit that is watched.
    pub output_bit: u32,
    /// The share of the inputs at which it flips.
    pub probability: f64,
}

impl Job for Avalanche {
    type Input<'a> = ();
    type Answer = AvalancheResult;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<AvalancheResult>> {
        self.count(context, (), &Share::default())?.conclude()
    }
}

impl SplitJob for Avalanche {
    type Plan = AvalanchePlan;

    fn count(&self, context: &Context, (): (), share: &Share) -> Result<Counted<AvalanchePlan>> {
        let _standard = Environment::STANDARD.enter();
        let bits = self.checked_bits()?;
        let mask = u32::MAX >> (u32::BITS - bits);
        let subject = Subject::new(context, &[&self.function], &Selection::of_bits(0..=mask))?;
        let goal = Goal {
            job: self,
            minimize: self.minimize.as_deref(),
            default_key: Some("bias"),
            find_hurt: None,
        };
        let programs = Programs::new();
        subject.run(self.distinct, &goal, share, |subject| {
            let plan =
                AvalanchePlan { subject: subject.identity.clone(), bits, distinct: self.distinct };
            let mut counted =
                subject.count(plan, &Flipping::new(subject, bits, &programs), share)?;
            if self.distinct && counted.is_first() {
                let (found, seconds) = distinct::count(subject, mask.into())?;
                counted.tally.distinct = Some(found);
                counted.run.seconds += seconds;
            }
            Ok(counted)
        })
    }
}

impl Expectable for Avalanche {
    fn keys(&self) -> Vec<String> {
        let more = if self.distinct { "distinct collision.value collision.inputs.#" } else { "" };
        let keys = format!(
            "bits inputs bias worst.input_bit worst.output_bit worst.probability counts.#.# {more}"
        );
        Coverage::keys_after(&keys, &[&self.function])
    }

    fn depends_on_device(&self) -> bool {
        self.function.uses_device_maths() && self.function.home.is_none()
    }
}

impl Plan for AvalanchePlan {
    const KIND: &'static str = "sweep avalanche";
    type Tally = Flips;
    type Answer = AvalancheResult;

    fn indices(&self) -> Range<u64> {
        0..1 << index_bits(self.bits)
    }

    fn work(&self, _: &Flips) -> f64 {
        self.subject.work()
    }

    fn conclude(self, mut flips: Flips) -> Result<AvalancheResult> {
        let _standard = Environment::STANDARD.enter();
        let Self { subject, bits, .. } = self;
        let inputs = subject.count();
        // A pair has two inputs, and narrow inputs were repeated to fill a tile.
        let of_pairs = |pairs: &u64| (2 * pairs) >> (index_bits(bits) - bits);
        let counts = Vec::from_iter(
            (0..bits)
                .map(|bit| Vec::from_iter(flips.row(bit)[..bits as usize].iter().map(of_pairs))),
        );
        let cells = (0..bits)
            .flat_map(|input_bit| (0..bits).map(move |output_bit| (input_bit, output_bit)));
        let count =
            |(input_bit, output_bit): (u32, u32)| counts[input_bit as usize][output_bit as usize];
        let gap = |cell| count(cell).abs_diff(inputs / 2);
        let squares: u128 = cells.clone().map(|cell| u128::from(gap(cell)).pow(2)).sum();
        let (input_bit, output_bit) = cells.min_by_key(|&cell| !gap(cell)).unwrap_or_default();
        let repeat = flips.distinct.and_then(|distinct| distinct.repeat);
        Ok(AvalancheResult {
            coverage: Coverage::of(&subject),
            function: subject.functions.concat(),
            device_maths: subject.device_maths,
            assumed_signature: subject.assumed_signature,
            bits,
            inputs,
            bias: (squares as f64).sqrt() / (u64::from(bits) * (inputs / 2)) as f64,
            worst: BitPair {
                input_bit,
                output_bit,
                probability: count((input_bit, output_bit)) as f64 / inputs as f64,
            },
            distinct: flips.distinct.map(|distinct| distinct.count),
            collision: repeat.map(|repeat| Collision::new(repeat, Type::U32, u128::from)),
            witnesses: Witnesses::new(
                subject.arguments,
                repeat.iter().flat_map(|repeat| repeat.inputs.map(u128::from)),
            ),
            counts,
        })
    }
}
