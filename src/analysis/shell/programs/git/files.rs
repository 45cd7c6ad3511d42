//! The git commands that change files in the checkout, or take changes in.

use std::path::PathBuf;

use super::super::super::options::{Options, among};
use super::super::{Invocation, moves, patch};
use super::ask::{Checkout, Ignored, Status};
use super::line::Tip;
use super::{Call, Git, Shell, is_known};
use crate::analysis::tree;
use crate::effect::{Effect, Reserved, Target};

const COMMIT_HOOKS: &str = "pre-commit prepare-commit-msg commit-msg post-commit";

pub fn paths_of(entries: Vec<Status>, wanted: impl Fn(&Status) -> bool) -> Vec<PathBuf> {
    entries.into_iter().filter(wanted).map(|entry| entry.path).collect()
}

/// The files that change when those in `pathspec` are taken from the index.
fn from_index(checkout: &Checkout, pathspec: &[&str]) -> Option<Vec<PathBuf>> {
    let edited =
        paths_of(checkout.status(pathspec, Ignored::LeftOut)?, |entry| entry.tracked && entry.edited);
    Some([edited, checkout.edited_unseen(pathspec)?].concat())
}

/// The files that change when those in `pathspec` are taken from a revision.
fn from_revision(checkout: &Checkout, revision: &str, pathspec: &[&str]) -> Option<Vec<PathBuf>> {
    let dirty = paths_of(checkout.status(pathspec, Ignored::LeftOut)?, |entry| entry.tracked);
    Some([dirty, checkout.edited_unseen(pathspec)?, checkout.differing(revision, pathspec)?].concat())
}

impl Git<'_> {
    /// Adds a write of each file that `touched` gives. If it gives none, the command is unknown.
    pub fn write_files(
        &self,
        shell: &mut Shell,
        touched: impl FnOnce(&mut Shell, &Checkout) -> Option<Vec<PathBuf>>,
    ) {
        let Some(checkout) = self.askable_checkout(shell) else { return };
        let Some(files) = touched(shell, &checkout) else { return shell.lost() };
        let context = shell.context;
        let removals = files.iter().flat_map(|path| tree::removal(path, context));
        let targets = removals.filter_map(|effect| match effect {
            Effect::Write(target) => Some(target),
            _ => None,
        });
        for effect in tree::writes(targets, context) {
            shell.add(effect);
        }
        shell.written.extend(files.into_iter().take(tree::LISTED));
    }

    /// Like [`Self::write_files`], for files that depend on what earlier commands did to the repository.
    pub fn overwrite(&self, shell: &mut Shell, touched: impl FnOnce(&Checkout) -> Option<Vec<PathBuf>>) {
        self.write_files(shell, |shell, checkout| {
            if shell.git.stale {
                shell.lost();
            }
            touched(checkout)
        });
    }

    /// The checkout, if git can be asked what the command would do there. If not, the command is
    /// marked unknown, unless what it does cannot matter.
    fn askable_checkout(&self, shell: &mut Shell) -> Option<Checkout> {
        if self.is_throwaway(shell) {
            return None;
        }
        let checkout = self.checkout_here(shell);
        if checkout.is_some() && self.is_spelt_out() {
            return checkout;
        }
        let is_outside_repository = checkout.is_none()
            && self.state.cwd.is_some()
            && !shell.any_unknown
            && std::env::var_os("GIT_DIR").is_none();
        // There it can only fail.
        if !is_outside_repository {
            shell.lost();
        }
        None
    }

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
        let takes_index = !shell.git.index_emptied && !options.has("-o --only");
        self.take_in(shell, Ignored::LeftOut, |entry| {
            if takes_edits { entry.tracked } else { entry.staged && takes_index }
        });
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
        shell.git.index_emptied = true;
    }

    /// `add` and `commit` change no file, but may not take in a change outside the scope.
    fn take_in(&self, shell: &mut Shell, ignored: Ignored, is_taken: impl Fn(&Status) -> bool) {
        let Some(checkout) = self.askable_checkout(shell) else { return };
        if !shell.context.guard.limits_writes() {
            return;
        }
        match checkout.status(&self.options.operands, ignored) {
            Some(entries) => refuse_outside(shell, &paths_of(entries, is_taken)),
            None => shell.lost(),
        }
    }

    pub fn reset(&self, shell: &mut Shell) {
        let options = &self.options;
        let revision = options.operands.first().copied().unwrap_or("HEAD");
        if options.has("--hard --merge") {
            self.overwrite(shell, |checkout| from_revision(checkout, revision, &[]));
        } else if options.has("--keep") {
            self.overwrite(shell, |checkout| checkout.differing(revision, &[]));
        }
        // With paths, it changes only the index.
        let names_only_revision = options.operands.len() == 1 && options.dashes != Some(0);
        if names_only_revision && (options.dashes.is_some() || !shell.exists(revision, &self.state)) {
            self.moves_ref(shell, "HEAD", revision);
        }
        self.changes_checkout(shell, "");
        shell.git.index_emptied |= !options.has("--soft");
    }

    pub fn restore(&self, shell: &mut Shell) {
        let options = &self.options;
        let unstages = options.has("-S --staged");
        if !unstages || options.has("-W --worktree") {
            self.overwrite(shell, |checkout| match options.value("-s --source") {
                Some(revision) => from_revision(checkout, revision, &options.operands),
                None if unstages => from_revision(checkout, "HEAD", &options.operands),
                None => from_index(checkout, &options.operands),
            });
        }
        self.changes_checkout(shell, "post-checkout");
        shell.git.index_emptied |= unstages;
    }

    /// `git checkout` and `git switch`.
    pub fn checkout(&self, shell: &mut Shell) {
        let options = &self.options;
        let askable = self.checkout_if_spelt_out(shell);
        let Some((revision, pathspec)) =
            askable.and_then(|checkout| self.revision_and_pathspec(shell, &checkout))
        else {
            self.switches(shell, None);
            self.overwrite(shell, |_| None);
            return self.changes_checkout(shell, "post-checkout");
        };
        let forces = options.has("-f --force --discard-changes");
        match revision {
            None if !pathspec.is_empty() => self.overwrite(shell, |checkout| from_index(checkout, pathspec)),
            _ if !pathspec.is_empty() || forces => {
                self.overwrite(shell, |checkout| {
                    from_revision(checkout, revision.unwrap_or("HEAD"), pathspec)
                });
            }
            Some(revision) => self.overwrite(shell, |checkout| checkout.differing(revision, &[])),
            None => {}
        }
        if pathspec.is_empty() {
            self.changes_branch(shell, revision);
        }
        self.changes_checkout(shell, "post-checkout");
    }

    /// What a checkout takes files from, and which. `None` for a branch that only a remote may have.
    fn revision_and_pathspec(&self, shell: &Shell, checkout: &Checkout) -> Option<(Option<&str>, &[&str])> {
        let options = &self.options;
        let operands = &options.operands[..];
        if options.dashes == Some(0) {
            return Some((None, operands));
        }
        let Some((first, rest)) = operands.split_first() else {
            return Some((None, operands));
        };
        if *first == "-" {
            return Some((Some("@{-1}"), rest));
        }
        let is_revision = self.new_branch().is_some()
            || options.dashes.is_some()
            || shell.git.has_moved(&format!("refs/heads/{first}"))
            || checkout.is_revision(first);
        if is_revision {
            Some((Some(first), rest))
        } else if self.command == "switch" || (rest.is_empty() && checkout.tracked(operands)?.is_empty()) {
            None
        } else {
            Some((None, operands))
        }
    }

    pub fn clean(&self, shell: &mut Shell) {
        let options = &self.options;
        if options.has("-n --dry-run") {
            return;
        }
        let mut flags = Vec::new();
        for (flag, value) in
            options.given.iter().filter(|(flag, _)| among("-d -x -X -f -e --exclude --force", flag))
        {
            flags.push(flag.as_str());
            flags.extend(*value);
        }
        // Once the line has removed or rewritten the rules, what they ignore now may be cleaned.
        let is_rules = |path: &PathBuf| path.ends_with(".gitignore") || path.ends_with("info/exclude");
        if shell.written.iter().chain(self.state.made.keys()).any(is_rules) && !options.has("-X") {
            flags.push("-x");
        }
        if shell.any_unknown && !shell.written.is_empty() {
            shell.lost();
        }
        self.overwrite(shell, |checkout| checkout.cleaned(&flags, &options.operands));
        self.changes_repository(shell);
    }

    /// `git rm`.
    pub fn remove(&self, shell: &mut Shell) {
        let options = &self.options;
        if options.has("-n --dry-run") {
            return;
        }
        if !options.has("--cached") {
            self.overwrite(shell, |checkout| checkout.tracked(&options.operands));
        } else if let Some(checkout) = self.askable_checkout(shell) {
            refuse_outside(shell, &checkout.tracked(&options.operands).unwrap_or_default());
        }
        self.changes_checkout(shell, "");
    }

    /// `git mv`.
    pub fn rename(&self, shell: &mut Shell) {
        if self.options.has("-n --dry-run") {
            return;
        }
        if self.askable_checkout(shell).is_some() {
            let options = Options { operands: self.options.operands.clone(), ..Options::default() };
            let call = Call { name: "mv", ..*self.call };
            moves::transfer(shell, &Invocation { call: &call, options }, &mut self.state.clone());
            if shell.git.stale {
                shell.lost();
            }
        }
        self.changes_checkout(shell, "");
    }

    pub fn apply(&self, shell: &mut Shell) {
        let options = &self.options;
        options.operands.iter().for_each(|file| shell.read(file, &self.state));
        if options.has("--check --stat --numstat --summary") && !options.has("--apply") {
            return;
        }
        self.write_files(shell, |shell, checkout| {
            let file = options.operands.first().copied().or(self.call.io.file);
            let text = patch::text(shell, file, self.call.io.input, &self.state)?;
            let strip = options.value("-p").and_then(|count| count.parse().ok()).unwrap_or(1);
            let files = patch::patched_files(&text, Some(strip));
            let is_plain = options.operands.len() < 2
                && is_known(&files.concat())
                && !text.contains("\nold mode")
                && !text.contains("GIT binary patch");
            if !is_plain {
                shell.lost();
            }
            let base = if text.contains("diff --git") { &checkout.top } else { &checkout.cwd };
            Some(files.iter().filter(|file| is_known(file)).map(|file| base.join(file)).collect())
        });
        self.changes_checkout(shell, "");
    }
}

/// Adds a write of the first of the files that may not be written.
fn refuse_outside(shell: &mut Shell, files: &[PathBuf]) {
    let context = shell.context;
    let mut targets = files.iter().map(|path| {
        let mut target = context.workspace.link_target(path);
        // To stage a file that steers agents changes nobody's rights.
        target.reserved.take_if(|reserved| *reserved != Reserved::OtherCheckout);
        target
    });
    if let Some(target) = context.guard.worst_write(&mut targets) {
        let hint = "That change may be someone else's. Name your own files: `git add FILE…`, then `git commit FILE…`.";
        shell.add(Effect::Write(Target { hint: Some(hint.into()), ..target }));
    }
}
