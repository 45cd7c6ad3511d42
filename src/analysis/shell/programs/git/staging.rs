//! `git add` and `git commit`, which take changes in.

use std::path::PathBuf;

use super::super::super::options::Options;
use super::ask::{Ignored, Status};
use super::changes::{Index, Tip};
use super::files::paths_of;
use super::{Git, Shell};
use crate::effect::{Effect, Reserved, Target};

const COMMIT_HOOKS: &str = "pre-commit prepare-commit-msg commit-msg post-commit";

impl Git<'_> {
    pub fn add(&self, shell: &mut Shell) {
        let options = &self.options;
        if options.has("-n --dry-run") {
            return;
        }
        let takes_any = !options.operands.is_empty() || options.has("-A -u --all --update");
        let ignored = if options.has("-f --force") { Ignored::Listed } else { Ignored::LeftOut };
        self.take_in(shell, ignored, |entry| {
            takes_any && entry.edited && (entry.tracked || !options.has("-u --update"))
        });
        self.changes_checkout(shell, "");
    }

    pub fn commit(&self, shell: &mut Shell) {
        let options = &self.options;
        options.values("-F --file").for_each(|file| shell.read(file, &self.state));
        if options.has("--dry-run --short --porcelain --long") {
            return;
        }
        let takes_edits = options.has("-a --all") || !options.operands.is_empty();
        let index = shell.git.changes.index;
        let takes_index = !takes_edits && !options.has("-o --only");
        let taken = self.take_in(shell, Ignored::LeftOut, |entry| {
            if takes_edits { entry.tracked } else { entry.staged && takes_index && index == Index::Untouched }
        });
        if takes_index && index == Index::InDoubt {
            self.may_take_in_staged(shell);
        }
        let is_as_on_disk = !shell.git.stale && shell.written.is_empty() && shell.removed.is_empty();
        let finds_nothing = taken == Some(0) && is_as_on_disk && !takes_unchanged(options);
        if let Some(checkout) = self.guarded_checkout(shell) {
            let tip = if options.has("--amend") {
                self.amends(shell, &checkout)
            } else {
                shell.git.resolve(&checkout, "HEAD")
            };
            shell.git.set_head(&checkout, tip.map(|tip| Tip { fresh: tip.fresh + 1, ..tip }));
        }
        let rewriting = if options.has("--amend") { " post-rewrite" } else { "" };
        self.changes_checkout(shell, &format!("{COMMIT_HOOKS}{rewriting}"));
        // With paths, it leaves the rest staged.
        if options.operands.is_empty() || options.has("-i --include") {
            self.unstages(shell, Index::Emptied);
        }
        // A hook could stage something, and a merge is committed though it changes nothing.
        if finds_nothing
            && !shell.any_unknown
            && self.guarded_checkout(shell).is_some_and(|checkout| !checkout.is_revision("MERGE_HEAD"))
        {
            shell.git.changes.is_ruled_out = true;
        }
    }

    /// `add` and `commit` change no file, but may not take in a change outside the scope.
    /// Returns how many changes are taken in, if git was asked.
    fn take_in(
        &self,
        shell: &mut Shell,
        ignored: Ignored,
        is_taken: impl Fn(&Status) -> bool,
    ) -> Option<usize> {
        let checkout = self.askable_checkout(shell)?;
        if !shell.context.guard.limits_writes() {
            return None;
        }
        let Some(entries) = checkout.status(&self.options.operands, ignored) else {
            shell.lost();
            return None;
        };
        let files = paths_of(entries, is_taken);
        refuse_outside(shell, &files);
        Some(files.len())
    }

    /// A commit is unknown if a change outside the scope may or may not be staged still.
    fn may_take_in_staged(&self, shell: &mut Shell) {
        if !shell.context.guard.limits_writes() {
            return;
        }
        let status = self.checkout_here(shell).and_then(|checkout| checkout.status(&[], Ignored::LeftOut));
        let staged = paths_of(status.unwrap_or_default(), |entry| entry.staged);
        if first_outside(shell, &staged).is_some() {
            shell.lost();
        }
    }

    /// Notes what the command leaves of the changes that were staged before the line.
    pub fn unstages(&self, shell: &mut Shell, index: Index) {
        if shell.git.changes.index != Index::Emptied {
            shell.git.changes.index = index;
        }
    }
}

/// Whether a commit with these options is made though nothing has changed.
fn takes_unchanged(options: &Options) -> bool {
    options.has("--amend --allow-empty --fixup -i --include")
}

/// Adds a write of the first of the files that may not be written.
pub fn refuse_outside(shell: &mut Shell, files: &[PathBuf]) {
    if let Some(target) = first_outside(shell, files) {
        let hint = "That change may be someone else's. Name your own files: `git add FILE…`, then `git commit FILE…`.";
        shell.add(Effect::Write(Target { hint: Some(hint.into()), ..target }));
    }
}

fn first_outside(shell: &Shell, files: &[PathBuf]) -> Option<Target> {
    let context = shell.context;
    let mut targets = files.iter().map(|path| {
        let mut target = context.workspace.link_target(path);
        // To stage a file that steers agents changes nobody's rights.
        target.reserved.take_if(|reserved| *reserved != Reserved::OtherCheckout);
        target
    });
    context.guard.worst_write(&mut targets)
}
