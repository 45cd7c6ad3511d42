//! Turns arguments into reads and writes.

use std::path::Path;

use walkdir::WalkDir;

use super::disk::is_folder;
use super::options::among;
use super::state::State;
use super::{ANY, NAME, Shell};
use crate::analysis::tree::{self, WALKED};
use crate::effect::{Effect, Target};

/// Bytes in an argument of an unknown program that may still be a path.
const OPERAND_BYTES: usize = 512;
/// Options with which a program loads a file into its environment, and does not show it.
const ENVIRONMENT_OPTIONS: &str =
    "--env-file --env-file-if-exists --envfile --env_file --dotenv --dotenv-path";
/// The starts of options that name a file to leave alone.
const EXCLUDING_OPTIONS: [&str; 4] = ["--exclude", "--extend-exclude", "--ignore", "--skip"];

/// What a walk does with a link that it comes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    Followed,
    Kept,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
}

impl Shell<'_> {
    /// Adds an effect, naming the command in hand as its cause.
    pub fn add(&mut self, effect: Effect) {
        if self.is_repeat(&effect) {
            return;
        }
        let named = |target: Target| target.by(super::shown(&self.by));
        let effect = match effect {
            Effect::Read(target) => Effect::Read(named(target)),
            Effect::Search(target) => Effect::Search(named(target)),
            Effect::Write(target) => Effect::Write(named(target)),
            Effect::MakeDir(target) => Effect::MakeDir(named(target)),
            Effect::Unknown(what) => return self.unknown(&what),
            other => other,
        };
        self.effects.push(effect);
    }

    /// Notes a read or a write, and says whether the command in hand has made it before.
    fn is_repeat(&mut self, effect: &Effect) -> bool {
        let (access, target) = match effect {
            Effect::Read(target) => (Access::Read, target),
            Effect::Write(target) => (Access::Write, target),
            _ => return false,
        };
        !self.seen.insert((access, target.written.clone(), target.real.clone()))
    }

    /// A file is read whose name is not known. That matters only where reading is limited.
    pub fn lost_read(&mut self) {
        if self.context.guard.limits_reads() {
            self.lost();
        }
    }

    pub fn read(&mut self, path: &str, state: &State) {
        let guard = self.context.guard;
        // Past half of the steps, a read is listed only if it is refused.
        let is_listed = self.can_afford(0);
        if path.is_empty() || path == "-" || (!is_listed && !guard.is_restricted()) {
            return;
        }
        let Some(target) = self.locate(path, true, state) else { return self.lost_read() };
        if guard.limits_reads() && is_folder(&target.real, state) {
            return;
        }
        if is_listed {
            self.steps += 1;
        }
        if is_listed || !guard.may_read(&target) {
            self.add(Effect::Read(target));
        }
    }

    /// Reads a file, or each file beneath a folder that is not `skipped`.
    pub fn read_all(&mut self, path: &str, links: Links, skipped: &dyn Fn(&Path) -> bool, state: &State) {
        let context = self.context;
        let folder = self.locate(path, true, state).filter(|target| target.real.is_dir());
        let Some(folder) = folder else { return self.read(path, state) };
        if !context.guard.limits_reads() && !self.holds_key(&folder) {
            return;
        }
        crate::watchdog::arm();
        let mut entries =
            WalkDir::new(&folder.real).follow_links(links == Links::Followed).into_iter().flatten();
        let files = entries.by_ref().take(WALKED).filter(|entry| entry.file_type().is_file());
        let mut targets = files.filter_map(|entry| {
            let below = entry.path().strip_prefix(&folder.real).ok()?;
            match links {
                _ if skipped(below) => None,
                Links::Followed => Some(context.workspace.target(entry.path())),
                Links::Kept => Some(context.below(&folder, below)),
            }
        });
        match context.guard.worst_read(&mut targets) {
            Some(refused) => self.add(Effect::Read(refused)),
            None if entries.next().is_some() => self.lost(),
            None => {}
        }
    }

    /// Whether sdc's key lies beneath the folder, for an agent that may not read it.
    pub fn holds_key(&self, folder: &Target) -> bool {
        self.context.guard.is_restricted() && self.context.workspace.places().state.starts_with(&folder.real)
    }

    /// A path that is about to be changed. With `follow`, a link at its end is followed.
    pub fn changed(&mut self, path: &str, follow: bool, state: &State) -> Option<Target> {
        if path.is_empty() {
            return None;
        }
        if self.can_afford(0) {
            self.steps += 1;
        }
        let target = self.locate(path, follow, state);
        if target.is_none() {
            if let Some(folder) = known_folder(path).and_then(|folder| self.locate(folder, true, state)) {
                self.add(Effect::MakeDir(folder));
            }
            self.lost();
        }
        target
    }

    /// Like [`Self::changed`], for a program that makes no file: `rm -f *.pyc` may well change nothing.
    pub fn altered(&mut self, path: &str, follow: bool, state: &State) -> Option<Target> {
        if self.is_unmatched(path, state) {
            return None;
        }
        self.changed(path, follow, state)
    }

    /// Writes through a path, as `>` does.
    pub fn write(&mut self, path: &str, state: &State) {
        if let Some(target) = self.changed(path, true, state) {
            self.write_to(target);
        }
    }

    /// Changes what has the name, which for a link is the link itself.
    pub fn replace(&mut self, path: &str, state: &State) {
        if let Some(target) = self.changed(path, false, state) {
            self.write_to(target);
        }
    }

    pub fn write_to(&mut self, target: Target) {
        self.written.insert(target.real.clone());
        self.add(Effect::Write(target));
    }

    /// Changes a path and all beneath it.
    pub fn change_all(&mut self, target: Target) {
        for effect in tree::change_all(target, self.context) {
            self.add(effect);
        }
    }

    /// Writes somewhere in a folder, which must at least lead to the write scope.
    pub fn write_within(&mut self, folder: &str, state: &State) {
        let Some(target) = self.changed(folder, true, state) else { return };
        let is_open = self.context.is_open_throughout(&target);
        self.filled.push(target.real.clone());
        self.add(Effect::MakeDir(target));
        if !is_open {
            self.lost();
        }
    }

    /// For a program that sdc does not know: an operand that is a forbidden file is a read.
    pub fn forbidden_operands(&mut self, arguments: &[String], state: &State) {
        if !self.context.guard.is_restricted() {
            return;
        }
        let mut previous = "";
        for argument in arguments {
            if !only_mentions(previous) {
                self.forbidden_operand(argument, state);
            }
            if let Some((option, value)) = argument.split_once('=')
                && !only_mentions(option)
            {
                self.forbidden_operand(value, state);
            }
            previous = argument;
        }
    }

    fn forbidden_operand(&mut self, word: &str, state: &State) {
        let path = word.trim_start_matches('@');
        let may_be_path = path.len() < OPERAND_BYTES && !path.contains('\n');
        if may_be_path
            && state.cwd.as_ref().is_some_and(|cwd| cwd.join(path).is_file())
            && let Some(target) = self.locate(path, true, state)
            && self.context.guard.forbids(&target)
        {
            self.add(Effect::Read(target));
        }
    }
}

/// Whether the value of this option is a file that the agent does not get to see.
fn only_mentions(option: &str) -> bool {
    let excludes = EXCLUDING_OPTIONS.iter().any(|start| option.starts_with(start));
    among(ENVIRONMENT_OPTIONS, option) || (excludes && !option.contains('='))
}

/// Whatever `docs/$RANDOM` turns out to be, it is in `docs`.
fn known_folder(path: &str) -> Option<&str> {
    let (known, rest) = path.split_once(NAME)?;
    if rest.contains(ANY) || rest.contains("..") {
        return None;
    }
    Some(known.rfind('/').map_or(".", |end| &known[..=end]))
}
