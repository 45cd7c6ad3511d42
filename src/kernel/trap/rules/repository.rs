//! Who may change what in `.git`. git may do its work there; no other program may destroy history.

use std::fs;
use std::path::Path;

/// The files and folders that hold commits, refs, and what is staged.
const HISTORY: [&str; 11] = [
    "objects",
    "refs",
    "logs",
    "packed-refs",
    "reftable",
    "shallow",
    "HEAD",
    "index",
    "lfs",
    "worktrees",
    "modules",
];
/// The settings of a branch that name other branches, and so can start no program.
const BRANCH_KEYS: [&str; 7] =
    ["remote", "merge", "rebase", "pushremote", "description", "vscode-merge-base", "gh-merge-base"];

pub fn is_git(program: &str) -> bool {
    program == "git" || program.starts_with("git-") || program == "jj"
}

/// Whether `below`, a path in the `.git` folder, is part of the repository's history.
pub fn holds_history(below: &Path) -> bool {
    let names: Vec<_> = below.iter().collect();
    let own = match names[..] {
        // The rest of a worktree's own folder is like the rest of `.git`.
        [worktrees, _, ref own @ ..] if worktrees == "worktrees" && !own.is_empty() => own,
        ref all => all,
    };
    own.first().is_some_and(|first| HISTORY.iter().any(|name| first == name)) && !is_lock(below)
}

pub fn is_lock(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "lock")
}

pub fn is_reflog(below: &Path) -> bool {
    below.iter().any(|name| name == "logs")
}

/// Whether replacing the config file `old` with `new` changes only which branch follows which, as
/// `git branch -m`, `git switch -c` and `git push -u` do.
pub fn changes_only_branches(old: &Path, new: &Path) -> bool {
    match (fs::read_to_string(old), fs::read_to_string(new)) {
        (Ok(old), Ok(new)) => other_settings(&old) == other_settings(&new),
        _ => false,
    }
}

/// Each line that is not about a branch's upstream, with its section.
fn other_settings(config: &str) -> Vec<(&str, &str)> {
    const BRANCH: &str = "[branch]";
    let mut section = "";
    let mut settings = Vec::new();
    for line in config.lines().map(str::trim) {
        let branch = line.strip_prefix("[branch \"").and_then(|rest| rest.strip_suffix("\"]"));
        if branch.is_some_and(|name| !name.contains(['"', '\\'])) {
            section = BRANCH;
            continue;
        }
        if line.starts_with('[') {
            section = line;
        }
        let key = line.split('=').next().unwrap_or_default().trim();
        // A backslash can join the next line to this one.
        let is_upstream =
            BRANCH_KEYS.iter().any(|known| key.eq_ignore_ascii_case(known)) && !line.ends_with('\\');
        if !(section == BRANCH && is_upstream) {
            settings.push((section, line));
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_branchs_upstream_is_left_out() {
        let core = "[core]\n\tbare = false\n";
        let same = |more: &str| other_settings(core) == other_settings(&format!("{core}{more}"));
        assert!(same("[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a/b\n"));
        assert!(!same("\thooksPath = x\n"));
        assert!(!same("\tremote = x\n"));
        assert!(!same("[branch \"a\"]\n\tmergeOptions = -s own\n"));
        assert!(!same("[branch \"a\"][core]pager = \"x\"]\n"));
    }

    #[test]
    fn history_is_told_from_the_rest() {
        for path in
            ["objects", "objects/ab/cd", "refs/heads/main", "HEAD", "worktrees/w", "worktrees/w/index"]
        {
            assert!(holds_history(Path::new(path)), "{path}");
        }
        for path in ["index.lock", "refs/heads/main.lock", "COMMIT_EDITMSG", "worktrees/w/rebase-merge/todo"]
        {
            assert!(!holds_history(Path::new(path)), "{path}");
        }
    }
}
