//! Takes out of a tool's result what the agent may not see.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::Value;

use super::{Held, Hook};
use crate::effect::Guard;
use crate::hosts::claude::event::{Event, Object, Reply};
use crate::journal::log::Record;
use crate::judge::TextRules;
use crate::limits::PATH_BYTES;
use crate::text::count;

/// Members that say what kind of result it is, which the client checks.
const SHAPE: [&str; 5] = ["type", "mode", "status", "filePath", "media_type"];

fn each_text(value: &mut Value, change: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(members) => members
            .iter_mut()
            .filter(|(key, _)| !SHAPE.contains(&key.as_str()))
            .for_each(|(_, member)| each_text(member, change)),
        _ => {}
    }
}

/// The event's result with all its text replaced.
pub fn withheld(event: &Event, reason: &str) -> Option<Value> {
    let mut result: Value = serde_json::from_str(event.tool_response?.get()).ok()?;
    each_text(&mut result, &mut |text| {
        *text = if text.is_empty() { String::new() } else { format!("[withheld: {reason}]") }
    });
    Some(result)
}

/// With `leaked`, the call should not have run, and nothing of its result is shown.
pub fn filter(hook: &Hook, held: &Held, leaked: bool, record: &mut Record) -> Result<Reply> {
    if leaked {
        return Ok(Reply {
            output: withheld(hook.event, "the contract does not allow this call"),
            ..Reply::default()
        });
    }
    let (searches, masks) =
        (hook.event.tool() == "Grep" && held.chain.restricts(), TextRules::any_in(&held.chain));
    let Some(response) = hook.event.tool_response.filter(|_| searches || masks) else {
        return Ok(Reply::default());
    };
    let (mut result, mut notes): (Value, Vec<String>) = (serde_json::from_str(response.get())?, Vec::new());
    if searches {
        notes.extend(drop_unreadable(hook, held, &mut result));
    }
    if let Some(rules) = TextRules::of(&held.chain).ok().filter(|_| masks) {
        let mut masked = 0;
        each_text(&mut result, &mut |text| masked += rules.mask(text));
        notes.extend(
            (masked > 0)
                .then(|| format!("sdc masked {} of forbidden text in this result.", count(masked, "piece"))),
        );
    }
    record.detail = notes.join(" ");
    Ok(Reply { output: (!notes.is_empty()).then_some(result), ..Reply::telling(notes) })
}

/// Removes a Grep result's lines and names that come from files that may not be read, and says how many.
fn drop_unreadable(hook: &Hook, held: &Held, result: &mut Value) -> Option<String> {
    let searched =
        Object::of(hook.event.tool_input).text("path").map(|path| hook.workspace.absolute(&hook.cwd, &path));
    if searched.as_ref().is_some_and(|path| path.is_file()) {
        return None;
    }
    // For each text that was tried as a path: whether that file may be read, if there is one.
    let mut known: HashMap<String, Option<bool>> = HashMap::new();
    let mut readable = |name: &str| {
        *known.entry(name.into()).or_insert_with(|| {
            let bases = [Some(hook.cwd.as_path()), Some(hook.workspace.project()), searched.as_deref()]
                .into_iter()
                .flatten();
            let path = bases.map(|base| base.join(name)).find(|path| path.is_file())?;
            Some(held.chain.may_read(&hook.workspace.target(&path)))
        })
    };
    let by_name = |name: &str| held.chain.may_read(&hook.workspace.target(&hook.cwd.join(name)));
    let mut dropped = 0;
    if let Some(names) = result.get_mut("filenames").and_then(Value::as_array_mut) {
        dropped += names
            .extract_if(.., |name| {
                name.as_str().is_some_and(|name| !readable(name).unwrap_or_else(|| by_name(name)))
            })
            .count();
        if dropped > 0 {
            result["numFiles"] = names.len().into();
        }
    }
    if let Some(content) = result["content"].as_str() {
        // A line starts with its file and `:`, or `-` for context, and both can be in a name.
        let mut allowed = |line: &&str| {
            let ends =
                line.match_indices([':', '-']).map(|(at, _)| at).take_while(|at| *at < PATH_BYTES).take(32);
            let files: Vec<_> = ends.filter_map(|end| readable(&line[..end])).collect();
            if files.is_empty() {
                line.split_once(':').is_none_or(|(name, _)| by_name(name))
            } else {
                files.iter().all(|may| *may)
            }
        };
        let (kept, gone): (Vec<_>, Vec<_>) = content.split('\n').partition(|line| allowed(line));
        if !gone.is_empty() {
            dropped += gone.len();
            let matches: u64 =
                kept.iter().filter_map(|line| line.rsplit(':').next()?.parse::<u64>().ok()).sum();
            let (lines, text) = (kept.len(), kept.join("\n"));
            result["content"] = text.into();
            let counts = if result["mode"] == "count" {
                vec![("numMatches", matches), ("numFiles", lines as u64)]
            } else {
                vec![("numLines", lines as u64)]
            };
            counts.into_iter().for_each(|(key, number)| result[key] = number.into());
        }
    }
    if let Some(members) = result.as_object_mut().filter(|_| dropped > 0) {
        members.retain(|key, _| !key.starts_with("total"));
    }
    (dropped > 0)
        .then(|| format!("sdc withheld {} from files that this task may not read.", count(dropped, "line")))
}
