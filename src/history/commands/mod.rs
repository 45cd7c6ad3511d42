//! Which shell commands were really running, and when.
//!
//! A command has up to two files: the hook's (`call`) and the shell prefix's (`run`). Together with
//! the times at which its agent went on to other things (`marks`), they give its `span`. What it
//! leaves running (`children`) has a span of its own.

mod call;
mod children;
mod marks;
mod run;
mod span;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use call::{Call, Return};
pub use call::{Closing, Lifetime};
use run::Run;
pub use run::{Running, Watching};
pub use span::{Span, Standing};

use super::scope::Scope;
use super::step::{Author, Moment};
use super::store::{History, absolute};
use crate::files;
use crate::ids::{AgentId, SessionId};
use crate::journal::store::HostProcess;

/// How long after a call has ended the hook may get to hear of it.
const HOOK_DELAY: Duration = Duration::from_secs(2);
/// A session whose host cannot be asked after is taken to have crashed when it has been silent this long.
const SILENCE: Duration = Duration::from_secs(12 * 3600);

/// A command whose text does not show all that it changes.
pub struct Announced {
    pub author: Author,
    /// The earliest that it can have started.
    pub at: Moment,
    pub scope: Scope,
    /// Whether it runs git in a way that can move HEAD.
    pub moves_head: bool,
    /// The process of the host, whose death shows that the call will never return.
    pub host: Option<u32>,
}

/// What is known of a command whose call has returned.
#[derive(Clone, Copy, Debug, Default)]
pub struct Returned {
    /// Whether [`History::announce_command`] was told of it.
    pub was_announced: bool,
    pub began: Option<Moment>,
    /// Whether the witness saw all that it changed.
    pub was_witnessed: bool,
    /// Whether only a comparison can show what it changed.
    pub needs_comparing: bool,
}

impl Returned {
    /// The earliest that a call began, if the host has just said that it `took` so long.
    pub fn began_before(took: Duration) -> Moment {
        Moment::now().minus(took.saturating_add(HOOK_DELAY))
    }
}

/// A command's two files.
struct Command {
    name: PathBuf,
    call: Option<Call>,
    run: Option<Run>,
}

impl History<'_> {
    /// Says that an unknown command may be about to run in the workspace's checkout.
    pub fn announce_command(&self, command: Announced) -> Result<()> {
        let name = self.command_name(&command.author);
        let call = Call {
            author: command.author,
            checkout: absolute(self.workspace.checkout()),
            scope: command.scope,
            announced: command.at,
            moves_head: command.moves_head,
            host: command.host.map(HostProcess::with_id),
            returned: None,
            closed: None,
            is_reported: false,
        };
        call.write(&name)
    }

    /// Says that a command's call has returned. `took` is how long the host says that it ran.
    pub fn command_returned(
        &self,
        author: &Author,
        lifetime: Lifetime,
        took: Option<Duration>,
    ) -> Result<Returned> {
        let Command { name, call, run } = self.command(self.command_name(author))?;
        let began = match &run {
            Some(run) => Some(run.started),
            None => took.map(Returned::began_before),
        };
        let was_announced = call.is_some();
        if let Some(mut call) = call {
            if call.returned.is_none() {
                let began = began.unwrap_or_default().max(call.announced);
                call.returned = Some(Return { began, at: Moment::now(), lifetime });
                call.closed = None;
                call.write(&name)?;
            }
        } else if run.as_ref().is_some_and(|run| run.ended.is_some() && !run.is_inferred(false)) {
            remove_command(&name)?;
        }
        let was_witnessed = run.as_ref().is_some_and(Run::is_witnessed);
        let needs_comparing = run.map_or(was_announced, |run| run.is_inferred(was_announced));
        Ok(Returned { was_announced, began, was_witnessed, needs_comparing })
    }

    /// Says that a call was refused, and never ran.
    pub fn call_refused(&self, author: &Author) -> Result<()> {
        // That ends its claims on the files that it named.
        self.agent_moved_on(&author.session, &author.agent)?;
        files::remove(&self.command_name(author).with_extension("call"))
    }

    /// Says that the commands which `is_over` picks have ended. It is given the lifetime of one whose
    /// call has returned.
    pub fn close_commands(
        &self,
        closing: Closing,
        is_over: impl Fn(&Author, Option<Lifetime>) -> bool,
    ) -> Result<()> {
        self.close_calls(closing, |call| is_over(&call.author, call.lifetime()))
    }

    /// Says that an agent was killed. A call of its own that is open was running until now, and the host
    /// says for itself when background commands end.
    pub fn agent_ended(&self, session: &SessionId, agent: &AgentId) -> Result<()> {
        self.mark_stopped(session, agent)?;
        self.close_calls(Closing::Killed, |call| {
            let is_its = call.author.session == *session && call.author.agent == *agent;
            let was_refused = call.returned.is_none() && self.has_moved_on(&call.author, call.announced);
            is_its && !was_refused && call.lifetime() != Some(Lifetime::Background)
        })
    }

    /// Says that a session has ended. Its subagents and background commands can go on under another, so
    /// they last as long as the host's process, where that is known.
    pub fn session_ended(&self, session: &SessionId) -> Result<()> {
        self.mark_stopped(session, &AgentId::main())?;
        let ends = |call: &Call| {
            let can_go_on = !call.author.agent.is_main() || call.lifetime() == Some(Lifetime::Background);
            call.author.session == *session && !(can_go_on && call.host.is_some())
        };
        // One that has not returned may have been waiting at a prompt all along.
        self.close_calls(Closing::Lost, |call| ends(call) && call.returned.is_none())?;
        self.close_calls(Closing::Killed, ends)
    }

    fn close_calls(&self, closing: Closing, is_over: impl Fn(&Call) -> bool) -> Result<()> {
        for Command { name, call, .. } in self.commands()? {
            if let Some(mut call) = call
                && call.is_open()
                && is_over(&call)
            {
                call.closed = Some((Moment::now(), closing));
                call.write(&name)?;
            }
        }
        Ok(())
    }

    /// Whether any command is on record. Looking also finds the supervisors that have died.
    pub(super) fn has_commands(&self) -> Result<bool> {
        Ok(!self.commands()?.is_empty())
    }

    /// Removes the commands of the sessions that `is_gone` picks.
    pub(super) fn forget_commands(&self, is_gone: impl Fn(&SessionId) -> bool) -> Result<()> {
        for Command { name, call, run } in self.commands()? {
            let author = call.map(|call| call.author).or(run.map(|run| run.author));
            if author.is_some_and(|author| is_gone(&author.session)) {
                remove_command(&name)?;
            }
        }
        Ok(())
    }

    fn command_name(&self, author: &Author) -> PathBuf {
        let call = author.call.as_ref().map_or("", |call| call.as_str());
        let digest = files::digest(format!("{}\0{}\0{call}", author.session, author.agent).as_bytes());
        self.folder.join("commands").join(&digest[..32])
    }

    fn commands(&self) -> Result<Vec<Command>> {
        let folder = self.folder.join("commands");
        let names: BTreeSet<_> =
            files::list(&folder)?.iter().map(|name| folder.join(name).with_extension("")).collect();
        names.into_iter().map(|name| self.command(name)).collect()
    }

    fn command(&self, name: PathBuf) -> Result<Command> {
        let mut call = Call::read(&name)?;
        if let Some(call) = &mut call
            && call.is_open()
            && let Some(end) = self.unreported_end(call)?
        {
            call.closed = Some(end);
            call.write(&name)?;
        }
        let run = self.run(&name)?;
        Ok(Command { name, call, run })
    }

    /// When and how an open command has ended, if no event says so.
    fn unreported_end(&self, call: &Call) -> Result<Option<(Moment, Closing)>> {
        let now = Moment::now();
        if call.lifetime() == Some(Lifetime::Inline) && self.has_moved_on(&call.author, call.announced) {
            return Ok(Some((now, Closing::Finished)));
        }
        let session = &call.author.session;
        let is_gone = match call.host.as_ref().and_then(HostProcess::is_gone) {
            Some(is_gone) => is_gone,
            None => {
                let silent_since = now.minus(SILENCE);
                call.announced < silent_since && self.last_sign_of(session)? < Some(silent_since)
            }
        };
        if !is_gone {
            return Ok(None);
        }
        // A host that was closed properly has ended its session last of all.
        let ended = self.end_of(session).filter(|ended| *ended > call.announced);
        Ok(Some(match ended {
            Some(at) if ended == self.last_sign_of(session)? => {
                (at, if call.returned.is_some() { Closing::Killed } else { Closing::Lost })
            }
            _ => (now, Closing::Lost),
        }))
    }
}

fn remove_command(name: &Path) -> Result<()> {
    for kind in ["tether", "call", "run"] {
        files::remove(&name.with_extension(kind))?;
    }
    Ok(())
}
