//! Functions that are Rust closures.

use std::sync::Arc;

use statemill_expr::blocks::LANES;
use statemill_expr::c::Arguments;
use statemill_expr::{Format, Type};
use statemill_runtime::Result;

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
        let fill = move |inputs: &[u32], values: &mut [u8]| {
            for (value, &input) in bytemuck::cast_slice_mut(values).iter_mut().zip(inputs) {
                *value = closure(input);
            }
            Ok(())
        };
        Self::new(name, T::TYPE, Body::Native(Native::Closure(Arc::new(fill), LANES as u64)))
    }

    /// The same for a `closure` that writes the values of many inputs at once. Its error ends the sweep.
    pub fn from_arrays<T: Output>(
        name: impl Into<String>,
        closure: impl Fn(&[u32], &mut [T]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let fill = move |inputs: &[u32], values: &mut [u8]| {
            closure(inputs, bytemuck::cast_slice_mut(values))
        };
        Self::new(name, T::TYPE, Body::Native(Native::Closure(Arc::new(fill), ARRAY_LENGTH)))
    }

    /// Says that the input's bits are these `arguments`, for a closure that takes them apart itself.
    #[must_use]
    pub fn taking(self, arguments: Arguments) -> Self {
        Self { arguments: Some(arguments), are_arguments_stated: true, ..self }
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
        Self { assumed_signature: Some(signature), reads_floats, ..self }
    }
}
