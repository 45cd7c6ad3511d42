//! `sdc-shell LINE`, the shell prefix. A tagged line is confined; all others pass straight through.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;

use super::{Job, line};
use crate::engine::{Redeemed, Tag, Ticket};
use crate::journal::store::Store;
use crate::text::complain;

/// The name of the link to sdc that serves as the prefix. It cannot be sdc with an argument: the
/// client starts MCP servers with the whole prefix as the program's name.
pub const WRAPPER: &str = "sdc-shell";
/// The client's setting that names the prefix.
pub const PREFIX_VAR: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// `1` tells the hook that restricted subagents are to be confined.
pub const SWITCH_VAR: &str = "SDC_CONFINE";
/// The prefix that the user had before, which still gets every line.
pub const EARLIER_PREFIX_VAR: &str = "SDC_SHELL_PREFIX";

/// Where the prefix is, for an installed `binary`.
pub fn prefix_for(binary: &Path) -> PathBuf {
    binary.with_file_name(WRAPPER)
}

pub fn is_own_prefix(prefix: impl AsRef<OsStr>) -> bool {
    Path::new(&prefix).file_name().is_some_and(|name| name == WRAPPER)
}

/// Acts as the shell prefix if that is the name that sdc was started by.
pub fn as_shell_prefix() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    arguments.next().filter(|name| is_own_prefix(name))?;
    let (Some(line), None) = (arguments.next(), arguments.next()) else {
        complain(format_args!(
            "usage: {WRAPPER} LINE\nClaude Code runs this, after `sdc install --confine`."
        ));
        return Some(ExitCode::from(2));
    };
    let Some(tag) = Tag::last_in(line.as_encoded_bytes()) else { return Some(pass(&line)) };
    Some(confined(&line, tag).unwrap_or_else(|error| {
        complain(format_args!("sdc: the command was not run: {error:#}"));
        ExitCode::from(126)
    }))
}

fn confined(line: &OsStr, tag: Tag) -> anyhow::Result<ExitCode> {
    let (store, command) = (Store::locate()?, line::command_in(line));
    let tagged = command.as_deref().and_then(Tag::split);
    // Text that only looks like a tag, in the middle of a command, is nobody's.
    if tagged.is_none() && !Ticket::file(&store, &tag.to_string()).path.exists() {
        return Ok(pass(line));
    }
    let (command, tag) = tagged.context("its tag cannot be told from the client's line")?;
    let Redeemed { workspace, chain, agent, call, journal } = Ticket::redeem(&store, tag, command)?;
    match super::run(Job { command: words_for(line), workspace, chain, journal, agent, call, run: None })? {}
}

fn words_for(line: &OsStr) -> Vec<OsString> {
    match earlier_prefix() {
        Some(prefix) => line::through(&prefix, line),
        None => vec![line::shell_for(line), "-c".into(), line.into()],
    }
}

fn earlier_prefix() -> Option<OsString> {
    env::var_os(EARLIER_PREFIX_VAR).filter(|prefix| !prefix.is_empty() && !is_own_prefix(prefix))
}

/// Becomes the shell, so that the line has the process, signals and streams that it would have had.
fn pass(line: &OsStr) -> ExitCode {
    let words = words_for(line);
    let error = Command::new(&words[0]).args(&words[1..]).exec();
    complain(format_args!("sdc: cannot run {}: {error}", words[0].display()));
    ExitCode::from(127)
}
