//! A first policy's table for each agent: what its file says and the client does not hold it to.

use std::collections::BTreeMap;

use super::Table;
use super::team::{Needs, Team, Writes, beneath, is_rule};
use crate::contract::ToolRule;
use crate::hosts::claude::definition::{Entry, Origin, Role, facts};
use crate::reach::repository::{File, Repository};
use crate::text::toml_list;

/// Files that a note names.
const NAMED_OUTPUTS: usize = 8;

pub fn tables(repository: &Repository) -> BTreeMap<&str, Table> {
    let mut tables = BTreeMap::new();
    for agent in facts::BUILT_IN_AGENTS.iter().filter(|agent| agent.only_looks) {
        make_read_only(tables.entry(agent.name).or_default());
    }
    for agent in &repository.agents {
        let is_here = agent.origin == Origin::Plugin || repository.owner(agent).folder == repository.root;
        // An agent's own table holds it only as a subagent.
        if is_here && agent.loads() && agent.role != Role::Main {
            tables.insert(&agent.full_name, table_for(repository, agent));
        }
    }
    tables
}

fn table_for(repository: &Repository, agent: &File) -> Table {
    let own = Needs::of(agent, &repository.root);
    let team = beneath(repository, agent, &own);
    let mut table = Table::default();
    limit_writing(&mut table, agent, &own, &team);
    limit_tools(&mut table, &own, &team);

    let denied = Entry::all(&agent.document, "disallowedTools").into_iter().filter(is_rule);
    let denied: Vec<_> = denied.map(|entry| entry.written).collect();
    if !denied.is_empty() {
        table.note("Take these out of its `disallowedTools`, where each removes the whole tool.");
        table.set("deny_tools", &denied);
    }
    table
}

fn make_read_only(table: &mut Table) {
    table
        .note("It is not meant to edit, so it may change no file. If it must save a report, list that here.");
    table.set("write", &[]);
}

fn limit_writing(table: &mut Table, agent: &File, own: &Needs, team: &Team) {
    match &own.writes {
        Writes::Freely | Writes::Cannot => {}
        Writes::ByShell(outputs) => {
            let place = format!("{}:{}", agent.path, outputs.line);
            table.note(&format!("It has no editing tool, but its prompt has it write files ({place}),"));
            table.note("so it is not made read-only. To hold it to those files, list them:");
            let named: Vec<_> =
                outputs.paths.iter().take(NAMED_OUTPUTS).map(|path| as_pattern(path)).collect();
            table.note(&format!("write = {}", toml_list(&named)));
        }
        Writes::ByCommand { line } => {
            let place = format!("{}:{line}", agent.path);
            table.note(&format!(
                "It has no editing tool, but its prompt has it change things by shell ({place}),"
            ));
            table.note("so it is not made read-only. To limit what it changes, list that under `write`.");
        }
        Writes::NotMeantTo => {
            let writer = match team {
                Team::Known(team) => {
                    team.iter().find(|member| member.changes_files()).map(|member| &*member.name)
                }
                Team::AnyAgent => Some("any agent"),
            };
            match writer {
                None => make_read_only(table),
                Some(writer) => {
                    table.note(&format!(
                        "It has no editing tool, but may start {writer}, which would inherit"
                    ));
                    table.note("`write = []` and could then write nothing. So it is not made read-only.");
                }
            }
        }
    }
}

/// A path from a prompt, with a wildcard for each part that is left to be filled in, as `$OUT` or `<date>` is.
fn as_pattern(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        let wildcard = if parts.is_empty() && path.contains('/') { "**" } else { "*" };
        parts.push(if part.contains(['$', '<', '{', '[']) { wildcard } else { part });
    }
    parts.join("/")
}

fn limit_tools(table: &mut Table, own: &Needs, team: &Team) {
    let is_narrowed = |rule: &String| ToolRule(rule.clone()).specifier().is_some();
    if !own.rules.iter().any(is_narrowed) {
        return;
    }
    let Team::Known(team) = team else {
        table.note("The client ignores the specifiers in its file. They are not held here either, since the");
        table
            .note("agents that it starts would inherit the list, and it is not known which tools they need.");
        return;
    };
    let mut rules = own.rules.clone();
    for rule in team.iter().flat_map(|member| &member.rules) {
        if !rules.contains(rule) {
            rules.push(rule.clone());
        }
    }
    table.note("The client ignores the specifiers in its file. Here they hold.");
    if rules.len() > own.rules.len() {
        table.note("The agents that it starts inherit this list, so it has their tools too.");
    }
    table.set("tools", &rules);
}
