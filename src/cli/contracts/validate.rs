//! `sdc validate`.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::signing::{self, Signing};
use crate::cli::{Outcome, complain, here, status, stdout};
use crate::contract::{Chain, Contract, Holder, Source, UnverifiedContract};
use crate::ids::AgentId;
use crate::journal::Mask;
use crate::journal::entry::{Entry, Fact, Objection, Ruling};
use crate::journal::log::Log;
use crate::journal::store;
use crate::judge::{Code, Denial};
use crate::limits::EVENT_BYTES;
use crate::{Validation, json, text};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Phase {
    /// A tool call, before it runs
    Pre,
    /// A tool's result
    Post,
    /// The final answer
    Output,
}

/// Check a call, a result or an answer against a contract, for any harness
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdc validate pre --contract auth.json --tool Bash --args '{\"command\": \"rm -r docs\"}'\n  sdc validate output --contract auth.json --output answer.json"
)]
pub struct Args {
    phase: Phase,
    /// The contract. Its patterns start from the current folder
    #[arg(long, value_name = "FILE")]
    contract: PathBuf,
    /// The tool's name
    #[arg(long, default_value = "", hide_default_value = true)]
    tool: String,
    /// The call's arguments
    #[arg(long, value_name = "JSON", default_value = "{}")]
    args: String,
    /// The tool's result
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    result: Option<String>,
    /// The file that holds the answer, or - for standard input
    #[arg(long, value_name = "FILE", required_if_eq("phase", "output"))]
    output: Option<PathBuf>,
    /// Append a record to this log
    #[arg(long, value_name = "FILE")]
    audit_log: Option<PathBuf>,
    /// Take a contract that has no signature
    #[arg(long)]
    allow_unsigned: bool,
    /// The default; kept for scripts written for the Python package
    #[arg(long, conflicts_with = "allow_unsigned")]
    require_signature: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub fn run(self) -> Outcome {
        let workspace = here()?;
        let project = workspace.project();
        let unverified = store::read_contract(&self.contract)?;
        let mut links = Vec::new();
        let found = match self.signing.check(unverified.clone(), self.allow_unsigned)? {
            Ok(contract) => {
                links = contract.links(Source::File, project);
                self.validate(&contract, project)?
            }
            Err(error) => Validation::refused(&Denial::new(Code::BadSignature, signing::explained(&error))),
        };
        if let Some(log) = &self.audit_log {
            self.record(log, &unverified, &found, &workspace.chain(Holder::Subagent, links))?;
        }
        self.print(&found)?;
        Ok(status(found.allowed()))
    }

    fn validate(&self, contract: &Contract, project: &Path) -> Result<Validation> {
        Ok(match (self.phase, &self.output) {
            (Phase::Pre, _) => {
                let arguments: Value = serde_json::from_str(&self.args).context("--args is not JSON")?;
                anyhow::ensure!(arguments.is_object(), "--args must be a JSON object");
                crate::validate_pre(contract, project, &self.tool, &arguments)
            }
            (Phase::Output, Some(path)) => crate::validate_output(contract, &read_answer(path)?),
            (Phase::Post | Phase::Output, _) => {
                let result = self.result.as_deref().unwrap_or("null");
                crate::validate_post(
                    contract,
                    project,
                    &serde_json::from_str(result).context("--result is not JSON")?,
                )
            }
        })
    }

    fn record(
        &self,
        log: &Path,
        contract: &UnverifiedContract,
        found: &Validation,
        chain: &Chain,
    ) -> Result<()> {
        let ruling = match found.code {
            Some(code) => Ruling::Denied(Objection { code: code.into(), detail: found.detail.clone() }),
            None => Ruling::Allowed,
        };
        let entry = Entry {
            agent: match contract.fields.subagent.as_str() {
                "" => AgentId::main(),
                subagent => AgentId::new(subagent),
            },
            contract: Some(contract.fields.contract_id.clone()),
            warnings: found.warnings.clone(),
            fact: Fact::Validated { tool: self.tool.clone(), ruling },
        };
        let arguments = json::strings(&serde_json::from_str(&self.args).unwrap_or_default());
        let mask = Mask::of(chain).with_arguments(&arguments);
        Log::at(log.into()).lock(&self.signing.secret()?, Some(&chain.project))?.commit(entry, &mask)
    }

    fn print(&self, found: &Validation) -> Result<()> {
        let code = found.code.map(|code| code.to_string()).unwrap_or_default();
        let mut out = stdout();
        if self.json {
            let json = json!({
                "allowed": found.allowed(),
                "code": code,
                "detail": found.detail,
                "tool": self.tool,
                "warnings": found.warnings,
            });
            writeln!(out, "{}", text::plain_json(&json.to_string()))?;
        } else if found.allowed() {
            for warning in &found.warnings {
                writeln!(out, "WARN {}", text::plain(warning))?;
            }
            writeln!(out, "ALLOWED")?;
        } else {
            complain(format_args!("DENIED {code}: {}", found.detail));
        }
        Ok(())
    }
}

fn read_answer(path: &Path) -> Result<String> {
    if path.as_os_str() != "-" {
        return text::read_file(path, EVENT_BYTES).with_context(|| format!("cannot read {}", path.display()));
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(EVENT_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(text::decode(bytes)?)
}
