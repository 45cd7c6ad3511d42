//! `sdc validate`.

use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::signing::{self, Signing};
use crate::cli::{Outcome, complain, here, status, stdout};
use crate::contract::{Contract, Source};
use crate::journal::log::{Kind, Log, Record, Ruling};
use crate::journal::store::{self, Fault, Store};
use crate::judge::{Code, Denial};
use crate::limits::EVENT_BYTES;
use crate::{Validation, text};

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
        let unverified = store::read_contract(&self.contract)?;
        let (contract_id, subagent) =
            (unverified.fields.contract_id.clone(), unverified.fields.subagent.clone());
        let found = match self.signing.check(unverified, self.allow_unsigned)? {
            Ok(contract) => self.validate(&contract)?,
            Err(error) => Validation::of(Err(Denial::new(Code::BadSignature, signing::explained(&error)))),
        };
        let code = found.code.map(|code| code.to_string()).unwrap_or_default();
        if let Some(path) = &self.audit_log {
            let verdict = if found.allowed() { Ruling::Allowed } else { Ruling::Denied };
            let (tool, code, detail, warnings) = (
                self.tool.clone(),
                code.clone(),
                text::mask_secrets(&found.detail).into(),
                found.warnings.clone(),
            );
            let record = Record {
                contract_id,
                tool,
                verdict,
                code,
                detail,
                warnings,
                ..Record::new(Kind::Validate, &subagent)
            };
            Log::at(path.clone()).lock(&self.signing.secret()?, Some(here()?.project()))?.append(record)?;
        }
        let mut out = stdout();
        if self.json {
            let json = json!({"allowed": found.allowed(), "code": code, "detail": found.detail, "tool": self.tool, "warnings": found.warnings});
            writeln!(out, "{}", text::plain_json(&json.to_string()))?;
        } else if found.allowed() {
            found.warnings.iter().try_for_each(|warning| writeln!(out, "WARN {}", text::plain(warning)))?;
            writeln!(out, "ALLOWED")?;
        } else {
            complain(format_args!("DENIED {code}: {}", found.detail));
        }
        Ok(status(found.allowed()))
    }

    fn validate(&self, contract: &Contract) -> Result<Validation> {
        let workspace = here()?;
        let project = workspace.project();
        if let Some(Err(error)) =
            Store::locate().ok().map(|store| store.check_revoked(&contract.links(Source::File, project)))
        {
            let fault = error.downcast::<Fault>()?;
            return Ok(Validation::of(Err(Denial::new(fault.code, fault.message))));
        }
        Ok(match (self.phase, &self.output) {
            (Phase::Pre, _) => {
                let arguments: Value = serde_json::from_str(&self.args).context("--args is not JSON")?;
                anyhow::ensure!(arguments.is_object(), "--args must be a JSON object");
                crate::validate_pre(contract, project, &self.tool, &arguments)
            }
            (Phase::Output, Some(path)) if path.as_os_str() == "-" => {
                let mut bytes = Vec::new();
                std::io::stdin().take(EVENT_BYTES as u64).read_to_end(&mut bytes)?;
                crate::validate_output(contract, &text::decode(bytes)?)
            }
            (Phase::Output, Some(path)) => crate::validate_output(
                contract,
                &text::read_file(path, EVENT_BYTES)
                    .with_context(|| format!("cannot read {}", path.display()))?,
            ),
            _ => crate::validate_post(
                contract,
                project,
                &serde_json::from_str(self.result.as_deref().unwrap_or("null"))
                    .context("--result is not JSON")?,
            ),
        })
    }
}
