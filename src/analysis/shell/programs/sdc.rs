//! sdc's own commands, of which a restricted subagent may run only those that take nothing away.

use super::super::Shell;
use super::super::options::{Options, among};
use super::super::state::State;
use super::{Invocation, Output};
use crate::effect::Effect;

const HARMLESS: &str = "encode bind verify decode validate try audit replay check list explain doctor demo completions schema help";

pub fn sdc(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let options = Options::parse(
        call.arguments,
        &["--output --html --audit-log --contract --terms --secret-file --session --task"],
    );
    let command =
        *options.operands.first().filter(|_| !options.has("-h --help") || options.dashes.is_some())?;
    shell.forbidden_operands(call.arguments, state);
    let written = match command {
        "encode" => options.value("--output"),
        "bind" => options.value("--output").or(options.value("--contract")),
        "audit" => options.value("--html"),
        "validate" => options.value("--audit-log"),
        _ => None,
    };
    written.into_iter().for_each(|file| shell.write(file, state));
    match (command, &options.operands[1..]) {
        ("revert", _) if options.has("--dry-run") => {}
        ("revert", [agent]) if options.has("--out-of-scope") => {
            shell.add(Effect::RevertBreaches((*agent).into()))
        }
        // It only adds a contract to its command, which is judged like any other.
        ("run", _) => {
            let start =
                call.arguments.iter().position(|word| word == "--").map_or(call.arguments.len(), |at| at + 1);
            shell.lost();
            shell.apart(&call.arguments[start..], &[call.text()], state.clone(), state, call.io);
        }
        _ if among(HARMLESS, command) => {}
        _ => shell.add(Effect::Manage(super::super::shown(&format!("sdc {command}")))),
    }
    None
}
