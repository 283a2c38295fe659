//! The tests are one program, since each program is linked on its own.

mod common;
mod counting;
mod notes;
mod outputs;
mod parts;
mod philox;
