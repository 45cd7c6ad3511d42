//! Signed delegation contracts for coding agents.

mod analysis;
mod changes;
mod claude;
mod cli;
mod clock;
mod comply;
mod confine;
mod contract;
mod effect;
mod judge;
mod limits;
mod places;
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
