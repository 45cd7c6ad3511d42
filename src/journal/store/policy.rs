//! Finds the policy, and keeps its last good form so that no call parses TOML.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::Project;
use super::Sealed;
use crate::analysis::Workspace;
use crate::contract::{Link, Policy, Secret};
use crate::files;
use crate::limits::TERMS_BYTES;
use crate::text;

/// The standing terms in force.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub policy: Policy,
    /// The folder that holds `.claude/`.
    pub root: PathBuf,
    /// Why the file cannot be used now, with its path and line.
    pub broken: Option<String>,
    /// Whether it is broken and no good form of it was ever seen.
    pub unknown: bool,
}

#[derive(Serialize, Deserialize)]
struct LastGood {
    sha256: String,
    policy: Policy,
}

impl Standing {
    /// The nearest policy file from the project up to the top of its checkout. A worktree that has none
    /// takes the main checkout's, which may not be committed or pushed yet.
    pub fn file(workspace: &Workspace) -> Option<PathBuf> {
        let below_top = workspace.project().strip_prefix(workspace.root()).ok()?;
        let nearest_in = |top: &Path| {
            let exists = |file: &PathBuf| !matches!(files::optional(file.symlink_metadata()), Ok(None));
            below_top.ancestors().map(|folder| top.join(folder).join(Policy::FILE)).find(exists)
        };
        let main_checkout = workspace.git_dir().filter(|git| git.ends_with(".git")).and_then(Path::parent);
        match main_checkout {
            Some(main) if main != workspace.root() => {
                nearest_in(workspace.root()).or_else(|| nearest_in(main))
            }
            _ => nearest_in(workspace.root()),
        }
    }

    /// The policy as it is on disk. A broken one is an error.
    pub fn read(workspace: &Workspace) -> Result<Self> {
        match Self::file(workspace) {
            Some(file) => Ok(Self { root: root_of(&file, workspace), ..Self::from_file(&file, workspace)? }),
            None => Ok(Self::default()),
        }
    }

    /// The policy in any file, anchored at the project.
    pub fn from_file(file: &Path, workspace: &Workspace) -> Result<Self> {
        Ok(Self {
            policy: parse(file, &text_of(file)?)?,
            root: workspace.project().into(),
            ..Self::default()
        })
    }

    pub fn links_for(&self, agent_type: &str) -> Vec<Link> {
        self.policy.links_for(agent_type, &self.root)
    }

    pub fn main_links(&self) -> Vec<Link> {
        self.policy.main_links(&self.root)
    }
}

impl Project {
    /// The policy, or its last good form if it is broken.
    pub fn standing(&self, workspace: &Workspace, key: &Secret) -> Standing {
        let Some(file) = Standing::file(workspace) else { return Standing::default() };
        let place = format!("policies/{}", &files::digest(file.as_os_str().as_encoded_bytes())[..16]);
        let kept = Sealed { path: self.folder.join(&place), place };
        let last: Option<LastGood> = kept.read(key).ok().flatten();
        let root = root_of(&file, workspace);
        match current_policy(&file, last.as_ref(), &kept, key) {
            Ok(policy) => Standing { policy, root, broken: None, unknown: false },
            Err(error) => Standing {
                unknown: last.is_none(),
                policy: last.map(|last| last.policy).unwrap_or_default(),
                root,
                broken: Some(format!("{error:#}")),
            },
        }
    }
}

/// The policy in `file`. It is parsed, and kept, only if it is not the last good one.
fn current_policy(file: &Path, last: Option<&LastGood>, kept: &Sealed, key: &Secret) -> Result<Policy> {
    let text = text_of(file)?;
    let sha256 = files::digest(text.as_bytes());
    if let Some(last) = last
        && last.sha256 == sha256
    {
        return Ok(last.policy.clone());
    }
    let fresh = LastGood { sha256, policy: parse(file, &text)? };
    // Without the copy the policy still holds; the log reports state that cannot be written.
    let _ = kept.write(&fresh, key);
    Ok(fresh.policy)
}

/// The folder that a policy's patterns start from, in the workspace's own checkout.
fn root_of(file: &Path, workspace: &Workspace) -> PathBuf {
    workspace.placed(file.ancestors().nth(2).unwrap_or(file))
}

fn text_of(file: &Path) -> Result<String> {
    text::read_file(file, TERMS_BYTES).map_err(|error| anyhow!("{}: {error:#}", file.display()))
}

fn parse(file: &Path, text: &str) -> Result<Policy> {
    Policy::parse(text).map_err(|error| anyhow!("{}:{error}", file.display()))
}
