//! The paths in a tool's arguments, as Codex and OpenCode read them.

use std::path::{Component, Path, PathBuf};

use crate::analysis::call::Work;

/// The absolute path of a tool's argument, in a host that gives `~` no meaning.
pub fn literal(folder: &Path, path: &str) -> String {
    folder.join(path).to_string_lossy().into_owned()
}

/// `work`, unless it has a path that could mean either of two places.
pub fn if_unambiguous(work: Work) -> Work {
    let is_ambiguous = match &work {
        Work::Files(files) => files.iter().any(|file| climbs_out_of_link(&file.path)),
        Work::Search { path } => climbs_out_of_link(path),
        Work::Shell(line) => line.folder.as_deref().is_some_and(climbs_out_of_link),
        _ => false,
    };
    if is_ambiguous { Work::Malformed("a path has `..` after a link; give it without `..`") } else { work }
}

/// The system takes `link/..` for the folder above the link's target. Some tools take it for the link's own folder.
fn climbs_out_of_link(path: &str) -> bool {
    let mut walked = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::ParentDir if walked.is_symlink() => return true,
            Component::ParentDir => _ = walked.pop(),
            _ => walked.push(part),
        }
    }
    false
}
