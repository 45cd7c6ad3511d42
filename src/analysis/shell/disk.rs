//! The disk as the line has left it so far: where paths lead, and what is there.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::state::{Made, State};
use super::{ANY, NAME, Shell};
use crate::analysis::resolve::is_device;
use crate::effect::{Class, Target};
use crate::limits::{LINKS_FOLLOWED, PATH_BYTES};

impl Shell<'_> {
    /// Where a path leads, if that is known. With `follow`, a link at its end is followed too.
    pub fn locate(&self, path: &str, follow: bool, state: &State) -> Option<Target> {
        if path.contains(ANY) || path.len() > PATH_BYTES {
            return None;
        }
        let path = as_the_command_sees(path);
        let absolute =
            if path.starts_with('/') { PathBuf::from(path) } else { state.cwd.as_ref()?.join(path) };
        if !self.lookups.spend(&absolute) {
            return None;
        }
        let follow = follow || path.ends_with('/') || path.ends_with("/.");
        let target = if !state.made.is_empty() {
            let mut walk = Walk { state, real: "/".into(), links_left: LINKS_FOLLOWED };
            walk.along(&absolute, follow);
            self.context.workspace.resolved(&absolute, walk.real)
        } else {
            self.on_disk(absolute, follow)
        };
        // In scratch, a name that is not known makes no difference.
        let is_vague = target.real.to_string_lossy().contains(NAME);
        if is_vague && target.class != Class::Scratch { None } else { Some(target) }
    }

    /// Where a path leads before the line has changed anything. A line asks for one path many times.
    fn on_disk(&self, absolute: PathBuf, follow: bool) -> Target {
        let workspace = self.context.workspace;
        let mut located = self.located.borrow_mut();
        // As a path, `a/.` would be the same key as `a`.
        let known = located.entry((absolute.into_os_string(), follow)).or_insert_with_key(|(path, _)| {
            if follow { workspace.target(path.as_ref()) } else { workspace.link_target(path.as_ref()) }
        });
        known.clone()
    }

    /// Makes `folder` the working folder, as a program's `-C` does.
    pub fn enter(&self, folder: &str, state: &mut State) {
        state.cwd = self.locate(folder, true, state).map(|target| target.real.into());
    }

    pub fn is_folder(&self, path: &str, state: &State) -> bool {
        self.locate(path, true, state).is_some_and(|target| is_folder(&target.real, state))
    }

    pub fn exists(&self, path: &str, state: &State) -> bool {
        let Some(Target { real, .. }) = self.locate(path, false, state) else { return false };
        let is_made = state.made.get(&real).is_some_and(|made| *made != Made::Gone);
        is_made || self.written.contains(&real) || (!is_gone(&real, state) && real.symlink_metadata().is_ok())
    }

    /// The files at or beneath a resolved path that the line may have written.
    fn written_beneath<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        self.written.range(top.to_owned()..).take_while(move |path| path.starts_with(top))
    }

    /// Whether the line has put files that sdc cannot name into the folder, or above or beneath it.
    pub fn is_filled(&self, top: &Path) -> bool {
        self.filled.iter().any(|folder| folder.starts_with(top) || top.starts_with(folder))
    }

    /// Whether a walk of the disk from `top` comes to every name that the line will find there.
    pub fn has_same_names(&self, top: &Path, state: &State) -> bool {
        let adds_name = |(path, made): (&PathBuf, &Made)| *made != Made::Gone && path.starts_with(top);
        !state.made.iter().any(adds_name)
            && !self.is_filled(top)
            && self.written_beneath(top).all(|path| path.symlink_metadata().is_ok())
    }

    /// Whether the files at or beneath `top` will still hold what they hold now.
    pub fn is_as_on_disk(&self, top: &Path, state: &State) -> bool {
        self.has_same_names(top, state) && self.written_beneath(top).next().is_none()
    }

    /// The names in a folder, with those that the line has made. One that is not UTF-8 is unknown.
    pub fn names_in(&self, folder: &str, state: &State) -> Vec<String> {
        let folder = if folder.is_empty() { "." } else { folder };
        let Some(Target { real, .. }) = self.locate(folder, true, state) else { return Vec::new() };
        let mut names = Vec::new();
        if !is_gone(&real, state) {
            names.extend(fs::read_dir(&real).into_iter().flatten().flatten().map(|entry| entry.file_name()));
            self.lookups.earn(names.len());
        }
        let standing = state.made.iter().filter(|(_, made)| **made != Made::Gone).map(|(path, _)| path);
        let made = self.written_beneath(&real).chain(standing).filter(|path| path.parent() == Some(&real));
        names.extend(made.filter_map(|path| path.file_name()).map(OsString::from));
        let unknown = ANY.to_string();
        let mut names: Vec<String> =
            names.iter().map(|name| name.to_string_lossy().replace('\u{FFFD}', &unknown)).collect();
        names.sort();
        names.dedup();
        names
    }
}

/// `/proc/self` is another process to the hook than to the command.
fn as_the_command_sees(path: &str) -> &str {
    match path.strip_prefix("/proc/self/") {
        Some(rest) if rest.starts_with("fd/") => "/dev/null",
        Some(rest) => rest.strip_prefix("cwd/").unwrap_or(path),
        None => path,
    }
}

fn is_gone(real: &Path, state: &State) -> bool {
    !state.made.is_empty() && real.ancestors().any(|path| state.made.get(path) == Some(&Made::Gone))
}

pub fn is_folder(real: &Path, state: &State) -> bool {
    state.made.get(real) == Some(&Made::Folder)
        || (!is_gone(real, state) && real.symlink_metadata().is_ok_and(|found| found.is_dir()))
}

/// What the link at a resolved path holds, if it is one.
pub fn link_at(real: &Path, state: &State) -> Option<PathBuf> {
    match state.made.get(real) {
        Some(Made::Link(to)) => Some(to.clone()),
        Some(_) => None,
        None if is_gone(real, state) || is_device(real) => None,
        None => real.read_link().ok(),
    }
}

/// Resolves a path one name at a time, through the links on disk and those that the line made.
struct Walk<'a> {
    state: &'a State,
    real: PathBuf,
    links_left: usize,
}

impl Walk<'_> {
    fn along(&mut self, path: &Path, follow_last: bool) {
        let mut components = path.components().peekable();
        while let Some(component) = components.next() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(self.real.pop()),
                Component::RootDir | Component::Prefix(_) => self.real.push(component),
                Component::Normal(name) => {
                    self.real.push(name);
                    if follow_last || components.peek().is_some() {
                        self.follow_link();
                    }
                }
            }
        }
    }

    fn follow_link(&mut self) {
        if self.links_left > 0
            && let Some(to) = link_at(&self.real, self.state)
        {
            self.links_left -= 1;
            self.real.pop();
            self.along(&to, true);
        }
    }
}
