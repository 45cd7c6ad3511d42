//! The commands that the witness would get in the way of, or could not see all of.
//!
//! Without privileges, a process can be filtered only if it gives up gaining any, so `sudo` would fail.
//! And Linux allows a process one seccomp listener above it. A line that shows a need for either runs
//! unwatched. One that hides it fails once, and runs unwatched from then on.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};

use crate::files;
use crate::journal::store::Project;

/// Names programs, with commas between them, whose lines the witness must leave alone.
pub const UNWATCHED_VAR: &str = "SDC_UNWATCHED";

/// Programs that are usually setuid. These are looked for anywhere in a line, and in its scripts.
const ELEVATING: [&str; 8] = ["sudo", "su", "doas", "pkexec", "newgrp", "sg", "fusermount", "fusermount3"];
/// Programs that start a setuid helper, a supervisor of their own, or a server in which a person may
/// later type, whose work would be taken for the agent's.
const SANDBOXING: [&str; 10] = [
    "podman",
    "buildah",
    "apptainer",
    "singularity",
    "firejail",
    "snap",
    "sshfs",
    "rootlesskit",
    "tmux",
    "screen",
];
/// Programs that have a daemon or a container do their work.
const DELEGATING: [&str; 14] = [
    "docker",
    "docker-compose",
    "nerdctl",
    "podman",
    "systemd-run",
    "tmux",
    "screen",
    "gradle",
    "gradlew",
    "mvnd",
    "bazel",
    "bazelisk",
    "buck2",
    "emacsclient",
];
/// The files from which these programs take their commands.
const RECIPES: [(&str, &str); 6] = [
    ("make", "Makefile"),
    ("make", "makefile"),
    ("just", "justfile"),
    ("npm", "package.json"),
    ("pnpm", "package.json"),
    ("yarn", "package.json"),
];

/// Programs that run the file which follows them, in a language other than the shell's.
const INTERPRETERS: [&str; 9] = ["python", "python3", "node", "ruby", "perl", "php", "tsx", "bun", "expect"];
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "source"];

/// How much of a script is read, how many scripts are, and how many programs are looked up.
const SCRIPT_BYTES: u64 = 256 << 10;
const SCRIPTS: usize = 16;
const PROGRAMS: usize = 32;

/// What a watched command tried, and could not do because it was watched.
pub enum Obstacle {
    Privileges(PathBuf),
    Listener,
}

impl Obstacle {
    /// What the agent is told.
    pub fn note(&self) -> String {
        let what = match self {
            Self::Privileges(program) => {
                format!("{} could not gain its privileges", crate::text::plain(&program.to_string_lossy()))
            }
            Self::Listener => "a program could not start a seccomp supervisor of its own".into(),
        };
        format!(
            "sdc: {what}, because sdc was watching which files your command changed. \
             If the command failed for that reason, run the same command again: it will not be watched."
        )
    }
}

pub fn is_sdc(name: &str) -> bool {
    matches!(name, "sdc" | "sdc-hook")
}

pub fn hands_work_over(program: &Path) -> bool {
    let name = name_of(program);
    DELEGATING.contains(&name) || is_sdc(name)
}

/// Whether running the file would give this user's process rights that it does not have.
pub fn gains_privileges(program: &Path) -> bool {
    let Ok(file) = program.metadata() else { return false };
    let set_group = libc::S_ISGID | libc::S_IXGRP;
    let has_capabilities = || rustix::fs::getxattr(program, "security.capability", &mut [0; 64]).is_ok();
    file.is_file()
        && ((file.mode() & libc::S_ISUID != 0 && file.uid() != geteuid().as_raw())
            || (file.mode() & set_group == set_group && file.gid() != getegid().as_raw())
            || (!geteuid().is_root() && has_capabilities()))
}

/// Marks a command as one that must run unwatched in this project from now on.
pub fn remember(project: &Project, command: &str) -> anyhow::Result<()> {
    files::replace(&mark(project, command), b"")
}

fn mark(project: &Project, command: &str) -> PathBuf {
    project.folder.join("unwatched").join(files::digest(command.as_bytes()))
}

/// Whether `command`, run in the working folder, should be left alone.
pub fn is_unwatchable(project: &Project, command: &str) -> bool {
    let listed = std::env::var(UNWATCHED_VAR).unwrap_or_default();
    // A word such as `.` has no name, and an empty list has one empty entry.
    let is_listed = |name: &str| !name.is_empty() && listed.split(',').any(|entry| entry.trim() == name);
    let mut seen = HashSet::new();
    let mut programs = first_words(command).filter(|word| seen.insert(*word)).take(PROGRAMS);
    mark(project, command).exists()
        || words(command).any(|word| is_listed(name_of(Path::new(word))))
        || programs.any(|program| is_sdc(name_of(Path::new(program))) || needs_privileges(program))
        || names_a_privileged_program(command)
}

fn needs_privileges(word: &str) -> bool {
    let Some(program) = find(word) else { return false };
    // Each program of a snap is a link to `snap`.
    let is_sandboxing = |path: &Path| SANDBOXING.contains(&name_of(path));
    is_sandboxing(&program)
        || program.read_link().is_ok_and(|to| is_sandboxing(&to))
        || gains_privileges(&program)
}

/// Looks through the command, the scripts that it names, and those that they name.
fn names_a_privileged_program(command: &str) -> bool {
    let mut texts = vec![command.to_owned()];
    let mut seen = HashSet::new();
    let mut scripts_read = 0;
    while let Some(text) = texts.pop() {
        let mut previous = "";
        for word in words(&text) {
            let runner = name_of(Path::new(previous));
            if !word.starts_with('-') {
                previous = word;
            }
            if INTERPRETERS.contains(&runner)
                && scripts_read < SCRIPTS
                && seen.insert(format!("{runner} {word}"))
            {
                let program = read_start(word);
                scripts_read += usize::from(program.is_some());
                if program.as_deref().is_some_and(calls_sudo) {
                    return true;
                }
            }
            let is_known = ELEVATING.contains(&word) || SANDBOXING.contains(&word);
            let recipes = RECIPES.iter().filter(|(program, _)| *program == word).map(|(_, file)| *file);
            let is_run_by_a_shell = SHELLS.contains(&runner);
            let is_path = word.starts_with("./") || word.starts_with('/') || word.ends_with(".sh");
            let mut scripts: Vec<&str> = recipes.collect();
            let is_a_lead = is_known || is_path || is_run_by_a_shell || !scripts.is_empty();
            if !is_a_lead || !seen.insert(word.to_owned()) {
                continue;
            }
            if (is_known || is_path) && needs_privileges(word) {
                return true;
            }
            if is_run_by_a_shell || (is_path && is_script(word)) {
                scripts.push(word);
            }
            for script in scripts.into_iter().filter_map(read_start).take(SCRIPTS - scripts_read) {
                texts.push(script);
                scripts_read += 1;
            }
        }
    }
    false
}

/// In other languages, short words such as `su` and `screen` are far more often names of variables.
fn calls_sudo(program: &str) -> bool {
    words(program).any(|word| ["sudo", "doas", "pkexec"].contains(&word) && needs_privileges(word))
}

fn is_script(word: &str) -> bool {
    let has_interpreter = || {
        let mut start = [0; 2];
        File::open(word).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
    };
    // Opening a pipe or a device could block, or take its input.
    Path::new(word).is_file() && !word.starts_with("/dev/") && (word.ends_with(".sh") || has_interpreter())
}

fn read_start(path: &str) -> Option<String> {
    if !fs::metadata(path).ok()?.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(SCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The file that a shell would run for `word`.
fn find(word: &str) -> Option<PathBuf> {
    if word.contains('/') {
        return Some(word.into());
    }
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(word)).find(|path| path.is_file())
}

/// A rough reading is enough: a word too many only leaves a command's changes to be inferred.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let is_gap = |c: char| c.is_whitespace() || ";|&()<>`'\"=@,[]{}".contains(c);
    lines.flat_map(move |line| line.split(is_gap)).filter(|word| !word.is_empty())
}

/// The word that starts each simple command.
fn first_words(command: &str) -> impl Iterator<Item = &str> {
    const LEADING: [&str; 11] =
        ["if", "then", "else", "do", "while", "!", "{", "time", "env", "exec", "nohup"];
    let is_program = |word: &&str| !word.contains('=') && !LEADING.contains(word);
    command.split([';', '|', '&', '(', '`', '\n']).filter_map(move |part| {
        let word = part.split_whitespace().find(is_program)?;
        Some(word.trim_matches(['\'', '"', ')']))
    })
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_simple_command_gives_its_program() {
        let found: Vec<_> = first_words("A=1 make x && if ping -c1 h; then \"./a b\" | $(id); fi").collect();
        assert_eq!(found, ["make", "ping", "./a", "$", "id", "fi"]);
    }
}
