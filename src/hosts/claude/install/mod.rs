//! sdc in Claude Code: a plugin folder under the user's skills, which the client loads unasked.

mod client;
mod doctor;
mod edits;
mod hooks;
mod plan;
mod plugin;
mod shell_prefix;
mod status_line;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::settings::{self, Settings};
use crate::analysis::Workspace;
use crate::hosts::setup::binaries::{Binaries, HOOK, MAIN};
use crate::hosts::setup::{
    Check, Choices, CommandLink, Folder, Health, Installed, Inventory, Reachable, Setup, Switch, Uninstalled,
};
use crate::{files, kernel};
use client::Client;
use edits::Edits;
use plan::Plan;

/// The plugin's place in the user's configuration folder.
const FOLDER: &str = "skills/sdc";
/// The plugin's folder of programs. The client puts it on the PATH of its shell.
const BIN: &str = "bin";

/// The place of sdc in the user's configuration folder, whether or not it is there yet.
pub struct Installation {
    config_dir: PathBuf,
    folder: Folder,
    settings: PathBuf,
    /// The client to ask for its version, if not the one on PATH.
    client: Option<PathBuf>,
}

/// The value of a settings file's `hooks` key that sends each event of `client` to the program `hook`.
pub fn hook_entries(hook: &Path, client: &Path) -> Result<Value> {
    entries_for(hook, &Client::ask(Some(client)))
}

fn entries_for(hook: &Path, client: &Client) -> Result<Value> {
    let command = hook.to_str().with_context(|| format!("{} is not a UTF-8 path", hook.display()))?;
    Ok(hooks::entries(hooks::known_to(client.at_least()), command))
}

fn without_prefix(error: &anyhow::Error) -> String {
    format!(
        "The settings were left alone ({error:#}), so a script's changes are inferred from when it was called."
    )
}

fn plugin_files() -> Vec<plugin::File> {
    plugin::files(&format!("{BIN}/{HOOK}"))
}

impl Setup for Installation {
    fn install(&self, choices: &Choices) -> Result<Installed> {
        let client = self.able_client()?;
        self.folder.ensure_ours(&["SKILL.md"])?;
        let updated = self.folder.is_installed();
        let mut inventory: Inventory<Edits> = self.folder.inventory();
        // Settings that cannot be edited stand in the way only of what the user asked for by name.
        let can_do_without_prefix =
            choices.shell_prefix == Switch::Unchanged && choices.confinement == Switch::Unchanged;
        let mut notes = Vec::new();
        let mut plan = match self.plan_prefix(choices, &inventory.host) {
            Ok(plan) => plan,
            Err(error) if can_do_without_prefix => {
                notes.push(without_prefix(&error));
                Plan::unchanged(inventory.host.clone())
            }
            Err(error) => return Err(error),
        };
        self.plan_status_line(choices.status_line, &mut plan)?;
        inventory.host = plan.edits.clone();
        let binaries = Binaries::running()?;
        inventory.command = CommandLink::renew(inventory.command.take());

        // Each file is replaced in one step, and after those that it names, so running sessions go on.
        self.folder.begin(&mut inventory)?;
        binaries.copy_to(&self.folder.path.join(BIN))?;
        for file in plugin_files() {
            files::install(&self.folder.path.join(file.path), file.text.as_bytes(), 0o644)?;
        }
        // The link stays when the prefix is turned off, since running sessions go on using it.
        if plan.features.is_some() || self.wrapper().is_symlink() {
            files::link(&self.wrapper(), Path::new(HOOK))?;
        }
        let status_line_needs_saving = plan.changes_status_line && choices.status_line != Switch::Unchanged;
        let can_do_without_saving = can_do_without_prefix && !status_line_needs_saving;
        match self.carry_out(&plan) {
            Ok(changes) => notes.extend(changes),
            Err(error) if can_do_without_saving => notes.push(without_prefix(&error)),
            Err(error) => return Err(error),
        }
        if let Some(link) = &inventory.command {
            link.make(&self.program(MAIN))?;
        }

        notes.extend(binaries.note());
        let command = Reachable::find(&self.program(MAIN), inventory.command.as_ref());
        for finding in [client.finding(), command.finding()] {
            if finding.status != Health::Ok {
                notes.push(finding.detail);
            }
        }
        let plugin = self.folder.path.clone();
        let settings = Settings::read(&self.settings);
        Ok(Installed {
            updated,
            plugin,
            binary: self.program(MAIN),
            hook: self.program(HOOK),
            witnessed: settings.as_ref().is_ok_and(shell_prefix::is_witnessed),
            confined: settings.as_ref().is_ok_and(shell_prefix::is_confined),
            awaits_user: false,
            notes,
        })
    }

    fn uninstall(&self) -> Result<Uninstalled> {
        let inventory: Inventory<Edits> = self.folder.inventory();
        let mut removed = false;
        let mut plan = self.plan_prefix_off(inventory.host.clone())?;
        self.plan_status_line(Switch::Off, &mut plan)?;
        if let Some(settings) = plan.settings {
            self.save(&settings, &plan.edits)?;
            removed = true;
        }
        if self.folder.is_installed() {
            if let Some(link) = &inventory.command {
                link.remove(&self.program(MAIN))?;
            }
            files::remove(&self.wrapper())?;
            self.folder.remove(&inventory, &self.config_dir)?;
            removed = true;
        }
        Ok(Uninstalled { removed, plugin: self.folder.path.clone() })
    }

    fn is_installed(&self) -> bool {
        self.folder.is_installed()
    }

    fn examine(&self, workspace: &Workspace) -> Result<Vec<Check>> {
        doctor::examine(self, workspace)
    }

    fn hook_settings(&self) -> Result<Value> {
        Ok(json!({"hooks": entries_for(Path::new(HOOK), &self.able_client()?)?}))
    }
}

impl Installation {
    pub fn locate(client: Option<PathBuf>) -> Result<Self> {
        let config_dir = settings::config_dir()?;
        let mut files = vec![Path::new(BIN).join(MAIN), Path::new(BIN).join(HOOK)];
        files.extend(plugin_files().into_iter().map(|file| PathBuf::from(file.path)));
        let folder = Folder { path: config_dir.join(FOLDER), files };
        Ok(Self { settings: config_dir.join("settings.json"), config_dir, folder, client })
    }

    fn program(&self, name: &str) -> PathBuf {
        self.folder.path.join(BIN).join(name)
    }

    /// The shell prefix.
    fn wrapper(&self) -> PathBuf {
        kernel::prefix_for(&self.program(HOOK))
    }

    /// The client, unless it is known to be too old.
    fn able_client(&self) -> Result<Client> {
        let client = Client::ask(self.client.as_deref());
        let finding = client.finding();
        if finding.status == Health::Fail {
            bail!("{}", finding.detail);
        }
        Ok(client)
    }
}
