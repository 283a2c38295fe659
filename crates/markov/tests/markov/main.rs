//! The tests are one program, since each program is linked on its own.

mod common;
mod continuous;
mod decisions;
mod direct;
mod files;
mod formats;
mod honesty;
mod ltl;
mod methods;
mod observations;
mod prism;
mod properties;
mod reactions;
mod solve;
mod spaces;
mod studies;
mod tables;
mod trials;
