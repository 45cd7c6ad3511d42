//! sdc in Claude Code: a plugin folder under the user's skills, which the client loads unasked.

mod client;
mod doctor;
mod hooks;
mod plugin;
mod shell_prefix;
mod status_line;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::settings::{self, Settings};
use crate::analysis::Workspace;
use crate::hosts::setup::binaries::{Binaries, HOOK, MAIN};
use crate::hosts::setup::json_file::Layout;
use crate::hosts::setup::{
    Check, Choices, CommandLink, Folder, Health, Installed, Reachable, Receipt, Setup, Switch, Uninstalled,
};
use crate::{files, kernel};
use client::Client;
use shell_prefix::{Displaced, Duties};

/// The plugin's folder of programs. The client puts it on the PATH of its shell.
const BIN: &str = "bin";

/// What an installation did to the user's settings.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Edits {
    /// There was no settings file before.
    made_settings: bool,
    /// The settings had no shell prefix before, so none goes back in.
    added_prefix: bool,
    /// The user wants no shell prefix, which later installations respect.
    declined_prefix: bool,
    /// The status line is sdc's.
    #[serde(skip_serializing_if = "Option::is_none")]
    status_line: Option<status_line::Added>,
    /// How the file was spaced before.
    #[serde(skip_serializing_if = "Option::is_none")]
    layout: Option<Layout>,
}

/// What is to become of the user's settings.
#[derive(Default)]
struct Plan {
    /// The settings as they should be, if that is not as they are.
    settings: Option<Settings>,
    /// What differs in them.
    differences: Vec<String>,
    /// What the shell prefix will do, if there is to be one.
    duties: Option<Duties>,
    changes_status_line: bool,
}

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
        let mut receipt: Receipt<Edits> = self.folder.receipt();
        // Settings that cannot be edited stand in the way only of what the user asked for by name.
        let is_plain = choices.shell_prefix == Switch::Unchanged && choices.confinement == Switch::Unchanged;
        let mut notes = Vec::new();
        let mut plan = match self.plan(choices, &mut receipt.host) {
            Err(error) if is_plain => {
                notes.push(without_prefix(&error));
                Plan::default()
            }
            plan => plan?,
        };
        self.plan_status_line(choices.status_line, &mut plan, &mut receipt.host)?;
        let binaries = Binaries::running()?;
        if receipt.command.is_none() {
            receipt.command = CommandLink::needed();
        }

        // Each file is replaced in one step, and after those that it names, so running sessions go on.
        self.folder.begin(&mut receipt)?;
        binaries.copy_to(&self.folder.path.join(BIN))?;
        for file in plugin_files() {
            files::install(&self.folder.path.join(file.path), file.text.as_bytes(), 0o644)?;
        }
        // The link stays when the prefix is turned off, since running sessions go on using it.
        if plan.duties.is_some() || self.wrapper().is_symlink() {
            files::link(&self.wrapper(), Path::new(HOOK))?;
        }
        match self.carry_out(&plan, &receipt.host) {
            Err(error) if is_plain && !plan.changes_status_line => notes.push(without_prefix(&error)),
            done => notes.extend(done?),
        }
        if let Some(link) = &receipt.command {
            link.make(&self.program(MAIN))?;
        }

        notes.extend(binaries.note());
        let command = Reachable::find(&self.program(MAIN), receipt.command.as_ref());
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
        let mut receipt: Receipt<Edits> = self.folder.receipt();
        let mut removed = false;
        let mut plan = self.plan_removal(&receipt.host)?;
        self.plan_status_line(Switch::Off, &mut plan, &mut receipt.host)?;
        if let Some(settings) = plan.settings {
            self.save(&settings, &receipt.host)?;
            removed = true;
        }
        if self.folder.is_installed() {
            if let Some(link) = &receipt.command {
                link.remove(&self.program(MAIN))?;
            }
            files::remove(&self.wrapper())?;
            self.folder.remove(&receipt, &self.config_dir)?;
            removed = true;
        }
        Ok(Uninstalled { removed, plugin: self.folder.path.clone() })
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
        let folder = Folder { path: config_dir.join("skills/sdc"), files };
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

    fn plan(&self, choices: &Choices, edits: &mut Edits) -> Result<Plan> {
        edits.declined_prefix = !choices.shell_prefix.or(!edits.declined_prefix);
        if edits.declined_prefix {
            return self.plan_removal(edits);
        }
        let mut settings = Settings::read(&self.settings)?;
        let duties = Duties::chosen(choices, &settings)?;
        self.remember_if_untouched(&settings, edits);
        if !shell_prefix::is_on(&settings) {
            edits.added_prefix = true;
        }
        if shell_prefix::foreign(&settings).is_some() {
            edits.added_prefix = false;
        }
        let before = shell_prefix::variables(&settings);
        shell_prefix::turn_on(&mut settings, &self.wrapper(), &duties).with_context(|| self.cannot_edit())?;
        let differences = shell_prefix::differences(&before, &shell_prefix::variables(&settings));
        let settings = if differences.is_empty() { None } else { Some(settings) };
        Ok(Plan { settings, differences, duties: Some(duties), ..Plan::default() })
    }

    /// Notes how the file is before sdc's first edit, so that taking out the last leaves no trace.
    fn remember_if_untouched(&self, on_disk: &Settings, edits: &mut Edits) {
        if !shell_prefix::is_on(on_disk) && !status_line::is_on(on_disk) {
            edits.made_settings = self.settings.symlink_metadata().is_err();
            edits.layout = Some(on_disk.layout());
        }
    }

    /// Plans to take sdc's variables out of the settings, if they have any.
    fn plan_removal(&self, edits: &Edits) -> Result<Plan> {
        let mut settings = match Settings::read(&self.settings) {
            Ok(settings) if shell_prefix::is_on(&settings) => settings,
            // They may name the wrapper, and without it no shell command would run.
            Err(error) if self.wrapper().is_symlink() => return Err(error),
            _ => return Ok(Plan::default()),
        };
        let before = shell_prefix::variables(&settings);
        let displaced = if edits.added_prefix { Displaced::FromElsewhere } else { Displaced::FromSettings };
        shell_prefix::turn_off(&mut settings, displaced).with_context(|| self.cannot_edit())?;
        let differences = shell_prefix::differences(&before, &shell_prefix::variables(&settings));
        Ok(Plan { settings: Some(settings), differences, ..Plan::default() })
    }

    /// Saves the settings, and says what changed in them and what that means.
    fn carry_out(&self, plan: &Plan, edits: &Edits) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if let Some(settings) = &plan.settings {
            self.save(settings, edits)?;
            if plan.changes_status_line {
                notes.push(status_line::describe(settings, &self.settings));
            }
        }
        if !plan.differences.is_empty() {
            notes
                .push(format!("Changed `env` in {}; `sdc uninstall` puts it back:", self.settings.display()));
            notes.extend(plan.differences.iter().map(|difference| format!("  {difference}")));
        }
        notes.extend(plan.duties.iter().flat_map(Duties::describe));
        Ok(notes)
    }

    fn save(&self, settings: &Settings, edits: &Edits) -> Result<()> {
        if edits.made_settings && settings.value() == json!({}) && !self.settings.is_symlink() {
            return files::remove_with_folders(&self.settings, &self.config_dir);
        }
        files::rewrite(&self.settings, settings.text_as(edits.layout.as_ref()).as_bytes())
    }

    fn cannot_edit(&self) -> String {
        format!("cannot edit {}", self.settings.display())
    }
}
