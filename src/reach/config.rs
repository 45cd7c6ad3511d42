//! `exclude` and `strict`, from the files that may set them.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use serde_json::Value;

use crate::contract::Policy;
use crate::limits::TERMS_BYTES;
use crate::text;

const TOOL_TABLE: &str = "/tool/rulereach-delegate";

/// Each file, and the places in it where the settings may stand. A later file wins.
const SOURCES: [(&str, &[&str]); 3] = [
    ("pyproject.toml", &[TOOL_TABLE]),
    (".rulereach-delegate.toml", &[TOOL_TABLE, ""]),
    (Policy::FILE, &["/check"]),
];

#[derive(Default)]
pub struct Config {
    pub exclude: Vec<String>,
    pub strict: bool,
    /// What was wrong with the files, and passed over.
    pub problems: Vec<String>,
}

impl Config {
    pub fn read(root: &Path) -> Self {
        let mut config = Self::default();
        for (name, places) in SOURCES {
            let file = root.join(name);
            if !file.exists() {
                continue;
            }
            match parse(&file) {
                Ok(all) => {
                    if let Some(table) = places.iter().find_map(|place| all.pointer(place)) {
                        config.take(name, table);
                    }
                }
                Err(cause) => config.problems.push(format!("cannot read {name}: {cause}")),
            }
        }
        config
    }

    fn take(&mut self, file: &str, table: &Value) {
        let Some(table) = table.as_object() else {
            self.problems.push(format!("{file}: the settings of `check` must be a table"));
            return;
        };
        for (key, value) in table {
            if let Err(problem) = self.set(key, value) {
                self.problems.push(format!("{file}: {problem}"));
            }
        }
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        match key {
            "strict" => self.strict = value.as_bool().context("`strict` must be true or false")?,
            "exclude" => {
                self.exclude = Vec::deserialize(value).context("`exclude` must be a list of strings")?
            }
            _ => bail!("unknown key `{key}`; the keys are exclude and strict"),
        }
        Ok(())
    }

    /// The paths to leave out: the flags', or if there are none the files'. A folder stands for all beneath it.
    pub fn excluded(&self, flags: &[String]) -> Result<GlobSet> {
        let mut set = GlobSetBuilder::new();
        for glob in if flags.is_empty() { &self.exclude } else { flags } {
            let bare = glob.trim_start_matches("./").trim_end_matches('/');
            for form in [bare.to_owned(), format!("{bare}/**")] {
                set.add(Glob::new(&form).with_context(|| format!("cannot exclude {glob:?}"))?);
            }
        }
        Ok(set.build()?)
    }
}

fn parse(file: &Path) -> Result<Value> {
    let text = text::read_file(file, TERMS_BYTES)?;
    toml::from_str(&text).map_err(|error| anyhow!("{}", error.message()))
}
