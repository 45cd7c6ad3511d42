//! Who the selected agent is, and what it is held to, in words.

use super::row::Row;
use crate::engine::story::Agent;
use crate::report::status::SEPARATOR;
use crate::text::count;

/// Its id and type, and what it has used.
pub fn identity(row: &Row, agent: Option<&Agent>) -> String {
    let mut parts = vec![row.who.agent.to_string()];
    if let Some(agent) = agent {
        if !agent.profile.agent_type.is_empty() {
            parts.push(agent.profile.agent_type.clone());
        }
        parts.push(count(agent.calls, "call"));
        if agent.denials.count > 0 {
            parts.push(format!("{} denied", agent.denials.count));
        }
    }
    if !row.budgets.is_empty() {
        let budgets: Vec<_> = row.budgets.iter().map(|budget| budget.in_full()).collect();
        parts.push(format!("budget {}", budgets.join(", ")));
    }
    parts.join(SEPARATOR)
}

/// Each link's terms, with where they come from.
pub fn terms(agent: Option<&Agent>) -> Vec<String> {
    let mut described = Vec::new();
    for link in agent.iter().flat_map(|agent| &agent.profile.links) {
        let terms = link.terms.lines();
        if !terms.is_empty() {
            described.push(format!("{} ({link})", terms.join("; ")));
        }
    }
    if described.is_empty() {
        described.push("none".into());
    }
    described
}
