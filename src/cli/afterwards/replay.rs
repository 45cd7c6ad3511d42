//! `sdc replay`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::analysis::Workspace;
use crate::cli::{Outcome, complain, here, print_json, status, stdout};
use crate::hosts::claude::transcript::{self, Transcript};
use crate::journal::store::Standing;
use crate::places;
use crate::replay::{Replay, Replayer};
use crate::text::{count, plain, plain_lines};

/// Judge past sessions under today's policy, running none of their calls
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdc replay\n  sdc replay --suggest\n  sdc replay ~/.claude/projects/PROJECT/SESSION.jsonl"
)]
pub struct Args {
    /// Claude Code transcripts. Their subagents' files are found beside them [default: all of this project's]
    #[arg(value_name = "TRANSCRIPT")]
    transcripts: Vec<PathBuf>,
    /// Use this policy rather than the current project's
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Print terms, for each agent type, that fit what those agents did
    #[arg(long)]
    suggest: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let workspace = here()?;
        let standing = match &self.policy {
            Some(file) => Standing::from_file(file, &workspace)?,
            None => Standing::read(&workspace)?,
        };
        let mut replayer = Replayer::new(standing, &workspace);
        if self.transcripts.is_empty() {
            judge_the_projects(&mut replayer, &workspace)?;
        }
        for path in &self.transcripts {
            judge(&mut replayer, &Transcript::read(path)?)?;
        }
        let replay = replayer.finish();

        if self.json {
            print_json(&replay)?;
        } else if self.suggest {
            write!(stdout(), "{}", plain_lines(&replay.suggested_policy))?;
        } else {
            print(&replay)?;
        }
        Ok(status(self.suggest || replay.denied == 0))
    }
}

fn judge(replayer: &mut Replayer, transcript: &Transcript) -> Result<()> {
    for gap in &transcript.gaps {
        complain(format_args!("sdc: warning: {gap}"));
    }
    replayer.judge(transcript)
}

/// Judges every session that the client has kept of this checkout.
fn judge_the_projects(replayer: &mut Replayer, workspace: &Workspace) -> Result<()> {
    let config = places::claude_config().context("HOME is not set, so name a transcript")?;
    let mut found = false;
    for path in transcript::sessions_near(workspace.root(), &config) {
        match Transcript::read(&path) {
            Ok(transcript) => {
                if transcript.project.as_ref().is_some_and(|project| project.starts_with(workspace.root())) {
                    judge(replayer, &transcript)?;
                    found = true;
                }
            }
            // The client leaves files with no message in them, and one of those must not stop the rest.
            Err(error) => complain(format_args!("sdc: warning: {error:#}")),
        }
    }
    ensure!(
        found,
        "{} has no session of {}; name a transcript",
        config.join("projects").display(),
        workspace.root().display()
    );
    Ok(())
}

fn print(replay: &Replay) -> Result<()> {
    let mut out = stdout();
    let mut session = None;
    for agent in &replay.agents {
        if replay.sessions > 1 && session != Some(&agent.session) {
            session = Some(&agent.session);
            writeln!(out, "Session {}", plain(agent.session.as_deref().unwrap_or("without an id")))?;
        }
        let who = format!("{} {}", agent.id, agent.agent_type);
        let calls = count(agent.calls, "call");
        writeln!(
            out,
            "{}: {calls}, {} denied, {} unknown",
            plain(who.trim_end()),
            agent.denials.len(),
            agent.unknown
        )?;
        for denial in &agent.denials {
            let unless = if denial.asked { ", unless you agree" } else { "" };
            writeln!(out, "  {}{unless}: {}", denial.code, plain(&denial.detail))?;
            writeln!(out, "    {}({})", plain(&denial.tool), plain(&denial.call))?;
        }
    }
    writeln!(out, "{} of {} would be denied.", replay.denied, count(replay.calls, "call"))?;
    if replay.asked > 0 {
        writeln!(out, "You would be asked about {} of those, and could agree.", replay.asked)?;
    }
    if replay.rejected > 0 {
        writeln!(out, "Not judged: {} that the client rejected.", count(replay.rejected, "call"))?;
    }
    Ok(())
}
