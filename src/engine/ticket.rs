//! What the engine leaves for the shell prefix: whose command a tag is, and the chain to hold it to.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::binding::Held;
use super::{Engine, Tag, ToolCall};
use crate::analysis::Workspace;
use crate::contract::{Chain, Holder, Link, Secret, Source};
use crate::effect::Action;
use crate::files;
use crate::ids::{AgentId, CallId, SessionId};
use crate::journal::Journal;
use crate::journal::entry::{CallRef, Judged, Outcome};
use crate::journal::store::{Sealed, Session, Store};

/// How long a background command may take to start, after the host has said that it did.
const START_WAIT: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    session: SessionId,
    agent: AgentId,
    call: CallId,
    /// The SHA-256 of the one command that it is for.
    command: String,
    #[serde(with = "crate::text::path")]
    project: PathBuf,
    #[serde(with = "crate::text::path")]
    checkout: PathBuf,
    links: Vec<Link>,
}

/// What a ticket said, once it is used up.
pub struct Redeemed {
    pub workspace: Workspace,
    pub chain: Chain,
    pub agent: AgentId,
    pub call: CallRef,
    /// None if the state cannot be written, as in the host's own sandbox.
    pub journal: Option<Journal>,
}

impl Engine<'_> {
    /// Tags a restricted agent's command for the kernel layer, if that is on, and returns the tagged line.
    pub(super) fn tag(
        &self,
        call: &ToolCall,
        action: &Action,
        held: &Held,
        judged: &mut Judged,
    ) -> Result<Option<String>> {
        let (Some(line), Some(id), Some(session)) =
            (call.call.shell_line(), &judged.call.id, self.journal.session_on_disk())
        else {
            return Ok(None);
        };
        if !self.setting.confines || !line.passes_prefix {
            return Ok(None);
        }
        let chain = held.chain.enforced();
        // The policy's `[main]` is a guide rail, and a contract for the session a wall.
        let is_held = held.binding.is_some() || chain.links.iter().any(|link| link.source == Source::Session);
        // sdc's own commands need the key, and have been judged.
        let runs_sdc =
            action.unknown().is_none() && action.commands().any(|command| command.text.starts_with("sdc "));
        if !is_held || !chain.restricts() || runs_sdc {
            return Ok(None);
        }
        let ticket = Ticket {
            session: session.name.clone(),
            agent: held.agent.clone(),
            call: id.clone(),
            command: files::digest(line.command.as_bytes()),
            project: self.workspace.project().into(),
            checkout: self.workspace.checkout().into(),
            links: chain.links.clone(),
        };
        let tag = ticket.issue(self.journal.store(), self.journal.key())?;
        judged.tag = Some(tag.to_string());
        Ok(Some(format!("{}{}", line.command, tag.comment())))
    }

    /// Whether a tagged command has run without the kernel layer taking it on.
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
    pub fn file(store: &Store, tag: &str) -> Sealed {
        let place = format!("tags/{}", files::name(tag));
        Sealed { path: store.root.join(&place), place }
    }

    /// Stores the ticket. Its tag follows from the call, so two installations of the hook agree on it.
    fn issue(&self, store: &Store, key: &Secret) -> Result<Tag> {
        let Self { session, agent, call, command, .. } = self;
        let digits = key.sign(&[format!("tag {session} {agent} {call} {command}").as_bytes()]);
        let tag = Tag::parse(&digits[..32]).context("no tag could be made")?;
        Self::file(store, &tag.to_string()).write(self, key)?;
        Ok(tag)
    }

    /// Uses up the ticket for `command`.
    pub fn redeem(store: &Store, tag: Tag, command: &str) -> Result<Redeemed> {
        const USED: &str = "its tag is unknown, or has been used";
        let file = Self::file(store, &tag.to_string());
        let ticket: Self = file.read(&store.key()?)?.context(USED)?;
        ensure!(ticket.command == files::digest(command.as_bytes()), "its tag was made for another command");
        let mut workspace = Workspace::new(&ticket.project);
        workspace.look_from(&ticket.checkout);
        let journal = match fs::remove_file(&file.path) {
            Ok(()) => {
                let session = store.project(&workspace).session_named(ticket.session);
                Some(Journal::on_disk(session, Some(workspace.project()))?)
            }
            Err(error) => {
                ensure!(error.kind() != ErrorKind::NotFound, USED);
                None
            }
        };
        let chain = workspace.chain(Holder::Subagent, ticket.links);
        let call = CallRef { id: Some(ticket.call), tool: "Bash".into() };
        Ok(Redeemed { workspace, chain, agent: ticket.agent, call, journal })
    }

    /// Removes an agent's tickets for commands that never ran.
    pub fn withdraw(session: &Session, agent: &AgentId) -> Result<()> {
        let store = &session.project.store;
        for tag in files::list(&store.root.join("tags"))? {
            let file = Self::file(store, &tag);
            if let Ok(Some(ticket)) = file.peek::<Self>()
                && ticket.session == session.name
                && ticket.agent == *agent
            {
                files::remove(&file.path)?;
            }
        }
        Ok(())
    }
}
