//! Finds where a path really leads.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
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

/// `path.strip_prefix(folder)`, but without taking the paths apart where their bytes give the answer.
pub fn inside<'a>(path: &'a Path, folder: &Path) -> Option<&'a Path> {
    // Only slashes and dots can differ between two spellings of one folder.
    let is_plain = |byte: &u8| !matches!(byte, b'/' | b'.');
    let whole = path.as_os_str().as_bytes();
    let start = folder.as_os_str().as_bytes();
    match whole.strip_prefix(start) {
        Some([b'/', below @ ..]) => {
            if !start.is_empty() && below.first().is_some_and(is_plain) && below.last().is_some_and(is_plain)
            {
                return Some(Path::new(OsStr::from_bytes(below)));
            }
        }
        Some(_) => {}
        None => {
            let difference = std::iter::zip(whole, start).find(|(a, b)| a != b);
            if difference.is_some_and(|(a, b)| is_plain(a) && is_plain(b)) {
                return None;
            }
        }
    }
    path.strip_prefix(folder).ok()
}

/// Follows the links in an absolute path as the kernel would, through files that do not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    resolve_from(Path::new("/"), path)
}

/// Like [`resolve`], for a path relative to a folder that is already resolved.
pub fn resolve_from(folder: &Path, path: &Path) -> PathBuf {
    let mut real = folder.to_owned();
    walk(&mut real, path, &mut { LINKS_FOLLOWED });
    if cfg!(target_os = "macos") && !is_device(&real) {
        return as_spelt_on_disk(real);
    }
    real
}

/// On a disk that ignores case, `SRC/pay.py` is `src/pay.py`. The `realpath` of macOS gives the part
/// that exists in the disk's own spelling.
fn as_spelt_on_disk(real: PathBuf) -> PathBuf {
    for existing in real.ancestors() {
        if let Ok(mut spelt) = existing.canonicalize() {
            spelt.extend(real.components().skip(existing.components().count()));
            return spelt;
        }
    }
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
                let stream = is_device(real);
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
    inside(path, Path::new("/dev")).is_some_and(|below| NAMES.iter().any(|name| below.starts_with(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn respelling_keeps_the_part_that_does_not_exist() {
        let folder = tempfile::tempdir().unwrap();
        let real = folder.path().canonicalize().unwrap();
        std::fs::create_dir(real.join("src")).unwrap();
        let typed = if real.join("SRC").exists() { "SRC" } else { "src" };
        assert_eq!(as_spelt_on_disk(real.join(typed).join("New/A.py")), real.join("src/New/A.py"));
        assert_eq!(as_spelt_on_disk(real.join(typed)).as_os_str(), real.join("src").as_os_str());
    }

    #[test]
    fn inside_agrees_with_strip_prefix() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut path = |most| -> String {
            (0..random.usize(..most)).map(|_| ["/", "/", ".", "a", "b"][random.usize(..5)]).collect()
        };
        for _ in 0..200_000 {
            let (path, folder) = (PathBuf::from(path(9)), PathBuf::from(path(6)));
            assert_eq!(inside(&path, &folder), path.strip_prefix(&folder).ok(), "{path:?} in {folder:?}");
        }
    }
}
