//! Functions that are already machine code: closures, and symbols of shared libraries.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use libloading::Library;
use statemill_expr::Type;
use statemill_expr::blocks::Block;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::{Body, Function, Home};
use crate::cpu::Lane;

/// What a swept closure may return: `f32`, `f64`, or an integer of 32 or 64 bits.
pub trait Output: Lane {}

impl<T: Lane> Output for T {}

/// The C type of a function of one number, such as `float(float)` or `double(uint32_t)`.
///
/// An integer parameter gets the input. A floating-point one gets the `float` with the input's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    result: Type,
    parameter: Type,
}

impl FromStr for Signature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let type_of = |name: &str| {
            Some(format!("({name})0").parse::<statemill_expr::Expression>().ok()?.ty())
        };
        // Narrow types would pass as `int`, whose upper bits a callee need not set.
        let is_narrow =
            ["char", "short", "8_t", "16", "bool", "half"].iter().any(|part| text.contains(part));
        let parts = text
            .trim()
            .strip_suffix(')')
            .and_then(|text| text.split_once('('))
            .filter(|_| !is_narrow);
        let signature = parts.and_then(|(result, parameter)| {
            Some(Self { result: type_of(result)?, parameter: type_of(parameter)? })
        });
        signature.ok_or_else(|| {
            Error::input(format!(
                "{} is not a signature like float(float), in types of 32 or 64 bits",
                quote(text)
            ))
        })
    }
}

impl Function {
    /// `closure`, which reports call `name`. It runs on the CPU's threads, and must be a pure function.
    pub fn from_fn<T: Output>(
        name: impl Into<String>,
        closure: impl Fn(u32) -> T + Send + Sync + 'static,
    ) -> Self {
        let fill = move |first: u32, len: usize, block: &mut Block| {
            for (value, offset) in block.lanes_mut()[..len].iter_mut().zip(0..) {
                *value = closure(first + offset);
            }
        };
        Self {
            name: name.into(),
            ty: T::TYPE,
            body: Body::Native(Arc::new(fill)),
            home: Some(Home::Cpu),
        }
    }

    /// The C function `symbol` of the shared library at `path`. Its signature is `float(float)` by default.
    ///
    /// # Safety
    ///
    /// This loads the library and runs its code. The function must have that signature, and be
    /// safe to call with any argument from many threads.
    pub unsafe fn from_library(
        path: &Path,
        symbol: &str,
        signature: Option<Signature>,
    ) -> Result<Self> {
        let explain = |error: libloading::Error| {
            Error::input(
                std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string),
            )
        };
        // The loader would not look in the current folder for a bare name.
        let found = if path.is_file() { std::path::absolute(path)? } else { path.into() };
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::new(found) }.map_err(explain)?;
        let address = |name: &str| {
            // SAFETY: only the address is read.
            unsafe { library.get::<unsafe extern "C" fn()>(name) }.map(|symbol| *symbol)
        };
        let entry = address(symbol).map_err(explain)?;
        if signature.is_none() && address(&format!("{symbol}f")).is_ok() {
            return Err(Error::input(format!(
                "{} seems to take doubles, since the library also has `{symbol}f`",
                quote(symbol)
            ))
            .with_help("give its --signature, such as 'double(double)'"));
        }
        let Signature { result, parameter } =
            signature.unwrap_or(Signature { result: Type::F32, parameter: Type::F32 });
        let name =
            format!("{} {symbol}({}) of {}", result.name(), parameter.name(), path.display());
        let symbol = Symbol { name, library, entry, result };
        Ok(match parameter {
            Type::F32 => symbol.taking(f32::from_bits),
            Type::F64 => symbol.taking(|x| f64::from(f32::from_bits(x))),
            Type::I32 | Type::U32 => symbol.taking(|x| x),
            Type::I64 | Type::U64 => symbol.taking(u64::from),
        })
    }
}

struct Symbol {
    name: String,
    library: Library,
    entry: unsafe extern "C" fn(),
    result: Type,
}

impl Symbol {
    fn taking<P: 'static>(self, argument: impl Fn(u32) -> P + Send + Sync + 'static) -> Function {
        match self.result {
            Type::I32 => self.bind::<P, i32>(argument),
            Type::U32 => self.bind::<P, u32>(argument),
            Type::I64 => self.bind::<P, i64>(argument),
            Type::U64 => self.bind::<P, u64>(argument),
            Type::F32 => self.bind::<P, f32>(argument),
            Type::F64 => self.bind::<P, f64>(argument),
        }
    }

    fn bind<P: 'static, R: Output>(
        self,
        argument: impl Fn(u32) -> P + Send + Sync + 'static,
    ) -> Function {
        let Self { name, library, entry, .. } = self;
        // SAFETY: the caller of `from_library` vouches for the signature.
        let entry =
            unsafe { std::mem::transmute::<unsafe extern "C" fn(), extern "C" fn(P) -> R>(entry) };
        Function::from_fn(name, move |x| {
            let _stays_loaded = &library;
            entry(argument(x))
        })
    }
}
