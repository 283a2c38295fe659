//! How a step ends early.

use statemill_runtime::Error;

/// Why a step was abandoned. The cells are as they were before it.
pub enum Halt {
    /// The store is full. Outside HashLife, it means that even one generation does not fit the memory.
    Full,
    /// The time is up. What has been learnt is kept.
    Late,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
