//! The tests are one program, since each program is linked on its own.

mod census;
mod files;
mod large;
mod search;
