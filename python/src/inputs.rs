//! NumPy arrays as the main input of a command.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use statemill::cli::Input;
use statemill::life::Pattern;

use crate::exception;
use crate::outcome::Outcome;

/// All of them are in C order.
#[derive(FromPyObject)]
pub enum Arrays<'py> {
    /// An earlier Life run.
    Run(Bound<'py, Outcome>),
    Cells(PyReadonlyArray2<'py, u8>),
    /// The number of states, and each entry's row, column and probability.
    Matrix(
        usize,
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, f64>,
    ),
}

impl Arrays<'_> {
    pub fn into_input(self) -> PyResult<Input> {
        Ok(match self {
            Self::Run(run) => Input::Pattern(
                run.get().with_universe(run.py(), |universe| universe.pattern())?.into(),
            ),
            Self::Cells(cells) => Input::Pattern(
                Pattern::from_states(cells.shape()[1], cells.as_slice()?)
                    .map_err(exception)?
                    .into(),
            ),
            Self::Matrix(states, rows, columns, probabilities) => {
                let entries =
                    rows.as_slice()?.iter().zip(columns.as_slice()?).zip(probabilities.as_slice()?);
                Input::Matrix(
                    states,
                    entries
                        .map(|((&row, &column), &probability)| (row, column, probability))
                        .collect(),
                )
            }
        })
    }
}
