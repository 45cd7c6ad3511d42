//! The setting that puts `sdc status` at the foot of the client.
//!
//! A status line that the user has already goes into sdc's command as an argument. So it is still shown,
//! it can be seen in the settings, and giving it back depends on no other file.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::cst::{CstInputValue, CstObject};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Installation, Plan};
use crate::hosts::claude::settings::Settings;
use crate::hosts::claude::status_line::{AFTER_FLAG, FLAG};
use crate::hosts::setup::Switch;
use crate::hosts::setup::binaries::MAIN;
use crate::hosts::setup::json_file::member;

const KEY: &str = "statusLine";
const COMMAND: &str = "command";
/// Without this the client runs the command only when the conversation moves, and agents in the
/// background do not move it.
const REFRESH: &str = "refreshInterval";
const REFRESH_SECONDS: u32 = 2;
/// The user's own command runs each time too, and may be slow.
const SHARED_REFRESH_SECONDS: u32 = 5;

/// What sdc did besides setting the command.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Added {
    refresh: bool,
}

/// sdc's command, as it stands in the settings.
struct Own {
    earlier: Option<String>,
}

impl Own {
    fn read(command: &str) -> Option<Self> {
        let words = shlex::split(command)?;
        let (program, arguments) = words.split_first()?;
        if !Path::new(program).ends_with(MAIN) {
            return None;
        }
        match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["status", FLAG] => Some(Self { earlier: None }),
            ["status", FLAG, AFTER_FLAG, earlier] => Some(Self { earlier: Some(earlier.into()) }),
            _ => None,
        }
    }

    fn command(&self, sdc: &Path) -> Result<String> {
        let sdc = sdc.to_str().with_context(|| format!("{} is not a UTF-8 path", sdc.display()))?;
        let mut words = vec![sdc, "status", FLAG];
        if let Some(earlier) = &self.earlier {
            words.extend([AFTER_FLAG, earlier]);
        }
        Ok(shlex::try_join(words)?)
    }
}

impl Installation {
    /// Adds to `plan` what is to become of the status line.
    pub(super) fn plan_status_line(&self, choice: Switch, plan: &mut Plan) -> Result<()> {
        let edits = &mut plan.edits;
        let on_disk = match (choice, Settings::read(&self.settings)) {
            (Switch::Unchanged, _) => return Ok(()),
            // Settings that cannot be read matter only if the user's own line may be held in sdc's.
            (Switch::Off, Err(_)) if edits.status_line.is_none() => return Ok(()),
            (_, read) => read?,
        };
        if choice == Switch::On {
            self.remember_if_untouched(&on_disk, edits);
        }
        let was_planned = plan.settings.is_some();
        let mut settings = plan.settings.take().unwrap_or(on_disk);
        let before = settings.value();
        let edited = if choice == Switch::On {
            turn_on(&mut settings, &self.program(MAIN), edits.status_line.get_or_insert_default())
        } else {
            turn_off(&mut settings, edits.status_line.take().unwrap_or_default())
        };
        edited.with_context(|| self.cannot_edit())?;
        plan.changes_status_line = settings.value() != before;
        if was_planned || plan.changes_status_line {
            plan.settings = Some(settings);
        }
        Ok(())
    }
}

fn own(settings: &Settings) -> Option<Own> {
    Own::read(settings.value()[KEY][COMMAND].as_str()?)
}

pub fn is_on(settings: &Settings) -> bool {
    own(settings).is_some()
}

/// Makes `sdc status` the status line. `added` is what an earlier installation did.
fn turn_on(settings: &mut Settings, sdc: &Path, added: &mut Added) -> Result<()> {
    let before = settings.value()[KEY].take();
    let own = match own(settings) {
        Some(own) => own,
        None => {
            *added = Added::default();
            Own { earlier: users_command(&before)? }
        }
    };
    let top = settings.top();
    if before.is_null() {
        set(&top, KEY, CstInputValue::Object(vec![("type".into(), COMMAND.into())]));
    }
    let line = object(&top)?;
    set(&line, COMMAND, own.command(sdc)?.into());
    if member(&line, REFRESH).is_none() {
        let seconds = if own.earlier.is_some() { SHARED_REFRESH_SECONDS } else { REFRESH_SECONDS };
        set(&line, REFRESH, CstInputValue::Number(seconds.to_string()));
        added.refresh = true;
    }
    Ok(())
}

/// Puts the user's status line back, or none. One that they have set since is theirs to keep.
fn turn_off(settings: &mut Settings, added: Added) -> Result<()> {
    let Some(own) = own(settings) else { return Ok(()) };
    let top = settings.top();
    let Some(earlier) = own.earlier else {
        remove(&top, KEY);
        return Ok(());
    };
    let line = object(&top)?;
    set(&line, COMMAND, earlier.into());
    if added.refresh && settings.value()[KEY][REFRESH] == SHARED_REFRESH_SECONDS {
        remove(&line, REFRESH);
    }
    Ok(())
}

/// What the user is told, once the setting has changed.
pub fn describe(settings: &Settings, file: &Path) -> String {
    let file = file.display();
    match own(settings) {
        Some(Own { earlier: None }) => format!("The status line in {file} is now `sdc status`."),
        Some(_) => format!("The status line in {file} now shows `sdc status` beneath your own."),
        None => format!("Took `sdc status` out of the status line in {file}."),
    }
}

fn users_command(setting: &Value) -> Result<Option<String>> {
    if setting.is_null() {
        return Ok(None);
    }
    ensure!(setting["type"] == COMMAND, "`{KEY}` is not of the type \"{COMMAND}\", so sdc could not keep it");
    let Some(command) = setting[COMMAND].as_str() else { bail!("`{KEY}` has no `{COMMAND}`") };
    Ok(Some(command.into()))
}

fn object(top: &CstObject) -> Result<CstObject> {
    member(top, KEY)
        .and_then(|line| line.object_value())
        .with_context(|| format!("`{KEY}` is not a JSON object"))
}

fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match member(object, key) {
        Some(member) => member.set_value(value),
        None => _ = object.append(key, value),
    }
}

fn remove(object: &CstObject, key: &str) {
    if let Some(member) = member(object, key) {
        member.remove();
    }
}
