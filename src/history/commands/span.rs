//! The time in which a command can have changed files, from all that is known of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Announced, Call, Closing, Command, Lifetime, remove_command};
use crate::history::store::absolute;
use crate::history::{Author, History, Moment, Scope};
use crate::ids::{RepoPath, SessionId};

/// How long the record of a command that is over is kept for an event that may still come.
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// The same for one whose checkout could not be compared, and may be at the next try.
const KEPT_UNCOMPARED_FOR: Duration = Duration::from_secs(10 * 60);

/// An unwatched command's time.
#[derive(Clone, Debug)]
pub struct Span {
    pub author: Author,
    pub checkout: RepoPath,
    /// None if the hook took the command for a known one.
    pub scope: Option<Scope>,
    pub start: Moment,
    /// None while it goes on.
    pub end: Option<Moment>,
    pub standing: Standing,
    pub moves_head: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It ran, and its agent waited for it.
    Foreground,
    /// It ran in the background, and came to an end by itself.
    Job,
    /// It runs in the background or was killed there, like a server.
    Lasting,
    /// It is running or waits for approval; its next event will tell.
    Unconfirmed,
    /// It will never have another event, so whether it ran at any given time is not known.
    Lost,
    /// The time after its end in which processes that it had started were alive, or may have been.
    LeftBehind,
}

impl Span {
    /// Whether it ended before a comparison that began at `compared`.
    pub(in crate::history) fn is_over_by(&self, compared: Option<Moment>) -> bool {
        self.end.is_some_and(|end| Some(end) < compared)
    }

    /// Whether its agent is under any term.
    pub(in crate::history) fn is_restricted(&self) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.links.iter().any(|link| link.terms.restrict()))
    }

    /// The span of a command that is about to be announced.
    pub(in crate::history) fn ahead_of(command: &Announced, checkout: &RepoPath) -> Self {
        Self {
            author: command.author.clone(),
            checkout: checkout.clone(),
            scope: Some(command.scope.clone()),
            // It has not run at any time so far.
            start: Moment(u64::MAX),
            end: None,
            standing: Standing::Unconfirmed,
            moves_head: command.moves_head,
        }
    }
}

impl History<'_> {
    /// The unwatched commands that can have made a change which no log has yet.
    pub(in crate::history) fn spans(&self) -> Result<Vec<Span>> {
        Ok(self.commands()?.iter().flat_map(|command| self.spans_of(command)).collect())
    }

    /// The commands that may have changed the workspace's checkout since it was last compared.
    pub fn uncompared(&self) -> Result<Vec<Author>> {
        let mut spans = self.spans()?;
        if !spans.is_empty() {
            let checkout = absolute(self.workspace.checkout());
            let last = self.last_compared()?;
            spans.retain(|span| span.checkout == checkout && !span.is_over_by(last));
        }
        Ok(spans.into_iter().map(|span| span.author).collect())
    }

    /// The checkouts in which commands of a session have run since they were last compared.
    pub fn uncompared_checkouts(&self, session: &SessionId) -> Result<BTreeSet<PathBuf>> {
        let mut spans = self.spans()?;
        let compared = self.last_comparisons()?;
        spans.retain(|span| span.author.session == *session && span.standing != Standing::Unconfirmed);
        spans.retain(|span| !span.is_over_by(compared.get(&span.checkout).copied()));
        Ok(spans.iter().map(|span| span.checkout.real(Path::new(""))).collect())
    }

    /// Records, once for each command that has run in `checkout`, that its changes were not looked for.
    pub fn comparison_failed(&self, checkout: &Path, cause: &str) -> Result<()> {
        let checkout = absolute(checkout);
        let last = self.last_comparisons()?.remove(&checkout);
        for command in self.commands()? {
            let is_unseen = |span: &Span| {
                span.checkout == checkout && span.standing != Standing::Unconfirmed && !span.is_over_by(last)
            };
            let Some(span) = self.spans_of(&command).into_iter().find(is_unseen) else { continue };
            if command.is_reported() {
                continue;
            }
            self.not_seen(&span.author, &format!("the checkout could not be compared: {cause}"))?;
            if let Some(call) = command.call {
                Call { is_reported: true, ..call }.write(&command.name)?;
            }
        }
        Ok(())
    }

    /// Removes the commands that ended before `accounted_for` says of their checkout.
    pub(in crate::history) fn retire_commands(
        &self,
        accounted_for: impl Fn(&RepoPath) -> Moment,
    ) -> Result<()> {
        let now = Moment::now();
        for command in self.commands()? {
            if command.run.as_ref().is_some_and(|run| run.ended.is_none()) {
                continue;
            }
            let last = self.spans_of(&command).into_iter().max_by_key(|span| (span.end.is_none(), span.end));
            let is_done = match last {
                Some(Span { end: None, .. }) => false,
                Some(Span { end: Some(end), checkout, .. }) => {
                    let patience = if command.is_reported() { KEPT_UNCOMPARED_FOR } else { KEPT_FOR };
                    end < now.minus(patience)
                        || (end < accounted_for(&checkout) && !self.may_return(&command))
                }
                None => !self.may_return(&command) || command.is_older_than(now.minus(KEPT_FOR)),
            };
            if is_done {
                remove_command(&command.name)?;
            }
        }
        Ok(())
    }

    /// Whether the host may still send the event that ends a command's call.
    fn may_return(&self, command: &Command) -> bool {
        match (&command.call, &command.run) {
            (Some(call), _) => {
                call.returned.is_none()
                    && call.closed.is_none()
                    && !self.has_moved_on(&call.author, call.announced)
            }
            (None, Some(run)) => !self.has_moved_on(&run.author, run.started),
            // The prefix has made its file, and not written to it yet.
            (None, None) => true,
        }
    }

    /// The command's own span, and then that of what it has left running.
    fn spans_of(&self, command: &Command) -> Vec<Span> {
        let Some(own) = self.span(command) else { return Vec::new() };
        let Some(run) = &command.run else { return vec![own] };
        let (Some((ended, _)), Some(children)) = (run.ended, run.children) else { return vec![own] };
        let left = Span { start: ended, end: children.gone, standing: Standing::LeftBehind, ..own.clone() };
        vec![own, left]
    }

    /// None if the command never ran, or none of its changes has to be inferred.
    fn span(&self, Command { call, run, .. }: &Command) -> Option<Span> {
        let (author, checkout) = match (call, run) {
            (_, Some(run)) if !run.is_inferred(call.is_some()) => return None,
            (Some(call), _) => (&call.author, &call.checkout),
            (None, Some(run)) => (&run.author, &run.checkout),
            (None, None) => return None,
        };
        let returned = call.as_ref().and_then(|call| call.returned);
        let lifetime = returned.map_or(Lifetime::Call, |returned| returned.lifetime);
        let closed = call.as_ref().and_then(|call| call.closed);
        let (start, ended) = match (run, returned) {
            (Some(run), _) if lifetime == Lifetime::Detached => (run.started, closed),
            (Some(run), _) => (run.started, run.ended),
            (None, Some(returned)) if lifetime == Lifetime::Call => {
                (returned.began, Some((returned.at, Closing::Finished)))
            }
            (None, Some(returned)) => (returned.began, closed),
            (None, None) => (call.as_ref()?.announced, closed),
        };
        let has_run = run.is_some() || returned.is_some();
        let standing = match (lifetime, ended.map(|(_, closing)| closing)) {
            // An agent that was killed and later resumed has moved on from a call that did run.
            (_, None | Some(Closing::Lost)) if !has_run && self.has_moved_on(author, start) => return None,
            (_, None) if !has_run => Standing::Unconfirmed,
            (_, Some(Closing::Lost)) => Standing::Lost,
            (Lifetime::Call | Lifetime::Inline, _) => Standing::Foreground,
            (Lifetime::Background, _) if matches!(closed, Some((_, Closing::Finished))) => Standing::Job,
            (Lifetime::Background | Lifetime::Detached, _) => Standing::Lasting,
        };
        Some(Span {
            author: author.clone(),
            checkout: checkout.clone(),
            scope: call.as_ref().map(|call| call.scope.clone()),
            start,
            end: ended.map(|(at, _)| at),
            standing,
            moves_head: call.as_ref().is_some_and(|call| call.moves_head),
        })
    }
}

impl Command {
    fn is_reported(&self) -> bool {
        self.call.as_ref().is_some_and(|call| call.is_reported)
    }

    fn is_older_than(&self, time: Moment) -> bool {
        let started = self.run.as_ref().map(|run| run.started);
        let announced = self.call.as_ref().map(|call| call.announced);
        started.max(announced).is_some_and(|last_news| last_news < time)
    }
}
