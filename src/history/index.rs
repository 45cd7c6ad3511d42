//! git as the engine, with an index and an object store of sdc's own.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::files;

const CONFIG: &str = "[core]\nrepositoryformatversion = 0\nfilemode = true\nsymlinks = true\ncompression = 1\nfsync = none\n\
    sharedRepository = 0600\nprotectNTFS = false\nprotectHFS = false\n[index]\nskipHash = true\n";
/// Content is stored byte for byte, whatever the project's own attributes say.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";
/// From this many files on, they go into one pack rather than an object each.
const PACKED: usize = 200;

pub struct Index {
    pub store: PathBuf,
    pub file: PathBuf,
    pub checkout: PathBuf,
}

/// An indexed file that may have changed.
pub struct Dirty {
    pub path: PathBuf,
    pub git_mode: u32,
    pub blob: String,
    pub deleted: bool,
}

impl Index {
    /// Makes the store if need be. The caller holds the index's lock, so a lock file of git's is stale.
    pub fn prepare(&self) -> Result<()> {
        if !self.store.join("HEAD").exists() {
            ["objects", "refs"].iter().try_for_each(|name| files::make_folder(&self.store.join(name)))?;
            for (name, content) in
                [("config", CONFIG), ("info/attributes", ATTRIBUTES), ("HEAD", "ref: refs/heads/none\n")]
            {
                files::replace(&self.store.join(name), content.as_bytes())?;
            }
        }
        files::remove(&self.file.with_extension("lock"))
    }

    fn start(&self, arguments: &[&str]) -> Result<Child> {
        let mut git = Command::new("git");
        git.args(arguments)
            .current_dir(&self.checkout)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        git.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", &self.store)
            .env("GIT_WORK_TREE", &self.checkout)
            .env("GIT_INDEX_FILE", &self.file);
        git.stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run git")
    }

    /// The indexed files that look changed, and the files and folders that are not indexed.
    pub fn differences(&self) -> Result<(Vec<Dirty>, Vec<PathBuf>)> {
        let others = self.start(&["ls-files", "-z", "--others", "--directory"])?;
        let changed = finish(self.start(&["diff-files", "-z", "--raw", "--no-abbrev"])?, &[]);
        let others = finish(others, &[])?;
        let changed = changed?;
        let fields: Vec<_> = changed.split(|byte| *byte == 0).collect();
        let dirty = fields.chunks_exact(2).filter_map(|pair| {
            let [mode, _, blob, _, status] =
                str::from_utf8(pair[0]).ok()?.get(1..)?.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(Dirty {
                path: path_of(pair[1]),
                git_mode: u32::from_str_radix(mode, 8).ok()?,
                blob: blob.into(),
                deleted: status == "D",
            })
        });
        Ok((
            dirty.collect(),
            others.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(path_of).collect(),
        ))
    }

    pub fn add(&self, paths: &[PathBuf]) -> Result<()> {
        let threshold =
            if paths.len() >= PACKED { "core.bigFileThreshold=1" } else { "core.bigFileThreshold=512m" };
        self.update(
            &["-c", threshold, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
            paths,
        )
    }

    pub fn forget(&self, paths: &[PathBuf]) -> Result<()> {
        self.update(&["update-index", "--force-remove", "-z", "--stdin"], paths)
    }

    fn update(&self, arguments: &[&str], paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let input: Vec<u8> =
            paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        finish(self.start(arguments)?, &input).map(drop)
    }

    /// Gives the content of blobs, one at a time.
    pub fn blobs(&self) -> Result<Blobs> {
        let mut git = self.start(&["cat-file", "--batch"])?;
        Ok(Blobs { answers: BufReader::new(git.stdout.take().context("git has no output")?), git })
    }
}

pub struct Blobs {
    git: Child,
    answers: BufReader<std::process::ChildStdout>,
}

impl Blobs {
    pub fn get(&mut self, blob: &str) -> Option<Vec<u8>> {
        self.git.stdin.as_mut()?.write_all(format!("{blob}\n").as_bytes()).ok()?;
        let mut header = String::new();
        self.answers.read_line(&mut header).ok()?;
        let mut content = vec![0; header.trim_end().rsplit(' ').next()?.parse::<usize>().ok()? + 1];
        self.answers.read_exact(&mut content).ok()?;
        content.pop();
        Some(content)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        let _ = self.git.wait();
    }
}

fn path_of(bytes: &[u8]) -> PathBuf {
    Path::new(OsStr::from_bytes(bytes)).components().collect()
}

fn finish(mut git: Child, input: &[u8]) -> Result<Vec<u8>> {
    let stdin = git.stdin.take();
    let output = std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin.filter(|_| !input.is_empty()) {
            scope.spawn(move || stdin.write_all(input));
        }
        git.wait_with_output()
    })?;
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
