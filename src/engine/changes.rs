//! Keeps what calls may change, records what they did change, and tells an agent of its breaches.

use std::collections::BTreeSet;

use anyhow::Result;

use super::after::Review;
use super::binding::Held;
use super::{Engine, Original, Stop};
use crate::analysis::call::Work;
use crate::contract::Chain;
use crate::effect::{Action, Guard};
use crate::history::{Finding, Kept, Watch};
use crate::ids::{AgentId, CallId, RepoPath};
use crate::journal::Mask;
use crate::journal::entry::{Change, Ending, Entry, Fact, FileState, Judged, Observed, Outcome};
use crate::journal::store::Session;
use crate::judge::{counted_files, judge_write};
use crate::text::{clip, plain};

/// Files that a note of a breach names.
const NAMED: usize = 10;

/// What was seen when a call ended.
#[derive(Default)]
pub(super) struct Seen {
    /// The changes to the files that it named.
    pub changes: Vec<Change>,
    /// What could not be seen. The user is told.
    pub warnings: Vec<String>,
}

/// When the tree is compared.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Always,
    /// Only if a subagent's unknown command is running.
    IfWatched,
}

/// Picks, by call and agent, the calls that end with a comparison.
type IsEnding<'a> = &'a dyn Fn(&CallId, &AgentId) -> bool;

impl Engine<'_> {
    /// Keeps what a call that was let through may change: the files that it names, and for an
    /// unknown command the whole tree. Returns warnings.
    pub(super) fn keep_before(
        &self,
        action: &Action,
        held: &Held,
        judged: &mut Judged,
    ) -> Result<Vec<String>> {
        let kept = self.journal.session_on_disk().map(Kept::of);
        let mut seen = BTreeSet::new();
        let secrets = std::cell::LazyCell::new(|| self.secrets(held));
        for target in counted_files(action) {
            if seen.insert(&target.real) {
                let before = match &kept {
                    Some(kept) => kept.capture(&target.real, !secrets.forbids(target))?,
                    None => None,
                };
                judged.kept.push(Change::new(
                    RepoPath::of(&target.real, self.workspace.project()),
                    before,
                    None,
                ));
            }
        }
        if action.unknown().is_some() && held.binding.is_some() {
            return Ok(self.observe(held, Look::Always, &|_, _| false));
        }
        Ok(Vec::new())
    }

    pub(super) fn changes_after(&self, review: &Review, held: &Held) -> Result<Seen> {
        let mut seen = Seen::default();
        let Some(session) = self.journal.session_on_disk() else { return Ok(seen) };
        let start = review.start.as_ref();
        let was_watched = held.binding.is_some() && start.is_some_and(|start| start.unknown().is_some());
        if was_watched || matches!(review.call.call.work, Work::Poll) {
            let id = review.call.reference().id;
            let has_ended = review.outcome != Outcome::Background;
            seen.warnings =
                self.observe(held, Look::IfWatched, &|call, _| has_ended && Some(call) == id.as_ref());
        }
        // The kernel layer records what a confined command changes.
        let was_confined = start.is_some_and(|start| start.tag.is_some()) && review.slip.is_none();
        if !was_confined {
            seen.changes = self.named_changes(session, review, held)?;
            // What passed every link, or the user's prompt, is no breach.
            if review.slip.is_some() || held.chain.observes() {
                self.mark_breaches(&held.agent, &mut seen.changes, &held.chain)?;
            }
        }
        Ok(seen)
    }

    pub(super) fn changes_at_stop(&self, held: &Held, stop: &Stop) -> Vec<String> {
        if held.binding.is_none() {
            return Vec::new();
        }
        self.observe(held, Look::IfWatched, &|_, agent| *agent == held.agent && !stop.commands_go_on)
    }

    pub(super) fn changes_at_end_of(&self, calls: &[CallId], held: &Held) -> Vec<String> {
        self.observe(held, Look::IfWatched, &|call, _| calls.contains(call))
    }

    pub(super) fn changes_at_session_end(&self, held: &Held) -> Vec<String> {
        self.observe(held, Look::IfWatched, &|_, _| true)
    }

    /// The changes to the files that the call named.
    fn named_changes(&self, session: &Session, review: &Review, held: &Held) -> Result<Vec<Change>> {
        let kept = Kept::of(session);
        let project = self.workspace.project();
        let secrets = std::cell::LazyCell::new(|| self.secrets(held));
        let mut files = review.start.as_ref().map(|start| start.kept.clone()).unwrap_or_default();
        // Nothing was kept of a file that the call was not seen to name, unless the host says what it held.
        if let Some(action) = &review.unjudged
            && review.result.ending == Ending::Result
        {
            for target in counted_files(action) {
                let path = RepoPath::of(&target.real, project);
                if files.iter().any(|file| file.path == path) {
                    continue;
                }
                let mode = kept.capture(&target.real, false)?.map_or(0o100_644, |now| now.mode);
                let before = match review.result.output.map(|output| self.host.original(output)) {
                    Some(Original::Content(content)) if !secrets.forbids(target) => {
                        Some(kept.put(content.as_bytes(), mode)?)
                    }
                    Some(Original::Absent) => None,
                    _ => Some(FileState { mode, sha256: None, stamp: Some("unknown".into()) }),
                };
                files.push(Change::new(path, before, None));
            }
        }
        let mut changes = Vec::new();
        for file in files {
            let target = self.workspace.link_target(&file.path.real(project));
            if !FileState::holds(file.before.as_ref(), &target.real) {
                let after = kept.capture(&target.real, !secrets.forbids(&target))?;
                changes.push(Change { after, ..file });
            }
        }
        Ok(changes)
    }

    /// A chain whose `forbid` says which files' content is never copied.
    fn secrets(&self, held: &Held) -> Chain {
        let mut chain = held.chain.clone();
        if held.binding.is_none() {
            chain.links.extend(self.standing().links_for(""));
        }
        chain
    }

    /// What any agent of the session may not read is not copied for another's sake.
    fn everyones_secrets(&self, held: &Held) -> Chain {
        let mut all = self.secrets(held);
        for binding in self.journal.bindings().unwrap_or_default() {
            let Ok(chain) = self.chain_of(&binding) else { continue };
            for link in chain.links {
                if link.terms.forbid_paths() && !all.links.contains(&link) {
                    all.links.push(link);
                }
            }
        }
        all
    }

    /// Looks at the caller's checkout. A failure refuses nothing, and is returned as a warning.
    fn observe(&self, held: &Held, look: Look, is_ending: IsEnding) -> Vec<String> {
        let Some(session) = self.journal.session_on_disk() else { return Vec::new() };
        if look == Look::IfWatched && !Watch::exists(session) {
            return Vec::new();
        }
        match self.compare(session, held, look, is_ending) {
            Ok(()) => Vec::new(),
            Err(error) => vec![format!("changes were not observed: {error:#}")],
        }
    }

    fn compare(&self, session: &Session, held: &Held, look: Look, is_ending: IsEnding) -> Result<()> {
        let secrets = std::cell::LazyCell::new(|| self.everyones_secrets(held));
        let is_secret = |target: &_| secrets.forbids(target);
        let watch = Watch::lock(session, &self.workspace, &is_secret)?;
        let Some(Finding { mut changes, candidates, call, command }) =
            watch.look(look == Look::Always, is_ending)?
        else {
            return Ok(());
        };
        let [author] = candidates.as_slice() else {
            let contested = Fact::Observed(Observed { call, command, changes, candidates });
            return self.journal.lock()?.commit(Entry::new(&AgentId::main(), contested), &Mask::default());
        };
        let Some(binding) = self.journal.binding(author)? else { return Ok(()) };
        let chain = self.chain_of(&binding)?;
        self.mark_breaches(author, &mut changes, &chain)?;

        let mut locked = self.journal.lock()?;
        // Files that a script wrote count towards `max_files` too.
        if let Some(mut tally) = self.journal.tally(author)? {
            tally.files.extend(changes.iter().map(|change| change.path.clone()));
            locked.save_tally(author, &tally)?;
        }
        let observed = Fact::Observed(Observed { call, command, changes, candidates: Vec::new() });
        locked.commit(Entry::new(author, observed).under(&chain), &Mask::of(&chain))
    }

    /// Marks the changes that break the chain, and leaves their agent a note of those that are enforced.
    fn mark_breaches(&self, agent: &AgentId, changes: &mut [Change], chain: &Chain) -> Result<()> {
        let enforced = chain.enforced();
        let mut told = Vec::new();
        for change in changes {
            let target = self.workspace.side_effect(&change.path.real(self.workspace.project()));
            change.breach = judge_write(&target, "", chain).err().map(|denial| denial.code.into());
            if !enforced.may_write(&target) {
                told.push(change.path.as_str());
            }
        }
        let Some(first) = told.first() else { return Ok(()) };
        let mut names: Vec<_> =
            told.iter().take(NAMED).map(|path| plain(&clip(path, 200)).into_owned()).collect();
        if told.len() > NAMED {
            names.push(format!("{} more files", told.len() - NAMED));
        }
        let note = format!(
            "sdc: BREACH: your command changed {}, outside your contract.\nRun `sdc revert {} --out-of-scope` to put that back. \
             Do not use git for it, which could lose others' uncommitted work. Then mention this in your report.",
            names.join(", "),
            shlex::try_quote(agent.as_str()).unwrap_or_default(),
        );
        self.journal.post(agent, first, &note)
    }
}
