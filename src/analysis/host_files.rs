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
            if entries.is_empty() {
                continue;
            }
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

    /// The name of a host's folder, if the path is that folder itself, which a link or a rename could
    /// fill at a stroke, or lies among skills further down in the project, which a host loads too.
    pub(super) fn host_folder_in(&self, path: &Path) -> Option<&'static str> {
        let below = inside(path, self.project())?;
        let depth = below.iter().position(|name| name.as_encoded_bytes().starts_with(b"."))?;
        let from_there: PathBuf = below.iter().skip(depth).collect();
        let entries = places::HOSTS.iter().flat_map(|layout| layout.in_project);
        for (entry, kind) in entries {
            let Some((folder, _)) = entry.split_once('/') else { continue };
            let is_the_folder = depth == 0 && from_there.as_os_str().eq_ignore_ascii_case(folder);
            let is_a_skill = entry.ends_with("/skills") && covered_names(entry, &from_there).is_some();
            if matches!(kind, Kind::Rights | Kind::Skill) && (is_the_folder || is_a_skill) {
                return Some(folder);
            }
        }
        None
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
            // Most users have one host, so the others' folders are not there.
            if anchor == Anchor::HostsOwn && !base.exists() {
                continue;
            }
            let mut looked_at = Vec::new();
            for (entry, kind) in entries {
                let is_open = matches!(kind, Kind::Scratch | Kind::Worktrees);
                if !is_open && !entry.contains('*') && passes_a_link(base, entry, &mut looked_at) {
                    let place = resolve_from(base, Path::new(entry));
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

/// What lies at a path.
#[derive(Clone, Copy)]
enum Found {
    Nothing,
    Link,
    Other,
}

/// Whether the entry, or a folder on the way to it, is a link. This is on the path of every call, so
/// what entries have in common is kept in `looked_at` and looked at once.
fn passes_a_link<'a>(base: &Path, entry: &'a str, looked_at: &mut Vec<(&'a str, Found)>) -> bool {
    for end in entry.match_indices('/').map(|(at, _)| at).chain([entry.len()]) {
        let start = &entry[..end];
        let found = match looked_at.iter().find(|(path, _)| *path == start) {
            Some((_, earlier)) => *earlier,
            None => {
                let found = look_at(base, start);
                looked_at.push((start, found));
                found
            }
        };
        match found {
            Found::Nothing => return false,
            Found::Link => return true,
            Found::Other => {}
        }
    }
    false
}

fn look_at(base: &Path, entry: &str) -> Found {
    let path = [base.as_os_str().as_encoded_bytes(), entry.as_bytes()].join(&b'/');
    // This costs less than asking for all that there is to know of the file.
    match rustix::fs::readlinkat_raw(rustix::fs::CWD, path.as_slice(), &mut [0; 1]) {
        Ok(_) => Found::Link,
        Err(rustix::io::Errno::INVAL) => Found::Other,
        Err(_) => Found::Nothing,
    }
}

/// How many names of `path` the entry takes up, if it covers the path. File systems on macOS ignore letter case.
fn covered_names(entry: &str, path: &Path) -> Option<usize> {
    let path = path.as_os_str().as_encoded_bytes();
    // Each path of a call meets every entry, and nearly all differ at once.
    let initial = entry.as_bytes().first()?;
    if *initial != b'*' && !initial.eq_ignore_ascii_case(path.first()?) {
        return None;
    }
    let mut names = path.split(|byte| *byte == b'/');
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
