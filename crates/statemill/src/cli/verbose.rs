//! `--verbose`: the engines' log, on standard error.

use std::io::{self, Write};

use indicatif::ProgressBar;
use log::{LevelFilter, Log, Metadata, Record};
use statemill_runtime::message::Spelling;
use statemill_runtime::text::printable;

use crate::Message;

struct Verbose(ProgressBar);

/// Shows the log above `bar`, unless the process already has a logger.
pub fn start(bar: ProgressBar) {
    if log::set_boxed_logger(Box::new(Verbose(bar))).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

impl Log for Verbose {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("statemill")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let line = Message::new(record.args()).spelled(Spelling::Flags);
            self.0.suspend(|| writeln!(io::stderr(), "info: {}", printable(&line))).ok();
        }
    }

    fn flush(&self) {}
}
