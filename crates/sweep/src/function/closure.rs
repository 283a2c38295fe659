//! Functions that are Rust closures.

use std::sync::Arc;

use statemill_expr::blocks::LANES;
use statemill_expr::c::Arguments;
use statemill_expr::{Format, Type};
use statemill_runtime::{Error, Result};

use super::lane::Lane;
use super::native::Native;
use super::{Body, Fingerprint, Function};
use crate::tuning::ARRAY_LENGTH;

/// What a swept closure may return: `f32`, `f64`, or an integer of 32 or 64 bits.
pub trait Output: Lane {}

impl<T: Lane> Output for T {}

impl Function {
    /// `closure`, which reports call `name`. It runs on the CPU's threads, and must be a pure function.
    ///
    /// Nothing shows whether a closure has changed. So its parts merge by the name alone, and its
    /// checkpoint is only resumed with [`Self::with_fingerprint`].
    pub fn from_fn<T: Output>(
        name: impl Into<String>,
        closure: impl Fn(u32) -> T + Send + Sync + 'static,
    ) -> Self {
        let fill = move |columns: &[&[u64]], values: &mut [T]| {
            for (value, &input) in values.iter_mut().zip(columns[0]) {
                *value = closure(input as u32);
            }
            Ok(())
        };
        Self::of_closure(name.into(), LANES as u64, fill)
    }

    /// The same for a `closure` that writes the values of many inputs at once. Its error ends the sweep.
    pub fn from_arrays<T: Output>(
        name: impl Into<String>,
        closure: impl Fn(&[u32], &mut [T]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::of_closure(name.into(), ARRAY_LENGTH, move |columns, values| {
            closure(&Vec::from_iter(columns[0].iter().map(|&input| input as u32)), values)
        })
    }

    /// The same for a `closure` that gets a slice for each of the `arguments`, with that one's bits.
    /// They may have more than 32 bits in all.
    ///
    /// ```
    /// use statemill_sweep::Function;
    ///
    /// let sinh = Function::from_columns("sinh", "double v".parse()?, |columns, values| {
    ///     for (value, &bits) in values.iter_mut().zip(&columns[0]) {
    ///         *value = f64::from_bits(bits).sinh();
    ///     }
    ///     Ok(())
    /// });
    /// # Ok::<(), statemill_runtime::Error>(())
    /// ```
    pub fn from_columns<T: Output>(
        name: impl Into<String>,
        arguments: Arguments,
        closure: impl Fn(&[Vec<u64>], &mut [T]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let all = arguments.all().to_vec();
        let function = Self::of_closure(name.into(), ARRAY_LENGTH, move |columns, values| {
            closure(&Vec::from_iter(all.iter().map(|one| one.bits_in(columns).collect())), values)
        });
        Self { arguments: Some(arguments), are_arguments_stated: true, ..function }
    }

    fn of_closure<T: Output>(
        name: String,
        batch: u64,
        fill: impl Fn(&[&[u64]], &mut [T]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let fill = move |columns: &[&[u64]], values: &mut [u8]| {
            fill(columns, bytemuck::cast_slice_mut(values))
        };
        Self::new(name, T::TYPE, Body::Native(Native::Closure(Arc::new(fill), batch)))
    }

    /// A function that ends any sweep with `error`.
    pub(super) fn failing(name: String, error: Error) -> Self {
        Self::from_arrays::<f32>(name, move |_, _| Err(error.clone()))
    }

    /// Says that the input's 32 bits are these `arguments`, for a closure that takes them apart itself.
    #[must_use]
    pub fn taking(self, arguments: Arguments) -> Self {
        let function = if arguments.are_wide() {
            let error = Error::input(format!("a closure of a `u32` cannot take `{arguments}`"));
            Self::failing(self.name, error.with_help("use `Function::from_columns`"))
        } else {
            self
        };
        Self { arguments: Some(arguments), are_arguments_stated: true, ..function }
    }

    /// Names this version of a closure, as a commit's hash does. Checkpoints and parts must agree on it.
    #[must_use]
    pub fn with_fingerprint(self, fingerprint: impl Into<String>) -> Self {
        match self.fingerprint {
            Fingerprint::Unknown => {
                Self { fingerprint: Fingerprint::Of(fingerprint.into()), ..self }
            }
            _ => self,
        }
    }

    /// Says that the `f32` values are numbers of `format`, so that errors are measured in its ULP.
    #[must_use]
    pub fn giving(self, format: Format) -> Self {
        Self { format: Some(format).filter(|_| self.ty == Type::F32), ..self }
    }

    /// Notes for reports that nobody stated the function's type, which was taken to be `signature`.
    #[doc(hidden)]
    #[must_use]
    pub fn assuming(self, signature: String, reads_floats: bool) -> Self {
        let assumed_signature = Some(signature);
        Self {
            assumed_signature,
            reads_floats,
            arguments: None,
            are_arguments_stated: false,
            ..self
        }
    }
}
