//! A parent changes its child's task terms, by a block in a message.

use anyhow::Result;

use super::before::Followed;
use super::binding::Held;
use super::delegation::{slip, summary};
use super::{Engine, Knowledge};
use crate::contract::{Block, Contract, Source};
use crate::ids::CallId;
use crate::journal::store::{Binding, Launch};
use crate::judge::{Code, Denial};
use crate::text::plain;

/// An agent that a call of the sender's started. It may be starting, running or stopped.
struct Child {
    call: CallId,
    contract: Contract,
    /// Until it stops.
    launch: Option<Launch>,
    /// From its first call on.
    binding: Option<Binding>,
}

impl Engine<'_> {
    pub(super) fn amend(&self, address: &str, message: &str, held: &Held) -> Result<Followed> {
        let block = match Block::of_message(message) {
            Ok(Some(block)) if self.setting.knowledge != Knowledge::OneCall => block,
            Ok(_) => return Ok(Followed::telling(Vec::new())),
            Err(error) => return Ok(Followed::refused(slip(error), held.mode)),
        };
        // The child must not be bound to the old contract while the new one is being filed.
        let mut locked = self.journal.lock()?;
        let Some(child) = self.child_of(held, address)? else {
            return Ok(Followed::refused(not_its_child(address), held.mode));
        };
        let terms = match block.amend(&child.contract.fields().terms()) {
            Ok(terms) => terms,
            Err(error) => return Ok(Followed::refused(slip(error), held.mode)),
        };
        let mut fields = child.contract.fields().clone().with_terms(terms);
        for link in &mut fields.chain {
            link.terms = block.supersede(&link.terms);
        }
        let amended = locked.file_contract(&child.call, fields)?;

        if let Some(launch) = child.launch {
            locked.save_launch(&Launch { restricted: true, ..launch })?;
        }
        if let Some(mut binding) = child.binding
            && amended.to_json() != child.contract.to_json()
        {
            self.save(&mut binding, &mut locked)?;
        }
        let links = amended.links(Source::Task, self.workspace.project());
        let line = summary("amended", amended.id(), &links);
        let line = line.map(|line| line + " The policy's terms and your own still apply.");
        Ok(Followed::bound(Vec::from_iter(line), self.gaps(&links)))
    }

    /// The agent with this id or name, if the sender started it. A name that was given twice means the later one.
    fn child_of(&self, sender: &Held, address: &str) -> Result<Option<Child>> {
        let launch = self.journal.launches()?.into_iter().find(|launch| launch.answers_to(address));
        let binding = self.journal.bindings()?.into_iter().rfind(|binding| binding.answers_to(address));
        let call = match (&launch, &binding) {
            (Some(launch), _) => launch.call.clone(),
            (None, Some(Binding { call: Some(call), .. })) => call.clone(),
            (None, _) => return Ok(None),
        };
        let contract = self.journal.contract(&call)?;
        if contract.fields().parent.as_deref() != Some(sender.agent.as_str()) {
            return Ok(None);
        }
        let binding = binding.filter(|binding| binding.call.as_ref() == Some(&call));
        Ok(Some(Child { call, contract, launch, binding }))
    }
}

fn not_its_child(address: &str) -> Denial {
    let detail =
        format!("only the agent that started {} with an Agent call can change its terms.", plain(address));
    Denial::new(Code::Unbound, detail)
        .advice("Check the id or name, or send the message without its contract block.")
}
