//! Drives the real Claude Code client against a scripted model on loopback.
//!
//! ```ignore
//! let played = Client::new(&sandbox).with_sdc().allow("Write").play(json!({
//!     "main": [[agent("child", r#"write = "src/**""#, json!({}))]],
//!     "child": [[write("$CWD/src/a.txt")], [write("$CWD/b.txt")], "finished"],
//! }));
//! played.seen("child").ran(0).refused(1, "OUT_OF_SCOPE_WRITE");
//! ```

mod interactive;
mod model;
mod network;
mod script;
mod terminal;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

pub use interactive::Live;
pub use model::Model;
pub use network::offline;
pub use script::{Scripts, Seen, ToolResult, agent, bash, call, write};
pub use terminal::Terminal;

use super::{Ran, SDC, Sandbox, run};

/// How long a client may run before it counts as hung.
const PATIENCE: Duration = Duration::from_secs(240);

/// The client under test, from `$SDC_TEST_CLAUDE`.
pub fn claude() -> PathBuf {
    let path = std::env::var_os("SDC_TEST_CLAUDE").expect("set SDC_TEST_CLAUDE to the client's path");
    std::path::absolute(path).unwrap()
}

/// One way of starting the client in a sandbox. It can be played more than once.
pub struct Client<'a> {
    sandbox: &'a Sandbox,
    program: Option<PathBuf>,
    cwd: PathBuf,
    prompt: String,
    env: Vec<(OsString, OsString)>,
    args: Vec<OsString>,
}

/// How a session ended, and what each script was shown.
#[derive(Debug)]
pub struct Played {
    pub ran: Ran,
    pub scripts: BTreeMap<String, Seen>,
}

impl<'a> Client<'a> {
    /// A client that starts in the project and plays the script `main`.
    pub fn new(sandbox: &'a Sandbox) -> Self {
        let (cwd, prompt) = (sandbox.project.clone(), "[[play:main]]".into());
        Self { sandbox, program: None, cwd, prompt, env: Vec::new(), args: Vec::new() }
    }

    /// Runs another copy of the client than the one in `$SDC_TEST_CLAUDE`.
    pub fn program(mut self, program: PathBuf) -> Self {
        self.program = Some(program);
        self
    }

    /// Runs `sdc install` in the sandbox.
    #[track_caller]
    pub fn with_sdc(self) -> Self {
        self.install(&[])
    }

    /// Runs `sdc install` with `flags`, in the environment given so far.
    #[track_caller]
    pub fn install(self, flags: &[&str]) -> Self {
        run(self.command(SDC).arg("install").args(flags), "").ok();
        self
    }

    /// Replaces the user's settings file.
    pub fn settings(self, settings: &Value) -> Self {
        self.sandbox.write(self.sandbox.home.join(".claude/settings.json"), settings.to_string());
        self
    }

    /// Lets calls that match these permission rules (`"Write,Bash(ls *)"`) run without a prompt.
    pub fn allow(self, rules: &str) -> Self {
        self.args([format!("--allowedTools={rules}")])
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Starts in this folder, taken from the project.
    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.cwd = self.sandbox.path(folder);
        self
    }

    /// Replaces the prompt, which must name a script as `[[play:NAME]]`.
    pub fn prompt(mut self, prompt: &str) -> Self {
        self.prompt = prompt.into();
        self
    }

    /// Runs one `-p` session, in which the model follows `scripts` (see [`Scripts`]).
    pub fn play(&self, scripts: Value) -> Played {
        let scripts = Arc::new(Scripts::new(scripts, &self.cwd));
        let responder = Arc::clone(&scripts);
        let mut command = self.command(self.program.clone().unwrap_or_else(claude));
        command.args(["-p", &self.prompt]).args(&self.args);
        let ran = self.finish(command, move |request| responder.respond(request));
        Played { ran, scripts: scripts.seen() }
    }

    /// Runs one of the client's own commands, such as `plugin validate`.
    pub fn run(&self, args: &[&str]) -> Ran {
        let mut command = self.command(self.program.clone().unwrap_or_else(claude));
        command.args(args);
        self.finish(command, |_| "ok".into())
    }

    /// A command in this client's folder and environment. Its PATH holds no other client or sdc.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.sandbox.command(program);
        command.current_dir(&self.cwd).env("SHELL", "/bin/bash");
        command.env("PATH", self.sandbox.search_path("/usr/bin:/bin"));
        command.envs(self.env.iter().cloned());
        command
    }

    /// Runs `command` offline, pointed at a model that answers with `respond`.
    pub fn finish(
        &self,
        mut command: Command,
        respond: impl Fn(&Value) -> Value + Send + Sync + 'static,
    ) -> Ran {
        // Files, not pipes, which a process that the client leaves behind would hold open.
        let [stdout, stderr] = [(); 2].map(|()| tempfile::NamedTempFile::new_in(&self.sandbox.root).unwrap());
        let sink = |file: &tempfile::NamedTempFile| File::create(file).unwrap();
        command.stdin(Stdio::null()).stdout(sink(&stdout)).stderr(sink(&stderr)).process_group(0);
        let code = offline(|| {
            let model = Model::start(respond);
            wait(command.envs(model.env()))
        });
        let text = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
        let ran = Ran { code: code.unwrap_or(-1), stdout: text(&stdout), stderr: text(&stderr) };
        assert!(code.is_some(), "the client was killed, or still ran after {PATIENCE:?}: {ran:?}");
        ran
    }
}

fn wait(command: &mut Command) -> Option<i32> {
    let mut child = command.spawn().expect("SDC_TEST_CLAUDE names a program");
    let deadline = Instant::now() + PATIENCE;
    while child.try_wait().unwrap().is_none() {
        if Instant::now() > deadline {
            kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    child.wait().unwrap().code()
}

impl Played {
    /// What the conversation that played `script` was shown. Asserts that there was one.
    #[track_caller]
    pub fn seen(&self, script: &str) -> &Seen {
        let Some(seen) = self.scripts.get(script) else {
            let results: Vec<_> = self.scripts.iter().map(|(name, seen)| (name, &seen.results)).collect();
            panic!("nobody played {script:?}: {:?}\n{results:#?}", self.ran);
        };
        seen
    }
}
