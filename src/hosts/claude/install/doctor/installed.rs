//! Whether the client will run the hook, by any of the ways of installing it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::super::client::Client;
use super::super::{Installation, hooks, plugin};
use super::Layered;
use crate::hosts::setup::binaries::{self, HOOK, MAIN};
use crate::hosts::setup::{Finding, Version};

/// The name that `enabledPlugins` has for the folder that `sdc install` writes.
const INSTALLED_PLUGIN: &str = "sdc@skills-dir";

pub fn check(installation: &Installation, settings: &Layered, client: &Client) -> Finding {
    if settings.is_on("/disableAllHooks") {
        return Finding::fail("`disableAllHooks` is set in Claude Code's settings, so sdc never runs");
    }
    if settings.env("SDC_DISABLE").as_deref() == Some("1") {
        return Finding::fail("SDC_DISABLE=1 turns the hook off");
    }
    let mut plugins = plugin_switches(settings);
    let is_switched_off = plugins.remove(INSTALLED_PLUGIN) == Some(false);
    if installation.folder.is_installed() && !is_switched_off {
        return in_folder(installation);
    }
    if let Some((name, _)) = plugins.iter().find(|(_, on)| **on) {
        return from_marketplace(name, &installation.config_dir);
    }
    if is_sent_by_hand(settings, "PreToolUse") {
        return by_hand(settings, client);
    }
    if is_switched_off || !plugins.is_empty() {
        return Finding::fail("the plugin is disabled in `enabledPlugins`");
    }
    Finding::fail("not installed; run `sdc install`")
}

/// Whether each plugin of sdc's that the settings name is on.
fn plugin_switches(settings: &Layered) -> BTreeMap<&str, bool> {
    let mut switches = BTreeMap::new();
    for file in &settings.0 {
        for (name, on) in file["enabledPlugins"].as_object().into_iter().flatten() {
            if name.starts_with("sdc@") {
                switches.insert(name.as_str(), *on != false);
            }
        }
    }
    switches
}

fn in_folder(installation: &Installation) -> Finding {
    let folder = &installation.folder;
    let place = folder.path.display();
    for file in folder.inventory::<super::Edits>().files {
        if !folder.path.join(&file).is_file() {
            return Finding::fail(format!("{} is missing from {place}; run `sdc install`", file.display()));
        }
    }
    let own = Version::own();
    match version_in(&read_json(&folder.path.join(plugin::MANIFEST))) {
        None => Finding::fail(format!("{} in {place} is damaged; run `sdc install`", plugin::MANIFEST)),
        Some(installed) if installed < own => Finding::note(format!(
            "sdc {installed} in {place} is older than this sdc, {own}; `sdc install` updates it"
        )),
        Some(installed) if installed > own => {
            Finding::note(format!("sdc {installed} in {place} is newer than this sdc, {own}"))
        }
        Some(_) if !binaries::is_this_build(&installation.program(HOOK)) => Finding::note(format!(
            "the hook in {place} is another build than this one; `sdc install` updates it"
        )),
        Some(_) => Finding::ok(format!("sdc {own} in {place}")),
    }
}

fn from_marketplace(name: &str, config_dir: &Path) -> Finding {
    let register = read_json(&config_dir.join("plugins/installed_plugins.json"));
    let copies = register["plugins"][name].as_array().into_iter().flatten();
    let own = Version::own();
    match copies.filter_map(version_in).min() {
        Some(installed) if installed < own => Finding::note(format!(
            "the plugin {name} is version {installed}, older than this sdc, {own}; run `claude plugin update {name}`"
        )),
        _ => Finding::ok(format!("as a marketplace plugin, {name}")),
    }
}

fn by_hand(settings: &Layered, client: &Client) -> Finding {
    let events = hooks::known_to(client.at_least()).map(|event| event.name);
    let unsent: Vec<_> = events.filter(|event| !is_sent_by_hand(settings, event)).collect();
    if unsent.is_empty() {
        return Finding::ok("as hooks in Claude Code's settings");
    }
    Finding::note(format!(
        "as hooks in Claude Code's settings, but sdc does not see {}; `sdc install --print-hooks` has them all",
        unsent.join(", ")
    ))
}

/// Whether a hook in the settings sends `event` to sdc.
fn is_sent_by_hand(settings: &Layered, event: &str) -> bool {
    let groups = settings.0.iter().filter_map(|file| file["hooks"][event].as_array()).flatten();
    let hooks = groups.filter_map(|group| group["hooks"].as_array()).flatten();
    let mut words =
        hooks.filter_map(|hook| hook["command"].as_str()).flat_map(|line| line.split([' ', '"', '\'']));
    words.any(|word| Path::new(word).file_name().is_some_and(|name| name == MAIN || name == HOOK))
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default()
}

fn version_in(object: &Value) -> Option<Version> {
    Version::first_in(object["version"].as_str()?)
}
