//! The one path from an event to a response: binding, judging, delegation, duties and receipts.
//!
//! The hook runs it over a journal on disk. `try`, `replay`, `validate` and the library run it over
//! one in memory. It knows no host: an adapter gives it an [`Event`] and answers for it as a [`Host`].

mod after;
mod amendment;
mod assignment;
mod before;
mod beyond_files;
mod binding;
mod changes;
mod consent;
mod delegation;
mod deliveries;
mod duties;
mod event;
mod failure;
mod follow_up;
mod gaps;
pub mod grant;
mod home;
mod host;
mod isolation;
mod notices;
mod orphans;
mod overlap;
mod ownership;
mod receipt;
mod refs;
mod release;
mod screen;
mod session;
mod setting;
pub mod starter;
pub mod story;
mod tag;
#[cfg(test)]
mod tests;
mod throwaways;
mod ticket;
mod unfinished;
mod workflow;

use std::cell::OnceCell;

use anyhow::Result;

pub use assignment::Assignment;
pub use before::Judgement;
pub use changes::catch_up;
pub use event::{
    Answer, CallResult, Caller, Ended, Event, Happening, Launched, Response, Start, Stop, ToolCall,
};
pub use failure::give_up;
pub use host::{Abilities, Host, NoHost, Origin, Original, Part, Request};
pub use screen::Readable;
pub use setting::{Knowledge, Prefix, Setting};
pub use tag::{Tag, untagged};
pub use ticket::{Duty, Ticket};

use crate::analysis::Workspace;
use crate::journal::Journal;
use crate::journal::store::{Standing, Store};
use crate::text::plain;
use home::locate;
use unfinished::Comparison;

pub struct Engine<'a> {
    journal: Journal,
    workspace: Workspace,
    host: &'a dyn Host,
    setting: Setting,
    /// The policy, which a bound subagent's calls do without.
    standing: OnceCell<Box<Standing>>,
}

/// Answers one event of a live session. If sdc itself fails, the response says so and errs on the safe side.
pub fn serve(event: &Event, host: &dyn Host, setting: &Setting) -> Response {
    let handled = Engine::open(event, host, setting).and_then(|mut engine| engine.serve(event));
    handled.unwrap_or_else(|error| failure::fail(event, host, setting, &error))
}

/// The session that an event names, for an adapter that keeps notes of its own there.
pub fn session_of(event: &Event) -> Result<crate::journal::store::Session> {
    Ok(locate(event, &NoHost)?.1)
}

impl<'a> Engine<'a> {
    /// The engine of the live session that `event` is from.
    fn open(event: &Event, host: &'a dyn Host, setting: &Setting) -> Result<Self> {
        let (workspace, session) = locate(event, host)?;
        let journal = Journal::on_disk(session, Some(workspace.project()))?;
        Ok(Self { journal, workspace, host, setting: setting.clone(), standing: OnceCell::new() })
    }

    /// An engine under the given policy that records nothing and changes no file.
    pub fn in_memory(workspace: Workspace, standing: Standing, host: &'a dyn Host, setting: Setting) -> Self {
        let store = Store { root: workspace.places().state.clone() };
        let journal = Journal::in_memory(&store, &workspace);
        Self { journal, workspace, host, setting, standing: Box::new(standing).into() }
    }

    /// Handles an event of a live session, and carries notices and receipts to where they are seen.
    fn serve(&mut self, event: &Event) -> Result<Response> {
        let Event { caller, happening, .. } = event;
        let mut response = self.handle(caller, happening)?;
        // The answer stands whatever becomes of the rest.
        let carried = if caller.agent.is_main() {
            self.clear_desk(happening, &mut response)
        } else {
            self.note_presence(event).and_then(|()| self.pass_on_notices(event, &response))
        };
        if let Err(error) = carried {
            response.notices.push(format!("sdc: {}. Run `sdc doctor`.", plain(&format!("{error:#}"))));
        }
        Ok(response)
    }

    pub fn handle(&mut self, caller: &Caller, happening: &Happening) -> Result<Response> {
        match happening {
            Happening::SessionStarted(start, delivery) => self.session_started(caller, *start, delivery),
            Happening::AgentStarted(delivery) => self.agent_started(caller, delivery),
            Happening::Before(call) => {
                let mut response = Response::from(self.before(caller, call)?);
                if response.answer == Answer::Proceed {
                    response.message = self.with_receipt(&caller.agent, &call.call.work)?;
                }
                Ok(response)
            }
            Happening::After(call, result) => self.after(caller, call, result),
            Happening::CallsAnswered(calls) => self.calls_answered(caller, calls),
            Happening::Prompted(ended, delivery) => self.prompted(caller, ended, delivery),
            Happening::Stopping(stop) => self.stopping(caller, stop),
            Happening::AgentExited => {
                self.end_killed(&caller.agent, Comparison::Later)?;
                Ok(Response::default())
            }
            Happening::SessionEnded(delivery) => self.session_ended(caller, delivery),
            Happening::SessionReplaced(delivery) => self.session_replaced(caller, delivery),
            Happening::BellRung => self.bell_rung(),
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    fn standing(&self) -> &Standing {
        let project = &self.journal.session().project;
        self.standing.get_or_init(|| project.standing(&self.workspace, self.journal.key()).into())
    }
}
