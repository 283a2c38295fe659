//! The command line. It is public only so that other front ends can start it.

mod bench;
mod devices;
mod expect;
mod life;
mod markov;
mod merge;
mod parts;
mod session;
mod signals;
mod sweep;
mod sync;
mod tour;
mod values;
mod words;

use std::ffi::OsString;
use std::io::Write;

use clap::{CommandFactory, Parser, Subcommand};
use statemill_runtime::message::Spelling;
use statemill_runtime::text::printable;

pub(crate) use self::session::Verdict;
use self::session::{Session, Settings};
use crate::{ErrorKind, Result};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 a check failed, 2 bad input, 3 the device or the system failed, 130 interrupted.";
/// What a shell reports for a program that SIGPIPE ended.
const CLOSED_PIPE_EXIT_CODE: u8 = 141;

/// Brute-force answers about finite-state systems, with the same bits on a GPU and on a CPU.
#[derive(Parser)]
#[command(name = "statemill", bin_name = "statemill", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Cellular automata: run, watch and identify patterns
    #[command(subcommand)]
    Life(life::Command),
    /// Markov chains: how likely is a state, and how long does it take?
    #[command(subcommand)]
    Markov(markov::Command),
    /// Synchronizing automata: which word sends every state to the same one?
    #[command(subcommand)]
    Sync(sync::Command),
    /// Sweeps: what does a function do on all 2^32 inputs?
    #[command(subcommand)]
    Sweep(sweep::Command),
    /// Join the parts that the shards of one job printed
    Merge(merge::Merge),
    /// Run one job of each kind
    Tour,
    /// Time the reference, the CPU and the GPU on the same work, and check that they agree
    Bench(bench::Bench),
    /// List the devices, and say how to get those that are missing
    Devices,
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

/// Runs the command that `arguments` spell, the program's name first. Returns its exit code.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Arguments { command, settings } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) => return error.print().map_or(3, |()| error.exit_code() as u8),
    };
    match Session::start(settings).and_then(|session| command.run(&session)) {
        Ok(Verdict::Passed) => 0,
        Ok(Verdict::Failed) => 1,
        Err(error) if error.is_closed_pipe() => CLOSED_PIPE_EXIT_CODE,
        Err(error) => {
            // There is nowhere left to report a failure to write this.
            writeln!(std::io::stderr(), "error: {}", printable(&error.spelled(Spelling::Flags)))
                .ok();
            match error.kind() {
                ErrorKind::Input | ErrorKind::Limit => 2,
                ErrorKind::Interrupted => signals::EXIT_CODE,
                _ => 3,
            }
        }
    }
}

impl Command {
    fn run(self, session: &Session) -> Result<Verdict> {
        match self {
            Self::Life(command) => command.run(session)?,
            Self::Markov(command) => command.run(session)?,
            Self::Sync(command) => return command.run(session),
            Self::Sweep(command) => return command.run(session),
            Self::Merge(merge) => return merge.run(session),
            Self::Tour => tour::run(session)?,
            Self::Bench(bench) => return bench.run(session),
            Self::Devices => devices::run(session)?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "statemill", &mut script);
                session.print(&String::from_utf8_lossy(&script))?;
            }
        }
        Ok(Verdict::Passed)
    }
}
