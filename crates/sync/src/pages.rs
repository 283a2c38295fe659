//! Large vectors that are filled once and soon dropped.

use bytemuck::Zeroable;

/// `len` zeros, in huge pages if the system has them. Threads take turns at page faults, which with
/// small pages cost a large search more than its copies do.
pub fn zeroed<T: Zeroable>(len: usize) -> Vec<T> {
    // A fresh mapping is zero already, but the allocator clears strictly aligned values itself.
    let is_cleared_late = align_of::<T>() > 16;
    let mut zeros =
        if is_cleared_late { Vec::with_capacity(len) } else { bytemuck::zeroed_vec::<T>(len) };
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = zeros.as_ptr().cast::<u8>().align_offset(HUGE_PAGE);
        let bytes = (len * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            let start = zeros.as_ptr().wrapping_byte_add(skipped).cast_mut();
            // SAFETY: the pages lie inside the vector, and this advice changes nothing in them.
            unsafe { libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE) };
        }
    }
    zeros.resize_with(len, T::zeroed);
    zeros
}
