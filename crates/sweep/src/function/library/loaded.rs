//! A function in the process that calls it.

use std::ffi::{CStr, OsString, c_char};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use statemill_expr::Rounding;
use statemill_expr::blocks::LANES;
use statemill_expr::c::Arguments;
use statemill_runtime::Result;

use super::call::{Entry, Symbol};
use super::linker::{self, Library};
use super::signature::Signature;
use crate::environment::Environment;
use crate::tally::avalanche::Order;

/// The two functions that are added to a C file. They give its function's address and signature.
pub const C_EXPORTS: [&str; 2] = ["statemill_entry", "statemill_signature"];

/// What to load.
pub struct Code {
    pub path: PathBuf,
    /// Without one, the library has the [`C_EXPORTS`].
    pub symbol: Option<String>,
    /// The function's type and what it is passed, once they are known.
    pub binding: Option<(Signature, Arguments)>,
}

/// What was loaded.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// Each file, with its length and the time of its last change.
    pub files: Vec<(OsString, u64, Option<SystemTime>)>,
    /// The type that the compiler of a C file found.
    pub signature: String,
    pub changes_environment: bool,
}

/// Some inputs to call the function on.
#[derive(Clone)]
pub struct Request {
    /// Without one, the columns come with the request.
    pub order: Option<Order>,
    pub indices: Range<u64>,
    /// How many are done between two reports of progress, up to [`LANES`].
    pub step: u64,
    pub rounding: Rounding,
}

/// How a function ended its helper.
pub struct Crash {
    /// The first index of the step that it was in.
    pub index: u64,
    pub manner: String,
}

pub struct Loaded {
    symbol: Option<Symbol>,
    /// What loading it left, and so what a program that uses it would run in.
    environment: Environment,
    _library: Library,
}

impl Loaded {
    /// # Safety
    ///
    /// This runs the library's constructors. The function must have the signature of the binding.
    pub unsafe fn new(code: &Code) -> Result<(Self, Description)> {
        let _standard = Environment::STANDARD.enter();
        // SAFETY: the caller vouches for the library.
        let library = unsafe { linker::open(&code.path) }?;
        let environment = Environment::current();
        let find = |name| linker::own_symbol(&library, name);
        let (entry, signature) = match &code.symbol {
            Some(symbol) => (find(symbol)?, String::new()),
            // SAFETY: `c_file.rs` gives the two exports these types.
            None => unsafe {
                let entry = std::mem::transmute::<Entry, extern "C" fn() -> Entry>;
                let signature = std::mem::transmute::<Entry, extern "C" fn() -> *const c_char>;
                let signature = CStr::from_ptr(signature(find(C_EXPORTS[1])?)());
                (entry(find(C_EXPORTS[0])?)(), signature.to_string_lossy().into())
            },
        };
        let stamped = |path: PathBuf| {
            let metadata = path.metadata().ok()?;
            Some((path.into(), metadata.len(), metadata.modified().ok()))
        };
        let description = Description {
            files: linker::files(&library, &code.path).into_iter().filter_map(stamped).collect(),
            signature,
            changes_environment: environment != Environment::STANDARD,
        };
        let symbol = code.binding.as_ref().map(|(signature, arguments)| {
            // SAFETY: the caller vouches for the signature, and the library is kept with the symbol.
            unsafe { Symbol::new(entry, *signature, arguments.all()) }
        });
        Ok((Self { symbol, environment, _library: library }, description))
    }

    /// Writes the bytes of the values, and keeps the first index of the present step in `reached`.
    pub fn serve(
        &self,
        request: &Request,
        columns: &[&[u64]],
        mut values: &mut [u8],
        reached: &AtomicU64,
    ) {
        let Request { order, indices, step, rounding } = request;
        let symbol = self.symbol.as_ref().expect("only a bound function is called");
        let in_mode = self.environment.rounding(*rounding);
        let environment = in_mode.filter(|_| *rounding != Rounding::Nearest);
        let mut inputs = [0; LANES];
        for first in indices.clone().step_by(*step as usize) {
            reached.store(first, Ordering::Relaxed);
            let (start, len) =
                ((first - indices.start) as usize, (indices.end - first).min(*step) as usize);
            let columns = match order {
                Some(order) => {
                    order.write(first as u32, &mut inputs[..len]);
                    vec![&inputs[..len]]
                }
                None => columns.iter().map(|column| &column[start..][..len]).collect(),
            };
            let own = values.split_off_mut(..len * symbol.value_bytes());
            let own = own.expect("there is room for a request");
            symbol.fill(environment.unwrap_or(self.environment), &columns, own);
        }
    }
}
