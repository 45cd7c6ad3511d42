//! The checks on a policy's tool rules.

use super::policy::Table;
use crate::contract::{Policy, ToolRule, is_shell_tool};
use crate::hosts::claude::definition::Tools;
use crate::hosts::claude::definition::facts::{self, Offered};
use crate::reach::Finding;
use crate::reach::catalogue::{POLICY_TOOL_MISSING, POLICY_TOOL_UNKNOWN, Severity};
use crate::text::nearest;

/// Tools that the client adds by itself, and that no agent file lists.
const REPORTING_TOOLS: [&str; 2] = ["SubagentHandback", "StructuredOutput"];

/// Reports each rule that can match no call.
pub fn check_names(table: &Table, policy: &Policy, findings: &mut Vec<Finding>) {
    let terms = table.terms;
    let is_declared = |rule: &ToolRule| policy.known.tool(rule.tool()).is_some();
    let lists = [
        ("tools", terms.tools.as_deref().unwrap_or_default(), "allows nothing"),
        ("deny_tools", &terms.deny_tools[..], "denies nothing"),
        ("must_run", &terms.must_run[..], "can never be met"),
    ];
    for (key, rules, result) in lists {
        for rule in rules.iter().filter(|rule| !names_a_tool(rule) && !is_declared(rule)) {
            let name = rule.tool();
            let is_retired = facts::offered(name) == Some(Offered::Gone);
            let cause = if is_retired { "no longer has a" } else { "has no" };
            let message = format!("The client {cause} tool called {name}, so this rule {result}.");
            let mut finding = table.finding(POLICY_TOOL_UNKNOWN, key, message).marking(name);
            if is_retired {
                finding = finding.fix("Remove it. Edit, Read and Bash do that work now.");
            } else if let Some(meant) = nearest(name, facts::present_tools()) {
                finding = finding.fix(format!("Did you mean {meant}?"));
            }
            findings.push(finding);
        }
    }
}

fn names_a_tool(rule: &ToolRule) -> bool {
    // A rule about paths holds for every tool that touches them.
    rule.paths().is_some()
        || facts::is_mcp(rule.tool())
        || rule.tool().starts_with('*')
        || is_shell_tool(rule.tool())
        || facts::present_tools().chain(REPORTING_TOOLS).any(|tool| rule.is_for(tool))
}

/// Reports each term that needs a tool which the table's agent does not have.
pub fn check_needs(table: &Table, tools: &Tools, findings: &mut Vec<Finding>) {
    let terms = table.terms;
    let lacks = |key: &str, what: &str| {
        table.finding(POLICY_TOOL_MISSING, key, format!("{what}, which this agent does not have."))
    };
    let is_lacking = |rule: &&ToolRule| names_a_tool(rule) && !has_tool_for(tools, rule);
    for rule in terms.must_run.iter().filter(is_lacking) {
        findings.push(lacks("must_run", &format!("`{rule}` needs {}", rule.tool())));
    }
    // The other terms also hold the agents that this one starts, which have tools of their own.
    if tools.has("Agent") {
        return;
    }
    // `init` lists a tool that a specifier in `disallowedTools` removes. That has a finding of its own.
    let is_removed = |rule: &ToolRule| tools.denied.iter().any(|tool| rule.is_for(tool));
    for rule in terms.tools.iter().flatten().filter(|rule| is_lacking(rule) && !is_removed(rule)) {
        findings.push(lacks("tools", &format!("`{rule}` allows {}", rule.tool())).graded(Severity::Note));
    }
    if tools.can_edit() || tools.has("Bash") || tools.kept.iter().any(|tool| facts::is_mcp(tool)) {
        return;
    }
    if !terms.must_write.is_empty() {
        findings.push(lacks("must_write", "`must_write` needs Write, Edit or Bash"));
    } else if terms.write.is_some() && !terms.are_read_only() {
        let finding = lacks("write", "`write` is of use only with Write, Edit or Bash");
        findings.push(finding.graded(Severity::Warning));
    }
}

fn has_tool_for(tools: &Tools, rule: &ToolRule) -> bool {
    if facts::is_mcp(rule.tool()) {
        let has_its_server =
            tools.kept.iter().any(|tool| rule.tool().starts_with(tool.trim_end_matches('*')));
        if tools.inherits || has_its_server {
            return true;
        }
    }
    tools.kept.iter().chain(&tools.conditional).any(|tool| rule.is_for(tool))
}
