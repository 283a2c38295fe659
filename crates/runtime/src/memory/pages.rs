//! Waiting less for large vectors: huge pages, and fetching ahead.

use bytemuck::Zeroable;

/// Asks for huge pages for all the room in `vector`, which should be filled soon. With small pages,
/// threads take turns at page faults, and most reads at random walk the page tables.
pub fn huge<T>(vector: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = vector.as_ptr().cast::<u8>().align_offset(HUGE_PAGE);
        let room = vector.capacity() * size_of::<T>();
        let bytes = room.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            let start = vector.as_ptr().wrapping_byte_add(skipped).cast_mut();
            // SAFETY: the pages lie inside the vector, and this advice changes nothing in them.
            unsafe { libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE) };
        }
    }
    vector
}

/// `len` zeros, in huge pages if the system has them.
pub fn zeroed<T: Zeroable>(len: usize) -> Vec<T> {
    // A fresh mapping is zero already, but the allocator clears strictly aligned values itself.
    let is_cleared_late = align_of::<T>() > 16;
    let mut zeros =
        huge(if is_cleared_late { Vec::with_capacity(len) } else { bytemuck::zeroed_vec(len) });
    zeros.resize_with(len, T::zeroed);
    zeros
}

/// Starts to bring `item` into the cache.
#[inline(always)]
pub fn prefetch<T>(item: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it takes any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(item.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every 64-bit Arm processor has the instruction, and it takes any address.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) item, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = item;
}

/// For a pass through a large array that has come to `item`. Amid reads at random, a processor does
/// not fetch far enough ahead by itself.
#[inline(always)]
pub fn read_ahead<T>(item: *const T) {
    prefetch(item.wrapping_byte_add(4096));
}
