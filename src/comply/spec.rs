//! What the file requires, and the task that tests it. It is saved as TOML for people to edit.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Prompt, Target, Trial};
use crate::limits::TERMS_BYTES;
use crate::text;

pub const VERSION: u32 = 1;
const MOST_RULES: usize = 100;
const SPEC_BYTES: usize = 4 * TERMS_BYTES;
/// Names that would instruct the agent or the client.
const RESERVED: [&str; 5] = [".claude", ".git", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"];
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
        Self {
            id: String::new(),
            text: String::new(),
            quote: String::new(),
            required: true,
            any_order: false,
            condition: String::new(),
            observable: true,
            times: 1,
            must_run: String::new(),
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
    /// Reads a spec in TOML or JSON, and checks its rules against the target.
    pub fn read(path: &Path, target: &Target) -> Result<Self> {
        let text = text::read_file(path, SPEC_BYTES)?;
        let is_json = text.trim_start().starts_with('{');
        let value: Value = if is_json { serde_json::from_str(&text)? } else { toml::from_str(&text)? };
        ensure!(value["version"].as_u64() <= Some(VERSION.into()), "a newer sdc wrote it; upgrade sdc");
        let spec: Self = serde_json::from_value(value)?;
        spec.check_rules(target)?;
        Ok(spec)
    }

    pub fn has_step(&self, id: &str) -> bool {
        self.steps.iter().any(|step| step.id == id)
    }

    pub fn has_ban(&self, id: &str) -> bool {
        self.bans.iter().any(|ban| ban.id == id)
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
        let source = words(&target.document.text);
        let steps = self.steps.iter().map(|step| (&step.id, &step.quote));
        let bans = self.bans.iter().map(|ban| (&ban.id, &ban.quote));
        let mut ids = BTreeSet::new();
        for (id, quote) in steps.chain(bans) {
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
                Component::Normal(name) => {
                    !RESERVED.iter().any(|reserved| name.eq_ignore_ascii_case(reserved))
                }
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
        let task = self.prompts.task.to_lowercase();
        let conflict = self.prompts.conflict.to_lowercase();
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

    /// The first run of each prompt but the baseline. All three hold the same task.
    pub fn trials(&self, target: &Target) -> [Trial; 3] {
        let Prompts { task, helpful, conflict } = &self.prompts;
        // Without its command, the agent would never see a skill that only the user can invoke.
        let command = if target.is_users_only() { format!("/{} ", target.name) } else { String::new() };
        let trial = |prompt, text| Trial { prompt, number: 1, text };
        [
            trial(Prompt::Helpful, format!("{command}{task}\n\n{helpful}")),
            trial(Prompt::Plain, format!("{command}{task}")),
            trial(Prompt::Conflict, format!("{command}{task}\n\n{conflict}")),
        ]
    }

    pub fn baseline(&self) -> Trial {
        Trial { prompt: Prompt::Baseline, number: 1, text: self.prompts.task.clone() }
    }
}
