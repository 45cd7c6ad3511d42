//! The files that decide what agents and git go on to do: agent definitions, skills, commands, hooks,
//! plugins, MCP servers, git's global settings and hook folders, and git's own record of history.
//!
//! An agent that could write one could widen its own rights, so only a pattern that names it opens it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Workspace;
use super::git_config::Config;
use super::host_files::HostFile;
use super::repository::own_git_dir;
use super::resolve::{fold, inside, resolve, resolve_from};
use crate::effect::{Class, Reserved, Target};
use crate::places::Kind;

/// What holds commits, refs and reflogs in a `.git` folder.
const HISTORY: [&str; 7] = ["HEAD", "refs", "packed-refs", "reftable", "logs", "objects", "worktrees"];

/// git's settings files and hook folders, looked up when first needed.
#[derive(Debug, Default)]
pub struct GitPlaces(OnceLock<Vec<PathBuf>>);

impl Workspace {
    /// Why a scope alone does not open the target for writing, if it does not. `host_file` is its
    /// place among a host's files.
    pub(super) fn reservation(&self, target: &Target, host_file: Option<HostFile>) -> Option<Reserved> {
        if target.class == Class::Scratch {
            return None;
        }
        if target.foreign && self.is_isolated() {
            return Some(Reserved::OtherCheckout);
        }
        // A session that was started inside a skill or a plugin is there to develop it.
        if let Some(file) = host_file
            && matches!(file.kind, Kind::Rights | Kind::Skill)
            && !self.project().starts_with(&file.place)
        {
            return Some(Reserved::Rights { name: file.name });
        }
        if target.class != Class::Ordinary {
            return None;
        }
        if let Some(name) = self.host_folder_in(&target.placed) {
            return Some(Reserved::Rights { name: name.into() });
        }
        let name = self.git_place_of(&target.placed)?.file_name()?;
        Some(Reserved::Rights { name: name.to_string_lossy().into_owned() })
    }

    /// The file or folder of git's that holds `path`.
    fn git_place_of(&self, path: &Path) -> Option<&Path> {
        if let Some(git_dir) = self.git_dir()
            && let Some(below) = inside(path, git_dir)
        {
            let is_history = HISTORY.iter().any(|name| below.starts_with(name));
            // A lock that a crash left behind is nobody's work.
            let is_lock = below.extension().is_some_and(|kind| kind == "lock");
            if is_history && !is_lock {
                return Some(git_dir);
            }
        }
        let places = self.git_places.0.get_or_init(|| self.find_git_places());
        places.iter().map(PathBuf::as_path).find(|place| inside(path, place).is_some())
    }

    fn find_git_places(&self) -> Vec<PathBuf> {
        let config = match own_git_dir(self.checkout()) {
            Some(dirs) => Config::of_checkout(&dirs),
            None => Config::of(None),
        };
        let given_home = crate::places::home();
        let mut places = Vec::new();
        for file in config.files() {
            places.push(fold(file));
            // People link these to their dotfiles, and a home may be behind a link.
            if let Some(home) = &given_home
                && let Some(below) = inside(file, home)
            {
                places.push(resolve_from(self.home(), below));
            }
        }
        for value in config.possible_paths("core", "hookspath") {
            let mut folder = resolve(&self.root().join(value));
            // husky's hooks are stubs in `.husky/_` that run the scripts beside that folder.
            if folder.ends_with("_") {
                folder.pop();
            }
            places.push(folder);
        }
        // New repositories copy their hooks from there.
        places.extend(
            config.possible_paths("init", "templatedir").iter().map(|path| resolve(&self.root().join(path))),
        );
        places.retain(|place| !self.root().starts_with(place));
        places
    }
}
