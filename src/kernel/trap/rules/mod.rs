//! What a contract means for the calls of a running program.
//!
//! The hook judges what an agent names. A program also touches files that nobody named: caches,
//! journals, its own settings in /proc. These rules let those be, and put the rest to the hook's judge.
//! What they refuse a confined command is a breach in a watched one.

mod caches;
mod database;
mod ignoring;
pub mod names;
mod repository;
mod throwaways;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use caches::Caches;
pub use database::{Reading, companion_at, is_readers_leftover};
use ignoring::Ignoring;

use super::linux::{Caller, Opening, Place, Request};
use crate::analysis::sqlite::Companion;
use crate::analysis::{Workspace, Worktree, beneath};
use crate::contract::{Chain, Terms};
use crate::effect::{Class, Guard, Target};
use crate::engine::Assignment;
use crate::ids::AgentId;
use crate::journal::store::Session;
use crate::judge::{Code, Denial, judge_make_dir, judge_read, judge_write};

/// One thing that a call does to one path.
pub struct Change {
    pub place: Place,
    pub how: How,
    pub is_folder: bool,
}

#[derive(Clone)]
pub enum How {
    Open(Opening),
    /// Changes its length or mode.
    Alter,
    /// Changes its owner, times or extended attributes.
    Touch,
    /// Makes it, or replaces it with what is at another path.
    Arrive {
        from: Option<PathBuf>,
    },
    Remove,
    /// Moves it away, after which it can be read by another name.
    Leave,
    /// Gives it a second name, by which it can be read and changed.
    Share,
}

pub enum Ruling {
    /// A program's own business, which is not worth recording.
    Free,
    Allowed,
    Against(Denial),
    /// git's own work in `.git`, under a contract that is read-only. Without a denial it is work that
    /// git expects it may have to do without.
    ReadOnlyRepository(Option<Denial>),
}

pub struct Rules {
    pub workspace: Workspace,
    pub chain: Chain,
    pub caches: Caches,
    /// The chain without the `forbid` patterns that match a name in any folder. `*.pem` is there to
    /// guard the user's keys, and not a library's certificates or a test's own fixture.
    lenient: Chain,
    /// Files whose whole content the command wrote itself, where that matters to a ruling.
    own: HashSet<PathBuf>,
    /// Whether the command has touched a file from which the workspace learnt something.
    is_stale: bool,
    /// Whose command it is, since its scope may be widened while it runs.
    owner: Option<(Session, AgentId)>,
    ignoring: Ignoring,
    /// The worktrees that its agent has made in a temp folder.
    throwaways: Vec<Worktree>,
}

impl Rules {
    pub fn new(assignment: &Assignment, chain: Chain) -> Self {
        let workspace = assignment.workspace();
        let mut lenient = chain.clone();
        let names_a_place = |pattern: &String| {
            pattern.starts_with(['!', '~'])
                || (pattern.trim_end_matches('/').contains('/') && !pattern.starts_with("**/"))
        };
        for link in &mut lenient.links {
            if link.terms.forbid_paths() {
                link.terms.forbid.0.retain(names_a_place);
                link.terms.forbid_any.0.retain(names_a_place);
                // It still restricts, so the key stays closed.
                link.terms.max_calls = Some(0);
            }
        }
        Self {
            caches: Caches::new(workspace),
            workspace: afresh(workspace),
            throwaways: assignment.throwaways(),
            chain,
            lenient,
            own: HashSet::new(),
            is_stale: false,
            ignoring: Ignoring::default(),
            owner: assignment
                .journal()
                .map(|journal| (journal.session().clone(), assignment.author.agent.clone())),
        }
    }

    /// Reads the ignore files and the list of worktrees again, if the command may have changed them.
    pub fn refresh(&mut self) {
        if std::mem::take(&mut self.is_stale) {
            self.look_again();
        }
    }

    /// Takes note of a change that is being let through.
    pub fn note(&mut self, change: &Change) {
        let real = &change.place.real;
        // Installed packages bring thousands of ignore files, which decide nothing.
        let is_ignore_file = real.ends_with(".gitignore") && !self.is_disposable(&self.target(&change.place));
        if is_ignore_file {
            self.note_ignore_file(&change.place);
        }
        if is_ignore_file || real.ends_with("info/exclude") || real.ends_with("gitdir") {
            self.is_stale = true;
        }
        let is_own = match change.how {
            How::Open(opening) => opening.empties || !change.place.exists,
            How::Arrive { .. } => true,
            How::Remove | How::Leave => {
                self.own.remove(real);
                return;
            }
            How::Alter | How::Touch | How::Share => false,
        };
        if !is_own {
            return;
        }
        let matters = match self.in_repository(real) {
            Some(_) => !change.place.exists,
            None => self.chain.any(Terms::forbid_paths) && self.chain.forbids(&self.target(&change.place)),
        };
        if matters {
            self.own.insert(real.clone());
        }
    }

    pub fn target(&self, place: &Place) -> Target {
        self.workspace.resolved(&place.written, place.real.clone())
    }

    /// What a call changes, path by path.
    pub fn changes(&self, request: &Request) -> Vec<Change> {
        let one = |place: &Place, how| Change { place: place.clone(), how, is_folder: false };
        let any = |place: &Place, how| Change { is_folder: is_folder(&place.real), ..one(place, how) };
        match request {
            Request::Write(place, opening) => vec![one(place, How::Open(*opening))],
            Request::Change(place) => vec![any(place, How::Alter)],
            Request::Touch(place) => vec![any(place, How::Touch)],
            // git finds out whether a folder is empty by trying to remove it, which the kernel refuses.
            Request::Remove(place) if is_full_folder(&place.real) => Vec::new(),
            Request::Remove(place) => vec![any(place, How::Remove)],
            Request::Create(place) => vec![one(place, How::Arrive { from: None })],
            Request::MakeDir(place) => {
                vec![Change { is_folder: true, ..one(place, How::Arrive { from: None }) }]
            }
            Request::Link { from, to } => {
                vec![one(from, How::Share), one(to, How::Arrive { from: Some(from.real.clone()) })]
            }
            Request::Rename { from, to } => self.moves(from, to),
            Request::Swap(one, other) => {
                self.moves(one, other).into_iter().chain(self.moves(other, one)).collect()
            }
            Request::Read(_) | Request::Run(_) | Request::Ring | Request::Listen | Request::Unreadable => {
                Vec::new()
            }
        }
    }

    fn moves(&self, from: &Place, to: &Place) -> Vec<Change> {
        let both_ends = |from: Place, to: Place, is_folder| {
            let arrive = Change { place: to, how: How::Arrive { from: Some(from.real.clone()) }, is_folder };
            [Change { place: from, how: How::Leave, is_folder }, arrive]
        };
        let is_folder = is_folder(&from.real);
        let mut changes = Vec::from(both_ends(from.clone(), to.clone(), is_folder));
        // Under another name, a forbidden file could be read.
        let is_free = || {
            !self.chain.any(Terms::forbid_paths)
                && self.is_free_throughout(from)
                && self.is_free_throughout(to)
        };
        if !is_folder || is_free() {
            return changes;
        }
        let below = |folder: &Place, path: &Path, exists| {
            let real = folder.real.join(path);
            Place { written: real.clone(), real, exists, held: false }
        };
        for entry in beneath(&from.real).filter(|entry| !entry.kind.is_dir()) {
            changes.extend(both_ends(below(from, &entry.below, true), below(to, &entry.below, false), false));
        }
        changes
    }

    fn is_free_throughout(&self, folder: &Place) -> bool {
        let places = self.workspace.places();
        let own = [self.workspace.root(), &places.home, &places.state];
        let mut precious = own.into_iter().chain(places.hosts.iter().map(AsRef::as_ref));
        self.is_disposable(&self.target(folder)) && !precious.any(|place| place.starts_with(&folder.real))
    }

    /// Whether it is scratch, build output or in a cache.
    pub fn is_disposable(&self, target: &Target) -> bool {
        match target.class {
            Class::Scratch | Class::BuildOutput => true,
            Class::Ordinary | Class::Ignored => self.caches.hold(&target.real),
            Class::Key | Class::Protected | Class::Plugin | Class::Skill => false,
        }
    }

    /// Whether a new folder is on the way to a cache, or is one that git ignores.
    pub fn leads_to_open_ground(&self, folder: &Path) -> bool {
        self.caches.lie_under(folder)
            || self.workspace.side_effect(&folder.join("any file")).class == Class::Ignored
    }

    pub fn change(&self, change: &Change, caller: &Caller) -> Ruling {
        let real = &change.place.real;
        if names::is_process_setting(real) || self.is_upkeep_of_throwaway(real, caller) {
            return Ruling::Free;
        }
        let target = self.target(&change.place);
        if matches!(target.class, Class::Key | Class::Protected | Class::Plugin) {
            if self.is_branch_setting(change) {
                return Ruling::Free;
            }
            return self.judge(target, change, &self.chain);
        }
        let reveals = match change.how {
            How::Open(opening) => opening.reads && change.place.exists && !opening.empties,
            How::Leave | How::Share => !change.is_folder,
            How::Alter | How::Touch | How::Arrive { .. } | How::Remove => false,
        };
        let is_disposable = self.is_disposable(&target);
        let is_lenient = is_disposable && (!reveals || self.is_nobodys_secret(&target));
        let chain = if is_lenient { &self.lenient } else { &self.chain };
        if chain.forbids(&target) {
            return self.judge(target, change, chain);
        }
        if is_disposable {
            return Ruling::Free;
        }
        if let Some(below) = self.in_repository(real) {
            return self.change_in_repository(below, target, change, caller);
        }
        let Some((companion, database)) = companion_at(real) else {
            return self.judge(target, change, chain);
        };
        match self.judge(self.workspace.link_target(&database), change, chain) {
            Ruling::Allowed if companion == Companion::SharedMemory => Ruling::Free,
            Ruling::Allowed => Ruling::Allowed,
            _ if self.reading_of_database(change) == Some(Reading::KeepsHouse) => Ruling::Free,
            _ => self.judge(target, change, chain),
        }
    }

    fn judge(&self, target: Target, change: &Change, chain: &Chain) -> Ruling {
        let target = self.as_side_effect(target);
        let judge = if change.is_folder { judge_make_dir } else { judge_write };
        match self.with_second_look(chain, |chain| judge(&target, "", chain)) {
            Ok(()) => Ruling::Allowed,
            Err(denial) => Ruling::Against(denial),
        }
    }

    /// Judges by `chain`, and if that objects, by its scopes as they are now.
    fn with_second_look(
        &self,
        chain: &Chain,
        judge: impl Fn(&Chain) -> Result<(), Denial>,
    ) -> Result<(), Denial> {
        let Err(denial) = judge(chain) else { return Ok(()) };
        match self.owner.as_ref().and_then(|(session, agent)| session.with_new_scopes(agent, chain)) {
            Some(renewed) => judge(&renewed),
            None => Err(denial),
        }
    }

    /// The part of `real` below the repository's `.git` folder.
    fn in_repository<'a>(&self, real: &'a Path) -> Option<&'a Path> {
        real.strip_prefix(self.workspace.git_dir()?).ok()
    }

    fn is_branch_setting(&self, change: &Change) -> bool {
        let How::Arrive { from: Some(new) } = &change.how else { return false };
        self.in_repository(&change.place.real) == Some(Path::new("config"))
            && !self.chain.any(Terms::are_read_only)
            && repository::changes_only_branches(&change.place.real, new)
    }

    fn change_in_repository(&self, below: &Path, target: Target, change: &Change, caller: &Caller) -> Ruling {
        // A rule in there would excuse strays, and no diff would show it.
        if below == Path::new("info/exclude") {
            return self.judge(target, change, &self.chain);
        }
        let destroys = match &change.how {
            How::Remove | How::Leave | How::Alter => true,
            How::Open(opening) => change.place.exists && (opening.empties || !repository::is_reflog(below)),
            // git's libraries replace a file by renaming its lock.
            How::Arrive { from } => change.place.exists && !from.as_deref().is_some_and(repository::is_lock),
            How::Touch | How::Share => false,
        };
        let is_vandalism = destroys
            && repository::holds_history(below)
            && !self.own.contains(&change.place.real)
            && !is_git(caller);
        if is_vandalism {
            if !self.chain.restricts() {
                return Ruling::Allowed;
            }
            let path = crate::text::plain(&below.to_string_lossy()).into_owned();
            let detail =
                format!(" would change .git/{path}, which holds the repository's history. Only git may.");
            return Ruling::Against(Denial::new(Code::Protected, detail));
        }
        if !self.chain.any(Terms::are_read_only) {
            return Ruling::Free;
        }
        match self.judge(target, change, &self.chain) {
            // `git status` tries to refresh the index.
            Ruling::Against(_) if below.ends_with("index.lock") => Ruling::ReadOnlyRepository(None),
            Ruling::Against(denial) => Ruling::ReadOnlyRepository(Some(denial)),
            _ => Ruling::Free,
        }
    }

    /// Whether a file holds only what the command put there, or what came with a published package.
    fn is_nobodys_secret(&self, target: &Target) -> bool {
        let real = &target.real;
        let is_outside =
            !real.starts_with(self.workspace.root()) && !target.foreign && target.placed == *real;
        let is_installed = is_outside || target.class == Class::BuildOutput;
        self.own.contains(real)
            || (is_installed && (names::is_in_package(real) || names::is_certificate_bundle(real)))
            || (is_outside && (names::is_system(real) || self.caches.hold_packages(real)))
    }

    pub fn read(&self, place: &Place) -> Result<(), Denial> {
        let target = self.target(place);
        if self.chain.forbids(&target) {
            let is_excused = self.is_nobodys_secret(&target) && !self.lenient.forbids(&target);
            if is_excused || is_folder(&target.real) {
                return Ok(());
            }
            return judge_read(&target, "", &self.chain);
        }
        if !self.chain.any(|terms| terms.read.is_some()) {
            return Ok(());
        }
        // Outside the project, and for git's own files, only `forbid` holds, so that programs still load.
        let real = &target.real;
        let is_inside = real.starts_with(self.workspace.root()) || target.foreign || target.placed != *real;
        let is_gits =
            self.in_repository(real).is_some() || real.ends_with(".git") || real.ends_with(".gitignore");
        if !is_inside || is_gits || self.caches.hold(real) || is_folder(real) {
            return Ok(());
        }
        let judged = companion_at(real).map_or(target, |(_, database)| self.workspace.link_target(&database));
        let judged = self.workspace.as_side_effect(judged);
        self.with_second_look(&self.chain, |chain| judge_read(&judged, "", chain))
    }
}

/// The same workspace, with nothing remembered.
fn afresh(workspace: &Workspace) -> Workspace {
    let mut fresh = Workspace::with_places(workspace.project(), workspace.places().clone());
    fresh.look_from(workspace.checkout());
    fresh
}

fn is_git(caller: &Caller) -> bool {
    caller.program().is_some_and(|program| repository::is_git(&program))
}

fn is_folder(real: &Path) -> bool {
    real.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn is_full_folder(real: &Path) -> bool {
    is_folder(real) && real.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}
