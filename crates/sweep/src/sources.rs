//! Where the functions of a sweep come from, as the command and Python both name them.

#![allow(missing_docs, reason = "each field is the flag of its name")]

use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use statemill_expr::c::Arguments;
use statemill_runtime::files::Files;
use statemill_runtime::message::field;
use statemill_runtime::{Context, Error, Result, lenient};

use crate::function::{CSource, CudaSource, Function, Preset, Signature};
use crate::inputs::Constant;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sources {
    #[serde(deserialize_with = "lenient::texts")]
    pub expressions: Vec<String>,
    #[serde(deserialize_with = "lenient::texts")]
    pub preset: Vec<String>,
    #[serde(deserialize_with = "paths")]
    pub library: Vec<PathBuf>,
    #[serde(deserialize_with = "lenient::texts")]
    pub symbol: Vec<String>,
    #[serde(deserialize_with = "many")]
    pub signature: Vec<Signature>,
    #[serde(deserialize_with = "paths")]
    pub c: Vec<PathBuf>,
    pub cflags: Option<String>,
    pub cuda: Option<PathBuf>,
    #[serde(deserialize_with = "lenient::texts")]
    pub function: Vec<String>,
    pub fast_math: bool,
    pub arguments: Option<Arguments>,
    #[serde(deserialize_with = "many")]
    pub vary: Vec<Constant>,
    #[serde(deserialize_with = "lenient::optional_text")]
    pub reference: Option<String>,
    pub reference_library: Option<PathBuf>,
    pub reference_symbol: Option<String>,
    #[serde(deserialize_with = "lenient::optional_parsed")]
    pub reference_signature: Option<Signature>,
}

fn paths<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<PathBuf>, D::Error> {
    lenient::many_with(source, |text| Ok(text.into()))
}

fn many<'de, D: Deserializer<'de>, T: FromStr<Err = Error>>(source: D) -> Result<Vec<T>, D::Error> {
    lenient::many_with(source, str::parse)
}

/// The item for the function numbered `number`. A lone item serves all.
fn own<T>(items: &[T], number: usize) -> Option<&T> {
    items.get(number).or(items.first())
}

impl Sources {
    /// Those of libraries, C files, the CUDA file, presets, the `callables` and then the
    /// expressions, which must be `N` in all.
    ///
    /// # Safety
    ///
    /// This runs the code that the sources name.
    pub unsafe fn functions<const N: usize>(
        &self,
        context: &Context,
        files: &Files,
        callables: Vec<Function>,
    ) -> Result<[Function; N]> {
        let [symbols, c_names, cuda_names] = self.names()?;
        let of_libraries = self.library.len().max(symbols.len());
        let of_c = self.c.len().max(c_names.len());
        let given = of_libraries
            + of_c
            + cuda_names.len()
            + self.preset.len()
            + callables.len()
            + self.expressions.len();
        if given != N {
            let wanted = if N == 1 { "1 function".into() } else { format!("{N} functions") };
            return Err(Error::input(format!("this sweep takes {wanted}, not {given}")).with_help(
                format!(
                    "give an expression in quotes, {}, {} with {}, or {} or {} with {}",
                    field("preset"),
                    field("library"),
                    field("symbol"),
                    field("c"),
                    field("cuda"),
                    field("function")
                ),
            ));
        }
        if self.signature.len() > of_libraries + of_c {
            return Err(Error::input(format!(
                "there is a {} without a function of a library",
                field("signature")
            )));
        }
        if !self.vary.is_empty() && self.expressions.is_empty() {
            return Err(Error::input(format!(
                "{} needs an expression that names the constant",
                field("vary")
            )));
        }
        self.claim_files(files)?;
        let mut all = Vec::new();
        for (path, symbol) in (0..of_libraries)
            .filter_map(|number| own(&self.library, number).zip(own(symbols, number)))
        {
            let signature = own(&self.signature, all.len()).copied();
            // SAFETY: the caller vouches for the code.
            all.push(unsafe {
                Function::of_symbol(path, symbol, (signature, "signature"), self.arguments.as_ref())
            }?);
        }
        for (path, name) in
            (0..of_c).filter_map(|number| own(&self.c, number).zip(own(c_names, number)))
        {
            let source = self.c_source(path, name, own(&self.signature, all.len()).copied());
            // SAFETY: the caller vouches for the code.
            all.push(unsafe { Function::from_c(&source) }?);
        }
        for (path, name) in self.cuda.iter().cycle().zip(cuda_names) {
            let mut source = CudaSource::new(path, name);
            source.fast_math = self.fast_math;
            source.arguments = self.arguments.clone();
            all.push(Function::from_cuda(context, &source)?);
        }
        for name in &self.preset {
            all.push(self.parse(Preset::named(name)?.formula, all.first())?);
        }
        all.extend(callables);
        for text in &self.expressions {
            all.push(self.parse(text, all.first())?);
        }
        Ok(all.try_into().expect("they were counted"))
    }

    /// The one reference of an error sweep of `function`, which may be the `callable`.
    ///
    /// # Safety
    ///
    /// This runs the code that the sources name.
    pub unsafe fn reference(
        &self,
        function: &Function,
        callable: Option<Function>,
    ) -> Result<Function> {
        let library = self.reference_library.as_ref().or(self.library.first());
        let is_plain = self.reference_library.is_none() && self.reference_signature.is_none();
        match (&self.reference, callable, &self.reference_symbol, library, self.c.first()) {
            (Some(text), None, None, ..) if is_plain => {
                self.parse(text, Some(function)).map_err(|error| error.at(field("reference")))
            }
            (None, Some(callable), None, ..) if is_plain => Ok(callable),
            (None, None, Some(symbol), Some(path), _) => {
                // SAFETY: the caller vouches for the code.
                unsafe {
                    Function::of_symbol(
                        path,
                        symbol,
                        (self.reference_signature, "reference_signature"),
                        self.arguments.as_ref(),
                    )
                }
            }
            // SAFETY: the caller vouches for the code.
            (None, None, Some(name), None, Some(path)) => unsafe {
                Function::from_c(&self.c_source(path, name, self.reference_signature))
            },
            _ => Err(Error::input(format!(
                "an error sweep needs either {}, or {} with {}",
                field("reference"),
                field("reference_symbol"),
                field("reference_library")
            ))),
        }
    }

    /// Keeps outputs off the files of code.
    pub fn claim_files(&self, files: &Files) -> Result<()> {
        let libraries = self.library.iter().chain(&self.reference_library);
        libraries.chain(&self.c).chain(&self.cuda).try_for_each(|path| files.input(path))
    }

    /// The names of the functions of libraries, of C files and of the CUDA file.
    fn names(&self) -> Result<[&[String]; 3]> {
        let needs = |one: &'static str, other: &'static str| {
            Err(Error::input(format!("{} needs {}", field(one), field(other))))
        };
        let mut symbols = &self.symbol[..];
        let mut functions = &self.function[..];
        // A C file's function goes by either name, unless another file takes that.
        let c_names = match self.c.is_empty() {
            true => &[][..],
            false if self.cuda.is_none() && !functions.is_empty() => std::mem::take(&mut functions),
            false if self.library.is_empty() && !symbols.is_empty() => std::mem::take(&mut symbols),
            false => return needs("c", "function"),
        };
        match (
            self.library.is_empty(),
            symbols.is_empty(),
            self.cuda.is_none(),
            functions.is_empty(),
        ) {
            (false, true, ..) => needs("library", "symbol"),
            (true, false, ..) => needs("symbol", "library"),
            (.., false, true) => needs("cuda", "function"),
            (.., true, false) => Err(Error::input(format!(
                "{} needs {} or {}",
                field("function"),
                field("c"),
                field("cuda")
            ))),
            (.., true, _) if self.fast_math => needs("fast_math", "cuda"),
            _ if self.cflags.is_some() && self.c.is_empty() => needs("cflags", "c"),
            _ => Ok([symbols, c_names, functions]),
        }
    }

    fn c_source(&self, path: &PathBuf, name: &str, signature: Option<Signature>) -> CSource {
        let mut source = CSource::new(path, name);
        source.flags = self.cflags.clone().unwrap_or(source.flags);
        source.signature = signature;
        source.arguments = self.arguments.clone();
        source
    }

    /// An expression, or the bare name of a preset. It takes the arguments of the `other` function
    /// if `x` cannot stand for those.
    fn parse(&self, text: &str, other: Option<&Function>) -> Result<Function> {
        let text = Preset::named(text).map_or(text, |preset| preset.formula);
        let wide = other.and_then(|other| other.arguments.as_ref()).filter(|all| all.are_wide());
        Function::varying(text, self.arguments.as_ref().or(wide), &self.vary)
    }
}
