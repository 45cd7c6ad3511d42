//! The command line: one thin file per command, grouped by area.

mod afterwards;
mod ancestry;
mod behaviour;
mod contracts;
mod definitions;
mod enforce;
mod help;
mod live;
mod setup;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::analysis::Workspace;
use crate::hosts::entry;
use crate::text;
pub use crate::text::complain;

/// What a command returns. An error is printed with its causes and exits with 2.
pub type Outcome = anyhow::Result<ExitCode>;

/// Declares a group of commands, each with its `Args` in a file of its own.
macro_rules! commands {
    ($($name:ident in $file:ident),+ $(,)?) => {
        #[derive(clap::Subcommand)]
        #[allow(clippy::large_enum_variant)]
        pub enum Command {
            $($name($file::Args)),+
        }

        impl Command {
            pub fn run(self) -> crate::cli::Outcome {
                match self {
                    $(Self::$name(args) => args.run()),+
                }
            }
        }
    };
}
use commands;

/// Exit 0 when the call is allowed or the result is clean, and 1 otherwise.
pub fn status(clean: bool) -> ExitCode {
    ExitCode::from(u8::from(!clean))
}

/// Standard output, which drops colour off a terminal and under `NO_COLOR`.
pub fn stdout() -> anstream::AutoStream<std::io::StdoutLock<'static>> {
    anstream::stdout().lock()
}

/// The workspace of the current folder.
pub fn here() -> anyhow::Result<Workspace> {
    let cwd = anyhow::Context::context(std::env::current_dir(), "cannot find the working directory")?;
    Ok(Workspace::new(&cwd))
}

/// Prints `value` as indented JSON and a newline.
pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    let json = serde_json::to_string_pretty(value)?;
    Ok(writeln!(std::io::stdout(), "{}", text::plain_json(&json))?)
}

/// Holds Claude Code subagents to signed contracts, and shows what each one changed
#[derive(Parser)]
#[command(name = "sdc", bin_name = "sdc", version, max_term_width = 100, after_help = EXAMPLES)]
#[command(help_template = help::template())]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  sdc demo       See it work, with no client or account
  sdc install    Record every subagent from now on
  sdc audit      Who changed what in the last session

Exit status: 0 allowed or clean; 1 denied, invalid or findings; 2 usage or I/O.";

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Afterwards(afterwards::Command),
    #[command(flatten)]
    Live(live::Command),
    #[command(flatten)]
    Definitions(definitions::Command),
    #[command(flatten)]
    Behaviour(behaviour::Command),
    #[command(flatten)]
    Contracts(contracts::Command),
    #[command(flatten)]
    Enforce(enforce::Command),
}

#[inline(never)]
fn parse_and_run() -> Outcome {
    match Cli::parse().command {
        Command::Setup(command) => command.run(),
        Command::Afterwards(command) => command.run(),
        Command::Live(command) => command.run(),
        Command::Definitions(command) => command.run(),
        Command::Behaviour(command) => command.run(),
        Command::Contracts(command) => command.run(),
        Command::Enforce(command) => command.run(),
    }
}

/// Runs the command that the arguments name.
pub fn main() -> ExitCode {
    if let Some(status) = entry::as_shell_prefix() {
        return status;
    }
    // Building the argument parser takes half as long as the process takes to start, so what runs
    // for each tool call does without it.
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    if entry::is_hook(&words) {
        return entry::as_hook(&words);
    }
    let outcome = if let Some(status) = live::status::Args::usual(&words) {
        status.run()
    } else {
        enforce::run::Args::usual(&words).map_or_else(parse_and_run, enforce::run::Args::run)
    };
    outcome.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        complain(format_args!("sdc: {error:#}"));
        ExitCode::from(2)
    })
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let io = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        let json = || cause.downcast_ref::<serde_json::Error>()?.io_error_kind();
        io.or_else(json) == Some(ErrorKind::BrokenPipe)
    })
}
