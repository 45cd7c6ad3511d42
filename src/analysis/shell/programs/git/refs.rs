//! The git commands that make, move and remove branches, tags, worktrees and reflogs.

use std::path::PathBuf;

use super::ask::Checkout;
use super::changes::Tip;
use super::line::DETACHED;
use super::losses::{LEAVE_IT, ref_loss};
use super::{Git, Shell};
use crate::effect::{Class, Effect, Loss, Reserved, Target, Work};

/// Options with which `git branch` and `git tag` list, and take their operands as patterns.
const LISTING: &str = "-l --list --contains --no-contains --merged --no-merged --points-at";
/// Options with which a rebase makes new commits though the branch is up to date.
const ALWAYS_REPLAYS: &str = "-i -f -x --interactive --force-rebase --no-ff --exec --onto --autosquash --signoff \
    --reset-author-date --ignore-date --committer-date-is-author-date";

fn branch_ref(name: &str) -> String {
    format!("refs/heads/{name}")
}

impl Git<'_> {
    pub fn branch(&self, shell: &mut Shell) {
        let options = &self.options;
        let operands = &options.operands[..];
        if options.has("-d -D --delete") {
            // A ref that mirrors a remote comes back with the next fetch.
            if !options.has("-r --remotes") {
                operands.iter().for_each(|name| self.deletes_ref(shell, &branch_ref(name)));
            }
        } else if options.has("-m -M -c -C --move --copy") {
            self.rename_branch(shell);
        } else if !options.has("-u --set-upstream-to --unset-upstream") {
            let Some(name) = operands.first() else { return };
            if options.has(LISTING) || options.has("-a -r --all --remotes --show-current") {
                return;
            }
            self.sets_ref(shell, &branch_ref(name), operands.get(1).unwrap_or(&"HEAD"), "-f --force");
        }
        self.changes_repository(shell);
    }

    /// Makes a ref. One that is there already is moved only with one of the options `forcing`.
    fn sets_ref(&self, shell: &mut Shell, name: &str, revision: &str, forcing: &str) {
        let Some(checkout) = self.guarded_checkout(shell) else { return };
        if self.options.has(forcing) || !shell.git.has_ref(&checkout, name) {
            self.moves_ref(shell, name, revision);
        } else if !shell.any_unknown && !shell.git.changes.refs_in_doubt {
            shell.git.changes.is_ruled_out = true;
        }
    }

    fn rename_branch(&self, shell: &mut Shell) {
        let Some(checkout) = self.guarded_checkout(shell) else { return };
        let current = shell.git.branch(&checkout);
        let (old, new) = match self.options.operands[..] {
            [old, new] => (Some(branch_ref(old)), branch_ref(new)),
            [new] => (current.clone(), branch_ref(new)),
            _ => return,
        };
        let Some(old) = old else { return shell.lost() };
        if old == new {
            return;
        }
        self.sets_ref(shell, &new, &old, "-M -C -f --force");
        if self.options.has("-m -M --move") && shell.git.has_ref(&checkout, &old) {
            let losses = self.name_lost(shell, &checkout, &old);
            self.discards(shell, losses, "Make a branch of your own instead: `git branch NAME`.");
            shell.git.delete(&old);
            if current == Some(old) {
                shell.git.switch(&checkout, Some(new));
            }
        }
    }

    /// The branch that a checkout, a switch or a new worktree makes.
    pub fn new_branch(&self) -> Option<&str> {
        self.options.value("-b -B -c -C --create --force-create")
    }

    /// A checkout or switch without paths.
    pub fn changes_branch(&self, shell: &mut Shell, revision: Option<&str>) {
        let Some(checkout) = self.guarded_checkout(shell) else { return };
        if let Some(name) = self.new_branch() {
            self.sets_ref(shell, &branch_ref(name), revision.unwrap_or("HEAD"), "-B -C --force-create");
            return self.switches(shell, Some(branch_ref(name)));
        }
        let detaches = self.options.has("-d --detach");
        let revision = revision.unwrap_or("HEAD");
        if revision == "HEAD" && !detaches {
            return;
        }
        let branch = match revision {
            "@{-1}" if shell.any_unknown => return self.switches(shell, None),
            "@{-1}" => checkout.full_name(revision).unwrap_or_default(),
            name => branch_ref(name),
        };
        if !detaches && shell.git.has_ref(&checkout, &branch) {
            return self.switches(shell, Some(branch));
        }
        let tip = shell.git.resolve(&checkout, revision);
        self.switches(shell, Some(DETACHED.into()));
        shell.git.set(DETACHED, tip);
    }

    pub fn tag(&self, shell: &mut Shell) {
        let options = &self.options;
        options.values("-F --file").for_each(|file| shell.read(file, &self.state));
        let Some(first) = options.operands.first() else { return };
        if options.has(LISTING) || options.has("-n -v --verify") {
            return;
        }
        if options.has("-d --delete") {
            options.operands.iter().for_each(|name| self.deletes_ref(shell, &format!("refs/tags/{name}")));
        } else {
            let name = format!("refs/tags/{first}");
            // A tag is meant to stay where it is, so any move of one is a loss.
            if options.has("-f --force") {
                self.deletes_ref(shell, &name);
            }
            self.sets_ref(shell, &name, options.operands.get(1).unwrap_or(&"HEAD"), "");
        }
        self.changes_repository(shell);
    }

    pub fn update_ref(&self, shell: &mut Shell) {
        let deletes = self.options.has("-d");
        match (&self.options.operands[..], self.guarded_checkout(shell)) {
            (["refs/stash", ..], Some(checkout)) if deletes => self.clears_stashes(shell, &checkout),
            (["HEAD", ..], Some(checkout)) if deletes => match shell.git.branch(&checkout) {
                Some(branch) => self.deletes_ref(shell, &branch),
                None => shell.lost(),
            },
            ([name, ..], _) if deletes => self.deletes_ref(shell, name),
            ([name, revision, ..], _) => self.moves_ref(shell, name, revision),
            _ => {}
        }
        self.changes_repository(shell);
    }

    pub fn symbolic_ref(&self, shell: &mut Shell) {
        match self.options.operands[..] {
            ["HEAD", branch] => {
                self.switches(shell, Some(branch.into()));
                self.changes_checkout(shell, "");
            }
            [_] if !self.options.has("-d --delete") => {}
            _ => self.changes_repository(shell),
        }
    }

    pub fn rebase(&self, shell: &mut Shell) {
        let options = &self.options;
        if options.has("--show-current-patch") {
            return;
        }
        let starts = !options.has("--continue --abort --skip --quit --edit-todo");
        if starts
            && self.is_spelt_out()
            && let Some(checkout) = self.guarded_checkout(shell)
        {
            let (upstream, branch) = match options.operands[..] {
                [branch] if options.has("--root") => (None, Some(branch)),
                [] if options.has("--root") => (None, None),
                [] => (Some("@{upstream}"), None),
                ["-", ..] => (Some("@{-1}"), None),
                [upstream] => (Some(upstream), None),
                [upstream, branch, ..] => (Some(upstream), Some(branch)),
            };
            let upstream = upstream.map(|upstream| shell.git.resolve(&checkout, upstream));
            if branch.is_some() {
                self.changes_branch(shell, branch);
            }
            match upstream {
                None => self.replays(shell, &checkout, None),
                Some(Some(upstream))
                    if options.has(ALWAYS_REPLAYS) || is_ahead(shell, &checkout, &upstream) =>
                {
                    self.replays(shell, &checkout, Some(&upstream));
                }
                Some(_) => {}
            }
        }
        self.unforeseeable(shell);
        let mut at_top = self.state.clone();
        at_top.cwd = self.checkout_here(shell).map(|checkout| checkout.top.into());
        for line in options.values("-x --exec") {
            self.runs_line(shell, line, at_top.clone());
        }
    }

    /// `git filter-branch` and `git filter-repo`.
    pub fn filter(&self, shell: &mut Shell) {
        if self.options.has("--analyze --dry-run") {
            return self.unlisted_command(shell);
        }
        if let Some(checkout) = self.guarded_checkout(shell) {
            let range = self.arguments.iter().rev().find_map(|word| word.split_once(".."));
            let since = range.and_then(|(since, _)| shell.git.resolve(&checkout, since));
            self.replays(shell, &checkout, since.as_ref());
        }
        self.unforeseeable(shell);
    }

    pub fn reflog(&self, shell: &mut Shell) {
        if !self.verb_among("expire delete drop") {
            return;
        }
        // Here `-n` is a dry run. The table reads it as `git log` does, with a value.
        if self.options.has("-n --dry-run") {
            return;
        }
        if self.guarded_checkout(shell).is_some() {
            let logs = &self.options.operands[1..];
            let losses = if logs.is_empty() || self.options.has("--all") {
                vec![Loss::common("everyone's reflogs")]
            } else {
                logs.iter().map(|log| reflog_loss(log)).collect()
            };
            self.discards(shell, losses, LEAVE_IT);
        }
        self.changes_repository(shell);
    }

    /// `git gc` and `git prune`.
    pub fn collect_garbage(&self, shell: &mut Shell) {
        if self.options.has("-n --dry-run") {
            return;
        }
        let prunes_early =
            self.command == "prune" || self.options.value("--prune").is_some_and(|age| age != "never");
        if prunes_early && self.guarded_checkout(shell).is_some() {
            let losses =
                vec![Loss::common("the dropped commits and stashes that others could still get back")];
            self.discards(shell, losses, "A plain `git gc` keeps those for two weeks.");
        }
        self.changes_repository_with_hooks(shell, "pre-auto-gc");
    }

    pub fn worktree(&self, shell: &mut Shell) {
        let options = &self.options;
        if options.operands.is_empty() || self.verb_among("list") || options.has("-n --dry-run") {
            return;
        }
        match options.operands[..] {
            ["add", path, ref start @ ..] => {
                self.adds_worktree(shell, path);
                if let Some(name) = self.new_branch() {
                    self.sets_ref(shell, &branch_ref(name), start.first().unwrap_or(&"HEAD"), "-B");
                }
            }
            ["remove" | "move" | "unlock", name, ..] => self.takes_worktree(shell, name),
            ["prune" | "lock", ..] => return self.changes_repository(shell),
            _ => {}
        }
        self.changes_repository(shell);
        self.unlisted_command(shell);
    }

    /// Until the line has run, a worktree in a temp folder looks like scratch, where git goes unguarded.
    fn adds_worktree(&self, shell: &mut Shell, path: &str) {
        let workspace = shell.context.workspace;
        if self.checkout_here(shell).is_some_and(|checkout| workspace.is_checkout(&checkout.top))
            && let Some(top) = shell.locate(path, true, &self.state)
            && top.class == Class::Scratch
        {
            shell.git.new_worktrees.push(top.real);
        }
    }

    /// The top of the worktree that the command runs in, if the line has added it, as it will then be judged.
    pub fn new_worktree_here(&self, shell: &Shell) -> Option<Target> {
        let cwd = self.state.cwd.as_ref()?;
        let top = shell.git.new_worktrees.iter().find(|top| cwd.starts_with(top))?;
        let workspace = shell.context.workspace;
        let reserved = workspace.is_isolated().then_some(Reserved::OtherCheckout);
        Some(Target { class: Class::Ordinary, foreign: true, reserved, ..workspace.target(top) })
    }

    /// One that the line itself adds is not on disk yet, and so is not found.
    fn takes_worktree(&self, shell: &mut Shell, name: &str) {
        let Some(folder) = self.find_worktree(shell, name) else { return };
        let workspace = shell.context.workspace;
        if folder == workspace.checkout() {
            return;
        }
        if self.guarded_checkout(shell).is_some() {
            let label = format!(
                "the worktree {}",
                folder.strip_prefix(workspace.root()).unwrap_or(&folder).display()
            );
            self.discards(shell, vec![Loss::of(Work::Worktree(folder), label)], LEAVE_IT);
        } else if workspace.is_isolated() {
            // Other checkouts are closed to an agent in a worktree, whatever its terms say of history.
            shell.add(Effect::Write(workspace.target(&folder)));
        }
    }

    /// git also takes the last names of a worktree's path, if they fit only one.
    pub fn find_worktree(&self, shell: &Shell, name: &str) -> Option<PathBuf> {
        let workspace = shell.context.workspace;
        let mut fitting = workspace.checkouts().iter().filter(|top| top.ends_with(name));
        match (fitting.next(), fitting.next()) {
            (Some(only), None) => Some(only.clone()),
            _ => {
                let folder = shell.locate(name, true, &self.state)?.real;
                workspace.is_checkout(&folder).then_some(folder)
            }
        }
    }
}

/// Whether `upstream` has commits that the current branch lacks. If not, a rebase leaves it as it is.
pub fn is_ahead(shell: &mut Shell, checkout: &Checkout, upstream: &Tip) -> bool {
    let Some(head) = shell.git.resolve(checkout, "HEAD") else { return false };
    let missing = checkout.commits(&[&upstream.base, "--not", &head.base]);
    missing.is_some_and(|missing| !missing.is_empty())
}

/// `log` is a ref, or one entry as `main@{2}`.
fn reflog_loss(log: &str) -> Loss {
    match log.split('@').next().unwrap_or(log) {
        "" | "HEAD" | "stash" | "refs/stash" => Loss::common(&format!("the reflog {log}")),
        name => {
            let name = if name.starts_with("refs/") { name.into() } else { branch_ref(name) };
            Loss { label: format!("the reflog {log}"), ..ref_loss(&name) }
        }
    }
}
