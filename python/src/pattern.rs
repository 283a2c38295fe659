//! `statemill._native.life.Pattern`, and all that stands for a pattern.

use std::path::PathBuf;

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyType;
use statemill::life::{self, BoundingBox, Format};
use statemill::{Error, Result};
use statemill_runtime::files::Files;

use crate::errors::exception;
use crate::values::Json;

const BRIEF_BYTES: usize = 4096;

/// What `_life_patterns.given` makes of a pattern.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Given<'py> {
    kind: String,
    value: Bound<'py, PyAny>,
}

/// A pattern that may have yet to be read, which needs no Python.
pub enum Source {
    Cells(Box<life::Pattern>),
    File(PathBuf),
    Text(String),
    Apgcode(String),
}

impl Given<'_> {
    pub fn into_source(self) -> PyResult<Source> {
        let Self { kind, value } = self;
        let cells = match &*kind {
            "file" => return value.extract().map(Source::File),
            "text" => return value.extract().map(Source::Text),
            "apgcode" => return value.extract().map(Source::Apgcode),
            "soup" => {
                let (seed, symmetry): (String, String) = value.extract()?;
                symmetry.parse().and_then(|symmetry| life::Pattern::from_soup(&seed, symmetry))
            }
            "array" => {
                let states: PyReadonlyArray2<u8> = value.extract()?;
                life::Pattern::from_states(states.shape()[1], states.as_slice()?)
            }
            _ => Ok(value.cast::<Pattern>()?.get().0.clone()),
        };
        cells.map(|cells| Source::Cells(cells.into())).map_err(exception)
    }
}

impl Source {
    /// Whether reading it for `rule` is sure to be quick: it is short, and has no rule file.
    pub fn is_brief(&self, rule: Option<&str>) -> bool {
        let is_short = |text: &str| text.len() < BRIEF_BYTES && !text.contains('@');
        let is_notation = |rule: &str| is_short(rule) && !rule.contains('.');
        rule.is_none_or(is_notation)
            && match self {
                Self::Cells(_) => true,
                Self::File(_) => false,
                Self::Text(text) | Self::Apgcode(text) => is_short(text),
            }
    }

    /// The pattern, and the `rule` for it, whose file may be in it or beside it.
    pub fn read(
        self,
        files: &Files,
        rule: Option<&str>,
    ) -> Result<(life::Pattern, Option<life::Rule>)> {
        let pattern = match self {
            Self::Cells(pattern) => *pattern,
            Self::File(path) => life::Pattern::open(files, &path)?,
            Self::Text(text) => life::Pattern::read("the pattern", text.as_bytes())?,
            Self::Apgcode(code) => match rule {
                Some(rule) => life::Pattern::from_apgcode_in(&code, &rule.parse()?)?,
                None => life::Pattern::from_apgcode(&code)?,
            },
        };
        let rule = rule.map(|rule| pattern.find_rule(rule)).transpose()?;
        Ok((pattern, rule))
    }
}

#[pyclass(frozen, module = "statemill._native.life")]
pub struct Pattern(pub life::Pattern);

fn detached<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(exception)
}

#[pymethods]
impl Pattern {
    /// The pattern that `__reduce__` packed.
    #[new]
    pub fn unpack(py: Python, packed: &[u8]) -> PyResult<Self> {
        detached(py, || life::Pattern::from_packed(packed)).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>(), (detached(py, || self.0.to_packed())?,)))
    }

    fn rule(&self) -> PyResult<String> {
        self.0.rule().map(|rule| rule.to_string()).map_err(exception)
    }

    fn measures(&self, py: Python) -> PyResult<Json> {
        detached(py, || Json::of(&(self.0.population(), self.0.bounding_box())))
    }

    fn same_as(&self, py: Python, other: &Self) -> PyResult<bool> {
        detached(py, || self.0.has_same_cells(&other.0))
    }

    fn rle(&self, py: Python) -> PyResult<String> {
        let mut text = Vec::new();
        detached(py, || self.0.write(Format::Rle, &mut text))?;
        Ok(String::from_utf8_lossy(&text).into())
    }

    fn states<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u8>>> {
        states(py, &self.0, self.0.bounding_box().unwrap_or_default())
    }

    fn shift(&self, py: Python, right: i128, down: i128) -> PyResult<Self> {
        detached(py, || self.0.shift(right, down)).map(Self)
    }

    fn rotate(&self, py: Python, quarter_turns: i32) -> PyResult<Self> {
        detached(py, || self.0.rotate(quarter_turns)).map(Self)
    }

    fn flip(&self, py: Python, axis: &str) -> PyResult<Self> {
        let flip = || match axis {
            "x" => self.0.flip_x(),
            "y" => self.0.flip_y(),
            "diagonal" => self.0.transpose(),
            _ => Err(Error::input(r#"the axis must be "x", "y" or "diagonal""#)),
        };
        detached(py, flip).map(Self)
    }

    fn combine(&self, py: Python, operator: char, other: &Self) -> PyResult<Self> {
        let combine = match operator {
            '|' => life::Pattern::union,
            '&' => life::Pattern::intersection,
            '-' => life::Pattern::difference,
            _ => life::Pattern::symmetric_difference,
        };
        detached(py, || combine(&self.0, &other.0)).map(Self)
    }
}

/// The states of `pattern` within `area`.
pub fn states<'py>(
    py: Python<'py>,
    pattern: &life::Pattern,
    area: BoundingBox,
) -> PyResult<Bound<'py, PyArray2<u8>>> {
    life::Pattern::states_len(area).map_err(exception)?;
    // NumPy asks for huge pages, which spares a large array most of its page faults.
    let zeros = py.import("numpy")?.call_method1("zeros", ((area.height, area.width), "u1"))?;
    let array = zeros.cast_into::<PyArray2<u8>>()?;
    let mut writable = array.readwrite();
    let states = writable.as_slice_mut()?;
    detached(py, || pattern.read_states(area, states))?;
    Ok(array)
}
