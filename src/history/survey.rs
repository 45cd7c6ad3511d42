//! Finds what differs between a checkout and its snapshot, from the file system's stamps alone.
//!
//! It asks for the stamp of every entry, and lists only the folders whose own stamp has changed.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::{AtFlags, statat};

use super::ignoring::Distrust;
use super::snapshot::{Content, Entry, Snapshot, Stamp, path_of};
use super::step::Moment;
use super::store::History;
use crate::analysis::GitIndex;
use crate::effect::Class;
use crate::limits::TREE_FILES;

/// Entries for which a thread of its own pays.
const PER_THREAD: usize = 2000;
const MOST_THREADS: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("the checkout has more than {TREE_FILES} files that git does not ignore")]
pub struct TooManyFiles;

/// A file that may have changed.
pub struct Suspect {
    pub name: Vec<u8>,
    pub old: Option<Entry>,
    pub now: Option<Stamp>,
}

#[derive(Default)]
pub struct Survey {
    /// What goes into the next snapshot as it is.
    pub settled: Vec<Entry>,
    pub suspects: Vec<Suspect>,
    /// Files that are not new, and whose content is not known yet.
    pub uncovered: Vec<Entry>,
    /// Whether `settled` has anything new.
    pub is_different: bool,
}

/// Whether what a walk finds has come into being since the last comparison.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Age {
    New,
    Old,
}

struct Surveyor<'s> {
    history: &'s History<'s>,
    distrust: Option<&'s Distrust<'s>>,
    top: &'s Path,
    folder: File,
    index: OnceCell<GitIndex>,
    survey: Survey,
}

/// Surveys the workspace's checkout against `old`, which was taken at `taken`. `newcomers` are files
/// that are known to have been made since.
pub fn survey<'s>(
    history: &'s History<'s>,
    distrust: Option<&'s Distrust<'s>>,
    old: Snapshot,
    taken: Moment,
    newcomers: Vec<Vec<u8>>,
) -> Result<Survey> {
    let top = history.workspace.checkout();
    let folder = File::open(top).with_context(|| format!("cannot read {}", top.display()))?;
    let mut surveyor =
        Surveyor { history, distrust, top, folder, index: OnceCell::new(), survey: Survey::default() };
    let age = if old.entries.is_empty() { Age::Old } else { Age::New };
    for name in surveyor.git_settings() {
        if old.position(&name).is_none()
            && let Some(stamp) = surveyor.stamp(&name).filter(Stamp::is_file)
        {
            surveyor.add_file(name, stamp, age);
        }
    }
    for name in newcomers {
        let is_gone = !surveyor.stamp(&name).is_some_and(|stamp| stamp.is_file());
        if is_gone && old.position(&name).is_none() && !surveyor.is_skipped(&name) {
            surveyor.survey.suspects.push(Suspect { name, old: None, now: None });
        }
    }
    match age {
        Age::Old => surveyor.explore(Vec::new(), Age::Old)?,
        Age::New => surveyor.revisit(old, taken)?,
    }
    Ok(surveyor.survey)
}

impl Surveyor<'_> {
    fn revisit(&mut self, old: Snapshot, taken: Moment) -> Result<()> {
        let mut stamps = stamps(&self.folder, &old.entries);
        let mut fresh = Vec::new();
        for (at, entry) in
            old.entries.iter().enumerate().filter(|(_, entry)| entry.content == Content::Folder)
        {
            match stamps[at] {
                Some(now) if entry.stamp.vouches_for(&now, taken) => {}
                Some(now) if now.is_folder() => fresh.extend(self.relist(entry, &old, &mut stamps)),
                // A link may have taken its place, and lead to files of the same names.
                _ => stamps[old.beneath(&entry.name)].fill(None),
            }
        }
        self.survey.settled.reserve(old.entries.len());
        for (entry, now) in old.entries.into_iter().zip(stamps) {
            self.sort(entry, now, taken)?;
        }
        fresh.into_iter().try_for_each(|name| self.explore(name, Age::New))
    }

    /// The names that are new in a folder. Those that are no longer in it lose their stamps, since a
    /// file system that ignores letter case still answers to a name that has been respelt.
    fn relist(&self, folder: &Entry, old: &Snapshot, stamps: &mut [Option<Stamp>]) -> Vec<Vec<u8>> {
        let Some(names) = self.list(&folder.name) else { return Vec::new() };
        let present: HashSet<&[u8]> = names.iter().map(Vec::as_slice).collect();
        let own_length = if folder.name.is_empty() { 0 } else { folder.name.len() + 1 };
        for at in old.beneath(&folder.name) {
            let name = &old.entries[at].name;
            if !name[own_length..].contains(&b'/') && !present.contains(&name[..]) {
                stamps[at] = None;
            }
        }
        names.iter().filter(|name| old.position(name).is_none()).cloned().collect()
    }

    /// Files an entry of the old snapshot by its stamp now.
    fn sort(&mut self, entry: Entry, now: Option<Stamp>, taken: Moment) -> Result<()> {
        match (&entry.content, now) {
            (Content::Folder, Some(now)) if now.is_folder() => {
                self.survey.is_different |= now != entry.stamp;
                self.survey.settled.push(Entry { stamp: now, ..entry });
            }
            (Content::Skipped, Some(_)) if self.is_skipped(&entry.name) => self.survey.settled.push(entry),
            (Content::Skipped, _) => self.explore(entry.name, Age::Old)?,
            (Content::Folder, _) => {
                self.history.note_folder(&self.top.join(entry.path()), entry.stamp.mode);
                self.explore(entry.name, Age::New)?;
            }
            (Content::Owed, Some(now)) if now == entry.stamp => self.survey.uncovered.push(entry),
            (_, Some(now)) if entry.stamp.vouches_for(&now, taken) => self.survey.settled.push(entry),
            (_, Some(now)) if now.is_file() => {
                self.survey.suspects.push(Suspect {
                    name: entry.name.clone(),
                    old: Some(entry),
                    now: Some(now),
                });
            }
            (_, now) => {
                if now.is_some() {
                    self.explore(entry.name.clone(), Age::New)?;
                }
                self.survey.suspects.push(Suspect { name: entry.name.clone(), old: Some(entry), now: None });
            }
        }
        Ok(())
    }

    /// Takes in a file or folder that the old snapshot does not cover, and all beneath it.
    fn explore(&mut self, start: Vec<u8>, age: Age) -> Result<()> {
        self.survey.is_different = true;
        let mut open = vec![start];
        while let Some(name) = open.pop() {
            let Some(stamp) = self.stamp(&name) else { continue };
            if self.is_skipped(&name) {
                self.survey.settled.push(Entry { name, stamp, content: Content::Skipped });
            } else if stamp.is_folder() {
                open.extend(self.list(&name).unwrap_or_default());
                self.survey.settled.push(Entry { name, stamp, content: Content::Folder });
            } else if stamp.is_file() {
                self.add_file(name, stamp, age);
            }
            let Survey { settled, suspects, uncovered, .. } = &self.survey;
            if settled.len() + suspects.len() + uncovered.len() > TREE_FILES {
                return Err(TooManyFiles.into());
            }
        }
        Ok(())
    }

    fn add_file(&mut self, name: Vec<u8>, stamp: Stamp, age: Age) {
        match age {
            Age::New => self.survey.suspects.push(Suspect { name, old: None, now: Some(stamp) }),
            Age::Old => self.survey.uncovered.push(Entry { name, stamp, content: Content::Owed }),
        }
    }

    fn is_skipped(&self, name: &[u8]) -> bool {
        // Most files are tracked, and this spares them the rules.
        let index = self.index.get_or_init(|| GitIndex::of(self.top));
        if name.is_empty() || index.get(name).is_some() {
            return false;
        }
        let real = self.top.join(path_of(name));
        self.history.skips(&real) && !self.distrust.is_some_and(|distrust| distrust.is_hidden_stray(&real))
    }

    /// Git's hooks and config are protected, and lie in a folder that is otherwise skipped.
    fn git_settings(&self) -> Vec<Vec<u8>> {
        let Some(git) = self.history.workspace.git_dir() else { return Vec::new() };
        let hooks = fs::read_dir(git.join("hooks")).into_iter().flatten().flatten().map(|entry| entry.path());
        let settings = hooks.filter(|path| path.extension().is_none()).chain([git.join("config")]);
        settings.map(|path| path.into_os_string().into_vec()).collect()
    }

    fn stamp(&self, name: &[u8]) -> Option<Stamp> {
        stamp(&self.folder, name)
    }

    /// The full names of what is in a folder.
    fn list(&self, folder: &[u8]) -> Option<Vec<Vec<u8>>> {
        let separator: &[u8] = if folder.is_empty() { b"" } else { b"/" };
        let entries = fs::read_dir(self.top.join(path_of(folder))).ok()?.flatten();
        Some(entries.map(|entry| [folder, separator, entry.file_name().as_bytes()].concat()).collect())
    }
}

impl History<'_> {
    /// Whether a file or folder in a checkout is left out of its comparison. A forbidden one never is.
    pub(super) fn skips(&self, real: &Path) -> bool {
        let target = self.workspace.changed_file(real);
        let name = real.file_name().unwrap_or_default();
        let is_a_checkout = self.workspace.checkout_of(real) == Some(real);
        if is_a_checkout || name.eq_ignore_ascii_case(".git") || real == self.workspace.places().state {
            return true;
        }
        // People ignore `.claude` as a whole, and the settings in it are protected.
        let is_open = matches!(target.class, Class::Scratch | Class::BuildOutput | Class::Ignored);
        is_open && name != ".claude" && !self.is_secret(real)
    }
}

pub fn stamp(top: &File, name: &[u8]) -> Option<Stamp> {
    let name = if name.is_empty() { b"." } else { name };
    statat(top, name, AtFlags::SYMLINK_NOFOLLOW).ok().map(|stat| Stamp::of(&stat))
}

fn stamps(top: &File, entries: &[Entry]) -> Vec<Option<Stamp>> {
    let mut stamps = vec![None; entries.len()];
    let fill = |entries: &[Entry], stamps: &mut [Option<Stamp>]| {
        for (entry, found) in entries.iter().zip(stamps) {
            *found = stamp(top, &entry.name);
        }
    };
    let wanted = (entries.len() / PER_THREAD).min(MOST_THREADS);
    if wanted < 2 {
        fill(entries, &mut stamps);
        return stamps;
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(wanted);
    let share = entries.len().div_ceil(threads);
    std::thread::scope(|scope| {
        for (entries, stamps) in entries.chunks(share).zip(stamps.chunks_mut(share)) {
            scope.spawn(|| fill(entries, stamps));
        }
    });
    stamps
}
