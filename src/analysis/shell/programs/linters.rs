//! Programs that read or rewrite the files that they are given, and the source files in a folder.

use std::path::Path;

use ignore::WalkBuilder;

use super::super::Shell;
use super::super::options::among;
use super::super::state::State;
use super::{Invocation, Output};
use crate::analysis::tree::{LISTED, WALKED};
use crate::limits::TERMS_BYTES;

/// Reads each operand. A program with `sources` enters folders, and starts from `.` if given nothing.
pub fn read(shell: &mut Shell, operands: &[&str], sources: &str, state: &State) {
    for operand in operands {
        shell.read(operand, state);
    }
    if !sources.is_empty() {
        for folder in if operands.is_empty() { &["."] } else { operands } {
            read_sources(shell, folder, sources, state);
        }
    }
}

/// Which files a tool picks from a folder depends on its settings. So one that may not be read
/// makes the call unknown, and does not deny it.
pub fn read_sources(shell: &mut Shell, folder: &str, endings: &str, state: &State) {
    let context = shell.context;
    if !context.guard.limits_reads() {
        return;
    }
    let Some(folder) = shell.locate(folder, true, state).filter(|folder| folder.real.is_dir()) else {
        return;
    };
    for (number, entry) in WalkBuilder::new(&folder.real).build().flatten().enumerate() {
        if number == LISTED {
            crate::watchdog::arm();
        }
        let path = entry.path();
        let is_source = path.extension().is_some_and(|ending| among(endings, &ending.to_string_lossy()));
        if number == WALKED || (is_source && !context.guard.may_read(&context.workspace.target(path))) {
            return shell.lost();
        }
    }
}

/// Rewrites the operands, as a formatter does.
pub fn rewrite(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &State) {
    if options.operands.is_empty() && !(call.io.piped && options.has("--stdin-filename")) {
        shell.lost();
    }
    // It changes only some of the files in a folder, or of those that a quoted pattern matches.
    for operand in options.operands.iter().filter(|operand| **operand != "-") {
        let is_pattern = operand.contains(['*', '{']) || operand.ends_with("...");
        if is_pattern && !shell.exists(operand, state) {
            shell.lost();
        } else if shell.is_folder(operand, state) {
            shell.write_within(operand, state);
        } else {
            shell.write(operand, state);
        }
    }
}

pub fn ruff_check(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    let options = &invocation.options;
    if options.has("--fix --fix-only") && !options.has("--diff") {
        shell.by = "ruff check --fix".into();
        rewrite(shell, invocation, state);
        return None;
    }
    read(shell, &options.operands, "py pyi ipynb", state);
    let mut starts = options.operands.iter().copied().chain(["."]);
    let may_fix =
        |start| shell.locate(start, true, state).is_none_or(|start| settings_ask_to_fix(&start.real));
    if !options.has("--diff --no-fix --isolated") && starts.any(may_fix) {
        shell.lost();
    }
    None
}

/// Whether one of ruff's files of settings, at or above `start`, has `fix = true`.
fn settings_ask_to_fix(start: &Path) -> bool {
    let asks = |line: &str| {
        let setting: String = line.split_whitespace().collect();
        setting.starts_with("fix=true") || setting.starts_with("fix-only=true")
    };
    let names = ["ruff.toml", ".ruff.toml", "pyproject.toml"];
    let mut files = start.ancestors().flat_map(|folder| names.map(|name| folder.join(name)));
    files.any(|file| crate::text::read_file(&file, TERMS_BYTES).is_ok_and(|text| text.lines().any(asks)))
}
