//! sdc in an agent's shell, with nothing above it that says whose.

use std::process::Stdio;

use super::{SDC, Sandbox};

/// Runs sdc with these arguments, and returns both of its output streams.
pub fn in_agents_shell_unseen(sandbox: &Sandbox, arguments: &str) -> String {
    // It starts once its parent has gone, so no process above it is a call of a client that runs this test.
    let script = format!("exec 3<&0; (read line <&3; exec {SDC} {arguments} 2>&1) &");
    let mut shell = sandbox.command("sh");
    shell.env("CLAUDECODE", "1").args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut parent = shell.spawn().unwrap();
    let gate = parent.stdin.take();
    parent.wait().unwrap();
    drop(gate);
    std::io::read_to_string(parent.stdout.unwrap()).unwrap()
}
