//! The few lines that tell a parent what its child did.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Engine;
use super::story::{Agent, Story, Touched};
use crate::history::{Diff, Kept};
use crate::ids::{AgentId, RepoPath};
use crate::journal::entry::Change;
use crate::text::{clip, count, plain};

/// Items on one line, and agents beneath the child.
const MOST: usize = 8;

impl Engine<'_> {
    pub(super) fn receipt(&self, agent: &AgentId) -> Result<String> {
        let offset = self.journal.binding(agent)?.map_or(0, |binding| binding.offset);
        let story = Story::from_journal(&self.journal, offset)?;
        Ok(receipt(&story, agent, &Kept::of(self.journal.session())))
    }
}

/// The receipt for an agent, and for the agents beneath it that did anything of note.
fn receipt(story: &Story, id: &AgentId, kept: &Kept) -> String {
    let agent = story.agent(id);
    let mut heading = format!("sdc receipt for agent {}", plain(id.as_str()));
    if let Some(agent) = agent
        && !agent.profile.task.is_empty()
    {
        heading += &format!(" ({})", plain(&clip(&agent.profile.task, 60)));
    }
    let mut lines = agent.map(|agent| of_note(agent, story, kept)).unwrap_or_default();
    if agent.is_none_or(|agent| agent.changed().next().is_none()) {
        let did_more = agent.is_some_and(|agent| !super::beyond_files::receipt_lines(agent).is_empty());
        let nothing = if did_more { "changed no file." } else { "changed nothing." };
        let is_sure =
            agent.is_none_or(|agent| agent.not_seen.is_empty() && contested(story, agent).next().is_none());
        lines.insert(0, if is_sure { nothing } else { "no change is known to be its own." }.into());
    }

    let mut listed = 0;
    for (_, child) in story.beneath(id) {
        let notes = of_note(child, story, kept);
        if notes.is_empty() {
            continue;
        }
        if listed == MOST {
            lines.push("More agents beneath it are in `sdc audit`.".into());
            break;
        }
        lines.push(format!("Beneath it, agent {}: {}", plain(child.id.as_str()), notes.join(" ")));
        listed += 1;
    }
    format!("{heading}: {}", lines.join("\n"))
}

/// A sentence for each kind of thing that the agent did.
fn of_note(agent: &Agent, story: &Story, kept: &Kept) -> Vec<String> {
    let mut lines = Vec::new();
    let changed: Vec<_> = agent.changed().collect();
    if !changed.is_empty() {
        let files = listing(changed.iter().map(|file| with_counts(file, kept)), changed.len());
        lines.push(format!("changed {}: {files}.", count(changed.len(), "file")));
    }
    lines.extend(breaches(agent));
    lines.extend(super::beyond_files::receipt_lines(agent));
    lines.extend(denials(agent));
    if agent.killed {
        lines.push("It was stopped before it had finished.".into());
    }
    for unmet in agent.unmet.iter().take(3) {
        lines.push(format!("Unmet: {}", plain(&clip(&unmet.detail, 200))));
    }
    for flag in agent.flags.listed.iter().take(2) {
        lines.push(format!("Flagged: {}", plain(&clip(&flag.detail, 200))));
    }
    lines.extend(shared_changes(agent, story));
    for unseen in agent.not_seen.iter().take(2) {
        lines.push(format!("NOT SEEN, so this may be incomplete: {}.", plain(&clip(&unseen.detail, 300))));
    }
    lines
}

/// The changes that are this agent's or another's.
fn contested<'s>(story: &'s Story, agent: &'s Agent) -> impl Iterator<Item = &'s Change> {
    story.contested.iter().filter(|file| file.candidates.contains(&agent.id)).map(|file| &file.change)
}

fn shared_changes(agent: &Agent, story: &Story) -> Vec<String> {
    let paths = |is_breach: bool| -> Vec<&RepoPath> {
        let changes = contested(story, agent).filter(|change| change.breach.is_some() == is_breach);
        changes.map(|change| &change.path).collect::<BTreeSet<_>>().into_iter().collect()
    };
    let mut lines = Vec::new();
    let suspected = paths(true);
    if !suspected.is_empty() {
        lines.push(format!(
            "Suspected breach: {} changed while its command overlapped another agent's, outside their \
             contracts. Was that one of them, or the user? Ask before undoing it.",
            names(&suspected)
        ));
    }
    let allowed = paths(false);
    if !allowed.is_empty() {
        lines.push(format!(
            "Changed while its command overlapped another agent's, so not attributed: {}.",
            names(&allowed)
        ));
    }
    lines
}

fn with_counts(file: &Touched, kept: &Kept) -> String {
    let change = &file.change;
    let diff =
        Diff::between(change.path.as_str(), change.before.as_ref(), change.after.as_ref(), kept, false);
    let state = match (&change.before, &change.after) {
        (None, _) => "new, ",
        (_, None) => "deleted, ",
        _ => "",
    };
    let standing = if file.inferred { ", inferred" } else { "" };
    format!("{} ({state}{}{standing})", name(&change.path), diff.counts())
}

fn breaches(agent: &Agent) -> Vec<String> {
    let mut standing = Vec::new();
    let mut suspected = Vec::new();
    let mut undone = Vec::new();
    for file in agent.breaches() {
        let path = &file.change.path;
        if !file.stands() {
            undone.push(path);
        } else if file.inferred {
            suspected.push(path);
        } else {
            standing.push(path);
        }
    }
    let mut lines = Vec::new();
    if !standing.is_empty() {
        lines.push(format!(
            "BREACH: it changed {} outside its contract. To undo: sdc revert {} --out-of-scope",
            names(&standing),
            plain(agent.id.as_str())
        ));
    }
    if !suspected.is_empty() {
        lines.push(format!(
            "Suspected breach: {} changed while its command ran, outside its contract. Was that its \
             command, or the user? Ask before undoing it.",
            names(&suspected)
        ));
    }
    if !undone.is_empty() {
        lines.push(format!("Breach, since put back: {}.", names(&undone)));
    }
    lines
}

fn denials(agent: &Agent) -> Option<String> {
    let verb = if agent.denials.listed.first()?.observed { "Would have been denied" } else { "Denied" };
    let details = agent.denials.listed.iter().take(3).map(|denial| {
        let first_sentence = denial.detail.split(". ").next().unwrap_or_default();
        format!("{}: {}", denial.code, plain(&clip(first_sentence, 140)))
    });
    Some(format!("{verb} {}: {}.", count(agent.denials.count, "call"), listing(details, agent.denials.count)))
}

fn name(path: &RepoPath) -> String {
    plain(&clip(path.as_str(), 120)).into_owned()
}

fn names(paths: &[&RepoPath]) -> String {
    listing(paths.iter().map(|path| name(path)), paths.len())
}

/// The first items, and how many more there are of `total`.
fn listing(items: impl Iterator<Item = String>, total: usize) -> String {
    let shown: Vec<_> = items.take(MOST).collect();
    match total.saturating_sub(shown.len()) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
