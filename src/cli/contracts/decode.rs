//! `sdc decode`.

use std::io::Write;
use std::path::PathBuf;

use super::signing::Signing;
use crate::cli::{Outcome, print_json, status, stdout};
use crate::journal::store;
use crate::text::plain;

/// Show what a contract says, without checking it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdc decode --contract auth.json")]
pub struct Args {
    /// The contract
    #[arg(long, value_name = "FILE")]
    contract: PathBuf,
    /// Print its fields as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub fn run(self) -> Outcome {
        let contract = store::read_contract(&self.contract)?;
        let fields = &contract.fields;
        if self.json {
            let mut json = serde_json::to_value(fields)?;
            json["signed"] = contract.is_signed().into();
            return print_json(&json).map(|()| status(true));
        }
        // Lists and truth values are spelt as the Python package spells them.
        let list = |items: &[String]| {
            format!("[{}]", items.iter().map(|item| format!("'{item}'")).collect::<Vec<_>>().join(", "))
        };
        let lines = [
            ("contract_id", fields.contract_id.clone()),
            ("status", fields.status.clone()),
            ("parent", fields.parent.clone().unwrap_or("unknown".into())),
            (
                "subagent",
                if fields.subagent.is_empty() { "(unbound)".into() } else { fields.subagent.clone() },
            ),
            ("task", fields.task.clone()),
            ("scope.read", list(&fields.scope.read)),
            ("scope.write", list(&fields.scope.write)),
            ("scope.forbid", list(&fields.scope.forbid)),
            ("constraints", list(&fields.constraints)),
            ("signed", if contract.is_signed() { "True" } else { "False" }.into()),
        ];
        let more = fields
            .terms()
            .without(&["read", "write", "forbid_any", "constraints", "output", "max_minutes"])
            .lines();
        let mut out = stdout();
        for (label, value) in lines.into_iter().chain(more.into_iter().map(|line| ("term", line))) {
            writeln!(out, "{:14}{}", format!("{label}:"), plain(&value))?;
        }
        Ok(status(true))
    }
}
