//! Commands that set sdc up.

mod completions;
mod demo;
mod doctor;
mod host;
mod install;
mod schema;
mod uninstall;

pub use host::Host;

super::commands!(Demo in demo, Install in install, Uninstall in uninstall, Doctor in doctor, Completions in completions, Schema in schema);
