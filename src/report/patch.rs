//! Shows a patch on a terminal.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};

use crate::git::Git;
use crate::text::plain_lines;

/// The part of one file's patch that a line is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Header,
    Hunks,
    Binary,
}

/// Sends a patch through the pager that git would use.
pub fn page(patch: &[u8]) -> Result<()> {
    let mut text = coloured(patch);
    if AutoStream::choice(&std::io::stdout()) == ColorChoice::Never {
        text = anstream::adapter::strip_str(&text).to_string();
    }
    let pager = Git::as_user(Path::new(".")).args(["var", "GIT_PAGER"]).line()?;
    let mut command = Command::new("sh");
    command.args(["-c", &pager]).stdin(Stdio::piped());
    if std::env::var_os("LESS").is_none() {
        // As git has it: pass colour, and leave at once if all fits the screen.
        command.env("LESS", "FRX");
    }
    // Ctrl-C is the pager's. If this process died of it, the pager would keep the terminal.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())?;
    let mut child = command.spawn().context("cannot start the pager")?;
    let written = child.stdin.take().context("the pager has no input")?.write_all(text.as_bytes());
    let ended = child.wait()?;
    const NOT_FOUND: i32 = 127;
    ensure!(ended.code() != Some(NOT_FOUND), "cannot run the pager {pager}; GIT_PAGER=cat does without one");
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// The patch in colour, with control characters spelt out and without the content of binary files.
fn coloured(patch: &[u8]) -> String {
    let mut text = String::new();
    let mut part = Part::Header;
    for line in String::from_utf8_lossy(patch).lines() {
        if line.starts_with("diff --git ") {
            part = Part::Header;
        } else if line.starts_with("@@ ") {
            part = Part::Hunks;
        } else if part == Part::Header && line == "GIT binary patch" {
            text += "Binary file; its content is in the patch when that goes to a file or a pipe.\n";
            part = Part::Binary;
        }
        let style = match (part, line.chars().next()) {
            (Part::Binary, _) => continue,
            (Part::Header, _) => Style::new().bold(),
            (Part::Hunks, Some('@')) => AnsiColor::Cyan.on_default(),
            (Part::Hunks, Some('+')) => AnsiColor::Green.on_default(),
            (Part::Hunks, Some('-')) => AnsiColor::Red.on_default(),
            (Part::Hunks, _) => Style::new(),
        };
        text += &format!("{style}{}{style:#}\n", plain_lines(line));
    }
    text
}
