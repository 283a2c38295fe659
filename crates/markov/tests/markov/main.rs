//! The tests are one program, since each program is linked on its own.

mod common;
mod continuous;
mod decisions;
mod direct;
mod files;
mod honesty;
mod methods;
mod observations;
mod prism;
mod properties;
mod solve;
mod spaces;
mod studies;
mod tables;
mod trials;
