//! A person widens an agent's task link. The other links of its chain stay as they are.

mod hindrance;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

pub use hindrance::{Extent, Hindrance};

use super::story::Found;
use crate::analysis::Workspace;
use crate::contract::{Block, Holder, Link, Patterns, Source, Terms};
use crate::journal::entry::{Entry, Fact, Grant, Profile};
use crate::journal::log::Record;
use crate::journal::{Journal, Mask};
use crate::text::plain;

/// The topic of the note that tells an agent of a grant.
pub(super) const TOPIC: &str = "grant";

/// What came of a grant.
pub struct Granted {
    /// The part of it that the task link did not hold already. If there is none, nothing was changed.
    pub added: Grant,
    /// What stands against it all the same.
    pub hindrances: Vec<Hindrance>,
    /// The folder that its relative patterns start from.
    pub folder: PathBuf,
}

/// Adds the patterns to the agent's task contract, signs that again, logs it, and leaves the agent a note.
pub fn grant(agent: &Found, wanted: &Grant) -> Result<Granted> {
    ensure!(!agent.id.is_main(), "the main agent has no task to widen; change [main] in the policy instead");
    let block = as_block(wanted)?;
    let session = &agent.session;
    let project = session.log().first(1).first().and_then(Record::project);
    let project = project.context("the session's log does not say where it started")?;
    let workspace = Workspace::new(&project);
    let journal = Journal::on_disk(session.clone(), Some(&project))?;

    // Under the lock, so that a parent's amendment is neither lost nor laid over this.
    let mut locked = journal.lock()?;
    let Some(binding) = journal.binding(&agent.id)? else {
        bail!(
            "agent {} has made no call yet, and gets its contract at the first. Try again in a moment",
            plain(agent.id.as_str())
        );
    };
    // SDC_CONTRACT is set for the session and not for this process, so its links are taken from the log.
    let mut links: Vec<Link> = agent.profile.links.clone();
    links.retain(|link| link.source == Source::Session);
    links.extend(journal.links(&binding, &project)?);
    journal.store().check_revoked(&links)?;

    let added = what_is_new(wanted, &links);
    for link in links.iter_mut().filter(|link| is_of_task(link)) {
        link.terms = block.supersede(&link.terms);
    }
    let chain = workspace.chain(Holder::Subagent, links);
    if let Some(call) = &binding.call
        && !added.is_empty()
    {
        let mut fields = journal.contract(call)?.fields().clone();
        for link in &mut fields.chain {
            link.terms = block.supersede(&link.terms);
        }
        let terms = block.supersede(&fields.terms());
        // The log goes first, so that no right is ever held without a record of it.
        let profile = Profile { links: chain.links.clone(), ..agent.profile.clone() };
        let fact = Fact::Granted { grant: added.clone(), profile };
        locked.commit(Entry::new(&agent.id, fact).under(&chain), &Mask::of(&chain))?;
        locked.file_contract(call, fields.with_terms(terms))?;
    }
    drop(locked);

    // This may walk the project, which nobody should wait for.
    let hindrances = hindrance::all(wanted, &workspace, &chain);
    if !added.is_empty() {
        let _locked = journal.lock()?;
        let mut notes = Vec::from_iter(journal.take_note(&agent.id, TOPIC)?);
        notes.push(note(&added, &hindrances));
        journal.post(&agent.id, TOPIC, &notes.join("\n"))?;
    }
    Ok(Granted { added, hindrances, folder: workspace.project().into() })
}

fn as_block(grant: &Grant) -> Result<Block> {
    if let Some(exception) = grant.write.iter().chain(&grant.read).find(|pattern| pattern.starts_with('!')) {
        bail!("{} is an exception, and a grant only adds", plain(exception));
    }
    Ok(Block::adding(&grant.write, &grant.read)?)
}

fn is_of_task(link: &Link) -> bool {
    link.is_delegated() && !link.inherited
}

/// The patterns that some link of the task does not hold yet. A scope that is left out holds everything.
fn what_is_new(wanted: &Grant, links: &[Link]) -> Grant {
    let new = |patterns: &[String], scope_of: fn(&Terms) -> Option<&Patterns>| {
        let scopes = links.iter().filter(|link| is_of_task(link)).filter_map(|link| scope_of(&link.terms));
        let is_new = |pattern: &&String| scopes.clone().any(|scope| !holds(scope, pattern));
        patterns.iter().filter(is_new).cloned().collect()
    };
    Grant {
        write: new(&wanted.write, |terms| terms.write.as_ref()),
        read: new(&wanted.read, |terms| terms.read.as_ref()),
    }
}

/// Whether the scope has this very pattern, with no exception after it.
fn holds(scope: &Patterns, pattern: &str) -> bool {
    scope.0.iter().rev().take_while(|own| !own.starts_with('!')).any(|own| own == pattern)
}

fn note(added: &Grant, hindrances: &[Hindrance]) -> String {
    let mut lines = vec![format!("sdc: the user has widened your contract: you may now also {added}.")];
    lines.extend(hindrances.iter().map(Hindrance::to_string));
    lines.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n")
}
