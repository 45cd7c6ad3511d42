//! `git push`, `git fetch` and `git pull`. The remote is never asked: what it holds is taken from
//! the refs that mirror it.

use super::ask::Checkout;
use super::changes::Tip;
use super::losses::{LEAVE_IT, ref_loss};
use super::refs::is_ahead;
use super::{Git, Shell};
use crate::effect::{Loss, Work};

const PUSH_BESIDE: &str = "Push without forcing, or to a branch of your own.";

/// One ref that a push sets on the remote.
struct Update {
    /// Empty for a deletion.
    source: String,
    /// As written, or its full name.
    destination: String,
    is_forced: bool,
}

impl Git<'_> {
    pub fn push(&self, shell: &mut Shell) {
        if self.options.has("-n --dry-run") {
            return self.runs_hooks(shell, "pre-push");
        }
        shell.changes_remote(self.call);
        if let Some(checkout) = self.guarded_checkout(shell)
            && self.may_overwrite()
        {
            if self.is_spelt_out() {
                self.overwrites(shell, &checkout);
            } else {
                shell.lost();
            }
        }
        self.changes_repository_with_hooks(shell, "pre-push");
    }

    fn may_overwrite(&self) -> bool {
        self.options.has("-f -d --force --force-with-lease --delete --mirror --prune")
            || self.options.operands.iter().any(|refspec| refspec.starts_with(['+', ':']))
    }

    fn overwrites(&self, shell: &mut Shell, checkout: &Checkout) {
        let options = &self.options;
        if options.has("--mirror --prune") {
            return self.discards(
                shell,
                vec![Loss::common("every branch that only the remote has")],
                PUSH_BESIDE,
            );
        }
        let Some(branch) = shell.git.branch(checkout) else { return shell.lost() };
        let branch = branch.trim_start_matches("refs/heads/");
        let settings = shell.git.settings(checkout);
        let configured = [
            format!("branch.{branch}.pushremote"),
            "remote.pushdefault".into(),
            format!("branch.{branch}.remote"),
        ];
        let named = options.operands.first().copied().or(options.value("--repo"));
        let remote =
            named.or_else(|| configured.iter().find_map(|key| settings.get(key))).unwrap_or("origin");

        let mut refspecs: Vec<String> = options.operands.iter().skip(1).map(|word| (*word).into()).collect();
        if options.has("--all --branches") {
            refspecs.extend(checkout.refs("refs/heads"));
        }
        if options.has("--tags") {
            refspecs.extend(checkout.refs("refs/tags"));
        }
        if refspecs.is_empty() {
            let upstream = settings.get(&format!("branch.{branch}.merge"));
            let goes_upstream = matches!(settings.get("push.default"), Some("upstream" | "tracking"));
            refspecs.push(match upstream {
                Some(upstream) if goes_upstream => format!("HEAD:{upstream}"),
                _ => "HEAD".into(),
            });
        }
        for refspec in &refspecs {
            let update = self.update(refspec, branch);
            if !update.is_forced && !update.source.is_empty() {
                continue;
            }
            let losses = self.lost_on_remote(shell, checkout, remote, &update);
            self.discards(shell, losses, if update.source.is_empty() { LEAVE_IT } else { PUSH_BESIDE });
        }
    }

    fn update(&self, refspec: &str, current_branch: &str) -> Update {
        let is_forced = refspec.starts_with('+') || self.options.has("-f --force --force-with-lease");
        let refspec = refspec.trim_start_matches('+');
        let (source, destination) = match refspec.split_once(':') {
            Some(both) => both,
            None if self.options.has("-d --delete") => ("", refspec),
            None if matches!(refspec, "HEAD" | "@") => (refspec, current_branch),
            None => (refspec, refspec),
        };
        Update { source: source.into(), destination: destination.into(), is_forced }
    }

    fn lost_on_remote(
        &self,
        shell: &mut Shell,
        checkout: &Checkout,
        remote: &str,
        update: &Update,
    ) -> Vec<Loss> {
        let tag = format!("refs/tags/{}", update.destination.trim_start_matches("refs/tags/"));
        if update.destination.starts_with("refs/tags/") || checkout.is_revision(&tag) {
            return self.name_lost(shell, checkout, &tag);
        }
        let branch = update.destination.trim_start_matches("refs/heads/");
        let local = format!("refs/heads/{branch}");
        let mirror = format!("refs/remotes/{remote}/{branch}");
        let deletes = update.source.is_empty();
        let Some(old) = checkout.commit_id(&mirror) else {
            // Nothing shows what is there. Most likely it is new, unless the remote is one that was never fetched.
            shell.lost();
            let was_fetched = !checkout.refs(&format!("refs/remotes/{remote}")).is_empty();
            if (was_fetched && !deletes && !branch.contains('*'))
                || shell.git.changes.made_refs.contains(&local)
            {
                return Vec::new();
            }
            let label = format!("whatever the branch {branch} holds on {remote}");
            return vec![Loss::of(Work::Ref(local), label)];
        };
        let old = Tip { base: old, fresh: 0 };
        if deletes {
            return [vec![ref_loss(&mirror)], self.commits_lost(shell, checkout, &mirror, &old, None)]
                .concat();
        }
        // Without a lease it also overwrites what was pushed since the last fetch.
        if !self.options.has("--force-with-lease") {
            shell.lost();
        }
        match shell.git.resolve(checkout, &update.source) {
            Some(new) => self.commits_lost(shell, checkout, &mirror, &old, Some(&new)),
            None => {
                shell.lost();
                Vec::new()
            }
        }
    }

    pub fn fetch(&self, shell: &mut Shell) {
        if self.options.has("--dry-run") {
            return;
        }
        let prunes_tags = self.options.has("-P --prune-tags");
        if prunes_tags && self.guarded_checkout(shell).is_some() {
            self.discards(
                shell,
                vec![Loss::common("every tag that the remote lacks")],
                "Fetch without `--prune-tags`.",
            );
        }
        if self.sets_local_refs(shell) || prunes_tags || self.options.has("--set-upstream") {
            self.changes_repository(shell);
        } else {
            self.updates_mirrors(shell);
        }
    }

    /// The command moves only the refs that mirror a remote, which even a read-only agent may.
    pub fn updates_mirrors(&self, shell: &mut Shell) {
        if !self.is_throwaway(shell) {
            self.note_aims(shell);
            shell.git.stale = true;
        }
        self.runs_hooks(shell, "");
    }

    /// Whether a refspec stores what is fetched in a branch or tag, and notes what that would overwrite.
    fn sets_local_refs(&self, shell: &mut Shell) -> bool {
        let mut sets_any = false;
        for refspec in self.options.operands.iter().skip(1) {
            let Some((source, destination)) = refspec.split_once(':') else { continue };
            if destination.is_empty() || destination.starts_with("refs/remotes/") {
                continue;
            }
            sets_any = true;
            if source.starts_with('+') || self.options.has("-f --force") {
                let name = if destination.starts_with("refs/") {
                    destination.into()
                } else {
                    format!("refs/heads/{destination}")
                };
                self.overwrites_with_fetched(shell, &name, source.trim_start_matches('+'));
            }
        }
        sets_any
    }

    fn overwrites_with_fetched(&self, shell: &mut Shell, name: &str, source: &str) {
        let Some(checkout) = self.guarded_checkout(shell) else { return };
        let fetched = match self.options.operands.first() {
            Some(&".") => source.into(),
            remote => format!(
                "refs/remotes/{}/{}",
                remote.unwrap_or(&"origin"),
                source.trim_start_matches("refs/heads/")
            ),
        };
        shell.lost();
        if checkout.is_revision(&fetched) {
            self.moves_ref(shell, name, &fetched);
        } else {
            self.deletes_ref(shell, name);
        }
    }

    pub fn pull(&self, shell: &mut Shell) {
        if self.options.has("--dry-run") {
            return;
        }
        self.sets_local_refs(shell);
        if let Some(checkout) = self.guarded_checkout(shell)
            && self.pull_rebases(shell, &checkout)
        {
            let upstream = match self.options.operands[..] {
                [remote, branch] => format!("refs/remotes/{remote}/{branch}"),
                _ => "@{upstream}".into(),
            };
            // If the two have not parted yet, only the pull itself can show whether they have since.
            if let Some(upstream) = shell.git.resolve(&checkout, &upstream)
                && is_ahead(shell, &checkout, &upstream)
            {
                self.replays(shell, &checkout, Some(&upstream));
            }
        }
        self.unforeseeable(shell);
    }

    fn pull_rebases(&self, shell: &mut Shell, checkout: &Checkout) -> bool {
        let options = &self.options;
        if options.has("--no-rebase --ff-only") {
            return false;
        }
        if options.has("-r --rebase") {
            return options.value("--rebase") != Some("false");
        }
        let branch = shell.git.branch(checkout).unwrap_or_default();
        let settings = shell.git.settings(checkout);
        let for_branch = settings.get(&format!("branch.{}.rebase", branch.trim_start_matches("refs/heads/")));
        for_branch.or(settings.get("pull.rebase")).is_some_and(|value| value != "false")
    }
}
