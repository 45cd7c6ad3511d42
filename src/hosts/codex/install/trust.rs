//! Whether the user has trusted sdc's hooks. Codex skips the others without a word. sdc only reads this.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::hooks::{self, EVENTS};
use crate::hosts::setup::Finding;
use crate::{files, text};

pub fn finding(hooks_file: &Path, config_file: &Path, command: &str) -> Result<Finding> {
    let file = hooks::read_as_codex(hooks_file)?.value();
    let config =
        read_config(config_file).with_context(|| format!("cannot read {}", config_file.display()))?;
    if config["features"]["hooks"] == false {
        return Ok(Finding::fail(format!(
            "`features.hooks` is off in {}, so sdc never runs",
            config_file.display()
        )));
    }
    let mut skipped = Vec::new();
    for event in EVENTS {
        let wanted = hooks::handler(event, command);
        let is_intact = |(group, place): &(usize, usize)| {
            let group = &file["hooks"][event][group];
            group["hooks"][place] == wanted && group["matcher"].is_null()
        };
        let Some((group, place)) = hooks::position(&file, event).filter(is_intact) else {
            return Ok(Finding::fail(format!(
                "sdc's {event} hook in {} is missing or edited; run `sdc install --host codex`",
                hooks_file.display()
            )));
        };
        let label = snake_case(event);
        let hash = hash(&label, wanted);
        let is_trusted_as = |path: &Path| {
            let state = &config["hooks"]["state"][format!("{}:{label}:{group}:{place}", path.display())];
            state["trusted_hash"] == hash && state["enabled"] != false
        };
        if !is_trusted_as(hooks_file) && !in_real_folder(hooks_file).is_some_and(|real| is_trusted_as(&real))
        {
            skipped.push(event);
        }
    }
    if skipped.is_empty() {
        return Ok(Finding::ok("Codex trusts all of sdc's hooks"));
    }
    let which = if skipped.len() == EVENTS.len() { "any event".into() } else { skipped.join(", ") };
    Ok(Finding::fail(format!(
        "sdc's hooks are not trusted for {which}, and Codex skips them until they are. \
         Start Codex, type /hooks, and trust those that run sdc-hook"
    )))
}

/// Codex follows the links in `$CODEX_HOME`.
fn in_real_folder(file: &Path) -> Option<std::path::PathBuf> {
    Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
}

fn read_config(path: &Path) -> Result<Value> {
    let text = text::decode(files::read(path)?.unwrap_or_default())?;
    Ok(toml::from_str(&text)?)
}

/// What Codex records when the user trusts `handler`. A test holds the client to this.
fn hash(label: &str, mut handler: Value) -> String {
    handler["async"] = false.into();
    let mut identity = json!({"event_name": label, "hooks": [handler]});
    identity.sort_all_objects();
    format!("sha256:{}", files::digest(identity.to_string().as_bytes()))
}

fn snake_case(event: &str) -> String {
    let mut label = String::new();
    for letter in event.chars() {
        if letter.is_ascii_uppercase() && !label.is_empty() {
            label.push('_');
        }
        label.push(letter.to_ascii_lowercase());
    }
    label
}
