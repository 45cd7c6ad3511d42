//! The effects of a call on all that lies beneath a folder.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Context;
use crate::effect::{Class, Effect, Target};

/// Files that one operand is followed to, each as an effect of its own. Further ones are only
/// checked, and the call counts as unknown.
pub const LISTED: usize = 2000;
/// Entries that one walk looks at.
pub const WALKED: usize = 200_000;

/// One entry beneath a folder.
pub struct Entry {
    pub below: PathBuf,
    pub kind: std::fs::FileType,
}

/// What lies beneath a resolved folder, following no link.
pub fn beneath(folder: &Path) -> impl Iterator<Item = Entry> + use<> {
    let folder = folder.to_owned();
    let entries =
        WalkDir::new(&folder).min_depth(1).follow_root_links(false).into_iter().flatten().take(WALKED);
    entries.enumerate().filter_map(move |(number, entry)| {
        if number == LISTED {
            crate::watchdog::arm();
        }
        Some(Entry { below: entry.path().strip_prefix(&folder).ok()?.into(), kind: entry.file_type() })
    })
}

impl Context<'_> {
    /// The target for an entry beneath a resolved folder.
    pub fn below(&self, folder: &Target, below: &Path) -> Target {
        let real = folder.real.join(below);
        self.workspace.resolved(&real.clone(), real)
    }

    /// Whether nothing beneath the folder needs judging: it is build output, or scratch with nothing of worth in it.
    pub fn is_open_throughout(&self, folder: &Target) -> bool {
        let places = self.workspace.places();
        let own = [self.workspace.root(), &places.home, &places.state];
        let mut precious = own
            .into_iter()
            .chain(places.hosts.iter().chain(self.workspace.checkouts()).map(PathBuf::as_path));
        match folder.class {
            Class::BuildOutput => folder.reserved.is_none(),
            Class::Scratch => !precious.any(|place| place.starts_with(&folder.real)),
            _ => false,
        }
    }
}

/// Removing or renaming `path`.
pub fn removal(path: &Path, context: &Context) -> Vec<Effect> {
    change_all(context.workspace.link_target(path), context)
}

/// A write to `target`, and if it is a folder, to all beneath it.
pub fn change_all(target: Target, context: &Context) -> Vec<Effect> {
    if !target.real.symlink_metadata().is_ok_and(|found| found.is_dir())
        || context.is_open_throughout(&target)
    {
        return vec![Effect::Write(target)];
    }
    let files = beneath(&target.real).filter(|entry| !entry.kind.is_dir());
    let mut effects = writes(files.map(|entry| context.below(&target, &entry.below)), context);
    effects.push(Effect::MakeDir(target));
    effects
}

/// A write to each target, as far as [`LISTED`] allows.
pub fn writes(mut targets: impl Iterator<Item = Target>, context: &Context) -> Vec<Effect> {
    let mut effects: Vec<_> = targets.by_ref().take(LISTED).map(Effect::Write).collect();
    let mut rest = targets.peekable();
    if rest.peek().is_some() {
        effects.push(Effect::Unknown(format!("a change to more than {LISTED} files")));
        if context.guard.is_restricted() {
            effects.extend(context.guard.worst_write(&mut rest).map(Effect::Write));
        }
    }
    effects
}
