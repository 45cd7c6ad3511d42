//! Runs `claude -p`, signed in as the user is and with none of their other settings.

mod process;
mod question;
mod sign_in;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

pub use process::{Failure, OUTPUT};
pub use question::{Question, list, object};
use sign_in::SignIn;

use super::Secrets;

/// What a surrounding session or sdc has put in the environment.
const INHERITED: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_CODE_SHELL_PREFIX",
    "SDC_DISABLE",
    "SDC_CONTRACT",
    "SDC_CONFINE",
    "SDC_SHELL_PREFIX",
    "DELEGATION_SECRET",
];
const MILLIONTHS: f64 = 1e6;

pub struct Client {
    pub program: PathBuf,
    pub sign_in: SignIn,
    /// The user's keys.
    pub secrets: Secrets,
    timeout: Duration,
    /// In dollars.
    budget: Option<f64>,
    /// In millionths of a dollar.
    spent: AtomicU64,
    interrupted: Arc<AtomicBool>,
}

impl Client {
    /// Finds the client, and checks that it is signed in.
    pub fn new(program: &Path, timeout: Duration, budget: Option<f64>) -> Result<Self> {
        // It is started in other folders. A bare name is looked up in PATH.
        let is_bare = program.components().count() == 1;
        let program = if is_bare { program.into() } else { std::path::absolute(program)? };
        let sign_in = SignIn::read()?;
        let environment = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let secrets = Secrets::among(environment.chain(sign_in.variables.iter().cloned()));
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        let client =
            Self { program, sign_in, secrets, timeout, budget, spent: AtomicU64::new(0), interrupted };
        client.check_signed_in()?;
        Ok(client)
    }

    fn check_signed_in(&self) -> Result<()> {
        let temporary = tempfile::tempdir()?;
        let folder = temporary.path();
        let failure = self.finish(self.command(folder).args(["auth", "status"]), folder, "")?;
        match (printed(folder)?["loggedIn"].as_bool(), failure) {
            (Some(false), _) => {
                bail!("Claude Code is signed out; run `claude auth login`, or set ANTHROPIC_API_KEY")
            }
            (None, Some(failure)) => bail!("`{} auth status` {failure}", self.program.display()),
            (Some(true), _) | (None, None) => Ok(()),
        }
    }

    fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        for name in INHERITED {
            command.env_remove(name);
        }
        command.current_dir(folder).envs(self.sign_in.variables.iter().cloned());
        command.env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
        command
    }

    /// A `-p` command that may spend `share` of the budget. Its settings file goes in `files`.
    pub fn session(
        &self,
        folder: &Path,
        files: &Path,
        settings: &Map<String, Value>,
        model: Option<&str>,
        share: f64,
    ) -> Result<Command> {
        let settings_file = files.join("settings.json");
        crate::files::replace(&settings_file, &serde_json::to_vec(settings)?)?;
        let mut command = self.command(folder);
        command.args([
            "-p",
            "--setting-sources",
            "project",
            "--strict-mcp-config",
            "--no-session-persistence",
        ]);
        command.arg("--settings").arg(settings_file);
        if let Some(model) = model {
            command.arg(format!("--model={model}"));
        }
        if let Some(budget) = self.budget {
            let left = budget - self.spent();
            ensure!(left > 0.0, "the budget of ${budget} is spent");
            command.arg(format!("--max-budget-usd={}", left.min(budget * share)));
        }
        Ok(command)
    }

    /// In dollars.
    pub fn spent(&self) -> f64 {
        self.spent.load(Ordering::Relaxed) as f64 / MILLIONTHS
    }

    pub fn charge(&self, dollars: Option<f64>) {
        self.spent.fetch_add((dollars.unwrap_or(0.0) * MILLIONTHS).round() as u64, Ordering::Relaxed);
    }
}

/// What a finished command printed, or null if that is not JSON.
fn printed(files: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read(files.join(OUTPUT))?).unwrap_or_default())
}
