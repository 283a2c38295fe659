//! Functions that are Rust closures.

use std::sync::Arc;

use statemill_expr::c::Arguments;
use statemill_expr::{Format, Type};
use statemill_runtime::Result;

use super::lane::Lane;
use super::{Body, Function, Native};

/// What a swept closure may return: `f32`, `f64`, or an integer of 32 or 64 bits.
pub trait Output: Lane {}

impl<T: Lane> Output for T {}

impl Function {
    /// `closure`, which reports call `name`. It runs on the CPU's threads, and must be a pure function.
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
        Self::new(name, T::TYPE, Body::Native(Native::Closure(Arc::new(fill))))
    }

    /// The same for a `closure` that writes the values of many inputs at once. Its error ends the sweep.
    pub fn from_arrays<T: Output>(
        name: impl Into<String>,
        closure: impl Fn(&[u32], &mut [T]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let fill = move |inputs: &[u32], values: &mut [u8]| {
            closure(inputs, bytemuck::cast_slice_mut(values))
        };
        Self::new(name, T::TYPE, Body::Native(Native::Arrays(Arc::new(fill))))
    }

    /// Says that the input's bits are these `arguments`, for a closure that takes them apart itself.
    #[must_use]
    pub fn taking(self, arguments: Arguments) -> Self {
        Self { arguments: Some(arguments), ..self }
    }

    /// Says that the `f32` values are numbers of `format`, so that errors are measured in its ULP.
    #[must_use]
    pub fn giving(self, format: Format) -> Self {
        Self { format: Some(format).filter(|_| self.ty == Type::F32), ..self }
    }

    /// Notes for reports that nobody stated the function's type, which was taken to be `signature`.
    #[doc(hidden)]
    #[must_use]
    pub fn assuming(self, signature: String) -> Self {
        Self { assumed_signature: Some(signature), ..self }
    }
}
