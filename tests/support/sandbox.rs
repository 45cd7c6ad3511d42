//! A scratch home, state folder and project for one test.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The binary under test.
pub const SDC: &str = env!("CARGO_BIN_EXE_sdc");
/// The hook that is built with it.
pub const SDC_HOOK: &str = env!("CARGO_BIN_EXE_sdc-hook");

/// Programs of the developer's own that no test may find. `sdc install` runs the `claude` on PATH.
const HIDDEN: [&str; 5] = ["claude", "codex", "opencode", "sdc", "sdc-hook"];

pub struct Sandbox {
    /// Holds all the rest. It lies in a temp folder, so a path is scratch unless it is in `home`
    /// or `project`.
    pub root: PathBuf,
    pub home: PathBuf,
    pub state: PathBuf,
    pub tmp: PathBuf,
    pub project: PathBuf,
    _folder: tempfile::TempDir,
}

/// What a process printed and returned.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// A sandbox with an empty project folder.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("sdc").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let [home, tmp, project] = ["home", "tmp", "project"].map(|name| root.join(name));
        for path in [&home, &tmp, &project] {
            fs::create_dir(path).unwrap();
        }
        Self { state: root.join("state"), root, home, tmp, project, _folder: folder }
    }

    /// A sandbox whose project is the repository of tests/cases/fixture.sh.
    pub fn with_fixture() -> Self {
        let sandbox = Self::new();
        fs::remove_dir(&sandbox.project).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/fixture.sh");
        run(sandbox.command("sh").current_dir(&sandbox.root).args([script, "project"]), "").ok();
        sandbox
    }

    /// A command that runs in the project and sees nothing of the real home.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear();
        command.env("PATH", self.search_path(std::env::var_os("PATH").unwrap()));
        command.env("HOME", &self.home).env("SDC_HOME", &self.state).env("TMPDIR", &self.tmp);
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// The search path `path` without the developer's own clients and sdc. A folder that has one is
    /// replaced by a folder of links to its other programs.
    pub fn search_path(&self, path: impl AsRef<OsStr>) -> OsString {
        let folders = std::env::split_paths(&path).map(|folder| {
            if !HIDDEN.iter().any(|name| folder.join(name).exists()) {
                return folder;
            }
            let links = self.root.join("path").join(folder.strip_prefix("/").unwrap_or(&folder));
            fs::create_dir_all(&links).unwrap();
            for program in fs::read_dir(&folder).unwrap().flatten() {
                if !HIDDEN.iter().any(|name| program.file_name() == *name) {
                    // An earlier command may have made it.
                    let _ = std::os::unix::fs::symlink(program.path(), links.join(program.file_name()));
                }
            }
            links
        });
        std::env::join_paths(folders).unwrap()
    }

    pub fn sdc(&self, args: &[&str]) -> Ran {
        run(self.command(SDC).args(args), "")
    }

    /// Runs a bash script in the project, which must succeed, and returns its output.
    pub fn sh(&self, script: &str) -> String {
        run(self.command("bash").args(["-ec", script]), "").ok().stdout
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.project.join(relative)
    }

    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }
}

/// Runs `command` to its end with `input` on standard input.
pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

impl Ran {
    /// Asserts exit 0.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\nstdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no {text:?} in\nstdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
