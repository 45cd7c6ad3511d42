//! What git would print, where the line goes on to use it: `git branch --merged | xargs git branch -d`.

use std::path::{Path, PathBuf};

use super::super::super::is_known;
use super::ask::Ignored;
use super::{Git, Output, Shell};

/// Options with which `git branch`, `git tag` and `git for-each-ref` choose and show refs.
const REF_LISTING: &str =
    "-l --list --contains --no-contains --merged --no-merged --points-at --sort --format";

impl Git<'_> {
    pub fn output(&self, shell: &mut Shell) -> Output {
        if self.command == "rev-parse" && self.arguments == ["--show-toplevel"] {
            return Some(format!("{}\n", self.checkout_here(shell)?.top.to_str()?));
        }
        if shell.git.stale || !self.arguments.iter().all(|word| is_known(word)) {
            return None;
        }
        if self.command == "ls-files" && self.options.has_only("-z") {
            let checkout = self.checkout_here(shell)?;
            return self.lines_of(shell, &checkout.tracked(&self.options.operands)?, &checkout.cwd);
        }
        // The rest is worth a run of git only where something can be refused, and while the disk is as the line found it.
        if !shell.context.guard.is_restricted() || shell.any_unknown {
            return None;
        }
        if self.command == "diff" {
            return self.changed_names(shell);
        }
        let lists_files = self.lists_files() && shell.written.is_empty();
        if lists_files || self.lists_revisions() { self.printed_by_git(shell) } else { None }
    }

    /// Whether the command does nothing but print commits or the names of refs.
    fn lists_revisions(&self) -> bool {
        let options = &self.options;
        // Without one of those options, an operand is the name of a ref to make.
        let makes_nothing = options.operands.is_empty()
            || options.has("-l --list --contains --no-contains --merged --no-merged");
        match self.command {
            "rev-parse" => options.has_only("-q --quiet --verify --short --abbrev-ref --symbolic-full-name"),
            "merge-base" => options.has_only("--fork-point"),
            "rev-list" => options.has_only("--max-count --max-parents --reverse --first-parent"),
            "for-each-ref" => options.has_only(REF_LISTING),
            "tag" => makes_nothing && options.has_only(REF_LISTING),
            "branch" => {
                makes_nothing
                    && options.has_only(&format!("{REF_LISTING} -a -r --all --remotes --show-current"))
            }
            _ => false,
        }
    }

    /// Whether it does nothing but print the names of files.
    fn lists_files(&self) -> bool {
        let options = &self.options;
        match self.command {
            "ls-files" => options.has_only("-[cmoz] --cached --modified --others --exclude-standard"),
            "grep" => {
                options.has("-l --files-with-matches --name-only")
                    && options.has_only(
                        "-[eEFiIlwz] --files-with-matches --name-only --ignore-case --fixed-strings",
                    )
            }
            _ => false,
        }
    }

    fn printed_by_git(&self, shell: &Shell) -> Output {
        let words: Vec<&str> = self.call.arguments.iter().map(String::as_str).collect();
        let printed = String::from_utf8(self.checkout_here(shell)?.ask(&[&words])?).ok()?;
        let count = printed.split(['\n', '\0']).count();
        shell.lookups.earn(count);
        // git quotes an odd name, by settings that sdc's questions do not follow.
        let is_plain = printed.is_ascii() && !printed.contains('"');
        (is_plain && shell.can_afford(count)).then_some(printed)
    }

    /// `git diff --name-only`, from a status: a diff could lock the index to refresh it.
    fn changed_names(&self, shell: &mut Shell) -> Output {
        let options = &self.options;
        let is_plain = options.has("--name-only") && options.has_only("-z --name-only");
        let is_as_on_disk = shell.written.is_empty() && shell.removed.is_empty();
        if !is_plain
            || !is_as_on_disk
            || !options.operands.is_empty()
            || self.has_setting(shell, "diff.relative")
        {
            return None;
        }
        let checkout = self.checkout_here(shell)?;
        let status = checkout.status(&[], Ignored::LeftOut)?;
        let edited = status.into_iter().filter(|entry| entry.tracked && entry.edited);
        self.lines_of(shell, &edited.map(|entry| entry.path).collect::<Vec<_>>(), &checkout.top)
    }

    /// The files as git lists them, starting from `base`.
    fn lines_of(&self, shell: &Shell, files: &[PathBuf], base: &Path) -> Output {
        shell.lookups.earn(files.len());
        if !shell.can_afford(files.len()) {
            return None;
        }
        let end = if self.options.has("-z") { '\0' } else { '\n' };
        let line = |file: &PathBuf| {
            let name = file.strip_prefix(base).ok()?.to_str()?;
            is_printed_plainly(name).then(|| format!("{name}{end}"))
        };
        files.iter().map(line).collect()
    }
}

/// git quotes any other name.
fn is_printed_plainly(name: &str) -> bool {
    name.bytes().all(|byte| (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte))
}
