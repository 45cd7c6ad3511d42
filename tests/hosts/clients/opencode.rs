//! The real OpenCode, and calls for its scripts.

use std::process::Command;

use serde_json::{Value, json};

use super::{PROCESSOR, package};
use crate::support::Sandbox;
use crate::support::client::{Client, call};
use crate::support::hook::{block, merged};

pub fn configure(sandbox: &Sandbox) {
    let provider = json!({
        "npm": "@ai-sdk/anthropic",
        "options": {"baseURL": "{env:ANTHROPIC_BASE_URL}/v1", "apiKey": "{env:ANTHROPIC_API_KEY}"},
        // A model with this name gets apply_patch in the place of edit and write.
        "models": {"usual": {}, "gpt-5": {}},
    });
    let config = json!({
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "model": "scripted/usual",
        "share": "disabled",
        "snapshot": false,
        "subagent_depth": 3,
        "permission": {"bash": {"*": "allow", "touch *": "deny"}},
        "agent": {"general": {"permission": {"task": "allow"}}},
    });
    sandbox.write(sandbox.home.join(".config/opencode/opencode.json"), config.to_string());
}

pub fn session(sandbox: &Sandbox, flags: &[&str]) -> Command {
    let mut command =
        Client::new(sandbox).command(package(&format!("opencode-linux-{PROCESSOR}/bin/opencode")));
    for part in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"] {
        command.env(format!("OPENCODE_DISABLE_{part}"), "1");
    }
    // It installs its plugin typings into each config folder before it loads plugins.
    command.env("npm_config_offline", "true").env("OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS", "1");
    command.args(["run", "--title", "test", "[[play:main]]"]).args(flags);
    command
}

pub fn bash(line: &str) -> Value {
    call("bash", json!({"command": line}))
}

/// A foreground task that plays `script` under `terms`. The keys of `input` are laid over the call's.
pub fn task(script: &str, terms: &str, input: Value) -> Value {
    let prompt = format!("[[play:{script}]] {}", block(terms));
    call("task", merged(json!({"description": script, "prompt": prompt, "subagent_type": "general"}), input))
}
