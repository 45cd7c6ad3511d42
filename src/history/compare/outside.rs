//! Sets apart the changes that are put down to no command: those of a move of HEAD, and masses of others.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::Pass;
use crate::history::commands::Span;
use crate::history::file_log::{Evidence, Written};
use crate::history::scope::{Permission, Scopes};
use crate::history::snapshot::{Content, Entry, path_of};
use crate::history::survey::Suspect;
use crate::history::{Moment, head};

/// More changes than this that no command can have made, as after a pull, are taken in without steps.
const MOST_OUTSIDE: usize = 200;

impl Pass<'_> {
    /// The files whose change a move of HEAD accounts for. It does not account for the loss of work that
    /// was in no commit, so that is recorded like any other change, and can be reverted.
    pub(super) fn files_following_head(
        &self,
        suspects: &[Suspect],
        head_log: u64,
    ) -> Result<HashSet<PathBuf>> {
        let head::Moved { mut files, reset_from } = head::moved_since(self.top, head_log)?;
        let Some(commit) = reset_from else { return Ok(files) };
        let committed = head::blobs_in(self.top, &commit)?;
        for suspect in suspects {
            let path = path_of(&suspect.name);
            if !files.contains(path) {
                continue;
            }
            let Some(content) = self.last_copy_of(suspect)? else { continue };
            let was_committed = match committed.get(path) {
                Some(id) => head::is_stored_as(self.top, path, &content, id)?,
                None => false,
            };
            if !was_committed {
                files.remove(path);
            }
        }
        Ok(files)
    }

    /// What a file last held, if sdc has made a copy of that.
    fn last_copy_of(&self, suspect: &Suspect) -> Result<Option<Vec<u8>>> {
        let real = self.top.join(path_of(&suspect.name));
        let mut version = suspect.old.as_ref().map(Entry::version_without_git);
        if self.history.log_path(&real).exists() {
            let log = self.history.open(&real)?;
            if log.tip.seen >= self.last {
                version.clone_from(&log.tip.version);
            }
        }
        Ok(version.and_then(|version| self.history.kept().get(&version).ok()))
    }

    /// Moves the changes that are put down to no command to `uncovered`, if there are many. Enough are
    /// left to raise the doubt about each command that may have made them against its terms.
    pub(super) fn spare_mass_change(
        &self,
        suspects: Vec<Suspect>,
        spans: &[Span],
        uncovered: &mut Vec<Entry>,
    ) -> Vec<Suspect> {
        let now = Moment::now();
        let scopes = Scopes::new(self.history.workspace);
        let mut doubts_left = vec![MOST_OUTSIDE; spans.len()];
        let mut needed = Vec::new();
        let mut outside = Vec::new();
        for suspect in suspects {
            let path = path_of(&suspect.name);
            let written = suspect.now.map_or(Written::NoLaterThan(now), |stamp| Written::At(stamp.changed));
            let follows_head = self.head_files.contains(path);
            let evidence = Evidence { follows_head, ..Evidence::new(self.last, now, written) };
            let is_closed_to =
                |span| matches!(scopes.permission(span, &self.top.join(path)), Permission::Breach(_));
            let mut needs_a_step = false;
            for (span, left) in spans.iter().zip(&mut doubts_left) {
                if !span.ran_during(&evidence) {
                    continue;
                }
                if span.benefit_of_doubt(&evidence).is_none() {
                    needs_a_step = true;
                } else if *left > 0 && is_closed_to(span) {
                    *left -= 1;
                    needs_a_step = true;
                }
            }
            if needs_a_step {
                needed.push(suspect);
            } else {
                outside.push(suspect);
            }
        }
        if outside.len() <= MOST_OUTSIDE {
            needed.extend(outside);
            return needed;
        }
        for Suspect { name, now, .. } in outside {
            uncovered.extend(now.map(|stamp| Entry { name, stamp, content: Content::Owed }));
        }
        needed
    }
}
