//! A project's history: where it lies, and how one file's part is read, locked and brought up to date.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::FileState;
use super::file_log::{Claim, Claimant, Contents, Evidence, FileLog, Progress, Recent, Written};
use super::kept::{self, Kept};
use super::named::PROMPTLY;
use super::snapshot::Cache;
use super::step::{Author, FileId, Moment, Source, Step};
use super::withheld::Withheld;
use crate::analysis::Workspace;
use crate::effect::Target;
use crate::files;
use crate::ids::RepoPath;
use crate::journal::store::Project;

/// The history of every file in a project, shared by all its sessions and checkouts.
pub struct History<'a> {
    pub(super) folder: PathBuf,
    pub(super) workspace: &'a Workspace,
    pub(super) snapshots: Cache,
    kept: Kept,
    is_secret: &'a dyn Fn(&Target) -> bool,
}

/// A file as it is now.
pub(super) struct Sighting {
    pub version: Option<FileState>,
    pub written: Written,
}

/// Whether a file's content may be copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keeping {
    /// Unless it is forbidden, or has come from a file that is.
    UnlessSecret,
    /// The same, but it is asked where the content came from only if the last version was withheld. That
    /// spares the hook a look at the disk before each edit.
    UnlessForbidden,
    Nothing,
}

impl<'a> History<'a> {
    /// Opens nothing yet. `workspace` says which checkout [`Self::compare`] looks at.
    pub fn new(project: &Project, workspace: &'a Workspace) -> Self {
        Self {
            folder: project.folder.join("history"),
            workspace,
            snapshots: Cache::default(),
            kept: Kept::in_project(project),
            is_secret: &|_| false,
        }
    }

    /// Names the files whose content must never be copied. Their changes are still recorded.
    pub fn withholding(self, is_secret: &'a dyn Fn(&Target) -> bool) -> Self {
        Self { is_secret, ..self }
    }

    pub fn kept(&self) -> &Kept {
        &self.kept
    }

    /// The name of the file at the resolved path `real`.
    pub fn file_at(&self, real: &Path) -> FileId {
        let top = self.workspace.checkout_of(real).unwrap_or(self.workspace.root());
        FileId::within(top, real)
    }

    /// A file's steps in order, each starting from the one before it. One whose author is not settled
    /// yet counts as from outside.
    pub fn steps(&self, real: &Path) -> Result<Vec<Step>> {
        Ok(Contents::read(&self.log_path(real))?.chain())
    }

    /// Locks a file's history, and brings it up to date with the disk.
    pub fn lock(&self, real: &Path) -> Result<LockedFile<'_>> {
        let mut log = self.open(real)?;
        // What was not copied so far may be a secret under terms that the caller does not know.
        let was_withheld = log.tip.version.as_ref().is_some_and(|version| version.sha256.is_none());
        let keeping = if was_withheld { Keeping::Nothing } else { Keeping::UnlessSecret };
        self.catch_up(&mut log, real, keeping)?;
        self.save(&mut log)?;
        Ok(LockedFile { history: self, real: real.into(), log })
    }

    pub(super) fn logs(&self) -> PathBuf {
        self.folder.join("files")
    }

    /// The folder that names each log with steps that no session's log has yet.
    pub(super) fn news(&self) -> PathBuf {
        self.folder.join("news")
    }

    pub(super) fn log_path(&self, real: &Path) -> PathBuf {
        self.logs().join(name_for(real))
    }

    pub(super) fn open(&self, real: &Path) -> Result<FileLog> {
        FileLog::lock(self.log_path(real))
    }

    pub(super) fn save(&self, log: &mut FileLog) -> Result<()> {
        if log.has_news() {
            let mark = self.news().join(log.path().file_name().unwrap_or_default());
            files::open(&mark, File::options().append(true))
                .with_context(|| format!("cannot write {}", mark.display()))?;
        }
        log.save()
    }

    pub(super) fn is_secret(&self, real: &Path) -> bool {
        (self.is_secret)(&self.workspace.resolved(real, real.into()))
    }

    /// Looks at a file, and keeps its content if it is not the version `known`.
    pub(super) fn sight(&self, real: &Path, known: Option<&FileState>, keeping: Keeping) -> Result<Sighting> {
        let Some(found) = kept::look(real) else {
            let folder = real.ancestors().skip(1).find_map(|folder| folder.symlink_metadata().ok());
            let time = folder.map_or_else(Moment::now, |folder| Moment::of_change(&folder));
            return Ok(Sighting { version: None, written: Written::NoLaterThan(time) });
        };
        let mode = kept::mode_of(&found);
        let sighting =
            |version| Sighting { version: Some(version), written: Written::At(Moment::of_change(&found)) };
        let mut content = None;
        if let Some(known @ FileState { sha256: Some(sha256), .. }) = known {
            content = kept::content(real, &found);
            if known.mode == mode && content.as_ref().is_some_and(|bytes| files::digest(bytes) == *sha256) {
                return Ok(sighting(known.clone()));
            }
        }
        let stamped = || Ok(sighting(FileState::stamped(&found)));
        if self.is_secret(real) {
            if keeping != Keeping::UnlessForbidden {
                self.remember_secret(Withheld::found(real, &found))?;
            }
            return stamped();
        }
        if keeping == Keeping::Nothing {
            return stamped();
        }
        let Some(bytes) = content.or_else(|| kept::content(real, &found)) else { return stamped() };
        let was_withheld = known.is_some_and(|known| known.sha256.is_none());
        let is_in_question = was_withheld || keeping == Keeping::UnlessSecret;
        if is_in_question && self.comes_from_a_secret(real, &found, &bytes, was_withheld)? {
            return stamped();
        }
        Ok(sighting(self.kept.put_after(known, &bytes, mode)?))
    }

    /// Records whatever has happened to a file since its history last saw it.
    pub(super) fn catch_up(&self, log: &mut FileLog, real: &Path, keeping: Keeping) -> Result<()> {
        let sighting = self.sight(real, log.tip.version.as_ref(), keeping)?;
        let is_first = log.tip.seen == Moment::default();
        if is_first || sighting.version != log.tip.version {
            match self.as_last_compared(real, log.tip.seen)? {
                Some((version, at)) => self.skip_to(log, real, version, at)?,
                None if is_first => log.tip.version.clone_from(&sighting.version),
                None => {}
            }
        }
        if log.tip.version.is_none()
            && sighting.version.is_some()
            && let Some(top) = self.workspace.checkout_of(real)
        {
            self.tree(top).note_newcomer(real.strip_prefix(top)?)?;
        }
        self.advance(log, real, sighting)?;
        Ok(())
    }

    /// Moves the tip on to the `version` that a comparison saw at the time `at`, and took in without a
    /// step. One is added only if a call was at work on the file, and may have to be given its part.
    pub(super) fn skip_to(
        &self,
        log: &mut FileLog,
        real: &Path,
        version: Option<FileState>,
        at: Moment,
    ) -> Result<()> {
        let can_be_told_apart = version.as_ref().is_none_or(|version| version.sha256.is_some());
        if log.tip.claims.is_empty() {
            log.tip.version = version;
        } else if !can_be_told_apart {
            return Ok(());
        } else if let Some(evidence) =
            self.advance(log, real, Sighting { version, written: Written::NoLaterThan(at) })?
        {
            evidence.found = at;
        }
        log.tip.seen = at;
        Ok(())
    }

    /// Moves the tip on to `sighting`. If that is a change, its step is added and its evidence returned.
    pub(super) fn advance<'l>(
        &self,
        log: &'l mut FileLog,
        real: &Path,
        sighting: Sighting,
    ) -> Result<Option<&'l mut Evidence>> {
        let since = log.tip.seen;
        let id = log.next_id();
        let before = std::mem::replace(&mut log.tip.version, sighting.version.clone());
        // A file that was only stamped may be kept from now on, without having changed.
        let is_stamped = before.as_ref().is_some_and(|before| before.sha256.is_none());
        if before == sighting.version || (is_stamped && FileState::holds(before.as_ref(), real)) {
            return Ok(None);
        }
        let evidence = Evidence::new(since, log.tip.seen, sighting.written);
        let mut step = Step {
            id,
            file: self.file_at(real),
            at: evidence.time(),
            before,
            after: sighting.version,
            source: Source::Outside,
            author: None,
            candidates: Vec::new(),
            breach: None,
        };
        self.credit_processes(&mut log.tip.claims, &evidence, &mut step)?;
        log.tip.recent.push(Recent { step, progress: Progress::Open(evidence) });
        Ok(log.tip.recent.last_mut().and_then(Recent::evidence))
    }

    /// Gives a change to the processes that the witness saw at work on the file.
    fn credit_processes(&self, claims: &mut Vec<Claim>, evidence: &Evidence, step: &mut Step) -> Result<()> {
        let mut writers = Vec::new();
        let mut standing = Vec::new();
        for claim in claims.drain(..) {
            let Claimant::Process { breach } = &claim.by else {
                standing.push(claim);
                continue;
            };
            // A supervisor that was killed has left its claims behind.
            let end = self.end_of_supervisor(&claim.author)?;
            if end.is_none_or(|end| evidence.fits(claim.at, end)) {
                // The witness sees a file opened, and not who writes to it then. Over a longer time, a
                // person may have saved it in place.
                let is_in_place = step.before.is_some() && step.after.is_some();
                let was_open_long = is_in_place && evidence.found > claim.at.plus(PROMPTLY);
                let is_proven = end.is_none() && !was_open_long;
                writers.push((claim.author.clone(), breach.clone(), is_proven));
            }
            if end.is_none() {
                standing.push(claim);
            }
        }
        *claims = standing;
        let Some((first, breach, _)) = writers.first().cloned() else { return Ok(()) };
        if writers.iter().all(|(author, ..)| author.is_same_agent(&first)) {
            let is_proven = writers.iter().any(|(.., is_proven)| *is_proven);
            step.source = if is_proven { Source::Kernel } else { Source::Observed };
            step.author = Some(first);
            step.breach = breach;
        } else {
            // Several had it open at once. Whoever may not write it has broken their terms by opening it.
            step.source = Source::Observed;
            step.breach = writers.iter().find_map(|(_, breach, _)| breach.clone());
            step.candidates = writers.into_iter().map(|(author, ..)| author).collect();
        }
        Ok(())
    }
}

impl Recent {
    pub(super) fn evidence(&mut self) -> Option<&mut Evidence> {
        match &mut self.progress {
            Progress::Open(evidence) => Some(evidence),
            Progress::Decided | Progress::Logged => None,
        }
    }
}

/// A file's history while nobody else can add to it.
pub struct LockedFile<'h> {
    history: &'h History<'h>,
    real: PathBuf,
    log: FileLog,
}

impl LockedFile<'_> {
    pub fn steps(&self) -> Result<Vec<Step>> {
        self.history.steps(&self.real)
    }

    /// Records that a revert has made the file `after`. The caller writes that to a session's log.
    pub fn record_revert(&mut self, author: Author, after: Option<FileState>) -> Result<Step> {
        let step = Step {
            id: self.log.next_id(),
            file: self.history.file_at(&self.real),
            at: Moment::now(),
            before: std::mem::replace(&mut self.log.tip.version, after.clone()),
            after,
            source: Source::Revert,
            author: Some(author),
            candidates: Vec::new(),
            breach: None,
        };
        self.log.tip.recent.push(Recent { step: step.clone(), progress: Progress::Logged });
        self.history.save(&mut self.log)?;
        Ok(step)
    }
}

pub(super) fn absolute(path: &Path) -> RepoPath {
    RepoPath::new(crate::text::path::encode(path))
}

/// The name in the state folder for what is known of the absolute path `real`.
pub(super) fn name_for(real: &Path) -> String {
    let mut digest = files::digest(real.as_os_str().as_encoded_bytes());
    digest.truncate(32);
    digest
}
