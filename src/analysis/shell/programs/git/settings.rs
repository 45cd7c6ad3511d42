//! git's configuration: the commands that change it, and the hooks and aliases that it names.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::super::super::options::among;
use super::ask::Checkout;
use super::{Git, Shell};
use crate::analysis::git_config::Config;
use crate::analysis::own_git_dir;
use crate::effect::Effect;

/// Hooks that any command may run which writes the index or moves a ref.
const COMMON_HOOKS: &str = "post-index-change reference-transaction";
/// The commands that are otherwise known, and pass files through the filters of `.gitattributes`.
const FILTERING: &str = "add stage commit checkout switch restore reset stash apply";
/// The hooks that `--no-verify` passes over.
const VERIFYING_HOOKS: &str = "pre-commit commit-msg pre-push";

/// The settings of one checkout, read from git's files.
pub struct Settings {
    config: Config,
    /// Each folder that hooks may be taken from.
    hook_folders: Vec<PathBuf>,
}

impl Settings {
    pub fn of(checkout: &Checkout) -> Self {
        let Some(dirs) = own_git_dir(&checkout.top) else {
            return Self { config: Config::of(None), hook_folders: Vec::new() };
        };
        let config = Config::of_checkout(&dirs);
        let hook_folders = config.paths_that_may_hold("core", "hookspath", dirs.common.join("hooks"));
        Self { hook_folders: hook_folders.iter().map(|folder| checkout.top.join(folder)).collect(), config }
    }

    /// The value of a key such as `branch.main.remote`.
    pub fn get(&self, name: &str) -> Option<&str> {
        let name = name.to_ascii_lowercase();
        let (section, key) = name.rsplit_once('.')?;
        self.config.get(section, key)
    }

    /// Whether a filter may run as files go in or out. Git LFS writes only its own store.
    fn has_filter(&self) -> bool {
        let mut filters = ["clean", "smudge", "process"]
            .into_iter()
            .flat_map(|key| self.config.in_subsections("filter", key));
        filters.any(|command| !command.starts_with("git-lfs "))
    }

    /// Whether a program of the user's may be run to compare files.
    pub fn has_diff_program(&self) -> bool {
        self.get("diff.external").is_some() || self.config.in_subsections("diff", "command").next().is_some()
    }

    fn has_hook(&self, hook: &str) -> bool {
        let is_program =
            |file: &Path| file.metadata().is_ok_and(|found| found.permissions().mode() & 0o111 != 0);
        self.hook_folders.iter().any(|folder| is_program(&folder.join(hook)))
            || self.config.in_subsections("hook", "event").any(|event| event == hook)
    }
}

/// Whether a `-c` setting leaves what a command does to files as it is.
pub fn is_cosmetic(setting: &str) -> bool {
    let setting = setting.to_lowercase();
    let harmless = [
        "user.",
        "color.",
        "advice.",
        "core.quotepath",
        "commit.gpgsign",
        "tag.gpgsign",
        "init.defaultbranch",
    ];
    harmless.iter().any(|start| setting.starts_with(start))
        || among("core.pager=cat core.editor=true", &setting)
}

impl Git<'_> {
    /// Notes that the command runs these hooks, and the common ones. What a hook does is not known.
    pub fn runs_hooks(&self, shell: &mut Shell, hooks: &str) {
        let Some(checkout) = self.checkout_here(shell) else { return };
        let settings = shell.git.settings(&checkout);
        if among(FILTERING, self.command) && settings.has_filter() {
            shell.unknown(&format!("git {}, with a filter", self.command));
        }
        let skips_checks =
            self.options.has("--no-verify") || (self.command == "commit" && self.options.has("-n"));
        let is_skipped =
            |hook: &str| skips_checks && !self.options.has("--verify") && among(VERIFYING_HOOKS, hook);
        let mut hooks = hooks.split_whitespace().chain(COMMON_HOOKS.split(' '));
        // An earlier command of the line may have put one in place.
        let is_written = |hook: &str| {
            settings.hook_folders.iter().any(|folder| shell.written.contains(&folder.join(hook)))
        };
        if let Some(hook) =
            hooks.find(|hook| !is_skipped(hook) && (settings.has_hook(hook) || is_written(hook)))
        {
            shell.unknown(&format!("git {}, with a {hook} hook", self.command));
        }
    }

    pub fn has_setting(&self, shell: &mut Shell, name: &str) -> bool {
        self.checkout_here(shell).is_some_and(|checkout| shell.git.settings(&checkout).get(name).is_some())
    }

    /// The words that an alias stands for, unless it runs a shell command.
    pub fn alias(&self, shell: &mut Shell) -> Option<Vec<String>> {
        let settings = shell.git.settings(&self.checkout_here(shell)?);
        let value = settings.get(&format!("alias.{}", self.command.to_lowercase()))?;
        if value.starts_with('!') { None } else { shlex::split(value) }
    }

    pub fn config(&self, shell: &mut Shell) {
        let options = &self.options;
        let asks = options.has("-l --list --get --get-all --get-regexp --get-urlmatch --get-color")
            || self.verb_among("get list");
        let edits = options.has("-e --edit --unset --unset-all --remove-section") || self.verb_among("edit");
        let sets = !asks && (edits || options.operands.len() > 1);
        match options.value("-f --file") {
            Some(file) if sets => shell.write(file, &self.state),
            Some(file) => shell.read(file, &self.state),
            None if !sets => {}
            None if options.has("--global") => {
                let home = shell.variable("HOME", &self.state).concat();
                shell.write(&format!("{home}/.gitconfig"), &self.state);
            }
            None if options.has("--system") => shell.write("/etc/gitconfig", &self.state),
            None => self.write_config(shell),
        }
    }

    pub fn remote(&self, shell: &mut Shell) {
        if self.verb_among("add rename remove rm set-branches set-url") {
            self.write_config(shell);
        } else if self.verb_among("prune update set-head") && !self.options.has("-n --dry-run") {
            self.updates_mirrors(shell);
        }
    }

    fn write_config(&self, shell: &mut Shell) {
        if self.is_throwaway(shell) {
            return;
        }
        self.changes_repository(shell);
        let workspace = shell.context.workspace;
        let git_dir = match self.checkout_here(shell).map(|checkout| checkout.top.join(".git")) {
            Some(own) if own.is_dir() => Some(own),
            _ => workspace.git_dir().map(PathBuf::from),
        };
        if let Some(git_dir) = git_dir {
            shell.add(Effect::Write(workspace.target(&git_dir.join("config"))));
        }
    }
}
