//! sdc in Codex: copies of the programs in its folder, and an entry for each event in its `hooks.json`.

mod hooks;
mod trust;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::CODEX;
use crate::analysis::Workspace;
use crate::hosts::setup::binaries::HOOK;
use crate::hosts::setup::json_file::{JsonFile, Layout};
use crate::hosts::setup::{
    Check, Choices, Finding, Health, Installed, Inventory, Programs, Setup, Switch, Uninstalled,
};
use crate::{files, places};

const NO_SHELL_SETTING: &str =
    "Codex has no setting that wraps its shell, so its commands cannot be witnessed or confined";

/// How `hooks.json` was before sdc was in it.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Before {
    /// None if there was no file.
    layout: Option<Layout>,
    /// The members that were there, as JSON pointers. Those stay when they are empty again.
    members: Vec<String>,
}

pub struct Installation {
    home: PathBuf,
    programs: Programs,
}

/// Whether Codex's own installation is there.
pub fn is_installed() -> bool {
    Installation::locate().is_ok_and(|installation| installation.is_installed())
}

impl Installation {
    pub fn locate() -> Result<Self> {
        let home = places::codex_home().context("cannot find Codex's folder: set HOME or CODEX_HOME")?;
        Ok(Self { programs: Programs::inside(&home, []), home })
    }

    fn hooks_file(&self) -> PathBuf {
        self.home.join("hooks.json")
    }

    /// Whether Codex will send each event to the installed hook.
    fn trust(&self) -> Finding {
        let found = hooks::command(&self.programs.hook())
            .and_then(|command| trust::finding(&self.hooks_file(), &self.home.join("config.toml"), &command));
        found.unwrap_or_else(|error| Finding::fail(format!("{error:#}")))
    }

    fn cannot_edit(&self) -> String {
        format!("cannot edit {}", self.hooks_file().display())
    }
}

impl Setup for Installation {
    fn install(&self, choices: &Choices) -> Result<Installed> {
        ensure!(choices.confinement != Switch::On && choices.witness != Switch::On, NO_SHELL_SETTING);
        let folder = &self.programs.folder;
        folder.ensure_ours(&[])?;
        let updated = folder.is_installed();
        let path = self.hooks_file();
        let mut file = hooks::read_as_codex(&path)?;
        let mut inventory: Inventory<Before> = folder.inventory();
        if !hooks::has_any(&file.value()) {
            let layout = if path.symlink_metadata().is_ok() { Some(file.layout()) } else { None };
            inventory.host = Before { layout, members: hooks::members(&file.value()) };
        }
        hooks::add(&mut file, &hooks::command(&self.programs.hook())?).with_context(|| self.cannot_edit())?;

        let mut notes = self.programs.install(&mut inventory)?;
        files::rewrite(&path, file.text().as_bytes())?;
        let trust = self.trust();
        if trust.status != Health::Ok {
            notes.push(format!("One step is left: {}.", trust.detail));
        }
        Ok(Installed {
            updated,
            plugin: folder.path.clone(),
            binary: self.programs.main(),
            hook: self.programs.hook(),
            witnessed: false,
            confined: false,
            awaits_user: trust.status != Health::Ok,
            notes,
        })
    }

    fn uninstall(&self) -> Result<Uninstalled> {
        let folder = &self.programs.folder;
        let inventory: Inventory<Before> = folder.inventory();
        let path = self.hooks_file();
        // Entries that were left without their program would block every call, so they go first.
        let mut file = JsonFile::read(&path)?;
        let has_entries = hooks::has_any(&file.value());
        if has_entries {
            hooks::remove(&mut file, &inventory.host.members);
            match &inventory.host.layout {
                None if file.value() == json!({}) && !path.is_symlink() => files::remove(&path)?,
                layout => files::rewrite(&path, file.text_as(layout.as_ref()).as_bytes())?,
            }
        }
        let has_programs = folder.is_installed();
        if has_programs {
            self.programs.uninstall(&inventory)?;
        }
        Ok(Uninstalled { removed: has_entries || has_programs, plugin: folder.path.clone() })
    }

    fn is_installed(&self) -> bool {
        self.programs.folder.is_installed()
    }

    fn examine(&self, workspace: &Workspace) -> Result<Vec<Check>> {
        let mut found = vec![self.programs.finding(&CODEX).named(Check::INSTALLED)];
        if self.programs.folder.is_installed() {
            found.push(self.trust().named("trust"));
        }
        found.extend(self.programs.checks(&CODEX, workspace)?);
        found.push(Finding::note(format!("{NO_SHELL_SETTING}; changes are inferred")).named("kernel"));
        Ok(found)
    }

    fn hook_settings(&self) -> Result<Value> {
        Ok(json!({"hooks": hooks::entries(&hooks::command(HOOK.as_ref())?)}))
    }
}
