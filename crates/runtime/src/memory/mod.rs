//! Refusing what does not fit before it is allocated.

mod cgroup;
pub mod pages;

use std::fmt::Display;
use std::sync::OnceLock;

use bytemuck::Zeroable;
use bytesize::ByteSize;

use crate::message::field;
use crate::number::parse_count;
use crate::text::quote;
use crate::{Error, Result};

/// These bytes are taken for granted: asking the system takes longer than a small job does.
pub const ALWAYS_AVAILABLE: u128 = 32 << 20;

/// The bytes of main memory that this process can still take, within the limits of a container,
/// Slurm or systemd.
pub fn available() -> u64 {
    // Where the system does not say, the allocation itself has to fail.
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory();
    let limits = [cgroup::available("/".as_ref()), address_space()];
    limits.into_iter().flatten().fold(system.available_memory(), u64::min)
}

/// What `ulimit -v` leaves for data. Threads and the allocator reserve much that they never use.
fn address_space() -> Option<u64> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::As)
        .current
        .map(|limit| limit / 4 * 3);
    #[cfg(not(unix))]
    None
}

/// The memory that a job of unknown size may grow to.
#[derive(Clone, Debug, Default)]
pub struct Limit(OnceLock<u64>);

impl Limit {
    /// `bytes`, or else half of what is available when the job first grows large.
    pub fn new(bytes: Option<u64>) -> Self {
        Self(bytes.map(OnceLock::from).unwrap_or_default())
    }

    /// The limit.
    pub fn bytes(&self) -> u64 {
        *self.0.get_or_init(|| available() / 2)
    }

    /// Whether the job may take `bytes`.
    pub fn allows(&self, bytes: u128) -> bool {
        (self.0.get().is_none() && bytes <= ALWAYS_AVAILABLE) || bytes <= self.bytes().into()
    }

    /// The error for a job that has outgrown the limit with what it has `reached`.
    pub fn refusal(&self, reached: impl Display) -> Error {
        Error::limit(format!(
            "{reached}, which outgrows the memory limit of {}",
            describe(self.bytes().into())
        ))
        .with_help(format!("{} sets the limit", field("max_memory")))
    }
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
    Err(Error::limit(format!(
        "{what} needs {} of {memory}, and {} is available",
        describe(bytes),
        describe(free.into())
    )))
}

/// A vector of zeros, or an error where an address-space limit would otherwise abort the process.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| {
        let bytes = describe(len as u128 * size_of::<T>() as u128);
        Error::limit(format!("the job needs {bytes} more memory than this process is allowed"))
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
