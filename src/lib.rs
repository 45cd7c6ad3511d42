//! Signed delegation contracts for coding agents.
//!
//! This is the library side of `sdc`, for harnesses that check their own tool calls.
//!
//! ```
//! use serde_json::json;
//! use subagent_delegation_contract::{Code, Draft, Secret, Terms, UnverifiedContract};
//! use subagent_delegation_contract::{bind, encode, validate_pre, verify};
//!
//! let secret = Secret::new("a long random secret");
//! let terms = Terms::parse(r#"write = ["src/auth/**"]"#)?;
//! let contract = encode(Draft::new("Refactor the login flow", terms), &secret)?;
//! let json = bind(&contract, "worker-1", &secret)?.to_json();
//!
//! let contract = verify(UnverifiedContract::parse(&json)?, &secret)?;
//! let project = std::path::Path::new("/srv/shop");
//! let checked = validate_pre(&contract, project, "Bash", &json!({"command": "rm src/pay.py"}));
//! assert_eq!(checked.code, Some(Code::OutOfScopeWrite));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

mod analysis;
mod api;
mod cli;
mod clock;
mod comply;
mod contract;
mod demo;
mod effect;
mod engine;
mod files;
mod git;
mod history;
mod hosts;
mod ids;
mod journal;
mod json;
mod judge;
mod kernel;
mod limits;
mod places;
#[cfg(test)]
mod properties;
mod reach;
mod replay;
mod report;
mod text;
mod watchdog;

pub use api::{Validation, bind, encode, validate_output, validate_post, validate_pre, verify};
pub use contract::{Contract, ContractError, Draft, Secret, Terms, TermsError, UnverifiedContract};
pub use judge::Code;

/// Runs the `sdc` command line. It exists for the binary and is no part of the library's API.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    cli::main()
}

/// Runs the `sdc-hook` binary, and is no part of the library's API either.
#[doc(hidden)]
pub fn hook_main() -> std::process::ExitCode {
    // `install` looks for this text in the binary.
    std::hint::black_box(hosts::setup::binaries::STAMP);
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    hosts::entry::as_shell_prefix().unwrap_or_else(|| hosts::entry::as_hook(&words))
}
