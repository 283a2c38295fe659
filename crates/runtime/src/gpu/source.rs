//! CUDA C text, ready for the compiler.

use std::fmt::{Display, Write};

/// A `.cu` file with its headers and the constants that specialize it for one job.
///
/// The file finds the constants in `"config.cuh"`, and may include `"prelude.cuh"`,
/// `"exact_sum.cuh"` and `"philox.cuh"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub(crate) name: &'static str,
    text: &'static str,
    headers: Vec<(&'static str, String)>,
    pub(super) options: Vec<String>,
}

impl Source {
    /// The file `name`, which holds `text`.
    pub fn new(name: &'static str, text: &'static str) -> Self {
        Self { name, text, headers: Vec::new(), options: Vec::new() }
            .header("config.cuh", "#pragma once\n#include \"prelude.cuh\"\n")
            .header("prelude.cuh", include_str!("prelude.cuh"))
            .header("exact_sum.cuh", include_str!("../exact_sum.cuh"))
            .header("philox.cuh", include_str!("../random/philox.cuh"))
    }

    /// Makes `text` includable as `name`.
    #[must_use]
    pub fn header(mut self, name: &'static str, text: impl Into<String>) -> Self {
        self.headers.push((name, text.into()));
        self
    }

    /// Adds `constexpr DECLARATION = VALUE;` to `"config.cuh"`, as in `("u32 STATES", 8)`.
    #[must_use]
    pub fn constant(mut self, declaration: &str, value: impl Display) -> Self {
        writeln!(self.headers[0].1, "constexpr {declaration} = {value};").expect("strings grow");
        self
    }

    /// Passes `option` to the compiler. The result is not cached, since it may read other files.
    #[must_use]
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Each file's name and text, the main file first.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let headers = self.headers.iter().map(|(name, text)| (*name, text.as_str()));
        std::iter::once((self.name, self.text)).chain(headers)
    }
}
