//! sdc's own commands, of which a restricted subagent may run only those that take nothing away.

use super::super::options::{Options, among};
use super::super::state::State;
use super::super::{Shell, shown};
use super::{Invocation, Output};
use crate::effect::Effect;

const HARMLESS: &str = "encode bind verify decode validate try audit replay check list explain doctor demo completions \
    schema help diff status watch";
const VALUED: &str = "--output --html --audit-log --contract --terms --secret-file --session --task";

pub fn sdc(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let options = Options::parse(call.arguments, &[VALUED]);
    if options.has("-h --help") && options.dashes.is_none() {
        return None;
    }
    let (command, operands) = options.operands.split_first()?;
    shell.forbidden_operands(call.arguments, state);
    let written = match *command {
        "encode" => options.value("--output"),
        "bind" => options.value("--output").or(options.value("--contract")),
        "audit" => options.value("--html"),
        "validate" => options.value("--audit-log"),
        _ => None,
    };
    if let Some(file) = written {
        shell.write(file, state);
    }
    // A patch shows the lines of whichever files the agent changed.
    if *command == "diff" || (*command == "audit" && options.has("--diff")) {
        shell.lost_read();
    }
    match (*command, operands) {
        ("diff", [_agent, paths @ ..]) => paths.iter().for_each(|path| shell.read(path, state)),
        ("revert", _) if options.has("--dry-run") => {}
        ("revert", [agent]) if options.has("--out-of-scope") => {
            shell.add(Effect::RevertBreaches((*agent).into()))
        }
        // It only adds a contract to its command, which is judged like any other.
        ("run", _) => {
            let mut halves = call.arguments.splitn(2, |word| word == "--");
            shell.lost();
            shell.apart(halves.nth(1).unwrap_or_default(), &[call.text()], state.clone(), state, call.io);
        }
        ("grant", _) => shell.add(Effect::Grant),
        _ if among(HARMLESS, command) => {}
        _ => shell.add(Effect::Manage(shown(&format!("sdc {command}")))),
    }
    None
}
