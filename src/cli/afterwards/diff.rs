//! `sdc diff`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use super::subject::Named;
use crate::cli::{Outcome, complain, status};
use crate::history::Work;
use crate::report::patch;
use crate::text::plain;

const EXAMPLES: &str = "\
Examples:
  sdc diff 'login check'           By words of its task
  sdc diff a3f src/auth            Only this folder
  sdc diff a3f > login.patch       For `git apply`";

/// Show one agent's lines alone, as a patch
///
/// On a terminal it is coloured and goes through git's pager. If a file is left out, the exit status is 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    named: Named,
    /// Only these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let subject = self.named.find("no patch was made")?;
        subject.ensure_is_no_revert()?;
        let agent = &subject.agent;
        let history = subject.history();
        let made = Work::of(&history, &agent.session, &agent.id)?.patch(&subject.resolve(&self.paths))?;
        if !std::io::stdout().is_terminal() {
            std::io::stdout().write_all(&made.text)?;
        } else if !made.text.is_empty() {
            patch::page(&made.text)?;
        }
        for remark in &made.remarks {
            complain(format_args!("sdc: {}: {}", plain(remark.path.as_str()), plain(&remark.text)));
        }
        for remark in &made.left_out {
            complain(format_args!(
                "sdc: {} is left out: {}",
                plain(remark.path.as_str()),
                plain(&remark.text)
            ));
        }
        if made.text.is_empty() && made.remarks.is_empty() && made.left_out.is_empty() {
            complain(format_args!("sdc: agent {} changed nothing", plain(agent.id.as_str())));
        }
        Ok(status(made.left_out.is_empty()))
    }
}
