//! Compares a checkout with how it was the last time, and adds what changed to its files' histories.

mod outside;

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::commands::{Announced, Span, Standing};
use super::ignoring::Distrust;
use super::snapshot::{Content, Entry, Snapshot, path_of};
use super::step::Moment;
use super::store::{History, Keeping, absolute};
use super::survey::{self, Survey, Suspect, TooManyFiles};
use super::tree::Comparison;
use super::withheld::Withheld;
use super::{FileState, blobs, head};
use crate::limits::TREE_PATIENCE;

/// Files whose earlier content is fetched from git at once.
const BATCH: usize = 256;
const BATCH_BYTES: u64 = 64 << 20;
/// After this long, changes are recorded without their content.
const KEEPING_TIME: Duration = Duration::from_secs(6);

/// One comparison under way.
struct Pass<'p> {
    history: &'p History<'p>,
    top: &'p Path,
    last: Moment,
    /// When the caller began to wait.
    clock: Instant,
    head_files: HashSet<PathBuf>,
    distrust: Option<&'p Distrust<'p>>,
    /// The next snapshot.
    entries: Vec<Entry>,
}

impl History<'_> {
    /// Compares the workspace's checkout. What it finds waits for [`Self::conclude`]. `next` is the
    /// command that is about to be announced, if that is the reason.
    pub fn compare(&self, next: Option<&Announced>) -> Result<()> {
        crate::watchdog::arm();
        let clock = Instant::now();
        let top = self.workspace.checkout();
        let tree = self.tree(top);
        let Some(_turn) = tree.take_turn(Moment::now())? else { return Ok(()) };
        ensure!(!tree.was_too_large(), TooManyFiles);
        let places = self.workspace.places();
        ensure!(!places.home.starts_with(top), "it is the whole home folder");

        let this =
            Comparison { checkout: absolute(top), began: Moment::now(), head_log: head::log_length(top) };
        let earlier = tree.last()?.zip(Snapshot::read(&tree.snapshot())?);
        let spans: Vec<_> = self.spans()?.into_iter().filter(|span| span.checkout == this.checkout).collect();
        if earlier.is_none() {
            for span in spans.iter().filter(|span| span.standing != Standing::Unconfirmed) {
                self.not_seen(&span.author, "there is no record of the checkout from before the command")?;
            }
        }
        let (last, old) = earlier.unwrap_or_else(|| (this.clone(), Snapshot::default()));
        let next = next.map(|command| Span::ahead_of(command, &this.checkout));
        let restricted: Vec<_> = spans.iter().chain(&next).filter(|span| span.is_restricted()).collect();
        let distrust = Distrust::of(self, &restricted, &tree, &old)?;
        let survey = survey::survey(self, distrust.as_ref(), old, last.began, tree.take_newcomers()?);
        if survey.as_ref().is_err_and(|error| error.is::<TooManyFiles>()) {
            tree.note_too_large()?;
        }
        let Survey { settled, suspects, mut uncovered, is_different } = survey?;

        if is_different || !suspects.is_empty() || !uncovered.is_empty() {
            let mut pass = Pass {
                history: self,
                top,
                last: last.began,
                clock,
                head_files: HashSet::new(),
                distrust: distrust.as_ref(),
                entries: settled,
            };
            if !suspects.is_empty() && !spans.is_empty() && head::log_length(top) > last.head_log {
                // Without git's answer, the commands that ran are candidates as usual.
                pass.head_files = pass.files_following_head(&suspects, last.head_log).unwrap_or_default();
            }
            pass.remember_secrets_that_left(&suspects)?;
            let suspects = pass.spare_mass_change(suspects, &spans, &mut uncovered);
            let left = pass.record(suspects)?;
            self.cover(top, &mut uncovered, &pass.entries)?;
            pass.entries.append(&mut uncovered);
            Snapshot::write(pass.entries, &tree.snapshot())?;
            ensure!(left == 0, "there was no time to look at {left} of the changed files");
        }
        self.check_objects(&tree, last.began, &spans)?;
        tree.note(&this)
    }

    /// A file's version at the last comparison, if that is later than `seen` and a command may have
    /// changed it since. Otherwise the snapshot is not worth reading.
    pub(super) fn as_last_compared(
        &self,
        real: &Path,
        seen: Moment,
    ) -> Result<Option<(Option<FileState>, Moment)>> {
        let Some(top) = self.workspace.checkout_of(real) else { return Ok(None) };
        let tree = self.tree(top);
        let Some(last) = tree.last()?.filter(|last| last.began > seen) else { return Ok(None) };
        if !self.spans()?.iter().any(|span| span.checkout == last.checkout) {
            return Ok(None);
        }
        let Some(snapshot) = self.snapshots.get(&tree.snapshot(), last.began)? else { return Ok(None) };
        let below = real.strip_prefix(top)?;
        let nearest = below.ancestors().find_map(|path| snapshot.get(path));
        let version = match snapshot.get(real).or(nearest) {
            Some(entry) if entry.content == Content::Skipped => return Ok(None),
            Some(entry) if entry.content != Content::Folder && top.join(entry.path()) == real => {
                let now = survey::stamp(&File::open(top)?, &entry.name);
                if now.is_some_and(|now| entry.stamp.vouches_for(&now, last.began)) {
                    self.sight(real, None, Keeping::UnlessSecret)?.version
                } else {
                    self.versions(top, &[entry])?.pop()
                }
            }
            _ if self.skips(real) => return Ok(None),
            _ => None,
        };
        Ok(Some((version, last.began)))
    }
}

impl Pass<'_> {
    /// A forbidden file that is gone may be among the new ones, under another name.
    fn remember_secrets_that_left(&self, suspects: &[Suspect]) -> Result<()> {
        for suspect in suspects {
            let Some(old) = &suspect.old else { continue };
            let has_left = suspect.now.is_none_or(|now| now.inode != old.stamp.inode);
            let real = self.top.join(old.path());
            if has_left && self.history.is_secret(&real) {
                self.history.remember_secret(Withheld::gone(&real, &old.stamp))?;
            }
        }
        Ok(())
    }

    /// Brings each suspect's history up to date. Returns how many there was no time for.
    fn record(&mut self, mut suspects: Vec<Suspect>) -> Result<usize> {
        // If time runs out, it does so on the large files.
        suspects.sort_by_key(|suspect| std::cmp::Reverse(suspect.size()));
        while !suspects.is_empty() {
            if self.clock.elapsed() > TREE_PATIENCE {
                let left = suspects.len();
                self.entries.extend(suspects.into_iter().filter_map(|suspect| suspect.old));
                return Ok(left);
            }
            let mut batch = Vec::new();
            let mut bytes = 0;
            while batch.len() < BATCH
                && bytes < BATCH_BYTES
                && let Some(suspect) = suspects.pop()
            {
                bytes += suspect.size();
                match self.if_only_touched(&suspect) {
                    Some(entry) => self.entries.push(entry),
                    None => batch.push(suspect),
                }
            }
            self.record_batch(batch)?;
        }
        Ok(0)
    }

    /// The entry for a file whose stamp has changed, and nothing else.
    fn if_only_touched(&self, suspect: &Suspect) -> Option<Entry> {
        let old = suspect.old.as_ref()?;
        let now = suspect.now?;
        let real = self.top.join(old.path());
        // A file with a history may have been changed by a tool, and changed back.
        if now.size != old.stamp.size || now.mode != old.stamp.mode || self.history.log_path(&real).exists() {
            return None;
        }
        let is_the_same = match &old.content {
            Content::Blob(id) => blobs::is_content_of(&real, id),
            _ => FileState::holds(Some(&old.version_without_git()), &real),
        };
        is_the_same.then(|| Entry { stamp: now, ..old.clone() })
    }

    fn record_batch(&mut self, batch: Vec<Suspect>) -> Result<()> {
        let keeping =
            if self.clock.elapsed() < KEEPING_TIME { Keeping::UnlessSecret } else { Keeping::Nothing };
        let old: Vec<&Entry> = batch.iter().filter_map(|suspect| suspect.old.as_ref()).collect();
        let versions = match keeping {
            Keeping::UnlessSecret | Keeping::UnlessForbidden => self.history.versions(self.top, &old)?,
            Keeping::Nothing => old.iter().map(|entry| entry.version_without_git()).collect(),
        };
        let mut versions = versions.into_iter();
        for Suspect { name, old, now } in batch {
            // What was not copied before may be a secret under terms that this caller does not know.
            let is_withheld = old.as_ref().is_some_and(|old| old.content == Content::Unkept);
            let before = old.and_then(|_| versions.next());
            let keeping_this = if is_withheld { Keeping::Nothing } else { keeping };
            let after = self.record_file(path_of(&name), before, keeping_this)?;
            // The stamp is from before the content was read, so a change in between is found next time.
            let (Some(stamp), Some(after)) = (now, after) else { continue };
            let content = match after.sha256 {
                Some(sha256) => Content::Kept(sha256),
                None if keeping == Keeping::Nothing && !is_withheld => Content::Owed,
                None => Content::Unkept,
            };
            self.entries.push(Entry { name, stamp, content });
        }
        Ok(())
    }

    /// Records one file's change from `before`, its version in the snapshot, and returns its version now.
    fn record_file(
        &self,
        path: &Path,
        before: Option<FileState>,
        keeping: Keeping,
    ) -> Result<Option<FileState>> {
        let history = self.history;
        let real = self.top.join(path);
        let mut log = history.open(&real)?;
        if log.tip.seen < self.last {
            history.skip_to(&mut log, &real, before, self.last)?;
        }
        let sighting = history.sight(&real, log.tip.version.as_ref(), keeping)?;
        if history.is_branch_bookkeeping(&real, log.tip.version.as_ref(), sighting.version.as_ref()) {
            log.tip.version.clone_from(&sighting.version);
        }
        if let Some(evidence) = history.advance(&mut log, &real, sighting)? {
            evidence.follows_head = self.head_files.contains(path);
            evidence.is_hidden_stray = self.distrust.is_some_and(|distrust| distrust.is_hidden_stray(&real));
        }
        history.save(&mut log)?;
        Ok(log.tip.version)
    }
}

impl Suspect {
    fn size(&self) -> u64 {
        let old = self.old.as_ref().map_or(0, |old| old.stamp.size);
        old.max(self.now.map_or(0, |now| now.size))
    }
}

impl History<'_> {
    /// Whether git's config has changed only in the `[branch]` sections, which `git push -u` writes.
    fn is_branch_bookkeeping(
        &self,
        real: &Path,
        before: Option<&FileState>,
        after: Option<&FileState>,
    ) -> bool {
        if self.workspace.git_dir().is_none_or(|git| git.join("config") != real) {
            return false;
        }
        let settings = |version: Option<&FileState>| -> Option<Vec<String>> {
            let text = String::from_utf8(self.kept().get(version?).ok()?).ok()?;
            let others = text.split("\n[").filter(|section| !section.starts_with("branch \""));
            Some(others.map(|section| section.trim_end().into()).collect())
        };
        settings(before).is_some_and(|old| settings(after) == Some(old))
    }
}
