//! Resolves paths and gives each its class.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::host_files::{HostFile, Linked};
use super::ignored::Ignores;
use super::repository::{Repository, Worktree};
use super::resolve::{fold, inside, is_device, resolve, resolve_from};
use super::rights::GitPlaces;
use crate::contract::{Chain, Holder, Link};
use crate::effect::{Class, Target};
use crate::places::{self, Kind};

const TEMP_FOLDERS: &[&str] =
    &["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp", "/private/var/folders"];
/// The programs of an installation, which lie side by side.
const BINARIES: [&str; 2] = ["sdc", "sdc-hook"];

/// The folders that give a path its class, other than the project.
#[derive(Clone, Debug)]
pub struct Places {
    pub home: PathBuf,
    pub temp: PathBuf,
    /// Whether `temp` is the only temp folder that is scratch.
    pub only_temp: bool,
    /// sdc's state folder.
    pub state: PathBuf,
    /// The user's folder of each of [`places::HOSTS`].
    pub hosts: Vec<PathBuf>,
    /// The folder that the running plugin was loaded from.
    pub plugin: Option<PathBuf>,
    /// The running program.
    pub binary: Option<PathBuf>,
    /// Further files to protect, such as the contract in force.
    pub protected: Vec<PathBuf>,
    /// Files that hold a key, besides the one in `state`.
    pub keys: Vec<PathBuf>,
}

impl Places {
    /// Set for the runs of `sdc comply`, whose folders lie side by side in a temp folder.
    pub const ONLY_TEMP_VAR: &str = "SDC_ONLY_TMPDIR";

    /// The places of this process. One that the environment does not give is a path to nowhere.
    pub fn from_env() -> Self {
        let known = |path: Option<PathBuf>| path.unwrap_or_else(|| "/nonexistent".into());
        Self {
            home: known(places::home()),
            temp: places::from_env("TMPDIR").unwrap_or_else(|| "/tmp".into()),
            only_temp: std::env::var_os(Self::ONLY_TEMP_VAR).is_some(),
            state: known(places::state()),
            hosts: places::HOSTS.iter().map(|host| known((host.user_folder)())).collect(),
            plugin: places::HOSTS.iter().find_map(|host| places::from_env(host.plugin_variable?)),
            binary: std::env::current_exe().ok(),
            protected: Vec::from_iter(places::from_env("SDC_CONTRACT")),
            keys: Vec::new(),
        }
    }
}

/// A project as one agent sees it.
#[derive(Debug)]
pub struct Workspace {
    project: PathBuf,
    places: Places,
    repository: Repository,
    /// The top of the agent's own checkout.
    checkout: PathBuf,
    ignores: Ignores,
    pub(super) linked: Linked,
    pub(super) git_places: GitPlaces,
}

impl Workspace {
    /// The workspace of an agent in the absolute folder `project`, with this process's places.
    pub fn new(project: &Path) -> Self {
        Self::with_places(project, Places::from_env())
    }

    pub fn with_places(project: &Path, given: Places) -> Self {
        let home = resolve(&given.home);
        let real = |path: &Path| {
            path.strip_prefix(&given.home).map_or_else(|_| resolve(path), |below| resolve_from(&home, below))
        };
        let project = real(project);
        let places = Places {
            temp: real(&given.temp),
            only_temp: given.only_temp,
            state: real(&given.state),
            hosts: given.hosts.iter().map(|path| real(path)).collect(),
            plugin: given.plugin.as_deref().map(real),
            binary: given.binary.clone(),
            protected: given.protected.iter().map(|path| real(path)).collect(),
            keys: given.keys.iter().map(|path| real(path)).collect(),
            home: home.clone(),
        };
        let repository = Repository::around(&project);
        let checkout = repository.root.clone();
        Self {
            project,
            places,
            repository,
            checkout,
            ignores: Ignores::default(),
            linked: Linked::default(),
            git_places: GitPlaces::default(),
        }
    }

    /// Makes it the workspace of an agent that was started in `folder`, which may be in a worktree.
    pub fn look_from(&mut self, folder: &Path) {
        self.checkout =
            self.repository.checkout_of(&self.resolve(folder)).unwrap_or(&self.repository.root).into();
    }

    /// The same project as an agent in the worktree at `top` saw it, even if that is gone.
    pub fn as_seen_from(&self, top: &Path) -> Self {
        let mut seen = Self::with_places(&self.project, self.places.clone());
        seen.repository.assume_checkout(&resolve(top));
        seen.look_from(top);
        seen
    }

    /// The worktrees that lie in a temp folder, and hold neither the agent's checkout, the project nor any settings.
    pub fn temporary_worktrees(&self) -> impl Iterator<Item = &Worktree> {
        let Places { home, state, hosts, .. } = &self.places;
        self.repository.worktrees.iter().filter(move |Worktree { top, .. }| {
            let mut precious = [&self.checkout, &self.repository.root, home, state].into_iter().chain(hosts);
            top.parent().is_some_and(|folder| self.is_temporary(folder))
                && !precious.any(|it| it.starts_with(top))
        })
    }

    /// The same place as a resolved path in the project's own checkout.
    pub fn placed(&self, real: &Path) -> PathBuf {
        self.repository.place(real)
    }

    /// The folder that the session started in.
    pub fn project(&self) -> &Path {
        &self.project
    }

    /// The top of the project's checkout. Without git, the project.
    pub fn root(&self) -> &Path {
        &self.repository.root
    }

    /// The top of the agent's own checkout: its worktree, or [`Self::root`].
    pub fn checkout(&self) -> &Path {
        &self.checkout
    }

    /// The top of the repository's checkout that holds a resolved path.
    pub fn checkout_of(&self, real: &Path) -> Option<&Path> {
        self.repository.checkout_of(real)
    }

    /// The top of each of the repository's checkouts.
    pub fn checkouts(&self) -> &[PathBuf] {
        self.repository.checkouts()
    }

    pub fn is_checkout(&self, top: &Path) -> bool {
        self.git_dir().is_some() && self.checkouts().iter().any(|checkout| checkout == top)
    }

    /// Whether the agent has a worktree of its own, apart from the project's checkout.
    pub fn is_isolated(&self) -> bool {
        self.checkout != self.repository.root
    }

    /// The `.git` folder that all checkouts share.
    pub fn git_dir(&self) -> Option<&Path> {
        self.repository.common_dir.as_deref()
    }

    pub fn home(&self) -> &Path {
        &self.places.home
    }

    pub fn temp(&self) -> &Path {
        &self.places.temp
    }

    pub fn places(&self) -> &Places {
        &self.places
    }

    /// A chain of `links` that shows and anchors paths as this workspace does.
    pub fn chain(&self, holder: Holder, links: Vec<Link>) -> Chain {
        Chain { holder, links, project: self.project.clone(), home: self.places.home.clone() }
    }

    /// The absolute path that a tool's argument means, with `~` expanded.
    pub fn absolute(&self, cwd: &Path, argument: &str) -> PathBuf {
        let path = Path::new(argument);
        path.strip_prefix("~").map_or_else(|_| cwd.join(path), |below| self.places.home.join(below))
    }

    /// Resolves an absolute path that a call opens.
    pub fn target(&self, path: &Path) -> Target {
        self.resolved(path, self.resolve(path))
    }

    /// Like [`Self::target`] for a path that is removed or renamed: a link is not followed.
    pub fn link_target(&self, path: &Path) -> Target {
        let bytes = path.as_os_str().as_encoded_bytes();
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if !bytes.ends_with(b"/") && !bytes.ends_with(b"/.") => {
                self.resolved(path, self.resolve(folder).join(name))
            }
            _ => self.target(path),
        }
    }

    /// Like [`Self::link_target`] for a path that a program touched without the call naming it.
    /// Whatever git ignores is then open.
    pub fn side_effect(&self, path: &Path) -> Target {
        self.as_side_effect(self.link_target(path))
    }

    /// Like [`Self::side_effect`] for a file that has changed at the resolved path `real`. It is not resolved
    /// again, since a link may have taken its folder's place.
    pub fn changed_file(&self, real: &Path) -> Target {
        self.as_side_effect(self.resolved(real, real.into()))
    }

    /// `target`, classed as touched by a program rather than named by a call.
    pub fn as_side_effect(&self, target: Target) -> Target {
        let ignored = |(top, below)| self.ignores.is_ignored(top, below, self.git_dir());
        if target.class != Class::Ordinary || !self.in_checkout(&target.real).is_some_and(ignored) {
            return target;
        }
        // Installing packages writes husky's stubs into a hook folder that git ignores.
        let is_still_reserved = target.foreign || self.host_file_at(&target.real, &target.placed).is_some();
        let reserved = if is_still_reserved { target.reserved } else { None };
        Target { class: Class::Ignored, reserved, ..target }
    }

    /// The target for `written`, when the caller already knows that it lands on `real`.
    pub fn resolved(&self, written: &Path, real: PathBuf) -> Target {
        let placed = self.repository.place(&real);
        let written = self.repository.place(&fold(written));
        let foreign = self.repository.checkout_of(&real).is_some_and(|checkout| checkout != self.checkout);
        let host_file = self.host_file_at(&real, &placed);
        let class = self.class(&real, host_file.as_ref());
        let mut target =
            Target { real, placed, written, foreign, class, reserved: None, by: None, hint: None };
        // One skill in the folder may be a link to somewhere else.
        let host_file = match host_file {
            None if target.written != target.placed => self.host_file(&target.written),
            found => found,
        };
        target.reserved = self.reservation(&target, host_file);
        target
    }

    fn host_file_at(&self, real: &Path, placed: &Path) -> Option<HostFile> {
        let as_spelt = self.host_file(placed).filter(|file| file.kind != Kind::Worktrees);
        if as_spelt.is_some() || is_device(real) { as_spelt } else { self.linked_host_file(placed) }
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        match inside(path, &self.project) {
            Some(below) => resolve_from(&self.project, below),
            None => resolve(path),
        }
    }

    fn in_checkout<'a>(&'a self, real: &'a Path) -> Option<(&'a Path, &'a Path)> {
        let top = self.repository.checkout_of(real)?;
        Some((top, inside(real, top)?))
    }

    fn class(&self, real: &Path, host_file: Option<&HostFile>) -> Class {
        let is_build_output = |(top, below)| self.ignores.is_build_output(top, below, self.git_dir());
        match host_file.map(|file| file.kind) {
            _ if self.is_key(real) => Class::Key,
            _ if self.is_protected(real) => Class::Protected,
            Some(Kind::Settings) => Class::Protected,
            Some(Kind::Plugin) => Class::Plugin,
            _ if self.is_in_running_plugin(real) => Class::Plugin,
            Some(Kind::Scratch) => Class::Scratch,
            Some(Kind::Skill) => Class::Skill,
            Some(Kind::Rights) => Class::Ordinary,
            _ if is_device(real) || self.is_temporary(real) => Class::Scratch,
            _ if self.in_checkout(real).is_some_and(is_build_output) => Class::BuildOutput,
            _ => Class::Ordinary,
        }
    }

    fn is_key(&self, real: &Path) -> bool {
        inside(real, &self.places.state).is_some_and(|below| same_name(below.as_os_str(), "key"))
            || self.places.keys.iter().any(|key| key == real)
    }

    /// A plugin that is loaded from the project's own files is under development.
    fn is_in_running_plugin(&self, real: &Path) -> bool {
        let holds_it = |plugin: &PathBuf| inside(real, plugin).is_some() && !self.project.starts_with(plugin);
        self.places.plugin.as_ref().is_some_and(holds_it)
    }

    fn is_protected(&self, real: &Path) -> bool {
        inside(real, &self.places.state).is_some()
            || self.places.protected.iter().any(|path| path == real)
            || self.is_binary(real)
            || self.is_git_setting(real)
    }

    fn is_binary(&self, real: &Path) -> bool {
        let (Some(running), Some(name)) = (&self.places.binary, real.file_name()) else { return false };
        // The running program is resolved only for a path that could be it.
        if running.file_name() != Some(name) && !BINARIES.iter().any(|binary| same_name(name, binary)) {
            return false;
        }
        real.parent() == resolve(running).parent()
    }

    /// The hooks and config of the repository and its submodules, and what points to them.
    fn is_git_setting(&self, real: &Path) -> bool {
        let is_pointer =
            self.in_checkout(real).is_some_and(|(_, below)| same_name(below.as_os_str(), ".git"));
        let below = self.git_dir().and_then(|dir| inside(real, dir)).map(names);
        match below.as_deref() {
            Some(["hooks", ..] | ["config" | "config.worktree"] | ["worktrees", _, "config.worktree"]) => {
                true
            }
            Some(["modules", .., "config"] | ["modules", .., "hooks", _]) => true,
            _ => is_pointer && self.git_dir().is_some(),
        }
    }

    /// A checkout, a home or a host's folder that lies in a temp folder is not scratch.
    fn is_temporary(&self, real: &Path) -> bool {
        let depth = |folder: &Path| inside(real, folder).map(|_| folder.as_os_str().len());
        let usual = if self.places.only_temp { &[] } else { TEMP_FOLDERS };
        let temp = usual.iter().map(Path::new).chain([self.temp()]).filter_map(depth).max();
        let checkout = self.repository.checkout_of(real).and_then(depth);
        let host = self.places.hosts.iter().filter_map(|folder| depth(folder)).max();
        temp > checkout && temp >= depth(self.home()) && temp >= host
    }
}

/// File systems on macOS ignore letter case.
fn same_name(name: &OsStr, other: &str) -> bool {
    name.eq_ignore_ascii_case(other)
}

fn names(path: &Path) -> Vec<&str> {
    path.iter().map(|name| name.to_str().unwrap_or_default()).collect()
}
