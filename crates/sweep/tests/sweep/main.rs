//! The tests are one program, since each program is linked on its own.

mod avalanche;
#[cfg(unix)]
mod c_files;
mod common;
mod floats;
mod histogram;
mod pairs;
mod search;
mod user_code;
mod wide;
