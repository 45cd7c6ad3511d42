//! Finds out whether contracts will hold in Claude Code.

mod binding;
mod installed;
mod kernel;

use std::collections::HashSet;

use anyhow::Result;
use serde_json::Value;

use super::client::Client;
use super::{Edits, Installation, status_line};
use crate::analysis::Workspace;
use crate::analysis::resolve::resolve;
use crate::hosts::claude::settings::{self, Settings};
use crate::hosts::setup::binaries::MAIN;
use crate::hosts::setup::{Check, Finding, Reachable, checks};
use crate::journal::store::Store;

/// The settings files that apply, each overriding those before it.
struct Layered(Vec<Value>);

impl Layered {
    fn get(&self, pointer: &str) -> Option<&Value> {
        self.0.iter().rev().find_map(|file| file.pointer(pointer))
    }

    /// A variable as a session would have it.
    fn env(&self, name: &str) -> Option<String> {
        match self.get(&format!("/env/{name}")) {
            Some(Value::String(value)) => Some(value.clone()),
            _ => std::env::var(name).ok(),
        }
    }

    fn is_on(&self, pointer: &str) -> bool {
        self.get(pointer) == Some(&Value::Bool(true))
    }
}

pub fn examine(installation: &Installation, workspace: &Workspace) -> Result<Vec<Check>> {
    let mut found = Vec::new();
    let mut settings = Layered(Vec::new());
    let mut seen = HashSet::new();
    for file in settings::files(&installation.config_dir, workspace.root()) {
        // In the home folder, the project's settings are the user's.
        if !seen.insert(resolve(&file)) {
            continue;
        }
        match Settings::read(&file) {
            Ok(layer) => settings.0.push(layer.value()),
            Err(error) => found.push(Finding::fail(format!("{error:#}")).named("settings")),
        }
    }
    let client = Client::ask(installation.client.as_deref());
    found.push(installed::check(installation, &settings, &client).named(Check::INSTALLED));
    found.push(client.finding().named("client"));
    if installation.folder.is_installed() {
        let link = installation.folder.inventory::<Edits>().command;
        found.push(Reachable::find(&installation.program(MAIN), link.as_ref()).finding().named("command"));
    }
    found.extend(dead_status_line(&settings).map(|finding| finding.named("status")));
    let store = Store::locate()?;
    let sessions = checks::recent_sessions(&store);
    let layers = crate::kernel::layers();
    found.extend([
        checks::state(&store).named("state"),
        checks::policy(workspace).named("policy"),
        checks::has_run(&sessions, "Claude Code").named("hook"),
        binding::check(&sessions, &installation.config_dir).named("binding"),
        checks::changes().named("changes"),
        kernel::evidence(&settings, &layers).named("evidence"),
        kernel::confinement(&settings, &layers).named("kernel"),
    ]);
    Ok(found)
}

fn dead_status_line(settings: &Layered) -> Option<Finding> {
    let program = status_line::missing_program(settings.get("/statusLine/command")?.as_str()?)?;
    Some(Finding::note(format!(
        "`statusLine` runs {}, which is gone, so the line is blank; `sdc install` mends it in your own settings",
        program.display()
    )))
}
