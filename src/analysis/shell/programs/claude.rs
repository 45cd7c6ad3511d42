//! Claude Code's own command line, which can change what later agents may do.

use super::super::Shell;
use super::super::options::{Options, among};
use super::super::state::State;
use super::{Invocation, Output, stranger};

const CHANGES_SERVERS: &str = "add add-json add-from-claude-desktop remove reset-project-choices";
const CHANGES_PLUGINS: &str = "install i uninstall remove enable disable update";

pub fn claude(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    stranger(shell, call, state);
    let options = Options::parse(call.arguments, &["-s --scope"]);
    if options.has("-h --help") {
        return None;
    }
    let home = shell.variable("HOME", state).concat();
    match options.operands[..] {
        ["mcp", verb, ..] if among(CHANGES_SERVERS, verb) => match options.value("-s --scope") {
            Some("project") => shell.write(".mcp.json", state),
            _ => shell.write(&format!("{home}/.claude.json"), state),
        },
        ["plugin" | "plugins", verb, ..] | ["plugin" | "plugins", "marketplace", verb, ..]
            if among(CHANGES_PLUGINS, verb) || verb == "add" =>
        {
            shell.write(&format!("{home}/.claude/plugins"), state);
        }
        _ => {}
    }
    None
}
