//! Runs git. No other module starts it, so this one decides what git takes from its surroundings.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::watchdog;

/// One run of git, being put together.
pub struct Git {
    command: Command,
    input: Vec<u8>,
}

/// A run of git that has started.
pub struct Running {
    child: Child,
    input: Vec<u8>,
}

impl Git {
    /// Git as the user has set it up, with their hooks, signing and filters.
    pub fn as_user(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder);
        Self { command, input: Vec::new() }
    }

    /// Git for a question. It reads the user's configuration, and takes no lock that they could run into.
    pub fn asking(folder: &Path) -> Self {
        Self::as_user(folder)
            .args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"])
            .env("LC_ALL", "C")
    }

    /// Git with none of the user's or the system's configuration, for repositories that sdc makes.
    pub fn isolated(folder: &Path) -> Self {
        let mut git = Self::as_user(folder);
        git.command.env_clear();
        if let Some(path) = std::env::var_os("PATH") {
            git.command.env("PATH", path);
        }
        git.env("GIT_CONFIG_NOSYSTEM", "1")
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// What git reads on standard input.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    /// Starts git, so that other work can go on beside it.
    pub fn start(mut self) -> Result<Running> {
        watchdog::arm();
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = self.command.spawn().context("cannot run git")?;
        Ok(Running { child, input: self.input })
    }

    /// Runs git and returns what it printed. If it fails, the error holds its message.
    pub fn output(self) -> Result<Vec<u8>> {
        self.start()?.output()
    }

    /// Runs git for its status alone. It is an error if git is not done after `patience`.
    pub fn succeeds_within(mut self, patience: Duration) -> Result<bool> {
        const POLL: Duration = Duration::from_millis(2);
        watchdog::arm();
        self.command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = self.command.spawn().context("cannot run git")?;
        let waiting = Instant::now();
        while waiting.elapsed() < patience {
            if let Some(status) = child.try_wait()? {
                return Ok(status.success());
            }
            std::thread::sleep(POLL);
        }
        child.kill()?;
        child.wait()?;
        bail!("git did not finish within {patience:.0?}")
    }

    /// Like [`Self::output`], for an answer that is a line of text.
    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.output()?).trim_end().to_owned())
    }
}

impl Running {
    /// Waits for git and returns what it printed. If it fails, the error holds its message.
    pub fn output(self) -> Result<Vec<u8>> {
        let Self { mut child, input } = self;
        let stdin = child.stdin.take();
        let finished = std::thread::scope(|scope| {
            // Git answers while it reads, so writing from this thread could fill both pipes.
            if let Some(mut stdin) = stdin
                && !input.is_empty()
            {
                scope.spawn(move || stdin.write_all(&input));
            }
            child.wait_with_output()
        });
        let finished = finished.context("cannot run git")?;
        if !finished.status.success() {
            bail!("git failed: {}", String::from_utf8_lossy(&finished.stderr).trim());
        }
        Ok(finished.stdout)
    }
}

/// The paths in an answer that was asked for with `-z`.
pub fn paths(answer: &[u8]) -> Vec<PathBuf> {
    let names = answer.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}
