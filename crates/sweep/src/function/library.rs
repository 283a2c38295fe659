//! Functions of shared libraries.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use statemill_expr::Type;
use statemill_expr::c::{Arguments, CType};
use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::call::{Entry, Symbol};
use super::{Body, Function, Native, Signature};
use crate::environment::Environment;

pub struct Library {
    code: libloading::Library,
    /// What loading it left, and so what a program that uses it would run in.
    environment: Environment,
}

fn explain(error: libloading::Error) -> Error {
    Error::input(std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string))
}

impl Library {
    /// # Safety
    ///
    /// This runs the library's constructors.
    pub unsafe fn load(path: &Path) -> Result<Arc<Self>> {
        /// Constructors run only once, so what they did must be remembered.
        static LOADED: Mutex<Vec<(PathBuf, Weak<Library>)>> = Mutex::new(Vec::new());
        // The loader would not look in the current folder for a bare name.
        let path = if path.is_file() { path.canonicalize()? } else { path.into() };
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        loaded.retain(|(_, library)| library.strong_count() > 0);
        if let Some(library) = loaded
            .iter()
            .filter(|(known, _)| *known == path)
            .find_map(|(_, library)| library.upgrade())
        {
            return Ok(library);
        }
        let _standard = Environment::STANDARD.enter();
        // SAFETY: the caller vouches for the library.
        let code = unsafe { libloading::Library::new(&path) }.map_err(explain)?;
        let library = Arc::new(Self { code, environment: Environment::current() });
        loaded.push((path, Arc::downgrade(&library)));
        Ok(library)
    }

    pub fn entry(&self, symbol: &str) -> Result<Entry> {
        // SAFETY: only the address is read.
        unsafe { self.code.get::<Entry>(symbol) }.map(|symbol| *symbol).map_err(explain)
    }

    /// The function at `entry`, which reports call `name`.
    ///
    /// # Safety
    ///
    /// It must have the `signature`, and be safe to call with any numbers from many threads.
    pub unsafe fn function(
        self: Arc<Self>,
        entry: Entry,
        name: String,
        signature: Signature,
        arguments: Option<&Arguments>,
    ) -> Result<Function> {
        let (passed, arguments) = arguments_for(signature, arguments)
            .map_err(|error| error.at(quote(&signature.to_string())))?;
        let environment = self.environment;
        let warning = (environment != Environment::STANDARD).then(|| {
            format!("loading {name} changed the rounding or made subnormal numbers flush to zero, as -ffast-math does; only that function runs so")
        });
        // SAFETY: the caller vouches for the function, and the arguments were counted.
        let symbol = unsafe { Symbol::new(entry, signature, passed.all(), self) };
        let body = Body::Native(Native::Symbol(Arc::new(symbol), environment));
        let result = signature.result;
        Ok(Function {
            format: result.format(),
            arguments,
            warning,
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
    let example = field("arguments").is("half a, half b");
    let arguments = match (given, &operands[..]) {
        (Some(given), _) => given.clone(),
        (None, [CType::Full(Type::F32 | Type::F64)]) => return Ok(("float x".parse()?, None)),
        (None, [CType::Full(Type::I32)]) => return Ok(("int32_t x".parse()?, None)),
        (None, [CType::Full(_)]) => return Ok(("uint32_t x".parse()?, None)),
        (None, _) => Arguments::new(operands.iter().copied().zip(["a", "b"]))
            .map_err(|error| error.with_help(format!("give it narrower ones, as in {example}")))?,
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
        // SAFETY: the caller vouches for the function.
        unsafe { Self::of_symbol(path, symbol, signature, Type::F32, None) }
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
        unsafe { Self::of_symbol(path, symbol, Some(signature), Type::F32, Some(arguments)) }
    }

    /// Without a `signature`, the function is assumed to work in the type `usual`.
    pub(crate) unsafe fn of_symbol(
        path: &Path,
        symbol: &str,
        signature: Option<Signature>,
        usual: Type,
        arguments: Option<&Arguments>,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::load(path) }?;
        let entry = library.entry(symbol)?;
        let assumed = signature.is_none().then(|| Signature::assumed(usual, arguments));
        if assumed.is_some() {
            refuse_a_twin(&library, symbol, usual)?;
        }
        let signature = signature.or(assumed).expect("it is given or assumed");
        let name = format!("{} of {}", signature.prototype(symbol), path.display());
        // SAFETY: the caller vouches for the function.
        let function = unsafe { library.function(entry, name, signature, arguments) }?;
        Ok(Self {
            assumed_signature: assumed.map(|signature| signature.prototype(symbol)),
            ..function
        })
    }
}

/// C names the version for floats with a final `f`, which gives away a wrong assumption.
fn refuse_a_twin(library: &Library, symbol: &str, usual: Type) -> Result<()> {
    let (twin, taken, flag) = match usual {
        Type::F64 => (symbol.strip_suffix('f').map(String::from), "float", "reference_signature"),
        _ => (Some(format!("{symbol}f")), "double", "signature"),
    };
    match twin.filter(|twin| library.entry(twin).is_ok()) {
        Some(twin) => Err(Error::input(format!(
            "{} seems to take {taken}s, since the library also has {}",
            quote(symbol),
            quote(&twin)
        ))
        .with_help(format!(
            "give its type, as in {}",
            field(flag).is(format!("{taken}({taken})"))
        ))),
        None => Ok(()),
    }
}
