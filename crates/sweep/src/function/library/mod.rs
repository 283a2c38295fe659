//! Functions of users' libraries and C files. Each thread calls one in a helper of its own.

#[cfg(target_os = "linux")]
mod affinity;
mod c_file;
mod call;
mod exports;
#[cfg_attr(not(unix), path = "in_process.rs")]
mod helper;
mod linker;
mod loaded;
mod pool;
mod signature;
mod standard;
mod symbol;

pub use self::c_file::CSource;
pub use self::pool::{Lease, Pool};
pub use self::signature::Signature;
