//! The git commands that print what is in files, or save it.

use std::path::PathBuf;

use super::super::super::options::Options;
use super::super::super::paths::Links;
use super::{Git, Shell, commands};
use crate::effect::{Effect, Target};

/// Options with which a diff prints no line of a file.
const NAMES_ONLY: &str = "-s --no-patch --stat --name-only --name-status --numstat --shortstat --raw --summary --quiet \
    --compact-summary --dirstat";
/// Options with which it prints them, whatever else is given.
const PATCH: &str = "-p -u -U -c -L -W --cc --patch --unified --patch-with-stat --patch-with-raw --word-diff --color-words \
    --binary --function-context --diff-merges";
/// Commits that are looked through for the files that `git log -p` would print.
const COMMITS_READ: &str = "--max-count=5000";

impl Git<'_> {
    pub fn diff(&self, shell: &mut Shell) {
        let options = &self.options;
        self.diff_options(shell, options);
        let prints_lines = options.has(PATCH) || (self.command == "diff" && !options.has(NAMES_ONLY));
        if !prints_lines {
            return;
        }
        if self.command == "diff"
            && !options.has("--no-ext-diff")
            && let Some(checkout) = self.checkout_here(shell)
            && shell.git.settings(&checkout).has_diff_program()
        {
            shell.unknown("git diff, with a diff program set");
        }
        if options.has("--no-index") || self.compares_plain_files(shell) {
            for path in &options.operands {
                shell.read_all(path, Links::Kept, &|_| false, &self.state);
            }
            return;
        }
        self.compare_objects(shell);
        let mut question = vec!["diff"];
        question.extend(
            ["--cached", "--staged", "--merge-base"].into_iter().filter(|option| options.has(option)),
        );
        self.read_operands(shell, &question);
    }

    /// With a path outside the checkout, `git diff A B` is a plain diff.
    fn compares_plain_files(&self, shell: &Shell) -> bool {
        if self.options.operands.len() != 2 {
            return false;
        }
        let Some(checkout) = self.checkout_here(shell) else { return true };
        let is_outside = |path: &&str| {
            shell
                .locate(path, false, &self.state)
                .is_some_and(|target| !target.real.starts_with(&checkout.top))
        };
        self.options.operands.iter().any(is_outside)
    }

    /// `git log`, `git show` and their kin.
    pub fn log(&self, shell: &mut Shell) {
        let options = &self.options;
        self.diff_options(shell, options);
        for (_, file) in options.values("-L").filter_map(|range| range.rsplit_once(':')) {
            shell.read(file, &self.state);
        }
        if self.command == "show" {
            self.read_blobs(shell);
        }
        let prints_lines = options.has(PATCH) || (self.command == "show" && !options.has(NAMES_ONLY));
        if !prints_lines {
            return;
        }
        if self.command == "diff-tree" {
            self.compare_objects(shell);
        }
        let digits: String =
            options.given.iter().flat_map(|(name, _)| name.chars()).filter(char::is_ascii_digit).collect();
        let count = options.value("-n --max-count").or((!digits.is_empty()).then_some(&digits));
        let limit = count.map_or(COMMITS_READ.into(), |count| format!("--max-count={count}"));
        let mut question = vec!["log", "--format=", "--no-show-signature"];
        question.push(if self.command == "show" { "--no-walk" } else { &limit });
        question.extend(
            ["--all", "--follow", "--full-diff", "--reflog"].into_iter().filter(|option| options.has(option)),
        );
        self.read_operands(shell, &question);
    }

    /// `git stash list` and `git stash show`.
    pub fn show_stash(&self, shell: &mut Shell) {
        let Some(log) = commands::find("log") else { return };
        let options = Options::read(self.arguments, &log.syntax);
        self.diff_options(shell, &options);
        if options.unlisted.is_some_and(|word| word != "--include-untracked") || options.vague {
            shell.lost();
        }
        if self.verb_among("show") && options.has("-p --patch") && shell.context.guard.limits_reads() {
            let stash = options.operands.get(1).unwrap_or(&"0");
            let files = self.checkout_here(shell).and_then(|checkout| checkout.stashed(stash));
            refuse_unreadable(shell, files.unwrap_or_default());
        }
    }

    fn diff_options(&self, shell: &mut Shell, options: &Options) {
        if options.has("--ext-diff") {
            shell.lost();
        }
        options.values("-O").for_each(|file| shell.read(file, &self.state));
        options.values("--output").for_each(|file| shell.write(file, &self.state));
    }

    /// The operands that are revisions, and those that are paths.
    pub fn revisions_and_paths<'b>(
        &self,
        shell: &Shell,
        operands: &'b [&'b str],
        dashes: Option<usize>,
    ) -> (&'b [&'b str], &'b [&'b str]) {
        let is_path = |word: &&str| {
            let is_pathspec = word.contains(['*', '?']) || word.starts_with(":(") || word.starts_with(":!");
            is_pathspec || shell.exists(word, &self.state)
        };
        let first_path = dashes.or_else(|| operands.iter().position(is_path));
        operands.split_at(first_path.unwrap_or(operands.len()).min(operands.len()))
    }

    /// Reads the files that a diff of the named paths would print. `question` is a command that selects
    /// the same changes. git is asked only if some path is more than one file that may be read.
    fn read_operands(&self, shell: &mut Shell, question: &[&str]) {
        let (revisions, paths) = self.revisions_and_paths(shell, &self.options.operands, self.options.dashes);
        let prefix = self.relative_prefix(shell);
        let guard = shell.context.guard;
        let is_open_file = |path: &&str| {
            shell
                .locate(path, true, &self.state)
                .is_some_and(|file| file.real.is_file() && guard.may_read(&file))
        };
        let names_more = self.options.has("--full-diff") || (paths.is_empty() && prefix.is_some());
        if !guard.limits_reads() || (paths.iter().all(is_open_file) && !names_more) {
            return paths.iter().for_each(|path| shell.read(path, &self.state));
        }
        let names =
            ["--name-only", "-z", "--no-relative", "--no-renames", "--no-ext-diff", "--end-of-options"];
        let checkout = self.checkout_if_spelt_out(shell);
        match checkout.and_then(|checkout| checkout.paths(&[question, &names, revisions, &["--"], paths])) {
            Some(files) if !shell.git.stale => refuse_unreadable(shell, starting_with(prefix, files)),
            // The line may have staged or committed more by then.
            _ if paths.is_empty() && prefix.is_some() => {
                let tracked = self.checkout_here(shell).and_then(|checkout| checkout.tracked(&[":/"]));
                refuse_unreadable(shell, starting_with(prefix, tracked.unwrap_or_default()));
            }
            _ => paths.iter().for_each(|path| self.read_tracked(shell, path)),
        }
    }

    /// How the paths start to which `--relative` limits a diff. That names them as an operand would.
    fn relative_prefix(&self, shell: &mut Shell) -> Option<String> {
        if !self.options.has("--relative") || self.options.has("--no-relative") {
            return None;
        }
        let checkout = self.checkout_here(shell)?;
        match self.options.value("--relative") {
            Some(prefix) if !super::is_known(prefix) => {
                shell.lost_read();
                None
            }
            Some(prefix) => Some(format!("{}/{prefix}", checkout.top.display())),
            None if checkout.cwd == checkout.top => None,
            None => Some(format!("{}/", checkout.cwd.display())),
        }
    }

    /// Reads a file, or all that git tracks in a folder.
    fn read_tracked(&self, shell: &mut Shell, path: &str) {
        shell.read(path, &self.state);
        if let Some(files) = self.checkout_here(shell).and_then(|checkout| checkout.tracked(&[path])) {
            refuse_unreadable(shell, files);
        }
    }

    pub fn cat_file(&self, shell: &mut Shell) {
        if self.options.has("-t -s -e") {
            return;
        }
        self.read_blobs(shell);
        // An object that is named by its id could be any file.
        let is_named = |word: &&str| word.contains(':') || !word.bytes().all(|byte| byte.is_ascii_hexdigit());
        if self.options.vague || !self.options.operands.iter().all(is_named) {
            shell.lost_read();
        }
    }

    pub fn blame(&self, shell: &mut Shell) {
        let options = &self.options;
        let files =
            options.values("-S --contents --ignore-revs-file").chain(options.operands.last().copied());
        files.for_each(|file| shell.read(file, &self.state));
    }

    pub fn list_files(&self, shell: &mut Shell) {
        self.options.values("-X --exclude-from").for_each(|file| shell.read(file, &self.state));
    }

    pub fn hash_object(&self, shell: &mut Shell) {
        self.options.operands.iter().for_each(|file| shell.read(file, &self.state));
        if self.options.has("-w") {
            self.changes_repository(shell);
        }
    }

    pub fn grep(&self, shell: &mut Shell) {
        let options = &self.options;
        options.values("-f").for_each(|file| shell.read(file, &self.state));
        if !shell.context.guard.limits_reads() {
            return;
        }
        let patterns = usize::from(!options.has("-e -f")).min(options.operands.len());
        let dashes = options.dashes.map(|dashes| dashes.saturating_sub(patterns));
        let (revisions, paths) = self.revisions_and_paths(shell, &options.operands[patterns..], dashes);
        if !revisions.is_empty() && revisions.iter().all(|revision| revision.contains(':')) {
            return self.search_objects(shell, revisions, paths);
        }
        let mut question = vec!["ls-files", "-z", "--full-name", "--cached"];
        if options.has("--no-index --untracked") {
            question.push("--others");
        }
        if options.has("--untracked --exclude-standard") && !options.has("--no-exclude-standard") {
            question.push("--exclude-standard");
        }
        let with_tree = revisions.first().map(|revision| format!("--with-tree={revision}"));
        question.extend(with_tree.as_deref());
        let is_followed = revisions.len() < 2 && paths.iter().all(|path| super::is_known(path));
        match self.checkout_here(shell).and_then(|checkout| checkout.paths(&[&question, &["--"], paths])) {
            Some(files) if is_followed => refuse_unreadable(shell, files),
            _ => shell.lost(),
        }
    }

    pub fn archive(&self, shell: &mut Shell) {
        self.options.values("-o --output").for_each(|file| shell.write(file, &self.state));
        if shell.context.guard.limits_reads() && !self.options.has("-l --list") {
            match &self.options.operands[..] {
                [tree, paths @ ..] if tree.contains(':') => self.search_objects(shell, &[tree], paths),
                [] | [_] => self.read_tracked(shell, "."),
                [_, paths @ ..] => paths.iter().for_each(|path| self.read_tracked(shell, path)),
            }
        }
    }

    pub fn format_patch(&self, shell: &mut Shell) {
        if shell.context.guard.limits_reads() {
            let (_, paths) = self.revisions_and_paths(shell, &self.options.operands, self.options.dashes);
            paths.iter().for_each(|path| self.read_tracked(shell, path));
        }
        match self.options.value("--output") {
            Some(file) => shell.write(file, &self.state),
            None if self.options.has("--stdout") => {}
            None => {
                shell.write_within(self.options.value("-o --output-directory").unwrap_or("."), &self.state)
            }
        }
    }
}

/// git takes the prefix as text, so `con` leads to `conf/a` too.
fn starting_with(prefix: Option<String>, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    if let Some(prefix) = prefix {
        files.retain(|file| file.to_string_lossy().starts_with(&prefix));
    }
    files
}

/// Adds a read of the first of the files that may not be read.
pub fn refuse_unreadable(shell: &mut Shell, files: Vec<PathBuf>) {
    let context = shell.context;
    let mut targets = files.into_iter().map(|path| context.workspace.resolved(&path.clone(), path));
    if let Some(target) = context.guard.worst_read(&mut targets) {
        let name = target.real.file_name().unwrap_or_default().to_string_lossy();
        let hint = Some(format!("Add -- ':!*{name}' to leave that out, or name a narrower folder."));
        shell.add(Effect::Read(Target { hint, ..target }));
    }
}
