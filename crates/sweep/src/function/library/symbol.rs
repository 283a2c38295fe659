//! Functions of shared libraries.

use std::path::Path;
use std::sync::Arc;

use statemill_expr::c::{Arguments, CType};
use statemill_expr::{Rounding, Type};
use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::loaded::Code;
use super::pool::Pool;
use super::signature::Signature;
use super::standard;
use crate::function::native::Native;
use crate::function::{Body, Fingerprint, Function};

impl Pool {
    /// The function, which reports call `name`.
    pub(super) fn into_function(
        mut self,
        name: String,
        signature: Signature,
        given: Option<&Arguments>,
    ) -> Result<Function> {
        let (passed, arguments) = arguments_for(signature, given)
            .map_err(|error| error.at(quote(&signature.to_string())))?;
        let note = self.description.changes_environment.then(|| {
            format!("loading {name} changed the rounding or made subnormal numbers flush to zero, as -ffast-math does; only that function runs so")
        });
        // Only some systems tell where they found a library that was named without a path.
        let fingerprint = if self.description.files.is_empty() {
            Fingerprint::Unknown
        } else {
            Fingerprint::Of(self.fingerprint()?)
        };
        let reads_floats = passed.all().iter().any(|argument| argument.ty.is_float());
        self.code.binding = Some((signature, passed));
        self.name.clone_from(&name);
        let body = Body::Native(Native::Library(Arc::new(self), Rounding::Nearest));
        let result = signature.result;
        Ok(Function {
            format: result.format(),
            arguments,
            are_arguments_stated: given.is_some(),
            reads_floats,
            fingerprint,
            note,
            ..Function::new(name, result.promoted(), body)
        })
    }
}

/// What the function's operands get, and the same if reports should speak in those types.
fn arguments_for(
    signature: Signature,
    given: Option<&Arguments>,
) -> Result<(Arguments, Option<Arguments>)> {
    let operands = signature.operands();
    let arguments = match (given, &operands[..]) {
        (Some(given), _) => given.clone(),
        (None, [CType::Full(Type::F32 | Type::F64)]) => return Ok(("float x".parse()?, None)),
        (None, [CType::Full(Type::I32)]) => return Ok(("int32_t x".parse()?, None)),
        (None, [CType::Full(_)]) => return Ok(("uint32_t x".parse()?, None)),
        (None, _) => Arguments::new(operands.iter().copied().zip(["a", "b"]))?,
    };
    if arguments.all().len() != operands.len() {
        return Err(Error::input(format!("it does not take one number for each of `{arguments}`")));
    }
    for (argument, &ty) in arguments.all().iter().zip(&operands) {
        let holds_it = if ty.format().is_some() {
            ty == argument.ty
        } else {
            ty.width() >= argument.ty.width()
        };
        if !holds_it {
            return Err(Error::input(format!(
                "a {} cannot hold the {} {}",
                ty.name(),
                argument.ty.name(),
                quote(&argument.name)
            )));
        }
    }
    Ok((arguments.clone(), Some(arguments)))
}

impl Function {
    /// The C function `symbol` that the shared library at `path` exports. Only one of the C
    /// library's own names, such as `expf`, can do without a `signature`.
    ///
    /// On Unix it runs in helper processes, which load the file when a sweep needs them. So the file
    /// must stay as it is for as long as this function is used.
    ///
    /// # Safety
    ///
    /// This loads the library and runs its code. On Windows that happens in this process, so there
    /// the function must have that signature, and be safe to call with any argument from many threads.
    pub unsafe fn from_library(
        path: &Path,
        symbol: &str,
        signature: Option<Signature>,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the function.
        unsafe { Self::of_symbol(path, symbol, (signature, "signature"), None) }
    }

    /// The same, with one of the `arguments` for each number that the function takes.
    ///
    /// A `float` or `double` parameter gets an argument's value. An integer one gets the bits of a
    /// floating-point argument.
    ///
    /// # Safety
    ///
    /// As for [`Self::from_library`].
    pub unsafe fn from_library_with_arguments(
        path: &Path,
        symbol: &str,
        signature: Signature,
        arguments: &Arguments,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the function.
        unsafe { Self::of_symbol(path, symbol, (Some(signature), "signature"), Some(arguments)) }
    }

    /// The signature comes with the name of the field that gives it.
    pub(crate) unsafe fn of_symbol(
        path: &Path,
        symbol: &str,
        (signature, signature_field): (Option<Signature>, &'static str),
        arguments: Option<&Arguments>,
    ) -> Result<Self> {
        // The loader would not look in the current folder for a bare name.
        let found = if path.is_file() { std::path::absolute(path)? } else { path.into() };
        let code = Code { path: found, symbol: Some(symbol.into()), binding: None };
        // SAFETY: the caller vouches for the library.
        let pool = unsafe { Pool::new(code, None) }?;
        let signature = signature.or_else(|| standard::signature_of(symbol)).ok_or_else(|| {
            let [maths, hash] = ["float(float)", "uint32_t(uint32_t)"]
                .map(|example| field(signature_field).is(example));
            Error::input(format!("a library does not tell the signature of {}", quote(symbol)))
                .with_help(format!("give it, as in {maths} or {hash}"))
        })?;
        let name = format!("{} of {}", signature.prototype(symbol), path.display());
        pool.into_function(name, signature, arguments)
    }
}
