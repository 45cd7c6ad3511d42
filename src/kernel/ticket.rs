//! What the hook leaves for the shell prefix: whose command a tag is, and the chain to hold it to.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Job;
use super::tag::Tag;
use crate::analysis::Workspace;
use crate::contract::{Chain, Holder, Link, Secret};
use crate::files;
use crate::journal::log::{Kind, Record};
use crate::journal::store::Sealed;
use crate::journal::store::{Session, Store};

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    session: String,
    agent: String,
    call: String,
    /// The SHA-256 of the one command that it is for.
    command: String,
    #[serde(with = "crate::text::path")]
    project: PathBuf,
    #[serde(with = "crate::text::path")]
    checkout: PathBuf,
    links: Vec<Link>,
}

impl Ticket {
    pub fn new(
        session: &Session,
        agent: &str,
        call: &str,
        command: &str,
        workspace: &Workspace,
        chain: &Chain,
    ) -> Self {
        let (project, checkout, command) =
            (workspace.project().into(), workspace.checkout().into(), files::digest(command.as_bytes()));
        Self {
            session: session.name.clone(),
            agent: agent.into(),
            call: call.into(),
            command,
            project,
            checkout,
            links: chain.links.clone(),
        }
    }

    pub fn file(store: &Store, tag: &str) -> Sealed {
        let place = format!("tags/{}", files::name(tag));
        Sealed { path: store.root.join(&place), place }
    }

    /// Stores the ticket. Its tag follows from the call, so two installations of the hook agree on it.
    pub fn issue(&self, store: &Store, key: &Secret) -> Result<Tag> {
        let digits =
            key.sign(&[
                format!("tag {} {} {} {}", self.session, self.agent, self.call, self.command).as_bytes()
            ]);
        let tag = Tag::parse(&digits[..32]).context("no tag could be made")?;
        Self::file(store, &tag.to_string()).write(self, key).map(|()| tag)
    }

    /// Uses up the ticket for `command`, which is to be run as `words`.
    pub fn redeem(store: &Store, tag: Tag, command: &str, words: Vec<OsString>) -> Result<Job> {
        const USED: &str = "its tag is unknown, or has been used";
        let (key, file) = (store.key()?, Self::file(store, &tag.to_string()));
        let ticket: Self = file.read(&key)?.context(USED)?;
        ensure!(ticket.command == files::digest(command.as_bytes()), "its tag was made for another command");
        // In the client's own sandbox the state is read-only. The command is then confined unrecorded.
        let removed = fs::remove_file(&file.path);
        ensure!(!removed.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound), USED);
        let mut workspace = Workspace::new(&ticket.project);
        workspace.look_from(&ticket.checkout);
        let chain = workspace.chain(Holder::Subagent, ticket.links);
        let contract_id = chain.contract_id().unwrap_or_default().into();
        let record = Record {
            tool: "Bash".into(),
            tool_use_id: Some(ticket.call),
            contract_id,
            ..Record::new(Kind::Kernel, &ticket.agent)
        };
        let session = removed.is_ok().then(|| (store.project(&workspace).session_named(ticket.session), key));
        Ok(Job { command: words, workspace, chain, session, record })
    }

    /// Removes an agent's tickets for commands that never ran.
    pub fn withdraw(session: &Session, agent: &str) -> Result<()> {
        let store = &session.project.store;
        let all = files::list(&store.root.join("tags"))?.into_iter().map(|tag| Self::file(store, &tag));
        let is_own = |file: &Sealed| {
            file.peek::<Self>()
                .ok()
                .flatten()
                .is_some_and(|ticket| ticket.session == session.name && ticket.agent == agent)
        };
        all.filter(is_own).try_for_each(|file| files::remove(&file.path))
    }
}
