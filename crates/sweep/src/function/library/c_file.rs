//! Functions of users' C and C++ files, which their own compiler makes into a library.

use std::path::{Path, PathBuf};
use std::process::Command;

use derive_setters::Setters;
use statemill_expr::c::Arguments;
use statemill_runtime::message::field;
use statemill_runtime::stored::fingerprint;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::exports;
use super::loaded::Code;
use super::pool::Pool;
use super::signature::Signature;
use crate::function::Function;

const CPP_EXTENSIONS: [&str; 7] = ["cc", "cpp", "cxx", "c++", "C", "hh", "hpp"];
/// The first makes the file's own `expf` win over the C library's. Apple's linker does both anyway.
const LINKER_FLAGS: &[&str] =
    if cfg!(target_vendor = "apple") { &[] } else { &["-Wl,-Bsymbolic", "-Wl,--no-undefined"] };

/// A function in a C or C++ file, and how to compile it. This needs Unix.
#[derive(Clone, Debug, Setters)]
#[setters(prefix = "with_", strip_option, into)]
#[non_exhaustive]
pub struct CSource {
    /// The file. Its extension tells whether it is C++.
    pub path: PathBuf,
    /// The function's name. It may be `static`.
    pub function: String,
    /// The compiler's command. By default `$CC` or else `cc`, and for C++ `$CXX` or else `c++`.
    pub compiler: String,
    /// Its flags, as a shell would split them. By default `$CFLAGS` or `$CXXFLAGS`, or else `-O2`.
    pub flags: String,
    /// The function's type, which the compiler tells for all but unusual ones.
    pub signature: Option<Signature>,
    /// What the function is swept over.
    pub arguments: Option<Arguments>,
}

fn is_cpp(path: &Path) -> bool {
    path.extension().is_some_and(|extension| CPP_EXTENSIONS.iter().any(|known| extension == *known))
}

impl CSource {
    /// `function` in the file at `path`.
    pub fn new(path: impl Into<PathBuf>, function: impl Into<String>) -> Self {
        let setting = |name, default: &str| {
            std::env::var(name).ok().filter(|text| !text.is_empty()).unwrap_or(default.into())
        };
        let path = path.into();
        let [compiler, default, flags] =
            if is_cpp(&path) { ["CXX", "c++", "CXXFLAGS"] } else { ["CC", "cc", "CFLAGS"] };
        Self {
            path,
            function: function.into(),
            compiler: setting(compiler, default),
            flags: setting(flags, "-O2"),
            signature: None,
            arguments: None,
        }
    }

    /// Makes the library in `folder`, and returns its path.
    fn compile(&self, folder: &Path) -> Result<PathBuf> {
        let split = |text: &str| {
            shlex::split(text)
                .ok_or_else(|| Error::input(format!("{} has an open quote", quote(text))))
        };
        let compiler = split(&self.compiler)?;
        let (program, leading) =
            compiler.split_first().ok_or_else(|| Error::input("the compiler has no name"))?;
        let exports = folder.join("exports.c");
        let library = folder.join("function.so");
        let (language, text) = match is_cpp(&self.path) {
            true => ("c++", exports::in_cpp(&self.function)),
            false => ("c", exports::in_c(&self.function)),
        };
        std::fs::write(&exports, text)?;
        let output = Command::new(program)
            .args(leading)
            .args(["-shared", "-fPIC", "-include"])
            .arg(Path::new(".").join(&self.path))
            // A temporary name in the debugging information would give each build its own fingerprint.
            .args(["-x", language, "-", "-x", "none", "-o"])
            .stdin(std::fs::File::open(exports)?)
            .arg(&library)
            .args(LINKER_FLAGS)
            .args(split(&self.flags)?)
            .arg("-lm")
            .output()
            .map_err(|error| {
                Error::from(error)
                    .at(quote(program))
                    .with_help("name a compiler in the variable CC, or CXX for C++")
            })?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            return Err(Error::input(format!(
                "{} cannot compile {}:\n{}",
                quote(program),
                quote(&self.function),
                log.trim_end()
            )));
        }
        Ok(library)
    }

    /// The type that the compiler found, or else the given one. They must not differ.
    fn signature_beside(&self, found: &str) -> Result<Signature> {
        match (found.parse::<Signature>().ok(), self.signature) {
            (Some(found), Some(given)) => given.for_code(found).ok_or_else(|| {
                Error::input(format!("{} is a `{found}`, not a `{given}`", quote(&self.function)))
            }),
            (found, given) => found.or(given).ok_or_else(|| {
                Error::input(format!("{} has none of the usual signatures", quote(&self.function)))
                    .with_help(format!(
                        "give its {}, or wrap it in a function of one or two numbers",
                        field("signature")
                    ))
            }),
        }
    }
}

impl Function {
    /// Compiles and loads `source`.
    ///
    /// # Safety
    ///
    /// This runs the compiler, and then the file's code in helper processes.
    pub unsafe fn from_c(source: &CSource) -> Result<Self> {
        // SAFETY: the caller vouches for the file.
        unsafe { Self::of_c(source) }.map_err(|error| error.at(source.path.display()))
    }

    unsafe fn of_c(source: &CSource) -> Result<Self> {
        let CSource { path, function, compiler, flags, arguments, .. } = source;
        if !cfg!(unix) {
            return Err(Error::input("C files are compiled only on Unix")
                .with_help(format!("build a {}", field("library"))));
        }
        let others = if is_cpp(path) { "_:<>, " } else { "_" };
        if function.is_empty()
            || !function.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
        {
            return Err(Error::input(format!("{} is not the name of a function", quote(function))));
        }
        if !std::fs::metadata(path)?.is_file() {
            return Err(Error::input("it is no plain file"));
        }
        let digest = fingerprint([std::fs::read(path)?]);
        let folder = tempfile::tempdir()?;
        let code = Code { path: source.compile(folder.path())?, symbol: None, binding: None };
        // SAFETY: the caller vouches for the file.
        let pool = unsafe { Pool::new(code, Some(folder)) }?;
        let signature = source.signature_beside(&pool.description.signature)?;
        let file = path.file_name().unwrap_or_default().display();
        let name = format!(
            "{} of {file} (SHA-256 {digest:.12}), compiled with {compiler} {flags}",
            signature.prototype(function)
        );
        pool.into_function(name, signature, arguments.as_ref())
    }
}
