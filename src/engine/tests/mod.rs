//! The engine's states, over a journal in memory and a host that says only what a test tells it.

mod binding;
mod duties;
mod repeats;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::*;
use crate::analysis::Places;
use crate::analysis::call::{Access, Call, Delegation, FileOperation, Recipient, ShellLine, Work};
use crate::contract::Policy;
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Delivery, Ending, Fact, Outcome};
use crate::judge::Code;

/// A scratch project, and what the host knows of its agents.
struct Stage {
    folder: tempfile::TempDir,
    origins: RefCell<BTreeMap<AgentId, Origin>>,
}

/// One session on a stage. The agent `main` is the main agent, and all others are of the type `worker`.
struct Play<'a> {
    stage: &'a Stage,
    engine: Engine<'a>,
    calls: usize,
    now: SystemTime,
}

impl Host for Stage {
    fn origin(&self, agent: &AgentId) -> Option<Origin> {
        self.origins.borrow().get(agent).cloned()
    }

    fn joined_calls(&self) -> Vec<CallId> {
        self.origins.borrow().values().filter_map(|origin| origin.call.clone()).collect()
    }
}

impl Stage {
    fn new() -> Self {
        let stage = Self { folder: tempfile::tempdir().unwrap(), origins: RefCell::default() };
        std::fs::create_dir(stage.place("project")).unwrap();
        stage
    }

    fn place(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    fn play(&self, policy: &str) -> Play<'_> {
        let places = Places { home: self.place("home"), state: self.place("state"), ..Places::from_env() };
        let workspace = Workspace::with_places(&self.place("project"), places);
        let policy = Policy::parse(policy).unwrap();
        let standing = Standing { policy, root: self.place("project"), ..Standing::default() };
        let engine = Engine::in_memory(workspace, standing, self, Setting::new(Knowledge::Live));
        Play { stage: self, engine, calls: 0, now: SystemTime::now() }
    }

    /// The host notes that `call` started `agent`.
    fn join(&self, agent: &str, call: &ToolCall) {
        let origin = Origin { call: call.id.clone(), ..Origin::default() };
        self.origins.borrow_mut().insert(AgentId::new(agent), origin);
    }
}

impl Play<'_> {
    fn send(&mut self, agent: &str, happening: Happening) -> Result<Response> {
        let agent_type = if agent == "main" { "" } else { "worker" };
        let caller = Caller::now(AgentId::new(agent), agent_type, self.stage.place("project"));
        self.engine.handle(&Caller { time: self.now, ..caller }, &happening)
    }

    /// A call with an id of its own.
    fn call(&mut self, tool: &str, work: Work) -> ToolCall<'static> {
        self.calls += 1;
        ToolCall::new(
            CallId::new(format!("call{}", self.calls)),
            Call { tool: tool.into(), arguments: "{}", work },
        )
    }

    fn writing(&mut self, path: &str) -> ToolCall<'static> {
        self.call("Write", Work::Files(vec![FileOperation { path: path.into(), access: Access::Write }]))
    }

    fn delegating(&mut self, terms: &str) -> ToolCall<'static> {
        self.call("Agent", Work::Delegate(Delegation { prompt: with_block(terms), ..Delegation::default() }))
    }

    /// The code that a call is denied with, whether by the judge or because sdc cannot go on.
    fn refusal(&mut self, agent: &str, call: &ToolCall) -> Option<Code> {
        match self.send(agent, Happening::Before(call.clone())) {
            Ok(Response { answer: Answer::Proceed, .. }) => None,
            Ok(Response { answer: Answer::Deny(denial), .. }) => Some(denial.code),
            Ok(other) => panic!("{other:?}"),
            Err(error) => Some(crate::journal::store::Fault::code_of(&error)),
        }
    }

    fn write(&mut self, agent: &str, path: &str) -> Option<Code> {
        let call = self.writing(path);
        self.refusal(agent, &call)
    }

    /// `parent` starts `agent` under `terms`, and the host says so.
    fn launch(&mut self, parent: &str, agent: &str, terms: &str) {
        let call = self.delegating(terms);
        assert_eq!(self.refusal(parent, &call), None);
        self.stage.join(agent, &call);
    }

    fn amend(&mut self, sender: &str, agent: &str, terms: &str) -> Option<Code> {
        let to = Recipient { address: agent.into(), is_main: false };
        let call = self.call("SendMessage", Work::Message { to, text: with_block(terms) });
        self.refusal(sender, &call)
    }

    fn finish(&mut self, agent: &str, call: &ToolCall, outcome: Outcome, launched: Option<Launched>) {
        let ending = if outcome == Outcome::Failed { Ending::Error } else { Ending::Result };
        let result = CallResult { ending, outcome, output: None, launched, took: None, killed: None };
        self.send(agent, Happening::After(call.clone(), result)).unwrap();
    }

    /// A whole command, which ends as `outcome` says. Nothing is really run.
    fn run(&mut self, agent: &str, command: &str, outcome: Outcome) {
        let call =
            self.call("Bash", Work::Shell(ShellLine { command: command.into(), ..ShellLine::default() }));
        assert_eq!(self.refusal(agent, &call), None);
        self.finish(agent, &call, outcome, None);
    }

    /// The code that an agent is sent back with. `via` names the installation of the hook.
    fn stop_via(&mut self, agent: &str, answer: &str, via: &str) -> Option<Code> {
        let delivery = Delivery { digest: format!("{agent} stops"), via: via.into() };
        let stop = Stop { answer: answer.into(), commands_go_on: false, tasks: None, delivery };
        match self.send(agent, Happening::Stopping(stop)).unwrap().answer {
            Answer::Proceed => None,
            Answer::SendBack(denial) => Some(denial.code),
            other => panic!("{other:?}"),
        }
    }

    fn stop(&mut self, agent: &str, answer: &str) -> Option<Code> {
        self.stop_via(agent, answer, "plugin")
    }

    fn wait(&mut self, minutes: u64) {
        self.now += Duration::from_secs(minutes * 60);
    }

    /// What the log says of an agent, in order.
    fn facts(&self, agent: &str) -> Vec<Fact> {
        let mut facts = Vec::new();
        let take = |dated: crate::journal::entry::Dated| {
            if dated.entry.agent.as_str() == agent {
                facts.push(dated.entry.fact);
            }
        };
        self.engine.journal.entries_from(0, take).unwrap();
        facts
    }

    fn count(&self, agent: &str, is_counted: fn(&Fact) -> bool) -> usize {
        self.facts(agent).into_iter().filter(is_counted).count()
    }
}

fn with_block(terms: &str) -> String {
    if terms.is_empty() { "Go.".into() } else { format!("Go.\n```contract\n{terms}\n```") }
}
