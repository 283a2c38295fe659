//! The `statemill` command.

fn main() -> std::process::ExitCode {
    statemill::cli::main(std::env::args_os()).into()
}
