//! Counting jobs in parts: shards for other machines, checkpoints for later, and their merging.

mod cluster;
mod counted;
mod part;
mod share;

pub use cluster::{Cluster, run_on_cluster};
pub use counted::{Counted, Plan};
pub use part::Part;
pub use share::{Shard, Share};
