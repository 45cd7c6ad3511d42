//! The prompts that the client writes itself: news of background tasks, and a workflow agent's task.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde_json::Value;

use crate::engine::Ended;
use crate::ids::{AgentId, CallId};

/// Tasks that one prompt may name.
const TASKS: usize = 200;
/// The statuses of a task that did not come to its own end.
const CUT_SHORT: [&str; 3] = ["killed", "failed", "stopped"];
/// Bytes of an agent's transcript in which its prompt is looked for.
const PROMPT_BYTES: u64 = 8 << 20;
/// How the message starts that shows a workflow's agent what the user asked for. Its task comes next.
const RELAYED_REQUEST: &str = "[Workflow harness — user request]";
/// How that task starts. The lines after the first are the script's text, indented.
const COMPUTED_TASK: &str = "[Workflow harness — computed task]";

/// The tasks whose end or report a prompt tells of.
pub fn ended(prompt: &str) -> Ended {
    let mut ended = Ended::default();
    for notification in prompt.split("<task-notification>").take(TASKS) {
        let tasks = between(notification, "<task-id>", "</task-id>").map(AgentId::new);
        // The agent's own words come later, and may quote anything.
        let head = notification.split("<result>").next().unwrap_or_default();
        if between(head, "<status>", "</status>").next().is_some_and(|status| CUT_SHORT.contains(&status)) {
            ended.killed.extend(between(head, "<task-id>", "</task-id>").map(AgentId::new));
        }
        ended.agents.extend(tasks);
        ended.calls.extend(between(notification, "<tool-use-id>", "</tool-use-id>").map(CallId::new));
    }
    // In auto mode an agent hands its report back, and no notification follows.
    ended.agents.extend(between(prompt, "<agent-message from=\"", "\"").map(AgentId::new));
    ended
}

fn between<'a>(text: &'a str, opening: &'a str, closing: &'a str) -> impl Iterator<Item = &'a str> {
    let contents = text.split(opening).skip(1).filter_map(move |rest| rest.split_once(closing));
    contents.map(|(content, _)| content.trim()).take(TASKS)
}

/// The prompt in an agent's transcript, once the client has written it.
pub fn task_in(transcript: &Path) -> Option<String> {
    let file = File::open(transcript).ok()?;
    let lines = BufReader::new(file.take(PROMPT_BYTES)).lines().map_while(Result::ok);
    for record in lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok()) {
        if record["type"] != "user" {
            continue;
        }
        let content = &record["message"]["content"];
        let text = content.as_str().or(content[0]["text"].as_str())?;
        if text.starts_with(COMPUTED_TASK) {
            let lines = text.lines().skip(1).map(|line| line.strip_prefix("  ").unwrap_or(line));
            return Some(lines.collect::<Vec<_>>().join("\n"));
        }
        if !text.starts_with(RELAYED_REQUEST) {
            return Some(text.into());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_notifications_own_status_says_that_its_task_was_killed() {
        let notification = |id: &str, rest: &str| format!("<task-notification><task-id>{id}</task-id>{rest}");
        let quoting = notification("a", "<status>completed</status><result><status>killed</status>");
        let ended = ended(&(quoting + &notification("b", "<status>killed</status>")));
        assert_eq!(ended.agents, ["a", "b"].map(AgentId::new));
        assert_eq!(ended.killed, [AgentId::new("b")]);
    }
}
