//! NumPy arrays as the main input of a command.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use statemill::cli::Input;

/// All of them are in C order.
#[derive(FromPyObject)]
pub enum Arrays<'py> {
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
