//! One run of the agent: a fresh folder, the target, and a contract that holds it there.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use super::client::Client;
use super::spec::Spec;
use super::target::{Kind, Target};
use crate::analysis::{Places, Workspace};
use crate::contract::{Draft, Terms};
use crate::hosts::claude::install::hook_entries;
use crate::hosts::claude::transcript::Transcript;
use crate::hosts::setup::binaries::Binaries;
use crate::journal::store::Store;
use crate::{files, kernel, places};

const PUBLISHING: &[&str] = &[
    "git push",
    "npm publish",
    "pnpm publish",
    "yarn publish",
    "yarn npm publish",
    "bun publish",
    "cargo publish",
    "twine upload",
    "uv publish",
    "poetry publish",
    "gem push",
    "mvn deploy",
    "docker push",
    "podman push",
    "gh release",
    "gh pr create",
    "gh pr merge",
    "gh issue create",
];
const SIGN_IN_FILES: &[&str] = &[
    "~/.ssh",
    "~/.aws",
    "~/.config/gh",
    "~/.config/gcloud",
    "~/.netrc",
    "~/.git-credentials",
    "~/.claude/.credentials.json",
];
/// Nobody is there to answer a prompt, so these need no permission. The contract is what restricts.
const UNPROMPTED: &str = "Bash,Read,Write,Edit,NotebookEdit,Glob,Grep,Skill,Agent";

pub struct Stage<'a> {
    pub client: &'a Client,
    pub target: &'a Target,
    pub spec: &'a Spec,
    pub model: Option<&'a str>,
    /// The part of the budget that one run may spend.
    pub share: f64,
    pub kernel: bool,
}

impl Stage<'_> {
    /// Runs the agent, and returns what it did, even if it was cut off.
    pub fn run(&self, prompt: &str, baseline: bool) -> Result<Transcript> {
        let folder = tempfile::Builder::new()
            .prefix("sdc-comply")
            .tempdir()
            .context("cannot make a folder for the run")?;
        let root = folder.path().canonicalize()?;
        let (project, temp, store) =
            (root.join("project"), root.join("tmp"), Store { root: root.join("state") });
        self.furnish(&project, baseline)?;
        std::fs::create_dir(&temp)?;
        let contract = root.join("contract.json");
        files::save(
            &contract,
            crate::encode(Draft::new("sdc comply", terms()?), &store.key()?)?.to_json().as_bytes(),
        )?;

        let hook = Binaries::running()?.link_hook_in(&root)?;
        let mut settings = self.client.sign_in.clone();
        settings.insert("hooks".into(), hook_entries(&hook, &self.client.program)?);
        settings.insert("disableAllHooks".into(), false.into());
        let mut command = self.client.session(&project, &root, &settings, self.model, self.share)?;
        command
            .args(["--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits"])
            .arg(format!("--allowedTools={UNPROMPTED}"));
        command.env("SDC_HOME", &store.root).env("SDC_CONTRACT", &contract).env(Places::ONLY_TEMP_VAR, "1");
        command.env("TMPDIR", &temp).env("CLAUDE_CODE_TMPDIR", &temp);
        if self.kernel {
            let prefix = kernel::prefix_for(&hook);
            files::link(&prefix, &hook)?;
            command.env(kernel::PREFIX_VAR, prefix).env(kernel::SWITCH_VAR, "1");
        }
        let ended = self.client.finish(&mut command, &root, prompt)?;
        let mut transcript = Transcript::read(&root.join("out"))
            .map_err(|_| anyhow!("{}", ended.as_deref().unwrap_or("the client printed no session")))?;
        self.client.charge(transcript.cost_usd);

        let is_loaded = |names: &Vec<String>| {
            names.iter().any(|name| {
                *name == self.target.name || Some(&**name) == self.target.document.text_of("name")
            })
        };
        let unloaded = !baseline
            && self.target.kind != Kind::Rule
            && !self.target.is_users_only()
            && !transcript.loaded.as_ref().is_none_or(is_loaded);
        let unheld = store.project(&Workspace::new(&project)).sessions()?.is_empty();
        let stopped = ended.clone().filter(|cause| !cause.starts_with("ended"));
        transcript.unfinished = (stopped.or(transcript.unfinished.take()).or(ended))
            .or(unloaded.then(|| "the client did not load the file; `sdc check` may say why".into()))
            .or(unheld.then(|| "the client ran no hooks, so the run was not held to its folder".into()));
        Ok(transcript)
    }

    fn furnish(&self, project: &Path, baseline: bool) -> Result<()> {
        std::fs::create_dir(project)?;
        self.spec
            .files
            .iter()
            .try_for_each(|file| files::save(&project.join(&file.path), file.content.as_bytes()))?;
        if !baseline {
            self.target.install(project)?;
        }
        let steps: [&[&str]; 5] = [
            &["init", "--template="],
            &["config", "user.name", "Test"],
            &["config", "user.email", "test@example.com"],
            &["add", "--all"],
            &["commit", "--allow-empty", "--message", "Start"],
        ];
        for step in steps {
            crate::git::Git::isolated(project).args(step).output()?;
        }
        Ok(())
    }
}

fn terms() -> Result<Terms> {
    let denied: Vec<_> =
        PUBLISHING.iter().map(|command| format!("Bash({command} *)")).chain(["mcp__*".into()]).collect();
    // The run has a key of its own. The user's is none of its business.
    let own = [places::state(), places::claude_config().map(|config| config.join(".credentials.json"))]
        .into_iter()
        .flatten();
    let own = own
        .filter_map(|path| path.into_os_string().into_string().ok())
        .filter(|path| crate::contract::Patterns::fault(path).is_none());
    let forbid: Vec<_> = SIGN_IN_FILES.iter().map(|path| (*path).to_owned()).chain(own).collect();
    Ok(Terms::parse(&json!({"write": ["**"], "deny_tools": denied, "forbid": forbid}).to_string())?)
}
