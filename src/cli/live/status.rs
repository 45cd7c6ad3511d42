//! `sdc status`.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::analysis::Workspace;
use crate::cli::{Outcome, here, print_json, status, stdout};
use crate::hosts::claude::status_line::{self, AFTER_FLAG, FLAG};
use crate::journal::store::Store;
use crate::journal::summary::Counts;
use crate::report::status as report;
use crate::text::{clip, plain};

/// Characters of an error that the client's status line shows.
const ERROR_CHARS: usize = 160;

/// Say in one line how many agents run, and what went wrong
///
/// It covers this project's sessions that are going on, or if none is, the last one.
#[derive(Default, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Act as Claude Code's status line, which gets the session on standard input
    #[arg(long)]
    status_line: bool,
    /// First show what this other status line prints
    #[arg(long, value_name = "COMMAND", requires = "status_line", allow_hyphen_values = true)]
    after: Option<String>,
    /// Print the counts as JSON
    #[arg(long, conflicts_with = "status_line")]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  sdc status                   3 running · 1 denied · 1 breach
  sdc install --status-line    Show that at the foot of Claude Code";

impl Args {
    /// The arguments that a status bar gives again and again, read without building the parser.
    pub fn usual(words: &[OsString]) -> Option<Self> {
        let words: Vec<&str> = words.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
        match words.as_slice() {
            ["status"] => Some(Self::default()),
            ["status", FLAG] => Some(Self { status_line: true, ..Self::default() }),
            ["status", FLAG, AFTER_FLAG, earlier] => {
                Some(Self { status_line: true, after: Some((*earlier).into()), json: false })
            }
            _ => None,
        }
    }

    pub fn run(self) -> Outcome {
        if self.status_line {
            return as_status_line(self.after.as_deref());
        }
        let counts = counts(&here()?)?;
        if self.json {
            print_json(&counts)?;
        } else {
            writeln!(stdout(), "{}", report::line(counts))?;
        }
        Ok(status(true))
    }
}

fn counts(workspace: &Workspace) -> Result<Counts> {
    report::current(&Store::locate_or_empty().project_around(workspace), SystemTime::now())
}

/// The client shows nothing of a command that fails, so an error is put on the line instead.
fn as_status_line(earlier: Option<&str>) -> Outcome {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let mut out = std::io::stdout().lock();
    if let Some(command) = earlier {
        let printed = output_of(command, &input).unwrap_or_else(|error| as_line(&error).into_bytes());
        if !printed.trim_ascii().is_empty() {
            out.write_all(printed.trim_ascii_end())?;
            writeln!(out)?;
        }
    }
    let workspace = status_line::project_in(&input).map_or_else(here, |project| Ok(Workspace::new(&project)));
    let line = match workspace.and_then(|workspace| counts(&workspace)) {
        Ok(counts) => format!("sdc: {}", report::line(counts)),
        Err(error) => as_line(&error),
    };
    // The client reads a pipe, and shows its colours all the same.
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        writeln!(out, "{}", anstream::adapter::strip_str(&line))?;
    } else {
        writeln!(out, "{line}")?;
    }
    Ok(status(true))
}

fn as_line(error: &anyhow::Error) -> String {
    format!("sdc: {}", plain(&clip(&format!("{error:#}"), ERROR_CHARS)))
}

/// Runs the user's own status line as the client would: in `sh`, with the session on standard input.
fn output_of(command: &str, input: &[u8]) -> Result<Vec<u8>> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = shell.spawn().context("cannot run your own status line")?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // It need not read its input, so a closed pipe is no error.
        scope.spawn(move || stdin.map(|mut pipe| pipe.write_all(input)));
        child.wait_with_output()
    });
    Ok(output?.stdout)
}
