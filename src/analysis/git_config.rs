//! The few settings of git's that sdc needs where it cannot afford to run git.

use std::fs;
use std::path::{Path, PathBuf};

use super::repository::GitDirs;
use crate::places;

/// As deep as git follows `[include]`.
const MOST_INCLUDES: usize = 10;

struct Setting {
    section: String,
    key: String,
    value: String,
    reach: Reach,
}

/// Whether a file's settings hold for certain. sdc does not work out the conditions of `[includeIf]`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Always,
    Perhaps,
}

/// Settings in the order in which git reads them.
#[derive(Default)]
pub struct Config {
    settings: Vec<Setting>,
    files: Vec<PathBuf>,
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
            config.read(&file, MOST_INCLUDES, Reach::Always);
        }
        config
    }

    /// All that holds in one checkout: also its own file, and the settings in the environment.
    pub fn of_checkout(dirs: &GitDirs) -> Self {
        let mut config = Self::of(Some(&dirs.common));
        if config.is_on("extensions", "worktreeconfig") {
            config.read(&dirs.own.join("config.worktree"), MOST_INCLUDES, Reach::Always);
        }
        let variable = |name: String| std::env::var(name).ok();
        let count = variable("GIT_CONFIG_COUNT".into()).and_then(|count| count.parse().ok()).unwrap_or(0_u16);
        for number in 0..count {
            let name = variable(format!("GIT_CONFIG_KEY_{number}")).unwrap_or_default().to_ascii_lowercase();
            let value = variable(format!("GIT_CONFIG_VALUE_{number}")).unwrap_or_default();
            if let Some((section, key)) = name.rsplit_once('.') {
                config.settings.push(Setting {
                    section: section.into(),
                    key: key.into(),
                    value,
                    reach: Reach::Always,
                });
            }
        }
        config
    }

    pub fn of_repository(common_dir: &Path) -> Self {
        let mut config = Self::default();
        config.read(&common_dir.join("config"), 0, Reach::Always);
        config
    }

    /// The value in force. Both names are in lower case, and `[branch "main"]` is the section `branch.main`.
    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        let last = self.named(section, key).rfind(|setting| setting.reach == Reach::Always);
        last.map(|setting| &*setting.value)
    }

    /// Every path that the key is set to in any file, whichever of them is in force.
    pub fn possible_paths(&self, section: &str, key: &str) -> Vec<PathBuf> {
        self.named(section, key).map(|setting| expanded(&setting.value)).collect()
    }

    /// The path in force, which is `usual` if the key is not set, and those that a condition may put in its place.
    pub fn paths_that_may_hold(&self, section: &str, key: &str, usual: PathBuf) -> Vec<PathBuf> {
        let mut paths = vec![usual];
        for setting in self.named(section, key) {
            if setting.reach == Reach::Always {
                paths.clear();
            }
            paths.push(expanded(&setting.value));
        }
        paths
    }

    /// Every value of `key` in a subsection of `section`, whichever of them are in force.
    pub fn in_subsections<'a>(&'a self, section: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
        let is_below = move |name: &str| name.split_once('.').is_some_and(|(first, _)| first == section);
        let found =
            self.settings.iter().filter(move |setting| setting.key == key && is_below(&setting.section));
        found.map(|setting| setting.value.as_str())
    }

    /// The files that git may read its settings from, whether they exist or not.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn named<'a>(&'a self, section: &str, key: &str) -> impl DoubleEndedIterator<Item = &'a Setting> {
        self.settings.iter().filter(move |setting| setting.section == section && setting.key == key)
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

    fn read(&mut self, file: &Path, includes_left: usize, reach: Reach) {
        self.files.push(file.into());
        let Ok(bytes) = fs::read(file) else { return };
        let text = String::from_utf8_lossy(&bytes);
        let mut section = String::new();
        for mut line in text.trim_start_matches('\u{FEFF}').lines().map(str::trim) {
            if let Some((name, rest)) = line.strip_prefix('[').and_then(|header| header.split_once(']')) {
                section = match name.trim().split_once(char::is_whitespace) {
                    Some((name, subsection)) => format!("{name}.{}", unquoted(subsection)),
                    None => name.trim().into(),
                };
                section.make_ascii_lowercase();
                line = rest.trim();
            }
            if !line.starts_with(|first: char| first.is_ascii_alphabetic()) {
                continue;
            }
            let (key, value) = line.split_once('=').unwrap_or((line, "true"));
            let key = key.trim().to_ascii_lowercase();
            let value = unquoted(value);
            if section.starts_with("include") && key == "path" && includes_left > 0 {
                let included = if section == "include" { reach } else { Reach::Perhaps };
                self.read(&file.with_file_name("").join(expanded(&value)), includes_left - 1, included);
            }
            self.settings.push(Setting { section: section.clone(), key, value, reach });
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
