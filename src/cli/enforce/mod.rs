//! Commands that enforce contracts.

mod hook;
pub mod run;

super::commands!(Hook in hook, Run in run);
