//! The questions that can be asked, one in each file.

pub mod batch;
pub mod census;
pub mod generate;
pub mod homing;
pub mod sample;
pub mod seconds;
pub mod solve;
pub mod verify;
