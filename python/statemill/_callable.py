"""A function of NumPy arrays, as a sweep calls it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


class OfArrays:
    """The native code reads its attributes, and calls it from any thread."""

    def __init__(self, function: Callable[..., Any], assumed: str, *, wide: bool = False) -> None:
        self.function = function
        self.name = getattr(function, "__qualname__", None) or getattr(
            function, "__name__", type(function).__name__
        )
        self.assumed = assumed
        """The argument that it gets if none is named."""
        self.wide = wide
        """Whether it is a reference, and so gets doubles."""

    def __call__(self, columns: list[tuple[str, NDArray[Any]]]) -> tuple[NDArray[Any], str]:
        """Takes the C type and the widened bits of each argument.

        Returns the values in 32 or 64 bits, and the name of the type that they came in.
        """
        # A sweep meets every overflow and NaN on purpose.
        with np.errstate(all="ignore"):
            arrays = [(_wide_array if self.wide else _array)(*column) for column in columns]
            try:
                values = np.asarray(self.function(*arrays))
            except TypeError as error:
                types = ", ".join(array.dtype.name for array in arrays)
                error.add_note(
                    f'{self.name} got {types}; arguments="uint32_t x" names another type'
                )
                raise
            if values.shape != arrays[0].shape:
                raise ValueError(
                    f"{self.name} must give one value for each input, not the shape {values.shape}"
                )
            return np.require(values, _widened(values.dtype), ["C", "A"]), values.dtype.name


def _array(c_type: str, bits: NDArray[Any]) -> NDArray[Any]:
    """NumPy has no bfloat16 or 8-bit floats, so those stay float32."""
    if "int" in c_type or c_type == "bool":
        return bits.astype(c_type.removesuffix("_t"), copy=False)
    if c_type == "double":
        return bits.view(np.float64)
    return bits.view(np.float32).astype(np.float16 if c_type == "half" else np.float32, copy=False)


def _wide_array(c_type: str, bits: NDArray[Any]) -> NDArray[Any]:
    """Integers keep their type, since a reference may work on their bits."""
    array = _array(c_type, bits)
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def _widened(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.itemsize >= 4:
        return dtype.newbyteorder("=")
    return np.dtype(np.int32 if dtype.kind in "biu" else np.float32)
