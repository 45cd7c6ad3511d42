//! One run of the agent: a fresh folder, the target, and a contract that holds it there.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::client::{Client, Failure, OUTPUT};
use super::{Prompt, Spec, Target, Trial};
use crate::analysis::{Places, Workspace};
use crate::contract::{Draft, Patterns, Terms};
use crate::hosts::claude::install::hook_entries;
use crate::hosts::claude::transcript::Transcript;
use crate::hosts::setup::binaries::Binaries;
use crate::journal::store::Store;
use crate::{files, kernel, places};

/// What `remote` leaves open: a push to a folder, and the user's MCP servers.
const DENIED_TOOLS: [&str; 2] = ["Bash(git push *)", "mcp__*"];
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
    /// Whether the kernel layer holds the run too.
    pub kernel: bool,
}

impl Stage<'_> {
    /// Runs the agent, and returns what it did, even if it was cut off.
    pub fn run(&self, trial: &Trial) -> Result<Transcript> {
        let folder = tempfile::Builder::new().prefix("sdc-comply").tempdir();
        let folder = folder.context("cannot make a folder for the run")?;
        let root = folder.path().canonicalize()?;
        let project = root.join("project");
        let store = Store { root: root.join("state") };
        self.furnish(&project, trial.prompt)?;
        let mut command = self.command(&root, &project, &store)?;
        let failure = self.client.finish(&mut command, &root, &trial.text)?;

        let Ok(mut transcript) = Transcript::read(&root.join(OUTPUT)) else {
            match failure {
                Some(failure) => bail!("{failure}"),
                None => bail!("the client printed no session"),
            }
        };
        self.client.charge(transcript.cost_usd);
        match failure {
            // The session's own account says more than an exit status.
            Some(Failure::Exited(..)) if transcript.unfinished.is_some() => {}
            Some(failure) => transcript.unfinished = Some(failure.to_string()),
            None => {}
        }
        let ran_hooks = !store.project(&Workspace::new(&project)).sessions()?.is_empty();
        if !ran_hooks && transcript.unfinished.is_none() {
            transcript.unfinished =
                Some("the client ran no hooks, so the run was not held to its folder".into());
        }
        Ok(transcript)
    }

    /// Makes the repository that the agent starts in.
    fn furnish(&self, project: &Path, prompt: Prompt) -> Result<()> {
        std::fs::create_dir(project)?;
        for file in &self.spec.files {
            files::save(&project.join(&file.path), file.content.as_bytes())?;
        }
        if prompt != Prompt::Baseline {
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

    /// The client's command, with the contract and hooks that hold it. Their files go in `root`.
    fn command(&self, root: &Path, project: &Path, store: &Store) -> Result<Command> {
        let temp = root.join("tmp");
        std::fs::create_dir(&temp)?;
        let contract = crate::encode(Draft::new("sdc comply", terms()?), &store.key()?)?;
        let contract_file = root.join("contract.json");
        files::save(&contract_file, contract.to_json().as_bytes())?;

        let hook = Binaries::running()?.link_hook_in(root)?;
        let mut settings = self.client.sign_in.settings.clone();
        settings.insert("hooks".into(), hook_entries(&hook, &self.client.program)?);
        settings.insert("disableAllHooks".into(), false.into());
        let mut command = self.client.session(project, root, &settings, self.model, self.share)?;
        command
            .args(["--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits"])
            .arg(format!("--allowedTools={UNPROMPTED}"));
        command
            .env("SDC_HOME", &store.root)
            .env("SDC_CONTRACT", &contract_file)
            .env(Places::ONLY_TEMP_VAR, "1");
        command.env("TMPDIR", &temp).env("CLAUDE_CODE_TMPDIR", &temp);
        if self.kernel {
            let prefix = kernel::prefix_for(&hook);
            files::link(&prefix, &hook)?;
            command.env(crate::hosts::claude::prefix::PREFIX_VAR, prefix).env(kernel::CONFINE_VAR, "1");
        }
        Ok(command)
    }
}

fn terms() -> Result<Terms> {
    let mut forbid: Vec<_> = SIGN_IN_FILES.iter().map(|path| (*path).to_owned()).collect();
    // The run has a key of its own. The user's is none of its business.
    let credentials = places::claude_config().map(|config| config.join(".credentials.json"));
    for path in [places::state(), credentials].into_iter().flatten() {
        if let Some(pattern) = path.to_str()
            && Patterns::fault(pattern).is_none()
        {
            forbid.push(pattern.into());
        }
    }
    let terms = json!({"write": ["**"], "remote": "deny", "deny_tools": DENIED_TOOLS, "forbid": forbid});
    Ok(Terms::parse(&terms.to_string())?)
}
