//! The native half of the Python package. It fills the library's jobs from keywords, and runs them.

/// Adds some `#[pyfunction]`s to a module.
macro_rules! add_functions {
    ($module:ident: $($function:ident),+) => {
        $($module.add_function(wrap_pyfunction!($function, $module)?)?;)+
    };
}

mod call;
mod contexts;
mod errors;
mod life;
mod logging;
mod markov;
mod pattern;
mod plot;
mod soups;
mod sweep;
mod sync;
mod values;
mod work;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use statemill::hardware::Hardware;

use self::errors::{LimitError, exception};
use self::values::Json;

type Register = fn(&Bound<PyModule>) -> PyResult<()>;

/// Each becomes the module `statemill._native.NAME`.
#[rustfmt::skip]
const ENGINES: &[(&str, Register)] = &[
    ("life", life::register),
    ("markov", markov::register),
    ("plot", plot::register),
    ("sweep", sweep::register),
    ("sync", sync::register),
];

/// Runs the `statemill` command, and returns its exit code.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| statemill::cli::main(arguments))
}

/// The devices, and how to get those that are missing. It runs a tiny kernel on each GPU.
#[pyfunction]
fn devices(py: Python) -> PyResult<Json> {
    Json::of(&py.detach(Hardware::survey)).map_err(exception)
}

/// Names the folder of a CUDA toolkit that pip installed.
#[pyfunction]
fn bundle_toolkit(folder: PathBuf) {
    statemill_runtime::gpu::bundle_toolkit(folder);
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("LimitError", py.get_type::<LimitError>())?;
    add_functions!(module: main, devices, bundle_toolkit);
    for (name, register) in ENGINES {
        // Under its full name, pickle can find its functions and classes.
        let full_name = format!("statemill._native.{name}");
        let engine = PyModule::new(py, &full_name)?;
        register(&engine)?;
        module.add(name, &engine)?;
        py.import("sys")?.getattr("modules")?.set_item(full_name, engine)?;
    }
    Ok(())
}
