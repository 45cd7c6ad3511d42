//! Turns arguments into reads and writes, on the disk as the line has left it so far.

use std::path::{Component, Path, PathBuf};

use super::state::{Made, State};
use super::{ANY, NAME, Shell};
use crate::analysis::resolve::is_device;
use crate::analysis::tree;
use crate::effect::{Class, Effect, Target};
use crate::limits::{LINKS_FOLLOWED, PATH_BYTES};

impl Shell<'_> {
    /// Where a path leads, if that is known. With `follow`, a link at its end is followed too.
    pub fn locate(&self, path: &str, follow: bool, state: &State) -> Option<Target> {
        if path.contains(ANY) || path.len() > PATH_BYTES {
            return None;
        }
        let workspace = self.context.workspace;
        let own = path
            .strip_prefix("/proc/self/")
            .and_then(|rest| rest.strip_prefix("cwd/").or(rest.starts_with("fd/").then_some("/dev/null")));
        let path = own.unwrap_or(path);
        let absolute: PathBuf =
            if path.starts_with('/') { path.into() } else { state.cwd.as_ref()?.join(path) };
        if !self.lookups.spend(&absolute) {
            return None;
        }
        let follow = follow || path.ends_with('/') || path.ends_with("/.");
        let target = match (state.made.is_empty(), follow) {
            (true, true) => workspace.target(&absolute),
            (true, false) => workspace.link_target(&absolute),
            (false, _) => {
                let mut real = PathBuf::from("/");
                walk(&mut real, &absolute, follow, state, &mut { LINKS_FOLLOWED });
                workspace.resolved(&absolute, real)
            }
        };
        // In scratch, a name that is not known makes no difference.
        let vague = target.real.to_string_lossy().contains(NAME);
        (!vague || target.class == Class::Scratch).then_some(target)
    }

    pub fn is_folder(&self, path: &str, state: &State) -> bool {
        self.locate(path, true, state).is_some_and(|target| is_folder(&target.real, state))
    }

    pub fn exists(&self, path: &str, state: &State) -> bool {
        self.locate(path, false, state).is_some_and(|Target { real, .. }| match state.made.get(&real) {
            Some(made) if *made != Made::Gone => true,
            _ => self.written.contains(&real) || (!is_gone(&real, state) && real.symlink_metadata().is_ok()),
        })
    }

    /// Adds an effect, naming the command in hand as its cause.
    pub fn add(&mut self, effect: Effect) {
        let named = |target: Target| target.by(super::shown(&self.by));
        let effect = match effect {
            Effect::Read(target)
                if !self.seen.insert((false, target.written.clone(), target.real.clone())) =>
            {
                return;
            }
            Effect::Write(target)
                if !self.seen.insert((true, target.written.clone(), target.real.clone())) =>
            {
                return;
            }
            Effect::Read(target) => Effect::Read(named(target)),
            Effect::Search(target) => Effect::Search(named(target)),
            Effect::Write(target) => Effect::Write(named(target)),
            Effect::MakeDir(target) => Effect::MakeDir(named(target)),
            Effect::Unknown(what) => return self.unknown(&what),
            other => other,
        };
        self.effects.push(effect);
    }

    /// A file is read whose name is not known. That matters only where reading is limited.
    pub fn lost_read(&mut self) {
        if self.context.guard.limits_reads() {
            self.lost();
        }
    }

    pub fn read(&mut self, path: &str, state: &State) {
        // Past half of the steps, a long list of files is no longer followed.
        if path.is_empty() || path == "-" || (!self.can_afford(0) && !self.context.guard.is_restricted()) {
            return;
        }
        match self.locate(path, true, state) {
            Some(target) if self.context.guard.limits_reads() && is_folder(&target.real, state) => {}
            Some(target) if self.can_afford(0) || !self.context.guard.may_read(&target) => {
                self.steps += usize::from(self.can_afford(0));
                self.add(Effect::Read(target));
            }
            Some(_) => {}
            None => self.lost_read(),
        }
    }

    /// A path that is about to be changed.
    pub fn changed(&mut self, path: &str, follow: bool, state: &State) -> Option<Target> {
        if path.is_empty() {
            return None;
        }
        self.steps += usize::from(self.can_afford(0));
        self.locate(path, follow, state).or_else(|| {
            // Whatever `docs/$RANDOM` turns out to be, it is in `docs`.
            let folder =
                path.split_once(NAME).filter(|(_, rest)| !rest.contains(ANY) && !rest.contains(".."));
            let folder = folder.and_then(|(known, _)| {
                self.locate(known.rfind('/').map_or(".", |end| &known[..=end]), true, state)
            });
            folder.into_iter().for_each(|folder| self.add(Effect::MakeDir(folder)));
            self.lost();
            None
        })
    }

    /// Writes through a path, as `>` does.
    pub fn write(&mut self, path: &str, state: &State) {
        if let Some(target) = self.changed(path, true, state) {
            self.write_to(target);
        }
    }

    pub fn write_to(&mut self, target: Target) {
        self.written.insert(target.real.clone());
        self.add(Effect::Write(target));
    }

    /// Changes a path and all beneath it.
    pub fn change_all(&mut self, target: Target) {
        tree::change_all(target, self.context).into_iter().for_each(|effect| self.add(effect));
    }

    /// Writes somewhere in a folder, which must at least lead to the write scope.
    pub fn write_within(&mut self, folder: &str, state: &State) {
        match self.changed(folder, true, state) {
            Some(target) if self.context.is_open_throughout(&target) => self.add(Effect::MakeDir(target)),
            Some(target) => {
                self.add(Effect::MakeDir(target));
                self.lost();
            }
            None => {}
        }
    }

    /// Reads a file, or each file beneath a folder.
    pub fn read_all(&mut self, path: &str, skipped: &dyn Fn(&Path) -> bool, state: &State) {
        let folder = self.locate(path, true, state).filter(|target| target.real.is_dir());
        let Some(folder) = folder else { return self.read(path, state) };
        if !self.context.guard.limits_reads() && !self.holds_key(&folder) {
            return;
        }
        let files =
            tree::beneath(&folder.real).filter(|entry| entry.kind.is_file() && !skipped(&entry.below));
        let mut targets = files.map(|entry| self.context.below(&folder, &entry.below));
        if let Some(refused) = targets.find(|target| !self.context.guard.may_read(target)) {
            self.add(Effect::Read(refused));
        }
    }

    /// Whether sdc's key lies beneath the folder, for an agent that may not read it.
    pub fn holds_key(&self, folder: &Target) -> bool {
        self.context.guard.is_restricted() && self.context.workspace.places().state.starts_with(&folder.real)
    }

    /// For a program that sdc does not know: an operand that is a forbidden file is a read.
    pub fn forbidden_operands(&mut self, arguments: &[String], state: &State) {
        if !self.context.guard.is_restricted() {
            return;
        }
        for argument in arguments.iter().filter(|argument| argument.len() < 512 && !argument.contains('\n')) {
            let value = argument.split_once('=').map(|(_, value)| value);
            for path in [argument.as_str()].into_iter().chain(value).map(|path| path.trim_start_matches('@'))
            {
                let on_disk = state.cwd.as_ref().is_some_and(|cwd| cwd.join(path).is_file());
                let target = on_disk.then(|| self.locate(path, true, state)).flatten();
                if let Some(target) = target.filter(|target| self.context.guard.forbids(target)) {
                    self.add(Effect::Read(target));
                }
            }
        }
    }
}

fn is_gone(real: &Path, state: &State) -> bool {
    !state.made.is_empty() && real.ancestors().any(|path| state.made.get(path) == Some(&Made::Gone))
}

pub fn is_folder(real: &Path, state: &State) -> bool {
    state.made.get(real) == Some(&Made::Folder)
        || (!is_gone(real, state) && real.symlink_metadata().is_ok_and(|found| found.is_dir()))
}

/// What the link at a resolved path holds, if it is one.
pub fn link_at(real: &Path, state: &State) -> Option<PathBuf> {
    match state.made.get(real) {
        Some(Made::Link(to)) => Some(to.clone()),
        Some(_) => None,
        None if is_gone(real, state) || is_device(real) => None,
        None => real.read_link().ok(),
    }
}

fn walk(real: &mut PathBuf, path: &Path, follow: bool, state: &State, links_left: &mut usize) {
    let mut components = path.components().peekable();
    while let Some(component) = components.next() {
        match component {
            Component::ParentDir => drop(real.pop()),
            Component::CurDir => {}
            other => real.push(other),
        }
        let follows = matches!(component, Component::Normal(_)) && (follow || components.peek().is_some());
        if let Some(to) = (follows && *links_left > 0).then(|| link_at(real, state)).flatten() {
            *links_left -= 1;
            real.pop();
            walk(real, &to, true, state, links_left);
        }
    }
}
