//! The tests are one program, since each program is linked on its own.

mod common;
mod devices;
mod editing;
mod files;
mod golly;
mod hashlife;
mod jobs;
mod pictures;
mod rule_files;
mod rules;
mod skipping;
mod soups;
mod tables;
mod weights;
