//! `sdc-shell LINE`, as Claude Code runs it: with the whole line that it has built around a command.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::ExitCode;

use anyhow::anyhow;
use memchr::memmem;

use crate::engine::{Prefix, Tag, Ticket};
use crate::journal::store::Store;
use crate::kernel::{self, Line, is_own_prefix};
use crate::text::complain;

/// The client's setting that names the prefix.
pub const PREFIX_VAR: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// The prefix that the user had before, which still gets every line.
pub const EARLIER_PREFIX_VAR: &str = "SDC_SHELL_PREFIX";

/// In a tool call's line, the command is the one word after this.
const EVAL: &str = " && eval ";

/// What the user's settings, which the hook has as its environment, want of the shell prefix.
pub fn wanted() -> Prefix {
    let duties = kernel::duties_from_env();
    if env::var_os(PREFIX_VAR).is_some_and(is_own_prefix) {
        return duties;
    }
    // A command that should be confined is tagged even with no prefix to do it, so that it is flagged.
    Prefix { confines: duties.confines, ..Prefix::default() }
}

/// Acts as the shell prefix if that is the name that sdc was started by.
pub fn main() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    if !arguments.next().is_some_and(is_own_prefix) {
        return None;
    }
    let (Some(line), None) = (arguments.next(), arguments.next()) else {
        complain("usage: sdc-shell LINE\nClaude Code runs this, after `sdc install`.");
        return Some(ExitCode::from(2));
    };
    Some(run(&line))
}

fn run(line: &OsStr) -> ExitCode {
    let words = words_for(line);
    let given = command_in(line);
    if let Some((command, tag)) = given.as_deref().and_then(Tag::split) {
        return kernel::run_line(Line { words, command, tag: Some(tag) });
    }
    // Text that only looks like a tag, in the middle of a command, is nobody's.
    let is_waiting = |tag| Store::locate().is_ok_and(|store| Ticket::is_waiting(&store, tag));
    if Tag::last_in(line.as_bytes()).is_some_and(|tag| tag.confines() && is_waiting(tag)) {
        return kernel::not_run(&anyhow!("its tag cannot be told from the client's line"));
    }
    match &given {
        Some(command) => kernel::run_line(Line { words, command, tag: None }),
        // A hook, an MCP server, or a command of the client's own.
        None => kernel::pass(&words),
    }
}

fn words_for(line: &OsStr) -> Vec<OsString> {
    match env::var_os(EARLIER_PREFIX_VAR) {
        Some(prefix) if !prefix.is_empty() && !is_own_prefix(&prefix) => through(&prefix, line),
        _ => vec![shell_for(line), "-c".into(), line.into()],
    }
}

/// The command of a Bash or Monitor call, out of the line that the client builds around it.
pub fn command_in(line: &OsStr) -> Option<String> {
    let line = line.as_bytes();
    let start = memmem::find(line, EVAL.as_bytes())? + EVAL.len();
    let word = shlex::bytes::Shlex::new(&line[start..]).next()?;
    String::from_utf8(word).ok()
}

/// The shell that the client would have run `line` with: bash or zsh for a tool call, whatever
/// the login shell is, and `/bin/sh` for a hook or an MCP server.
fn shell_for(line: &OsStr) -> OsString {
    let line = line.as_bytes();
    let Some(end) = memmem::find(line, EVAL.as_bytes()) else { return "/bin/sh".into() };
    let has = |text: &str| memmem::find(&line[..end], text.as_bytes()).is_some();
    let snapshot = ["bash", "zsh"].into_iter().find(|shell| has(&format!("/snapshot-{shell}-")));
    let fits = |shell: &OsString| {
        let name = Path::new(shell).file_name().unwrap_or_default().to_string_lossy();
        let named = |wanted: &str| name.contains(wanted) && snapshot.is_none_or(|shell| shell == wanted);
        (named("bash") || named("zsh")) && Path::new(shell).is_file()
    };
    let chosen = ["CLAUDE_CODE_SHELL", "SHELL"].into_iter().filter_map(env::var_os).find(fits);
    chosen.unwrap_or_else(|| snapshot.unwrap_or("bash").into())
}

/// The command that runs `line` through another prefix, read as the client reads it: a program,
/// and perhaps arguments from the last ` -`.
fn through(prefix: &OsStr, line: &OsStr) -> Vec<OsString> {
    let bytes = prefix.as_bytes();
    match memmem::rfind(bytes, b" -").filter(|at| *at > 0) {
        None => vec![prefix.into(), line.into()],
        Some(at) => {
            let script = [br#"exec "$0""#, &bytes[at..], br#" "$1""#].concat();
            let program = OsStr::from_bytes(&bytes[..at]);
            vec!["/bin/sh".into(), "-c".into(), OsString::from_vec(script), program.into(), line.into()]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_the_word_after_the_first_eval() {
        let line = "source s || true && { 'eval' 'x'; } && eval 'echo '\"'\"'a && eval b'\"'\"'\n# c' < /dev/null && pwd";
        assert_eq!(command_in(line.as_ref()).unwrap(), "echo 'a && eval b'\n# c");
        assert_eq!(command_in("node server.js".as_ref()), None);
    }
}
