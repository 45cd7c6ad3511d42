//! The shell prefix, in no host's words. It runs a line as its ticket says, and any other as it is.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;

use super::{Job, timed, trap};
use crate::engine::{Assignment, Duty, Tag, Ticket};
use crate::journal::store::Store;
use crate::text::complain;

/// The name of the link to sdc that serves as the prefix. It cannot be sdc with an argument: hosts
/// take the whole setting for a program's name.
const WRAPPER: &str = "sdc-shell";

/// A shell's status for a command that it may not run, and for one that it cannot find.
const NOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// A tool call's command, as its host hands it to the prefix.
pub struct Line<'a> {
    /// The shell and its arguments, as they would have run without sdc.
    pub words: Vec<OsString>,
    /// The command as the hook judged it.
    pub command: &'a str,
    pub tag: Option<Tag>,
}

/// Where the prefix is, for an installed `binary`.
pub fn prefix_for(binary: &Path) -> PathBuf {
    binary.with_file_name(WRAPPER)
}

pub fn is_own_prefix(prefix: impl AsRef<OsStr>) -> bool {
    Path::new(&prefix).file_name().is_some_and(|name| name == WRAPPER)
}

/// Runs a line, and ends as it ends. Only one that must be confined is ever kept from running.
pub fn run_line(line: Line) -> ExitCode {
    let redeemed = Store::locate().and_then(|store| Ticket::redeem(&store, line.tag, line.command));
    if line.tag.is_some_and(Tag::confines) {
        return confine(line, redeemed).unwrap_or_else(|error| not_run(&error));
    }
    // The hook infers the changes of a command that it hears nothing of.
    let Ok(assignment) = redeemed else { return pass(&line.words) };
    let job = Job { command: line.words, assignment };
    if job.assignment.duty == Duty::Witness {
        trap::watch(&job, line.command);
    }
    timed::run(&job).unwrap_or_else(|| pass(&job.command))
}

fn confine(line: Line, redeemed: Result<Assignment>) -> Result<ExitCode> {
    trap::confine(&Job { command: line.words, assignment: redeemed? }, None)
}

/// Says why a command that must be confined was not run.
pub fn not_run(error: &anyhow::Error) -> ExitCode {
    complain(format_args!("sdc: the command was not run: {error:#}"));
    ExitCode::from(NOT_RUN)
}

/// Becomes the shell, so that the line has the process, signals and streams that it would have had.
pub fn pass(words: &[OsString]) -> ExitCode {
    if let [program, arguments @ ..] = words {
        let error = Command::new(program).args(arguments).exec();
        complain(format_args!("sdc: cannot run {}: {error}", program.display()));
    }
    ExitCode::from(NOT_FOUND)
}
