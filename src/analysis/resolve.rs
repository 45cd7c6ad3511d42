//! Finds where a path really leads.

use std::path::{Component, Path, PathBuf};

use crate::limits::LINKS_FOLLOWED;

/// Folds `.` and `..` without looking at the disk.
pub fn fold(path: &Path) -> PathBuf {
    let mut folded = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::ParentDir => drop(folded.pop()),
            Component::CurDir => {}
            other => folded.push(other),
        }
    }
    folded
}

/// Follows the links in an absolute path as the kernel would, through files that do not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    resolve_from(Path::new("/"), path)
}

/// Like [`resolve`], for a path relative to a folder that is already resolved.
pub fn resolve_from(folder: &Path, path: &Path) -> PathBuf {
    let mut real = folder.to_owned();
    walk(&mut real, path, &mut { LINKS_FOLLOWED });
    real
}

fn walk(real: &mut PathBuf, path: &Path, links_left: &mut usize) {
    for component in path.components() {
        match component {
            Component::ParentDir => drop(real.pop()),
            Component::CurDir => {}
            Component::Normal(name) => {
                real.push(name);
                // These lead to the open files of whoever looks, which here would be sdc.
                let stream = real.starts_with("/dev") && is_device(real);
                if let Some(link) = (*links_left > 0 && !stream).then(|| real.read_link().ok()).flatten() {
                    *links_left -= 1;
                    real.pop();
                    walk(real, &link, links_left);
                }
            }
            root => real.push(root),
        }
    }
}

/// Whether the path is `/dev/null` or one of its kin.
pub fn is_device(path: &Path) -> bool {
    const NAMES: &[&str] = &[
        "null", "zero", "full", "random", "urandom", "stdin", "stdout", "stderr", "tty", "ptmx", "fd", "pts",
    ];
    path.strip_prefix("/dev").is_ok_and(|below| NAMES.iter().any(|name| below.starts_with(name)))
}
