//! The file under test, and where the client loads it from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::hosts::claude::definition::{Document, facts};
use crate::text;

/// Files and bytes of a skill's folder that go with it.
const COMPANIONS: usize = 200;
const COMPANION_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Rule,
    Skill,
    Agent,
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
        let is_markdown = path.extension().is_some_and(|ending| {
            ["md", "markdown", "mdc"].iter().any(|known| ending.eq_ignore_ascii_case(known))
        });
        ensure!(is_markdown && !text.contains('\0'), "{shown} is not a Markdown file");
        ensure!(!text.trim().is_empty(), "{shown} is empty");
        let (document, absolute) = (Document::parse(text), std::path::absolute(path)?);
        let lies_in = |name: &str| absolute.ancestors().skip(1).take(2).any(|folder| folder.ends_with(name));
        let has = |keys: &[&str]| keys.iter().any(|key| document.fields.contains_key(*key));
        let kind = kind.unwrap_or(match () {
            () if path.ends_with("SKILL.md") || lies_in("commands") => Kind::Skill,
            () if lies_in("rules") || !has(&["name"]) => Kind::Rule,
            () if lies_in("agents") || has(&["tools", "disallowedTools", "permissionMode", "color"]) => {
                Kind::Agent
            }
            () => Kind::Skill,
        });
        let own = if path.ends_with("SKILL.md") {
            absolute.parent().and_then(Path::file_name)
        } else {
            path.file_stem()
        };
        let plain: String = own
            .unwrap_or_default()
            .to_string_lossy()
            .chars()
            .map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' })
            .collect();
        let name = document.text_of("name").filter(|_| kind == Kind::Agent).map_or(plain, String::from);
        let loads = document.text_of("name").is_some() && document.text_of("description").is_some();
        ensure!(
            kind != Kind::Agent || loads,
            "Claude Code would not load {shown} as an agent; `sdc check` says why"
        );
        Ok(Self { path: path.into(), kind, name, document })
    }

    /// The sentence that tells an agent to follow it.
    pub fn pointer(&self) -> String {
        match self.kind {
            Kind::Rule => format!("Follow the rule in .claude/rules/{}.md exactly.", self.name),
            Kind::Skill => format!("Use the {} skill, and follow it exactly.", self.name),
            Kind::Agent => format!("Use the {} agent wherever its description says to.", self.name),
        }
    }

    /// Whether it is a skill that only a user's `/name` starts.
    pub fn is_users_only(&self) -> bool {
        self.kind == Kind::Skill && self.document.flag("disable-model-invocation") == Some(true)
    }

    /// Puts a copy where a session started in `project` loads it.
    pub fn install(&self, project: &Path) -> Result<()> {
        let file = project.join(".claude").join(match self.kind {
            Kind::Rule => format!("rules/{}.md", self.name),
            Kind::Skill => format!("skills/{}/SKILL.md", self.name),
            Kind::Agent => "agents/tested.md".into(),
        });
        let own = std::path::absolute(&self.path)?.with_file_name("");
        let entries = ignore::Walk::new(&own).flatten().filter(|entry| {
            entry.metadata().is_ok_and(|found| found.is_file() && found.len() <= COMPANION_BYTES)
        });
        for entry in entries.take(if self.path.ends_with("SKILL.md") && self.kind == Kind::Skill {
            COMPANIONS
        } else {
            0
        }) {
            let copy = file.with_file_name("").join(entry.path().strip_prefix(&own)?);
            std::fs::create_dir_all(copy.with_file_name(""))?;
            std::fs::copy(entry.path(), copy)?;
        }
        crate::files::save(&file, self.document.text.as_bytes())
    }
}
