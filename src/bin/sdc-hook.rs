//! What runs for every tool call: the hook, and under the name `sdc-shell` the shell prefix.
//!
//! Its cost is mostly that of loading it, so it is a binary of its own, without the rest of sdc.

fn main() -> std::process::ExitCode {
    subagent_delegation_contract::hook_main()
}
