//! The text files of the plugin.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::client::OLDEST;
use super::hooks::{self, EVENTS};

/// Where a plugin says what it is.
pub const MANIFEST: &str = ".claude-plugin/plugin.json";
/// The hooks file that the client loads unasked. The manifest names any others.
const USUAL_HOOKS: &str = "hooks/hooks.json";
const CODEX_HOOKS: &str = "hooks/codex.json";

macro_rules! embed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin/", $path)))),*]
    };
}

/// Each file of plugin/ that is installed as it stands.
const VERBATIM: &[(&str, &str)] =
    embed!["skills/audit/SKILL.md", "skills/comply/SKILL.md", "skills/delegation/SKILL.md"];

/// A file, with its path in the plugin.
pub struct File {
    pub path: String,
    pub text: String,
}

impl File {
    fn json(path: &str, value: &Value) -> Self {
        Self { path: path.into(), text: format!("{value:#}\n") }
    }
}

/// The files of a plugin whose hook is the program at `hook` inside it, in the order to write them.
/// The manifest is last, so that the client never loads half a plugin.
pub fn files(hook: &str) -> Vec<File> {
    let command = format!("${{CLAUDE_PLUGIN_ROOT}}/{hook}");
    let mut files = Vec::new();
    let mut newer_hooks = Vec::new();
    for version in EVENTS.iter().map(|event| event.since).collect::<BTreeSet<_>>() {
        let mut path = USUAL_HOOKS.to_owned();
        if version > OLDEST {
            path = format!("hooks/since-{version}.json");
            newer_hooks.push(format!("./{path}"));
        }
        let events = EVENTS.iter().filter(|event| event.since == version);
        files.push(File::json(&path, &json!({"hooks": hooks::entries(events, &command)})));
    }
    for (path, text) in VERBATIM {
        files.push(File { path: (*path).into(), text: (*text).into() });
    }
    // Codex loads this plugin too, by a manifest of its own. There the hook only says how to install sdc.
    let at_start = EVENTS.iter().filter(|event| event.name == "SessionStart");
    files.push(File::json(CODEX_HOOKS, &json!({"hooks": hooks::entries(at_start, &command)})));
    let for_codex =
        json!({"name": "sdc", "version": env!("CARGO_PKG_VERSION"), "hooks": format!("./{CODEX_HOOKS}")});
    files.push(File::json(".codex-plugin/plugin.json", &for_codex));
    let manifest = json!({
        "name": "sdc",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Holds subagents to signed contracts, and records what each one changed",
        "author": {"name": "The sdc authors"},
        "license": "MIT",
        "keywords": ["subagents", "contracts", "audit", "hooks"],
        "hooks": newer_hooks,
    });
    files.push(File::json(MANIFEST, &manifest));
    files
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    use super::*;
    use crate::hosts::setup::binaries::HOOK;

    /// The marketplace's copy has no binary, and goes through a script that looks for one.
    const LAUNCHER: &str = "scripts/launch";

    fn source(relative: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
    }

    #[track_caller]
    fn is_committed(file: &File, folder: &str) {
        let path = source(folder).join(&file.path);
        if std::env::var_os("SDC_BLESS").is_some() {
            fs::write(&path, &file.text).unwrap();
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), file.text, "{path:?} is stale; set SDC_BLESS=1");
    }

    #[test]
    fn the_marketplace_has_the_same_plugin_but_for_its_hook() {
        let mut expected = BTreeSet::from([source("plugin").join(LAUNCHER)]);
        for file in files(LAUNCHER) {
            is_committed(&file, "plugin");
            expected.insert(source("plugin").join(file.path));
        }
        let entries = walkdir::WalkDir::new(source("plugin")).into_iter().map(Result::unwrap);
        let on_disk = entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| entry.into_path());
        assert_eq!(on_disk.collect::<BTreeSet<_>>(), expected);
    }

    #[test]
    fn the_settings_fragment_names_no_event_that_the_oldest_client_lacks() {
        let fragment = json!({"hooks": hooks::entries(hooks::known_to(OLDEST), HOOK)});
        is_committed(&File::json("settings.json", &fragment), "hooks");
    }
}
