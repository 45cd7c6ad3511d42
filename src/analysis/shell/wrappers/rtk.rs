//! `rtk`, which runs a command and shortens what it prints. It also has readers of its own.

use super::super::call::Call;
use super::super::options::{Options, among};
use super::super::state::State;
use super::super::{ANY, Io, Shell};

/// Programs to which it passes the arguments as they are.
const PASSED_ON: &str = "git gh ls tree wc diff find rg docker go ruff curl pip npm pnpm kubectl";
/// Subcommands that print some form of a file.
const READERS: &str = "read json log smart";
/// Subcommands that hand the rest to a shell.
const LINE_RUNNERS: &str = "err test summary run";
/// Subcommands that are about rtk itself, and run no program of that name.
const OWN: &str =
    "init gain discover learn session config env deps rewrite hook verify trust untrust telemetry";

pub fn run(shell: &mut Shell, call: &Call, state: &State) -> Option<Vec<State>> {
    let (options, words) = Options::leading(call.arguments, "");
    let (name, rest) = words.split_first().filter(|(name, _)| !among(OWN, name))?;
    if !options.has_only("-[uv] --ultra-compact --verbose --skip-env") {
        shell.unseen(call);
    }
    let command = match name.as_str() {
        "proxy" if rest.len() > 1 => rest.to_vec(),
        "grep" => search(shell, rest),
        name if among(READERS, name) => {
            let files = Options::parse(rest, &["-[dlm] --depth --level --max-lines --tail-lines"]).operands;
            ["cat"].into_iter().chain(files).map(String::from).collect()
        }
        name if name == "proxy" || among(LINE_RUNNERS, name) => {
            shell.unseen(call);
            let line = rest.strip_prefix(&["-c".to_owned()]).unwrap_or(rest).join(" ");
            vec!["sh".into(), "-c".into(), line]
        }
        name if among(PASSED_ON, name) => words.to_vec(),
        _ => {
            shell.unseen(call);
            words.to_vec()
        }
    };
    // What it prints is not what the command does.
    let io = Io { captured: false, ..call.io };
    let mut states = shell.apart(&command, &call.as_wrapper(), state.clone(), state, io);
    if call.io.captured {
        states.iter_mut().for_each(|state| state.output.push(ANY));
    }
    Some(states)
}

/// Its `grep` always enters folders, with ripgrep if that is installed. Without, it opens more.
fn search(shell: &mut Shell, arguments: &[String]) -> Vec<String> {
    shell.lost_read();
    let options = Options::parse(
        arguments,
        &["-[ABCegmt] --max --max-len --file-type --glob --include --exclude --exclude-dir"],
    );
    let is_filtered = options.has("-[gt] --file-type --glob --include --exclude --exclude-dir");
    let program = if is_filtered { "grep" } else { "rg" };
    let pattern = options.value("-e").into_iter();
    [program, "--"]
        .into_iter()
        .chain(pattern)
        .chain(options.operands.iter().copied())
        .map(String::from)
        .collect()
}
