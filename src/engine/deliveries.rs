//! Which files an agent has delivered, for `must_write`.
//!
//! A change that may be the agent's counts, since one that is sent back for work it has done cannot mend that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::Engine;
use super::binding::Held;
use super::story::{Agent, Story};
use crate::analysis::WALKED;
use crate::clock;
use crate::contract::{Anchor, Chain, Patterns, Reach};
use crate::effect::Class;
use crate::history::{FileState, Moment, Work};
use crate::ids::RepoPath;
use crate::journal::entry::RefKind;
use crate::judge;

impl Engine<'_> {
    /// The files that an agent has made or changed, placed in the project's checkout. Its children's count,
    /// since delegating is a way to get it done.
    pub(super) fn delivered(&self, story: &Story, held: &Held) -> BTreeSet<PathBuf> {
        let children = story.beneath(&held.agent).into_iter().map(|(_, child)| child);
        let mut files = BTreeSet::new();
        for agent in story.agent(&held.agent).into_iter().chain(children) {
            if self.journal.session_on_disk().is_some() {
                files.extend(self.own_changes(agent, &held.chain));
                files.extend(self.possible_changes(story, agent));
                files.extend(self.written_without_history(agent, &held.chain));
            } else {
                // A journal in memory follows no file's content, so a call's word is taken.
                files.extend(agent.written.iter().map(|path| self.real(path)));
            }
        }
        files.retain(|real| real.symlink_metadata().is_ok());
        files.iter().map(|real| self.workspace.placed(real)).collect()
    }

    /// The files that are asked for, and that the agent's own work has left other than it found them.
    fn own_changes(&self, agent: &Agent, chain: &Chain) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::new();
        for change in agent.changed().map(|file| &file.change).filter(|change| change.after.is_some()) {
            let real = self.real(&change.path);
            if judge::is_asked_for(&self.workspace.placed(&real), chain)
                && !FileState::holds(change.before.as_ref(), &real)
            {
                files.insert(real);
            }
        }
        if files.is_empty() || agent.ref_moves.is_empty() {
            return files;
        }
        // A history that cannot be read does not show that a change is someone else's.
        &files - &self.only_carried(agent, &files).unwrap_or_default()
    }

    fn only_carried(&self, agent: &Agent, files: &BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>> {
        let stashes = agent.ref_moves.iter().filter(|moved| moved.kind == RefKind::Stash);
        let stashes: Vec<&str> = stashes.filter_map(|moved| moved.to.as_deref()).collect();
        let history = self.history();
        Work::of(&history, self.journal.session(), &agent.id)?.only_carried(files, &stashes)
    }

    /// The files that changed while the agent's command ran beside others, and are still changed.
    fn possible_changes(&self, story: &Story, agent: &Agent) -> Vec<PathBuf> {
        let mut as_found = BTreeMap::new();
        for file in story.contested.iter().filter(|file| file.candidates.contains(&agent.id)) {
            as_found.entry(self.real(&file.change.path)).or_insert(file.change.before.as_ref());
        }
        as_found.retain(|real, before| !FileState::holds(*before, real));
        as_found.into_keys().collect()
    }

    /// The files with no history, such as a report in a temp folder, that the agent may have written.
    fn written_without_history(&self, agent: &Agent, chain: &Chain) -> Vec<PathBuf> {
        let Some(started) = clock::parse(&agent.started).map(Moment::from) else { return Vec::new() };
        let is_written = |real: &Path| is_file_written_since(real, started) && !self.has_history(real);
        let named: BTreeSet<PathBuf> = agent.writes.iter().map(|path| self.real(path)).collect();
        let mut files: Vec<PathBuf> = named.iter().filter(|real| is_written(real)).cloned().collect();

        let may_be_its =
            |real: &Path| agent.unknown.count > 0 || real.ancestors().any(|folder| named.contains(folder));
        for link in &chain.links {
            for pattern in &link.terms.must_write {
                let pattern = Patterns(vec![pattern.clone()]);
                let wanted = |real: &Path| may_be_its(real) && is_written(real);
                files.extend(self.find_without_history(&pattern, chain.anchor(link), agent, wanted));
            }
        }
        files
    }

    /// Looks for a `wanted` file that matches `pattern`, if that aims at files with no history. `out/**`
    /// may, but `tests/**` does not, and must not be met by a cache that a test run leaves there.
    fn find_without_history(
        &self,
        pattern: &Patterns,
        anchor: Anchor,
        agent: &Agent,
        wanted: impl Fn(&Path) -> bool,
    ) -> Option<PathBuf> {
        let matches =
            |real: &Path| pattern.matching(&self.workspace.placed(real), anchor, Reach::Scope).is_some();
        let leads_on =
            |real: &Path| matches(real) || pattern.lead_through(&self.workspace.placed(real), anchor);
        pattern.destinations(anchor).into_iter().find_map(|destination| {
            let sample = self.in_checkout_of(agent, &destination.sample);
            if self.has_history(&sample) && self.has_history(&sample.join("any file")) {
                return None;
            }
            let walk = WalkDir::new(self.in_checkout_of(agent, &destination.start)).into_iter();
            let entries = walk.filter_entry(|entry| !entry.file_type().is_dir() || leads_on(entry.path()));
            let mut paths = entries.flatten().take(WALKED).map(walkdir::DirEntry::into_path);
            paths.find(|real| matches(real) && wanted(real))
        })
    }

    /// The same place as `placed` in the agent's worktree, if it has one.
    fn in_checkout_of(&self, agent: &Agent, placed: &Path) -> PathBuf {
        match (&agent.checkout, placed.strip_prefix(self.workspace.root())) {
            (Some(top), Ok(below)) => self.real(top).join(below),
            _ => placed.into(),
        }
    }

    /// Whether a script's change to the file would be recorded.
    fn has_history(&self, real: &Path) -> bool {
        self.workspace.checkout_of(real).is_some()
            && !matches!(
                self.workspace.changed_file(real).class,
                Class::Scratch | Class::BuildOutput | Class::Ignored
            )
    }

    fn real(&self, path: &RepoPath) -> PathBuf {
        path.real(self.workspace.project())
    }
}

fn is_file_written_since(real: &Path, time: Moment) -> bool {
    let Ok(found) = real.symlink_metadata() else { return false };
    let is_modified = found.modified().is_ok_and(|modified| Moment::from(modified).at_the_latest() >= time);
    // `mv` and `cp -p` leave a file its old time of modification.
    !found.is_dir() && (is_modified || Moment::of_change(&found) >= time)
}
