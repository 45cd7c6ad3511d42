//! `sdc verify`.

use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use super::signing::Signing;
use crate::cli::{Outcome, complain, print_json, status, stdout};
use crate::journal::store;
use crate::text::plain;

/// Check a contract's signature
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdc verify --contract auth.json")]
pub struct Args {
    /// The contract
    #[arg(long, value_name = "FILE")]
    contract: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub fn run(self) -> Outcome {
        let contract = store::read_contract(&self.contract)?;
        let id = contract.fields.contract_id.clone();
        let fault = self.signing.check(contract, false)?.err();
        match &fault {
            _ if self.json => print_json(
                &json!({"contract_id": id, "valid": fault.is_none(), "detail": fault.as_ref().map(ToString::to_string)}),
            )?,
            None => writeln!(stdout(), "SIGNATURE OK {}", plain(&id))?,
            Some(fault) => complain(format_args!("SIGNATURE INVALID OR MISSING\n{fault}")),
        }
        Ok(status(fault.is_none()))
    }
}
