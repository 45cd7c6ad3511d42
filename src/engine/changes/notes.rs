//! Tells an agent of changes outside its contract: a proven one as a fact, an inferred one as a question.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::analysis::Workspace;
use crate::contract::Chain;
use crate::effect::Guard;
use crate::ids::AgentId;
use crate::journal::Journal;
use crate::journal::entry::{Change, Source};
use crate::text::{clip, plain};

/// Files that a note names.
const NAMED: usize = 10;

/// Leaves an agent a note of the breaches among its `changes`, unless `chain` only observes them.
pub fn tell_of_breaches(
    journal: &Journal,
    workspace: &Workspace,
    agent: &AgentId,
    chain: &Chain,
    changes: &[Change],
) -> Result<()> {
    let mut proven = BTreeSet::new();
    let mut inferred = BTreeSet::new();
    for change in changes.iter().filter(|change| change.breach.is_some()) {
        let target = workspace.changed_file(&change.path.real(&chain.project));
        if !chain.may_write(&target) && chain.enforced().may_write(&target) {
            continue;
        }
        let paths = if change.source == Some(Source::Observed) { &mut inferred } else { &mut proven };
        paths.insert(change.path.as_str());
    }

    if let Some(first) = proven.first() {
        let note = format!(
            "sdc: BREACH: your command changed {}, outside your contract.\n\
             Run `sdc revert {} --out-of-scope` to put that back. Do not use git for it, which could lose \
             others' uncommitted work. Then mention this in your report.",
            names(&proven),
            shlex::try_quote(agent.as_str()).unwrap_or_default(),
        );
        journal.post(agent, first, &note)?;
    }
    if let Some(first) = inferred.first() {
        let note = format!(
            "sdc: {} changed while your command ran, outside your contract. Did your command do that?\n\
             It may be someone else's work, so leave it as it is. If it was your command, do not run that \
             again. Either way, say so in your report.",
            names(&inferred),
        );
        journal.post(agent, first, &note)?;
    }
    Ok(())
}

/// The first of some files, and how many more there are.
pub fn names(paths: &BTreeSet<&str>) -> String {
    let mut names: Vec<_> =
        paths.iter().take(NAMED).map(|path| plain(&clip(path, 200)).into_owned()).collect();
    if paths.len() > NAMED {
        names.push(format!("{} more files", paths.len() - NAMED));
    }
    names.join(", ")
}
