//! Refusing what does not fit before it is allocated.

use bytemuck::Zeroable;
use bytesize::ByteSize;

use crate::number::parse_count;
use crate::text::quote;
use crate::{Error, Result};

/// These bytes are taken for granted: asking the system takes longer than a small job does.
pub const ALWAYS_AVAILABLE: u128 = 32 << 20;

/// The bytes of main memory that this process can still take, container limits included.
pub fn available() -> u64 {
    // Where the system does not say, the allocation itself has to fail.
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory();
    // A container's page cache counts as used but can be reclaimed, so go by resident memory.
    let in_container =
        system.cgroup_limits().map(|group| group.total_memory.saturating_sub(group.rss));
    system.available_memory().min(in_container.unwrap_or(u64::MAX))
}

/// Fails unless main memory has room for `what`, which takes `bytes`.
pub fn require(what: &str, bytes: u128) -> Result<()> {
    if bytes <= ALWAYS_AVAILABLE {
        Ok(())
    } else {
        require_within(what, bytes, "memory", available())
    }
}

pub(crate) fn require_within(what: &str, bytes: u128, memory: &str, free: u64) -> Result<()> {
    if bytes <= free.into() {
        return Ok(());
    }
    Err(Error::input(format!(
        "{what} needs {} of {memory}, and {} is available",
        describe(bytes),
        describe(free.into())
    )))
}

/// A vector of zeros, or an error where an address-space limit would otherwise abort the process.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| {
        let bytes = describe(len as u128 * size_of::<T>() as u128);
        Error::input(format!("the job needs {bytes} more memory than this process is allowed"))
    })
}

/// Reads a number of bytes: `512MiB`, `8G` or `1e9`.
pub fn parse_bytes(text: &str) -> Result<u64> {
    parse_count(text).ok().or(text.trim().parse().ok().map(|ByteSize(bytes)| bytes)).ok_or_else(
        || Error::input(format!("{} is not an amount of memory like 512MiB or 8G", quote(text))),
    )
}

/// A number of bytes as people read it.
pub fn describe(bytes: u128) -> String {
    match u64::try_from(bytes) {
        Ok(bytes) => ByteSize(bytes).to_string(),
        Err(_) => format!("{:.1e} bytes", bytes as f64),
    }
}
