//! Warns when a new agent may write the same files as one that is running, in any session of the checkout.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::Engine;
use crate::analysis::Workspace;
use crate::clock;
use crate::contract::{Link, Patterns, Source};
use crate::ids::AgentId;
use crate::journal::Journal;
use crate::journal::log::Record;
use crate::journal::store::{Launch, Session};
use crate::limits::{DELEGATION_DEPTH, SILENCE};
use crate::text::{clip, plain};

/// Overlapping scopes that are warned of for one agent.
const MOST: usize = 3;
/// Characters of a session's id that tell it from the others.
const SESSION_CHARS: usize = 8;

/// A running agent whose task limits what it writes.
struct Writer {
    task: String,
    /// Its write scope, from the top of the checkout.
    scope: Patterns,
    /// Where it runs, as the warning puts it.
    whereabouts: String,
}

impl Engine<'_> {
    /// A warning for each running agent that may write the same files, other than the new one's parents.
    pub(super) fn overlaps(&self, new: &Launch, links: &[Link]) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let Some(own_scope) = self.write_scope(links) else { return Ok(warnings) };
        if new.isolated {
            return Ok(warnings);
        }
        let mut writers = self.writers_here(new)?;
        writers.extend(self.writers_elsewhere());
        for Writer { task, scope, whereabouts } in writers {
            if let Some(pattern) = own_scope.overlap(&scope) {
                warnings.push(format!(
                    "sdc: warning: the write scope {} overlaps that of a running agent{whereabouts} ({}). \
                     They may overwrite each other's work.",
                    plain(pattern),
                    plain(&task)
                ));
            }
        }
        warnings.truncate(MOST);
        Ok(warnings)
    }

    fn writers_here(&self, new: &Launch) -> Result<Vec<Writer>> {
        let parents = self.lineage(&new.parent);
        let mut writers = Vec::new();
        for other in self.journal.launches()? {
            let is_parent = other.agent.as_ref().is_some_and(|agent| parents.contains(agent));
            if other.call != new.call && !is_parent {
                writers.extend(self.writer(&self.journal, &other, self.workspace.project(), ""));
            }
        }
        Ok(writers)
    }

    /// Another session's state may be damaged or half removed, which must not stop this one's call.
    fn writers_elsewhere(&self) -> Vec<Writer> {
        let Some(own) = self.journal.session_on_disk() else { return Vec::new() };
        let now = SystemTime::now();
        let mut writers = Vec::new();
        for (session, written) in own.project.sessions_with_times().unwrap_or_default() {
            if session.name != own.name && clock::since(written, now) < SILENCE {
                writers.extend(self.writers_in(session, now).unwrap_or_default());
            }
        }
        writers
    }

    fn writers_in(&self, session: Session, now: SystemTime) -> Result<Vec<Writer>> {
        let mut writers = Vec::new();
        let journal = Journal::on_disk(session, None)?;
        let launches = journal.launches()?;
        if launches.is_empty() {
            return Ok(writers);
        }
        let session = journal.session();
        let Some(project) = self.project_in_this_checkout(session) else { return Ok(writers) };
        let summary = session.summary()?;
        let whereabouts = format!(" in session {}", clip(session.name.as_str(), SESSION_CHARS));
        for launch in launches {
            // A launch can outlast its session, for the sake of an agent that has moved to another.
            let is_running = launch.agent.as_ref().is_some_and(|agent| summary.is_running(agent, now));
            // Its session may have been resumed since the crash.
            let is_lost = launch.agent.as_ref().is_some_and(|agent| summary.is_lost(agent));
            if is_running || !(is_lost || summary.has_ended()) {
                writers.extend(self.writer(&journal, &launch, &project, &whereabouts));
            }
        }
        Ok(writers)
    }

    /// The folder that a session started in, unless that is in another worktree.
    fn project_in_this_checkout(&self, session: &Session) -> Option<PathBuf> {
        let project = session.log().first(1).first().and_then(Record::project)?;
        if Workspace::new(&project).root() == self.workspace.root() { Some(project) } else { None }
    }

    fn writer(
        &self,
        journal: &Journal,
        launch: &Launch,
        project: &Path,
        whereabouts: &str,
    ) -> Option<Writer> {
        if launch.isolated {
            return None;
        }
        let contract = journal.contract(&launch.call).ok()?;
        let scope = self.write_scope(&contract.links(Source::Task, project))?;
        Some(Writer { task: contract.task().into(), scope, whereabouts: whereabouts.into() })
    }

    /// The write scope from the top of the checkout, since sessions may start in different folders.
    fn write_scope(&self, links: &[Link]) -> Option<Patterns> {
        let link = links.iter().find(|link| link.terms.write.is_some())?;
        let folder = link.root.strip_prefix(self.workspace.root()).unwrap_or(Path::new(""));
        let patterns = link.terms.write.as_ref()?.0.iter();
        Some(Patterns(patterns.map(|pattern| from_top(pattern, folder)).collect()))
    }

    /// An agent, its parent, and so on.
    fn lineage(&self, agent: &AgentId) -> Vec<AgentId> {
        let parent_of = |agent: &AgentId| self.journal.binding(agent).ok()??.parent;
        std::iter::successors(Some(agent.clone()), parent_of).take(DELEGATION_DEPTH).collect()
    }
}

/// A pattern that starts from `folder`, as one that starts from the top of the checkout.
fn from_top(pattern: &str, mut folder: &Path) -> String {
    let mut body = pattern.strip_prefix('!').unwrap_or(pattern);
    let exception = if body.len() < pattern.len() { "!" } else { "" };
    if body.starts_with(['/', '~']) {
        return pattern.into();
    }
    while let (Some(rest), Some(above)) = (body.strip_prefix("../"), folder.parent()) {
        body = rest;
        folder = above;
    }
    format!("{exception}{}", folder.join(body).to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_moved_to_the_top_of_the_checkout() {
        for (pattern, folder, expected) in [
            ("src/**", "", "src/**"),
            ("auth/**", "src", "src/auth/**"),
            ("!auth/gen", "src", "!src/auth/gen"),
            ("../../docs", "a/b", "docs"),
            ("../../lib", "a", "../lib"),
            ("~/notes", "a", "~/notes"),
        ] {
            assert_eq!(from_top(pattern, Path::new(folder)), expected);
        }
    }
}
