//! Patches, whose headers name the files that they change.

use super::super::Shell;
use super::super::state::State;
use super::{Invocation, Output, within};

/// Bytes in a patch that is looked into.
const PATCH_BYTES: usize = 4 << 20;
/// The starts of lines that end in a whole path.
const WHOLE_PATHS: [&str; 6] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
    "rename from ",
    "rename to ",
];

/// The files that a unified diff or an `apply_patch` envelope changes, without `strip` leading
/// folders. If that is not given, git's `a/` and `b/` go.
pub fn patched_files(patch: &str, strip: Option<usize>) -> Vec<String> {
    let stripped = |header: &str| {
        let path = header.split('\t').next().unwrap_or_default().trim();
        let count = strip.unwrap_or(usize::from(path.starts_with("a/") || path.starts_with("b/")));
        (path != "/dev/null").then(|| path.splitn(count + 1, '/').last().unwrap_or(path).to_owned())
    };
    let mut files = Vec::new();
    let mut previous = "";
    for line in patch.lines() {
        if let Some(path) = WHOLE_PATHS.iter().find_map(|mark| line.strip_prefix(mark)) {
            files.push(path.trim().to_owned());
        }
        if let Some((old, new)) = previous.strip_prefix("--- ").zip(line.strip_prefix("+++ ")) {
            files.extend(stripped(new).or_else(|| stripped(old)));
        }
        previous = line;
    }
    files
}

/// The text of a patch that is given as a file, or else on standard input.
pub fn text(shell: &Shell, file: Option<&str>, input: Option<&str>, state: &State) -> Option<String> {
    let Some(file) = file.filter(|file| *file != "-") else { return input.map(String::from) };
    let target = shell.locate(file, true, state)?;
    let is_as_on_disk = target.real.is_file() && !shell.written.contains(&target.real);
    if !is_as_on_disk || !shell.context.guard.may_read(&target) {
        return None;
    }
    let text = crate::text::read_file(&target.real, PATCH_BYTES).ok()?;
    shell.lookups.earn(text.lines().count());
    Some(text)
}

pub fn patch(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    let folder = options.value("-d --directory").unwrap_or(".");
    let patch_file = options.operands.get(1).map(|file| within(folder, file));
    if let Some(file) = &patch_file {
        shell.read(file, state);
    }
    let is_dry = options.has("--dry-run --check -C");
    let files = match options.operands.first() {
        Some(file) => Some(vec![(*file).to_owned()]),
        None => {
            let strip = options.value("-p --strip").and_then(|count| count.parse().ok());
            let patch = text(shell, options.value("-i --input").or(call.io.file), call.io.input, state);
            patch.zip(strip).map(|(patch, strip)| patched_files(&patch, Some(strip)))
        }
    };
    // It may also leave `.orig` and `.rej` files.
    if !is_dry {
        shell.lost();
    } else if files.is_none() || options.has("-d --directory") {
        shell.lost_read();
    }
    for file in files.unwrap_or_default() {
        if is_dry || options.has("-o --output") {
            shell.read(&within(folder, &file), state);
        } else {
            shell.write(&within(folder, &file), state);
        }
    }
    None
}
