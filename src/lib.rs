//! Signed delegation contracts for coding agents.

mod analysis;
mod changes;
mod claude;
mod cli;
mod comply;
mod confine;
mod effect;
mod reach;
mod replay;
mod report;
mod setup;
mod text;

/// Runs the `sdc` command line. It exists for the binary and is no part of the library's API.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    cli::main()
}
