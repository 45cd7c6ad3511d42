//! The setting that puts `sdc status` at the foot of the client.
//!
//! A status line that the user has already goes into sdc's command as an argument. So it is still shown,
//! it can be seen in the settings, and giving it back depends on no other file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::cst::{CstInputValue, CstObject};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{BIN, FOLDER, Installation, Plan};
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
    program: PathBuf,
    earlier: Option<String>,
}

impl Own {
    fn read(command: &str) -> Option<Self> {
        let words = shlex::split(command)?;
        let (program, arguments) = words.split_first()?;
        let program = PathBuf::from(program);
        if !program.ends_with(MAIN) {
            return None;
        }
        match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["status", FLAG] => Some(Self { program, earlier: None }),
            ["status", FLAG, AFTER_FLAG, earlier] => Some(Self { program, earlier: Some(earlier.into()) }),
            _ => None,
        }
    }

    /// Whether its program is gone. One that is named without a folder is the shell's to find.
    fn is_dead(&self) -> bool {
        self.program.is_absolute() && !self.program.exists()
    }

    /// Whether an installation wrote it, here or in a home that has since been moved or copied.
    fn was_installed(&self) -> bool {
        self.program.is_absolute() && self.program.ends_with(Path::new(FOLDER).join(BIN).join(MAIN))
    }

    fn command(&self) -> Result<String> {
        let sdc = &self.program;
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
            (Switch::Unchanged, Err(_)) => return Ok(()),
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
        let sdc = self.program(MAIN);
        let edited = match choice {
            Switch::On => turn_on(&mut settings, &sdc, edits.status_line.get_or_insert_default()),
            Switch::Off => turn_off(&mut settings, edits.status_line.take().unwrap_or_default()),
            Switch::Unchanged => repoint(&mut settings, &sdc),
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
        Some(own) => Own { program: sdc.into(), ..own },
        None => {
            *added = Added::default();
            Own { program: sdc.into(), earlier: users_command(&before)? }
        }
    };
    let top = settings.top();
    if before.is_null() {
        set(&top, KEY, CstInputValue::Object(vec![("type".into(), COMMAND.into())]));
    }
    let line = object(&top)?;
    set(&line, COMMAND, own.command()?.into());
    if member(&line, REFRESH).is_none() {
        let seconds = if own.earlier.is_some() { SHARED_REFRESH_SECONDS } else { REFRESH_SECONDS };
        set(&line, REFRESH, CstInputValue::Number(seconds.to_string()));
        added.refresh = true;
    }
    Ok(())
}

/// Points sdc's command at `sdc`, if it is left over from another place. The user's own line depends on that too.
fn repoint(settings: &mut Settings, sdc: &Path) -> Result<()> {
    let Some(own) = own(settings) else { return Ok(()) };
    if own.program != sdc && (own.is_dead() || own.was_installed()) {
        let mended = Own { program: sdc.into(), ..own };
        set(&object(&settings.top())?, COMMAND, mended.command()?.into());
    }
    Ok(())
}

/// The program that sdc's status line `command` names, if that is gone.
pub fn missing_program(command: &str) -> Option<PathBuf> {
    Own::read(command).filter(Own::is_dead).map(|own| own.program)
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
        Some(Own { earlier: None, .. }) => format!("The status line in {file} is now `sdc status`."),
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
