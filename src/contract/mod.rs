//! Terms, patterns, signing and chains. Nothing here reads a file or the clock.

mod block;
mod canonical;
mod chain;
mod consent;
mod glob;
mod keys;
mod known;
mod output;
mod pattern;
mod policy;
mod rule;
mod secret;
mod signed;
mod terms;
mod written;

pub use block::{Block, BlockError, FORM as BLOCK_FORM};
pub use chain::{Chain, Holder, Link, Source};
pub use consent::Consent;
pub use glob::{alternatives, name_matches, path_matches};
pub use output::OutputSchema;
pub use pattern::{Anchor, Patterns, Reach};
pub use policy::{Mode, Policy};
pub use rule::{ToolRule, is_built_in_tool, is_shell_tool, same_agent_type};
pub use secret::Secret;
pub use signed::{Contract, ContractError, Draft, Fields, UnverifiedContract};
pub use terms::{History, OutOfScope, Ruling, Ruling as Opaque, Terms, TextRule};
pub use written::TermsError;
