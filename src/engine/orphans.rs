//! Agents that no filed call is known to have started, such as a skill's or a workflow's.
//!
//! Such an agent works under the standing terms and its parent's. But if it might have terms that
//! cannot be found, it is refused: binding never goes by order or by type.

use anyhow::Result;

use super::{Host, Origin};
use crate::analysis::call::LaunchKind;
use crate::contract::Block;
use crate::ids::AgentId;
use crate::journal::store::{Fault, Launch};
use crate::judge::Code;

/// The agent's parent, or why it cannot be bound.
pub fn parent_of(
    agent: &AgentId,
    origin: Option<&Origin>,
    launches: &[Launch],
    host: &dyn Host,
) -> Result<Option<AgentId>> {
    let unbound = |why: &str| {
        Fault::error(Code::Unbound, format!("agent {agent} cannot be joined to its contract: {why}"))
    };
    let may_be_spawned = launches.iter().any(|launch| launch.kind != LaunchKind::Agent);
    let has_block =
        || host.prompt(agent).is_some_and(|prompt| matches!(Block::of_task(&prompt), Ok(Some(_))));
    if !may_be_spawned && has_block() {
        return Err(unbound("its prompt has a contract block that was never filed"));
    }

    // The launches with terms that no agent has taken up yet.
    let open: Vec<&Launch> =
        launches.iter().filter(|launch| launch.restricted && launch.agent.is_none()).collect();
    let Some(origin) = origin else {
        let joined = host.joined_calls();
        if open.iter().any(|launch| launch.kind != LaunchKind::Agent || !joined.contains(&launch.call)) {
            return Err(unbound("the client left no record of the call that started it"));
        }
        return Ok(None);
    };
    if origin.in_workflow {
        return Ok(workflows_parent(origin, launches));
    }
    if origin.call.is_none() {
        let joined = host.joined_calls();
        // A host that names the call for other agents would have named this one's too.
        let was_spawned = may_be_spawned && !joined.is_empty() && !origin.is_teammate;
        let may_be_its_own =
            |launch: &&Launch| launch.kind == LaunchKind::Agent && !joined.contains(&launch.call);
        if !was_spawned && open.iter().any(may_be_its_own) {
            return Err(unbound(if origin.is_teammate {
                "the call that started it has not returned yet; try again"
            } else {
                "this client does not say which call started it; upgrade Claude Code"
            }));
        }
    }
    Ok(origin.parent.clone())
}

/// The subagent whose workflow started an agent. If the host does not say, it may be any that is restricted.
pub fn workflows_parent(origin: &Origin, launches: &[Launch]) -> Option<AgentId> {
    let workflow = launches.iter().find(|launch| launch.kind == LaunchKind::Workflow && launch.restricted);
    origin.parent.clone().or_else(|| Some(workflow?.parent.clone()))
}
