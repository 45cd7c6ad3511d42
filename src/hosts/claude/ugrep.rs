//! Whether `grep`, in the shell of the client that started this process, is the client's ugrep.
//!
//! It is, unless the client was started with its own Grep or Glob tool, as by `--allowedTools Grep`.
//! No event or variable says so, and the shell's snapshot is written only after the first command
//! has been judged. That leaves the client's command line.

use std::sync::OnceLock;

pub fn is_in_use() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        let client = std::env::var("CLAUDE_PID").ok().and_then(|id| id.parse().ok());
        let Some(line) = client.and_then(command_line) else { return false };
        let line = String::from_utf8_lossy(&line);
        let mut words = line.split(|letter: char| !letter.is_alphanumeric());
        !line.is_empty() && !words.any(|word| matches!(word, "Grep" | "Glob"))
    })
}

#[cfg(target_os = "linux")]
fn command_line(process: u32) -> Option<Vec<u8>> {
    std::fs::read(format!("/proc/{process}/cmdline")).ok()
}

#[cfg(not(target_os = "linux"))]
fn command_line(process: u32) -> Option<Vec<u8>> {
    let mut ps = std::process::Command::new("/bin/ps");
    Some(ps.args(["-ww", "-o", "args=", "-p", &process.to_string()]).output().ok()?.stdout)
}
