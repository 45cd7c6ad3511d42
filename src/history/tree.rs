//! Compares a checkout with how it was at the last comparison.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::index::{Dirty, Index};
use super::kept::{Kept, LINK, REGULAR, look, mode_of};
use crate::analysis::Workspace;
use crate::effect::{Class, Target};
use crate::files;
use crate::ids::RepoPath;
use crate::journal::entry::{Change, FileState};
use crate::journal::store::Session;
use crate::limits::{KEPT_BYTES, TREE_FILES, TREE_PATIENCE};

/// Files that go to git at once, between looks at the clock.
const BATCH: usize = 20_000;

/// What git's index does not hold. Paths are as the log writes them, from the checkout's top.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    /// Whether the last comparison took in every file.
    complete: bool,
    /// The mode of most files, and those that differ from it by more than being executable.
    usual_mode: u32,
    modes: BTreeMap<String, u32>,
    /// Files that are watched outside the index: forbidden, too large, or git's own settings.
    others: BTreeMap<String, FileState>,
    /// What was passed over as ignored, and so is not new if it now counts.
    skipped: BTreeSet<String>,
}

pub struct Tree<'a> {
    pub session: &'a Session,
    pub workspace: &'a Workspace,
    /// Whether a file's content must not be copied.
    pub is_secret: &'a dyn Fn(&Target) -> bool,
}

/// The files that one comparison has to look at.
#[derive(Default)]
struct Survey {
    /// To be indexed, with their modes.
    indexed: Vec<(PathBuf, u32)>,
    /// Of those, the ones that are new.
    fresh: Vec<PathBuf>,
    others: BTreeMap<String, FileState>,
    skipped: BTreeSet<String>,
    /// Files that were there before, unwatched.
    uncovered: BTreeSet<String>,
}

impl Tree<'_> {
    /// Where a session keeps its view of this checkout.
    pub fn folder_in(&self, session: &Session) -> PathBuf {
        session
            .folder
            .join("trees")
            .join(&files::digest(self.workspace.checkout().as_os_str().as_encoded_bytes())[..16])
    }

    /// Brings the index up to date. With `report`, returns what changed and keeps both contents.
    pub fn compare(&self, report: bool) -> Result<Vec<Change>> {
        let (folder, top, started) =
            (self.folder_in(self.session), self.workspace.checkout(), Instant::now());
        let index = Index {
            store: self.session.project.folder.join("objects"),
            file: folder.join("index"),
            checkout: top.into(),
        };
        index.prepare()?;
        let stored = files::read(&folder.join("notes"))?
            .and_then(|bytes| serde_json::from_slice::<Notes>(&bytes).ok());
        let report = report && stored.as_ref().is_some_and(|notes| notes.complete);
        let before = stored.clone().unwrap_or_else(|| self.inherit(&index.file));
        let (dirty, mut others) = index.differences()?;

        let mut survey = Survey::default();
        let (mut forgotten, kept) = (Vec::new(), Kept::of(self.session));
        for Dirty { path, deleted, .. } in &dirty {
            let found = look(&top.join(path)).filter(|_| !deleted);
            if !found.is_some_and(|found| self.sort(path, &found, &self.target(path), &mut survey)) {
                forgotten.push(path.clone());
            }
        }
        // git does not list a folder that has taken the place of an indexed file.
        for path in forgotten
            .iter()
            .filter(|path| top.join(path).symlink_metadata().is_ok_and(|found| found.is_dir()))
        {
            others.retain(|other| !other.starts_with(path));
            others.push(path.clone());
        }
        others.iter().try_for_each(|path| self.explore(path, &before, &mut survey))?;
        self.git_settings(&kept, &mut survey)?;
        let changes =
            if report { self.changes(&index, &dirty, &before, &survey, &kept)? } else { Vec::new() };

        let mut notes = Notes { others: survey.others, skipped: survey.skipped, ..before };
        notes.note_modes(&survey.indexed, &forgotten);
        let mut paths: Vec<_> = survey.indexed.into_iter().map(|(path, _)| path).collect();
        paths.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        let updated = index.forget(&forgotten).and_then(|()| {
            paths.chunks(BATCH).try_for_each(|batch| {
                ensure!(
                    started.elapsed() < TREE_PATIENCE,
                    "the first look at this checkout is not finished yet"
                );
                index.add(batch)
            })
        });
        notes.complete = updated.is_ok();
        if stored.as_ref() != Some(&notes) {
            files::replace(&folder.join("notes"), &serde_json::to_vec(&notes)?)?;
        }
        if changes.is_empty() { updated.map(|()| changes) } else { Ok(changes) }
    }

    /// Starts from the latest session's index, so that files are not read again. git never writes one in place.
    fn inherit(&self, index: &Path) -> Notes {
        let _ = fs::remove_file(index);
        let earlier = self
            .session
            .project
            .sessions()
            .unwrap_or_default()
            .into_iter()
            .map(|session| self.folder_in(&session));
        let mut usable = earlier.filter_map(|folder| {
            let notes = serde_json::from_slice(&fs::read(folder.join("notes")).ok()?).ok()?;
            fs::hard_link(folder.join("index"), index).ok().map(|()| notes)
        });
        usable.next().unwrap_or_default()
    }

    fn target(&self, path: &Path) -> Target {
        let real = self.workspace.checkout().join(path);
        self.workspace.resolved(&real.clone(), real)
    }

    /// Files a path for the index, and says so, or else for the notes.
    fn sort(&self, path: &Path, found: &Metadata, target: &Target, survey: &mut Survey) -> bool {
        let readable = || rustix::fs::access(&target.real, rustix::fs::Access::READ_OK).is_ok();
        let copied =
            found.len() <= KEPT_BYTES && !(self.is_secret)(target) && (found.is_symlink() || readable());
        if copied {
            survey.indexed.push((path.into(), mode_of(found)));
        } else {
            survey.others.insert(name(path), FileState::stamped(found));
        }
        copied
    }

    /// Looks at a file or folder that is not in the index.
    fn explore(&self, start: &Path, before: &Notes, survey: &mut Survey) -> Result<()> {
        let top = self.workspace.checkout();
        let mut entries = WalkDir::new(top.join(start)).follow_root_links(false).into_iter();
        while let Some(entry) = entries.next() {
            let Some((entry, path)) = entry
                .ok()
                .and_then(|entry| Some((entry.clone(), entry.path().strip_prefix(top).ok()?.to_owned())))
            else {
                continue;
            };
            let target = self.workspace.as_side_effect(self.target(&path));
            let apart = target.foreign
                || entry.file_name().eq_ignore_ascii_case(".git")
                || target.real == self.workspace.places().state;
            let open = matches!(target.class, Class::Scratch | Class::BuildOutput | Class::Ignored)
                && entry.file_name() != ".claude";
            if apart || (open && !(self.is_secret)(&target)) {
                survey.skipped.insert(name(&path));
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            } else if let Some(found) = (!entry.file_type().is_dir()).then(|| look(entry.path())).flatten() {
                let indexed = self.sort(&path, &found, &target, survey);
                if path.ancestors().any(|above| before.skipped.contains(&name(above))) {
                    survey.uncovered.insert(name(&path));
                } else if indexed {
                    survey.fresh.push(path);
                }
                ensure!(
                    survey.indexed.len() + survey.others.len() <= TREE_FILES,
                    "the checkout has more than {TREE_FILES} files that git does not ignore"
                );
            }
        }
        Ok(())
    }

    /// git's hooks and config are protected, and lie where no index can hold them.
    fn git_settings(&self, kept: &Kept, survey: &mut Survey) -> Result<()> {
        let Some(git) = self.workspace.git_dir() else { return Ok(()) };
        let hooks = fs::read_dir(git.join("hooks")).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in hooks.filter(|path| path.extension().is_none()).chain([git.join("config")]) {
            let state = kept.capture(&path, !(self.is_secret)(&self.target(&path)))?;
            survey.others.extend(
                state.map(|state| (RepoPath::of(&path, self.workspace.checkout()).to_string(), state)),
            );
        }
        Ok(())
    }

    fn changes(
        &self,
        index: &Index,
        dirty: &[Dirty],
        notes: &Notes,
        survey: &Survey,
        kept: &Kept,
    ) -> Result<Vec<Change>> {
        let top = self.workspace.checkout();
        let mut before: BTreeMap<String, Option<FileState>> =
            survey.fresh.iter().map(|path| (name(path), None)).collect();
        before.extend(
            survey
                .others
                .keys()
                .filter(|path| !survey.uncovered.contains(*path))
                .map(|path| (path.clone(), None)),
        );
        let still_watched = |path: &&String| {
            !RepoPath::new(*path)
                .real(Path::new(""))
                .ancestors()
                .any(|above| survey.skipped.contains(&name(above)))
        };
        before.extend(
            notes
                .others
                .iter()
                .filter(|(path, _)| still_watched(path))
                .map(|(path, state)| (path.clone(), Some(state.clone()))),
        );
        let mut blobs = if dirty.is_empty() { None } else { Some(index.blobs()?) };
        for file in dirty {
            let mode =
                notes.modes.get(&name(&file.path)).copied().unwrap_or_else(|| notes.usual(file.git_mode));
            let content = blobs
                .as_mut()
                .filter(|_| !(self.is_secret)(&self.target(&file.path)))
                .and_then(|blobs| blobs.get(&file.blob));
            let unkept = FileState { mode, sha256: None, stamp: Some(file.blob.clone()) };
            before.insert(
                name(&file.path),
                Some(content.map_or(Ok(unkept), |content| kept.put(&content, mode))?),
            );
        }
        let indexed: BTreeSet<_> = survey.indexed.iter().map(|(path, _)| name(path)).collect();
        let mut changes = Vec::new();
        for (path, before) in before {
            let real = RepoPath::new(&path).real(top);
            let same = || before.is_some() && FileState::holds(before.as_ref(), &real);
            let after = match survey.others.get(&path) {
                Some(state) => Some(state.clone()),
                None if indexed.contains(&path) && same() => continue,
                None if indexed.contains(&path) => kept.capture(&real, true)?,
                None => None,
            };
            let is_config = self.workspace.git_dir().is_some_and(|git| git.join("config") == real);
            let settings = |state: &Option<FileState>| {
                state.as_ref().and_then(|state| kept.get(state).ok()).map(|text| without_branches(&text))
            };
            if before != after && !(is_config && settings(&before) == settings(&after)) {
                changes.push(Change {
                    path: RepoPath::of(&real, self.workspace.project()),
                    before,
                    after,
                    breach: None,
                });
            }
        }
        Ok(changes)
    }
}

fn name(path: &Path) -> String {
    crate::text::path::encode(path).into()
}

/// git's config without the `[branch]` sections, which `git push -u` and its kin write.
fn without_branches(config: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(config);
    text.split("\n[")
        .filter(|section| !section.starts_with("branch \""))
        .map(|section| section.trim_end().into())
        .collect()
}

impl Notes {
    /// The usual mode of a file that git gives `git_mode`.
    fn usual(&self, git_mode: u32) -> u32 {
        match git_mode {
            LINK => LINK,
            _ if git_mode & 0o100 == 0 => self.usual_mode,
            _ => self.usual_mode | (self.usual_mode & 0o444) >> 2,
        }
    }

    fn note_modes(&mut self, indexed: &[(PathBuf, u32)], forgotten: &[PathBuf]) {
        if self.usual_mode == 0 {
            let group_writes =
                indexed.iter().filter(|(_, mode)| mode & 0o020 != 0).count() * 2 > indexed.len();
            self.usual_mode = REGULAR | if group_writes { 0o664 } else { 0o644 };
        }
        forgotten.iter().for_each(|path| _ = self.modes.remove(&name(path)));
        for (path, mode) in indexed {
            match *mode == self.usual(*mode) {
                true => self.modes.remove(&name(path)),
                false => self.modes.insert(name(path), *mode),
            };
        }
    }
}
