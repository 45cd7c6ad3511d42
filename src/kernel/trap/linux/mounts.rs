//! Finds this process's name for a file that another, in a sandbox or a chroot, knows by its own.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::FileId;

/// A line of `mountinfo`.
struct Mount {
    device: Vec<u8>,
    /// The folder of the file system that is mounted.
    source: PathBuf,
    point: PathBuf,
}

/// Our path to the file that the process with the folder `process` in /proc calls `theirs`. `None`
/// if we have no way to it, as in a sandbox's private /tmp.
pub fn translate(process: &Path, theirs: &Path) -> Option<PathBuf> {
    let root = process.join("root");
    let below_root = theirs.strip_prefix("/").ok()?;
    let through_root = root.join(below_root);
    let is_same = |ours: &PathBuf| match FileId::of(&through_root) {
        Some(file) => FileId::of(ours) == Some(file),
        None => {
            let folder = through_root.parent().and_then(|folder| FileId::of(&folder.join(".")));
            folder.is_some() && ours.parent().and_then(FileId::of) == folder
        }
    };
    // Most sandboxes leave the project where it is.
    let direct = fs::read_link(&root).ok()?.join(below_root);
    if is_same(&direct) {
        return Some(direct);
    }
    let our_mounts = mounts(Path::new("/proc/self"));
    let mut candidates = Vec::new();
    for mount in mounts(process) {
        let Ok(below_point) = theirs.strip_prefix(&mount.point) else { continue };
        let on_device = mount.source.join(below_point);
        for ours in our_mounts.iter().filter(|ours| ours.device == mount.device) {
            if let Ok(below_source) = on_device.strip_prefix(&ours.source) {
                candidates.push(ours.point.components().chain(below_source.components()).collect());
            }
        }
    }
    candidates.into_iter().find(is_same)
}

fn mounts(process: &Path) -> Vec<Mount> {
    let table = fs::read(process.join("mountinfo")).unwrap_or_default();
    let parse = |line: &[u8]| {
        let mut fields = line.split(|byte| *byte == b' ').skip(2);
        Some(Mount {
            device: fields.next()?.to_vec(),
            source: unescape(fields.next()?),
            point: unescape(fields.next()?),
        })
    };
    table.split(|byte| *byte == b'\n').filter_map(parse).collect()
}

/// The table writes a space, a tab, a newline or a backslash as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    let mut rest = field;
    loop {
        match rest {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..] => {
                bytes.push((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'));
                rest = after;
            }
            [byte, after @ ..] => {
                bytes.push(*byte);
                rest = after;
            }
            [] => return OsString::from_vec(bytes).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_bytes_come_back() {
        assert_eq!(unescape(br"/my\040project\134x\9"), Path::new(r"/my project\x\9"));
    }
}
