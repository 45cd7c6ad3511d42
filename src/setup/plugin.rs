//! The plugin's files, carried in the binary.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

/// Where an installed plugin keeps its copy of sdc.
pub const BINARY: &str = "bin/sdc";

/// Where a plugin lists its hooks.
pub const HOOKS: &str = "hooks/hooks.json";

macro_rules! embed {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../plugin/", $path)))),*] };
}

/// Each file of plugin/ that is installed as it stands. The manifest is last, so that the client never
/// loads half a plugin.
const VERBATIM: &[(&str, &str)] =
    embed!["skills/comply/SKILL.md", "skills/delegation/SKILL.md", ".claude-plugin/plugin.json"];

/// The text files of an installed plugin, by path, in the order to write them.
pub fn files() -> Result<Vec<(&'static str, String)>> {
    // The marketplace's copy goes through a script that looks for a binary. This one has its own.
    let hooks = json!({"hooks": hook_entries(&Path::new("${CLAUDE_PLUGIN_ROOT}").join(BINARY))?});
    let verbatim = VERBATIM.iter().map(|(path, text)| (*path, (*text).to_owned()));
    Ok([(HOOKS, format!("{hooks:#}\n"))].into_iter().chain(verbatim).collect())
}

/// The value of a settings file's `hooks` key that sends every event to `binary`, with no shell.
pub fn hook_entries(binary: &Path) -> Result<Value> {
    let command = binary.to_str().with_context(|| format!("{} is not a UTF-8 path", binary.display()))?;
    let mut file: Value = serde_json::from_str(include_str!("../../plugin/hooks/hooks.json"))?;
    let mut events = file.get_mut("hooks").map(Value::take).context("the plugin has no hooks")?;
    for event in events.as_object_mut().into_iter().flat_map(|events| events.values_mut()) {
        *event.pointer_mut("/0/hooks/0/command").context("a hook has no command")? = command.into();
    }
    Ok(events)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_file_of_the_plugin_is_embedded() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("plugin");
        let entries = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
        let on_disk: BTreeSet<_> = entries
            .filter(|entry| !entry.file_type().is_dir())
            .map(|entry| entry.path().strip_prefix(&root).unwrap().to_str().unwrap().to_owned())
            .collect();
        let embedded = files().unwrap().into_iter().map(|(path, _)| path);
        assert_eq!(on_disk, embedded.chain(["scripts/launch"]).map(str::to_owned).collect());
    }

    #[test]
    fn the_manifest_comes_last_and_has_the_version_of_the_crate() {
        let (path, text) = files().unwrap().pop().unwrap();
        assert_eq!(path, ".claude-plugin/plugin.json");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["version"], env!("CARGO_PKG_VERSION"));
    }

    #[test]
    fn the_settings_fragment_has_the_hooks_of_the_plugin() {
        let fragment: Value = serde_json::from_str(include_str!("../../hooks/settings.json")).unwrap();
        assert_eq!(fragment, json!({"hooks": hook_entries(Path::new("sdc")).unwrap()}));
    }
}
