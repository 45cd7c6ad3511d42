//! What the engine leaves for the shell prefix: whose command a line is, and what to do with it.
//!
//! A tag on the command names its ticket. But a tag rewrites the call, which the user sees in a prompt,
//! and only one hook's rewriting counts. So a command that is only timed has none, and its ticket is
//! named after its text, unless another with that text is waiting.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::assignment::{Assignment, Foreseen};
use super::binding::Held;
use super::{Engine, Tag, ToolCall};
use crate::analysis::Workspace;
use crate::contract::{Holder, Link, Secret, Source};
use crate::effect::Action;
use crate::files;
use crate::history::Author;
use crate::ids::{AgentId, CallId, SessionId};
use crate::journal::entry::{Judged, Outcome};
use crate::journal::store::{Sealed, Session, Store};
use crate::journal::{Journal, Mask};

/// How long a background command may take to start, after the host has said that it did.
const START_WAIT: Duration = Duration::from_secs(2);
/// How long a ticket outlasts a session that crashed.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// What the shell prefix does with a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Duty {
    /// Says when it ran.
    Time,
    /// Records what it changes, or failing that times it.
    Witness,
    /// Records what it changes, and refuses what breaks its contract.
    #[default]
    Confine,
}

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    session: SessionId,
    agent: AgentId,
    call: CallId,
    /// The SHA-256 of the one command that it is for.
    command: String,
    /// That command as the log has it.
    #[serde(default)]
    logged: Option<String>,
    #[serde(with = "crate::text::path")]
    project: PathBuf,
    #[serde(with = "crate::text::path")]
    checkout: PathBuf,
    links: Vec<Link>,
    #[serde(default)]
    duty: Duty,
    #[serde(default)]
    foreseen: Foreseen,
}

impl Engine<'_> {
    /// Whether the shell prefix will be asked to have the kernel show what this call changes.
    pub(super) fn will_witness(&self, call: &ToolCall, action: &Action, held: &Held) -> bool {
        matches!(self.duty(call, action, held), Some(Duty::Witness | Duty::Confine))
    }

    fn duty(&self, call: &ToolCall, action: &Action, held: &Held) -> Option<Duty> {
        if !call.call.shell_line()?.passes_prefix || call.id.is_none() {
            return None;
        }
        let prefix = self.setting.prefix;
        let is_subagent = held.binding.is_some();
        // sdc's own commands need the key, and have been judged.
        let runs_sdc = action.unknown().is_none()
            && action.commands().any(|command| command.words.first().is_some_and(|program| program == "sdc"));
        if prefix.confines && !runs_sdc {
            let chain = held.chain.enforced();
            // The policy's `[main]` is a guide rail, and a contract for the session a wall.
            let is_held = is_subagent || chain.links.iter().any(|link| link.source == Source::Session);
            if is_held && chain.restricts() {
                return Some(Duty::Confine);
            }
        }
        let may_write = action.unknown().is_some() || crate::judge::counted_files(action).next().is_some();
        if prefix.witnesses && is_subagent && !runs_sdc {
            Some(Duty::Witness)
        } else if prefix.times && may_write {
            Some(Duty::Time)
        } else {
            None
        }
    }

    /// Leaves a ticket if the shell prefix has something to do. Returns the tagged line, if it needs a tag.
    pub(super) fn tag(
        &self,
        call: &ToolCall,
        action: &Action,
        held: &Held,
        judged: &mut Judged,
    ) -> Result<Option<String>> {
        let (Some(duty), Some(line), Some(id), Some(session)) = (
            self.duty(call, action, held),
            call.call.shell_line(),
            &judged.call.id,
            self.journal.session_on_disk(),
        ) else {
            return Ok(None);
        };
        let mask = Mask::of(&held.chain).with_arguments(&action.texts);
        let ticket = Ticket {
            session: session.name.clone(),
            agent: held.agent.clone(),
            call: id.clone(),
            command: files::digest(line.command.as_bytes()),
            logged: judged.command.as_deref().map(|command| mask.command(command)),
            project: self.workspace.project().into(),
            checkout: self.workspace.checkout().into(),
            links: held.chain.links.clone(),
            duty,
            foreseen: Foreseen::of(action, self.workspace.project()),
        };
        let store = self.journal.store();
        let key = self.journal.key();
        if duty == Duty::Time && ticket.issue_untagged(store, key)? {
            return Ok(None);
        }
        let tag = ticket.issue(store, key)?;
        if tag.confines() {
            judged.tag = Some(tag.to_string());
        }
        Ok(Some(format!("{}{}", line.command, tag.comment())))
    }

    /// Whether a command that should have been confined has run without the kernel layer taking it on.
    pub(super) fn is_unconfined(&self, start: &Judged, outcome: Outcome) -> bool {
        let Some(tag) = &start.tag else { return false };
        let ticket = Ticket::file(self.journal.store(), tag).path;
        let began = Instant::now();
        while outcome == Outcome::Background && ticket.exists() && began.elapsed() < START_WAIT {
            std::thread::sleep(Duration::from_millis(10));
        }
        ticket.exists()
    }
}

impl Ticket {
    fn file(store: &Store, name: &str) -> Sealed {
        let place = format!("tags/{}", files::name(name));
        Sealed { path: store.root.join(&place), place }
    }

    pub fn is_waiting(store: &Store, tag: Tag) -> bool {
        Self::file(store, &tag.to_string()).path.exists()
    }

    /// Stores the ticket. Its tag follows from the call, so two installations of the hook agree on it.
    fn issue(&self, store: &Store, key: &Secret) -> Result<Tag> {
        let Self { session, agent, call, command, .. } = self;
        let digits = key.sign(&[format!("tag {session} {agent} {call} {command}").as_bytes()]);
        let mut tag = Tag::parse(&digits[..32]).context("no tag could be made")?;
        if self.duty != Duty::Confine {
            tag = tag.only_watched();
        }
        Self::file(store, &tag.to_string()).write(self, key)?;
        Ok(tag)
    }

    /// Stores the ticket under its command's digest. Returns false if another call's is there.
    fn issue_untagged(&self, store: &Store, key: &Secret) -> Result<bool> {
        let file = Self::file(store, &self.command);
        let bytes = file.seal(self, key)?;
        let opened = files::open(&file.path, File::options().write(true).create_new(true));
        match opened.and_then(|mut new| new.write_all(&bytes)) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let waiting = file.read::<Self>(key).ok().flatten();
                Ok(waiting.is_some_and(|other| other.agent == self.agent && other.call == self.call))
            }
            Err(error) => Err(error).with_context(|| format!("cannot write {}", file.path.display())),
        }
    }

    /// Uses up the ticket for `command`.
    pub fn redeem(store: &Store, tag: Option<Tag>, command: &str) -> Result<Assignment> {
        const USED: &str = "its tag is unknown, or has been used";
        let digest = files::digest(command.as_bytes());
        let file = Self::file(store, &tag.map_or_else(|| digest.clone(), |tag| tag.to_string()));
        let issued = file.path.metadata().and_then(|found| found.modified()).ok().context(USED)?;
        let ticket: Self = file.read(&store.key()?)?.context(USED)?;
        ensure!(ticket.command == digest, "its tag was made for another command");
        let is_recorded = match fs::remove_file(&file.path) {
            Ok(()) => true,
            Err(error) => {
                ensure!(error.kind() != ErrorKind::NotFound, USED);
                false
            }
        };

        let mut workspace = Workspace::new(&ticket.project);
        workspace.look_from(&ticket.checkout);
        let session = store.project(&workspace).session_named(ticket.session.clone());
        let journal = Journal::on_disk(session, Some(workspace.project()))?;
        let holder = if ticket.agent.is_main() { Holder::Main } else { Holder::Subagent };
        let chain = workspace.chain(holder, ticket.links);
        let author = Author {
            session: ticket.session,
            agent: ticket.agent,
            call: Some(ticket.call),
            command: ticket.logged,
        };
        let mut assignment = Assignment::new(journal, workspace, chain, author, ticket.duty);
        assignment.is_recorded = is_recorded;
        assignment.is_call = true;
        assignment.foreseen = ticket.foreseen;
        assignment.waited = age(issued);
        Ok(assignment)
    }

    /// Removes an agent's tickets for commands that never ran, and any that are long forgotten.
    pub fn withdraw(session: &Session, agent: &AgentId) -> Result<()> {
        let store = &session.project.store;
        for name in files::list(&store.root.join("tags"))? {
            let file = Self::file(store, &name);
            let ticket = file.peek::<Self>().ok().flatten();
            let is_its =
                ticket.is_some_and(|ticket| ticket.session == session.name && ticket.agent == *agent);
            let issued = file.path.metadata().and_then(|found| found.modified());
            if is_its || issued.is_ok_and(|issued| age(issued) > KEPT_FOR) {
                files::remove(&file.path)?;
            }
        }
        Ok(())
    }
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}
