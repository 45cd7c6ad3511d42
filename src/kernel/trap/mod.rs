//! The kernel layer, which traps a command's file calls to witness them, or to refuse them as well.

mod linux;
mod rules;
mod unwatchable;
mod warden;
mod witness;

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};

use super::{Job, Layers};
use crate::contract::{Link, Source, Terms};
use crate::journal::entry::Run;
use crate::text::complain;
use linux::{Descriptors, Launch, Purpose};
use rules::Rules;
use warden::{Provisional, Refusals, Warden};
use witness::{Reporter, Witness};

/// Whether this build has a kernel layer.
pub const EXISTS: bool = true;

/// Tries each layer.
pub fn layers() -> Layers {
    Layers { seccomp: linux::probe::seccomp(), landlock: linux::landlock::version() }
}

/// Runs the shell line `line` under the witness, and exits as it does. If it cannot be watched, this
/// returns without having run it.
pub fn watch(job: &Job, line: &str) {
    let assignment = &job.assignment;
    let Some(journal) = assignment.journal() else { return };
    if unwatchable::is_unwatchable(&journal.session().project, line) || linux::probe::prerequisites().is_err()
    {
        return;
    }
    let Ok(descriptors) = Descriptors::inherited() else { return };
    let is_secret = assignment.secrets();
    let Some(history) = assignment.history(&is_secret) else { return };
    let Ok(reporter) = Reporter::start(&history, assignment, Some(line)) else { return };
    let mut witness = Witness::new(Rules::new(assignment, assignment.chain.clone()), Some(reporter));
    let launch = Launch { command: &job.command, purpose: Purpose::Watch, wall: None };
    let Err(_) = linux::run(&launch, descriptors, &mut witness);
    witness.never_started();
}

/// Runs the command held to its contract, and exits as it does. It returns only if the command did not
/// run, with a shell's status if the program is at fault. `run` describes a command of `sdc run`.
pub fn confine(job: &Job, run: Option<Run>) -> Result<ExitCode> {
    linux::probe::prerequisites().map_err(|reason| anyhow!("cannot confine the command: {reason}"))?;
    let assignment = &job.assignment;
    let mut chain = assignment.chain.enforced().into_owned();
    if !chain.restricts() {
        // Even under a contract with no terms, the key and the protected paths are closed.
        let terms = Terms { max_calls: Some(0), ..Terms::default() };
        chain.links.push(Link::new(Source::File, terms, assignment.workspace().project()));
    }
    let rules = Rules::new(assignment, chain);
    let descriptors = Descriptors::inherited()?;
    let wall = warden::wall::build(&rules, &descriptors).context("cannot make Landlock rules")?;

    let refusals = Refusals::open(assignment, run)?;
    let is_secret = assignment.secrets();
    let history = assignment.history(&is_secret);
    let reporter = history.as_ref().map(|history| Reporter::start(history, assignment, None)).transpose()?;
    let shelf = assignment.journal().map(|journal| journal.session().folder.join("leftovers"));
    let mut warden = Warden {
        witness: Witness::new(rules, reporter),
        whole_chain: &assignment.chain,
        provisional: Provisional::new(shelf),
        refusals,
    };
    let launch = Launch { command: &job.command, purpose: Purpose::Confine, wall };
    let Err(failure) = linux::run(&launch, descriptors, &mut warden);
    warden.witness.never_started();
    let Some(status) = failure.status else { bail!("cannot confine the command: {failure}") };
    complain(format_args!("sdc: {failure}"));
    Ok(ExitCode::from(status))
}
