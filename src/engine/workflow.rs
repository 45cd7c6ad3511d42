//! Agents that a workflow's script starts. No call carries their prompts, so the terms in each
//! prompt are filed at the agent's first call.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Caller, Engine, Knowledge, orphans};
use crate::analysis::call::{Delegation, Spawning};
use crate::ids::{AgentId, CallId};
use crate::journal::Mask;
use crate::journal::store::Fault;
use crate::judge::Code;
use crate::limits::TERMS_BYTES;
use crate::text;

/// How long the host may take to write down a prompt that it has already sent.
const PROMPT_WAIT: Duration = Duration::from_secs(3);

/// The name that the contract of a workflow's agent is filed under, in place of a call's id.
pub fn filing_name(agent: &AgentId) -> CallId {
    CallId::new(format!("workflow-{agent}"))
}

impl Engine<'_> {
    /// Whether a workflow's script may give its agents terms. It builds their prompts as it runs.
    pub(super) fn may_set_terms(&self, caller: &Caller, spawning: &Spawning) -> bool {
        let has_fence = |text: &str| text.contains("`contract") || text.contains("~contract");
        let in_file = spawning.files.iter().any(|file| {
            let script = text::read_file(&self.workspace.absolute(&caller.cwd, &file.path), TERMS_BYTES);
            script.is_ok_and(|script| has_fence(&script))
        });
        in_file || has_fence(&spawning.script)
    }

    /// Files the terms in the caller's prompt, if a workflow started it.
    pub(super) fn file_from_prompt(&self, caller: &Caller) -> Result<()> {
        let agent = &caller.agent;
        let call = filing_name(agent);
        let Some(origin) = self.host.origin(agent) else { return Ok(()) };
        if !origin.in_workflow || self.journal.has_contract(&call) {
            return Ok(());
        }
        // Its first calls may come together, and must all find the same contract.
        let _turn = self.journal.begin(agent)?;
        if self.journal.has_contract(&call) {
            return Ok(());
        }
        let unbound =
            |why: &str| Fault::error(Code::Unbound, format!("workflow agent {agent} has no terms: {why}"));
        let launches = self.journal.launches()?;
        let prompt = match self.await_prompt(agent) {
            Some(prompt) => prompt,
            None if launches.iter().any(|launch| launch.may_set_terms) => {
                return Err(unbound(
                    "its script has a contract block, and the client kept no record of its prompt",
                ));
            }
            None => return Ok(()),
        };
        let description = origin.description.clone().unwrap_or_default();
        let delegation = Delegation { description, prompt, ..Delegation::default() };
        let task = self.task_in(caller, &delegation.prompt).map_err(|denial| unbound(&denial.summary()))?;
        let parent = orphans::workflows_parent(&origin, &launches).unwrap_or_else(AgentId::main);
        let parent = Caller { agent: parent, ..caller.clone() };
        let standing = self.standing_chain(&caller.agent_type)?;
        self.file(&parent, &call, &delegation, task, &Mask::of(&standing)).map(drop)
    }

    fn await_prompt(&self, agent: &AgentId) -> Option<String> {
        let began = Instant::now();
        loop {
            let prompt = self.host.prompt(agent);
            if prompt.is_some() || self.setting.knowledge != Knowledge::Live || began.elapsed() > PROMPT_WAIT
            {
                return prompt;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
