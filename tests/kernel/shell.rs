//! Plays the client's part in a shell call: the hook, then the shell prefix, then the hook again.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::hook::{Reply, Session, Started};
use crate::support::{Ran, SDC_HOOK, Sandbox, run};

pub const WITNESS: &[(&str, &str)] = &[("SDC_WITNESS", "1")];
pub const CONFINE: &[(&str, &str)] = &[("SDC_WITNESS", "1"), ("SDC_CONFINE", "1")];
pub const TIMES_ONLY: &[(&str, &str)] = &[("SDC_WITNESS", "0")];

/// A session with sdc's shell prefix.
pub struct Shell<'a> {
    pub session: Session<'a>,
    pub prefix: PathBuf,
}

/// A shell call that the hook has let through.
pub struct Call<'a> {
    shell: &'a Shell<'a>,
    started: Started<'a>,
    /// What the client hands to the prefix.
    pub line: String,
}

impl<'a> Shell<'a> {
    pub fn new(sandbox: &'a Sandbox, settings: &[(&str, &str)]) -> Self {
        let prefix = sandbox.root.join("sdc-shell");
        // Another user may not be able to reach the build folder.
        if std::fs::hard_link(SDC_HOOK, &prefix).is_err() {
            run(sandbox.command("cp").arg(SDC_HOOK).arg(&prefix), "").ok();
        }
        let mut session = Session::new(sandbox).env("CLAUDE_CODE_SHELL_PREFIX", prefix.to_str().unwrap());
        for (name, value) in settings {
            session = session.env(name, value);
        }
        Self { session, prefix }
    }

    #[track_caller]
    pub fn with_agent(self, agent: &str, terms: &str) -> Self {
        Self { session: self.session.with_agent(agent, terms), ..self }
    }

    /// Announces a call of a script, so that the hook cannot tell what it does.
    #[track_caller]
    pub fn script(&self, agent: &str, script: &str) -> Call<'_> {
        let file = tempfile::Builder::new().suffix(".bash").tempfile_in(&self.session.sandbox.tmp).unwrap();
        let (_, path) = file.keep().unwrap();
        std::fs::write(&path, script).unwrap();
        self.call(agent, &format!("bash {}", path.display()))
    }

    #[track_caller]
    pub fn call(&self, agent: &str, command: &str) -> Call<'_> {
        let started = self.session.start(agent, "Bash", json!({"command": command}));
        let tagged = started.reply.passed().specific("updatedInput")["command"].as_str().unwrap_or(command);
        let line = format!("true && eval {}", shlex::try_quote(tagged).unwrap());
        Call { shell: self, started, line }
    }
}

impl Call<'_> {
    pub fn command(&self) -> Command {
        self.under(&[])
    }

    /// The prefix, started by the program and arguments in `wrapper`.
    pub fn under(&self, wrapper: &[&str]) -> Command {
        let mut words = wrapper.iter().copied().chain([self.shell.prefix.to_str().unwrap(), &self.line]);
        let mut command = self.shell.session.sandbox.command(words.next().unwrap());
        command.args(words).current_dir(&self.shell.session.cwd).process_group(0);
        command
    }

    /// Starts the command, and waits until it calls `pause`.
    pub fn until_paused(&self) -> Child {
        let child = self.command().stdin(Stdio::null()).spawn().unwrap();
        wait_for(&self.shell.session.sandbox.tmp.join("paused"));
        child
    }

    /// Lets a paused command finish.
    #[track_caller]
    pub fn resume(&self, mut child: Child) -> Reply {
        self.shell.session.sandbox.write(self.shell.session.sandbox.tmp.join("go"), "");
        assert!(child.wait().unwrap().success());
        self.finish()
    }

    #[track_caller]
    pub fn finish(&self) -> Reply {
        self.started.finish(json!({}))
    }

    /// The whole call.
    #[track_caller]
    pub fn run(&self) -> (Ran, Reply) {
        let ran = run(&mut self.command(), "");
        (ran, self.finish())
    }

    /// The whole call, with the event that the client sends for a failure if the command fails.
    #[track_caller]
    pub fn run_and_report_failure(&self) -> Reply {
        if run(&mut self.command(), "").code == 0 { self.finish() } else { self.started.fail() }
    }

    /// The whole call, which must succeed and print nothing on standard error.
    #[track_caller]
    pub fn quietly(&self) -> Reply {
        let (ran, reply) = self.run();
        assert_eq!(ran.ok().stderr, "");
        reply
    }
}

/// Shell code that says that it has got this far, and waits for [`Call::resume`]. It also stops waiting when
/// the sandbox is gone, so that a test that fails leaves no process to hold its output open.
pub const PAUSE: &str = ": > $TMPDIR/paused; until [ -e $TMPDIR/go -o ! -d $TMPDIR ]; do sleep .02; done";

#[track_caller]
pub fn wait_until(is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn wait_for(path: &Path) {
    wait_until(|| path.exists());
}

/// Each file that the audit lists for an agent, as `PATH SOURCE`, with ` breach` if it is one.
#[track_caller]
pub fn listed(sandbox: &Sandbox, agent: &str) -> Vec<String> {
    let describe = |file: &serde_json::Value| {
        let breach = if file["breach"].is_null() { "" } else { " breach" };
        format!("{} {}{breach}", file["path"].as_str().unwrap(), file["source"].as_str().unwrap())
    };
    let mut files: Vec<_> =
        sandbox.audited(agent)["files"].as_array().unwrap().iter().map(describe).collect();
    files.sort();
    files
}

/// The user that tests which need an unprivileged one become, when they are run as root.
pub const NOBODY: u32 = 65534;

/// Runs `command` without privileges, having given it the sandbox.
pub fn run_unprivileged(sandbox: &Sandbox, command: &mut Command) -> Ran {
    if !rustix::process::geteuid().is_root() {
        return run(command, "");
    }
    sandbox.sh(&format!("chown {NOBODY} ..; chown -hR {NOBODY} . $HOME $TMPDIR $SDC_HOME"));
    let ran = run(command.env("PATH", "/usr/bin:/bin").uid(NOBODY).gid(NOBODY), "");
    // git works only in a repository of its user's. The other files keep the times of their changes.
    sandbox.sh("chown 0 . .git");
    ran
}
