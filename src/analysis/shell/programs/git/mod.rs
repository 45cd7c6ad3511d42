//! git, by effect.

mod ask;
mod worktree;

use ask::Checkout;

use super::super::call::Call;
use super::super::options::{Options, among};
use super::super::state::State;
use super::super::{Shell, is_known, shown};
use super::{Invocation, Output};
use crate::effect::{Class, Effect, Target};

/// Commands that look at names, refs and history, and print no file.
const LISTS: &str = "status rev-parse rev-list ls-files ls-tree ls-remote describe shortlog show-ref show-branch for-each-ref merge-base \
    name-rev check-ignore check-attr count-objects cherry version help var fsck verify-commit verify-tag check-ref-format";
/// Commands that print the content of the paths that they are given.
const SHOWS: &str =
    "diff show log blame annotate cat-file whatchanged diff-tree diff-files diff-index range-diff";
/// Commands that change refs or objects, and no file in the checkout.
const BOOKKEEPING: &str = "push fetch gc prune repack update-ref update-index pack-refs write-tree commit-tree mktag replace maintenance";
/// Commands that list unless they are given one of these words.
const LISTS_UNLESS: &[(&str, &str)] = &[
    ("reflog", "expire delete drop"),
    ("notes", "add append copy edit merge remove prune"),
    ("worktree", "add lock move prune remove repair unlock"),
    ("submodule", "add init deinit update set-branch set-url foreach sync absorbgitdirs"),
    ("remote", "add rename remove rm set-head set-branches set-url prune update"),
];
const VALUED: &str = "-m -F -C? -c? -S? -G -L -n? -b -B -e -s? -X --message --file --source --author --date --grep --since --until --format? --output \
    --exclude --orphan --create --force-create --fixup --squash --trailer --contains --merged --no-merged --points-at --sort --depth --branch";

/// One git command.
struct Git<'a> {
    command: &'a str,
    options: Options<'a>,
    call: &'a Call<'a>,
    /// The shell's state, in the folder that `-C` leads to.
    state: State,
    /// Whether the repository is a throwaway one.
    scratch: bool,
}

pub fn git(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let (global, rest) =
        Options::leading(call.arguments, "-C -c --git-dir --work-tree --namespace --config-env");
    let wrapped = [call.wrapped, &[call.text()][..usize::from(rest.len() < call.arguments.len())]].concat();
    shell.ran(&Call { arguments: rest, wrapped: &wrapped, ..**call }, true);
    let (command, arguments) = rest.split_first()?;
    shell.by = format!("git {command}");
    let mut state = state.clone();
    for folder in global.values("-C") {
        state.cwd = shell.locate(folder, true, &state).map(|target| target.real.into());
    }
    let is_cosmetic = |setting: &str| {
        ["user.", "color.", "advice.", "core.quotepath", "commit.gpgsign"]
            .iter()
            .any(|start| setting.to_lowercase().starts_with(start))
    };
    if global.has("--git-dir --work-tree") {
        state.cwd = None;
    }
    if global.has("--config-env --exec-path")
        || !global.values("-c").all(|setting| is_cosmetic(setting) || setting == "core.pager=cat")
    {
        shell.lost();
    }
    let valued = match command.as_str() {
        "switch" => "-c -C --create --force-create --orphan",
        "restore" => "-s --source",
        "commit" => {
            "-m -F -C -c -t -S? -u? --message --file --author --date --fixup --squash --trailer --reuse-message"
        }
        "branch" => "-u --contains --merged --no-merged --points-at --sort",
        "config" => "-f --file --type --default",
        "archive" | "format-patch" => "-o --output --output-directory --format --prefix",
        "status" | "add" | "rm" | "mv" | "reset" | "apply" => "-p?",
        _ => VALUED,
    };
    let scratch = !among(LISTS, command)
        && !among(SHOWS, command)
        && shell.locate(".", true, &state).is_some_and(|cwd| cwd.class == Class::Scratch);
    let git = Git { command, options: Options::parse(arguments, &[valued]), call, state, scratch };
    if !git.options.has("--help") {
        git.run(shell);
    }
    call.io.captured.then(|| git.output(shell)).flatten()
}

impl Git<'_> {
    fn run(&self, shell: &mut Shell) {
        let (options, first) = (&self.options, self.options.operands.first().copied());
        options.values("--output").for_each(|file| shell.write(file, &self.state));
        match self.command {
            command if among(LISTS, command) => {}
            command if among(SHOWS, command) => self.show(shell),
            command if among(BOOKKEEPING, command) && options.has("--dry-run") => {}
            command if among(BOOKKEEPING, command) => self.changes_repository(shell),
            "grep" => self.grep(shell),
            "archive" => options.values("-o").for_each(|file| shell.write(file, &self.state)),
            "format-patch" if options.has("--stdout --output") => {}
            "format-patch" => {
                shell.write_within(options.value("-o --output-directory").unwrap_or("."), &self.state)
            }
            "config" => self.config(shell),
            "branch" | "tag" => {
                let lists = options
                    .has("-l --list --contains --merged --no-merged --points-at --show-current -v --verify");
                if options.has("-d -D -m -M -c -C -u -f --delete --move --unset-upstream --set-upstream-to")
                    || (first.is_some() && !lists)
                {
                    self.changes_repository(shell);
                }
            }
            "symbolic-ref" if options.operands.len() < 2 && !options.has("-d --delete") => {}
            "symbolic-ref" => self.changes_repository(shell),
            "clone" | "init" => {
                let named = options.operands.get(usize::from(self.command == "clone")).copied();
                let from_url = first
                    .and_then(|url| url.trim_end_matches('/').rsplit(['/', ':']).next())
                    .map(|name| name.trim_end_matches(".git"));
                shell.write_within(&format!("{}/.git", named.or(from_url).unwrap_or(".")), &self.state);
                shell.lost();
            }
            command => match LISTS_UNLESS.iter().find(|(name, _)| *name == command) {
                Some((_, verbs)) if first.is_none_or(|verb| is_known(verb) && !among(verbs, verb)) => {}
                Some(("remote", _)) if first.is_some_and(|verb| !among("prune update set-head", verb)) => {
                    self.write_config(shell)
                }
                Some(("remote" | "reflog" | "notes", _)) => self.changes_repository(shell),
                _ => self.change_files(shell),
            },
        }
    }

    /// What it prints, for the commands whose output is used as paths.
    fn output(&self, shell: &Shell) -> Output {
        let (options, flags) = (&self.options, &self.options.given);
        match (self.command, flags.as_slice()) {
            ("rev-parse", [_]) if options.has("--show-toplevel") && options.operands.is_empty() => {
                Some(format!("{}\n", self.checkout(shell)?.top.to_str()?))
            }
            ("ls-files", _)
                if flags.iter().all(|(flag, _)| flag == "-z") && !options.vague && !shell.git_moved =>
            {
                let (checkout, end) = (self.checkout(shell)?, if options.has("-z") { '\0' } else { '\n' });
                // git quotes an odd name.
                let is_plain = |name: &&str| {
                    name.bytes().all(|byte| (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte))
                };
                let line = |file: &std::path::PathBuf| {
                    Some(format!(
                        "{}{end}",
                        file.strip_prefix(&checkout.cwd).ok()?.to_str().filter(is_plain)?
                    ))
                };
                checkout
                    .tracked(&options.operands)
                    .inspect(|files| shell.lookups.earn(files.len()))
                    .filter(|files| shell.can_afford(files.len()))?
                    .iter()
                    .map(line)
                    .collect()
            }
            _ => None,
        }
    }

    fn changes_repository(&self, shell: &mut Shell) {
        if !self.scratch {
            shell.add(Effect::Repository(shown(&format!("git {}", self.command))));
        }
    }

    fn checkout(&self, shell: &Shell) -> Option<Checkout> {
        Checkout::around(&shell.locate(".", true, &self.state)?.real)
    }

    fn show(&self, shell: &mut Shell) {
        let options = &self.options;
        if options.has("--ext-diff") || (options.vague && shell.context.guard.limits_reads()) {
            shell.lost();
        }
        let names_only = options.has("--stat --name-only --name-status --numstat --shortstat --quiet")
            || self.command == "log";
        if names_only
            && !options.has("-p -u -L --patch")
            && !options.operands.iter().any(|word| word.contains(':'))
        {
            return;
        }
        for (index, operand) in options.operands.iter().enumerate() {
            let after_dashes = options.dashes.is_some_and(|dashes| index >= dashes);
            match operand.rsplit_once(':').filter(|_| !after_dashes) {
                Some((_, path)) if path.starts_with("./") || path.starts_with("../") => {
                    shell.read(path, &self.state)
                }
                Some((revision, path))
                    if !path.starts_with('/') && !revision.contains('{') || revision.ends_with('}') =>
                {
                    let top = self
                        .checkout(shell)
                        .map_or_else(|| ".".into(), |checkout| checkout.top.to_string_lossy().into_owned());
                    shell.read(&format!("{top}/{path}"), &self.state);
                }
                None if after_dashes || shell.exists(operand, &self.state) => {
                    shell.read(operand, &self.state)
                }
                _ => {}
            }
        }
    }

    fn grep(&self, shell: &mut Shell) {
        if self.options.has("-O --open-files-in-pager") {
            shell.lost();
        }
        if !shell.context.guard.limits_reads() {
            return;
        }
        let (options, skipped) = (&self.options, usize::from(!self.options.has("-e -f")));
        let pathspec: Vec<_> = match options.dashes {
            Some(dashes) => options.operands[dashes.max(skipped).min(options.operands.len())..].into(),
            None => options
                .operands
                .iter()
                .skip(skipped)
                .copied()
                .filter(|path| shell.exists(path, &self.state) || path.contains(['*', ':']))
                .collect(),
        };
        let files = self
            .checkout(shell)
            .filter(|_| !options.has("--no-index --untracked"))
            .and_then(|checkout| checkout.tracked(&pathspec));
        let Some(files) = files else { return shell.lost() };
        let mut targets = files.into_iter().map(|path| shell.context.workspace.resolved(&path.clone(), path));
        if let Some(target) = targets.find(|target| !shell.context.guard.may_read(target)) {
            let name = target.real.file_name().unwrap_or_default().to_string_lossy();
            let hint = Some(format!("Add -- ':!*{name}' to leave that out, or search a narrower folder."));
            shell.add(Effect::Read(Target { hint, ..target }));
        }
    }

    fn config(&self, shell: &mut Shell) {
        let options = &self.options;
        let asks = options.has("-l --list --get --get-all --get-regexp --get-urlmatch")
            || options.operands.first().is_some_and(|verb| among("get list", verb));
        let sets = !asks
            && (options.operands.len() > 1 || options.has("-e --edit --unset --unset-all --remove-section"));
        match options.value("-f --file") {
            Some(file) if sets => shell.write(file, &self.state),
            Some(file) => shell.read(file, &self.state),
            None if !sets => {}
            None if options.has("--global") => shell
                .write(&format!("{}/.gitconfig", shell.variable("HOME", &self.state).concat()), &self.state),
            None if options.has("--system") => shell.write("/etc/gitconfig", &self.state),
            None => self.write_config(shell),
        }
    }

    fn write_config(&self, shell: &mut Shell) {
        self.changes_repository(shell);
        let workspace = shell.context.workspace;
        let file = match self.checkout(shell).map(|checkout| checkout.top.join(".git")) {
            _ if self.scratch => return,
            Some(own) if own.is_dir() => Some(own.join("config")),
            _ => workspace.git_dir().map(|shared| shared.join("config")),
        };
        file.into_iter().for_each(|file| shell.add(Effect::Write(workspace.target(&file))));
    }
}
