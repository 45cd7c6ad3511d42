//! The checkouts of the repository that a project is in, read from `.git` without running git.

use std::fs;
use std::path::{Path, PathBuf};

use super::resolve::{inside, resolve_from};

#[derive(Debug)]
pub struct Repository {
    /// The top of the checkout that holds the project. Without git, the project itself.
    pub root: PathBuf,
    /// The folder that all checkouts share, with the hooks and the config.
    pub common_dir: Option<PathBuf>,
    /// The top of every checkout.
    checkouts: Vec<PathBuf>,
    pub worktrees: Vec<Worktree>,
}

/// A checkout that `git worktree add` made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    pub top: PathBuf,
    /// Its folder in `.git/worktrees`, which git removes with it.
    pub git_dir: PathBuf,
}

impl Repository {
    /// `project` must be resolved.
    pub fn around(project: &Path) -> Self {
        let found = project.ancestors().find_map(|folder| Some((folder, dot_git_in(folder)?)));
        let Some((root, dot_git)) = found else {
            return Self {
                root: project.into(),
                common_dir: None,
                checkouts: vec![project.into()],
                worktrees: Vec::new(),
            };
        };
        let common_dir = if dot_git.is_dir() {
            Some(root.join(".git"))
        } else {
            pointer(root, ".git").map(|own| pointer(&own, "commondir").unwrap_or(own))
        };
        let worktrees = common_dir.as_deref().map(worktrees_of).unwrap_or_default();
        let others = common_dir.as_deref().and_then(main_checkout).into_iter();
        let others = others.chain(worktrees.iter().map(|worktree| worktree.top.as_path()));
        let mut checkouts = vec![root.to_owned()];
        checkouts.extend(others.filter(|top| *top != root).map(PathBuf::from));
        Self { root: root.into(), common_dir, checkouts, worktrees }
    }

    /// The top of every checkout.
    pub fn checkouts(&self) -> &[PathBuf] {
        &self.checkouts
    }

    /// Takes `top` for a checkout, though git may no longer list it.
    pub fn assume_checkout(&mut self, top: &Path) {
        self.checkouts.push(top.into());
    }

    /// The innermost checkout that holds `path`.
    pub fn checkout_of(&self, path: &Path) -> Option<&Path> {
        let holding = self.checkouts.iter().filter(|checkout| inside(path, checkout).is_some());
        holding.max_by_key(|checkout| checkout.as_os_str().len()).map(PathBuf::as_path)
    }

    /// The same place as `path` in the project's checkout.
    pub fn place(&self, path: &Path) -> PathBuf {
        let other = self.checkout_of(path).filter(|checkout| *checkout != self.root);
        match other.and_then(|checkout| path.strip_prefix(checkout).ok()) {
            Some(below) => self.root.components().chain(below.components()).collect(),
            None => path.into(),
        }
    }
}

/// A folder's `.git`, unless that is an empty folder. Git passes over those, and sandboxes leave them behind.
fn dot_git_in(folder: &Path) -> Option<fs::Metadata> {
    let dot_git = folder.join(".git");
    let found = fs::metadata(&dot_git).ok()?;
    let is_empty = found.is_dir()
        && !dot_git.join("HEAD").exists()
        && fs::read_dir(&dot_git).is_ok_and(|mut entries| entries.next().is_none());
    if is_empty { None } else { Some(found) }
}

/// Where git keeps a checkout's data.
pub struct GitDirs {
    /// Its index and its HEAD.
    pub own: PathBuf,
    /// What it shares with the repository's other checkouts.
    pub common: PathBuf,
}

/// The folders of the checkout whose top is `top`.
pub fn own_git_dir(top: &Path) -> Option<GitDirs> {
    let dot_git = top.join(".git");
    if dot_git.is_dir() {
        return Some(GitDirs { own: dot_git.clone(), common: dot_git });
    }
    let own = pointer(top, ".git")?;
    Some(GitDirs { common: pointer(&own, "commondir").unwrap_or_else(|| own.clone()), own })
}

/// The top of the main checkout, unless the repository is bare.
fn main_checkout(common_dir: &Path) -> Option<&Path> {
    if common_dir.ends_with(".git") { common_dir.parent() } else { None }
}

fn worktrees_of(common_dir: &Path) -> Vec<Worktree> {
    let mut worktrees = Vec::new();
    for entry in fs::read_dir(common_dir.join("worktrees")).into_iter().flatten().flatten() {
        let git_dir = entry.path();
        if let Some(top) = pointer(&git_dir, "gitdir").as_deref().and_then(Path::parent) {
            worktrees.push(Worktree { top: top.into(), git_dir });
        }
    }
    worktrees
}

/// The path that one of git's one-line files points to.
fn pointer(folder: &Path, file: &str) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let bytes = fs::read(folder.join(file)).ok()?;
    let line = bytes.strip_prefix(b"gitdir: ").unwrap_or(&bytes).trim_ascii_end();
    Some(resolve_from(folder, Path::new(std::ffi::OsStr::from_bytes(line))))
}
