//! Finds out, from files alone, whether contracts will hold here.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::Installation;
use crate::analysis::Workspace;
use crate::contract::Mode;
use crate::files;
use crate::hosts::claude::settings::{self, Settings};
use crate::journal::log::Kind;
use crate::journal::store::{Session, Standing, Store};
use crate::{clock, kernel};
use Health::{Fail, Note, Ok as Good};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Note,
    Fail,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Health,
    pub detail: String,
}

type Finding = (Health, String);

/// The settings files that apply, each overriding those before it.
struct Layered(Vec<Value>);

impl Layered {
    fn get(&self, pointer: &str) -> Option<&Value> {
        self.0.iter().rev().find_map(|file| file.pointer(pointer))
    }

    fn env(&self, name: &str) -> Option<String> {
        self.get(&format!("/env/{name}"))
            .and_then(Value::as_str)
            .map(String::from)
            .or_else(|| std::env::var(name).ok())
    }

    fn is_on(&self, pointer: &str) -> bool {
        self.get(pointer) == Some(&Value::Bool(true))
    }
}

pub fn examine(workspace: &Workspace) -> Result<Vec<Check>> {
    let (store, config) = (Store::locate()?, settings::config_dir()?);
    let (mut found, mut layers) = (Vec::new(), Vec::new());
    for file in settings::files(&config, workspace.root()) {
        match Settings::read(&file) {
            Ok(settings) => layers.push(settings.value()),
            Err(error) => found.push(("settings", (Fail, format!("{error:#}")))),
        }
    }
    let settings = Layered(layers);
    let mut sessions: Vec<_> = store
        .projects()
        .unwrap_or_default()
        .iter()
        .flat_map(|project| project.sessions().unwrap_or_default())
        .collect();
    sessions.retain(|session| !session.name.starts_with("run-"));
    sessions.sort_by_cached_key(|session| std::cmp::Reverse(session.last_written()));
    found.extend([
        ("installed", installed(&Installation::locate()?, &settings)),
        ("state", state(&store)),
        ("policy", policy(workspace)),
        ("hook", has_run(&sessions)),
        ("binding", binding(&sessions, &config)),
        ("changes", changes()),
        ("kernel", kernel(&settings)),
    ]);
    Ok(found.into_iter().map(|(name, (status, detail))| Check { name, status, detail }).collect())
}

fn installed(installation: &Installation, settings: &Layered) -> Finding {
    let plugins = || {
        settings
            .0
            .iter()
            .filter_map(|file| file["enabledPlugins"].as_object())
            .flatten()
            .filter(|(name, _)| name.starts_with("sdc@"))
    };
    let by_hand = settings.0.iter().any(|file| file["hooks"]["PreToolUse"].to_string().contains("sdc"));
    let same =
        || std::env::current_exe().and_then(std::fs::read).ok() == std::fs::read(&installation.binary).ok();
    let folder = installation.folder.display();
    match installation.exists() {
        _ if settings.is_on("/disableAllHooks") => {
            (Fail, "`disableAllHooks` is set in Claude Code's settings, so sdc never runs".into())
        }
        _ if settings.env("SDC_DISABLE").as_deref() == Some("1") => {
            (Fail, "SDC_DISABLE=1 turns the hook off".into())
        }
        _ if plugins().next().is_some() && plugins().all(|(_, on)| *on == false) && !by_hand => {
            (Fail, "the plugin is disabled in `enabledPlugins`".into())
        }
        true if !installation.binary.is_file() => {
            (Fail, format!("the binary is missing from {folder}, which blocks every call; run `sdc install`"))
        }
        true if !same() => {
            (Note, format!("the hook in {folder} is another build than this one; `sdc install` updates it"))
        }
        true => (Good, format!("sdc {} in {folder}", env!("CARGO_PKG_VERSION"))),
        false if plugins().next().is_some() => {
            (Good, "as a marketplace plugin; `sdc install` makes each call faster".into())
        }
        false if by_hand => (Good, "as hooks in Claude Code's settings".into()),
        false => (Fail, "not installed; run `sdc install`".into()),
    }
}

fn state(store: &Store) -> Finding {
    if !store.root.exists() {
        return (Good, format!("{} will be made on first use", store.root.display()));
    }
    let probe = store.root.join("probe");
    match store
        .key()
        .and_then(|key| files::replace(&probe, b"x").and_then(|()| files::remove(&probe)).map(|()| key))
    {
        Ok(key) => (Good, format!("{}, key {}", store.root.display(), key.id())),
        Err(error) => (Fail, format!("{error:#}")),
    }
}

fn policy(workspace: &Workspace) -> Finding {
    match (Standing::read(workspace), Standing::file(workspace)) {
        (Err(error), _) => (Fail, format!("{error:#}")),
        (Ok(standing), Some(file)) if standing.policy.mode == Mode::Observe => {
            (Note, format!("{} only observes, so nothing is denied", file.display()))
        }
        (_, Some(file)) => (Good, file.display().to_string()),
        (_, None) => (Note, "none here; task blocks still hold, and `sdc init` writes standing terms".into()),
    }
}

fn has_run(sessions: &[Session]) -> Finding {
    match sessions.first().and_then(Session::last_written) {
        Some(at) => (
            Good,
            format!(
                "last ran at {} ({} minutes ago)",
                clock::seconds(at),
                clock::since(at, SystemTime::now()).as_secs() / 60
            ),
        ),
        None => (Note, "has not run yet; start a new Claude Code session".into()),
    }
}

/// The client's version is not asked for: what counts is whether it names each subagent's call.
fn binding(sessions: &[Session], config: &Path) -> Finding {
    for session in sessions.iter().take(20) {
        let mut last = None;
        let _ = session.log().read_from(0, |record| match record.event {
            Kind::Bind if !record.contract_id.is_empty() => {
                last = Some((Good, format!("a subagent was joined to its contract at {}", record.ts)))
            }
            _ if record.detail.contains("cannot be joined") => last = Some((Fail, record.detail)),
            _ => {}
        });
        if let Some(finding) = last {
            return finding;
        }
    }
    let files = walkdir::WalkDir::new(config.join("projects"))
        .min_depth(4)
        .max_depth(4)
        .into_iter()
        .flatten()
        .take(200_000);
    let mut metas: Vec<_> =
        files.filter(|entry| entry.file_name().to_string_lossy().ends_with(".meta.json")).collect();
    metas.sort_by_cached_key(|entry| {
        std::cmp::Reverse(entry.metadata().ok().and_then(|found| found.modified().ok()))
    });
    match metas
        .iter()
        .take(10)
        .any(|entry| std::fs::read_to_string(entry.path()).is_ok_and(|meta| meta.contains("\"toolUseId\"")))
    {
        true => (Good, "this client records which call starts each subagent".into()),
        false if metas.is_empty() => (
            Note,
            format!(
                "not known until a subagent has run; sdc is tested with Claude Code {}",
                crate::hosts::claude::TESTED_VERSION
            ),
        ),
        false => (
            Fail,
            format!(
                "this client does not record which call starts a subagent, so task blocks deny; upgrade to {} or later",
                crate::hosts::claude::TESTED_VERSION
            ),
        ),
    }
}

fn changes() -> Finding {
    match crate::git::Git::asking(Path::new("/")).args(["--version"]).line() {
        Ok(version) => (Good, format!("scripts' changes are observed, with {version}")),
        _ => (Fail, "git is not on PATH, so what scripts change is not observed".into()),
    }
}

fn kernel(settings: &Layered) -> Finding {
    let (layers, on) = (kernel::layers(), settings.env(kernel::SWITCH_VAR).as_deref() == Some("1"));
    let wall = layers.landlock.map_or_else(
        |reason| format!("seccomp without Landlock ({reason})"),
        |version| format!("seccomp and Landlock {version}"),
    );
    let wrapped = settings
        .env(kernel::PREFIX_VAR)
        .is_some_and(|prefix| kernel::is_own_prefix(&prefix) && Path::new(&prefix).exists());
    match layers.seccomp {
        Err(reason) => (if on { Fail } else { Note }, format!("not available: {reason}")),
        Ok(()) if !on => (Note, format!("off; `sdc install --confine` turns on {wall}")),
        Ok(()) if !wrapped => (
            Fail,
            format!(
                "on, but {} is not sdc's, so nothing is confined; run `sdc install --confine`",
                kernel::PREFIX_VAR
            ),
        ),
        Ok(()) if settings.is_on("/sandbox/enabled") => (
            Note,
            format!(
                "on: {wall}. Inside Claude Code's own sandbox sdc's state is read-only, so commands are confined but flagged as unrecorded"
            ),
        ),
        Ok(()) => (Good, format!("on: {wall}")),
    }
}
