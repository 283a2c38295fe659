//! Arrays in GPU memory.

use std::marker::PhantomData;

use bytemuck::Pod;
use cudarc::driver::{CudaSlice, DevicePtr};

use super::{Gpu, driver_error};
use crate::{Result, memory};

/// An array of `T` in GPU memory.
pub struct Buffer<T> {
    bytes: CudaSlice<u8>,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `len` zeros.
    pub fn zeroed(gpu: &Gpu, len: usize) -> Result<Self> {
        // The driver refuses to allocate nothing.
        let size = len.max(1) * size_of::<T>();
        let bytes = gpu.stream().alloc_zeros(size).map_err(driver_error)?;
        Ok(Self { bytes, element: PhantomData })
    }

    /// A copy of `values`.
    pub fn from_slice(gpu: &Gpu, values: &[T]) -> Result<Self> {
        let mut buffer = Self::zeroed(gpu, values.len())?;
        buffer.write_at(0, values)?;
        Ok(buffer)
    }

    /// The number of its elements, which is at least 1.
    pub fn capacity(&self) -> usize {
        self.bytes.len() / size_of::<T>()
    }

    /// Adds zeros until it has `len` elements, which is more than it has.
    pub fn grow(&mut self, gpu: &Gpu, len: usize) -> Result<()> {
        let mut larger = Self::zeroed(gpu, len)?;
        let mut start = larger.bytes.slice_mut(..self.bytes.len());
        gpu.stream().memcpy_dtod(&self.bytes, &mut start).map_err(driver_error)?;
        *self = larger;
        Ok(())
    }

    /// Where the first element is, for a kernel's arguments.
    pub fn pointer(&self) -> Pointer<'_, T> {
        let (address, _) = self.bytes.device_ptr(self.bytes.stream());
        Pointer { address, buffer: PhantomData }
    }

    /// Sets every element to zero.
    pub fn clear(&mut self) -> Result<()> {
        self.bytes.stream().clone().memset_zeros(&mut self.bytes).map_err(driver_error)
    }

    /// Overwrites the elements from `first` on.
    pub fn write_at(&mut self, first: usize, values: &[T]) -> Result<()> {
        let stream = self.bytes.stream().clone();
        let bytes: &[u8] = bytemuck::cast_slice(values);
        stream
            .memcpy_htod(bytes, &mut self.bytes.slice_mut(first * size_of::<T>()..))
            .map_err(driver_error)
    }

    /// Waits for the kernels launched so far, and copies out the elements from `first` on.
    pub fn read_at(&self, first: usize, values: &mut [T]) -> Result<()> {
        let stream = self.bytes.stream();
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
        let start = first * size_of::<T>();
        stream
            .memcpy_dtoh(&self.bytes.slice(start..start + bytes.len()), bytes)
            .map_err(driver_error)?;
        stream.synchronize().map_err(driver_error)
    }

    /// The first `len` elements, once the kernels launched so far have ended.
    pub fn read(&self, len: usize) -> Result<Vec<T>> {
        let mut values = memory::zeroed(len)?;
        self.read_at(0, &mut values)?;
        Ok(values)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // cudarc frees on the default stream of whichever GPU this thread used last.
        self.bytes.context().bind_to_thread().ok();
    }
}

/// What a kernel knows as `T*`. It borrows its [`Buffer`].
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pointer<'a, T> {
    address: u64,
    buffer: PhantomData<&'a T>,
}

impl<'a, T> Pointer<'a, T> {
    /// For a field that the kernel does not follow.
    pub const NULL: Self = Self { address: 0, buffer: PhantomData };

    /// The same address, for a kernel that knows its type under another name.
    pub fn cast<U>(self) -> Pointer<'a, U> {
        Pointer { address: self.address, buffer: PhantomData }
    }

    /// The element that lies `count` further on.
    #[must_use]
    pub fn offset(self, count: usize) -> Self {
        Self { address: self.address + (count * size_of::<T>()) as u64, ..self }
    }
}
