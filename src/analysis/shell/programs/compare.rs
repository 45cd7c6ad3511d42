//! `diff`, which given a folder reads the files in it.

use std::path::Path;

use super::super::Shell;
use super::super::glob::text_matches;
use super::super::paths::Links;
use super::super::state::State;
use super::{Invocation, Output, base_name, within};

pub fn diff(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    let sides: Vec<&str> =
        options.operands.iter().copied().chain(options.values("--from-file --to-file")).collect();
    let (folders, files): (Vec<&str>, Vec<&str>) =
        sides.iter().partition(|side| shell.is_folder(side, state));
    for file in &files {
        shell.read(file, state);
        for folder in &folders {
            shell.read(&within(folder, base_name(file)), state);
        }
    }
    // Beside a file, a folder stands only for its file of the same name.
    if folders.len() < 2 && files.iter().any(|file| shell.exists(file, state) || *file == "-") {
        return None;
    }
    if options.has("-X --exclude-from") {
        shell.lost_read();
        return None;
    }
    let roots: Vec<_> = folders.iter().filter_map(|folder| shell.locate(folder, true, state)).collect();
    let is_excluded = |below: &Path| {
        let mut names = below.iter().map(|name| name.to_string_lossy());
        names.any(|name| options.values("-x --exclude").any(|pattern| text_matches(pattern, &name)))
    };
    let is_compared = |below: &Path| {
        let has_counterpart = roots.iter().filter(|root| root.real.join(below).exists()).count() > 1;
        let is_at_top = below.components().count() == 1;
        options.has("-r --recursive")
            || (is_at_top && (has_counterpart || options.has("-N --new-file --unidirectional-new-file")))
    };
    let links = if options.has("--no-dereference") { Links::Kept } else { Links::Followed };
    for folder in folders {
        shell.read_all(folder, links, &|below| is_excluded(below) || !is_compared(below), state);
    }
    None
}
