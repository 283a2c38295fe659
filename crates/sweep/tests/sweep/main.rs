//! The tests are one program, since each program is linked on its own.

mod common;
mod histogram;
mod pairs;
mod user_code;
