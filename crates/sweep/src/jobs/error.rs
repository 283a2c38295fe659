//! The worst errors of a function against a more precise reference.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_expr::real::RealFunction;
use statemill_expr::{Grid, Rounding};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Share};
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use super::coverage::Coverage;
use super::error_result::ErrorResult;
use crate::environment::Environment;
use crate::expect::Expectable;
use crate::function::Function;
use crate::inputs::{self, Between, Bound, Selection, selecting_inputs};
use crate::reductions::Sweep;
use crate::reductions::error::{Measuring, climb, find_hurt, refuse_a_vague_reference};
use crate::search::Goal;
use crate::stored::ErrorPlan;
use crate::subject::Subject;
use crate::tally::error::{Binades, Measure, Standard};

/// Measures a function against its reference on every input.
///
/// ```
/// use statemill_runtime::{Context, Job};
/// use statemill_sweep::{Between, ErrorSweep};
///
/// let job = ErrorSweep::new("sqrtf(as_float(x))".parse()?, "sqrt(as_float(x))".parse()?)
///     .with_inputs(Between::from(1.0..1.125));
/// assert_eq!(job.run(&Context::new(), ())?.answer.correctly_rounded, Some(true));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct ErrorSweep {
    /// The function to measure.
    pub function: Function,
    /// What it should give. An expression is read as arithmetic on real numbers.
    pub reference: Function,
    /// The inputs to try, as bits. Typed arguments end them early.
    #[serde(with = "inputs::as_text")]
    #[setters(skip)]
    pub inputs: RangeInclusive<u32>,
    /// The inputs to try as numbers, in place of those.
    #[setters(skip)]
    pub between: Option<Between>,
    /// Or a range for each of some arguments.
    #[setters(skip)]
    pub bounds: Vec<Bound>,
    /// Try only the edges of those inputs, and so many seeded draws.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub samples: Option<u64>,
    /// The seed of the draws. By default a new one.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub seed: Option<u64>,
    /// A file of hard cases for the sample, with the arguments of one on each line.
    #[setters(into)]
    pub inputs_from: Option<PathBuf>,
    /// The key that the best constants of a [`Function::varying`] make least. By default `max_ulp.error`.
    #[setters(into)]
    pub minimize: Option<String>,
    /// Whether to find exactly how the reference rounds at every input. By default that is done
    /// wherever it can be. `true` refuses a job where it cannot, and `false` trusts doubles.
    pub exact: Option<bool>,
    /// The mode that a library's function is called in, and that values are judged by.
    /// Any but the nearest makes the sweep exact, since a double misleads there on whole ranges.
    #[serde(deserialize_with = "lenient::parsed")]
    pub rounding: Rounding,
}

/// What came of trying to sweep exactly.
enum Attempt {
    Exact(Box<Counted<ErrorPlan>>),
    /// With the reason.
    Inexact(Error),
}

/// How a reference that is not exact is computed. `ErrorPlan` explains both fields.
#[derive(Clone, Copy, Default)]
struct Doubles {
    widened: bool,
    may_cancel: bool,
}

impl ErrorSweep {
    /// `function` against `reference`, on all inputs.
    pub fn new(function: Function, reference: Function) -> Self {
        Self {
            function,
            reference,
            inputs: 0..=u32::MAX,
            between: None,
            bounds: Vec::new(),
            samples: None,
            seed: None,
            inputs_from: None,
            minimize: None,
            exact: None,
            rounding: Rounding::Nearest,
        }
    }

    /// The setting that insists on an exact sweep, if one does.
    fn insistence(&self) -> Result<Option<String>> {
        let rounding = field("rounding").is(self.rounding);
        match (self.exact, self.rounding) {
            (Some(true), _) => Ok(Some(field("exact").on().to_string())),
            (_, Rounding::Nearest) => Ok(None),
            (None, _) => Ok(Some(rounding.to_string())),
            (Some(false), _) => Err(Error::input(format!("{rounding} needs an exact sweep"))),
        }
    }

    /// The reference in real numbers with its bounds, or why the sweep cannot be exact.
    pub(super) fn real_reference(&self) -> Result<(RealFunction, Function)> {
        if self.function.ty.width() > 32 && !self.function.ty.is_float() {
            return Err(Error::input(format!(
                "only integers of up to 32 bits are judged exactly, and the function gives a {}",
                self.function.ty.name()
            )));
        }
        self.reference
            .in_real_numbers(self.grid(), self.rounding)
            .map_err(|error| error.at("in the reference"))
    }

    fn grid(&self) -> Grid {
        Grid::of(self.function.ty, self.function.format)
    }

    fn count_exactly(
        &self,
        context: &Context,
        selection: &Selection,
        share: &Share,
    ) -> Result<Attempt> {
        let (real, bounds) = match self.real_reference() {
            Ok(both) => both,
            Err(obstacle) => return Ok(Attempt::Inexact(obstacle)),
        };
        let function = self.function_in_mode(context);
        let subject = Subject::new(context, &[&function, &bounds], selection)?;
        let standard = self.standard(&subject, Some(real));
        let is_stored = share.shard.is_some() || share.checkpoint.is_some();
        let measured = match refuse_a_vague_reference(&subject, &standard) {
            // What has been stored as exact must stay so.
            Ok(()) if is_stored => {
                Ok(self.measure(&subject, &standard, share, Doubles::default())?)
            }
            Ok(()) => self.measure(&subject, &standard, share, Doubles::default()),
            Err(error) => Err(error),
        };
        match measured {
            Ok(counted) => Ok(Attempt::Exact(Box::new(counted))),
            Err(obstacle) if obstacle.is_limit() => Ok(Attempt::Inexact(obstacle)),
            Err(error) => Err(error),
        }
    }

    pub(super) fn standard(&self, subject: &Subject, real: Option<RealFunction>) -> Standard {
        Standard {
            grid: self.grid(),
            rounding: self.rounding,
            binades: Binades::of(subject.identity.arguments.as_ref()),
            real,
        }
    }

    /// The function as it is to be called.
    pub(super) fn function_in_mode(&self, context: &Context) -> Function {
        if self.rounding == Rounding::Nearest {
            return self.function.clone();
        }
        self.function.rounding(self.rounding).unwrap_or_else(|| {
            Monitor::of(context).note(format!(
                "only a function of a library or a C file is called with {}; this one is judged so, but its own arithmetic rounds to nearest",
                field("rounding").is(self.rounding)
            ));
            self.function.clone()
        })
    }
}

selecting_inputs!(ErrorSweep);

impl Default for ErrorSweep {
    fn default() -> Self {
        Self::new(Function::default(), Function::default())
    }
}

impl Job for ErrorSweep {
    type Input<'a> = ();
    type Answer = ErrorResult;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<ErrorResult>> {
        self.count(context, (), &Share::default())?.conclude()
    }
}

impl SplitJob for ErrorSweep {
    type Plan = ErrorPlan;

    fn count(&self, context: &Context, (): (), share: &Share) -> Result<Counted<ErrorPlan>> {
        let _standard = Environment::STANDARD.enter();
        let in_doubles =
            self.reference.in_doubles().map_err(|error| error.at(field("reference")))?;
        let insistence = self.insistence()?;
        if (0..self.reference.constants.len()).any(|number| self.reference.uses_constant(number)) {
            return Err(Error::input(format!("it cannot use a constant of {}", field("vary")))
                .at(field("reference")));
        }
        if self.samples.is_some() && share.shard.is_some() {
            return Err(Error::input(
                "a sampled error sweep climbs from its worst input, so it has no shards",
            )
            .with_help(format!("give each machine its own {}", field("seed"))));
        }
        let selection = &self.selection().seeded(share)?;
        let share = &share.remembering_job::<ErrorPlan>()?;
        let (in_doubles, widened) = (in_doubles.as_ref(), in_doubles.is_some());
        let doubles = match share.stored_job::<ErrorPlan>()? {
            Some(ErrorPlan { exact: false, widened, may_cancel, .. }) if insistence.is_none() => {
                log::info!("the sweep is not exact, since its checkpoint is not");
                Doubles { widened, may_cancel }
            }
            _ if self.exact == Some(false) => Doubles { widened, may_cancel: false },
            _ => match (self.count_exactly(context, selection, share)?, insistence) {
                (Attempt::Exact(counted), _) => return Ok(*counted),
                (Attempt::Inexact(obstacle), Some(mention)) => return Err(obstacle.at(mention)),
                (Attempt::Inexact(obstacle), None) => {
                    let reason = obstacle.unspelled();
                    Monitor::of(context).note(format!("the sweep is not exact: {reason}"));
                    Doubles {
                        widened,
                        may_cancel: in_doubles.unwrap_or(&self.reference).may_cancel(),
                    }
                }
            },
        };
        let functions =
            [&self.function, in_doubles.filter(|_| doubles.widened).unwrap_or(&self.reference)];
        let subject = Subject::new(context, &functions, selection)?;
        self.measure(&subject, &self.standard(&subject, None), share, doubles)
    }
}

impl ErrorSweep {
    fn measure(
        &self,
        subject: &Subject,
        standard: &Standard,
        share: &Share,
        Doubles { widened, may_cancel }: Doubles,
    ) -> Result<Counted<ErrorPlan>> {
        let goal = Goal {
            job: self,
            minimize: self.minimize.as_deref(),
            default_key: Some(Measure::Ulp.key()),
            find_hurt: Some(&|subject, key, tally| find_hurt(subject, standard, key, tally)),
        };
        subject.run(false, &goal, share, |subject| {
            let plan = ErrorPlan {
                subject: subject.identity.clone(),
                format: subject.functions[0].format,
                exact: standard.real.is_some(),
                rounding: standard.rounding,
                widened,
                may_cancel,
            };
            let sweep = Sweep::new(subject, Measuring(standard));
            let mut counted = subject.count(plan, &sweep, share)?;
            counted.run.seconds += climb(&sweep, &mut counted.tally)?;
            Ok(counted)
        })
    }
}

impl Expectable for ErrorSweep {
    fn keys(&self) -> Vec<String> {
        const KEYS: &str = "inputs misrounded first_misrounded nan_mismatches first_nan_mismatch \
            inf_mismatches first_inf_mismatch max_ulp.error max_ulp.input max_ulp.value max_ulp.reference \
            max_relative.error max_relative.input max_relative.value max_relative.reference \
            max_absolute.error max_absolute.input max_absolute.value max_absolute.reference \
            by_exponent.#.negative by_exponent.#.exponent by_exponent.#.max_ulp exact correctly_rounded \
            margins.max_ulp margins.max_relative margins.max_absolute";
        Coverage::keys_after(KEYS, &[&self.function])
    }

    fn depends_on_device(&self) -> bool {
        let is_exact = || self.exact != Some(false) && self.real_reference().is_ok();
        let uses_it =
            self.function.uses_device_maths() || self.reference.uses_device_maths() && !is_exact();
        uses_it && self.function.home.or(self.reference.home).is_none()
    }
}
