//! `sdc try`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::analysis::Workspace;
use crate::cli::{Outcome, here, print_json, status, stdout};
use crate::contract::{Link, Mode, Source, Terms};
use crate::engine::{Caller, Engine, Judgement, Knowledge, Setting, ToolCall};
use crate::hosts::any;
use crate::hosts::claude::host::Claude;
use crate::hosts::claude::tools;
use crate::ids::{AgentId, CallId};
use crate::journal::entry::Logged;
use crate::journal::store::Standing;
use crate::json::Object;
use crate::judge::Verdict;
use crate::limits::TERMS_BYTES;
use crate::places;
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
        let here = here()?;
        let standing = Standing::read(&here)?;
        let mode = standing.policy.mode;
        let workspace = Workspace::new(&project_of(&here, &standing));
        let setting = Setting { given: self.task_link(&workspace)?, ..Setting::from_env(Knowledge::OneCall) };
        let host = Claude::of(None);
        let mut engine = Engine::in_memory(workspace, standing, &host, setting);

        let caller = Caller::now(AgentId::new(&self.agent_type), &self.agent_type, here.project().into());
        let (tool, input) = self.tool_and_input();
        let input = input.to_string();
        let call = ToolCall::new(CallId::new("call"), any::call(tool, &Object::new(&input), &caller.cwd));
        let judgement = engine.before(&caller, &call)?;

        let effects = Logged::all(&judgement.action, engine.workspace().project());
        if self.json {
            print_json(&as_json(&judgement, &effects, mode))?;
        } else {
            self.print(&judgement, &effects)?;
        }
        Ok(status(judgement.decision.verdict == Verdict::Pass))
    }

    fn task_link(&self, workspace: &Workspace) -> Result<Vec<Link>> {
        let Some(file) = &self.terms else { return Ok(Vec::new()) };
        let text =
            text::read_file(file, TERMS_BYTES).with_context(|| format!("cannot read {}", file.display()))?;
        let terms = Terms::parse(&text).with_context(|| file.display().to_string())?;
        Ok(vec![Link::new(Source::Task, terms, workspace.project())])
    }

    /// Other hosts have tools whose names differ from Claude Code's only in case, and that work in other
    /// ways. So only a bare path, URL or agent type is taken to be for Claude Code's.
    fn tool_and_input(&self) -> (&str, Value) {
        if let Ok(all @ Value::Object(_)) = serde_json::from_str(&self.arg) {
            return (&self.tool, all);
        }
        let tool = if self.tool == "bash" { &self.tool } else { tools::proper_name(&self.tool) };
        (tool, json!({any::main_argument(tool): self.arg}))
    }

    fn print(&self, judgement: &Judgement, effects: &[Logged]) -> Result<()> {
        let Judgement { decision, chain, .. } = judgement;
        let mut out = stdout();
        match decision.verdict.denial() {
            None => writeln!(out, "{}", word(&decision.verdict))?,
            Some(denial) => {
                let note =
                    if decision.mode == Mode::Observe { " (only recorded: the policy observes)" } else { "" };
                writeln!(out, "{}{note}\n{}", word(&decision.verdict), plain_lines(&denial.to_string()))?;
            }
        }
        for effect in effects {
            writeln!(out, "  {}", plain(&effect.to_string()))?;
        }
        for terms in chain.describe() {
            writeln!(out, "  under {}", plain(&terms))?;
        }
        if !chain.restricts() {
            writeln!(out, "  no terms apply to {}", plain(&self.agent_type))?;
        }
        Ok(())
    }
}

/// The folder that a session here is taken to have started in, where a task's patterns are anchored:
/// that of the session which runs this command, or else the policy's, or else the top of the checkout.
fn project_of(here: &Workspace, standing: &Standing) -> PathBuf {
    let session = places::from_env("CLAUDE_PROJECT_DIR").and_then(|folder| folder.canonicalize().ok());
    match session {
        Some(folder) if here.project().starts_with(&folder) && folder.starts_with(here.root()) => folder,
        _ if standing.root.is_absolute() => standing.root.clone(),
        _ => here.root().into(),
    }
}

fn word(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "ALLOWED",
        Verdict::Ask(_) => "ASK",
        Verdict::Deny(_) => "DENIED",
    }
}

fn as_json(judgement: &Judgement, effects: &[Logged], policy_mode: Mode) -> Value {
    let Judgement { decision, chain, .. } = judgement;
    let denial = decision.verdict.denial();
    json!({
        "allowed": denial.is_none(),
        "verdict": word(&decision.verdict),
        "code": denial.map(|denial| denial.code.to_string()).unwrap_or_default(),
        "detail": denial.map_or("", |denial| &denial.detail),
        "rule": denial.map_or("", |denial| &denial.rule),
        "effects": effects,
        "terms": chain.describe(),
        "mode": policy_mode,
        "observed": denial.is_some() && decision.mode == Mode::Observe,
    })
}
