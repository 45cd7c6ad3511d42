//! The `sdc` binary.

fn main() -> std::process::ExitCode {
    subagent_delegation_contract::main()
}
