//! A Python function of NumPy arrays, as a function that can be swept.

use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use statemill::sweep::{Arguments, Format, Function, Output, Sources};
use statemill::{Error, Result};

use crate::work::{Mailbox, Work};

/// A `_callable.OfArrays`, and the arguments that it gets an array for.
struct Callable {
    object: Py<PyAny>,
    arguments: Arguments,
    mailbox: Mailbox,
}

/// The function for a `_callable.OfArrays`, which is called once now to learn the type of its values.
pub fn function(work: &Work, object: Py<PyAny>, sources: &Sources) -> Result<Function> {
    let text =
        |name: &str| work.mailbox.in_python(|py| object.getattr(py, name)?.extract::<String>(py));
    let arguments = match &sources.arguments {
        Some(arguments) => arguments.clone(),
        None => text("assumed")?.parse()?,
    };
    let name = text("name")?;
    let callable = Callable { object, arguments: arguments.clone(), mailbox: work.mailbox.clone() };
    let dtype: String = work.mailbox.in_python(|py| {
        callable.call(py, &vec![vec![0, 1]; arguments.all().len()])?.get_item(1)?.extract()
    })?;
    let types = Vec::from_iter(arguments.all().iter().map(|argument| argument.ty.name()));
    let name = format!("{name}({}) giving {dtype}", types.join(", "));
    let function = match dtype.as_str() {
        "bool" | "int8" | "uint8" | "int16" | "uint16" | "int32" => callable.giving::<i32>(name),
        "uint32" => callable.giving::<u32>(name),
        "int64" => callable.giving::<i64>(name),
        "uint64" => callable.giving::<u64>(name),
        "float64" => callable.giving::<f64>(name),
        "float32" => callable.giving::<f32>(name),
        "float16" => callable.giving::<f32>(name).giving(Format::Half),
        "bfloat16" => callable.giving::<f32>(name).giving(Format::Bfloat16),
        _ => match narrow_format(&dtype) {
            Some(format) => callable.giving::<f32>(name).giving(format),
            None => return Err(Error::input(format!("{name} is no function that can be swept"))),
        },
    };
    Ok(match sources.arguments {
        Some(_) => function,
        None => function.clone().assuming(function.to_string(), arguments.all()[0].ty.is_float()),
    })
}

/// The format of a type of ml_dtypes, such as `float8_e4m3fn`.
fn narrow_format(dtype: &str) -> Option<Format> {
    let (_, name) = dtype.split_once('_')?;
    // Its `float8_e4m3` has infinities, unlike ours.
    let name = ["fn", "fnu"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .or((name != "e4m3").then_some(name))?;
    Format::ALL.into_iter().find(|format| format.name() == name)
}

impl Callable {
    /// The values for the bits in the `columns`, and the name of the type that they came in.
    fn call<'py>(&self, py: Python<'py>, columns: &[Vec<u64>]) -> PyResult<Bound<'py, PyAny>> {
        let columns = self.arguments.all().iter().zip(columns).map(|(argument, column)| {
            let bits = column.iter().map(|&bits| argument.value(bits).to_bits());
            let array = match argument.ty.width() {
                64 => PyArray1::from_iter(py, bits).into_any(),
                _ => PyArray1::from_iter(py, bits.map(|bits| bits as u32)).into_any(),
            };
            (argument.ty.name(), array)
        });
        self.object.bind(py).call1((Vec::from_iter(columns),))
    }

    fn giving<T: Output + Element>(self, name: String) -> Function {
        Function::from_columns(name, self.arguments.clone(), move |columns, values: &mut [T]| {
            self.mailbox.in_python(|py| {
                let array: PyReadonlyArray1<T> = self.call(py, columns)?.get_item(0)?.extract()?;
                values.copy_from_slice(array.as_slice()?);
                Ok(())
            })
        })
    }
}
