//! From the paths that a user names to the folder that must be read to judge them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The folders of a plugin that hold its definitions.
const PLUGIN_PARTS: [&str; 4] = ["agents", "skills", "commands", ".claude-plugin"];
/// How far above a named path its project or plugin may lie.
const LEVELS: usize = 8;

pub struct Selection {
    /// The project or plugin that the named paths belong to.
    pub root: PathBuf,
    /// The named paths, from `root`.
    pub parts: Vec<PathBuf>,
}

impl Selection {
    /// What the client would load from `root`, and nothing else.
    pub fn installed_in(root: &Path) -> Self {
        Self { root: root.into(), parts: Vec::new() }
    }

    /// These files and folders, whether or not they lie where the client looks.
    pub fn named(paths: &[PathBuf]) -> Result<Self> {
        let mut real_paths = Vec::new();
        for path in paths {
            real_paths.push(path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?);
        }
        let root = real_paths.iter().map(|path| root_for(path)).reduce(common_folder);
        let root = root.context("no path was given")?;
        let parts = real_paths.iter().filter_map(|path| path.strip_prefix(root).ok()).map(PathBuf::from);
        Ok(Self { parts: parts.collect(), root: root.into() })
    }

    /// Whether a path from `root` is one that was named, or lies beneath one.
    pub fn holds(&self, path: &str) -> bool {
        self.parts.iter().any(|part| Path::new(path).starts_with(part))
    }
}

fn common_folder<'a>(one: &'a Path, other: &'a Path) -> &'a Path {
    one.ancestors().find(|folder| other.starts_with(folder)).unwrap_or(one)
}

/// The nearest project or plugin that `path` is a part of, or else its own folder.
fn root_for(path: &Path) -> &Path {
    let own_folder = if path.is_file() { path.parent().unwrap_or(path) } else { path };
    for folder in own_folder.ancestors().take(LEVELS) {
        let Some(parent) = folder.parent() else { break };
        if folder.ends_with(".claude") {
            return parent;
        }
        let is_a_whole = folder.join(".git").exists() || folder.join(".claude-plugin").is_dir();
        if is_a_whole || folder.ends_with("worktrees") {
            break;
        }
        if PLUGIN_PARTS.iter().any(|part| folder.ends_with(part)) && !parent.ends_with(".claude") {
            return parent;
        }
    }
    own_folder
}
