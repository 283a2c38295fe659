//! The tests are one program, since each program is linked on its own.

mod c_semantics;
mod devices;
mod doubles;
mod functions;
mod reals;
mod statements;
