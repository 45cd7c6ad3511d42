//! The terms that Codex keeps sdc from enforcing in full.

use crate::contract::{Ruling, Terms};
use crate::hosts::gaps::renamed_tools;

/// Tools that run at the service, with no hook.
const HOSTED: [&str; 2] = ["WebSearch", "WebFetch"];

const RENAMED: &[(&str, &str)] = &[
    ("apply_patch", "Edit"),
    ("exec_command", "Bash"),
    ("write_stdin", "Bash"),
    ("view_image", "Read"),
    ("spawn_agent", "Agent"),
    ("send_message", "SendMessage"),
    ("followup_task", "SendMessage"),
    ("send_input", "SendMessage"),
    ("resume_agent", "SendMessage"),
    ("interrupt_agent", "TaskStop"),
    ("close_agent", "TaskStop"),
    ("update_plan", "TodoWrite"),
];

/// A sentence for each way in which `terms` fall short.
pub fn of(terms: &Terms) -> Vec<String> {
    let mut gaps = renamed_tools(terms, RENAMED);
    if !terms.must_run.is_empty() {
        gaps.push("`must_run` is met by a command that ran and failed, since hooks get no exit code".into());
    }
    let unchecked = checked_only_beforehand(terms);
    // Under `opaque = "deny"` no program that takes commands can be started.
    if !unchecked.is_empty() && terms.opaque == Ruling::Allow {
        let keys = unchecked.join("`, `");
        gaps.push(format!("what is typed into a running program with write_stdin is not held to `{keys}`"));
    }
    if !terms.forbid_text.is_empty() {
        gaps.push("`forbid_text` is not looked for in messages between agents, which are encrypted".into());
    }
    let denies_search = terms.deny_tools.iter().any(|rule| HOSTED.iter().any(|tool| rule.is_for(tool)));
    let leaves_it_out =
        terms.tools.as_ref().is_some_and(|rules| !rules.iter().any(|rule| rule.is_for(HOSTED[0])));
    if denies_search || leaves_it_out {
        gaps.push("web search fires no hook, so only the `web_search` setting turns it off".into());
    }
    gaps
}

/// The keys whose breach leaves nothing on disk to find afterwards.
fn checked_only_beforehand(terms: &Terms) -> Vec<&'static str> {
    let keys = [
        ("read", terms.read.is_some()),
        ("forbid", terms.forbid_paths()),
        ("tools", terms.tools.is_some()),
        ("deny_tools", !terms.deny_tools.is_empty()),
        ("forbid_text", !terms.forbid_text.is_empty()),
        ("remote", terms.remote.is_some_and(|ruling| ruling != Ruling::Allow)),
    ];
    keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key).collect()
}
