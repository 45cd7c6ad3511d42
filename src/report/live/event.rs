//! An entry of the log, in a few words.

use std::fmt;

use crate::engine::story::Story;
use crate::ids::{AgentId, SessionId};
use crate::journal::entry::{
    Change, Dated, Entry, Fact, Finished, Judged, Logged, Objection, Outcome, Profile, RefMove, Ruling,
    Source,
};
use crate::report::status::Tone;
use crate::text::plain;

/// Files that one event names.
const NAMED: usize = 10;

/// Something that happened to an agent. Its texts are as the agent wrote them, and not yet safe to show.
#[derive(Clone, Debug)]
pub struct Event {
    pub ts: String,
    pub session: SessionId,
    pub agent: AgentId,
    pub kind: Kind,
    /// The code of the term that it is about, if any.
    pub code: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Started,
    Bound,
    Call,
    Returned,
    Changed,
    /// Files were changed by no agent.
    Outside,
    /// Branches, stashes or worktrees were moved.
    Git,
    SentBack,
    Ended,
    Asked,
    Granted,
    Reverted,
    Warning,
    Denied,
    WouldDeny,
    Unmet,
    /// sdc could not see what a command changed.
    Unseen,
    Breach,
    /// A breach that is inferred from when a command ran.
    Suspected,
    Flagged,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Bound => "bound",
            Self::Call => "call",
            Self::Returned => "returned",
            Self::Changed => "changed",
            Self::Outside => "outside",
            Self::Git => "git",
            Self::SentBack => "sent-back",
            Self::Ended => "ended",
            Self::Asked => "asked",
            Self::Granted => "granted",
            Self::Reverted => "reverted",
            Self::Warning => "warning",
            Self::Denied => "denied",
            Self::WouldDeny => "would-deny",
            Self::Unmet => "unmet",
            Self::Unseen => "unseen",
            Self::Breach => "breach",
            Self::Suspected => "breach?",
            Self::Flagged => "flagged",
        }
    }

    /// How it stands out in the feed, unless it is routine and stays out of that.
    pub fn tone(self) -> Option<Tone> {
        match self {
            Self::Started
            | Self::Bound
            | Self::Call
            | Self::Returned
            | Self::Changed
            | Self::Outside
            | Self::Git
            | Self::SentBack
            | Self::Ended => None,
            Self::Asked | Self::Granted | Self::Reverted | Self::Warning => Some(Tone::Plain),
            Self::Denied | Self::WouldDeny | Self::Unmet | Self::Unseen => Some(Tone::Warning),
            Self::Breach | Self::Suspected | Self::Flagged => Some(Tone::Alarm),
        }
    }
}

/// The events of one entry, as they are put together.
struct Events<'a> {
    dated: &'a Dated,
    session: &'a SessionId,
    all: Vec<Event>,
}

impl Event {
    /// What an entry says. Most say one thing.
    pub fn all_of(dated: &Dated, session: &SessionId) -> Vec<Self> {
        let mut events = Events { dated, session, all: Vec::new() };
        events.add_entry(&dated.entry);
        events.all
    }

    pub fn is_routine(&self) -> bool {
        self.kind.tone().is_none()
    }
}

impl Events<'_> {
    fn add(&mut self, kind: Kind, detail: impl Into<String>) {
        self.add_coded(kind, String::new(), detail.into());
    }

    fn add_objection(&mut self, kind: Kind, objection: &Objection) {
        self.add_coded(kind, objection.code.to_string(), objection.detail.replace('\n', " "));
    }

    fn add_coded(&mut self, kind: Kind, code: String, detail: String) {
        let agent = self.dated.entry.agent.clone();
        self.all.push(Event {
            ts: self.dated.ts.clone(),
            session: self.session.clone(),
            agent,
            kind,
            code,
            detail,
        });
    }

    fn add_entry(&mut self, entry: &Entry) {
        match &entry.fact {
            Fact::SessionStarted { .. } => self.add(Kind::Started, "the session"),
            Fact::SessionEnded { .. } => self.add(Kind::Ended, "the session"),
            Fact::AgentStarted { profile: Some(profile), .. } => self.add(Kind::Started, &profile.agent_type),
            Fact::AgentStarted { profile: None, .. } => self.add(Kind::Started, "again"),
            Fact::Bound { profile } => self.add(Kind::Bound, task_and_terms(profile)),
            Fact::Granted { grant, .. } => self.add(Kind::Granted, grant.to_string()),
            Fact::RefsMoved { moves, .. } => {
                let moves: Vec<_> = moves.iter().take(NAMED).map(RefMove::describe).collect();
                self.add(Kind::Git, moves.join("; "));
            }
            Fact::NotSeen(unseen) => {
                let command = unseen.command.as_deref().unwrap_or("a command");
                self.add(Kind::Unseen, format!("what `{command}` changed: {}", unseen.reason));
            }
            Fact::Outside { changes } => {
                self.add(Kind::Outside, format!("{} changed", names(changes.iter())))
            }
            Fact::Judged(judged) => self.add_ruling(&judged.ruling, call_in_words(judged)),
            Fact::Validated { tool, ruling } => self.add_ruling(ruling, tool.clone()),
            Fact::KernelRefused { objection, .. } => self.add_objection(Kind::Denied, objection),
            Fact::Finished(finished) => self.add_finished(finished),
            Fact::Stopped { outcome, ruling, .. } => self.add_stop(*outcome, ruling),
            Fact::Reverted { target, changes, .. } => {
                self.add(Kind::Reverted, format!("{} of agent {target}", names(changes.iter())));
            }
            fact => self.add_changes(fact.changes()),
        }
        for warning in &entry.warnings {
            self.add(Kind::Warning, warning);
        }
    }

    fn add_ruling(&mut self, ruling: &Ruling, call: String) {
        match ruling {
            Ruling::Allowed => self.add(Kind::Call, call),
            Ruling::Asked(objection) => self.add_objection(Kind::Asked, objection),
            Ruling::Denied(objection) => self.add_objection(Kind::Denied, objection),
            Ruling::Observed(objection) => self.add_objection(Kind::WouldDeny, objection),
        }
    }

    fn add_finished(&mut self, finished: &Finished) {
        if let Some(flag) = &finished.flag {
            self.add(Kind::Flagged, flag);
        }
        self.add_changes(&finished.changes);
        if self.all.is_empty() {
            self.add(
                Kind::Returned,
                format!("{}: {}", finished.call.tool, outcome_in_words(finished.outcome)),
            );
        }
    }

    fn add_stop(&mut self, outcome: Outcome, ruling: &Ruling) {
        match (outcome, ruling.denial()) {
            (Outcome::Retry, Some(objection)) => self.add_objection(Kind::SentBack, objection),
            (_, Some(objection)) => {
                self.add_objection(Kind::Unmet, objection);
                self.add(Kind::Ended, outcome_in_words(outcome));
            }
            (_, None) => self.add(Kind::Ended, outcome_in_words(outcome)),
        }
    }

    fn add_changes(&mut self, changes: &[Change]) {
        let (breaches, others): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.breach.is_some());
        let (kind, doubt) = match &self.dated.entry.fact {
            Fact::Observed(observed) if !observed.candidates.is_empty() => {
                let candidates: Vec<_> = observed.candidates.iter().map(AgentId::as_str).collect();
                (Kind::Suspected, format!(" (inferred; by one of {})", candidates.join(", ")))
            }
            Fact::Observed(_) => (Kind::Suspected, " (inferred)".into()),
            _ if changes.iter().any(|change| change.source == Some(Source::Observed)) => {
                (Kind::Suspected, " (inferred)".into())
            }
            _ => (Kind::Breach, String::new()),
        };
        if !others.is_empty() {
            self.add(Kind::Changed, names(others.into_iter()) + &doubt);
        }
        if let Some(code) = breaches.first().and_then(|change| change.breach.as_ref()) {
            self.add_coded(kind, code.to_string(), format!("changed {}{doubt}", names(breaches.into_iter())));
        }
    }
}

/// The line for a pipe: time, session, agent, what happened, and the rest.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { ts, session, agent, kind, code, detail } = self;
        let code = if code.is_empty() { String::new() } else { format!("{code}: ") };
        f.write_str(&plain(&format!("{ts} {session} {agent} {} {code}{detail}", kind.word())))
    }
}

/// `Bash pytest -q`, `Edit src/a.py`.
pub fn call_in_words(judged: &Judged) -> String {
    let path = || judged.effects.iter().find_map(Logged::path).map(|path| path.as_str());
    match judged.command.as_deref().or_else(path) {
        Some(subject) => {
            format!("{} {}", judged.call.tool, subject.split_whitespace().collect::<Vec<_>>().join(" "))
        }
        None => judged.call.tool.clone(),
    }
}

/// What a person knows an agent by: its name, its task, its type, or failing those its id.
pub fn label(story: &Story, id: &AgentId) -> String {
    let Some(Profile { name, task, agent_type, .. }) = story.agent(id).map(|agent| &agent.profile) else {
        return id.to_string();
    };
    match name {
        _ if id.is_main() => id.to_string(),
        Some(name) if !task.is_empty() => format!("{name}: {task}"),
        Some(name) => name.clone(),
        None if !task.is_empty() => task.clone(),
        None if !agent_type.is_empty() => agent_type.clone(),
        None => id.to_string(),
    }
}

fn outcome_in_words(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Failed => "failed",
        Outcome::Background => "goes on in the background",
        Outcome::Refused => "refused",
        Outcome::Interrupted => "interrupted",
        Outcome::Killed => "killed",
        Outcome::Ok | Outcome::Retry | Outcome::Confined | Outcome::Other => "done",
    }
}

fn task_and_terms(profile: &Profile) -> String {
    let terms: Vec<_> = profile.links.iter().flat_map(|link| link.terms.lines()).collect();
    let terms = if terms.is_empty() { "no terms".into() } else { terms.join("; ") };
    format!("{} ({terms})", profile.task).trim_start().into()
}

fn names<'a>(changes: impl ExactSizeIterator<Item = &'a Change>) -> String {
    let more = changes.len().saturating_sub(NAMED);
    let named = changes.take(NAMED).map(|change| change.path.as_str()).collect::<Vec<_>>().join(", ");
    if more == 0 { named } else { format!("{named} and {more} more") }
}
