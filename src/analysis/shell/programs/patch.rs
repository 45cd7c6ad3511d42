//! Patches, whose headers name the files that they change.

use super::super::Shell;
use super::super::state::State;
use super::{Invocation, Output};

/// The files that a unified diff or an `apply_patch` envelope changes, without `strip` leading
/// folders. If that is not given, git's `a/` and `b/` go.
pub fn patched_files(patch: &str, strip: Option<usize>) -> Vec<String> {
    const ENVELOPE: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    let stripped = |header: &str| {
        let path = header.split('\t').next().unwrap_or_default().trim();
        let count = strip.unwrap_or(usize::from(path.starts_with("a/") || path.starts_with("b/")));
        (path != "/dev/null").then(|| path.splitn(count + 1, '/').last().unwrap_or(path).to_owned())
    };
    let (mut files, mut previous) = (Vec::new(), "");
    for line in patch.lines() {
        let whole =
            ENVELOPE.iter().chain(&["rename from ", "rename to "]).find_map(|mark| line.strip_prefix(mark));
        files.extend(whole.map(|path| path.trim().to_owned()));
        if let Some((old, new)) = previous.strip_prefix("--- ").zip(line.strip_prefix("+++ ")) {
            files.extend(stripped(new).or_else(|| stripped(old)));
        }
        previous = line;
    }
    files
}

/// The text of a patch that is given as a file, or else on standard input.
pub fn text(shell: &Shell, file: Option<&str>, input: Option<&str>, state: &State) -> Option<String> {
    match file.filter(|file| *file != "-") {
        None => input.map(String::from),
        Some(file) => {
            let target = shell
                .locate(file, true, state)
                .filter(|target| target.real.is_file() && !shell.written.contains(&target.real))?;
            crate::text::read_file(&target.real, 4 << 20)
                .ok()
                .filter(|_| shell.context.guard.may_read(&target))
                .inspect(|text| shell.lookups.earn(text.lines().count()))
        }
    }
}

pub fn patch(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    if options.has("--dry-run") {
        return None;
    }
    // It may also leave `.orig` and `.rej` files.
    shell.lost();
    let folder = options.value("-d --directory").unwrap_or(".");
    let strip = options.value("-p --strip").and_then(|count| count.parse().ok());
    let files = match options.operands.first() {
        _ if options.has("-o --output") => Vec::new(),
        Some(file) => vec![(*file).to_owned()],
        None => {
            let file = options.value("-i --input").or(call.io.file);
            patched_files(&text(shell, file, call.io.input, state)?, Some(strip?))
        }
    };
    files.iter().for_each(|file| {
        shell.write(&if file.starts_with('/') { file.clone() } else { format!("{folder}/{file}") }, state)
    });
    None
}
