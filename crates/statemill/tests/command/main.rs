//! The tests are one program, since each program is linked on its own.

mod chains;
mod commands;
mod common;
mod emulated;
mod faults;
mod limits;
mod manual;
mod outputs;
mod parts;
mod soups;
mod stored;
mod sweeps;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod verdicts;
