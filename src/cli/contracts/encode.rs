//! `sdc encode`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use serde_json::{Map, json};

use super::signing::{self, Signing};
use crate::cli::{Outcome, status, stdout};
use crate::contract::{Draft, Patterns, Terms};
use crate::limits::TERMS_BYTES;
use crate::text;

/// Make and sign a contract
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdc encode --task 'Fix login' --scope-write 'src/auth/**' --output auth.json\n  sdc encode --task Review --terms reviewer.toml"
)]
pub struct Args {
    /// What the subagent is asked to do
    #[arg(long, allow_hyphen_values = true)]
    task: String,
    /// Terms in TOML or JSON, with the keys of a task block. The flags below replace its keys
    #[arg(long, value_name = "FILE")]
    terms: Option<PathBuf>,
    /// A pattern that may be read (repeatable)
    #[arg(long, value_name = "PATTERN")]
    scope_read: Vec<String>,
    /// A pattern that may be written (repeatable)
    #[arg(long, value_name = "PATTERN")]
    scope_write: Vec<String>,
    /// Nothing may be written
    #[arg(long, conflicts_with = "scope_write")]
    read_only: bool,
    /// A path pattern, tool or word that is forbidden (repeatable)
    #[arg(long, value_name = "PATTERN")]
    scope_forbid: Vec<String>,
    /// A sentence told to the agent, and not enforced (repeatable)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    constraint: Vec<String>,
    /// The final answer's fields and types, such as '{"summary": "string"}'
    #[arg(long, value_name = "JSON")]
    output_schema: Option<String>,
    /// Minutes from binding; 0 for no limit
    #[arg(long, value_name = "MINUTES")]
    max_duration: Option<serde_json::Number>,
    /// Who delegates
    #[arg(long, default_value = "unknown")]
    parent: String,
    /// Who it is meant for
    #[arg(long, value_name = "ID", default_value = "", hide_default_value = true)]
    subagent_id: String,
    /// Write it here rather than print it
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    fn terms(&self) -> anyhow::Result<Terms> {
        let from_file = |file: &PathBuf| -> anyhow::Result<Terms> {
            let text = text::read_file(file, TERMS_BYTES)
                .with_context(|| format!("cannot read {}", file.display()))?;
            Terms::parse(&text).with_context(|| file.display().to_string())
        };
        let schema = self
            .output_schema
            .as_deref()
            .map(serde_json::from_str::<serde_json::Value>)
            .transpose()
            .context("--output-schema is not JSON")?;
        let list = |items: &[String]| (!items.is_empty()).then(|| json!(items));
        let flags = [
            ("read", list(&self.scope_read)),
            ("write", if self.read_only { Some(json!([])) } else { list(&self.scope_write) }),
            ("constraints", list(&self.constraint)),
            ("output", schema.filter(|schema| *schema != json!({}))),
            (
                "max_minutes",
                self.max_duration.clone().filter(|minutes| minutes.as_f64() != Some(0.0)).map(Into::into),
            ),
        ];
        let table: Map<_, _> =
            flags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
        if let Some((entry, fault)) =
            self.scope_forbid.iter().find_map(|entry| Some((entry, Patterns::fault(entry)?)))
        {
            return Err(anyhow!("--scope-forbid cannot use {entry:?}: {fault}"));
        }
        let terms = self.terms.as_ref().map(from_file).transpose()?.unwrap_or_default().with(table)?;
        Ok(Terms { forbid_any: Patterns(self.scope_forbid.clone()), ..terms })
    }

    pub fn run(self) -> Outcome {
        let draft =
            Draft { terms: self.terms()?, task: self.task, parent: self.parent, subagent: self.subagent_id };
        let contract = crate::encode(draft, &self.signing.secret()?)?;
        signing::for_the_hook(&contract, |store, copy| store.remember(copy));
        match &self.output {
            Some(path) => {
                signing::save(&contract, path)?;
                writeln!(
                    stdout(),
                    "contract written: {}\ncontract_id: {}",
                    text::plain(&path.to_string_lossy()),
                    contract.id()
                )?;
            }
            None => write!(std::io::stdout(), "{}", signing::indented(&contract)?)?,
        }
        Ok(status(true))
    }
}
