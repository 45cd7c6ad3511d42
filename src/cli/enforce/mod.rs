//! Commands that enforce contracts.

mod hook;
mod run;

super::commands!(Hook in hook, Run in run);
