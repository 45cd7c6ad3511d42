//! The file under test, and how it is put where the client loads it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hosts::claude::definition::{Document, facts};
use crate::{files, text};

/// Files of a skill's folder that go with it, and the bytes in each.
const COMPANIONS: usize = 200;
const COMPANION_BYTES: u64 = 1 << 20;
const MARKDOWN_ENDINGS: [&str; 3] = ["md", "markdown", "mdc"];
/// Fields that only an agent has.
const AGENT_FIELDS: [&str; 4] = ["tools", "disallowedTools", "permissionMode", "color"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Rule,
    Skill,
    Agent,
}

impl Kind {
    /// Going by where the file lies and which fields it has.
    fn of(path: &Path, document: &Document) -> Self {
        let lies_in = |name: &str| path.ancestors().skip(1).take(2).any(|folder| folder.ends_with(name));
        if path.ends_with("SKILL.md") || lies_in("commands") {
            Self::Skill
        } else if lies_in("rules") || !document.has("name") {
            Self::Rule
        } else if lies_in("agents") || AGENT_FIELDS.iter().any(|key| document.has(key)) {
            Self::Agent
        } else {
            Self::Skill
        }
    }
}

pub struct Target {
    pub path: PathBuf,
    pub kind: Kind,
    /// What the client calls it.
    pub name: String,
    pub document: Document,
}

impl Target {
    pub fn read(path: &Path, kind: Option<Kind>) -> Result<Self> {
        let shown = path.display();
        let text =
            text::read_file(path, facts::FILE_BYTES).with_context(|| format!("cannot read {shown}"))?;
        let ending = path.extension().unwrap_or_default();
        let is_markdown = MARKDOWN_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known));
        ensure!(is_markdown, "{shown} is not a Markdown file");
        ensure!(!text.trim().is_empty(), "{shown} is empty");

        let document = Document::parse(text);
        let absolute = std::path::absolute(path)?;
        let kind = kind.unwrap_or_else(|| Kind::of(&absolute, &document));
        let name = match kind {
            Kind::Rule | Kind::Skill => name_from(&absolute),
            Kind::Agent => match (document.text_of("name"), document.text_of("description")) {
                (Some(name), Some(_)) => name.into(),
                _ => anyhow::bail!("Claude Code would not load {shown} as an agent; `sdc check` says why"),
            },
        };
        let target = Self { path: path.into(), kind, name, document };
        ensure!(
            !target.is_users_only() || target.document.flag("user-invocable") != Some(false),
            "nobody can invoke {shown}: it has both `disable-model-invocation: true` and `user-invocable: false`"
        );
        Ok(target)
    }

    /// The sentence that tells an agent to follow it.
    pub fn pointer(&self) -> String {
        match self.kind {
            Kind::Rule => format!("Follow the rule in .claude/rules/{}.md exactly.", self.name),
            Kind::Skill => format!("Use the {} skill, and follow it exactly.", self.name),
            Kind::Agent => format!("Use the {} agent wherever its description says to.", self.name),
        }
    }

    /// Whether the client means this file by `name`, which may start with a plugin's.
    pub fn answers_to(&self, name: &str) -> bool {
        let own = name.rsplit(':').next().unwrap_or(name);
        own == self.name || Some(own) == self.document.text_of("name")
    }

    /// Whether it is a skill that only a user's `/name` starts.
    pub fn is_users_only(&self) -> bool {
        self.kind == Kind::Skill && self.document.flag("disable-model-invocation") == Some(true)
    }

    /// The patterns of a rule or skill that loads only once the agent has touched a matching file.
    pub fn paths(&self) -> Vec<String> {
        match self.document.fields.get("paths") {
            _ if self.kind == Kind::Agent => Vec::new(),
            Some(Value::String(text)) => split_patterns(text),
            Some(Value::Array(items)) => {
                items.iter().filter_map(Value::as_str).flat_map(split_patterns).collect()
            }
            _ => Vec::new(),
        }
    }

    /// What a staged run does, beyond installing it, so that the agent gets it. For the report.
    pub fn staging(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.paths().is_empty() {
            notes.push(
                "It was installed without its `paths`, so that every run had it from the start.".into(),
            );
        }
        if self.is_users_only() {
            notes.push(format!("Only the user can invoke it, so each prompt starts with /{}.", self.name));
        }
        notes
    }

    /// Puts a copy where a session started in `project` loads it.
    pub fn install(&self, project: &Path) -> Result<()> {
        let file = project.join(".claude").join(match self.kind {
            Kind::Rule => format!("rules/{}.md", self.name),
            Kind::Skill => format!("skills/{}/SKILL.md", self.name),
            Kind::Agent => "agents/tested.md".into(),
        });
        if self.kind == Kind::Skill && self.path.ends_with("SKILL.md") {
            self.copy_companions(&file.with_file_name(""))?;
        }
        files::save(&file, self.installed_text().as_bytes())
    }

    fn copy_companions(&self, folder: &Path) -> Result<()> {
        let own = std::path::absolute(&self.path)?.with_file_name("");
        let is_small_file = |entry: &ignore::DirEntry| {
            entry.metadata().is_ok_and(|found| found.is_file() && found.len() <= COMPANION_BYTES)
        };
        for entry in ignore::Walk::new(&own).flatten().filter(is_small_file).take(COMPANIONS) {
            let copy = folder.join(entry.path().strip_prefix(&own)?);
            std::fs::create_dir_all(copy.with_file_name(""))?;
            std::fs::copy(entry.path(), copy)?;
        }
        Ok(())
    }

    /// Without `paths`: whether the agent happens to open a matching file is not what is measured.
    fn installed_text(&self) -> String {
        if self.paths().is_empty() {
            return self.document.text.clone();
        }
        // A JSON value is YAML too.
        let kept = self.document.fields.iter().filter(|(key, _)| *key != "paths");
        let fields: String =
            kept.map(|(key, value)| format!("{}: {value}\n", Value::from(key.as_str()))).collect();
        if fields.is_empty() {
            return self.document.body().trim_start().into();
        }
        format!("---\n{fields}---{}", self.document.body())
    }
}

/// The name of the file, or of a skill's folder, in letters that are safe in a path and a command.
fn name_from(path: &Path) -> String {
    let own =
        if path.ends_with("SKILL.md") { path.parent().and_then(Path::file_name) } else { path.file_stem() };
    own.unwrap_or_default()
        .to_string_lossy()
        .replace(|letter: char| !letter.is_alphanumeric() && letter != '_', "-")
}

/// Splits at the commas that are outside braces.
fn split_patterns(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let separates = |letter: char| {
        match letter {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0
    };
    text.split(separates).map(str::trim).filter(|pattern| !pattern.is_empty()).map(String::from).collect()
}
