//! `exclude` and `strict`, from the files that may set them.

use std::path::Path;

use anyhow::{Context, Result};
use globset::{Glob, GlobSet, GlobSetBuilder};
use serde_json::Value;

use crate::contract::Policy;
use crate::limits::TERMS_BYTES;
use crate::text;

/// Each file and the table in it. A later one wins.
const SOURCES: [(&str, &str); 3] = [
    ("pyproject.toml", "/tool/rulereach-delegate"),
    (".rulereach-delegate.toml", ""),
    (Policy::FILE, "/check"),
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
        for (name, table) in SOURCES.into_iter().filter(|(name, _)| root.join(name).exists()) {
            let parsed = text::read_file(&root.join(name), TERMS_BYTES).map_err(|error| error.to_string());
            match parsed
                .and_then(|text| toml::from_str::<Value>(&text).map_err(|error| error.message().to_owned()))
            {
                Ok(all) => all
                    .pointer(SOURCES[0].1)
                    .filter(|_| table.is_empty())
                    .or(all.pointer(table))
                    .into_iter()
                    .for_each(|table| config.take(name, table)),
                Err(cause) => config.problems.push(format!("cannot read {name}: {cause}")),
            }
        }
        config
    }

    fn take(&mut self, file: &str, table: &Value) {
        let Some(table) = table.as_object() else {
            return self.problems.push(format!("{file}: the settings of `check` must be a table"));
        };
        for (key, value) in table {
            match (key.as_str(), value, serde_json::from_value(value.clone())) {
                ("strict", Value::Bool(strict), _) => self.strict = *strict,
                ("exclude", _, Ok(globs)) => self.exclude = globs,
                ("strict", ..) => self.problems.push(format!("{file}: `strict` must be true or false")),
                ("exclude", ..) => self.problems.push(format!("{file}: `exclude` must be a list of strings")),
                _ => self
                    .problems
                    .push(format!("{file}: unknown key `{key}`; the keys are exclude and strict")),
            }
        }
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
