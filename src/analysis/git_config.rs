//! The few settings of git's that sdc needs where it cannot afford to run git.

use std::fs;
use std::path::{Path, PathBuf};

use crate::places;

/// As deep as git follows `[include]`.
const MOST_INCLUDES: usize = 10;

struct Setting {
    section: String,
    key: String,
    value: String,
}

/// Settings in the order in which git reads them. `[includeIf]` is not followed.
#[derive(Default)]
pub struct Config {
    settings: Vec<Setting>,
}

impl Config {
    /// The system's settings, the user's, and those of the repository with this common folder.
    pub fn of(common_dir: Option<&Path>) -> Self {
        let mut files = Vec::new();
        if std::env::var_os("GIT_CONFIG_NOSYSTEM").is_none() {
            files.push(places::from_env("GIT_CONFIG_SYSTEM").unwrap_or_else(|| "/etc/gitconfig".into()));
        }
        match places::from_env("GIT_CONFIG_GLOBAL") {
            Some(file) => files.push(file),
            None => {
                files.extend(users_folder().map(|folder| folder.join("config")));
                files.extend(places::home().map(|home| home.join(".gitconfig")));
            }
        }
        files.extend(common_dir.map(|dir| dir.join("config")));
        let mut config = Self::default();
        for file in files {
            config.read(&file, MOST_INCLUDES);
        }
        config
    }

    pub fn of_repository(common_dir: &Path) -> Self {
        let mut config = Self::default();
        config.read(&common_dir.join("config"), 0);
        config
    }

    /// The value in force. Both names are in lower case.
    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        let last = self.settings.iter().rfind(|setting| setting.section == section && setting.key == key);
        last.map(|setting| &*setting.value)
    }

    pub fn is_on(&self, section: &str, key: &str) -> bool {
        let is_true =
            |value: &str| ["true", "yes", "on", "1"].iter().any(|word| value.eq_ignore_ascii_case(word));
        self.get(section, key).is_some_and(is_true)
    }

    /// The file that `core.KEY` names, or else the one called `usual` in the user's git folder.
    pub fn user_file(&self, key: &str, usual: &str) -> Option<PathBuf> {
        match self.get("core", key) {
            Some(value) => Some(expanded(value)),
            None => Some(users_folder()?.join(usual)),
        }
    }

    fn read(&mut self, file: &Path, includes_left: usize) {
        let Ok(bytes) = fs::read(file) else { return };
        let text = String::from_utf8_lossy(&bytes);
        let mut section = String::new();
        for mut line in text.trim_start_matches('\u{FEFF}').lines().map(str::trim) {
            if let Some((name, rest)) = line.strip_prefix('[').and_then(|header| header.split_once(']')) {
                section = name.trim().to_ascii_lowercase();
                line = rest.trim();
            }
            if !line.starts_with(|first: char| first.is_ascii_alphabetic()) {
                continue;
            }
            let (key, value) = line.split_once('=').unwrap_or((line, "true"));
            let key = key.trim().to_ascii_lowercase();
            let value = unquoted(value);
            if section == "include" && key == "path" && includes_left > 0 {
                self.read(&file.with_file_name("").join(expanded(&value)), includes_left - 1);
            }
            self.settings.push(Setting { section: section.clone(), key, value });
        }
    }
}

/// A value without its quotes, escapes and comment.
fn unquoted(raw: &str) -> String {
    let mut value = String::new();
    let mut is_quoted = false;
    let mut characters = raw.trim().chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' => value.extend(characters.next()),
            '#' | ';' if !is_quoted => return value.trim_end().into(),
            _ => value.push(character),
        }
    }
    value
}

fn expanded(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), places::home()) {
        (Some(below), Some(home)) => home.join(below),
        _ => path.into(),
    }
}

fn users_folder() -> Option<PathBuf> {
    let base = places::from_env("XDG_CONFIG_HOME").or_else(|| Some(places::home()?.join(".config")));
    Some(base?.join("git"))
}
