//! The line that Claude Code hands to a shell prefix, and the shell that it is written for.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use memchr::memmem;

/// In a tool call's line, the command is the one word after this.
const EVAL: &str = " && eval ";

/// The command of a Bash or Monitor call, out of the line that the client builds around it.
pub fn command_in(line: &OsStr) -> Option<String> {
    let line = line.as_bytes();
    let word = shlex::bytes::Shlex::new(&line[memmem::find(line, EVAL.as_bytes())? + EVAL.len()..]).next()?;
    String::from_utf8(word).ok()
}

/// The shell that the client would have run `line` with: bash or zsh for a tool call, whatever
/// the login shell is, and `/bin/sh` for a hook or an MCP server.
pub fn shell_for(line: &OsStr) -> OsString {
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
pub fn through(prefix: &OsStr, line: &OsStr) -> Vec<OsString> {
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
