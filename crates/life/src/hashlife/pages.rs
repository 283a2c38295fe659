//! Arrays of atomic words, straight from the system.
//!
//! They are read at random, so huge pages spare most reads a walk of the page tables.

use std::io;
use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::Zeroable;
use memmap2::{MmapMut, MmapRaw};

pub struct Pages<T> {
    map: MmapRaw,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Zeroable> Pages<T> {
    /// `len` zeros, which take no memory until they are used.
    pub fn new(len: usize) -> io::Result<Self> {
        let map = MmapRaw::from(MmapMut::map_anon(Self::bytes(len))?);
        // It is only advice, which a system without huge pages refuses.
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        Ok(Self { map, len, item: PhantomData })
    }

    /// Linux aligns a mapping for huge pages if it is a whole number of them.
    fn bytes(len: usize) -> usize {
        const HUGE_PAGE: usize = 2 << 20;
        let bytes = len * size_of::<T>();
        if bytes < 4 * HUGE_PAGE { bytes } else { bytes.next_multiple_of(HUGE_PAGE) }
    }

    /// Adds zeros until there are at least `len` items.
    pub fn grow(&mut self, len: usize) -> io::Result<()> {
        if len <= self.len {
            return Ok(());
        }
        #[cfg(target_os = "linux")]
        // SAFETY: the map has no file, and nothing borrows it.
        unsafe {
            self.map.remap(Self::bytes(len), memmap2::RemapOptions::new().may_move(true))?;
        }
        #[cfg(not(target_os = "linux"))]
        {
            let larger = Self::new(len)?.map;
            // SAFETY: they are two maps of at least that size, and nothing borrows either.
            unsafe { larger.as_mut_ptr().copy_from(self.map.as_ptr(), self.len * size_of::<T>()) };
            self.map = larger;
        }
        self.len = len;
        Ok(())
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the map is aligned to a page, and holds `len` items that started as zeros.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.len) }
    }
}
