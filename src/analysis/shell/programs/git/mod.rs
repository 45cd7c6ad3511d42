//! git, by effect. [`commands`] lists each command's options, and names the function for it.

mod aims;
mod ask;
mod changes;
mod commands;
mod files;
mod line;
mod losses;
mod objects;
mod output;
mod reading;
mod refs;
mod settings;
mod staging;
mod stash;
mod transfer;

use std::rc::Rc;

use ask::Checkout;
pub use changes::Changes;
pub use line::Line;

use super::super::call::Call;
use super::super::options::{Options, among};
use super::super::state::State;
use super::super::{Io, Shell, is_known, shown};
use super::{Invocation, Output};
use crate::effect::{Class, Effect};

/// Aliases that one command is followed through.
const ALIAS_DEPTH: usize = 4;

/// One git command.
struct Git<'a> {
    command: &'a str,
    /// The words after the command.
    arguments: &'a [String],
    options: Options<'a>,
    call: &'a Call<'a>,
    /// The shell's state, in the folder that `-C` leads to.
    state: State,
}

pub fn git(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let (global, words) = Options::read_leading(call.arguments, &commands::GLOBAL);
    let mut wrapped = call.wrapped.to_vec();
    if words.len() < call.arguments.len() {
        wrapped.push(call.text());
    }
    let mut inner = state.clone();
    for folder in global.values("-C") {
        shell.enter(folder, &mut inner);
    }
    if !names_own_checkout(shell, &global, &inner) {
        inner.cwd = None;
    }
    let is_steered = global.has("--config-env --namespace")
        || global.value("--exec-path").is_some()
        || !global.values("-c").all(settings::is_cosmetic);
    if is_steered || global.unlisted.is_some() {
        shell.unseen(call);
    }
    let call = Call { arguments: words, wrapped: &wrapped, ..**call };
    on_this_way(shell, state, |shell| run(shell, &call, inner, ALIAS_DEPTH))
}

/// Judges a command after the changes on the way to it, and adds its own to the state.
fn on_this_way<T>(shell: &mut Shell, state: &mut State, command: impl FnOnce(&mut Shell) -> T) -> T {
    let before = state.git.clone().unwrap_or_default();
    // One git command may run another, as `rebase --exec` does.
    let outer = std::mem::replace(&mut shell.git.changes, Changes::clone(&before));
    let result = command(shell);
    let mut after = std::mem::replace(&mut shell.git.changes, outer);
    if after != *before {
        after.commands += 1;
        state.git = Some(Rc::new(after));
    }
    result
}

/// Whether `--git-dir` and `--work-tree`, if given, say only what git would have found by itself.
fn names_own_checkout(shell: &Shell, global: &Options, state: &State) -> bool {
    let real = |path: &str| shell.locate(path, true, state).map(|target| target.real);
    let is_here = |path: &str| real(path).is_some() && real(path) == real(".");
    let is_dot_git = |path: &str| real(path).is_some_and(|path| path.exists()) && real(path) == real(".git");
    global.value("--git-dir").is_none_or(is_dot_git) && global.value("--work-tree").is_none_or(is_here)
}

/// `call` has the command as its first argument.
fn run(shell: &mut Shell, call: &Call, state: State, aliases_left: usize) -> Output {
    let Some((command, arguments)) = call.arguments.split_first() else {
        shell.ran(call, true);
        return None;
    };
    shell.by = format!("git {command}");
    let row = commands::find(command);
    let options = row.as_ref().map(|row| Options::read(arguments, &row.syntax)).unwrap_or_default();
    let git = Git { command, arguments, options, call, state };
    match row {
        _ if matches!(arguments, [only] if among("--help -h", only)) => {}
        Some(row) => {
            (row.run)(&git, shell);
            if !git.takes_any_option()
                && (git.options.unlisted.is_some() || git.options.vague && git.could_write())
            {
                shell.lost();
            }
        }
        None => match git.alias(shell) {
            Some(words) if aliases_left > 0 => {
                let arguments = [&words, arguments].concat();
                let wrapped = [call.wrapped, &[call.text()]].concat();
                return run(
                    shell,
                    &Call { arguments: &arguments, wrapped: &wrapped, ..*call },
                    git.state,
                    aliases_left - 1,
                );
            }
            _ => git.unlisted_command(shell),
        },
    }
    shell.ran(call, true);
    if call.io.captured { git.output(shell) } else { None }
}

impl Git<'_> {
    /// Whether the first operand is one of these words.
    fn verb_among(&self, verbs: &str) -> bool {
        self.options.dashes != Some(0) && self.options.operands.first().is_some_and(|verb| among(verbs, verb))
    }

    /// `git stash list` and `show` take the options of `git log`, and check them for themselves.
    fn takes_any_option(&self) -> bool {
        self.command == "stash" && self.verb_among("list show")
    }

    /// Whether a word that is not known could be an option that makes it change something.
    fn could_write(&self) -> bool {
        !among(
            "status rev-parse ls-files ls-tree merge-base describe check-ignore cat-file blame",
            self.command,
        )
    }

    /// Whether every word is known, so that git can be asked about them.
    fn is_spelt_out(&self) -> bool {
        !self.options.vague && self.options.operands.iter().all(|word| is_known(word))
    }

    /// The checkout, if git can be asked there about the command's words.
    fn checkout_if_spelt_out(&self, shell: &Shell) -> Option<Checkout> {
        if self.is_spelt_out() { self.checkout_here(shell) } else { None }
    }

    fn checkout_here(&self, shell: &Shell) -> Option<Checkout> {
        let cwd = shell.locate(".", true, &self.state)?.real;
        // From a worktree that has since been removed, the search would climb to the checkout around it.
        if shell.context.is_replayed
            && let Some(top) = shell.context.workspace.checkout_of(&cwd)
            && top != shell.context.workspace.root()
            && !top.join(".git").exists()
        {
            return Some(Checkout { top: top.into(), cwd });
        }
        Checkout::around(&cwd)
    }

    /// Whether the repository is in a temp folder, where no work is guarded.
    fn is_throwaway(&self, shell: &Shell) -> bool {
        shell.locate(".", true, &self.state).is_some_and(|cwd| cwd.class == Class::Scratch)
    }

    /// The command changes refs, objects or the index, and runs the hooks that go with that.
    fn changes_repository(&self, shell: &mut Shell) {
        self.changes_repository_with_hooks(shell, "");
    }

    fn changes_repository_with_hooks(&self, shell: &mut Shell, hooks: &str) {
        if !self.is_throwaway(shell) {
            shell.add(Effect::Repository(shown(&format!("git {}", self.command))));
            self.note_aims(shell);
            shell.git.stale = true;
        }
        // Neither its hooks nor what it would drop can be looked up.
        if self.state.cwd.is_none() {
            shell.lost();
        }
        self.runs_hooks(shell, hooks);
    }

    /// The command changes this checkout's index or HEAD, which is refused where its files are closed.
    fn changes_checkout(&self, shell: &mut Shell, hooks: &str) {
        let on_disk = || Some(shell.context.workspace.target(&self.checkout_here(shell)?.top));
        if let Some(top) = self.new_worktree_here(shell).or_else(on_disk)
            && top.foreign
            && !shell.context.guard.may_write(&top)
        {
            shell.add(Effect::Write(top));
        }
        self.changes_repository_with_hooks(shell, hooks);
    }

    /// The command changes the repository, and files that only running it shows.
    fn unforeseeable(&self, shell: &mut Shell) {
        self.changes_checkout(shell, "");
        self.unlisted_command(shell);
        if let Some(checkout) = self.guarded_checkout(shell) {
            shell.git.set_head(&checkout, None);
            shell.git.may_stop_midway = true;
        }
    }

    fn unlisted_command(&self, shell: &mut Shell) {
        shell.git.stale = true;
        shell.forbidden_operands(self.arguments, &self.state);
        shell.lost();
    }

    /// The commands that only look when they are given certain words.
    fn by_verb(&self, shell: &mut Shell) {
        if self.command == "submodule" && self.verb_among("foreach") {
            let words = self.words_after("foreach").iter().skip_while(|word| word.starts_with('-'));
            let line = words.map(String::as_str).collect::<Vec<_>>().join(" ");
            shell.lost();
            return self.runs_line(shell, &line, State { cwd: None, ..self.state.clone() });
        }
        if self.command == "bisect" && self.verb_among("visualize view") {
            return self.unlisted_command(shell);
        }
        let has_no_verb = self.options.operands.is_empty();
        let only_looks = match self.command {
            "bisect" => has_no_verb || self.verb_among("log terms help"),
            "submodule" => has_no_verb || self.verb_among("status summary"),
            "sparse-checkout" => self.verb_among("list"),
            "rerere" => self.verb_among("status diff remaining"),
            "replace" => has_no_verb || self.options.has("-l --list"),
            _ => self.options.has("--show-current-patch"),
        };
        if only_looks {
            return;
        }
        if self.command == "bisect" {
            self.switches(shell, None);
        }
        self.unforeseeable(shell);
        if self.command == "bisect" && self.verb_among("run") {
            self.runs(shell, self.words_after("run"), self.state.clone());
        }
    }

    fn words_after(&self, verb: &str) -> &[String] {
        let at = self.arguments.iter().position(|word| word == verb);
        at.map_or(&[], |at| &self.arguments[at + 1..])
    }

    /// Judges a line that git hands to a shell, which starts in `inner`.
    fn runs_line(&self, shell: &mut Shell, line: &str, inner: State) {
        self.runs(shell, &["sh", "-c", line].map(String::from), inner);
    }

    fn runs(&self, shell: &mut Shell, words: &[String], mut inner: State) {
        inner.git = Some(Rc::new(shell.git.changes.clone()));
        let may_stop_midway = std::mem::take(&mut shell.git.may_stop_midway);
        shell.apart(words, &self.call.as_wrapper(), inner, &self.state, Io::default());
        shell.git.may_stop_midway = may_stop_midway;
    }

    fn notes(&self, shell: &mut Shell) {
        let only_looks = self.options.operands.is_empty() || self.verb_among("list show get-ref");
        if !only_looks && !self.options.has("-n --dry-run") {
            self.changes_repository(shell);
        }
    }

    /// `git clone` and `git init`.
    fn create(&self, shell: &mut Shell) {
        let folder = match (self.command, &self.options.operands[..]) {
            ("clone", [_, folder, ..]) | ("init", [folder, ..]) => folder,
            ("clone", [url]) => {
                url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or(url).trim_end_matches(".git")
            }
            _ => ".",
        };
        shell.write_within(&format!("{folder}/.git"), &self.state);
        shell.lost();
    }
}

/// For another program that has git put the checkout on a branch which its words do not show.
pub fn switches_branch(shell: &mut Shell, call: &Call, state: &mut State) {
    let git =
        Git { command: "checkout", arguments: &[], options: Options::default(), call, state: state.clone() };
    on_this_way(shell, state, |shell| {
        git.switches(shell, None);
        git.changes_checkout(shell, "");
    });
}
