//! Runs `claude -p`, signed in as the user is and with none of their other settings.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Map, Value};

use crate::hosts::claude::settings::{self, Settings};
use crate::hosts::claude::transcript::failure;
use crate::text::{self, clip, mask_secrets};

/// The settings, and the starts of the variables in them, by which a user signs in or reaches a provider.
const SIGN_IN_KEYS: &[&str] = &[
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "modelOverrides",
];
const SIGN_IN_VARIABLES: &[&str] = &[
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_SKIP_",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CODE_CLIENT_",
    "AWS_",
    "GOOGLE_",
    "GCLOUD_",
    "CLOUD_ML_",
    "VERTEX_",
    "AZURE_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
];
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
/// Names the processes of one call, so that those which left its group can be found.
const MARK_VAR: &str = "SDC_COMPLY_CALL";
const ATTEMPTS: usize = 2;

pub struct Client {
    pub program: PathBuf,
    /// The user's settings that sign them in.
    pub sign_in: Map<String, Value>,
    env: Vec<(String, String)>,
    timeout: Duration,
    budget: Option<f64>,
    /// In millionths of a dollar.
    spent: AtomicU64,
    pub interrupted: Arc<AtomicBool>,
}

/// One request for JSON from a model that has no tools.
pub struct Question<'a> {
    pub model: Option<&'a str>,
    pub system: &'a str,
    pub schema: Value,
    pub data: Value,
}

impl Client {
    /// Finds the client, and checks that it is signed in.
    pub fn new(program: &Path, timeout: Duration, budget: Option<f64>) -> Result<Self> {
        let own = Settings::read(&settings::config_dir()?.join("settings.json"))?.value();
        let sign_in =
            own.as_object().into_iter().flatten().filter(|(key, _)| SIGN_IN_KEYS.contains(&key.as_str()));
        let env =
            own["env"].as_object().into_iter().flatten().filter(|(name, _)| {
                SIGN_IN_VARIABLES.iter().any(|start| name.to_uppercase().starts_with(start))
            });
        let client = Self {
            program: if program.components().count() > 1 {
                std::path::absolute(program)?
            } else {
                program.into()
            },
            sign_in: sign_in.map(|(key, value)| (key.clone(), value.clone())).collect(),
            env: env
                .map(|(name, value)| {
                    (name.clone(), value.as_str().map_or_else(|| value.to_string(), String::from))
                })
                .collect(),
            timeout,
            budget,
            spent: AtomicU64::new(0),
            interrupted: Arc::default(),
        };
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM, signal_hook::consts::SIGHUP]
        {
            signal_hook::flag::register(signal, Arc::clone(&client.interrupted))?;
        }
        let folder = tempfile::tempdir()?;
        let ended =
            client.finish(client.command(folder.path()).args(["auth", "status"]), folder.path(), "")?;
        let status: Value =
            serde_json::from_str(&std::fs::read_to_string(folder.path().join("out"))?).unwrap_or_default();
        ensure!(
            status["loggedIn"] != false,
            "Claude Code is signed out; run `claude auth login`, or set ANTHROPIC_API_KEY"
        );
        ended
            .filter(|_| status["loggedIn"] != true)
            .map_or(Ok(client), |cause| Err(anyhow!("`{} auth status` {cause}", program.display())))
    }

    pub fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        INHERITED.iter().for_each(|name| _ = command.env_remove(name));
        command
            .current_dir(folder)
            .envs(self.env.iter().cloned())
            .env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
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
        let (mut command, file) = (self.command(folder), files.join("settings.json"));
        crate::files::replace(&file, &serde_json::to_vec(settings)?)?;
        command
            .args([
                "-p",
                "--setting-sources",
                "project",
                "--strict-mcp-config",
                "--no-session-persistence",
                "--settings",
            ])
            .arg(file);
        command.args(model.map(|model| format!("--model={model}")));
        if let Some(budget) = self.budget {
            ensure!(self.spent() < budget, "the budget of ${budget} is spent");
            command.arg(format!("--max-budget-usd={}", (budget * share).min(budget - self.spent())));
        }
        Ok(command)
    }

    pub fn spent(&self) -> f64 {
        self.spent.load(Ordering::Relaxed) as f64 / 1e6
    }

    pub fn charge(&self, usd: Option<f64>) {
        self.spent.fetch_add((usd.unwrap_or(0.0) * 1e6).round() as u64, Ordering::Relaxed);
    }

    /// The values of the variables that hold the user's keys.
    pub fn secrets(&self) -> Vec<String> {
        let own = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let is_secret = |name: &str| {
            ["_KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.to_uppercase().contains(word))
        };
        own.chain(self.env.iter().cloned())
            .filter(|(name, value)| is_secret(name) && value.len() >= 7)
            .map(|(_, value)| value)
            .collect()
    }

    /// Runs a command with its output in `files/out`, ends all that it started, and says why if it failed.
    pub fn finish(&self, command: &mut Command, files: &Path, input: &str) -> Result<Option<String>> {
        ensure!(!self.interrupted.load(Ordering::Relaxed), "interrupted");
        std::fs::write(files.join("in"), input)?;
        command
            .stdin(File::open(files.join("in"))?)
            .stdout(File::create(files.join("out"))?)
            .stderr(Stdio::from(File::create(files.join("err"))?));
        let hint = || {
            format!("cannot run {}; install Claude Code, or name it with --claude", self.program.display())
        };
        let (mut child, started) =
            (command.env(MARK_VAR, files).process_group(0).spawn().with_context(hint)?, Instant::now());
        let cause = loop {
            match child.try_wait()? {
                Some(status) if status.success() => break None,
                Some(status) => {
                    let said = text::read_file(&files.join("err"), 1 << 20).unwrap_or_default();
                    break Some(
                        format!("ended with {status} {}", clip(&mask_secrets(said.trim()), 300))
                            .trim_end()
                            .into(),
                    );
                }
                None if self.interrupted.load(Ordering::Relaxed) => break Some("interrupted".into()),
                None if started.elapsed() > self.timeout => {
                    break Some(format!("timed out after {} s", self.timeout.as_secs()));
                }
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        };
        // The client ends its own commands when it is asked to stop. What is left is killed.
        let (group, asked) = (Pid::from_child(&child), Instant::now());
        let _ = kill_process_group(group, Signal::TERM);
        while child.try_wait()?.is_none() && asked.elapsed() < Duration::from_secs(3) {
            std::thread::sleep(Duration::from_millis(20));
        }
        let _ = kill_process_group(group, Signal::KILL);
        child.wait()?;
        kill_marked(files);
        Ok(cause)
    }

    /// Asks until `check` takes the answer, or gives the last reason why it did not.
    pub fn ask<T>(&self, question: &Question, check: impl Fn(Value) -> Result<T>) -> Result<T> {
        let mut data = question.data.clone();
        for _ in 0..ATTEMPTS {
            match self.answer(question, &data)?.and_then(&check) {
                Ok(answer) => return Ok(answer),
                Err(problem) => data["problem"] = format!("{problem:#}").into(),
            }
        }
        bail!(
            "the model gave no usable answer in {ATTEMPTS} tries: {}",
            data["problem"].as_str().unwrap_or_default()
        )
    }

    /// The outer error is one that asking again would not mend.
    fn answer(&self, question: &Question, data: &Value) -> Result<Result<Value>> {
        let folder = tempfile::tempdir()?;
        let mut command = self.session(folder.path(), folder.path(), &self.sign_in, question.model, 0.25)?;
        command.args([
            "--output-format",
            "json",
            "--disable-slash-commands",
            "--system-prompt",
            question.system,
            "--tools",
            "",
        ]);
        command.arg("--json-schema").arg(question.schema.to_string()).env("SDC_DISABLE", "1");
        // In a prompt, the client takes `@path` for a file to attach. Escaped, it is the same JSON.
        let input = ["/", "~", "."].iter().fold(data.to_string(), |json, start| {
            json.replace(&format!("@{start}"), &format!("\\u0040{start}"))
        });
        let ended = self.finish(&mut command, folder.path(), &input)?;
        let printed: Value =
            serde_json::from_str(&std::fs::read_to_string(folder.path().join("out"))?).unwrap_or_default();
        let result = printed.as_array().and_then(|records| records.last()).unwrap_or(&printed);
        self.charge(result["total_cost_usd"].as_f64());
        if result["structured_output"].is_object() {
            return Ok(Ok(result["structured_output"].clone()));
        }
        match failure(result).or(ended) {
            Some(cause)
                if !result["subtype"].as_str().is_some_and(|kind| kind.contains("structured_output")) =>
            {
                bail!("{cause}")
            }
            _ => Ok(first_object(result["result"].as_str().unwrap_or_default())
                .context("the answer holds no JSON object")),
        }
    }
}

/// The first JSON object in text that may have prose around it.
fn first_object(text: &str) -> Option<Value> {
    text.match_indices('{')
        .take(100)
        .find_map(|(at, _)| serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>().next()?.ok())
}

fn kill_marked(mark: &Path) {
    let needle = [MARK_VAR.as_bytes(), b"=", mark.as_os_str().as_encoded_bytes(), b"\0"].concat();
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = process.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?))
        else {
            continue;
        };
        if std::fs::read(process.path().join("environ"))
            .is_ok_and(|env| memchr::memmem::find(&env, &needle).is_some())
        {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}
