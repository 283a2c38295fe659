//! The native half of the Python package. It fills the library's jobs from keywords, and runs them.

mod call;
mod contexts;
mod errors;
mod fit;
mod life;
mod logging;
mod markov;
mod pattern;
mod plot;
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
    ("fit", fit::register),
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
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(bundle_toolkit, module)?)?;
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
