//! The tests are one program, since each program is linked on its own.

mod common;
mod files;
mod prism;
mod solve;
mod trials;
