//! Keeps `sdc` on the user's PATH once the package that brought it is gone, as after `npx` or `uvx`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use super::binaries::MAIN;
use super::{Finding, Version};
use crate::{files, places};

/// The folders of a home that are meant for the user's own programs, the likelier first.
const USER_FOLDERS: [&str; 2] = [".local/bin", "bin"];

/// A link named `sdc` that `install` made.
#[derive(Deserialize, Serialize)]
pub struct CommandLink {
    path: PathBuf,
    /// The nearest folder above the link that was there before.
    existing_folder: PathBuf,
}

impl CommandLink {
    /// The link that an installation is to have, given that of the one before.
    pub fn renew(earlier: Option<Self>) -> Option<Self> {
        let Some(link) = earlier else { return Self::needed() };
        Some(link.in_present_home().unwrap_or(link))
    }

    /// The same link, for a home that may have moved since it was made.
    fn in_present_home(&self) -> Option<Self> {
        let home = places::home()?;
        let mut places = USER_FOLDERS.iter().map(|folder| Path::new(folder).join(MAIN));
        let in_home = places.find(|place| self.path.ends_with(place))?;
        let earlier_home = self.path.ancestors().nth(in_home.iter().count())?;
        let existing_folder = home.join(self.existing_folder.strip_prefix(earlier_home).ok()?);
        Some(Self { path: home.join(in_home), existing_folder })
    }

    /// Where to make a link, if the running `sdc` is in a package and the user has no other.
    fn needed() -> Option<Self> {
        let running = env::current_exe().and_then(|path| path.canonicalize()).ok()?;
        if !running.parent().is_some_and(is_in_package) || lasting(MAIN).is_some() {
            return None;
        }
        let home = places::home()?;
        let folders = USER_FOLDERS.map(|folder| home.join(folder));
        let on_path = search_path();
        let folder = folders.iter().find(|folder| on_path.contains(folder)).unwrap_or(&folders[0]);
        let path = folder.join(MAIN);
        // A dangling link is what an installation leaves when it is deleted by hand.
        if path.exists() {
            return None;
        }
        let existing_folder = folder.ancestors().find(|above| above.exists())?.to_owned();
        Some(Self { path, existing_folder })
    }

    /// Makes the link, unless the user has put a program of their own in its place.
    pub fn make(&self, binary: &Path) -> Result<()> {
        if self.path.exists() {
            return Ok(());
        }
        files::link(&self.path, binary)
    }

    /// Removes the link, if it still leads to `binary`.
    pub fn remove(&self, binary: &Path) -> Result<()> {
        if self.path.read_link().is_ok_and(|target| target == binary) {
            files::remove_with_folders(&self.path, &self.existing_folder)?;
        }
        Ok(())
    }
}

/// What happens when the user types `sdc`.
pub enum Reachable {
    /// This version runs, from this path.
    Yes(PathBuf),
    /// Something else runs.
    Shadowed(PathBuf, Option<Version>),
    /// Nothing does, until this folder is on PATH.
    No(PathBuf),
}

impl Reachable {
    /// Looks on PATH. `installed` is the copy that an installation keeps.
    pub fn find(installed: &Path, link: Option<&CommandLink>) -> Self {
        let Some(found) = lasting(MAIN) else {
            let program = link.map_or(installed, |link| &link.path);
            return Self::No(program.parent().unwrap_or(program).to_owned());
        };
        match Version::ask(&found, MAIN) {
            Ok(version) if version == Version::own() => Self::Yes(found),
            other => Self::Shadowed(found, other.ok()),
        }
    }

    pub fn finding(&self) -> Finding {
        match self {
            Self::Yes(path) => Finding::ok(format!("`sdc` runs {}", path.display())),
            Self::Shadowed(path, version) => {
                let what = version.map_or("another program".into(), |version| format!("version {version}"));
                Finding::note(format!("`sdc` runs {}, which is {what}; update or remove it", path.display()))
            }
            Self::No(folder) => {
                let folder = folder.to_string_lossy();
                let word = shlex::try_quote(&folder).unwrap_or_default();
                Finding::note(format!(
                    "`sdc` is not on your PATH yet; add this to your shell's profile: export PATH={word}:\"$PATH\""
                ))
            }
        }
    }
}

/// The program of that name on PATH.
pub fn on_path(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(name)).find(|path| is_program(path))
}

/// The program of that name that will still be on PATH in the user's next shell.
fn lasting(name: &str) -> Option<PathBuf> {
    let folders = search_path().into_iter().filter(|folder| !is_in_package(folder));
    folders.map(|folder| folder.join(name)).find(|path| is_program(path))
}

/// A relative entry is left out: it would find a file of the project, which an agent can write.
fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

fn is_program(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

/// Whether `folder` is inside an npm package or a Python environment. Package runners keep those in
/// their caches, and put them on PATH for one command.
fn is_in_package(folder: &Path) -> bool {
    let is_bin_of = |sign| folder.with_file_name(sign).exists();
    folder.iter().any(|name| name == "node_modules")
        || is_bin_of("npm-shrinkwrap.json")
        || is_bin_of("pyvenv.cfg")
}
