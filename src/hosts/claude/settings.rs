//! The client's configuration folder and settings files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jsonc_parser::cst::CstInputValue;

use crate::hosts::setup::json_file::{JsonFile, member};
use crate::places;

/// The user's configuration folder: `$CLAUDE_CONFIG_DIR`, or `~/.claude`.
pub fn config_dir() -> Result<PathBuf> {
    places::claude_config().context("neither CLAUDE_CONFIG_DIR nor HOME is set")
}

/// The settings files that a session started in `project` reads, each overriding those before it.
pub fn files(config_dir: &Path, project: &Path) -> [PathBuf; 4] {
    let managed = if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode"
    } else {
        "/etc/claude-code"
    };
    [
        config_dir.join("settings.json"),
        project.join(".claude/settings.json"),
        project.join(".claude/settings.local.json"),
        Path::new(managed).join("managed-settings.json"),
    ]
}

/// A settings file.
pub type Settings = JsonFile;

impl Settings {
    /// The value of a variable under `env`.
    pub fn env(&self, name: &str) -> Option<String> {
        self.value()["env"][name].as_str().map(str::to_owned)
    }

    /// Sets a variable under `env`.
    pub fn set_env(&mut self, name: &str, value: &str) -> Result<()> {
        let top = self.top();
        let env = member(&top, "env").unwrap_or_else(|| top.append("env", CstInputValue::Object(Vec::new())));
        let variables = env.object_value().context("`env` is not a JSON object")?;
        match member(&variables, name) {
            Some(variable) => variable.set_value(value.into()),
            None => _ = variables.append(name, value.into()),
        }
        Ok(())
    }

    /// Removes a variable under `env`.
    pub fn remove_env(&mut self, name: &str) -> Result<()> {
        let Some(env) = member(&self.top(), "env") else { return Ok(()) };
        let variables = env.object_value().context("`env` is not a JSON object")?;
        while let Some(variable) = member(&variables, name) {
            variable.remove();
        }
        Ok(())
    }

    pub fn has_empty_env(&self) -> bool {
        self.value()["env"].as_object().is_some_and(|variables| variables.is_empty())
    }

    /// Removes `env` itself, if it holds nothing.
    pub fn remove_empty_env(&mut self) {
        if self.has_empty_env()
            && let Some(env) = member(&self.top(), "env")
        {
            env.remove();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[track_caller]
    fn leaves_no_trace(before: &str) {
        let mut settings = Settings::parse(before.into()).unwrap();
        let layout = settings.layout();
        settings.set_env("K", "a \"v\\").unwrap();
        let mut settings = Settings::parse(settings.text().into()).unwrap();
        assert_eq!(settings.env("K").unwrap(), "a \"v\\");
        assert_eq!(layout.restore(&settings.text()), None);
        settings.remove_env("K").unwrap();
        settings.remove_empty_env();
        assert_eq!(layout.restore(&settings.text()).unwrap(), before);
    }

    #[test]
    fn a_new_variable_follows_the_layout() {
        let mut settings = Settings::parse("\u{FEFF}{\r\n\t\"a\": 1.50\r\n}".into()).unwrap();
        settings.set_env("K", "v").unwrap();
        assert_eq!(
            settings.text(),
            "\u{FEFF}{\r\n\t\"a\": 1.50,\r\n\t\"env\": {\r\n\t\t\"K\": \"v\"\r\n\t}\r\n}"
        );
    }

    #[test]
    fn a_variable_that_comes_and_goes_leaves_no_trace() {
        leaves_no_trace("{}\n");
        leaves_no_trace(r#"{"z":1.50,"env":{"é":"\u00e9 x"},"a":1e3}"#);
        leaves_no_trace("\u{FEFF}{\r\n\t\"a\": 1\r\n}");
        leaves_no_trace(r#" {"env":{"A":"1"},"env":{"B":"2"}} "#);
    }

    #[track_caller]
    fn removes(before: &str, after: &str) {
        let mut settings = Settings::parse(before.into()).unwrap();
        settings.remove_env("K").unwrap();
        assert_eq!(settings.value(), serde_json::from_str::<Value>(after).unwrap());
    }

    #[test]
    fn a_variable_goes_from_any_place() {
        removes(r#"{"env":{"K":"v", "A":"1"}}"#, r#"{"env":{"A":"1"}}"#);
        removes(r#"{"env":{"A":"1", "\u004b":"v", "B":"2", "K":"w"}}"#, r#"{"env":{"A":"1", "B":"2"}}"#);
        removes(r#"{"env":{"K":"v"}, "a":{"K":1}}"#, r#"{"env":{}, "a":{"K":1}}"#);
        removes(r#"{"env":{}}"#, r#"{"env":{}}"#);
    }

    #[test]
    fn what_cannot_be_edited_safely_is_refused() {
        let error = |text: &str| {
            format!("{:#}", Settings::parse(text.into()).and_then(|mut s| s.set_env("K", "v")).unwrap_err())
        };
        assert!(error("{\n\"a\": 1,\n}").contains("line 3"));
        assert!(error("[]").contains("top level"));
        assert!(error(r#"{"env": []}"#).contains("`env` is not"));
        assert!(error("{\0}\0").contains("UTF-8"));
    }
}
