//! The checks on an agent's `tools` and `disallowedTools`.

use serde_json::json;

use super::MOST;
use crate::contract::{Link, Policy, ToolRule};
use crate::hosts::claude::definition::facts::{self, Offered};
use crate::hosts::claude::definition::{Entry, Role, Tools};
use crate::reach::Finding;
use crate::reach::catalogue::{
    Check, Severity, TOOLS_BACKGROUND_REMOVED, TOOLS_DENIED_CONFLICT, TOOLS_DENIED_SPECIFIER, TOOLS_EMPTY,
    TOOLS_REMOVED, TOOLS_UNKNOWN, TOOLS_WIDENED, TOOLS_ZERO,
};
use crate::reach::repository::File;
use crate::text::{nearest, shell_word};

/// The policy of an agent's own project, and the command that writes it, both from the repository's top.
struct OwnPolicy {
    file: String,
    init: String,
}

impl OwnPolicy {
    fn of(agent: &File) -> Self {
        match agent.path.split_once("/.claude/agents/") {
            Some((project, _)) => Self {
                file: format!("{project}/{}", Policy::FILE),
                init: format!("sdc init {}", shell_word(project)),
            },
            None => Self { file: Policy::FILE.into(), init: "sdc init".into() },
        }
    }
}

/// `standing` is what the policy holds the agent to.
pub fn check(agent: &File, tools: &Tools, standing: &[Link], findings: &mut Vec<Finding>) {
    let asked = Entry::all(&agent.document, "tools");
    if !tools.inherits {
        lost_tools(agent, tools, findings);
        findings.extend(widened_by_memory(agent, tools, &asked, standing));
    }
    widened_by_specifiers(agent, tools, &asked, standing, findings);
    for entry in Entry::all(&agent.document, "disallowedTools").iter().take(MOST) {
        findings.extend(disallowed(agent, entry, tools, &asked));
    }
    if tools.refused {
        let place = if tools.dropped_background.is_empty() { "" } else { " in the background" };
        let message = format!(
            "Nothing in `tools` is a tool that it can have, so the client refuses to start it{place}."
        );
        findings.push(agent.at_field(TOOLS_ZERO, "tools", message));
    }
    let means_none = agent.document.fields.get("tools") == Some(&json!([]));
    if !tools.inherits && asked.is_empty() && !means_none {
        let message = "`tools` names no tool, so the agent starts with none.";
        findings.push(agent.at_field(TOOLS_EMPTY, "tools", message));
    }
}

/// One finding for all of `names`, if there are any.
fn about(agent: &File, check: &'static Check, opening: &str, names: &[String]) -> Option<Finding> {
    let first = names.first()?;
    let shown = names[..names.len().min(MOST)].join(", ");
    Some(agent.at_entry(check, "tools", first, format!("{opening}: {shown}.")))
}

fn lost_tools(agent: &File, tools: &Tools, findings: &mut Vec<Finding>) {
    findings.extend(about(agent, TOOLS_REMOVED, "No subagent gets", &tools.dropped_always));
    let in_background = "In the background, which is the default, it loses";
    findings.extend(about(agent, TOOLS_BACKGROUND_REMOVED, in_background, &tools.dropped_background));

    let (retired, unknown): (Vec<_>, Vec<_>) =
        tools.unknown.iter().cloned().partition(|name| facts::offered(name) == Some(Offered::Gone));
    if let Some(finding) = about(agent, TOOLS_UNKNOWN, "The client no longer has", &retired) {
        findings.push(finding.graded(Severity::Note).fix("Remove it. Edit, Read and Bash do that work now."));
    }
    if let Some(mut finding) = about(agent, TOOLS_UNKNOWN, "The client has no tool called", &unknown) {
        let meant: Vec<_> =
            unknown.iter().take(MOST).filter_map(|name| nearest(name, facts::present_tools())).collect();
        if !meant.is_empty() {
            finding = finding.fix(format!("Did you mean {}?", meant.join(", ")));
        }
        findings.push(finding);
    }
}

fn disallowed(agent: &File, entry: &Entry, tools: &Tools, asked: &[Entry]) -> Option<Finding> {
    let Entry { written, tool } = entry;
    let finding = |check, message: String| agent.at_entry(check, "disallowedTools", written, message);
    if entry.has_specifier() {
        let message = format!("`{written}` removes all of {tool}, not only what it names.");
        let OwnPolicy { file, init } = OwnPolicy::of(agent);
        let fix = format!("Move it to {file} as deny_tools = [\"{written}\"]; `{init}` copies it there.");
        return Some(finding(TOOLS_DENIED_SPECIFIER, message).fix(fix));
    }
    if asked.iter().any(|own| entry.removes(&own.tool)) {
        return Some(finding(TOOLS_DENIED_CONFLICT, format!("{written} is in `tools` too, and is removed.")));
    }
    if facts::offered(tool).is_some() {
        return None;
    }
    let meant = nearest(tool, facts::present_tools()).filter(|meant| tools.has(meant))?;
    let message = format!("The client has no tool called {tool}, so {meant} stays.");
    Some(finding(TOOLS_UNKNOWN, message).fix(format!("Write {meant}.")))
}

fn widened_by_specifiers(
    agent: &File,
    tools: &Tools,
    asked: &[Entry],
    standing: &[Link],
    findings: &mut Vec<Finding>,
) {
    let mut seen = Vec::new();
    for entry in asked.iter().take(MOST).filter(|entry| entry.has_specifier()) {
        let Entry { written, tool } = entry;
        if seen.contains(&tool) {
            continue;
        }
        seen.push(tool);
        let is_also_whole = asked.iter().any(|other| other.tool == *tool && !other.has_specifier());
        // This is the one specifier that the client honours.
        let client_holds_it = agent.role == Role::Main && tool == "Agent";
        if !tools.has(tool) || is_also_whole || client_holds_it || policy_narrows(standing, tool) {
            continue;
        }
        let message = format!("`{written}` gives it all of {tool}: the client ignores the specifier.");
        let OwnPolicy { file, init } = OwnPolicy::of(agent);
        let fix = if agent.role == Role::Main {
            format!("Put the rule under `tools` in the [main] table of {file}.")
        } else {
            format!("Put the rule under `tools` in {file}, where it holds; `{init}` does.")
        };
        findings.push(agent.at_entry(TOOLS_WIDENED, "tools", written, message).fix(fix));
    }
}

/// Whether some link has a list of tools that does not grant all of `tool`.
fn policy_narrows(standing: &[Link], tool: &str) -> bool {
    let grants_all = |rule: &ToolRule| rule.is_for(tool) && rule.specifier().is_none();
    let mut lists = standing.iter().filter_map(|link| link.terms.tools.as_ref());
    lists.any(|rules| !rules.iter().any(grants_all))
}

fn widened_by_memory(agent: &File, tools: &Tools, asked: &[Entry], standing: &[Link]) -> Option<Finding> {
    let was_added = |tool: &&str| tools.has(tool) && asked.iter().all(|entry| entry.tool != *tool);
    let added: Vec<_> = facts::MEMORY_TOOLS.into_iter().filter(was_added).collect();
    if added.is_empty() || standing.iter().any(|link| link.terms.write.is_some()) {
        return None;
    }
    let message = format!("`memory` adds {} to its tools, for any file.", added.join(", "));
    let file = OwnPolicy::of(agent).file;
    let fix = format!("Give it `write = []` in {file}, which leaves its memory folder open.");
    Some(agent.at_field(TOOLS_WIDENED, "memory", message).fix(fix))
}
