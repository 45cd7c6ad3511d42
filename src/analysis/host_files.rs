//! Finds which host's file a path is, by the layouts of [`places::HOSTS`].

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Workspace;
use super::resolve::{inside, resolve_from};
use crate::places::{self, Entries, Kind};

/// A path's place among a host's files.
#[derive(Clone, Debug)]
pub struct HostFile {
    pub kind: Kind,
    /// The file or folder that the entry covers.
    pub place: PathBuf,
    /// The name that a pattern must spell out to open it: `.claude`, `.mcp.json`.
    pub name: String,
}

/// Where the entries that are symbolic links lead, since people link them to their dotfiles.
#[derive(Debug, Default)]
pub struct Linked(OnceLock<Vec<HostFile>>);

impl Workspace {
    /// The entry that covers a path as it is spelt.
    pub(super) fn host_file(&self, path: &Path) -> Option<HostFile> {
        for (base, entries, anchor) in self.entry_lists() {
            let Some(below) = inside(path, base) else { continue };
            for (entry, kind) in entries {
                let Some(depth) = covered_names(entry, below) else { continue };
                let named = match anchor {
                    Anchor::HostsOwn => base.file_name(),
                    Anchor::Other => below.iter().next(),
                };
                let place = base.iter().chain(below.iter().take(depth)).collect();
                return Some(HostFile { kind: *kind, place, name: text(named) });
            }
        }
        None
    }

    /// The entry that is a link to a resolved path, or to a folder above it.
    pub(super) fn linked_host_file(&self, real: &Path) -> Option<HostFile> {
        let linked = self.linked.0.get_or_init(|| self.follow_links());
        linked.iter().find(|file| inside(real, &file.place).is_some()).cloned()
    }

    /// Whether a host makes and removes the worktree at `top`.
    pub fn is_hosts_worktree(&self, top: &Path) -> bool {
        self.host_file(top).is_some_and(|file| file.kind == Kind::Worktrees)
    }

    fn follow_links(&self) -> Vec<HostFile> {
        let mut linked = Vec::new();
        for (base, entries, anchor) in self.entry_lists() {
            let is_users = anchor == Anchor::HostsOwn || base == self.home();
            if !is_users && !base.starts_with(self.root()) {
                continue;
            }
            // Most users have one host, so most folders that entries lie in are not there.
            let mut missing = None;
            for (entry, kind) in entries {
                let folder = entry.split_once('/').map_or("", |(first, _)| first);
                if matches!(kind, Kind::Scratch | Kind::Worktrees) || missing == Some(folder) {
                    continue;
                }
                let written = base.join(entry);
                if written.symlink_metadata().is_err() && !base.join(folder).exists() {
                    missing = Some(folder);
                    continue;
                }
                let place = resolve_from(base, Path::new(entry));
                if place != written {
                    linked.push(HostFile { kind: *kind, name: text(place.file_name()), place });
                }
            }
        }
        linked
    }

    /// Each list of entries, with the folder that it starts from.
    fn entry_lists(&self) -> impl Iterator<Item = (&Path, Entries, Anchor)> {
        let hosts = std::iter::zip(places::HOSTS, &self.places().hosts);
        hosts.flat_map(|(layout, user_folder)| {
            let fixed = [
                (user_folder.as_path(), layout.in_user_folder, Anchor::HostsOwn),
                (self.home(), layout.in_home, Anchor::Other),
                (Path::new("/"), layout.in_system, Anchor::Other),
            ];
            let holders = self.project().ancestors().map(|holder| (holder, layout.in_project, Anchor::Other));
            fixed.into_iter().chain(holders)
        })
    }
}

/// Whose folder a list of entries starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Anchor {
    HostsOwn,
    Other,
}

/// How many names of `path` the entry takes up, if it covers the path. File systems on macOS ignore letter case.
fn covered_names(entry: &str, path: &Path) -> Option<usize> {
    let mut names = path.as_os_str().as_encoded_bytes().split(|byte| *byte == b'/');
    let mut count = 0;
    for part in entry.split('/') {
        let name = names.next()?;
        if part != "*" && !name.eq_ignore_ascii_case(part.as_bytes()) {
            return None;
        }
        count += 1;
    }
    Some(count)
}

fn text(name: Option<&OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}
