//! Notes what a git command sets out to move, so that the move is known as its own when it is seen.

use std::path::PathBuf;

use super::super::super::options::among;
use super::{Git, Shell, is_known};
use crate::effect::{Aim, Effect, GitEffect};

/// The commands that make commits whose messages they do not show.
const REPLAYING: &str = "merge rebase pull cherry-pick revert am filter-branch filter-repo";
/// The commands that point a checkout, or its branch, at another commit.
const POINTING: &str = "reset checkout switch bisect symbolic-ref update-ref";
/// The commands that take the names of the refs that they change.
const NAMING: &str = "branch tag checkout switch update-ref worktree stash fetch pull";

impl Git<'_> {
    pub fn note_aims(&self, shell: &mut Shell) {
        let Some(checkout) = self.checkout_here(shell) else { return };
        let top = checkout.top;
        let renames_branch = self.command == "branch" && self.options.has("-m -M --move");
        let mut aims = Vec::new();
        match self.command {
            "commit" => aims.push(Aim::Commit { checkout: top.clone(), subject: self.subject() }),
            "stash" => aims.push(Aim::Stash),
            "worktree" if self.verb_among("prune") => aims.push(Aim::Prune),
            "worktree" => aims.extend(self.worktrees_changed(shell).into_iter().map(Aim::Worktree)),
            "push" => aims.push(Aim::Push),
            "fetch" | "pull" | "remote" => aims.push(Aim::Fetch),
            "notes" => aims.push(Aim::Named("refs/notes/commits".into())),
            _ => {}
        }
        if among(REPLAYING, self.command) {
            aims.push(Aim::Commit { checkout: top.clone(), subject: None });
        }
        if among(REPLAYING, self.command)
            || among(POINTING, self.command)
            || renames_branch
            || self.verb_among("branch")
        {
            aims.push(Aim::Head(top));
        }
        if among(NAMING, self.command) {
            aims.extend(self.names_changed().into_iter().map(|name| Aim::Named(name.into())));
        }
        for aim in aims {
            shell.add(Effect::Git(GitEffect::Moves(aim)));
        }
    }

    /// The top folders of the worktrees that `git worktree` makes, moves or removes, where those show.
    fn worktrees_changed(&self, shell: &Shell) -> Vec<PathBuf> {
        let folder = |path: &str| Some(shell.locate(path, true, &self.state)?.real);
        match self.options.operands[..] {
            ["add", path, ..] => Vec::from_iter(folder(path)),
            ["remove", name, ..] => Vec::from_iter(self.find_worktree(shell, name)),
            ["move", name, path, ..] => {
                let (Some(from), Some(mut to)) = (self.find_worktree(shell, name), folder(path)) else {
                    return Vec::new();
                };
                if to.is_dir() {
                    to.extend(from.file_name());
                }
                vec![from, to]
            }
            _ => Vec::new(),
        }
    }

    /// The digest of the first line of a commit's message, if that shows.
    fn subject(&self) -> Option<String> {
        let message = match self.options.value("-F --file") {
            Some("-") => self.call.io.input?,
            _ => self.options.values("-m --message").next()?,
        };
        let first_line = message.trim().lines().next()?;
        (is_known(first_line) && !self.options.has("--fixup --squash")).then(|| Aim::subject_of(first_line))
    }

    /// The words that name refs which the command makes, moves or deletes, and not those that it starts from.
    fn names_changed(&self) -> Vec<&str> {
        let operands = &self.options.operands[..];
        match (self.command, operands) {
            ("branch" | "tag", _) if self.options.has("-d -D -m -M -c -C --delete --move --copy") => {
                operands.into()
            }
            ("fetch" | "pull", _) => {
                operands.iter().filter_map(|refspec| Some(refspec.split_once(':')?.1)).collect()
            }
            ("stash", ["branch", name, ..]) => vec![name],
            ("stash", _) => Vec::new(),
            ("checkout" | "switch" | "worktree", _) if self.new_branch().is_some() => {
                Vec::from_iter(self.new_branch())
            }
            // Without `-b`, the branch is named after the folder, or after the remote's branch that it follows.
            ("worktree", [_, named @ ..]) => {
                named.iter().filter_map(|word| word.trim_end_matches('/').rsplit('/').next()).collect()
            }
            ("checkout" | "switch", [name, ..]) if self.options.has("-t --track") => {
                vec![name.split_once('/').map_or(name, |(_, branch)| branch)]
            }
            _ => Vec::from_iter(operands.first().copied()),
        }
    }
}
