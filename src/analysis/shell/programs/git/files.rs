//! The git commands that change files in the checkout.

use std::path::PathBuf;

use super::super::super::options::{Options, among};
use super::super::{Invocation, moves, patch};
use super::ask::{Checkout, Ignored, Status};
use super::changes::Index;
use super::staging::refuse_outside;
use super::{Call, Git, Shell, is_known};
use crate::analysis::tree;
use crate::effect::Effect;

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
    pub fn askable_checkout(&self, shell: &mut Shell) -> Option<Checkout> {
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

    pub fn reset(&self, shell: &mut Shell) {
        let options = &self.options;
        let revision = options.operands.first().copied().unwrap_or("HEAD");
        if options.has("--hard --merge --keep") {
            let target = match self.checkout_if_spelt_out(shell) {
                Some(checkout) => shell.git.on_disk(&checkout, revision),
                None => revision.into(),
            };
            if options.has("--keep") {
                self.overwrite(shell, |checkout| checkout.differing(&target, &[]));
            } else {
                self.overwrite(shell, |checkout| from_revision(checkout, &target, &[]));
            }
        }
        // With paths, it changes only the index.
        let names_only_revision = options.operands.len() == 1 && options.dashes != Some(0);
        let moves_head =
            names_only_revision && (options.dashes.is_some() || !shell.exists(revision, &self.state));
        if moves_head {
            self.moves_ref(shell, "HEAD", revision);
        }
        self.changes_checkout(shell, "");
        if !options.has("--soft") {
            let takes_all = moves_head || options.operands.is_empty();
            self.unstages(shell, if takes_all { Index::Emptied } else { Index::InDoubt });
        }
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
        if unstages {
            self.unstages(shell, Index::InDoubt);
        }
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
        let revision = revision.as_deref();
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

    /// What a checkout takes files from, and which. `None` if that cannot be told, as for a branch
    /// that only a remote may have.
    fn revision_and_pathspec(&self, shell: &Shell, checkout: &Checkout) -> Option<(Option<String>, &[&str])> {
        let options = &self.options;
        let operands = &options.operands[..];
        if options.dashes == Some(0) {
            return Some((None, operands));
        }
        let Some((first, rest)) = operands.split_first() else {
            return Some((None, operands));
        };
        if among("- @{-1}", first) {
            // Switches are followed only where history is guarded.
            if shell.git.stale && self.guarded_checkout(shell).is_none() {
                return None;
            }
            return Some((Some(shell.git.previous_branch(checkout)?), rest));
        }
        let is_revision = self.new_branch().is_some()
            || options.dashes.is_some()
            || shell.git.has_moved(&format!("refs/heads/{first}"))
            || checkout.is_revision(first);
        if is_revision {
            Some((Some((*first).into()), rest))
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
