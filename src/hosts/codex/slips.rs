//! Keeps an agent from starting without the terms that were meant for it.
//!
//! Binding and spawning are two calls, and a model may make the second without reading the result of
//! the first. So sdc notes each name that a parent tries to bind, and looks at the notes at each spawn.

use anyhow::Result;

use super::host::bind_command;
use super::tasks::{Stage, Task, Tasks};
use crate::hosts::setup::binaries::MAIN;
use crate::ids::AgentId;
use crate::judge::{Code, Denial};
use crate::text::plain;

/// The names that a line seems to bind terms to, whether or not the hook can read those terms.
/// A name is as it was typed, so it may be a variable, or empty.
pub fn attempted(line: &str) -> Vec<&str> {
    if !line.contains("bind") {
        return Vec::new();
    }
    let is_gap = |letter: char| letter.is_whitespace() || "='\"\\;&|(".contains(letter);
    let words: Vec<&str> = line.split(is_gap).filter(|word| !word.is_empty()).collect();
    let mut names = Vec::new();
    for (at, pair) in words.windows(2).enumerate() {
        if pair[0].rsplit('/').next() != Some(MAIN) || pair[1] != "bind" {
            continue;
        }
        let options: Vec<&str> = words[at + 2..].iter().copied().take_while(|word| *word != "bind").collect();
        if options.contains(&"--contract") {
            continue;
        }
        match options.windows(2).find(|pair| pair[0] == "--subagent-id") {
            Some(option) => names.push(option[1]),
            None if options.contains(&"--block") => names.push(""),
            None => {}
        }
    }
    names
}

/// Notes that terms are meant for `name`. Until they are filed, the attempt counts as failed.
pub fn note_attempt(tasks: &Tasks, parent: &AgentId, name: &str) -> Result<()> {
    let task = tasks.get(parent, name)?;
    if tasks.agent(parent, name, &task)?.is_some() {
        return Ok(());
    }
    tasks.put(parent, name, &Task { stage: Stage::Attempted { name: name.into() }, ..task })
}

/// Why the task that is noted under `name` should not be spawned yet, if it should not.
pub fn objection(tasks: &Tasks, parent: &AgentId, name: &str, has_terms: bool) -> Result<Option<Denial>> {
    let task = tasks.get(parent, name)?;
    if matches!(task.stage, Stage::Attempted { .. } | Stage::Abandoned) {
        let detail = format!("the last `sdc bind` for {} failed, so it would lack those terms.", plain(name));
        let advice = format!("Bind them with a command of its own, in plain words:\n{}", bind_command());
        return Ok(Some(Denial::new(Code::Unbound, detail).advice(advice)));
    }
    if has_terms {
        return Ok(None);
    }
    let awaited = tasks.awaited(parent)?;
    if awaited.is_empty() {
        return Ok(None);
    }
    if task.stage == Stage::Queried {
        // The parent has been told, and means it. It is not asked about those terms again.
        for other in &awaited {
            stop_awaiting(tasks, parent, other)?;
        }
        return Ok(None);
    }
    tasks.put(parent, name, &Task { stage: Stage::Queried, ..task })?;
    let detail = format!(
        "this agent would have no task terms, and you ran `sdc bind` for `{}`, which has not been spawned.",
        plain(&awaited.join("`, `"))
    );
    let advice = "If those terms are for this agent, bind them to its exact task_name; where spawn_agent has no \
                  task_name, put them in its message as a ```contract block. To start it with none, repeat this call.";
    Ok(Some(Denial::new(Code::Unbound, detail).advice(advice)))
}

fn stop_awaiting(tasks: &Tasks, parent: &AgentId, name: &str) -> Result<()> {
    let task = tasks.get(parent, name)?;
    let stage = match task.stage {
        Stage::Attempted { .. } => Stage::Abandoned,
        _ => Stage::Clear,
    };
    tasks.put(parent, name, &Task { stage, ..task })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempt_is_seen_in_a_line_that_is_not_plain() {
        assert_eq!(attempted("~/bin/sdc bind --subagent-id='a' --block \"$T\" 2>&1 | tail"), ["a"]);
        assert_eq!(attempted("for n in a b; do sdc bind --block x --subagent-id $n; done"), ["$n"]);
        assert_eq!(attempted("sdc bind --name a --block x;sdc bind --subagent-id b --blok x"), ["", "b"]);
        for line in ["sdc bind --help", "sdc bind --contract f --subagent-id a", "other bind --block x"] {
            assert_eq!(attempted(line), [""; 0], "{line}");
        }
    }
}
