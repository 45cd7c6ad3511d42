//! `sdc replay`.

use std::io::Write;
use std::path::PathBuf;

use crate::cli::{Outcome, complain, here, print_json, status, stdout};
use crate::hosts::claude::transcript::Transcript;
use crate::journal::store::Standing;
use crate::replay::Replay;
use crate::text::{count, plain, plain_lines};

/// Judge a past session under today's policy, running none of its calls
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdc replay ~/.claude/projects/PROJECT/SESSION.jsonl\n  sdc replay SESSION.jsonl --suggest"
)]
pub struct Args {
    /// A Claude Code transcript. Its subagents' files are found beside it
    transcript: PathBuf,
    /// Use this policy rather than the current project's
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Print the narrowest readable terms, for each agent type, that would have let it through
    #[arg(long)]
    suggest: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (workspace, transcript) = (here()?, Transcript::read(&self.transcript)?);
        let standing = match &self.policy {
            Some(file) => Standing::from_file(file, &workspace)?,
            None => Standing::read(&workspace)?,
        };
        let replay = Replay::new(&transcript, standing, &workspace)?;
        transcript.gaps.iter().for_each(|gap| complain(format_args!("sdc: warning: {gap}")));
        let mut out = stdout();
        if self.json {
            print_json(&replay)?;
        } else if self.suggest {
            write!(out, "{}", plain_lines(&replay.suggested_policy))?;
        } else {
            for agent in &replay.agents {
                let (calls, denied) = (count(agent.calls, "call"), agent.denials.len());
                writeln!(
                    out,
                    "{} {}: {calls}, {denied} denied, {} unknown",
                    plain(agent.id.as_str()),
                    plain(&agent.agent_type),
                    agent.unknown
                )?;
                for denial in &agent.denials {
                    writeln!(
                        out,
                        "  {}: {}\n    {}({})",
                        denial.code,
                        plain(&denial.detail),
                        plain(&denial.tool),
                        plain(&denial.call)
                    )?;
                }
            }
            writeln!(out, "{} of {} would be denied.", replay.denied, count(replay.calls, "call"))?;
            if replay.rejected > 0 {
                writeln!(out, "Not judged: {} that the client rejected.", count(replay.rejected, "call"))?;
            }
        }
        Ok(status(self.suggest || replay.denied == 0))
    }
}
