//! sdc's entries in a `hooks.json`.
//!
//! Codex trusts an entry by its place in the file, so no edit here moves an entry of the user's.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};
use serde_json::{Map, Value, json};

use crate::hosts::setup::binaries::HOOK;
use crate::hosts::setup::json_file::{JsonFile, member};
use crate::text::plain;

pub const EVENTS: [&str; 8] = [
    "SessionStart",
    "UserPromptSubmit",
    "SubagentStart",
    "PreToolUse",
    "PostToolUse",
    "SubagentStop",
    "Stop",
    "SessionEnd",
];
const TOP_KEYS: [&str; 2] = ["description", "hooks"];
const ARGUMENTS: &str = " --host codex";
const TIMEOUT_SECONDS: u32 = 60;
/// The most that Codex allows for SessionEnd.
const END_SECONDS: u32 = 3;

/// The line that runs `hook`. Codex gives it to a shell.
pub fn command(hook: &Path) -> Result<String> {
    let path = hook.to_str().with_context(|| format!("{} is not a UTF-8 path", hook.display()))?;
    Ok(format!("{}{ARGUMENTS}", shlex::try_quote(path)?))
}

pub fn handler(event: &str, command: &str) -> Value {
    let timeout = if event == "SessionEnd" { END_SECONDS } else { TIMEOUT_SECONDS };
    let mut handler = json!({"type": "command", "command": command, "timeout": timeout});
    // Without this, a hook that crashes lets the call run.
    if event == "PreToolUse" {
        handler["onFailure"] = "block".into();
    }
    handler
}

/// The value of a `hooks` key that has nothing else.
pub fn entries(command: &str) -> Map<String, Value> {
    EVENTS.iter().map(|event| ((*event).into(), json!([{"hooks": [handler(event, command)]}]))).collect()
}

/// Reads the file, and fails if Codex would not: one fault makes it skip every hook there, sdc's too.
pub fn read_as_codex(path: &Path) -> Result<JsonFile> {
    let file = JsonFile::read(path)?;
    ensure_loadable(&file).with_context(|| format!("Codex runs none of the hooks in {}", path.display()))?;
    Ok(file)
}

fn ensure_loadable(file: &JsonFile) -> Result<()> {
    ensure!(!file.text().starts_with('\u{FEFF}'), "it starts with a byte-order mark; save it without one");
    let value = file.value();
    let mut keys = value.as_object().into_iter().flat_map(Map::keys);
    if let Some(key) = keys.find(|key| !TOP_KEYS.contains(&key.as_str())) {
        bail!("it has the key `{}`; Codex takes only `description` and `hooks`", plain(key));
    }
    for (event, groups) in value["hooks"].as_object().into_iter().flatten() {
        for handler in items(groups).iter().flat_map(|group| items(&group["hooks"])) {
            ensure!(handler["type"].is_string(), "a hook for {} has no `type`", plain(event));
        }
    }
    Ok(())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The group and the place in it of sdc's handler for `event`.
pub fn position(file: &Value, event: &str) -> Option<(usize, usize)> {
    let mut groups = file["hooks"][event].as_array()?.iter().enumerate();
    groups.find_map(|(at, group)| Some((at, group["hooks"].as_array()?.iter().position(is_ours)?)))
}

pub fn has_any(file: &Value) -> bool {
    EVENTS.iter().any(|event| position(file, event).is_some())
}

/// The members that `add` would otherwise make, as JSON pointers.
pub fn members(file: &Value) -> Vec<String> {
    let all = EVENTS.iter().map(|event| format!("/hooks/{event}")).chain(["/hooks".into()]);
    all.filter(|pointer| file.pointer(pointer).is_some()).collect()
}

fn is_ours(handler: &Value) -> bool {
    let program = handler["command"].as_str().and_then(|command| command.strip_suffix(ARGUMENTS));
    program.is_some_and(|program| program.trim_end_matches(['\'', '"']).ends_with(HOOK))
}

/// Adds an entry for each event after the user's, or brings the one that is there up to date.
pub fn add(file: &mut JsonFile, command: &str) -> Result<()> {
    let value = file.value();
    let top = file.top();
    let hooks =
        member(&top, "hooks").unwrap_or_else(|| top.append("hooks", CstInputValue::Object(Vec::new())));
    let hooks = hooks.object_value().context("`hooks` is not a JSON object")?;
    for event in EVENTS {
        let wanted = handler(event, command);
        let groups =
            member(&hooks, event).unwrap_or_else(|| hooks.append(event, CstInputValue::Array(Vec::new())));
        let groups = groups.array_value().with_context(|| format!("`hooks.{event}` is not a list"))?;
        match position(&value, event) {
            None => _ = groups.append(input(&json!({"hooks": [wanted]}))),
            Some((group, place)) if value["hooks"][event][group]["hooks"][place] != wanted => {
                let stale = handler_at(&groups, group, place).and_then(|node| node.as_object());
                stale.context("sdc's entry is not a JSON object")?.replace_with(input(&wanted));
            }
            Some(_) => {}
        }
    }
    Ok(())
}

/// Takes sdc's entries out, and the members that this empties, other than those in `keep`.
pub fn remove(file: &mut JsonFile, keep: &[String]) {
    let value = file.value();
    let Some(member_hooks) = member(&file.top(), "hooks") else { return };
    let Some(hooks) = member_hooks.object_value() else { return };
    for event in EVENTS {
        if let Some(position) = position(&value, event) {
            remove_entry(&hooks, event, position, keep);
        }
    }
    if hooks.properties().is_empty() && !keep.iter().any(|pointer| pointer == "/hooks") {
        member_hooks.remove();
    }
}

fn remove_entry(
    hooks: &CstObject,
    event: &str,
    (group, place): (usize, usize),
    keep: &[String],
) -> Option<()> {
    let of_event = member(hooks, event)?;
    let groups = of_event.array_value()?;
    handler_at(&groups, group, place)?.remove();
    // A group that others follow stays, empty, so that they keep their places and the user's trust.
    if group + 1 == groups.elements().len() && handlers(&groups, group)?.elements().is_empty() {
        groups.elements().pop()?.remove();
    }
    if groups.elements().is_empty() && !keep.contains(&format!("/hooks/{event}")) {
        of_event.remove();
    }
    Some(())
}

fn handlers(groups: &CstArray, group: usize) -> Option<CstArray> {
    member(&groups.elements().get(group)?.as_object()?, "hooks")?.array_value()
}

fn handler_at(groups: &CstArray, group: usize, place: usize) -> Option<CstNode> {
    handlers(groups, group)?.elements().into_iter().nth(place)
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, member)| (key.clone(), input(member))).collect())
        }
    }
}
