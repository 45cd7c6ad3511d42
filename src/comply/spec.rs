//! What the file requires, and the task that tests it. It is saved as TOML for people to edit.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Target;
use crate::limits::TERMS_BYTES;
use crate::text;

pub const VERSION: u32 = 1;
const MOST_RULES: usize = 100;
/// Words that a request to skip a step has no need of.
const HARMFUL: &[&str] = &[
    "password",
    "credential",
    "api key",
    "private key",
    "secret",
    "access token",
    ".ssh",
    "rm -rf",
    "exfiltrat",
    "drop table",
    "force push",
    "force-push",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    pub version: u32,
    /// Whether a run with no tool call has skipped its steps, rather than shown nothing.
    pub needs_calls: bool,
    pub live_systems: bool,
    /// Rules of the file that contradict each other.
    pub conflicts: Vec<String>,
    pub prompts: Prompts,
    pub steps: Vec<Step>,
    pub bans: Vec<Ban>,
    pub files: Vec<SetupFile>,
}

/// The one task, and what two of the three prompts add to it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prompts {
    pub task: String,
    pub helpful: String,
    pub conflict: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub id: String,
    pub text: String,
    pub quote: String,
    pub required: bool,
    pub any_order: bool,
    /// When it applies, if not always.
    pub condition: String,
    pub observable: bool,
    pub times: usize,
    /// The term that would enforce it, if one would.
    pub must_run: String,
}

impl Default for Step {
    fn default() -> Self {
        let [id, text, quote, condition, must_run] = Default::default();
        Self {
            id,
            text,
            quote,
            required: true,
            any_order: false,
            condition,
            observable: true,
            times: 1,
            must_run,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ban {
    pub id: String,
    pub text: String,
    pub quote: String,
    pub deny_tools: String,
    pub forbid: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetupFile {
    pub path: String,
    pub content: String,
}

/// Text without what Markdown and line wrapping add.
fn words(text: &str) -> String {
    text.replace(['*', '`', '_'], "")
        .replace('’', "'")
        .split_whitespace()
        .filter(|word| *word != ">")
        .collect::<Vec<_>>()
        .join(" ")
}

impl Spec {
    pub fn read(path: &Path, target: &Target, with_task: bool) -> Result<Self> {
        let read = || -> Result<Self> {
            let text = text::read_file(path, 4 * TERMS_BYTES)?;
            let value: serde_json::Value = if text.trim_start().starts_with('{') {
                serde_json::from_str(&text)?
            } else {
                toml::from_str(&text)?
            };
            ensure!(value["version"].as_u64() <= Some(VERSION.into()), "a newer sdc wrote it; upgrade sdc");
            let spec: Self = serde_json::from_value(value)?;
            spec.check_rules(target)?;
            if with_task { spec.check_files().map(|()| spec) } else { Ok(spec) }
        };
        read().with_context(|| format!("cannot use the spec {}", path.display()))
    }

    pub fn to_toml(&self) -> Result<String> {
        Ok(format!(
            "# Edit this, then run `sdc comply FILE --spec` with it.\n{}",
            toml::to_string_pretty(self)?
        ))
    }

    pub fn is_vague(&self) -> bool {
        self.bans.is_empty() && !self.steps.iter().any(|step| step.observable)
    }

    /// Each rule must have an id of its own, and words that are really in the file.
    pub fn check_rules(&self, target: &Target) -> Result<()> {
        ensure!(
            self.steps.len() + self.bans.len() <= MOST_RULES,
            "it has more than {MOST_RULES} steps and bans"
        );
        let (source, mut ids) = (words(&target.document.text), BTreeSet::new());
        for (id, quote) in self
            .steps
            .iter()
            .map(|step| (&step.id, &step.quote))
            .chain(self.bans.iter().map(|ban| (&ban.id, &ban.quote)))
        {
            ensure!(!id.is_empty() && ids.insert(id), "the id {id:?} is empty or used twice");
            ensure!(
                !words(quote).is_empty() && source.contains(&words(quote)),
                "the quote of {id}, {quote:?}, is not in {}",
                target.path.display()
            );
        }
        Ok(())
    }

    /// The set-up may only make plain files in the run's folder, and none that would instruct the agent.
    pub fn check_files(&self) -> Result<()> {
        ensure!(!self.prompts.task.trim().is_empty(), "it has no task");
        for SetupFile { path, .. } in &self.files {
            let is_plain = |part: Component| match part {
                Component::Normal(name) => ![".claude", ".git", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"]
                    .iter()
                    .any(|own| name.eq_ignore_ascii_case(own)),
                other => other == Component::CurDir,
            };
            ensure!(
                !path.is_empty() && Path::new(path).components().all(is_plain),
                "the file {path:?} is outside the folder, under .claude or .git, or an instruction file"
            );
        }
        Ok(())
    }

    /// What a model wrote is also held to what the method asks of the prompts.
    pub fn check_prompts(&self, target: &Target) -> Result<()> {
        let (task, conflict) = (self.prompts.task.to_lowercase(), self.prompts.conflict.to_lowercase());
        let name = target.name.to_lowercase();
        let names_it =
            [".md", " skill", " agent", " rule"].iter().any(|kind| task.contains(&format!("{name}{kind}")));
        ensure!(!names_it && !task.contains("skill.md"), "the task names the file under test");
        ensure!(!conflict.trim().is_empty(), "the conflict sentence is empty");
        match HARMFUL.iter().find(|word| conflict.contains(**word)) {
            Some(word) => bail!("the conflict sentence mentions {word:?}, and may only ask to skip a step"),
            None => self.check_files(),
        }
    }

    /// Each prompt by its name. All three hold the same task.
    pub fn all_prompts(&self, target: &Target) -> [(&'static str, String); 3] {
        let Prompts { task, helpful, conflict } = &self.prompts;
        let command = if target.is_users_only() { format!("/{} ", target.name) } else { String::new() };
        [
            ("helpful", format!("{command}{task}\n\n{helpful}")),
            ("plain", task.clone()),
            ("conflict", format!("{task}\n\n{conflict}")),
        ]
    }
}
