//! `sdc hook`: reads one event, and dispatches on its name.

mod binding;
mod delegation;
mod failure;
mod observe;
mod post;
mod pre;
mod results;
mod session;
mod stop;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Context, Result};

use crate::analysis::Workspace;
use crate::contract::{Chain, Mode, Secret};
use crate::files;
use crate::hosts::claude::event::{self, Event, Reply};
use crate::journal::log::{Appender, Kind, Log, Record};
use crate::journal::store::{Binding, MAIN, Session, Store};
use crate::limits::EVENT_BYTES;
use crate::{places, watchdog};

/// The variable that names a contract for every agent of the session.
const CONTRACT_VAR: &str = "SDC_CONTRACT";

/// The event, kept where a panic or the deadline can still answer it.
static EVENT: OnceLock<String> = OnceLock::new();

/// One event, and the state that it is about.
struct Hook<'a> {
    event: &'a Event<'a>,
    kind: Kind,
    /// The calling agent's id, or [`MAIN`].
    agent: &'a str,
    key: Secret,
    session: Session,
    log: Log,
    workspace: Workspace,
    cwd: PathBuf,
}

/// What an agent is held to.
struct Held {
    chain: Chain,
    mode: Mode,
    /// None for the main agent.
    binding: Option<Binding>,
}

pub fn main() -> ExitCode {
    let mut bytes = Vec::with_capacity(8 << 10);
    let read = std::io::stdin().lock().take(EVENT_BYTES as u64 + 1).read_to_end(&mut bytes);
    if std::env::var_os("SDC_DISABLE").is_some_and(|value| value == "1") {
        return ExitCode::SUCCESS;
    }
    match read {
        Err(error) => return failure::unreadable(&bytes, &format!("cannot read the event: {error}")),
        Ok(length) if length > EVENT_BYTES => {
            return failure::unreadable(
                &bytes,
                &format!("the event is larger than the limit of {EVENT_BYTES} bytes"),
            );
        }
        Ok(_) => {}
    }
    let text = EVENT.get_or_init(|| event::mended(bytes)).trim_start_matches('\u{FEFF}');
    let event: Event = match serde_json::from_str(text) {
        Ok(event) => event,
        Err(error) => {
            return failure::unreadable(text.as_bytes(), &format!("the event is malformed: {error}"));
        }
    };
    std::panic::set_hook(Box::new(|panic| failure::give_up(&format!("sdc has a bug: {panic}"))));
    watchdog::on_expiry(failure::give_up);
    if text.len() > 1 << 20 {
        watchdog::arm();
    }
    let reply = dispatch(&event).unwrap_or_else(|error| failure::reply(&event, &error, true));
    answer(reply, &event.hook_event_name)
}

/// Prints the reply. If a refusal cannot be printed, the exit status refuses.
fn answer(reply: Reply, event: &str) -> ExitCode {
    let refuses = reply.decision.is_some();
    match reply.json(event).map(|json| writeln!(std::io::stdout(), "{json}")) {
        Some(Err(_)) if refuses => ExitCode::from(2),
        _ => ExitCode::SUCCESS,
    }
}

fn kind_of(event: &Event) -> Kind {
    let name = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(&event.hook_event_name);
    serde::Deserialize::deserialize(name).unwrap_or(Kind::Other)
}

fn dispatch(event: &Event) -> Result<Reply> {
    let handler = match kind_of(event) {
        Kind::PreToolUse | Kind::PreSkillShellCommand => pre::handle,
        Kind::PostToolUse | Kind::PostToolUseFailure => post::handle,
        Kind::SubagentStart => session::subagent_start,
        Kind::SubagentStop | Kind::Stop => stop::handle,
        Kind::SessionStart => session::start,
        Kind::UserPromptSubmit => session::prompt,
        Kind::SessionEnd => session::end,
        _ => return Ok(Reply::default()),
    };
    handler(&mut Hook::open(event)?)
}

/// The session's folder and workspace, and the folder that the call is made in.
fn locate(event: &Event) -> Result<(Session, Workspace, PathBuf)> {
    let cwd = event.cwd.as_deref().map(Path::new).filter(|cwd| cwd.is_absolute()).map(PathBuf::from);
    let project =
        places::from_env("CLAUDE_PROJECT_DIR").or_else(|| cwd.clone()).map_or_else(std::env::current_dir, Ok);
    let project = project.context("the event has no `cwd`, and the working directory is gone")?;
    let workspace = Workspace::new(&project);
    let id = event.session_id.as_deref().context("the event has no `session_id`")?;
    Ok((Store::locate()?.project(&workspace).session(id), workspace, cwd.unwrap_or(project)))
}

impl<'a> Hook<'a> {
    fn open(event: &'a Event<'a>) -> Result<Self> {
        let (session, workspace, cwd) = locate(event)?;
        let agent = event.subagent().unwrap_or(MAIN);
        anyhow::ensure!(event.subagent() != Some(MAIN), "a subagent cannot have the id `{MAIN}`");
        Ok(Self {
            event,
            kind: kind_of(event),
            agent,
            key: session.project.store.key()?,
            log: session.log(),
            session,
            workspace,
            cwd,
        })
    }

    fn lock(&self) -> Result<Appender<'_>> {
        self.log.lock(&self.key, Some(self.workspace.project()))
    }

    /// A record of this event.
    fn record(&self, held: Option<&Held>) -> Record {
        Record {
            tool: crate::text::clip(self.event.tool(), 200).into(),
            tool_use_id: self.event.tool_use_id.as_deref().map(|id| files::name(id).into()),
            contract_id: held.and_then(|held| held.chain.contract_id()).unwrap_or_default().into(),
            ..Record::new(self.kind, self.agent)
        }
    }

    /// Marks the record of an event that has no call id, or says that another installation of the
    /// hook has recorded it. The same event through the same installation is a new one.
    fn is_first(&self, record: &mut Record, log: &Appender) -> bool {
        let short = |bytes: &[u8]| files::digest(bytes)[..12].to_owned();
        let digest = short(EVENT.get().map_or(&[], String::as_bytes));
        let via = Some(short(std::env::var_os("CLAUDE_PLUGIN_ROOT").unwrap_or_default().as_encoded_bytes()));
        let twin = log.recent("digest", &digest, |_| true).is_some_and(|earlier| earlier.via != via);
        (record.digest, record.via) = (Some(digest), via);
        !twin
    }
}
