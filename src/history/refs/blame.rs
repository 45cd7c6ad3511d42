//! Says which of the open calls made a move.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::steps::{MIRRORS, Step};
use crate::effect::Aim;
use crate::ids::{AgentId, CallId, SessionId};
use crate::journal::entry::{RefKind, RefMove};

/// A host ends a command in the foreground before this, so one that is still open was left by a crash.
const FOREGROUND_LASTS: Duration = Duration::from_secs(15 * 60);
/// After this a call is forgotten.
const LAPSES: Duration = Duration::from_secs(12 * 60 * 60);
/// Fetched refs that are recorded for one call. The next fetch brings any of them back.
const FETCHES: usize = 50;

/// A call that may move refs, from when it is let through until it ends.
#[derive(Serialize, Deserialize)]
pub struct OpenCall {
    pub session: SessionId,
    pub agent: AgentId,
    pub call: CallId,
    pub tool: String,
    /// The top of the agent's checkout.
    #[serde(with = "crate::text::path")]
    pub checkout: PathBuf,
    pub aims: Vec<Aim>,
    /// Whether it does things that its text does not show.
    pub is_unknown: bool,
    /// Whether more commands follow its `git worktree`, so that its failure says nothing of that one.
    #[serde(default)]
    pub goes_on_after_worktree: bool,
    pub started: SystemTime,
    pub presence: Presence,
    /// What it has moved that is not in its session's log yet.
    pub moves: Vec<RefMove>,
}

/// How likely a call is to be at work, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Presence {
    /// Its agent has gone on to another call, as it does when the user refuses one.
    Doubtful,
    Background,
    Foreground,
}

/// How well a call accounts for a move, the worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It may have done anything, though not as a rule there.
    Elsewhere,
    /// It may have done anything.
    Possible,
    /// One of its git commands does such a thing.
    Aimed,
    /// One of them has this very commit's message.
    Exact,
}

impl OpenCall {
    pub(super) fn has_lapsed(&self) -> bool {
        self.age() > LAPSES
    }

    fn age(&self) -> Duration {
        self.started.elapsed().unwrap_or_default()
    }

    /// Takes note that it has just ended, which shows that it ran.
    pub fn returns(&mut self) {
        self.presence = Presence::Foreground;
        self.started = SystemTime::now();
    }

    pub fn is_doubtful(&self) -> bool {
        match self.presence {
            Presence::Doubtful => true,
            Presence::Foreground => self.age() > FOREGROUND_LASTS,
            Presence::Background => false,
        }
    }

    fn fit(&self, step: &Step) -> Option<Fit> {
        if let Some(aimed) = self.aims.iter().filter_map(|aim| self.fit_of_aim(aim, step)).max() {
            return Some(aimed);
        }
        // An editor fetches whenever it likes.
        if !self.is_unknown || step.moved.kind == RefKind::Fetched {
            return None;
        }
        match &step.checkout {
            Some(checkout) if *checkout != self.checkout => (!step.is_routine).then_some(Fit::Elsewhere),
            _ => Some(Fit::Possible),
        }
    }

    fn fit_of_aim(&self, aim: &Aim, step: &Step) -> Option<Fit> {
        let moved = &step.moved;
        let is_in = |checkout: &Path| step.checkout.as_ref().is_none_or(|own| own == checkout);
        let is_mirror = moved.kind == RefKind::Ref && moved.name.starts_with(MIRRORS);
        let fits = match (aim, moved.kind) {
            (Aim::Commit { checkout, subject }, _) if is_in(checkout) && !moved.commits.is_empty() => {
                let has = |subject: &String| {
                    moved.commits.iter().any(|made| Aim::subject_of(&made.subject) == *subject)
                };
                if subject.as_ref().is_some_and(has) {
                    return Some(Fit::Exact);
                }
                // A hook may have reworded it.
                subject.is_none() || self.is_unknown
            }
            _ if !moved.commits.is_empty() => false,
            (Aim::Head(checkout), RefKind::Head) => is_in(checkout),
            (Aim::Head(checkout), RefKind::Ref) => {
                step.checkout.as_ref() == Some(checkout) && moved.from.is_some()
            }
            (Aim::Named(name), RefKind::Ref) => {
                let short = moved.name.splitn(3, '/').last();
                moved.name == *name || short == Some(name)
            }
            (Aim::Fetch, RefKind::Ref) => is_mirror || is_new_tag(moved),
            (Aim::Push, RefKind::Ref) => is_mirror,
            (Aim::Fetch, RefKind::Fetched) | (Aim::Push, RefKind::Pushed) => true,
            (Aim::Stash, RefKind::Stash) => true,
            (Aim::Worktree(top), RefKind::Worktree) => step.checkout.as_ref() == Some(top),
            (Aim::Prune, RefKind::Worktree) => moved.to.is_none(),
            _ => false,
        };
        fits.then_some(Fit::Aimed)
    }

    /// The kind of a move that only the call's own commands can tell.
    fn kind_of(&self, moved: &RefMove) -> RefKind {
        let is_mirror = moved.name.starts_with(MIRRORS);
        let is_named =
            self.aims.iter().any(|aim| matches!(aim, Aim::Named(name) if moved.name.ends_with(name)));
        match moved.kind {
            RefKind::Ref if is_named && !is_mirror => RefKind::Ref,
            RefKind::Ref if is_mirror && self.aims.contains(&Aim::Push) => RefKind::Pushed,
            RefKind::Ref if (is_mirror || is_new_tag(moved)) && self.aims.contains(&Aim::Fetch) => {
                RefKind::Fetched
            }
            kind => kind,
        }
    }
}

fn is_new_tag(moved: &RefMove) -> bool {
    moved.from.is_none() && moved.name.starts_with("refs/tags/")
}

/// Gives the step to the call that accounts for it best. Of several that do so equally, each gets
/// it as inferred.
pub fn assign(step: &Step, calls: &mut [OpenCall]) {
    let standing = |call: &OpenCall| Some((!call.is_doubtful(), call.fit(step)?, call.presence));
    let standings: Vec<_> = calls.iter().map(standing).collect();
    let Some(best @ (_, fit, _)) = standings.iter().flatten().max().copied() else { return };
    let mut chosen: Vec<&mut OpenCall> = Vec::new();
    for (call, standing) in calls.iter_mut().zip(standings) {
        let has_agent = chosen.iter().any(|other| other.session == call.session && other.agent == call.agent);
        if standing == Some(best) && !has_agent {
            chosen.push(call);
        }
    }
    let inferred = fit < Fit::Aimed || chosen.len() > 1;
    for call in chosen {
        let kind = call.kind_of(&step.moved);
        if kind != RefKind::Fetched || call.moves.len() < FETCHES {
            call.moves.push(RefMove { kind, inferred, ..step.moved.clone() });
        }
    }
}
