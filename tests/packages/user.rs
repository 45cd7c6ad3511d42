//! Someone with an empty home, a package manager and no Rust.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::registry::Registry;
use crate::support::client::{Client, agent, bash, offline, write};
use crate::support::{Ran, Sandbox, run};
use crate::{VERSION, packaged_hook};

/// All that a session has on its PATH.
const SYSTEM: &[&str] = &[
    "bash", "cat", "chmod", "dirname", "env", "git", "grep", "gzip", "ln", "mkdir", "mv", "rm", "sh", "tar",
    "uname",
];

pub struct User {
    pub sandbox: Sandbox,
}

impl User {
    /// A user who has `tools` besides the system's programs.
    pub fn with(tools: &[&str]) -> Self {
        let user = Self { sandbox: Sandbox::new() };
        user.provide("system", SYSTEM);
        user.provide("tools", tools);
        user
    }

    fn provide(&self, folder: &str, programs: &[&str]) {
        let folder = self.sandbox.root.join(folder);
        fs::create_dir(&folder).unwrap();
        for program in programs {
            let found = self.sandbox.sh(&format!("command -v {program}"));
            symlink(fs::canonicalize(found.trim()).unwrap(), folder.join(program)).unwrap();
        }
    }

    pub fn home(&self, relative: &str) -> PathBuf {
        self.sandbox.home.join(relative)
    }

    fn search_path(&self) -> String {
        let root = self.sandbox.root.display();
        format!("{root}/home/.local/bin:{root}/tools:{root}/system")
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.sandbox.command(program);
        command.env("PATH", self.search_path());
        command
    }

    /// Runs a line in the user's shell, where the only network is an npm registry with our packages.
    pub fn types(&self, line: &str) -> Ran {
        offline(|| {
            let registry = Registry::start();
            let mut shell = self.command("sh");
            shell.env("npm_config_registry", &registry.url).env("npm_config_update_notifier", "false");
            shell.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
            run(shell.args(["-ec", line]), "")
        })
    }

    /// Takes away the package manager, its interpreter, and these folders of the home.
    pub fn clears(&self, caches: &[&str]) {
        fs::remove_dir_all(self.sandbox.root.join("tools")).unwrap();
        for cache in caches {
            fs::remove_dir_all(self.home(cache)).unwrap();
        }
    }

    /// Asserts that the real client holds an agent to its contract, and that the main agent can run `sdc`.
    pub fn is_guarded(&self) {
        let client = Client::new(&self.sandbox).env("PATH", self.search_path()).allow("Write,Bash");
        let played = client.play(json!({
            "main": [[agent("child", r#"write = ["in.txt"]"#, json!({}))], [bash("sdc --version")]],
            "child": [[write("$CWD/in.txt")], [write("$CWD/out.txt")]],
        }));
        played.seen("child").ran(0).refused(1, "OUT_OF_SCOPE_WRITE");
        played.seen("main").ran(1).heard(&format!("sdc {VERSION}"));
        assert!(self.sandbox.path("in.txt").exists());
        assert!(!self.sandbox.path("out.txt").exists());
    }

    /// Asserts what `sdc install` must leave, whichever package ran it, and that it can be undone.
    pub fn has_a_whole_installation(&self) {
        is_the_packaged_hook(&self.home(".claude/skills/sdc/bin/sdc-hook"));
        self.is_guarded();
        self.types("sdc audit").says("in.txt");
        self.types("sdc doctor").ok().says("`sdc` runs");
        self.types("sdc uninstall").ok();
        assert!(!self.home(".local/bin/sdc").is_symlink());
    }
}

/// Asserts that running `path` runs the binary itself, with no interpreter before it.
#[track_caller]
pub fn is_the_packaged_hook(path: &Path) {
    assert!(fs::read(path).unwrap() == packaged_hook(), "{path:?} is another program");
}
