//! The real Codex CLI, and calls for its scripts.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{PROCESSOR, finish, launcher, package, responses};
use crate::support::client::{Played, Scripts, call};
use crate::support::{Ran, Sandbox};

/// The sandbox's state and home are in a temp folder, which Codex would otherwise leave writable.
const CONFIG: &str = r#"
model_provider = "scripted"
sandbox_mode = "workspace-write"
approval_policy = "never"
check_for_update_on_startup = false
sandbox_workspace_write.exclude_slash_tmp = true
analytics.enabled = false
feedback.enabled = false
features.remote_plugin = false
features.apps = false
"#;

const WITH_MODEL: &str = r#"exec "$0" -c "model_providers.scripted={name='scripted',wire_api='responses',\
env_key='ANTHROPIC_API_KEY',base_url='$ANTHROPIC_BASE_URL/v1'}" "$@""#;

fn program() -> PathBuf {
    let target = format!("{}-unknown-linux-musl", std::env::consts::ARCH);
    package(&format!("@openai/codex-linux-{PROCESSOR}/vendor/{target}/bin/codex"))
}

pub fn configure(sandbox: &Sandbox) {
    sandbox.write(sandbox.home.join(".codex/config.toml"), CONFIG);
    let rule = r#"prefix_rule(pattern = ["touch"], decision = "forbidden")"#;
    sandbox.write(sandbox.home.join(".codex/rules/default.rules"), rule);
}

/// Runs one of the client's own commands.
pub fn run(sandbox: &Sandbox, args: &[&str]) -> Ran {
    let mut command = launcher(sandbox, WITH_MODEL, program());
    command.args(args);
    finish(sandbox, command, |_| "ok".into())
}

/// Does what the user does in `/hooks`: has Codex list its hooks, and records the hash of each as trusted.
pub fn trust_hooks(sandbox: &Sandbox) {
    let hello =
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}});
    let list = json!({"id": 2, "method": "hooks/list", "params": {"cwds": [sandbox.project]}});
    // The server ends with its input, so that is held open until the answer has come.
    let script = format!(
        r#"{{ printf '%s\n' "$1" "$2"; until grep -qs '"id":2' "$3"; do sleep 0.05; done; }} |
           (out=$3; set -- app-server; {WITH_MODEL} > "$out")"#
    );
    let answers = sandbox.root.join("hooks-list");
    let mut command = launcher(sandbox, &script, program());
    command.arg(hello.to_string()).arg(list.to_string()).arg(&answers);
    finish(sandbox, command, |_| "ok".into()).ok();

    let lines = sandbox.read(&answers);
    let answer: Value =
        serde_json::from_str(lines.lines().find(|line| line.contains(r#""id":2"#)).unwrap()).unwrap();
    let path = sandbox.home.join(".codex/config.toml");
    let mut config = sandbox.read(&path);
    for hook in answer["result"]["data"][0]["hooks"].as_array().unwrap() {
        config += &format!("\n[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
    }
    sandbox.write(path, config);
}

pub fn session(sandbox: &Sandbox, flags: &[&str]) -> Command {
    let mut command = launcher(sandbox, WITH_MODEL, program());
    command.arg("exec").args(flags).arg("[[play:main]]");
    command
}

pub fn play(sandbox: &Sandbox, flags: &[&str], scripts: Value) -> Played {
    let scripts = Arc::new(Scripts::new(scripts, &sandbox.project));
    let responder = Arc::clone(&scripts);
    let ran =
        finish(sandbox, session(sandbox, flags), move |request| responses::respond(&responder, request));
    Played { ran, scripts: scripts.seen() }
}

/// The default model reaches its tools through JavaScript.
fn exec(tool: &str, input: Value) -> Value {
    call("exec", format!("// @exec: {{\"yield_time_ms\": 120000}}\ntext(await tools.{tool}({input}))").into())
}

pub fn shell(line: &str) -> Value {
    exec("exec_command", json!({"cmd": line, "yield_time_ms": 30_000}))
}

pub fn apply_patch(patch: &str) -> Value {
    exec("apply_patch", patch.into())
}

/// The command that the parent is taught.
pub fn bind(sandbox: &Sandbox, name: &str, terms: &str) -> Value {
    let sdc = sandbox.home.join(".codex/sdc/bin/sdc");
    shell(&format!(
        "{} bind --subagent-id {name} --block {}",
        sdc.display(),
        shlex::try_quote(terms).unwrap()
    ))
}

pub fn collaboration(tool: &str, input: Value) -> Value {
    json!({"name": tool, "namespace": "collaboration", "input": input})
}

pub fn spawn(name: &str) -> Value {
    let input = json!({"task_name": name, "message": format!("[[play:{name}]]"), "fork_turns": "none"});
    collaboration("spawn_agent", input)
}
