//! The git commands that change files in the checkout, or take changes in.

use std::path::PathBuf;

use super::super::super::options::among;
use super::super::super::{Shell, is_known};
use super::super::{Invocation, moves, patch};
use super::Git;
use super::ask::{Checkout, Status};
use crate::analysis::tree;
use crate::effect::{Effect, Target};

/// Hooks that commits and checkouts run.
const HOOKS: [&str; 5] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-checkout"];
/// Commands that change the repository, and files that only running them shows.
const REWRITES: &str = "merge rebase pull cherry-pick revert am bisect worktree submodule filter-branch sparse-checkout read-tree checkout-index";

fn paths(entries: Vec<Status>, wanted: impl Fn(&Status) -> bool) -> Vec<PathBuf> {
    entries.into_iter().filter(wanted).map(|entry| entry.path).collect()
}

impl Git<'_> {
    pub fn change_files(&self, shell: &mut Shell) {
        let (options, verb) = (&self.options, self.options.operands.first().copied());
        let only_looks = match self.command {
            "stash" => verb.is_some_and(|verb| among("list show", verb)),
            "apply" => options.has("--check --stat --numstat --summary") && !options.has("--apply"),
            "commit" => options.has("--dry-run"),
            command => among("clean add rm mv", command) && options.has("-n --dry-run"),
        };
        if only_looks {
            return;
        }
        // Outside a repository it can only fail.
        if !shell.any_unknown
            && self.state.cwd.is_some()
            && self.checkout(shell).is_none()
            && std::env::var_os("GIT_DIR").is_none()
        {
            return self.changes_repository(shell);
        }
        if !among("add commit stash reset clean restore checkout switch rm mv apply", self.command) {
            if among(REWRITES, self.command) {
                self.changes_repository(shell);
            }
            shell.git_moved = true;
            shell.forbidden_operands(self.call.arguments, &self.state);
            return shell.lost();
        }
        if self.scratch {
            return;
        }
        let followed = options.operands.iter().all(|word| is_known(word))
            && !options.vague
            && !options.has("-p --patch --pathspec-from-file --interactive");
        let checkout = self.checkout(shell).filter(|_| followed || self.command == "apply");
        let done = checkout.and_then(|checkout| match self.command {
            "add" | "commit" => self.take_in(shell, &checkout),
            "mv" => {
                let options = super::Options { operands: options.operands.clone(), ..Default::default() };
                let call = super::Call { name: "mv", ..*self.call };
                moves::transfer(shell, &Invocation { call: &call, options }, &mut self.state.clone());
                shell.git_moved.then(|| shell.lost());
                Some(())
            }
            _ => {
                let files = self.touched(shell, &checkout)?;
                let context = shell.context;
                let changed = files.iter().flat_map(|path| tree::removal(path, context));
                let targets =
                    changed.filter_map(
                        |effect| if let Effect::Write(target) = effect { Some(target) } else { None },
                    );
                tree::writes(targets, context).into_iter().for_each(|effect| shell.add(effect));
                shell.written.extend(files.into_iter().take(tree::LISTED));
                // What an earlier command of the line did to the repository is not there to be asked about.
                let stale = shell.git_moved
                    || (self.command == "clean" && !shell.written.is_empty() && shell.any_unknown);
                (!stale).then_some(())
            }
        });
        if done.is_none() || (among("commit checkout switch", self.command) && has_hooks(shell)) {
            shell.lost();
        }
        self.changes_repository(shell);
        shell.git_moved = true;
    }

    /// The files that the command would write or remove.
    fn touched(&self, shell: &mut Shell, checkout: &Checkout) -> Option<Vec<PathBuf>> {
        let (options, operands) = (&self.options, &self.options.operands[..]);
        let dirty = |pathspec: &[&str]| Some(paths(checkout.status(pathspec, false)?, |entry| entry.tracked));
        let from_revision = |revision: &str, pathspec: &[&str]| {
            Some([dirty(pathspec)?, checkout.differing(revision, pathspec)?].concat())
        };
        let from_index = |pathspec: &[&str]| {
            Some(paths(checkout.status(pathspec, false)?, |entry| entry.tracked && entry.edited))
        };
        match (self.command, operands) {
            ("stash", ["pop" | "apply", stash @ ..]) if options.dashes != Some(0) => checkout.stashed(stash),
            ("stash", ["drop" | "clear" | "create" | "store", ..]) if options.dashes != Some(0) => {
                Some(Vec::new())
            }
            ("stash", ["branch", ..]) => None,
            ("stash", _) => {
                let pathspec = match operands {
                    _ if options.dashes == Some(0) => operands,
                    ["save", ..] => &[],
                    _ => operands.get(1..).unwrap_or_default(),
                };
                let untracked = options.has("-u -a --include-untracked --all");
                let wanted = |entry: &Status| {
                    if options.has("-S --staged") { entry.staged } else { entry.tracked || untracked }
                };
                Some(paths(checkout.status(pathspec, options.has("-a --all"))?, wanted))
            }
            ("reset", _) if options.has("--hard --merge") => {
                from_revision(operands.first().unwrap_or(&"HEAD"), &[])
            }
            ("reset", _) if options.has("--keep") => {
                checkout.differing(operands.first().unwrap_or(&"HEAD"), &[])
            }
            ("reset", _) => Some(Vec::new()),
            ("clean", _) => {
                let kept =
                    options.given.iter().filter(|(flag, _)| among("-d -x -X -f -e --exclude --force", flag));
                let flags: Vec<_> =
                    kept.flat_map(|(flag, value)| [flag.as_str()].into_iter().chain(*value)).collect();
                checkout.cleaned(&flags, operands)
            }
            ("restore", _) if options.has("-S --staged") && !options.has("-W --worktree") => Some(Vec::new()),
            ("restore", _) => {
                match options.value("-s --source").or(options.has("-S --staged").then_some("HEAD")) {
                    Some(revision) => from_revision(revision, operands),
                    None => from_index(operands),
                }
            }
            ("rm", _) if options.has("--cached") => {
                refuse_outside(shell, checkout.tracked(operands)?);
                Some(Vec::new())
            }
            ("rm", _) => checkout.tracked(operands),
            ("apply", _) => {
                operands.iter().for_each(|file| shell.read(file, &self.state));
                let text = patch::text(
                    shell,
                    operands.first().copied().or(self.call.io.file),
                    self.call.io.input,
                    &self.state,
                )?;
                let strip = options.value("-p").and_then(|count| count.parse().ok());
                let files = patch::patched_files(&text, strip.or(Some(1)));
                let plain = operands.len() < 2
                    && !options.has("--directory --reject")
                    && is_known(&files.concat())
                    && !text.contains("\nold mode");
                let base = if text.contains("diff --git") { &checkout.top } else { &checkout.cwd };
                if !plain || text.contains("GIT binary patch") {
                    shell.lost();
                }
                Some(files.iter().filter(|file| is_known(file)).map(|file| base.join(file)).collect())
            }
            _ if options.has("--orphan -m --merge") => None,
            _ => {
                let creates = options.has("-b -B -c -C --create --force-create");
                let (revision, pathspec) = match (operands, options.dashes) {
                    ([], _) | (_, Some(0)) => (None, operands),
                    (["-"], _) => (Some("@{-1}"), &[][..]),
                    ([first, rest @ ..], dashes)
                        if creates
                            || dashes.is_some()
                            || self.command == "switch"
                            || checkout.is_revision(first) =>
                    {
                        (Some(*first), rest)
                    }
                    // It may be a branch that only a remote has.
                    ([only], _) if checkout.tracked(&[only])?.is_empty() => return None,
                    _ => (None, operands),
                };
                match revision {
                    None if !pathspec.is_empty() => from_index(pathspec),
                    _ if !pathspec.is_empty() || options.has("-f --force --discard-changes") => {
                        from_revision(revision.unwrap_or("HEAD"), pathspec)
                    }
                    Some(revision) => checkout.differing(revision, &[]),
                    None => Some(Vec::new()),
                }
            }
        }
    }

    /// `add` and `commit` change no file, but may not take in a change outside the scope.
    fn take_in(&self, shell: &mut Shell, checkout: &Checkout) -> Option<()> {
        let (options, pathspec) = (&self.options, &self.options.operands[..]);
        options.values("-F --file").for_each(|file| shell.read(file, &self.state));
        if !shell.context.guard.limits_writes() {
            return Some(());
        }
        let adds = self.command == "add";
        let entries = checkout.status(pathspec, adds && options.has("-f --force"))?;
        let unstaged_before = shell.effects.iter().any(|effect| matches!(effect, Effect::Repository(command) if among("reset restore stash commit", &command[4..])));
        let taken = |entry: &Status| match adds {
            true if pathspec.is_empty() && !options.has("-A -u --all --update") => false,
            true => entry.edited && (entry.tracked || !options.has("-u --update")),
            false if options.has("-a --all") || !pathspec.is_empty() => entry.tracked,
            false => entry.staged && !unstaged_before,
        };
        refuse_outside(shell, paths(entries, taken));
        Some(())
    }
}

fn refuse_outside(shell: &mut Shell, files: Vec<PathBuf>) {
    let mut targets = files.iter().map(|path| shell.context.workspace.link_target(path));
    if let Some(target) = targets.find(|target| !shell.context.guard.may_write(target)) {
        let hint = Some("That change may be someone else's. Name your own files: `git add FILE…`, then `git commit FILE…`.".into());
        shell.add(Effect::Write(Target { hint, ..target }));
    }
}

fn has_hooks(shell: &Shell) -> bool {
    shell.context.workspace.git_dir().is_some_and(|git| {
        let moved = std::fs::read_to_string(git.join("config"))
            .is_ok_and(|config| config.to_lowercase().contains("hookspath"));
        moved || HOOKS.iter().any(|hook| git.join("hooks").join(hook).exists())
    })
}
