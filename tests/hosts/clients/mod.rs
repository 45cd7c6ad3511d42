//! Drives each real client against the scripted model, from steps that are in no host's words.

pub mod codex;
pub mod opencode;
mod responses;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::client::{self, Client, Played, Scripts, offline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Claude,
    Codex,
    OpenCode,
}

/// What an agent does next.
#[derive(Clone)]
pub enum Step<'a> {
    /// Makes a file with the host's own file tool.
    Write(&'a str),
    Shell(&'a str),
    /// Starts agents of one type at once, each with its script's name and its terms, and waits for them.
    Delegate(&'a [(&'a str, &'a str)]),
    Say(&'a str),
}

/// A file of one of the packages that `.ci/run tools` installs.
pub fn package(path: &str) -> PathBuf {
    let folder = std::env::var_os("SDC_TEST_HOSTS").expect("set SDC_TEST_HOSTS to .ci/tools/hosts");
    std::path::absolute(folder).unwrap().join("node_modules").join(path)
}

/// The processor, as npm names it.
pub const PROCESSOR: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };

/// A command in the sandbox that runs `script`, which can read the model's address in `$ANTHROPIC_BASE_URL`.
pub fn launcher(sandbox: &Sandbox, script: &str, program: impl AsRef<OsStr>) -> Command {
    let mut command = Client::new(sandbox).command("sh");
    command.args(["-c", script]).arg(program);
    command
}

/// Runs a client to its end. These clients call home, so none is started where the network cannot be cut off.
pub fn finish(
    sandbox: &Sandbox,
    command: Command,
    respond: impl Fn(&Value) -> Value + Send + Sync + 'static,
) -> crate::support::Ran {
    let network = || std::fs::read_link("/proc/thread-self/ns/net").ok();
    assert_ne!(offline(network), network(), "this test needs a network namespace of its own");
    Client::new(sandbox).finish(command, respond)
}

/// Plays `scripts` in a client that speaks Anthropic's protocol.
pub fn play(sandbox: &Sandbox, command: Command, scripts: Value) -> Played {
    let scripts = Arc::new(Scripts::new(scripts, &sandbox.project));
    let responder = Arc::clone(&scripts);
    let ran = finish(sandbox, command, move |request| responder.respond(request));
    Played { ran, scripts: scripts.seen() }
}

impl Host {
    /// Its name for `--host`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::OpenCode => "opencode",
        }
    }

    /// Writes the user's own settings: agents may nest, edit and run commands, but not `touch`.
    pub fn configure(self, sandbox: &Sandbox) {
        match self {
            Self::Claude => {
                let permissions = json!({"allow": ["Write", "Bash"], "deny": ["Bash(touch *)"]});
                Client::new(sandbox).settings(&json!({"permissions": permissions}));
            }
            Self::Codex => codex::configure(sandbox),
            Self::OpenCode => opencode::configure(sandbox),
        }
    }

    /// Installs sdc as a user would.
    pub fn install(self, sandbox: &Sandbox) {
        sandbox.sdc(&["install", "--host", self.key()]).ok();
        if self == Self::Codex {
            codex::trust_hooks(sandbox);
        }
    }

    /// Runs one session, which starts with the script `main`. `on_request` runs before each turn of any agent.
    pub fn play(
        self,
        sandbox: &Sandbox,
        scripts: &[(&str, Vec<Step>)],
        on_request: impl Fn() + Send + Sync + 'static,
    ) -> Played {
        let mut turns = json!({});
        for (name, steps) in scripts {
            turns[name] = steps.iter().flat_map(|step| self.turns(sandbox, step)).collect();
        }
        let scripts = Arc::new(Scripts::new(turns, &sandbox.project));
        let responder = Arc::clone(&scripts);
        let ran = finish(sandbox, self.command(sandbox), move |request| {
            on_request();
            if self == Self::Codex {
                responses::respond(&responder, request)
            } else {
                responder.respond(request)
            }
        });
        Played { ran, scripts: scripts.seen() }
    }

    fn command(self, sandbox: &Sandbox) -> Command {
        match self {
            Self::Claude => {
                let mut command = Client::new(sandbox).command(client::claude());
                command.args(["-p", "[[play:main]]"]);
                command
            }
            Self::Codex => codex::session(sandbox, &[]),
            Self::OpenCode => opencode::session(sandbox, &[]),
        }
    }

    fn turns(self, sandbox: &Sandbox, step: &Step) -> Vec<Value> {
        let calls = match (self, step) {
            (_, Step::Say(text)) => return vec![json!(text)],
            (Self::Claude, Step::Write(path)) => vec![client::write(&format!("$CWD/{path}"))],
            (Self::Claude, Step::Shell(line)) => vec![client::bash(line)],
            (Self::Claude, Step::Delegate(agents)) => {
                agents.iter().map(|(name, terms)| client::agent(name, terms, json!({}))).collect()
            }
            (Self::Codex, Step::Write(path)) => {
                vec![codex::apply_patch(&format!(
                    "*** Begin Patch\n*** Add File: {path}\n+written\n*** End Patch"
                ))]
            }
            (Self::Codex, Step::Shell(line)) => vec![codex::shell(line)],
            (Self::Codex, Step::Delegate(agents)) => {
                let binds = agents.iter().map(|(name, terms)| codex::bind(sandbox, name, terms));
                return vec![binds.collect(), agents.iter().map(|(name, _)| codex::spawn(name)).collect()];
            }
            (Self::OpenCode, Step::Write(path)) => {
                vec![client::call("write", json!({"filePath": path, "content": "written\n"}))]
            }
            (Self::OpenCode, Step::Shell(line)) => vec![opencode::bash(line)],
            (Self::OpenCode, Step::Delegate(agents)) => {
                agents.iter().map(|(name, terms)| opencode::task(name, terms, json!({}))).collect()
            }
        };
        vec![calls.into()]
    }
}
