//! The files that a call names: kept before it runs, and looked at again when it has.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::notes::tell_of_breaches;
use super::patches::OpenPatch;
use crate::analysis::Workspace;
use crate::analysis::call::Call;
use crate::contract::Chain;
use crate::effect::{Action, Effect, Guard, Target};
use crate::engine::after::Review;
use crate::engine::binding::Held;
use crate::engine::notices;
use crate::engine::{Engine, Original, ToolCall};
use crate::history::{Asked, Author, Deed, Finished, History, Returned, Spelling, Writer};
use crate::ids::RepoPath;
use crate::journal::entry::{Change, Ending, FileState, Judged, Logged, Outcome};
use crate::json;
use crate::judge::{counted_files, judge_write};

impl Engine<'_> {
    /// Claims each file that a call names for writing, and returns them as they are now.
    pub(super) fn announce_named(
        &self,
        call: &ToolCall,
        action: &Action,
        held: &Held,
        author: &Author,
    ) -> Result<Vec<Change>> {
        let secrets = LazyCell::new(|| self.secrets(held));
        let is_secret = |target: &_| secrets.forbids(target);
        let history = self.history().withholding(&is_secret);
        let mut named = BTreeSet::new();
        let mut files = Vec::new();
        for target in counted_files(action) {
            if named.insert(&target.real) {
                files.push(target);
            }
        }
        let writer = self.writer_of(call, action, &files, held)?;
        let mut kept = Vec::new();
        for target in files {
            let before =
                if self.is_on_disk() { history.announce_write(&target.real, author, writer)? } else { None };
            kept.push(Change::new(RepoPath::of(&target.real, self.workspace.project()), before, None));
        }
        if writer == Writer::ShellLine && !kept.is_empty() && self.is_on_disk() {
            for effect in &action.effects {
                if let Effect::Read(source) = effect {
                    history.note_if_secret(&source.real)?;
                }
            }
        }
        Ok(kept)
    }

    /// What kind of call is about to claim `files`. A patch that can fail halfway is noted as open.
    fn writer_of(&self, call: &ToolCall, action: &Action, files: &[&Target], held: &Held) -> Result<Writer> {
        if call.call.shell_line().is_some() {
            return Ok(Writer::ShellLine);
        }
        let can_stop_halfway = action.effects.len() > 1 && self.is_on_disk();
        if can_stop_halfway && self.open_patch(&held.agent, call.reference(), files)? {
            return Ok(Writer::Patch);
        }
        Ok(Writer::FileTool)
    }

    /// Ends a call's claims, and returns the changes that are settled as its own.
    pub(super) fn finish_named(
        &self,
        review: &Review,
        held: &Held,
        author: &Author,
        returned: Returned,
    ) -> Result<Vec<Change>> {
        let secrets = LazyCell::new(|| self.secrets(held));
        let is_secret = |target: &_| secrets.forbids(target);
        let history = self.history().withholding(&is_secret);
        let project = self.workspace.project();
        let judged = review.start.as_ref().map_or(&[][..], |start| &start.kept);
        let mut unjudged = Vec::new();
        if let Some(action) = &review.unjudged
            && review.result.ending == Ending::Result
        {
            unjudged.extend(counted_files(action));
            unjudged.retain(|target| !judged.iter().any(|file| file.path.real(project) == target.real));
        }
        let patch = self.patch_of(review, held)?;
        if judged.is_empty() && unjudged.is_empty() {
            return Ok(Vec::new());
        }

        let original = review.result.output.map_or(Original::Unknown, |output| self.host.original(output));
        let asked = self.host.asked(&review.call.call, review.result.output);
        let text = if asked.is_some() { String::new() } else { text_of(&review.call.call) };
        let named: Vec<_> = judged.iter().filter_map(|file| file.before.clone()).collect();
        let read = review.start.as_ref().map_or_else(Vec::new, |start| only_read(start, project));
        let spelling = Spelling { text: &text, named: &named, read: &read };
        let deed = deed(review, returned, asked.as_ref(), &original, spelling);
        // A tool that was sent to another file has not touched the one that it was judged for.
        let was_diverted = !unjudged.is_empty() && review.call.call.shell_line().is_none();
        let mut files = Vec::new();
        for file in judged {
            let deed = match &patch {
                Some(patch) if review.result.ending == Ending::Error => patch.deed(&file.path),
                _ if was_diverted && asked.is_some() => Deed::Nothing,
                _ => deed,
            };
            files.push((file.path.real(project), file.before.clone(), deed));
        }
        for target in unjudged {
            files.push((target.real.clone(), as_it_was(&history, target, &original, &secrets)?, deed));
        }

        // What passed every link, or the user's prompt, is no breach.
        let may_breach = review.slip.is_some() || held.chain.observes();
        let took = review.result.took;
        let began = returned.began.or(took.map(Returned::began_before));
        let mut changes = Vec::new();
        for (real, before, deed) in files {
            let breach = if may_breach { breach_of(&real, &self.workspace, held) } else { None };
            let steps =
                history.finish_write(&real, &Finished { author, deed, before, began, took, breach })?;
            changes.extend(steps.iter().map(|step| step.as_change(project)));
        }
        self.tell_of(&changes, held)?;
        Ok(changes)
    }

    /// Closes the note of a call that has returned, if [`Self::writer_of`] can have made one.
    fn patch_of(&self, review: &Review, held: &Held) -> Result<Option<OpenPatch>> {
        let Some(start) = &review.start else { return Ok(None) };
        match &start.call.id {
            Some(call) if start.command.is_none() && start.effects.len() > 1 => {
                self.close_patch(&held.agent, call)
            }
            _ => Ok(None),
        }
    }

    /// Tells an agent and the user of the breaches among its changes.
    pub(super) fn tell_of(&self, changes: &[Change], held: &Held) -> Result<()> {
        tell_of_breaches(&self.journal, &self.workspace, &held.agent, &held.chain, changes)?;
        notices::of_breaches(&self.journal, std::slice::from_ref(&held.agent), changes)
    }
}

/// The code of the term that a change to the file at `real` breaks.
pub(super) fn breach_of(real: &Path, workspace: &Workspace, held: &Held) -> Option<String> {
    judge_write(&workspace.changed_file(real), "", &held.chain).err().map(|denial| denial.code.to_string())
}

/// What a call that has returned can have done to a file that it named.
fn deed<'a>(
    review: &Review,
    returned: Returned,
    asked: Option<&'a Asked>,
    original: &'a Original,
    spelling: Spelling<'a>,
) -> Deed<'a> {
    let is_command = review.call.call.shell_line().is_some();
    if returned.was_witnessed || (!is_command && review.result.ending == Ending::Error) {
        return Deed::Nothing;
    }
    let original = match original {
        Original::Content(text) => Some(text.as_str()),
        Original::Absent | Original::Unknown => None,
    };
    match asked {
        Some(asked) => Deed::Exactly { asked, original },
        None if review.result.outcome == Outcome::Failed => Deed::Attempted,
        None => Deed::Unstated(spelling),
    }
}

/// The files that a call read and did not write.
fn only_read(start: &Judged, project: &Path) -> Vec<PathBuf> {
    let mut read = Vec::new();
    for effect in &start.effects {
        if let Logged::Read(path) = effect
            && !start.kept.iter().any(|written| written.path == *path)
        {
            read.push(path.real(project));
        }
    }
    read
}

/// A call's shell line, or else every string in its arguments.
fn text_of(call: &Call) -> String {
    if let Some(line) = call.shell_line() {
        return line.command.clone();
    }
    let arguments = serde_json::from_str(call.arguments).unwrap_or_default();
    json::strings(&arguments).join("\n")
}

/// What a file held before a call that sdc did not see naming it, as far as the host says.
fn as_it_was(
    history: &History,
    target: &Target,
    original: &Original,
    secrets: &Chain,
) -> Result<Option<FileState>> {
    let mode = FileState::mode_at(&target.real);
    Ok(match original {
        Original::Content(text) if !secrets.forbids(target) => {
            Some(history.kept().put(text.as_bytes(), mode)?)
        }
        Original::Absent => None,
        Original::Content(_) | Original::Unknown => {
            Some(FileState { mode, sha256: None, stamp: Some("unknown".into()) })
        }
    })
}
