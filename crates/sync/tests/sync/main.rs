//! The tests are one program, since each program is linked on its own.

mod census;
mod dot;
mod files;
mod kiss;
mod large;
mod search;
