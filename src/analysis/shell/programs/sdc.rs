//! sdc's own commands, of which a restricted subagent may run only those that take nothing away.

use super::super::call::Call;
use super::super::options::{Options, Style, Syntax, among};
use super::super::state::State;
use super::super::{Shell, shown};
use super::{Invocation, Output};
use crate::effect::Effect;

const HARMLESS: &str = "encode bind verify decode validate try audit replay check list explain doctor demo completions \
    schema help diff status watch";
/// Commands that change nothing with `--dry-run`.
const REHEARSED: &str = "revert commit init prune";
const FLAGS: &str = "-[hV] --help --version --json --all --diff --strict --no-strict --verify --suggest --read-only \
    --allow-unsigned --require-signature --dry-run --out-of-scope --once --status-line";
const VALUED: &str = "-m --task --scope-read --scope-write --scope-forbid --constraint --output-schema --max-duration --parent \
    --subagent-id --secret --tool --args --result --session --since --agent --file --format --exclude --check --path --host \
    --message --branch --output --html --audit-log --block --after --claude";
const READS: &str = "--terms --contract --secret-file --policy";

pub fn sdc(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let syntax = Syntax { style: Style::Exact, flags: &[FLAGS], valued: &[VALUED, READS] };
    let options = Options::read(call.arguments, &syntax);
    if options.has("-h --help") && options.dashes.is_none() {
        return None;
    }
    let (command, operands) = options.operands.split_first()?;
    touch_files(shell, command, &options, state);
    // These name a program for sdc to run.
    if options.has("--after --claude") || (options.unlisted.is_some() && among(HARMLESS, command)) {
        shell.lost();
    }
    if let Some(line) = options.value("--after") {
        run_line(shell, call, line, state);
    }
    match (*command, operands) {
        _ if among(REHEARSED, command) && options.has("--dry-run") => {}
        ("revert", [agent, ..]) if options.has("--out-of-scope") => {
            shell.add(Effect::RevertBreaches((*agent).into()))
        }
        // It only adds a contract to its command, which is judged like any other.
        ("run", _) => {
            let words = call.arguments.splitn(2, |word| word == "--").nth(1).unwrap_or_default();
            shell.lost();
            shell.apart(words, &call.as_wrapper(), state.clone(), state, call.io);
        }
        ("grant", _) => shell.add(Effect::Grant),
        // It would replace the terms that wait for another agent.
        ("bind", _) if options.has("--block") => shell.add(Effect::Manage("sdc bind --block".into())),
        _ if among(HARMLESS, command) => {}
        _ => {
            shell.add(Effect::Manage(shown(&format!("sdc {command}"))));
            // They run git's hooks, write the project's files, or start agents.
            if among("commit init comply", command) {
                shell.lost();
            }
        }
    }
    None
}

fn touch_files(shell: &mut Shell, command: &str, options: &Options, state: &State) {
    let operands = &options.operands[1..];
    let mut read: Vec<&str> = options.values(READS).collect();
    let mut written: Vec<&str> = options.values("--html").collect();
    match command {
        "encode" => written.extend(options.value("--output")),
        "bind" => written.extend(options.value("--output").or(options.value("--contract"))),
        "validate" => {
            read.extend(options.value("--output"));
            written.extend(options.value("--audit-log"));
        }
        "audit" => read.extend(options.value("--audit-log")),
        "replay" | "check" | "list" => read.extend(operands),
        _ => {}
    }
    read.into_iter().for_each(|file| shell.read(file, state));
    written.into_iter().for_each(|file| shell.write(file, state));
    // A patch shows the lines of whichever files the agent changed.
    match (command, operands) {
        ("diff", [_agent, paths @ ..]) => {
            shell.lost_read();
            paths.iter().for_each(|path| shell.read(path, state));
        }
        ("audit", _) if options.has("--diff --html") => shell.lost_read(),
        _ => {}
    }
}

/// `sdc-hook`, which would take made-up events for the host's, and `sdc-shell LINE`.
pub fn hook(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    shell.add(Effect::Manage(call.name.into()));
    if let ("sdc-shell", [line]) = (call.name, call.arguments) {
        run_line(shell, call, line, state);
    }
    None
}

fn run_line(shell: &mut Shell, call: &Call, line: &str, state: &State) {
    let words = ["sh".into(), "-c".into(), line.into()];
    shell.apart(&words, &call.as_wrapper(), state.clone(), state, call.io);
}
