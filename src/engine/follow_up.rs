//! A restricted subagent gives work only to agents beneath it. Any other would do it under terms of its own.

use anyhow::Result;

use super::binding::Held;
use super::ownership::Family;
use super::{Engine, Request};
use crate::contract::Mode;
use crate::judge::{Code, Decision, Denial, Verdict};
use crate::text::plain;

impl Engine<'_> {
    /// The refusal of a message that sets an agent to work outside the sender's chain.
    pub(super) fn work_for_a_stranger(&self, address: &str, sender: &Held) -> Result<Option<Decision>> {
        if sender.agent.is_main() || !sender.chain.restricts() {
            return Ok(None);
        }
        let request = self.host.request_to(address)?;
        if request == Request::Nothing {
            return Ok(None);
        }
        let bindings = self.journal.bindings()?;
        // An agent's id goes before a child's name that is spelt the same.
        let is_beneath = match bindings.iter().find(|binding| binding.agent.as_str() == address) {
            Some(recipient) => Family::of(&bindings).includes(&sender.agent, &recipient.agent),
            None => request == Request::WorkBeneath,
        };
        if is_beneath {
            return Ok(None);
        }
        let detail =
            format!("this would give work to {}, which is not held to this task's terms.", plain(address));
        let denial = Denial::new(Code::ForbidTool, detail).advice(
            "Give work only to agents that you started. If another should do something, say so in your report.",
        );
        let mode = if sender.chain.enforced().restricts() { Mode::Enforce } else { Mode::Observe };
        Ok(Some(Decision { verdict: Verdict::Deny(denial), mode }))
    }
}
