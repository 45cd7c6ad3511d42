//! Works out what is to become of the user's settings, so that a refusal comes before any change.

use anyhow::{Context, Result};
use serde_json::json;

use super::edits::{Edits, PrefixChoice};
use super::shell_prefix::{self, Displaced, Features};
use super::{Installation, status_line};
use crate::files;
use crate::hosts::claude::settings::Settings;
use crate::hosts::setup::{Choices, Switch};

#[derive(Default)]
pub struct Plan {
    /// The settings as they should be, if that is not as they are.
    pub settings: Option<Settings>,
    /// What differs in them.
    differences: Vec<String>,
    /// What the shell prefix will do, if there is to be one.
    pub features: Option<Features>,
    pub changes_status_line: bool,
    /// All that sdc will have done to the settings, by this plan and earlier ones.
    pub edits: Edits,
}

impl Plan {
    pub fn unchanged(edits: Edits) -> Self {
        Self { edits, ..Self::default() }
    }
}

impl Installation {
    pub(super) fn plan_prefix(&self, choices: &Choices, earlier: &Edits) -> Result<Plan> {
        let prefix = match choices.shell_prefix {
            Switch::On => PrefixChoice::Wanted,
            Switch::Off => PrefixChoice::Declined,
            Switch::Unchanged => earlier.prefix,
        };
        let edits = Edits { prefix, ..earlier.clone() };
        match prefix {
            PrefixChoice::Wanted => self.plan_prefix_on(choices, edits),
            PrefixChoice::Declined => self.plan_prefix_off(edits),
        }
    }

    fn plan_prefix_on(&self, choices: &Choices, mut edits: Edits) -> Result<Plan> {
        let mut settings = Settings::read(&self.settings)?;
        let features = Features::chosen(choices, &settings)?;
        self.remember_if_untouched(&settings, &mut edits);
        if !shell_prefix::is_on(&settings) {
            edits.added_prefix = true;
            edits.had_empty_env = settings.has_empty_env();
        }
        if shell_prefix::foreign(&settings).is_some() {
            edits.added_prefix = false;
        }
        let before = shell_prefix::variables(&settings);
        shell_prefix::turn_on(&mut settings, &self.wrapper(), &features)
            .with_context(|| self.cannot_edit())?;
        let differences = shell_prefix::differences(&before, &shell_prefix::variables(&settings));
        let settings = if differences.is_empty() { None } else { Some(settings) };
        Ok(Plan { settings, differences, features: Some(features), ..Plan::unchanged(edits) })
    }

    /// Plans to take sdc's variables out of the settings, if they have any.
    pub(super) fn plan_prefix_off(&self, edits: Edits) -> Result<Plan> {
        let mut settings = match Settings::read(&self.settings) {
            Ok(settings) if shell_prefix::is_on(&settings) => settings,
            // They may name the wrapper, and without it no shell command would run.
            Err(error) if self.wrapper().is_symlink() => return Err(error),
            _ => return Ok(Plan::unchanged(edits)),
        };
        let before = shell_prefix::variables(&settings);
        let displaced = if edits.added_prefix { Displaced::FromElsewhere } else { Displaced::FromSettings };
        shell_prefix::turn_off(&mut settings, displaced).with_context(|| self.cannot_edit())?;
        if !edits.had_empty_env {
            settings.remove_empty_env();
        }
        let differences = shell_prefix::differences(&before, &shell_prefix::variables(&settings));
        Ok(Plan { settings: Some(settings), differences, ..Plan::unchanged(edits) })
    }

    /// Notes how the file is before sdc's first edit, so that taking out the last leaves no trace.
    pub(super) fn remember_if_untouched(&self, on_disk: &Settings, edits: &mut Edits) {
        if !shell_prefix::is_on(on_disk) && !status_line::is_on(on_disk) {
            edits.made_settings = self.settings.symlink_metadata().is_err();
            edits.layout = Some(on_disk.layout());
        }
    }

    /// Saves the settings, and says what changed in them and what that means.
    pub(super) fn carry_out(&self, plan: &Plan) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if let Some(settings) = &plan.settings {
            self.save(settings, &plan.edits)?;
            if plan.changes_status_line {
                notes.push(status_line::describe(settings, &self.settings));
            }
        }
        if !plan.differences.is_empty() {
            notes
                .push(format!("Changed `env` in {}; `sdc uninstall` puts it back:", self.settings.display()));
            notes.extend(plan.differences.iter().map(|difference| format!("  {difference}")));
        }
        notes.extend(plan.features.iter().flat_map(Features::describe));
        Ok(notes)
    }

    pub(super) fn save(&self, settings: &Settings, edits: &Edits) -> Result<()> {
        if edits.made_settings && settings.value() == json!({}) && !self.settings.is_symlink() {
            return files::remove_with_folders(&self.settings, &self.config_dir);
        }
        files::rewrite(&self.settings, settings.text_as(edits.layout.as_ref()).as_bytes())
    }

    pub(super) fn cannot_edit(&self) -> String {
        format!("cannot edit {}", self.settings.display())
    }
}
