//! `sdc try`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context as _;
use serde_json::{Value, json};

use crate::analysis::{Context, tools};
use crate::cli::{Outcome, here, print_json, status, stdout};
use crate::contract::{Holder, Link, Mode, Source, Terms};
use crate::hosts::claude::event::Object;
use crate::journal::log::Logged;
use crate::journal::store::{MAIN, Standing};
use crate::judge::{Spent, TextRules, Verdict, judge};
use crate::limits::TERMS_BYTES;
use crate::text::{self, plain, plain_lines};

/// Show the verdict that a call would get under this project's policy. Nothing is run or recorded
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdc try Explore Bash 'git stash'\n  sdc try test-writer Write src/app.py\n  sdc try main mcp__fs__write_file '{\"path\": \"README.md\"}'"
)]
pub struct Args {
    /// A subagent's type, or `main`
    agent_type: String,
    /// The tool, such as Write or Bash
    tool: String,
    /// Its path, command, URL or agent type, or all its arguments as a JSON object
    #[arg(default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    arg: String,
    /// Add a task's terms, from a file in TOML or JSON
    #[arg(long, value_name = "FILE")]
    terms: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let workspace = here()?;
        let (standing, project) = (Standing::read(&workspace)?, workspace.project());
        let (holder, mut links) = match self.agent_type.as_str() {
            MAIN => (Holder::Main, standing.main_links()),
            agent_type => (Holder::Subagent, standing.links_for(agent_type)),
        };
        if let Some(file) = &self.terms {
            let text = text::read_file(file, TERMS_BYTES)
                .with_context(|| format!("cannot read {}", file.display()))?;
            links.push(Link::new(
                Source::Task,
                Terms::parse(&text).with_context(|| file.display().to_string())?,
                project,
            ));
        }
        let (chain, tool) = (workspace.chain(holder, links), tools::proper_name(&self.tool));
        let input = serde_json::from_str(&self.arg)
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| json!({tools::main_argument(tool): self.arg}));
        let context = Context { workspace: &workspace, cwd: project, guard: &chain };
        let action =
            tools::action(tool, &Object::new(&input.to_string()), &context, TextRules::any_in(&chain));
        let (verdict, effects) = (judge(&action, &chain, &Spent::default()), Logged::all(&action, project));
        let (denial, observes) = (verdict.denial(), standing.policy.mode == Mode::Observe);
        let word = match verdict {
            Verdict::Pass => "ALLOWED",
            Verdict::Ask(_) => "ASK",
            Verdict::Deny(_) => "DENIED",
        };
        if self.json {
            let (code, detail, rule) = denial
                .map(|denial| (denial.code.to_string(), &*denial.detail, &*denial.rule))
                .unwrap_or_default();
            let json = json!({
                "allowed": denial.is_none(), "verdict": word, "code": code, "detail": detail, "rule": rule,
                "effects": effects, "terms": chain.describe(), "mode": standing.policy.mode,
            });
            return print_json(&json).map(|()| status(denial.is_none()));
        }
        let mut out = stdout();
        writeln!(
            out,
            "{word}{}",
            if observes && denial.is_some() { " (only recorded: the policy observes)" } else { "" }
        )?;
        denial.iter().try_for_each(|denial| writeln!(out, "{}", plain_lines(&denial.to_string())))?;
        effects.iter().try_for_each(|effect| writeln!(out, "  {}", plain(&effect.to_string())))?;
        chain.describe().iter().try_for_each(|line| writeln!(out, "  under {}", plain(line)))?;
        if !chain.restricts() {
            writeln!(out, "  no terms apply to {}", plain(&self.agent_type))?;
        }
        Ok(status(denial.is_none()))
    }
}
