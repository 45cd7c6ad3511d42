//! What the person is shown, and how that and other agents' receipts reach the main agent's events.
//!
//! A host shows the notices of the main agent's events only. So what a subagent's event has to say
//! waits on the desk of the session that is on the screen.

use anyhow::Result;

use super::story::{Agent, Story};
use super::{Answer, Engine, Event, Happening, Response};
use crate::ids::AgentId;
use crate::journal::Journal;
use crate::journal::entry::{Change, Source};
use crate::journal::store::{Item, Receipt, Session};
use crate::text::{clip, count, plain};

/// Lines that are put on the screen at once.
const LINES: usize = 8;
/// Characters of receipts that an agent is given at once. A host cuts a longer text to a preview.
const RECEIPT_CHARS: usize = 8000;
/// Characters of a task's title in a notice.
const TITLE_CHARS: usize = 40;
/// Characters of a path in a notice.
const PATH_CHARS: usize = 80;

/// Shows the user a line about an agent at once, and again where it stays.
pub fn alert(home: &Session, agent: &AgentId, line: &str) -> Result<()> {
    let desk = home.screen_of(agent).desk();
    desk.leave(line, Item::Notice(line.into()))?;
    desk.leave(&format!("flash {line}"), Item::Flash(line.into()))?;
    desk.ring()
}

/// The command `sdc WORDS`, made to find the agent from the session that is on the screen.
fn command(home: &Session, agent: &AgentId, words: &str) -> String {
    if home.screen_of(agent).name == home.name {
        format!("`sdc {words}`")
    } else {
        format!("`sdc {words} --session {}`", plain(home.name.as_str()))
    }
}

/// An agent's id as a word of a command.
fn quoted(agent: &AgentId) -> String {
    plain(&shlex::try_quote(agent.as_str()).unwrap_or_default()).into_owned()
}

/// How a notice names an agent: as the host's own screen does, where it can.
fn title(agent: &AgentId, name: Option<&str>, task: &str) -> String {
    let known_as = [name.unwrap_or_default(), task].into_iter().find(|words| !words.is_empty());
    format!("agent \"{}\"", plain(&clip(known_as.unwrap_or(agent.as_str()), TITLE_CHARS)))
}

/// Shows the user the breaches among `changes`, which one of `agents` has just made.
pub fn of_breaches(journal: &Journal, agents: &[AgentId], changes: &[Change]) -> Result<()> {
    let breaches: Vec<_> = changes.iter().filter(|change| change.breach.is_some()).collect();
    let (Some(home), Some(first), Some(agent)) =
        (journal.session_on_disk(), breaches.first(), agents.first())
    else {
        return Ok(());
    };
    let mut files = plain(&clip(first.path.as_str(), PATH_CHARS)).into_owned();
    if breaches.len() > 1 {
        files += &format!(" and {}", count(breaches.len() - 1, "more file"));
    }
    let binding = journal.binding(agent).ok().flatten();
    let contract = binding.as_ref().and_then(|binding| journal.contract(binding.call.as_ref()?).ok());
    let name = binding.as_ref().and_then(|binding| binding.name.as_deref());
    let who = title(agent, name, contract.as_ref().map_or("", |contract| contract.task()));

    let line = if agents.len() > 1 {
        let audit = command(home, agent, "audit");
        format!(
            "sdc: suspected breach: {files} changed while {} agents ran commands. Run {audit}.",
            agents.len()
        )
    } else if breaches.iter().any(|change| change.source == Some(Source::Observed)) {
        let diff = command(home, agent, &format!("diff {}", quoted(agent)));
        format!("sdc: suspected breach: {files} changed while {who} ran a command. Run {diff}.")
    } else {
        let revert = command(home, agent, &format!("revert {} --out-of-scope", quoted(agent)));
        format!("sdc: breach: {who} changed {files}. To undo it, run {revert}.")
    };
    alert(home, agent, &line)
}

/// What went wrong in an agent's run, as in `2 calls denied`. Nothing, if the run was clean.
pub fn troubles(story: &Story, agent: &Agent) -> Vec<String> {
    let mut troubles = Vec::new();
    let inferred = agent.breaches().filter(|file| file.inferred).count();
    match agent.breaches().count() - inferred {
        0 => {}
        1 => troubles.push("1 breach".into()),
        breaches => troubles.push(format!("{breaches} breaches")),
    }
    let shared = story.contested.iter().filter(|file| file.candidates.contains(&agent.id));
    match inferred + shared.filter(|file| file.change.breach.is_some()).count() {
        0 => {}
        1 => troubles.push("1 suspected breach".into()),
        suspected => troubles.push(format!("{suspected} suspected breaches")),
    }
    if agent.denials.count > 0 {
        let only_observed = agent.denials.listed.iter().all(|denial| denial.observed);
        let verb = if only_observed { "would have been denied" } else { "denied" };
        troubles.push(format!("{} {verb}", count(agent.denials.count, "call")));
    }
    if !agent.unmet.is_empty() {
        troubles.push(format!("{} unmet", count(agent.unmet.len(), "term")));
    }
    if agent.flags.count > 0 {
        troubles.push(format!("{} flagged", count(agent.flags.count, "call")));
    }
    if !agent.not_seen.is_empty() {
        troubles.push(format!("{} unseen", count(agent.not_seen.len(), "command")));
    }
    troubles
}

/// The line for an agent that has ended with `troubles`.
pub fn at_end(home: &Session, agent: &Agent, troubles: &[String]) -> String {
    let verb = if agent.killed { "was stopped" } else { "ended" };
    let audit = command(home, &agent.id, &format!("audit --agent {}", quoted(&agent.id)));
    let who = title(&agent.id, agent.profile.name.as_deref(), &agent.profile.task);
    format!("sdc: {who} {verb}: {}. Run {audit}.", troubles.join(", "))
}

impl Engine<'_> {
    /// Adds to the response to a main agent's event what has been waiting for one.
    pub(super) fn clear_desk(&self, happening: &Happening, response: &mut Response) -> Result<()> {
        let Some(session) = self.journal.session_on_disk() else { return Ok(()) };
        let is_stopping = match happening {
            Happening::After(..) | Happening::Prompted(..) | Happening::SessionStarted(..) => false,
            Happening::Stopping(_) => true,
            _ => return Ok(()),
        };
        // A receipt at a stop costs the main agent another turn, and would be lost beside a refusal.
        let wanted = |item: &Item| match item {
            Item::Receipt(receipt) if is_stopping => {
                receipt.is_due_at_stop && response.answer == Answer::Proceed
            }
            _ => true,
        };
        let mut lines = Vec::new();
        let mut receipts = Vec::new();
        for item in session.desk().take(wanted)? {
            match item {
                Item::Notice(line) => lines.push(line),
                Item::Receipt(receipt) => receipts.push(receipt),
                // Its notice is being shown.
                Item::Flash(_) => {}
            }
        }
        response.notices.extend(first_lines(lines));
        response.context.extend(first_receipts(receipts));
        Ok(())
    }

    /// Shows the user the notices of a subagent's call. That of its end has been left already.
    pub(super) fn pass_on_notices(&self, event: &Event, response: &Response) -> Result<()> {
        if matches!(event.happening, Happening::Stopping(_)) {
            return Ok(());
        }
        response.notices.iter().try_for_each(|line| alert(self.journal.session(), &event.caller.agent, line))
    }

    /// The host has seen the bell change.
    pub(super) fn bell_rung(&self) -> Result<Response> {
        let mut response = Response::default();
        let mut lines = Vec::new();
        for item in self.journal.session().desk().take(|item| matches!(item, Item::Flash(_)))? {
            if let Item::Flash(line) = item {
                lines.push(line);
            }
        }
        // There is room for one line. The notices follow with the rest.
        match lines.as_slice() {
            [] => {}
            [line] => response.notices.push(line.clone()),
            [line, more @ ..] => response.notices.push(format!("{line} (and {} more)", more.len())),
        }
        Ok(response)
    }
}

fn first_lines(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > LINES {
        let more = lines.len() - (LINES - 1);
        lines.truncate(LINES - 1);
        lines.push(format!("sdc: and {more} more notices. Run `sdc audit`."));
    }
    lines
}

/// As many receipts as a host passes on whole, those with trouble first.
fn first_receipts(mut receipts: Vec<Receipt>) -> Vec<String> {
    receipts.sort_by_key(|receipt| !receipt.has_trouble);
    let mut texts = Vec::new();
    let mut length = 0;
    for (given, receipt) in receipts.iter().enumerate() {
        length += receipt.text.len();
        if given > 0 && length > RECEIPT_CHARS {
            let rest = &receipts[given..];
            let troubled = rest.iter().filter(|receipt| receipt.has_trouble).count();
            texts.push(format!(
                "sdc: {} ended, {troubled} with a denial, a breach or an unmet term. See `sdc audit`.",
                count(rest.len(), "more agent")
            ));
            break;
        }
        texts.push(receipt.text.clone());
    }
    texts
}
